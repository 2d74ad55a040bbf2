"""python_work.py time|stacks ROUNDS: fixed work in many functions of the standard library.

`time` prints, as JSON, what each piece took. `stacks` prints true stacks, with ./python_truth.
"""

import argparse
import ast
import copy
import ctypes
import difflib
import dis
import html.parser
import inspect
import io
import itertools
import json
import logging
import pydoc
import resource
import sys
import time
import zlib
from pathlib import Path


def work(rounds: int) -> list[dict[str, float]]:
    """Gives the clocks before, between and after its pieces."""
    laps = [clocks()]
    for module in [argparse, difflib, inspect, logging] * rounds:
        source = Path(str(module.__file__)).read_text()
        tree = ast.parse(source)
        list(difflib.unified_diff(source.splitlines(), ast.unparse(tree).splitlines()))
        page = pydoc.HTMLDoc().docmodule(module)
        html.parser.HTMLParser().feed(page)
        zlib.compress(page.encode(), 9)
        dis.dis(compile(source, "source", "exec"), file=io.StringIO())
        copy.deepcopy(tree.body[:30])
        laps.append(clocks())
    return laps


def clocks() -> dict[str, float]:
    queued = int(Path("/proc/thread-self/schedstat").read_text().split()[1]) / 1e9
    stops = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
    return {"wall": time.monotonic(), "cpu": time.thread_time(), "queued": queued, "stops": stops}


def print_times(rounds: int) -> None:
    laps = itertools.pairwise(work(rounds))
    print(json.dumps([{name: end[name] - start[name] for name in end} for start, end in laps]), flush=True)


def print_stacks(rounds: int) -> None:
    truth = ctypes.PyDLL("./python_truth")
    truth.start()
    work(rounds)
    truth.stop()


{"time": print_times, "stacks": print_stacks}[sys.argv[1]](int(sys.argv[2]))
