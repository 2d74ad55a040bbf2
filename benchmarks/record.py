#!/usr/bin/env python3
"""The cost and the completeness of `pitot record`, beside perf.

Usage: cargo build --release --bins --examples && benchmarks/record.py [CASE...]
"""

import json
import os
import re
import shutil
from pathlib import Path
from statistics import median

from bench import EXAMPLES, PITOT, PROGRAMS, RECORD, ROOT, UNPRIVILEGED, ask, build, folded, main, output, run, show

TRIES = 5


def own_cpu(record: list[str], program: list[str], read: list[str]) -> tuple[float, float]:
    """The tool's CPU seconds from the command to named stacks, and its peak MB unless the program's is higher."""
    recorded, named = run(*record, "--", "./timed", *program), run(*read)
    return recorded.cpu + named.cpu - float(Path("program.cpu").read_text()), max(recorded.megabytes, named.megabytes)


def medians(program: list[str], hz: int, copy: int) -> tuple[float, float, float]:
    """pitot's CPU seconds, perf's, and pitot's peak MB."""
    build(ROOT / "benchmarks/timed.c")
    perf_record = ["perf", "record", "-e", "cpu-clock", "-F", str(hz), "-N", "-z", "--call-graph", f"dwarf,{copy}"]
    perf_script = ["perf", "script", "--no-inline", "--max-stack", "2000", "-F", "ip,sym"]
    ours, perfs = [], []
    for _ in range(TRIES):
        ours.append(own_cpu([*RECORD, "-F", str(hz)], program, [PITOT, "export", "--to", "folded"]))
        perfs.append(own_cpu(perf_record, program, perf_script))
    our_cpu, perfs_cpu = (median(cpu for cpu, _ in tries) for tries in (ours, perfs))
    return our_cpu, perfs_cpu, max(megabytes for _, megabytes in ours)


def compare(name: str, figures: tuple[float, float, float], least_ratio: int, most_bytes: int | None) -> None:
    our_cpu, perfs_cpu, _ = figures
    report = ask("report")
    samples, stacks = report["events"][0]["samples"], report["stacks"]
    size = ask("list")["results"][-1]["bytes"]
    show(f"{name}: pitot's CPU seconds", our_cpu)
    show(f"{name}: perf's CPU seconds", perfs_cpu)
    show(f"{name}: perf's over pitot's", perfs_cpu / our_cpu, at_least=least_ratio)
    show(f"{name}: % of stacks complete", 100 * stacks["complete"] / samples, at_least=85)
    show(f"{name}: % complete or inferred", 100 * (samples - stacks["truncated"]) / samples, at_least=99)
    show(f"{name}: pitot's bytes a sample", size / samples, at_most=most_bytes)
    show(f"{name}: perf's bytes a sample", Path("perf.data").stat().st_size / samples)


def deep() -> None:
    name, program = "150 frames, 10 kHz", build(PROGRAMS / "split.c")
    short, usual = (medians([program, seconds], 10_000, 32768) for seconds in ("0.5", "2"))
    compare(name, usual, 30, 4)
    show(f"{name}: pitot's peak MB", usual[2], at_most=100)
    for tool, index in ("pitot", 0), ("perf", 1):
        show(f"{name}: {tool}'s microseconds for each further sample", (usual[index] - short[index]) / 15_000 * 1e6)


def compilation() -> list[str]:
    sysroot = output("rustc", "--print=sysroot").strip()
    return [f"{sysroot}/bin/rustc", "-O", str(PROGRAMS / "generics.rs")]


def rustc() -> None:
    compare("rustc -O, 1 kHz", medians(compilation(), 1000, 65528), 10, None)


def stages() -> None:
    """pitot records itself, to show which of its threads take the time."""
    programs = {"150 frames": ["10000", build(PROGRAMS / "split.c"), "2"], "rustc": ["1000", *compilation()]}
    for name, (hz, *program) in programs.items():
        times: dict[str, list[float]] = {}
        for number in range(TRIES):
            result = f"{name} {number}"
            run(*RECORD, "--stacks=none", "-F", "2000", "-o", result, *RECORD, "-F", hz, *program)
            for row in ask("report", result, "--by=thread", "--thread=pitot*")["rows"]:
                times.setdefault(row["thread"], []).append(row["events"]["cpu-clock"]["count"] / 1e6)
        for thread, each in sorted(times.items()):
            show(f"{name}: ms in {thread}", sum(each) / TRIES)


