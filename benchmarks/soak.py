#!/usr/bin/env python3
"""Whether the recorder's memory stays flat over a long run, and its cost grows no faster than the job.

Usage: cargo build --release && [MINUTES=60] benchmarks/soak.py [CASE...]
"""

import os
import subprocess
import time
from pathlib import Path

from bench import PITOT, PROGRAMS, RECORD, ROOT, ask, build, main, run, show

SERVER = """
class Server {
    public static void main(String[] arguments) throws Exception {
        for (long request = 0; ; request++) {
            var words = new java.util.TreeMap<String, Integer>();
            for (int word = 0; word < 3000; word++) words.merge(Long.toHexString(request * word), 1, Integer::sum);
            Thread.sleep(20);
        }
    }
}
"""


def resident_megabytes(pid: int) -> float:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["RssAnon"].split()[0]) / 1000


def soak() -> None:
    """48 events on a JVM and a stream of short processes."""
    seconds = 60 * float(os.environ.get("MINUTES", "60"))
    Path("Server.java").write_text(SERVER)
    kinds = [("cpu-clock", 10_000_000), ("task-clock", 10_000_000), ("page-faults", 1000), ("minor-faults", 1000)]
    names = [f"{kind}:sa={period + copy}:name={kind}-{copy}" for kind, period in kinds for copy in range(12)]
    # Only so short a period gives every short process a sample.
    events = ",".join([*names[:-1], "minor-faults:sa=30:name=often"])
    job = "java Server.java & while :; do ls / > /dev/null; sleep 0.1; done"
    command = [PITOT, "record", "-q", "-e", events, "--duration", str(seconds), "--kill", "sh", "-c", job]
    with subprocess.Popen(command) as recorder:
        sizes = []
        for _ in range(5):
            time.sleep(seconds / 5.1)
            sizes.append(resident_megabytes(recorder.pid))
            show(f"soak: MB after {len(sizes)} fifths", sizes[-1])
    report = ask("report", "--by", "process", "--event", "often", "--limit", "0")
    info = ask("info")
    show("soak: is complete", recorder.returncode == 0 and info["status"] == "complete", at_least=1)
    show("soak: samples", sum(event["samples"] for event in info["events"]))
    show("soak: samples lost", sum(event["lost"] for event in info["events"]))
    show("soak: processes with a sample", len(report["rows"]), at_least=seconds)
    show("soak: MB on disk", ask("list")["results"][0]["bytes"] / 1e6)
    show("soak: memory at the end over that at two fifths", sizes[-1] / sizes[1], at_most=1.25)


def tenfold() -> None:
    """Each job has ten times as much of one thing as its usual form."""
    timed, work = build(ROOT / "benchmarks/timed.c"), build(ROOT / "benchmarks/deep_work.c")
    split, modules = build(PROGRAMS / "split.c"), build(ROOT / "benchmarks/many_modules.c", "-ldl")
    run("cc", "-O2", "-g", "-shared", "-fPIC", "-DLIBRARY", "-o", "0.so", str(ROOT / "benchmarks/many_modules.c"))
    for copy in range(1, 1000):
        Path(f"{copy}.so").write_bytes(Path("0.so").read_bytes())
    jobs = {
        "samples": ([split, "1"], [split, "10"]),
        "threads": ([work, "200", "5"], [work, "2000", "5"]),
        "modules": ([modules, "100"], [modules, "1000"]),
        "frames": ([work, "1", "1000", "150"], [work, "1", "1000", "1500"]),
    }
    for thing, programs in jobs.items():
        usual: list[float] = []
        large: list[float] = []
        for figures, program in zip((usual, large), programs, strict=True):
            recorded, reported = run(*RECORD, timed, *program), run(PITOT, "report")
            own_cpu = recorded.cpu + reported.cpu - float(Path("program.cpu").read_text())
            figures += [own_cpu, recorded.megabytes, ask("list")["results"][-1]["bytes"]]
        for cost, before, after in zip(("CPU", "memory", "disk"), usual, large, strict=True):
            show(f"ten times the {thing}: times the {cost}", after / before, at_most=10)


main([tenfold], [soak])
