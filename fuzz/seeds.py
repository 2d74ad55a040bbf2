"""Writes a target's first inputs: seeds.py TARGET DIRECTORY. Each target's source says their form."""

import io
import json
import os
import random
import re
import struct
import subprocess
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jvm_image import image_of

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "crates/pitot/tests/fixtures"
FIXTURE = FIXTURES / "format-1/watchpoints"
DATA = Path(os.environ.get("PITOT_TEST_DATA", "/nonexistent"))
SEPARATOR = b"\xfe\xfd\xfc"
CPUS = 6
Seeds = Iterator[bytes]


def compact(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def literals(*patterns: str) -> list[bytes]:
    """The strings in tests, which have the spellings that are known to matter."""
    text = b"".join(path.read_bytes() for pattern in patterns for path in ROOT.glob(pattern))
    return sorted(set(re.findall(rb'"((?:[^"\\\n]|\\.){2,200})"', text)))


def chunks(log: bytes) -> Seeds:
    while log:
        _, kind, _, size = struct.unpack_from("<4I", log)
        expanded = subprocess.run(["zstd", "-dc"], input=log[28 : 28 + size], capture_output=True, check=True)
        yield bytes([kind]) + expanded.stdout
        log = log[28 + size :]


def result() -> Seeds:
    manifest = json.loads((FIXTURE / "part-0/manifest.json").read_text())["manifest"]
    manifest["metrics"] = [{"name": "m", "formula": "'cpu-clock:u' / #seconds", "description": "", "unit": ""}]
    logs = [[b"L", *chunks(path.read_bytes())] for path in sorted(FIXTURE.glob("*/*.log"))]
    # Without Start chunks, which repeat the manifest, more changes fall where they count.
    short = [chunk for chunk in logs[0] if chunk[0] != 1]
    one_run = manifest | {"runs": manifest["runs"][:1]}
    ranks = [[b"M" + compact(one_run | {"rank": {"index": index, "of": 3}}), *short] for index in range(2)]
    forms = [
        [b"M" + compact(manifest), *logs[0], *logs[1]],
        [b"M" + compact(one_run), *short],
        [b"M" + compact(one_run | {"runs": [run | {"id": 1 + at} for at, run in enumerate(one_run["runs"] * 2)]})],
        [b"M", *logs[0]],
        ranks[0] + ranks[1],
    ]
    forms[2] += short * 2
    for name in ["format-1/killed", "format-2/java", "format-2/rows"]:
        own = json.loads((FIXTURES / name / "part-0/manifest.json").read_text())["manifest"]
        log = chunks((FIXTURES / name / "part-0/run-001.1.log").read_bytes())
        forms.append([b"M" + compact(own), b"L", *(chunk for chunk in log if chunk[0] != 1)])
    for choice in [*range(9), 0x10, 0x20, 0x30, 0x40]:
        yield from (SEPARATOR.join([bytes([choice]), *form]) for form in forms)


def pack() -> Seeds:
    index = {"/a.c": {"number": 0, "crc32": zlib.crc32(b"/a.cint a;"), "newer": False}}
    for method in zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED:
        for names in ["a"], ["a", "b/c"]:
            for is_zip64 in False, True:
                with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
                    for name in names:
                        for path in sorted(FIXTURE.glob("*/*"))[:: len(names)]:
                            with archive.open(f"{name}/part-0/{path.name}", "w", force_zip64=is_zip64) as entry:
                                entry.write(path.read_bytes())
                    archive.writestr("a/sources/index.json", compact(index))
                    archive.writestr("a/sources/0.txt", "int a;")
                yield packed.getvalue()


def perf_records() -> Seeds:
    yield spe_trace()
    yield from (path.read_bytes() for path in DATA.glob("perf-data/*.data") if path.stat().st_size < 32_000)
    busy = ["sh", "-c", "i=0; while [ $i -lt 5000 ]; do i=$((i+1)); done; /bin/true"]
    for options in ["-g"], ["--call-graph", "dwarf,512"], ["-e", "{cpu-clock,page-faults}:S"], ["-z", "-s"]:
        perf = ["perf", "record", "-q", "--no-bpf-event", "-F", "999", "-o", "-", *options, *busy]
        yield subprocess.run(perf, capture_output=True, check=False).stdout


def event_names() -> Seeds:
    for name in literals("crates/events/tests/catalogue/*.rs"):
        yield from (bytes([cpu]) + name for cpu in range(CPUS))


def event_lists() -> Seeds:
    names = literals("crates/events/tests/catalogue/*.rs")
    for at in range(200):
        yield bytes([at % CPUS]) + b",".join(random.sample(names, at % 3 + 1))
    yield b"\0cycles:u # one\r\n{instructions,r1c2}\n"


def tables() -> Seeds:
    def some(pattern: str, count: int) -> bytes:
        rows: list[Any] = []
        for path in DATA.glob(pattern):
            table = json.loads(path.read_text())
            rows += table if isinstance(table, list) else table.get("Events", table.get("Metrics", []))
        picked = random.sample(rows, min(count, len(rows)))
        return compact([{key: value for key, value in row.items() if "Description" not in key} for row in picked])

    header = "Family-model,Version,Filename,EventType,Core Type,Native Model ID,Core Role Name\n"
    for _ in range(8):
        for cpu, (model, name) in enumerate([("2D", "JKT"), ("55-[01234]", "SKX"), ("8F", "SPR"), ("97", "ADL")]):
            core = "hybridcore,0x40,0x000001,Core" if name == "ADL" else "core,,,"
            files = [f"core.json,{core}", "uncore.json,uncore,,,", "metrics.json,metrics,,,"]
            mapfile = header + "".join(f"GenuineIntel-6-{model},V1,/cpu/{file}\n" for file in files)
            beyond = some(f"perfmon/{name}/events/*{'matrix' if name == 'JKT' else 'uncore'}*.json", 6)
            metrics = some(f"perfmon/{name}/metrics/{random.choice(['', 'perf/'])}*.json", 2)
            events = some(f"perfmon/{name}/events/*_core.json", 6)
            yield SEPARATOR.join([bytes([cpu]), mapfile.encode(), events, beyond, metrics])
        for cpu, pattern, name in (4, "AuthenticAMD-25-[[:xdigit:]]+", "amdzen4"), (5, "0x00000000410fd0c0", "common"):
            rows = [some(f"pmu-events/arch/*/{name}*{'/*' * (cpu == 4)}.json", 6) for _ in range(4)]
            if cpu == 5:
                rows[0] = rows[3].replace(b"EventName", b"ArchStdEvent")
            yield SEPARATOR.join([bytes([cpu]), f"{header}{pattern},v1,cpu,core\n".encode(), *rows])


def control_flow() -> Seeds:
    source = ROOT / "crates/pitot/tests/programs/loops.c"
    for level in "-O0", "-O3":
        with tempfile.NamedTemporaryFile() as built:
            subprocess.run(["cc", "-c", level, "-o", built.name, source], check=True)
            subprocess.run(["objcopy", "-O", "binary", "-j", ".text", built.name], check=True)
            code = Path(built.name).read_bytes()
            yield from (code[start:] for start in range(0, len(code), 64))


def data_accesses() -> Seeds:
    for flags in ["-O2"], ["-O0", "-gdwarf-4", "-xc++"]:
        with tempfile.NamedTemporaryFile() as built:
            source = ROOT / "crates/symbols/tests/symbols/sources/variables.c"
            subprocess.run(["cc", "-g", "-shared", "-nostdlib", "-fPIC", *flags, "-o", built.name, source], check=True)
            yield Path(built.name).read_bytes()


def binaries() -> Seeds:
    sources = ROOT / "crates/symbols/tests/symbols/sources"
    small = ["-g", "-w", "-shared", "-nostdlib", "-fPIC", "-Wl,-z,noseparate-code,-z,norelro,--build-id"]
    for compiler, source, *flags in (
        ["cc", "chain.c", "-O2"],
        ["cc", "chain.c", "-O2", "-gdwarf-4", "-gz", "-fno-asynchronous-unwind-tables"],
        ["cc", "chain.c", "-O2", "-s"],
        ["cc", "assembly.S"],
        ["cc", str(ROOT / "fuzz/go_table.S"), "-g0", "-s"],
        ["c++", "twins.cc", "-O2"],
        ["clang++", "twins.cc", "-O2"],
        ["gfortran", "hosts.f90", "-O2"],
    ):
        with tempfile.TemporaryDirectory() as directory:
            subprocess.run([compiler, *small, *flags, "-o", "built", sources / source], cwd=directory, check=True)
            yield Path(directory, "built").read_bytes()


def symbol_names() -> Seeds:
    yield from literals("crates/symbols/src/demangle/*.rs", "crates/symbols/src/folding.rs")


def kernel_symbols() -> Seeds:
    lines = Path("/proc/kallsyms").read_bytes().splitlines(keepends=True)
    start = next(at for at, line in enumerate(lines) if line.endswith((b" _text\n", b" _stext\n")))
    yield b"".join(lines[start : start + 40] + lines[-5:])
    yield b"1000 T _text\n1010 t f.cold\n1010 T g\n1800 D data\n2000 T _etext\n9000 t h\t[module]\n"


def spe_trace() -> bytes:
    """In perf's pipe form."""

    def record(kind: int, body: bytes) -> bytes:
        return struct.pack("<IHH", kind, 0, 8 + len(body)) + body

    load = struct.pack("<BQBBBHBHBQBHBQ", 0xB0, 4096, 0x49, 0, 0x52, 6, 0x98, 9, 0xB2, 8192, 0x53, 8, 0x71, 5)
    records = [
        record(64, struct.pack("<II3Q96xQ", 9, 128, 1, 1000, 0x87, 1)),
        record(80, struct.pack("<QI8s", 6, 8, b"aarch64")),
        record(80, struct.pack("<QIII16s", 16, 1, 9, 16, b"arm_spe_0")),
        record(79, struct.pack("<6Q", 1, 4, 1000, 0, 0, 1)),
        record(70, struct.pack("<3Q", 4, 9, 1)),
        record(71, struct.pack("<3Q4I", 2 * len(load), 0, 0, 0, 7, 0, 0)) + 2 * load,
    ]
    return b"PERFILE2" + struct.pack("<Q", 16) + b"".join(records)


def formulas() -> Seeds:
    for path in ROOT.glob("crates/metrics/data/*.toml"):
        yield from (bytes([cpu]) + path.read_bytes() for cpu in range(CPUS))
    for text in literals("crates/metrics/tests/metrics/*.rs", "crates/metrics/data/*.toml"):
        text = re.sub(rb"\ba\b", b"cycles", re.sub(rb"\b[bc]\b", b"instructions", text))
        yield b"\1" + text.replace(b"\\n", b"\n").replace(b'\\"', b'"')


def globs() -> Seeds:
    texts = literals("crates/analysis/src/glob.rs")
    yield from (pattern + b"\n" + name for pattern in texts for name in texts[:3])


def option_files() -> Seeds:
    yield from literals("crates/vtune/src/vtl/*.rs", "crates/pitot/tests/vtune/vtl.rs")
    text = "-ec en='A B':sa=5,\r\n en=C # c\n-cal yes -si 1 -sd 2 -sm tbs -ttc no -msc 0 -avail-cpu-mask 0-3,8"
    yield from (text.encode(encoding) for encoding in ("utf-8-sig", "utf-16"))


def allocation_ring() -> Seeds:
    def event(what: int, start: int, size: int = 0, choice: int = 0) -> bytes:
        return struct.pack("<7Q", 5, 7 << 32 | 7, what, start, size, choice, 4096)

    copy = struct.pack("<11Q", 10, *[1] * 10)
    for size, group, bits in (24, 3, 0), (24, 3, 12), (1 << 20, 130, 26):
        block = [event(2 | 11 << 4, at << 20, size, size | group << 48 | bits << 56) for at in range(8)]
        events = [event(0, 0), *block, event(3, 1 << 20), event(4, 2 << 20, 4096), event(3, 7 << 20)]
        yield SEPARATOR.join([b"", copy, b"".join(events), b"".join(block)])


def jit() -> Seeds:
    def record(kind: int, words: list[int], rest: bytes = b"") -> bytes:
        return struct.pack(f"<IIQ{len(words)}Q", kind, 16 + 8 * len(words) + len(rest), 7, *words) + rest

    for name in b"JS:*f /a.js:1:2", b"py::<module>:/a.py", b"int a.B.c(long)":
        yield b"0x1000 40 " + name + b"\n1020 8 g\n"
        lines = record(2, [4096, 1, 4100, 3], b"/a.js\0")
        code = record(0, [1, 0, 4096, 8, 1], name + bytes(9)) + record(1, [1, 0, 4096, 8192, 8, 1])
        yield struct.pack("<4I3Q", 0x4A695444, 1, 40, 62, 0, 0, 0) + lines + code


def jvm_memory() -> Seeds:
    images = Path(os.environ["PITOT_FUZZ_JVMS"])
    images.mkdir(exist_ok=True)
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "pitot-tests"
    compilers = [*Path("/usr/lib/jvm").glob("*/bin/javac"), *cache.glob("openjdk-*/bin/javac")]
    for number, jdk in enumerate(sorted({javac.resolve().parent.parent for javac in compilers})):
        (images / str(number)).write_bytes(image_of(jdk))
        for first in range(0, 128, 4):
            yield bytes([number, first])
            for turn in random.randrange(512), random.randrange(512, 700), 1023:
                yield struct.pack("<BBH", number, first, turn) + random.randbytes(12)


if __name__ == "__main__":
    random.seed(0)
    for number, seed in enumerate(globals()[sys.argv[1]]()):
        Path(sys.argv[2], f"seed-{number}").write_bytes(seed)
