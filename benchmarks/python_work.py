"""python_work.py time|paths ROUNDS: fixed work in many functions of the standard library.

`time` prints, as JSON, what the work took. `paths` prints every call path that it takes.
"""

import argparse
import ast
import copy
import difflib
import dis
import html.parser
import inspect
import io
import json
import logging
import pydoc
import resource
import sys
import time
import zlib
from pathlib import Path
from types import FrameType


def work(rounds: int) -> None:
    for module in [argparse, difflib, inspect, logging] * rounds:
        source = Path(str(module.__file__)).read_text()
        tree = ast.parse(source)
        list(difflib.unified_diff(source.splitlines(), ast.unparse(tree).splitlines()))
        page = pydoc.HTMLDoc().docmodule(module)
        html.parser.HTMLParser().feed(page)
        zlib.compress(page.encode(), 9)
        dis.dis(compile(source, "source", "exec"), file=io.StringIO())
        copy.deepcopy(tree.body[:30])


def clocks() -> dict[str, float]:
    queued = int(Path("/proc/thread-self/schedstat").read_text().split()[1]) / 1e9
    stops = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
    return {"wall": time.monotonic(), "cpu": time.thread_time(), "queued": queued, "stops": stops}


def print_times(rounds: int) -> None:
    before = clocks()
    work(rounds)
    print(json.dumps({name: value - before[name] for name, value in clocks().items()}), flush=True)


def print_paths(rounds: int) -> None:
    stack, paths = [""], set()

    def follow(frame: FrameType, event: str, _: object) -> None:
        if event == "call":
            stack.append(f"{stack[-1]} {getattr(frame.f_code, 'co_qualname', frame.f_code.co_name)}")
            paths.add(stack[-1])
        elif event == "return":
            stack.pop()

    sys.setprofile(follow)
    work(rounds)
    sys.setprofile(None)
    print("\n".join(paths))


{"time": print_times, "paths": print_paths}[sys.argv[1]](int(sys.argv[2]))