def fixed() -> None:
    """A program that is sampled in libc, its loader and the kernel, and hardly at all."""
    program = [build(ROOT / "benchmarks/timed.c"), build(PROGRAMS / "split.c"), "0.1"]

    def cpu(cache: str) -> float:
        return run("env", cache, *RECORD, *program).cpu - float(Path("program.cpu").read_text())

    caches = [f"XDG_CACHE_HOME={Path.cwd()}/cache-{number}" for number in range(3 * TRIES)]
    for name, target in (("first", None), ("second", None), ("third", 0.03)):
        show(f"a short program: CPU seconds of a cache's {name} run", median(map(cpu, caches)), at_most=target)


def many_cpus() -> None:
    """Each stage's cost for a sample gives the rate at which its threads would be full."""
    programs = {"150 frames": [build(PROGRAMS / "split.c"), "2"], "rustc": [*compilation(), "--emit=obj"]}
    for name, program in programs.items():
        run(*"perf record -e cpu-clock:u -F 1000 -N -m 64M --sample-cpu --call-graph dwarf,65528".split(), *program)
        replayed = json.loads(output(EXAMPLES / "replay", "perf.data", name, "256", "2"))
        costs, stacks = replayed["microseconds"], ask("report", name)["stacks"]
        show(f"256 CPUs, {name}: % of stacks complete", 100 * stacks["complete"] / replayed["samples"], at_least=85)
        threads = {"read": replayed["readers"], "order": 1, "unwind": replayed["workers"], "write": 1, "compress": 1}
        for stage, count in threads.items():
            show(f"256 CPUs, {name}: microseconds a sample to {stage}", costs[stage])
            show(f"256 CPUs, {name}: millions a second in {count} such threads", count / costs[stage], at_least=4)


def slowdown() -> None:
    program = [build(ROOT / "benchmarks/timed.c"), build(ROOT / "benchmarks/deep_work.c"), "1", "700"]
    times: dict[str, list[float]] = {"alone": [], "none": [], "auto": []}
    for _ in range(3 * TRIES):
        for stacks, seconds in times.items():
            run(*([] if stacks == "alone" else [*RECORD, "-F", "1000", "--stacks", stacks]), *program)
            seconds.append(float(Path("program.cpu").read_text()))
    none, auto = (100 * (median(times[stacks]) / median(times["alone"]) - 1) for stacks in ("none", "auto"))
    show("150 frames, 1 kHz: % slowdown without stacks", none)
    show("150 frames, 1 kHz: points more with stacks", auto - none, at_most=1)


def true() -> None:
    perf_record = ["perf", "record", "-e", "cpu-clock", "-N", "-z", "--call-graph", "dwarf", "true"]
    ours, perfs = (median(run(*command).wall for _ in range(2 * TRIES)) for command in ([*RECORD, "true"], perf_record))
    show("true: pitot's wall ms", 1000 * ours)
    show("true: perf's over pitot's", perfs / ours, at_least=20)


def threads() -> None:
    program = [build(ROOT / "benchmarks/deep_work.c"), "200", "30"]
    shutil.copy(PITOT, "pitot")
    for user, prefix in (("this user", []), ("unprivileged", UNPRIVILEGED)):
        for hz, most in ((1000, 0), (10_000, 0.1)):
            run(*prefix, "./pitot", *RECORD[1:], "-F", str(hz), *program)
            report = ask("report")
            event = report["events"][0]
            lost, samples, due = event["lost"], event["samples"], event["counted"] * hz / 1e9
            show(f"200 threads, {hz} Hz, {user}: % lost", 100 * lost / due, at_most=most)
            show(f"200 threads, {hz} Hz, {user}: % of the usual rate", 100 * samples / due)
            show(f"200 threads, {hz} Hz, {user}: % of the CPU time in samples", 100 * event["count"] / event["counted"])
            show(f"200 threads, {hz} Hz, {user}: % truncated", 100 * report["stacks"]["truncated"] / samples, at_most=5)


