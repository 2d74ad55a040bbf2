"""What the benchmarks share."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PITOT = os.environ.get("PITOT", str(ROOT / "target/release/pitot"))
EXAMPLES = ROOT / "target/release/examples"
PROGRAMS = ROOT / "crates/pitot/tests/programs"
RECORD = [PITOT, "record", "-e", "cpu-clock"]
UNPRIVILEGED = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.geteuid() == 0 else []

missed: list[str] = []


@dataclass
class Usage:
    cpu: float
    wall: float
    megabytes: float


def run(*command: str) -> Usage:
    """Counts the children that the command waits for too."""
    start = time.monotonic()
    with tempfile.TemporaryFile() as errors:
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            errors.seek(0)
            sys.exit(f"{' '.join(command)} gave {child.returncode}:\n{errors.read().decode(errors='replace')}")
    return Usage(usage.ru_utime + usage.ru_stime, time.monotonic() - start, usage.ru_maxrss / 1000)


def output(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout


def build(source: Path, *flags: str) -> str:
    run("cc", "-O2", "-g", "-fomit-frame-pointer", "-pthread", f"-I{PROGRAMS}", "-o", source.stem, str(source), *flags)
    return f"./{source.stem}"


def ask(*arguments: str) -> Any:
    """A pitot command's JSON, by default of the newest result."""
    return json.loads(output(PITOT, *arguments, "--format=json"))


def folded() -> list[tuple[str, int]]:
    """The newest result's stacks, with their samples."""
    lines = (line.rsplit(" ", 1) for line in output(PITOT, "export", "--to", "folded").splitlines())
    return [(stack, int(samples)) for stack, samples in lines]


def cpu_seconds(pid: int) -> float:
    """Reads the process's CPU clock, which `clock_getcpuclockid` would name."""
    return time.clock_gettime(~pid << 3 | 2)


def show(what: str, figure: float, *, at_most: float | None = None, at_least: float | None = None) -> None:
    target = f"at most {at_most}" if at_most is not None else f"at least {at_least}" if at_least is not None else ""
    is_missed = (at_most is not None and figure > at_most) or (at_least is not None and figure < at_least)
    if is_missed:
        missed.append(what)
    print(f"{what:68} {figure:10.4g}  {target}{'  MISSED' * is_missed}", flush=True)


def main(usual: list[Callable[[], None]], on_request: list[Callable[[], None]]) -> None:
    """Runs the cases that the arguments name, or the usual ones. Exits 1 if a target is missed."""
    cases = {case.__name__: case for case in usual + on_request}
    names = sys.argv[1:] or [case.__name__ for case in usual]
    if not set(names) <= set(cases):
        sys.exit(f"the cases are {', '.join(cases)}")
    for name in names:
        with tempfile.TemporaryDirectory(prefix="pitot-benchmark-") as directory:
            os.chmod(directory, 0o777)
            os.chdir(directory)
            cases[name]()
    sys.exit(bool(missed))
