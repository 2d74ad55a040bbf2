#!/usr/bin/env python3
"""Times the reading commands on ten million samples and on a job of 1,000 ranks, and how they grow.

Usage: cargo build --release --bins --examples && benchmarks/report.py [CASE...]
"""

import shutil
from pathlib import Path

from bench import PITOT, Usage, main, run, show

SYNTHETIC = str(Path(PITOT).parent / "examples/synthetic")
USUAL = {"samples": 5000, "threads": 4, "stacks": 500, "events": 1, "ranks": 1}
# Each is a size at which its part of the work already shows. Samples grow with what they fall on.
GROWING = {
    "samples": {"samples": 50000},
    "threads": {"threads": 500, "samples": 500},
    "stacks": {"stacks": 2000, "samples": 4000},
    "events": {"events": 4, "samples": 2000},
    "ranks": {"ranks": 5},
}
REPORTS = [
    *(f"--by {keys}" for keys in "function line address module thread cpu rank thread,function".split()),
    *(f"--tree --by {key}" for key in "function thread rank".split()),
    "--tree --by thread --format json",
    "--callers main --by thread",
    "--callees main --by thread",
    "--format csv",
    "--steady",
]
READERS = [
    *(f"report r {options}" for options in REPORTS),
    *(f"export r --to {to} -o out" for to in "folded flamegraph pprof firefox parquet html".split()),
    "annotate main r",
    "diff r r",
    "diff r r --thread 100 --module libpart0.so",
    "info r",
    "verify r",
    "pack r -o out",
]


def time_commands(name: str, shape: str, others: list[str], most_seconds: float, most_megabytes: float) -> None:
    """The targets are for a plain report."""
    run(SYNTHETIC, "pitot-000", *shape.split())
    for command in ["report", *others]:
        best = min((run(PITOT, *command.split()) for _ in range(3)), key=lambda usage: usage.wall)
        is_plain = command == "report"
        show(f"{name}, {command}: seconds", best.wall, at_most=most_seconds if is_plain else None)
        show(f"{name}, {command}: MB", best.megabytes, at_most=most_megabytes if is_plain else None)


def samples() -> None:
    reports = ["--format json", "--by line", "--by thread,function", "--tree", "--callers main", "--steady"]
    others = [*(f"report {options}" for options in reports), "annotate main", "diff pitot-000 pitot-000"]
    time_commands("10 million samples", "samples=10000000", others, 0.5, 500)


def ranks() -> None:
    others = ["report --by rank", "report --by rank,function", "info"]
    time_commands("1,000 ranks", "samples=60000 ranks=1000 threads=1 stacks=2000", others, 20, 1000)


def summary() -> None:
    for stacks in (500, 2000):
        name = f"1,000 ranks with waits and {stacks} stacks"
        run(SYNTHETIC, name, f"stacks={stacks}", *"samples=60000 ranks=1000 threads=1 waits=1".split())
        best = min((run(PITOT, "summary", name) for _ in range(3)), key=lambda usage: usage.wall)
        show(f"{name}, summary: seconds", best.wall, at_most=5)
        show(f"{name}, summary: MB", best.megabytes, at_most=500)


def read_all(shape: dict[str, int]) -> list[Usage]:
    shutil.rmtree("r", ignore_errors=True)
    run(SYNTHETIC, "r", *(f"{name}={size}" for name, size in (USUAL | shape).items()))
    usages = []
    for command in READERS:
        Path("out").unlink(missing_ok=True)
        usages.append(run(PITOT, *command.split()))
    return usages


def tenfold() -> None:
    """Ten times the size may cost a little over ten times as much, for sorting and for caches."""
    for name, shape in GROWING.items():
        usual, large = (read_all({part: factor * size for part, size in shape.items()}) for factor in (1, 10))
        for command, before, after in zip(READERS, usual, large, strict=True):
            show(f"{name}, {command}: CPU ×", after.cpu / before.cpu, at_most=15)
            show(f"{name}, {command}: MB ×", after.megabytes / before.megabytes, at_most=10)


main([samples, ranks, summary, tenfold], [])
