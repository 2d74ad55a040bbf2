#!/usr/bin/env python3
"""Counts the false alarms and the catches of `pitot diff` on real recordings of fixed work.

Usage: cargo build --release && benchmarks/diff.py [PAIRS [HZ]]

Exits 1 if over a tenth of the equal pairs show a significant row, or if a function of 2,000
samples that does a fifth more work is missed in over a tenth of the pairs.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PITOT = os.environ.get("PITOT", str(HERE.parent / "target/release/pitot"))
PAIRS = int(sys.argv[1]) if len(sys.argv) > 1 else 100
HZ = sys.argv[2] if len(sys.argv) > 2 else "1000"


def record(name: str, rounds: int, factor: float) -> None:
    shutil.rmtree(name, ignore_errors=True)
    options = ["-q", "-e", "cpu-clock:u", "-F", HZ, "--stacks", "none", "-o", name]
    subprocess.run([PITOT, "record", *options, "./work", str(rounds), str(factor)], check=True)


def diff(before: str, after: str) -> dict[str, Any]:
    command = [PITOT, "diff", before, after, "--format", "json"]
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    return {row["function"]: row for row in json.loads(printed)["rows"]}


def main() -> bool:
    subprocess.run(["cc", "-O2", "-o", "work", HERE / "fixed_work.c"], check=True)
    record("a", 1000, 1)
    rounds = 1000 * 2000 // diff("a", "a")["first"]["before_samples"]
    alarms = caught = 0
    for _ in range(PAIRS):
        for name, factor in [("equal", 1), ("a", 1), ("slower", 1.2)]:
            record(name, rounds, factor)
        alarms += any(row["significant"] for row in diff("a", "equal").values())
        first = diff("a", "slower")["first"]
        caught += first["significant"] and first["percent"] > 0
    print(f"{alarms} of {PAIRS} equal pairs show a significant row")
    print(f"{caught} of {PAIRS} slower runs are caught")
    return alarms > PAIRS / 10 or caught < PAIRS * 9 / 10


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        sys.exit(main())
