"""Runs a JVM for a moment, and writes samples and an image of its memory for `jvm_memory`."""

import ctypes
import os
import struct
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

PAGE = 4096
SAMPLES = 128
GETREGS, DETACH, SEIZE, INTERRUPT, WAIT_FOR_ALL = 12, 17, 0x4206, 0x4207, 0x40000000
# Where `user_regs_struct` has perf's registers: ax, bx, cx, dx, si, di, bp, sp, ip, r8 to r15.
REGISTERS = [10, 5, 11, 12, 13, 14, 4, 19, 16, 9, 8, 7, 6, 3, 2, 1, 0]
SMALL = ["-Xmx16m", "-Xshare:off", "-XX:ReservedCodeCacheSize=16m", "-XX:+UseSerialGC"]
LIBC = ctypes.CDLL(None, use_errno=True)


def row(kind: bytes, key: int, data: bytes = b"") -> bytes:
    return kind + struct.pack("<QQ", key, len(data)) + data


def ptrace(request: int, tid: int, data: object = None) -> None:
    if LIBC.ptrace(request, tid, None, data) != 0:
        raise OSError(ctypes.get_errno(), "ptrace")


def sample(tid: int, memory: int) -> bytes:
    ptrace(SEIZE, tid)
    ptrace(INTERRUPT, tid)
    os.waitpid(tid, WAIT_FOR_ALL)
    registers = (ctypes.c_uint64 * 27)()
    ptrace(GETREGS, tid, registers)
    stack = os.pread(memory, 2 * PAGE, registers[REGISTERS[7]])
    ptrace(DETACH, tid)
    return row(b"S", tid, struct.pack("<17Q", *(registers[at] for at in REGISTERS)) + stack)


def rows(pid: int, memory: int) -> Iterator[bytes]:
    # The launcher runs `main` on the first thread that it makes.
    main = int(os.listdir(f"/proc/{pid}/task")[1])
    for _ in range(SAMPLES):
        time.sleep(0.015)
        yield sample(main, memory)
    maps = [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    yield row(b"B", next(int(line[0].split("-")[0], 16) for line in maps if line[-1].endswith("/libjvm.so")))
    for line in maps:
        if line[1].startswith("r") and not line[-1].startswith("[v") and not line[-1].endswith(("/modules", ".jar")):
            start, end = (int(address, 16) for address in line[0].split("-"))
            yield row(b"R", start, struct.pack("<Q", end))
            for address in range(start, end, PAGE):
                if (page := os.pread(memory, PAGE, address)) != bytes(PAGE):
                    yield row(b"P", address, page)


def image_of(jdk: Path) -> bytes:
    with tempfile.TemporaryDirectory() as classes:
        subprocess.run([jdk / "bin/javac", "-d", classes, Path(__file__).with_name("Busy.java")], check=True)
        with subprocess.Popen([jdk / "bin/java", *SMALL, "-cp", classes, "Busy"], stdout=subprocess.PIPE) as java:
            try:
                assert java.stdout and java.stdout.readline()
                with open(f"/proc/{java.pid}/mem", "rb") as memory:
                    return b"".join(rows(java.pid, memory.fileno()))
            finally:
                java.kill()
