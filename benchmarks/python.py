#!/usr/bin/env python3
"""Measures pitot on CPython: what it costs beside `py-spy --native`, and how true its stacks are.

Usage: cargo build --release && [PYTHON=FILE] [PY_SPY=FILE] benchmarks/python.py [CASE...]

`pip install py-spy` gives the peer. `scenes` needs /usr/bin/python3-config, for the headers.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

from bench import PROGRAMS, RECORD, ROOT, build, folded, main, output, show

PYTHON = os.environ.get("PYTHON", "/usr/bin/python3")
PY_SPY = [os.environ.get("PY_SPY", "py-spy"), "record", "--format", "raw", "--output", "py-spy.txt"]
WORK = [PYTHON, str(ROOT / "benchmarks/python_work.py")]
GAP = "[unknown Python frames]"
RUNS = 5
ROUNDS = 6

os.environ["PYTHONHASHSEED"] = "0"


def python_frames(stack: str) -> list[str]:
    return [name for name in stack.split(";") if name == GAP or re.fullmatch(r"\S+ (\S+\.py|<.*>)", name)]


def times(*tool: str) -> dict[str, float]:
    """The work's own clocks. py-spy's exit status is not looked at: it may fail as the program ends."""
    printed = subprocess.run([*tool, *WORK, "time", "1"], capture_output=True, text=True).stdout
    if not (found := re.search(r"\{.*\}", printed)):
        sys.exit(f"{' '.join(tool)} did not run the program")
    return dict(json.loads(found[0]))


def slowdown() -> None:
    """Time in the queue for a CPU is left out, so that other load matters less."""
    for rate in "100", "1000":
        tools = {"none": [], "pitot": [*RECORD, "-F", rate, "--"], "py-spy": [*PY_SPY, "--native", "-r", rate, "--"]}
        rounds = [{name: times(*tool) for name, tool in tools.items()} for _ in range(RUNS)]
        taken = {name: median(it[name]["wall"] - it[name]["queued"] for it in rounds) for name in tools}
        slower = {name: 100 * (taken[name] / taken["none"] - 1) for name in tools}
        show(f"{rate} Hz: % slower under py-spy", slower["py-spy"])
        show(f"{rate} Hz: % slower under pitot", slower["pitot"], at_most=round(slower["py-spy"], 1))
        for name in "py-spy", "pitot":
            runs = [it[name] for it in rounds]
            stopped = median(100 * (1 - it["cpu"] / (it["wall"] - it["queued"])) for it in runs)
            show(f"{rate} Hz: % of its time that it stands still under {name}", stopped)
            show(f"{rate} Hz: times that it stops under {name}", median(it["stops"] for it in runs))


def under_work(stacks: list[tuple[list[str], int]]) -> list[tuple[list[str], int]]:
    return [(stack[stack.index("work") :], samples) for stack, samples in stacks if "work" in stack]


def our_stacks() -> list[tuple[list[str], int]]:
    named = ((python_frames(stack), samples) for stack, samples in folded())
    return [([name if name == GAP else name.split()[0] for name in stack], samples) for stack, samples in named]


def paths() -> None:
    """A stack is wrong if the program never takes its path. One that it takes at other times passes."""
    letters: dict[str, str] = defaultdict(lambda: chr(256 + len(letters)))
    taken = output(*WORK, "paths", "2").splitlines()
    known = "\n".join("".join(letters[name] for name in path.split()) for path in taken)
    output(*RECORD, "--", *WORK, "time", str(ROUNDS))
    tally: Counter[str] = Counter()
    for stack, samples in our_stacks():
        if "work" in stack or GAP in stack and "print_times" in stack:
            inner = stack[stack.index("print_times") + 1 :] if "print_times" in stack else stack[stack.index("work") :]
            pieces = "".join(" " if name == GAP else letters[name] for name in inner).split()
            is_taken = all(piece in known for piece in pieces)
            tally["wrong" if not is_taken else "gap" if GAP in stack else "whole"] += samples
    show(f"library: % of {tally.total()} stacks that are whole", 100 * tally["whole"] / tally.total())
    show(f"library: % that are on none of its {len(taken)} paths", 100 * tally["wrong"] / tally.total(), at_most=1)


def totals(stacks: list[tuple[list[str], int]]) -> dict[str, float]:
    """By a function's plain name, which is all that py-spy gives."""
    counts: Counter[str] = Counter()
    for stack, samples in under_work(stacks):
        counts.update(dict.fromkeys((name.rsplit(".", 1)[-1] for name in stack), samples))
    return {name: 100 * samples / counts["work"] for name, samples in counts.items()}


def shares() -> None:
    """Both profile the same run. py-spy stops the program, so its stacks are exact."""
    subprocess.run([*RECORD, "--", *PY_SPY, "-r", "500", "--", *WORK, "time", str(ROUNDS)], capture_output=True)
    lines = (line.rsplit(" ", 1) for line in Path("py-spy.txt").read_text().splitlines())
    theirs = totals([([name.split(" (")[0] for name in stack.split(";")], int(n)) for stack, n in lines])
    ours = totals(our_stacks())
    off = {name: abs(ours.get(name, 0) - share) for name, share in theirs.items() if share >= 5}
    worst = max(off, key=off.__getitem__)
    show(f"library: {len(off)} totals over 5 %, mean points off py-spy's", sum(off.values()) / len(off))
    show(f"library: most points off py-spy's, in {worst}", off[worst], at_most=3)


def scenes() -> None:
    """Each sample's native leaf tells which stack is the true one."""
    includes = output("/usr/bin/python3-config", "--includes").split()
    os.rename(build(PROGRAMS / "python/native.c", "-shared", "-fPIC", *includes), "native.so")
    shutil.copy(PROGRAMS / "python/scenes.py", ".")
    names = "distinct sizes generators coroutines callbacks recursion threads processes turns lopsided twins churn"
    for scene in names.split():
        printed = output(*RECORD, "--", PYTHON, "scenes.py", "1", scene)
        truths = {path: ";".join(stack) + ";" for path, _, *stack in (it.split("\t") for it in printed.splitlines())}
        tally: Counter[str] = Counter()
        for stack, samples in folded():
            if leaf := re.search(r"\bpath_\d+", stack):
                frames = python_frames(stack)
                pattern = "".join("(.*;)?" if name == GAP else re.escape(name) + ";" for name in frames)
                fits = re.fullmatch(pattern, truths[leaf[0]])
                tally["wrong" if not fits else "gap" if GAP in frames else "whole"] += samples
        show(f"{scene}: % whole", 100 * tally["whole"] / tally.total())
        show(f"{scene}: % with a wrong caller", 100 * tally["wrong"] / tally.total(), at_most=1)


main([slowdown, paths, shares, scenes], [])