def fooled() -> None:
    """Each case is a shape of two_callers.c and the length of its turns."""
    program = build(PROGRAMS / "two_callers.c")
    cases = [("turns", turn) for turn in ("1", "0.1", "0.01", "0.001")]
    cases += [("rare", "0.25"), ("rare", "0.02"), ("burst", "0.02"), ("early", "0.04"), ("late", "0.04")]
    cases += [("step", "0.001003"), ("sleeper", "0.005"), ("waking", "0.005")]
    cases += [(shape, "0.01") for shape in ("shallow", "depths", "jump", "pointer", "alone", "apart")]
    cases += [("threads", "0.05"), ("processes", "0.01")]
    for shape, turn in cases:
        run(*RECORD, program, turn, shape)
        counts = {"right": 0, "wrong": 0, "truncated": 0}
        for stack, samples in (entry for entry in folded() if ";for_" in entry[0]):
            is_right = (";first" in stack) == (";for_first" in stack)
            counts["truncated" if stack.startswith("[") else "right" if is_right else "wrong"] += samples
        wrong, right = (100 * counts[kind] / sum(counts.values()) for kind in ("wrong", "right"))
        show(f"two callers, {shape}, {turn} s: % with the wrong caller", wrong, at_most=1)
        show(f"two callers, {shape}, {turn} s: % with the right one", right)


def rustc_cut() -> None:
    """Inference beside the truth, for stacks that are whole in the real copy and cut in a shorter one."""
    for kib in (8, 16, 32, 48):
        tries = []
        for _ in range(TRIES):
            run("env", f"PITOT_CHECK_INFERENCE={kib << 10}", *RECORD, *compilation())
            note = re.search(r"of (\d+) stacks that were cut\D+(\d+)\D+(\d+)", json.dumps(ask("report")["warnings"]))
            assert note, "no stack was cut"
            tries.append([int(figure) for figure in note.groups()])
        cut, finished, wrong = (sum(column) for column in zip(*tries, strict=True))
        show(f"rustc, copies of {kib} KiB: stacks cut", cut)
        show(f"rustc, copies of {kib} KiB: % of those finished", 100 * finished / cut)
        show(f"rustc, copies of {kib} KiB: % of the finished that are wrong", 100 * wrong / max(finished, 1), at_most=1)


def short_tasks() -> None:
    """A third of the work is in jobs that each get a thread or a process of their own."""
    program = build(PROGRAMS / "short_tasks.c")
    shutil.copy(PITOT, "pitot")
    kinds = ("own_work", "job_start", "job_rest")
    for kind, job_us in (("threads", 50), ("threads", 100), ("threads", 300), ("threads", 3000), ("processes", 300)):
        command = [program, kind, str(job_us), str(2 * job_us), str(800_000 // job_us)]
        for user, prefix in (("this user", []), ("unprivileged", UNPRIVILEGED)):
            own = json.loads(output(*prefix, "./pitot", *RECORD[1:], "-q", *command))
            stacks = folded()
            sampled = [sum(samples for stack, samples in stacks if f";{name}" in stack) for name in kinds]
            error = 100 * abs(sampled[0] / sum(sampled) - own["own_work"] / sum(own.values()))
            show(f"{kind} of {job_us} us, {user}: points off", error, at_most=3)
        pairs = []
        for _ in range(TRIES):
            alone = run(*command).wall
            run(*RECORD, *command)
            pairs.append(ask("report")["time"]["elapsed"] / alone)
        show(f"{kind} of {job_us} us: % slowdown", 100 * (median(pairs) - 1))


def new_threads() -> None:
    """A thread inherits each event once for each CPU, so copies of a clock stand in for more CPUs."""
    program = build(ROOT / "benchmarks/thread_starts.c")

    def microseconds(*recorder: str) -> float:
        run(*recorder, program)
        return float(Path("microseconds").read_text())

    bare, cpus = microseconds(), len(os.sched_getaffinity(0))
    for inherited in (2 * cpus, 2 * 256, 9 * 256):
        # One on each CPU is the tool's own, and follows mappings.
        copies, seldom = range(inherited // cpus - 1), ["-c", "1000000000"]
        clocks = ",".join(f"cpu-clock:name=c{copy}" for copy in copies)
        ours = microseconds(PITOT, "record", "--stacks", "none", *seldom, "-e", clocks) - bare
        perfs = microseconds("perf", "record", "-N", *seldom, "-e", "dummy" + ",cpu-clock" * len(copies)) - bare
        show(f"{inherited} inherited events: microseconds more for a new thread", ours)
        show(f"{inherited} inherited events: pitot's over perf's", ours / perfs, at_most=1.2)


main([fixed, deep, rustc, slowdown, true, threads, short_tasks, new_threads, fooled, rustc_cut, many_cpus], [stages])
