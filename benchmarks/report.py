#!/usr/bin/env python3
"""Times the reading commands on ten million samples, and on a job of 1,000 ranks.

Usage: cargo build --release --bins --example synthetic && benchmarks/report.py [DIR]

DIR keeps the two results between calls. Exits 1 if a plain report misses its target.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RELEASE = Path(__file__).resolve().parent.parent / "target/release"
PITOT = os.environ.get("PITOT", str(RELEASE / "pitot"))
SYNTHETIC = os.environ.get("PITOT_SYNTHETIC", str(RELEASE / "examples/synthetic"))

# The generator's arguments, the target in seconds and MB, the tries, and the commands.
CASES = {
    "samples": (
        ["samples=10000000"],
        (2, 500),
        3,
        [
            "report R",
            "report R --format json",
            "report R --by line",
            "report R --by thread,function",
            "report R --tree",
            "report R --callers main",
            "report R --steady",
            "annotate main R",
            "diff R R",
        ],
    ),
    "ranks": (
        ["samples=60000", "ranks=1000", "threads=1", "stacks=2000"],
        (20, 1000),
        1,
        ["report R", "report R --by rank", "report R --by rank,function", "info R"],
    ),
}


def measure(arguments: list[str]) -> tuple[float, float, float]:
    """CPU seconds, wall seconds and the peak of resident MB."""
    start = time.monotonic()
    child = subprocess.Popen([PITOT, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"pitot {' '.join(arguments)} failed")
    return usage.ru_utime + usage.ru_stime, time.monotonic() - start, usage.ru_maxrss * 1024 / 1e6


def main(directory: str) -> bool:
    missed = False
    for name, (shape, (most_seconds, most_mb), tries, commands) in CASES.items():
        result = str(Path(directory, name))
        if not os.path.exists(result):
            subprocess.run([SYNTHETIC, result, *shape], check=True)
        print(f"{' '.join(shape)}: the target for `report` is {most_seconds} s and {most_mb} MB")
        for command in commands:
            arguments = [result if word == "R" else word for word in command.split()]
            cpu, wall, mb = map(min, zip(*(measure(arguments) for _ in range(tries)), strict=True))
            print(f"  {command:32} {cpu:6.2f} s CPU {wall:6.2f} s wall {mb:6.0f} MB", flush=True)
            # On a busy machine the CPU time is the better bound on an idle one's wall time.
            missed |= command == "report R" and (min(cpu, wall) > most_seconds or mb > most_mb)
    return missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(sys.argv[1] if len(sys.argv) > 1 else scratch))
