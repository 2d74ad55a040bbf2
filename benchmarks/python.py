#!/usr/bin/env python3
"""Measures pitot on CPython: what it costs beside `py-spy --native`, and how true its stacks are.

Usage: cargo build --release && [PYTHON=FILE] [PY_SPY=FILE] benchmarks/python.py [CASE...]

`pip install py-spy` gives the peer. All but `slowdown` need /usr/bin/python3-config, for the
headers, and `shares` and `callers` need that Python, at 3.11.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from bench import PITOT, PROGRAMS, RECORD, ROOT, build, folded, main, output, show

PYTHON = os.environ.get("PYTHON", "/usr/bin/python3")
PY_SPY = [os.environ.get("PY_SPY", "py-spy"), "record", "--format", "raw", "--output", "py-spy.txt"]
WORK = [PYTHON, str(ROOT / "benchmarks/python_work.py")]
GAP = "[unknown Python frames]"
RUNS = 10
ROUNDS = 20

os.environ["PYTHONHASHSEED"] = "0"


def python_frames(stack: str) -> list[str]:
    return [name for name in stack.split(";") if name == GAP or re.fullmatch(r"\S+ (\S+\.py|<.*>)", name)]


def times(*tool: str) -> list[dict[str, float]]:
    """The work's own clocks. py-spy's exit status is not looked at: it may fail as the program ends."""
    printed = subprocess.run([*tool, *WORK, "time", "1"], capture_output=True, text=True).stdout
    if not (found := re.search(r"\[\{.*\}\]", printed)):
        sys.exit(f"{' '.join(tool)} did not run the program")
    return list(json.loads(found[0]))


def slowdown() -> None:
    """A virtual CPU's speed can change by a third between runs, so each piece of the work counts
    with its fastest run. Time in the queue for a CPU is left out.
    """
    tools = {
        "none": [],
        "py-spy at 100 Hz": [*PY_SPY, "--native", "-r", "100", "--"],
        "pitot at 100 Hz": [*RECORD, "-F", "100", "--"],
        "pitot at 1 kHz": [*RECORD, "-F", "1000", "--"],
    }
    rounds = [[times(*tool) for tool in tools.values()] for _ in range(RUNS)]
    slower: dict[str, float] = {}
    for name, runs in zip(tools, zip(*rounds, strict=True), strict=True):
        best = [min(piece, key=lambda it: it["wall"] - it["queued"]) for piece in zip(*runs, strict=True)]
        taken = sum(it["wall"] - it["queued"] for it in best)
        if name == "none":
            alone = taken
            continue
        slower[name] = 100 * (taken / alone - 1)
        limit = round(slower["py-spy at 100 Hz"], 1)
        show(f"{name}: % slower", slower[name], at_most=limit if "pitot" in name else None)
        show(f"{name}: % of its time that it stands still", 100 * (1 - sum(it["cpu"] for it in best) / taken))
        show(f"{name}: times that it stops", sum(it["stops"] for it in best))


def verdict(shown: list[str], truth: list[str]) -> str:
    ends = {0}
    for name in shown:
        if name == GAP:
            ends = set(range(min(ends), len(truth) + 1))
        elif not (ends := {at + 1 for at in ends if truth[at : at + 1] == [name]}):
            return "wrong"
    return "wrong" if len(truth) not in ends else "gap" if GAP in shown else "whole"


def functions(stack: str) -> list[str]:
    return [name if name == GAP else name.split()[0] for name in python_frames(stack)]


def build_extension(source: Path) -> str:
    return build(source, "-shared", "-fPIC", *output("/usr/bin/python3-config", "--includes").split())


def true_stacks(*tool: str) -> list[list[str]]:
    build_extension(ROOT / "benchmarks/python_truth.c")
    return [line.split()[::-1] for line in output(*tool, "--", *WORK, "stacks", str(ROUNDS)).splitlines()]


def totals(stacks: Iterable[tuple[list[str], int]]) -> dict[str, float]:
    """By a function's plain name, which is all that py-spy gives."""
    counts: Counter[str] = Counter()
    for stack, samples in stacks:
        if "work" in stack or GAP in stack and "_find_and_load" not in stack:
            counts.update({name.rsplit(".", 1)[-1]: samples for name in stack} | {"": samples})
    return {name: 100 * samples / counts[""] for name, samples in counts.items()}


