#!/usr/bin/env python3
"""How often `pitot record --data` names the right data, and what it costs.

Usage: cargo build --release && benchmarks/data.py [CASE...]
"""

from pathlib import Path
from statistics import median
from typing import Any

from bench import RECORD, ask, build, main, run, show

HERE = Path(__file__).resolve().parent
KERNELS = ["stream", "gather", "histogram", "field", "chase", "copy", "branches"]
TRIES = 5


def is_right(kernel: str, row: dict[str, Any]) -> bool:
    """A kernel also has its own frame, and constants in its program's file."""
    if row["data_kind"] != "global":
        return row["data_kind"] in ("stack", "file")
    is_libcs = kernel == "copy" and row["data"].startswith("_")
    return is_libcs or (row["data"].startswith(kernel) and row["field"] in (None, "mass", "next"))


def accuracy() -> None:
    named = wrong = 0
    for flags in ["-O0"], ["-O2"], ["-O3", "-march=native"]:
        run(*RECORD, "--data", "-F4000", build(HERE / "data_kernels.c", *flags))
        rows = ask("report", "--by=data,function")["rows"]
        for kernel in KERNELS:
            # The copy's time is in libc, which also fills the arrays.
            own = [row for row in rows if row["function"] == kernel or (kernel == "copy" and "mem" in row["function"])]
            samples = [(row, row["events"]["cpu-clock"]["samples"]) for row in own if row["module"] != "[kernel]"]
            known = [(row, count) for row, count in samples if row["data_kind"]]
            share = sum(count for _, count in known) / max(sum(count for _, count in samples), 1)
            show(f"{kernel} {flags[0]}: % of samples with an address", 100 * share)
            named += sum(count for _, count in known)
            wrong += sum(count for row, count in known if not is_right(kernel, row))
    show(f"% of {named} addresses in the wrong object or field", 100 * wrong / named, at_most=1)


def cost() -> None:
    program = build(HERE / "data_kernels.c")
    for options in [], ["--data"]:
        cpu = median(run(*RECORD, *options, program).cpu for _ in range(TRIES))
        report, size = ask("report"), ask("list")["results"][-1]["bytes"]
        own = cpu - report["time"]["user"] - report["time"]["system"]
        show(f"record {' '.join(options)}: pitot's CPU seconds", own)
        show(f"record {' '.join(options)}: bytes for each sample", size / report["events"][0]["samples"])


if __name__ == "__main__":
    main([accuracy, cost], [])
