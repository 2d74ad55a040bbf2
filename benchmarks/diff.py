#!/usr/bin/env python3
"""Counts the false alarms and the catches of `pitot diff` on real recordings of fixed work.

Usage: cargo build --release && [HZ=1000] benchmarks/diff.py
"""

import os
import shutil
from typing import Any

from bench import PITOT, ROOT, ask, build, main, run, show

PAIRS = 100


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


main([pairs], [])