def shares() -> None:
    """py-spy gets a run of its own, since its stops would disturb the timer."""
    truth = totals((stack, 1) for stack in true_stacks(*RECORD))
    ours = totals((functions(stack), samples) for stack, samples in folded())
    subprocess.run([*PY_SPY, "-r", "500", "--", *WORK, "time", str(ROUNDS)], capture_output=True)
    lines = (line.rsplit(" ", 1) for line in Path("py-spy.txt").read_text().splitlines())
    theirs = totals(([name.split(" (")[0] for name in stack.split(";")], int(n)) for stack, n in lines)
    show("pitot: % of stacks that are whole", 100 - ours.get(GAP, 0))
    names = [name for name, share in truth.items() if share >= 1 and name not in ("", "print_stacks")]
    for tool, found in ("pitot", ours), ("py-spy", theirs):
        off = {name: abs(found.get(name, 0) - truth[name]) for name in names}
        worst = max(off, key=off.__getitem__)
        show(f"{tool}: mean points off, in {len(off)} totals over 1 %", sum(off.values()) / len(off))
        show(f"{tool}: most points off, in {worst}", off[worst], at_most=3 if tool == "pitot" else None)


def stacks_in_order() -> list[str]:
    """Of the busiest thread. Only Firefox's format has the order and needs no library."""
    profile = json.loads(output(PITOT, "export", "--to", "firefox"))
    thread = max(profile["threads"], key=lambda thread: thread["samples"]["length"])
    stacks: list[str] = []
    for prefix, frame in zip(thread["stackTable"]["prefix"], thread["stackTable"]["frame"], strict=True):
        name = thread["stringArray"][thread["funcTable"]["name"][thread["frameTable"]["func"][frame]]]
        stacks.append(name if prefix is None else f"{stacks[prefix]};{name}")
    return [stacks[index] for index in thread["samples"]["stack"] if index is not None]


def callers() -> None:
    """Page faults are exact, so each in `mark` is the sample of one true stack."""
    truths = true_stacks(PITOT, "record", "-e", "page-faults", "-c", "1")
    marked = [functions(stack) for stack in stacks_in_order() if stack.endswith(";mark")]
    if len(marked) != len(truths):
        sys.exit(f"{len(marked)} samples for {len(truths)} stacks")
    # Within a call or a return, the sample and the chain of frames may be one frame apart.
    wrong = sum(
        all(verdict(*pair) == "wrong" for pair in [(shown, truth), (shown[:-1], truth), (shown, truth[:-1])])
        for shown, truth in zip(marked, truths, strict=True)
    )
    show(f"pitot: % of {len(truths)} stacks with a wrong caller", 100 * wrong / len(truths), at_most=1)


def scenes() -> None:
    """Each sample's native leaf tells which stack is the true one."""
    os.rename(build_extension(PROGRAMS / "python/native.c"), "native.so")
    shutil.copy(PROGRAMS / "python/scenes.py", ".")
    names = "distinct sizes generators coroutines callbacks recursion threads processes turns lopsided twins churn"
    for scene in names.split():
        printed = output(*RECORD, "--", PYTHON, "scenes.py", "1", scene)
        truths = {path: stack for path, _, *stack in (it.split("\t") for it in printed.splitlines())}
        tally: Counter[str] = Counter()
        for stack, samples in folded():
            if leaf := re.search(r"\bpath_\d+", stack):
                frames = python_frames(stack)
                tally[verdict(frames, truths[leaf[0]])] += samples
        show(f"{scene}: % whole", 100 * tally["whole"] / tally.total())
        show(f"{scene}: % with a wrong caller", 100 * tally["wrong"] / tally.total(), at_most=1)


main([slowdown, shares, callers, scenes], [])
