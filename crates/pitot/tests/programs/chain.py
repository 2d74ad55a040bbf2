"""outer > Worker.middle > inner, for half a second of CPU time here and as much in a child."""

import os
import time


def inner():
    x = 1
    for i in range(20000):
        x = (x * x + i) % 65521


class Worker:
    def middle(self):
        inner()


def outer():
    child = os.fork()
    print(f"/tmp/perf-{os.getpid()}.map", flush=True)
    end = time.process_time() + 0.5
    while time.process_time() < end:
        Worker().middle()
    if child:
        os.wait()


outer()
