#!/usr/bin/env python3
"""Times the reading commands on ten million samples, and on a job of 1,000 ranks.

Usage: cargo build --release --bins --examples && benchmarks/report.py [CASE...]
"""

from bench import EXAMPLES, PITOT, main, run, show


def time_commands(name: str, shape: str, others: list[str], most_seconds: float, most_megabytes: float) -> None:
    """The targets are for a plain report."""
    run(str(EXAMPLES / "synthetic"), "pitot-000", *shape.split())
    for command in ["report", *others]:
        best = min((run(PITOT, *command.split()) for _ in range(3)), key=lambda usage: usage.wall)
        is_plain = command == "report"
        show(f"{name}, {command}: seconds", best.wall, at_most=most_seconds if is_plain else None)
        show(f"{name}, {command}: MB", best.megabytes, at_most=most_megabytes if is_plain else None)


def samples() -> None:
    reports = ["--format json", "--by line", "--by thread,function", "--tree", "--callers main", "--steady"]
    others = [*(f"report {options}" for options in reports), "annotate main", "diff pitot-000 pitot-000"]
    time_commands("10 million samples", "samples=10000000", others, 2, 500)


def ranks() -> None:
    others = ["report --by rank", "report --by rank,function", "info"]
    time_commands("1,000 ranks", "samples=60000 ranks=1000 threads=1 stacks=2000", others, 20, 1000)


main([samples, ranks], [])
