#!/usr/bin/env python3
"""Measures pitot on a JVM: its own CPU time, and javac's hot methods beside JFR's.

Usage: cargo build --release && benchmarks/java.py JDK_HOME [SECONDS]

Exits 1 if pitot takes 3 % of the JVM's CPU time in steady state, or if under 95 % of javac's
stacks reach main. JFR needs Java 11 or later.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PITOT = os.environ.get("PITOT", str(ROOT / "target/release/pitot"))
TOOLS = Path(sys.argv[1]).resolve() / "bin"
SECONDS = float(sys.argv[2]) if len(sys.argv) > 2 else 10
RECORD = [PITOT, "record", "-q", "-e", "cpu-clock", "-F", "1000"]
MAIN = "com.sun.tools.javac.Main.main"
TOP = 20


def output(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout


def cpu_seconds(pid: int) -> float:
    """Reads the process's CPU clock, which `clock_getcpuclockid` would name."""
    return time.clock_gettime(~pid << 3 | 2)


def own_share(name: str, *arguments: str) -> float:
    """pitot's CPU time, in percent of the JVM's, after the JVM has run for SECONDS."""
    command = [*RECORD, "-o", name, "--", str(TOOLS / "java"), *arguments]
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
    (own_before, java_before), (own, java_after) = readings
    share = 100 * (own - own_before) / (java_after - java_before)
    print(f"{name}: pitot takes {share:.2f} % of the JVM's CPU time")
    return share


def shares(stacks: list[tuple[list[str], int]]) -> tuple[dict[str, float], dict[str, float]]:
    """Each method's own and total percentage. A stack starts at its root."""
    own: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for stack, samples in stacks:
        own[stack[-1]] += samples
        total.update(dict.fromkeys(stack, samples))
    scale = 100 / own.total()
    own_shares, total_shares = ({name: n * scale for name, n in counts.most_common()} for counts in (own, total))
    return own_shares, total_shares


def jfr_stacks() -> list[tuple[list[str], int]]:
    options = ["--json", "--events", "jdk.ExecutionSample", "--stack-depth", "2048"]
    events = json.loads(output(TOOLS / "jfr", "print", *options, "javac.jfr"))["recording"]["events"]
    stacks = []
    for event in events:
        methods = [frame["method"] for frame in reversed(event["values"]["stackTrace"]["frames"])]
        stacks.append(([f"{m['type']['name'].replace('/', '.')}.{m['name']}" for m in methods], 1))
    return [(stack, samples) for stack, samples in stacks if MAIN in stack]


def compare_on_javac(has_jfr: bool) -> float:
    """Both profile the same run. Gives the percentage of stacks that reach main."""
    jfr = ["-J-XX:StartFlightRecording=settings=profile,filename=javac.jfr", "-J-XX:FlightRecorderOptions=stackdepth=2048"]
    output(*RECORD, "-o", "javac", "--", TOOLS / "javac", *(jfr if has_jfr else []), "Large.java")
    lines = (line.rsplit(" ", 1) for line in output(PITOT, "export", "javac", "--to", "folded").splitlines())
    stacks = [(stack.split(";"), int(n)) for stack, n in lines if ".javac." in stack or "Java code]" in stack]
    whole = [(stack, n) for stack, n in stacks if MAIN in stack]
    samples = sum(n for _, n in stacks)
    reached = 100 * sum(n for _, n in whole) / samples
    print(f"javac: {reached:.1f} % of {samples} stacks reach main")
    if has_jfr:
        # JFR's samples are of Java code alone.
        our_own, our_total = shares([(stack, n) for stack, n in whole if stack[-1].startswith(("com.", "java.", "jdk.", "sun."))])
        their_own, their_total = shares(theirs := jfr_stacks())
        print(f"  own %: pitot, JFR ({len(theirs)} samples)")
        for name in list(our_own)[:10]:
            print(f"  {our_own[name]:5.1f} {their_own.get(name, 0):5.1f}  {name}")
        shared = len(set(list(our_own)[:TOP]) & set(list(their_own)[:TOP]))
        heavy = [name for name, share in their_total.items() if share >= 5 and "$$Lambda" not in name]
        gaps = [abs(our_total.get(name, 0) - their_total[name]) for name in heavy]
        print(f"  {shared} of the {TOP} hottest methods are the same")
        print(f"  the totals of {len(gaps)} methods over 5 % differ by {sum(gaps) / len(gaps):.1f} points on average, {max(gaps):.1f} at most")
    return reached


def main() -> bool:
    output(TOOLS / "javac", "-d", ".", *(ROOT / "crates/pitot/tests/programs/java").glob("*.java"))
    Path("Large.java").write_text(output(TOOLS / "java", "LargeSource", "600"))
    own = [own_share("chain", "Chain", "9999"), own_share("calls", "Calls", "9999")]
    has_jfr = (TOOLS.parent / "lib/modules").exists()
    return compare_on_javac(has_jfr) >= 95 and max(own) < 3


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        sys.exit(0 if main() else 1)
