#!/usr/bin/env python3
"""Counts the false alarms and the catches of `pitot diff` on real recordings of fixed work.

Usage: cargo build --release && [HZ=1000] benchmarks/diff.py [CASE...]
"""

import itertools
import os
import shutil
import subprocess
from statistics import mean
from typing import Any

from bench import PITOT, RECORD, ROOT, UNPRIVILEGED, ask, build, main, run, show

PAIRS = 100
RUNS = 25


def diff(before: str, after: str) -> dict[str, Any]:
    return {row["function"]: row for row in ask("diff", before, after)["rows"]}


def pairs() -> None:
    work = build(ROOT / "benchmarks/fixed_work.c")

    def record(name: str, rounds: int, factor: float) -> None:
        shutil.rmtree(name, ignore_errors=True)
        options = ["-e", "cpu-clock:u", "-F", os.environ.get("HZ", "1000"), "--stacks", "none", "-o", name]
        run(PITOT, "record", *options, work, str(rounds), str(factor))

    record("a", 1000, 1)
    rounds = 1000 * 2000 // diff("a", "a")["first"]["before_samples"]
    alarms = caught = 0
    for _ in range(PAIRS):
        for name, factor in [("equal", 1), ("a", 1), ("slower", 1.2)]:
            record(name, rounds, factor)
        alarms += any(row["significant"] for row in diff("a", "equal").values())
        first = diff("a", "slower")["first"]
        caught += first["significant"] and first["percent"] > 0
    show(f"of {PAIRS} equal pairs, those with a significant row", alarms, at_most=PAIRS / 10)
    show(f"of {PAIRS} with 20 % more in a function of 2,000 samples, caught", caught, at_least=PAIRS * 0.9)


def gate() -> None:
    """Equal runs of each length are held against each other, at a limit that noise would break."""
    work = build(ROOT / "benchmarks/fixed_work.c")

    def fires(before: str, after: str) -> bool:
        command = [PITOT, "diff", before, after, "--fail-above", "5"]
        return subprocess.run(command, capture_output=True, check=False).returncode != 0

    run(*RECORD, "-o", "probe", work, "100", "1")
    rounds_a_second = 100 * 1e9 / ask("diff", "probe", "probe")["total"]["before"]
    for seconds in (0.06, 0.5):

        def record(name: str, length: float) -> str:
            run(*UNPRIVILEGED, *RECORD, "-o", name, work, str(round(length * rounds_a_second)), "1")
            return name

        equal = [record(f"equal-{seconds}-{number}", seconds) for number in range(RUNS)]
        slower = [record(f"slower-{seconds}-{number}", 1.5 * seconds) for number in range(5)]
        alarms = [fires(*pair) for pair in itertools.permutations(equal, 2)]
        caught = [fires(*pair) for pair in itertools.product(equal, slower)]
        show(f"{seconds} s: % of {len(alarms)} equal pairs that fire", 100 * mean(alarms), at_most=1)
        show(f"{seconds} s: % of {len(caught)} with half as much again that fire", 100 * mean(caught), at_least=95)


main([pairs, gate], [])
