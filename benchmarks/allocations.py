#!/usr/bin/env python3
"""The accuracy and the cost of `pitot record --allocations`, without root, beside heaptrack.

Usage: cargo build --release && benchmarks/allocations.py [CASE...]
"""

import json
import shutil
from pathlib import Path
from typing import Any

from bench import PITOT, ROOT, UNPRIVILEGED, ask, build, main, output, run, show

TRIES = 9
SITES = ("sixty", "thirty", "ten")
RECORD = [*UNPRIVILEGED, "./pitot", "record", "-q", "-e", "cpu-clock"]
ALLOCATIONS = [*RECORD, "--allocations"]
HEAPTRACK = ["heaptrack", "-o", "heaptrack"]


def prepare() -> str:
    shutil.copy(PITOT, "pitot")
    return build(ROOT / "benchmarks/heap_work.cc", "-lstdc++")


def own_figures(*command: str) -> Any:
    return json.loads(next(line for line in output(*command).splitlines() if line.startswith("{")))


def cost(mode: str, rounds: int, target: float | None) -> None:
    """By the program's own clock. A virtual CPU's speed varies by half, so the best runs are compared."""
    command = [prepare(), mode, str(rounds)]
    tries = [[own_figures(*start, *command)["seconds"] for start in ([], RECORD, ALLOCATIONS)] for _ in range(TRIES)]
    alone, sampled, tracked = (min(seconds) for seconds in zip(*tries, strict=True))
    show(f"{mode}: seconds alone", alone)
    show(f"{mode}: % slowdown by pitot", 100 * (tracked / alone - 1), at_most=target)
    show(f"{mode}: % slowdown without --allocations", 100 * (sampled / alone - 1))
    show(f"{mode}: % of stacks complete", complete_percent())
    show(f"{mode}: kB on disk", ask("list")["results"][-1]["bytes"] / 1e3)
    show(f"{mode}: CPU seconds with pitot's own", run(*ALLOCATIONS, *command).cpu)
    show(f"{mode}: % slowdown by heaptrack", 100 * (own_figures(*HEAPTRACK, *command)["seconds"] / alone - 1))
    show(f"{mode}: heaptrack's kB on disk", next(Path().glob("heaptrack.*")).stat().st_size / 1e3)


def complete_percent() -> float:
    stacks = ask("report", "--event", "allocated-bytes")["stacks"]
    return float(100 * stacks["complete"] / (stacks["complete"] + stacks["inferred"] + stacks["truncated"]))


def maps() -> None:
    cost("maps", 50_000, 5)


def long_maps() -> None:
    """Long enough that the samples of the first moments count for little."""
    cost("maps", 250_000, 5)


def deep() -> None:
    """The same under 150 frames."""
    cost("deep", 50_000, None)


def threads() -> None:
    """The same on both CPUs, which pitot must then share."""
    cost("threads", 50_000, None)


def pairs() -> None:
    cost("pairs", 50_000_000, None)


def accuracy() -> None:
    """Three sites with 60, 30 and 10 % of the bytes, behind one wrapper."""
    program = prepare()
    for rounds, kept in [(100_000, 2), (3_000_000, 2), (3_000_000, 20), (30_000_000, 20)]:
        errors: dict[str, list[float]] = {"allocated-bytes": [], "peak-bytes": []}
        for _ in range(TRIES):
            truth = own_figures(*ALLOCATIONS, program, "shares", str(rounds), str(kept))
            rows = {row["function"]: row["events"] for row in ask("report")["rows"]}
            for index, (event, own) in enumerate(errors.items()):
                own += (rows[site][event]["total_count"] / truth[site][index] - 1 for site in SITES)
        for event, own in errors.items():
            show(f"{rounds:,} blocks, 1 in {kept} kept: {event} % off at worst", 100 * max(map(abs, own)), at_most=10)


main([accuracy, maps, deep, threads, pairs], [long_maps])
