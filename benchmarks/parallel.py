#!/usr/bin/env python3
"""The accuracy and the cost of `pitot record --analysis parallel`, without root.

Usage: cargo build --release && benchmarks/parallel.py [CASE...]
The case `lammps` needs Debian's lammps.
"""

import json
import os
import re
import shutil
from statistics import mean, median

from bench import PITOT, PROGRAMS, ROOT, UNPRIVILEGED, ask, build, main, output, show

RECORD = ["./pitot", "record", "-q", "--analysis", "parallel"]
MPIRUN = [*UNPRIVILEGED, "env", "HOME=.", "OMP_NUM_THREADS=1", "mpirun.openmpi", "-n", "2"]
POLICIES = ["active", "passive"]


def with_policy(policy: str) -> list[str]:
    shutil.copy(PITOT, "pitot")
    return [*UNPRIVILEGED, "env", "OMP_NUM_THREADS=2", f"OMP_WAIT_POLICY={policy}"]


def accuracy() -> None:
    """Five seconds of regions, whose waits are from one unit to three."""
    program = build(PROGRAMS / "regions.c", "-fopenmp")
    for policy in POLICIES:
        for unit_us in (300, 3000, 30000):
            own = json.loads(output(*with_policy(policy), *RECORD, program, str(800_000 // unit_us), str(unit_us)))
            useful = [thread[0] for thread in own["useful"]]
            truths = {
                "efficiency": mean(useful) / own["elapsed"],
                "load_balance": mean(useful) / max(useful),
                "serial": own["serial"] / own["elapsed"],
            }
            found = ask("summary")["parallel"]
            worst = max(abs(found[name] - truth) for name, truth in truths.items())
            show(f"{policy}, units of {unit_us} µs: points off at worst", 100 * worst, at_most=3)


def slowdown() -> None:
    """Fixed work on every CPU, so whatever pitot does is at its expense."""
    command = [build(ROOT / "examples/stars.c", "-fopenmp", "-lm"), "100"]
    for policy in POLICIES:
        pairs = [[float(output(*with_policy(policy), *start, *command)) for start in ([], RECORD)] for _ in range(7)]
        show(f"{policy}: % slowdown", 100 * (median(recorded / alone for alone, recorded in pairs) - 1), at_most=3)


def lammps() -> None:
    shutil.copy(PITOT, "pitot")
    shutil.copy(ROOT / "benchmarks/slab.lammps", ".")
    command, ratios = ["lmp", "-log", "none", "-in", "slab.lammps"], []
    for _ in range(5):
        logs = [output(*MPIRUN, *start, *command) for start in ([], RECORD)]
        alone, recorded = (float(re.findall(r"Loop time of (\S+)", log)[0]) for log in logs)
        ratios.append(recorded / alone)
    show("% slowdown", 100 * (median(ratios) - 1), at_most=3)
    show("LAMMPS's timer: % in Comm", float(re.findall(r"^Comm .*\| *(\S+)$", logs[1], re.MULTILINE)[0]))
    newest = max((entry for entry in os.scandir() if entry.is_dir()), key=lambda entry: entry.stat().st_mtime)
    show("pitot: % in MPI", 100 * ask("summary", newest.name)["parallel"]["activities"]["mpi"])


main([accuracy, slowdown], [lammps])
