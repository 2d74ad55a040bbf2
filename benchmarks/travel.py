#!/usr/bin/env python3
"""Times `import` beside `perf script`, and the exports and packing of a million samples.

Usage: cargo build --release && benchmarks/travel.py

Needs perf and a C compiler.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from report import PITOT, SYNTHETIC

SPLIT = Path(__file__).resolve().parent.parent / "crates/pitot/tests/programs/split.c"

# The compiler's flags and perf's. Each records five seconds of a program that is 150 frames deep.
RECORDINGS = {
    "call chains": ("-O0", "-F 10000 -g"),
    "stack copies": ("-O2", "-F 2000 --call-graph dwarf,32768"),
}


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout


def show(label, *command, output=None):
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise SystemExit(f"{label} failed")
    size = f", writes {megabytes(output):.2f} MB" if output else ""
    print(f"  {label:16} {usage.ru_utime + usage.ru_stime:6.2f} s CPU {usage.ru_maxrss * 1024 / 1e6:5.0f} MB{size}", flush=True)


def megabytes(path):
    return sum(file.stat().st_size for file in [Path(path), *Path(path).rglob("*")] if file.is_file()) / 1e6


def imports():
    for name, (optimisation, options) in RECORDINGS.items():
        run("cc", optimisation, "-g", "-pthread", "-o", "split", SPLIT)
        run("perf", "record", "-N", "-m", "64M", "-e", "cpu-clock", "-o", "perf.data", *options.split(), "./split", "5")
        print(f"{name}: {megabytes('perf.data'):.0f} MB")
        show("pitot import", PITOT, "import", "-q", "-o", name, output=name)
        show("perf script", "perf", "script", "-i", "perf.data", "--no-inline", "--max-stack", "1000")
        report = json.loads(run(PITOT, "report", name, "--format", "json"))
        print(f"  {report['events'][0]['samples']} samples")


def exports():
    run(SYNTHETIC, "large", "samples=1000000")
    print(f"a million samples: {megabytes('large'):.1f} MB")
    for target in ["folded", "flamegraph", "pprof", "firefox", "parquet"]:
        show(target, PITOT, "export", "large", "--to", target, "-o", target, output=target)
    show("pack", PITOT, "pack", "large", "-o", "pack.zip", output="pack.zip")
    show("unpack", PITOT, "unpack", "pack.zip", "-o", "unpacked")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        imports()
        exports()
