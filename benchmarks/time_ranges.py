#!/usr/bin/env python3
"""How exactly windows open and close, what a pause costs, and how soon a signal is obeyed.

Usage: cargo build --release && benchmarks/time_ranges.py [CASE...]
"""

import os
import signal
import subprocess
import time
from pathlib import Path

from bench import PROGRAMS, RECORD, ask, build, cpu_seconds, main, run, show

MARGIN = 0.02
DURATION = 0.1


def try_windows(name: str, count: int, delay: float) -> None:
    """The wanted phase is only MARGIN longer than the window at each end."""
    program = [build(PROGRAMS / "timed_phases.c"), str(delay - MARGIN), str(DURATION + 2 * MARGIN), "0.05"]
    pure, worst = 0, 0.0
    for _ in range(count):
        run(*RECORD, "--delay", str(delay), "--duration", str(DURATION), *program)
        pure += {row["function"] for row in ask("report")["rows"]} & {"before", "wanted", "after"} == {"wanted"}
        window = ask("info")["runs"][0]["windows"][0]
        worst = max(worst, abs(window["since"] - delay), abs(window["until"] - delay - DURATION))
    show(f"{name}: windows of {count} that hold only their phase", pure, at_least=count)
    show(f"{name}: the worst edge, in ms", 1000 * worst, at_most=20)


def idle() -> None:
    try_windows("idle machine", 100, 0.1)


def busy() -> None:
    hogs = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in os.sched_getaffinity(0)]
    try:
        try_windows("every core busy", 100, 0.1)
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


def long_delay() -> None:
    try_windows("a delay of 120 s", 1, 120)


def paused() -> None:
    with subprocess.Popen([*RECORD, "-q", "--paused", build(PROGRAMS / "timed_phases.c"), "12", "0", "0"]) as recorder:
        time.sleep(1)
        before = cpu_seconds(recorder.pid)
        time.sleep(10)
        show("paused: % of a core", 100 * (cpu_seconds(recorder.pid) - before) / 10, at_most=0.5)


def signalled() -> None:
    command = [*RECORD, build(PROGRAMS / "stubborn.c")]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as recorder:
        time.sleep(2)
        start = time.monotonic()
        recorder.send_signal(signal.SIGTERM)
        while ask("info")["status"] != "complete":
            time.sleep(0.01)
        show("SIGTERM, which the program ignores: seconds to the result", time.monotonic() - start, at_most=2)
        Path("enough").touch()


main([idle, busy, paused, signalled], [long_delay])
