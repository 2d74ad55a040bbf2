#!/usr/bin/env python3
"""The accuracy and the cost of `pitot record --waits`, without root, and beside perf as root.

Usage: cargo build --release && benchmarks/waits.py [CASE...]
"""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median

from bench import PITOT, PROGRAMS, UNPRIVILEGED, ask, build, cpu_seconds, main, output, show

TRIES = 5
WAITS = [*UNPRIVILEGED, "./pitot", "record", "-q", "--waits"]
PERF = ["perf", "record", "-qNo", "perf.data", "-e", "cpu-clock/freq=997/,sched:sched_switch", "--call-graph", "dwarf"]
# Neither samples nor stacks: the least that any account of waits costs.
SWITCHES_ALONE = ["perf", "record", "-qNo", "perf.data", "-e", "dummy:u", "--switch-events"]
# The scheduler's tracepoints need tracefs, which is mounted only for the command.
WITH_TRACEFS = ["unshare", "-m", "sh", "-c", 'mount -t tracefs nodev /sys/kernel/tracing 2>/dev/null; exec "$@"', "sh"]


def prepare() -> str:
    shutil.copy(PITOT, "pitot")
    return build(PROGRAMS / "waits.c")


def result_bytes() -> float:
    return float(ask("list")["results"][-1]["bytes"])


def accuracy() -> None:
    """Waits of 0.1, 0.75 and 5 ms take turns, and one of a second follows."""
    program, worst = prepare(), 0.0
    calls = {"tiny_waits": 40, "short_waits": 8, "longer_wait": 1, "long_wait": 0}
    for _ in range(TRIES):
        own = json.loads(output(*WAITS, program, "lengths", "4"))
        report = ask("report")
        times, rows = report["time"], {row["function"]: row["events"] for row in report["rows"]}
        running = times["elapsed"] - times["waiting"] - times["queued"]
        for name, count in calls.items():
            found = sum(rows[name][event]["total_count"] for event in ("wait-time", "queue-time")) / 1e9
            truth = own[name] - running * count / sum(calls.values())
            worst = max(worst, 100 * abs(found - truth) / times["elapsed"])
    show("a function's wait: points off at worst", worst, at_most=3)


def watch(command: list[str], seconds: float, parts: int) -> list[tuple[float, float]]:
    """pitot's % of a core and its MB in each part of the time, once it has settled."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as pitot:
        time.sleep(3)
        children = (path.read_text().split() for path in Path(f"/proc/{pitot.pid}/task").glob("*/children"))
        readers = [int(pid) for pids in children for pid in pids if "pitot" in Path(f"/proc/{pid}/comm").read_text()]
        figures = []
        for _ in range(parts):
            before = sum(map(cpu_seconds, [pitot.pid, *readers]))
            time.sleep(seconds / parts)
            used = sum(map(cpu_seconds, [pitot.pid, *readers])) - before
            pages = int(Path(f"/proc/{pitot.pid}/statm").read_text().split()[1])
            figures.append((100 * used * parts / seconds, pages * 4096 / 1e6))
    return figures


def sleepers() -> None:
    program = prepare()
    [(percent, _)] = watch([*WAITS, program, "idle", "1000", "25"], 20, 1)
    show("1,000 sleeping threads: pitot's % of a core", percent, at_most=1)
    show("1,000 sleeping threads: kB on disk for 25 s", result_bytes() / 1e3)


def switches() -> None:
    """Two threads hand a byte to and fro about 50,000 times a second, on one CPU so that it never idles."""
    command = ["taskset", "-c", str(max(os.sched_getaffinity(0))), prepare(), "volley", "2", "16"]
    tools = {"pitot": WAITS, "pitot without --waits": WAITS[:-1], "switch records alone": SWITCHES_ALONE}
    if UNPRIVILEGED:
        tools["pitot as root, with wakers"] = [*WITH_TRACEFS, *WAITS[len(UNPRIVILEGED) :]]
        tools["perf as root"] = [*WITH_TRACEFS, *PERF]
    for name, prefix in tools.items():
        ratios = []
        for _ in range(TRIES):
            alone, recorded = (json.loads(output(*start, *command)) for start in ([], prefix))
            ratios.append(recorded["volley"] / alone["volley"])
        size = Path("perf.data").stat().st_size if "perf" in prefix else result_bytes()
        show(f"{name}: switches a second", recorded["turns"] / recorded["volley"])
        show(f"{name}: % slowdown", 100 * (median(ratios) - 1), at_most=5 if prefix is WAITS else None)
        show(f"{name}: kB on disk for each second", size / 1e3 / recorded["volley"])


def soak() -> None:
    """An hour of waits of every length."""
    figures = watch([*WAITS, "--duration", "3605", "--kill", prepare(), "lengths", "5000"], 3600, 6)
    show("pitot's MB after ten minutes", figures[0][1])
    show("its MB after an hour, over that", figures[-1][1] / figures[0][1], at_most=1.1)
    show("MB on disk", result_bytes() / 1e6)


main([accuracy, sleepers, switches], [soak])
