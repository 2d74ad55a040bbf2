#!/usr/bin/env python3
"""Measures pitot on a JVM: its own CPU time, and javac's hot methods beside JFR's.

Usage: cargo build --release && JAVA_HOME=DIR benchmarks/java.py [CASE...]

The comparison with JFR needs Java 11 or later.
"""

import json
import os
import subprocess
import time
from collections import Counter
from pathlib import Path

from bench import PROGRAMS, RECORD, cpu_seconds, folded, main, output, run, show

TOOLS = Path(os.environ["JAVA_HOME"]).resolve() / "bin"
JAVA, JAVAC = str(TOOLS / "java"), str(TOOLS / "javac")
SECONDS = 10
MAIN = "com.sun.tools.javac.Main.main"
TOP = 20

Stacks = list[tuple[list[str], int]]


def compile_programs() -> None:
    output(JAVAC, "-d", ".", *(PROGRAMS / "java").glob("*.java"))


def cost() -> None:
    """Leaves out the JVM's first SECONDS of CPU time."""
    compile_programs()
    for program in "Chain", "Calls":
        command = [*RECORD, "-F", "1000", JAVA, program, "9999"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as pitot:
            time.sleep(1)
            children = Path(f"/proc/{pitot.pid}/task/{pitot.pid}/children").read_text().split()
            java = next(int(pid) for pid in children if Path(f"/proc/{pid}/comm").read_text() == "java\n")
            readings = []
            for until in SECONDS, 2 * SECONDS:
                while cpu_seconds(java) < until:
                    time.sleep(0.1)
                readings.append((cpu_seconds(pitot.pid), cpu_seconds(java)))
            os.kill(java, 9)
        own, jvms = (after - before for before, after in zip(*readings, strict=True))
        show(f"{program}: pitot's CPU time, in % of the JVM's", 100 * own / jvms, at_most=3)


def shares(stacks: Stacks) -> tuple[dict[str, float], dict[str, float]]:
    """Each method's own and total percentage, the largest first."""
    own: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for stack, samples in stacks:
        own[stack[-1]] += samples
        total.update(dict.fromkeys(stack, samples))
    scale = 100 / own.total()
    own_shares, total_shares = ({name: n * scale for name, n in counts.most_common()} for counts in (own, total))
    return own_shares, total_shares


def jfr_stacks() -> Stacks:
    options = ["--json", "--events", "jdk.ExecutionSample", "--stack-depth", "2048"]
    events = json.loads(output(TOOLS / "jfr", "print", *options, "javac.jfr"))["recording"]["events"]
    stacks = []
    for event in events:
        methods = [frame["method"] for frame in reversed(event["values"]["stackTrace"]["frames"])]
        stacks.append(([f"{m['type']['name'].replace('/', '.')}.{m['name']}" for m in methods], 1))
    return [(stack, samples) for stack, samples in stacks if MAIN in stack]


def compare_with_jfr(stacks: Stacks) -> None:
    # JFR's samples are of Java code alone.
    in_java = [(stack, n) for stack, n in stacks if stack[-1].startswith(("com.", "java.", "jdk.", "sun."))]
    (our_own, our_total), (their_own, their_total) = shares(in_java), shares(theirs := jfr_stacks())
    heavy = [name for name, share in their_total.items() if share >= 5 and "$$Lambda" not in name]
    gaps = [abs(our_total.get(name, 0) - their_total[name]) for name in heavy]
    show("javac: JFR's samples", len(theirs))
    shared = set(list(our_own)[:TOP]) & set(list(their_own)[:TOP])
    show(f"javac: of the {TOP} hottest methods, those that JFR has too", len(shared))
    show(f"javac: {len(gaps)} totals over 5 %, mean points off JFR's", sum(gaps) / len(gaps))
    show(f"javac: {len(gaps)} totals over 5 %, most points off JFR's", max(gaps))


def javac() -> None:
    """pitot and JFR profile the same run."""
    compile_programs()
    Path("Large.java").write_text(output(JAVA, "LargeSource", "600"))
    has_jfr = (TOOLS.parent / "lib/modules").exists()
    jfr = ["StartFlightRecording=settings=profile,filename=javac.jfr", "FlightRecorderOptions=stackdepth=2048"]
    run(*RECORD, "-F", "1000", JAVAC, *(f"-J-XX:{option}" for option in jfr if has_jfr), "Large.java")
    stacks = [(stack.split(";"), n) for stack, n in folded() if ".javac." in stack or "Java code]" in stack]
    whole = [(stack, n) for stack, n in stacks if MAIN in stack]
    samples = sum(n for _, n in stacks)
    show(f"javac: % of {samples} stacks that reach main", 100 * sum(n for _, n in whole) / samples, at_least=95)
    if has_jfr:
        compare_with_jfr(whole)


main([cost, javac], [])
