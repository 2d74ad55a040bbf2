#!/usr/bin/env python3
"""Times `import` beside `perf script`, and the exports and packing of a million samples.

Usage: cargo build --release --bins --examples && benchmarks/travel.py [CASE...]
"""

from pathlib import Path

from bench import EXAMPLES, PITOT, PROGRAMS, build, main, run, show

# The compiler's flag and perf's. Each records five seconds of a program that is 150 frames deep.
RECORDINGS = {
    "call chains": ("-fno-omit-frame-pointer", "-F 10000 -g"),
    "stack copies": ("-fomit-frame-pointer", "-F 2000 --call-graph dwarf,32768"),
}


def imports() -> None:
    for name, (flag, options) in RECORDINGS.items():
        run(*f"perf record -N -m 64M -e cpu-clock {options}".split(), build(PROGRAMS / "split.c", flag), "5")
        ours, perfs = run(PITOT, "import", "-q"), run("perf", "script", "--no-inline", "--max-stack", "1000")
        show(f"{name}: MB of perf.data", Path("perf.data").stat().st_size / 1e6)
        show(f"{name}: import's CPU seconds", ours.cpu)
        show(f"{name}: import's MB", ours.megabytes)
        show(f"{name}: perf script's CPU seconds over import's", perfs.cpu / ours.cpu)


def exports() -> None:
    run(str(EXAMPLES / "synthetic"), "pitot-000", "samples=1000000")
    targets = ["folded", "flamegraph", "pprof", "firefox", "parquet"]
    commands = {target: ["export", "--to", target] for target in targets}
    for name, command in {**commands, "pack": ["pack"]}.items():
        usage = run(PITOT, *command, "-o", name)
        show(f"a million samples, {name}: CPU seconds", usage.cpu)
        show(f"a million samples, {name}: MB of memory", usage.megabytes)
        show(f"a million samples, {name}: MB written", Path(name).stat().st_size / 1e6)


main([imports, exports], [])
