"""scenes.py CPU_SECONDS SCENE...: call paths that are hard to tell apart, with calls of 50 microseconds.

Each path ends in a function of its own in native.c. When it first gets there, Python itself prints
the true stack, as: path_N, the innermost line, and the functions, with tabs between them.
"""

import os
import random
import sys
import time

import native
from native import work

CALL = 50


def print_stack(path):
    frame, names = sys._getframe(1), []
    line = frame.f_lineno
    while frame:
        code = frame.f_code
        names.insert(0, f"{getattr(code, 'co_qualname', code.co_name)} {os.path.basename(code.co_filename)}")
        frame = frame.f_back
    os.write(1, ("\t".join([f"path_{path}", str(line), *names]) + "\n").encode())


native.on_first = print_stack


def lasts(end):
    """On a busy machine a thread loses its CPU as it reads this clock, so snapshots would see little else."""
    return random.random() > 0.01 or time.thread_time() < end


def one():
    work(10, 3 * CALL)


def other():
    work(11, CALL)


def step():
    one()
    other()


def distinct(end):
    """Two functions with frames of one size, at one address."""
    while lasts(end):
        step()


def shared(path):
    work(path, CALL)


def left(path):
    shared(path)


def right(path):
    shared(path)


def wide(path):
    a = b = c = path
    shared(a + b - c)


def sizes(end):
    """Two callers of one function, whose frames differ in size."""
    while lasts(end):
        left(12) if random.random() < 0.5 else wide(13)


def twins(end):
    """Two callers that nothing in a sample tells apart, from Python 3.11."""
    while lasts(end):
        left(14) if random.random() < 0.5 else right(15)


def lopsided(end):
    """The same, with one of them seldom."""
    while lasts(end):
        left(16) if random.random() < 0.97 else right(17)


def turns(end):
    """The same, in turns of 20 ms."""
    calls = 0
    while lasts(end):
        calls += 1
        left(18) if calls // (20_000 // CALL) % 2 else right(19)


def produce():
    while True:
        work(20, CALL)
        shared(21)
        yield


def relay():
    yield from produce()


def generators(end):
    for _ in relay():
        work(22, CALL)
        if not lasts(end):
            return


def coroutines(end):
    import asyncio

    async def fetch():
        work(23, CALL)
        await asyncio.sleep(0)

    async def download():
        while lasts(end):
            await fetch()

    async def parse():
        while lasts(end):
            shared(24)
            await asyncio.sleep(0)

    async def both():
        await asyncio.gather(download(), parse())

    end = time.thread_time() + SECONDS
    asyncio.run(both())


class Größe:
    def __init__(self):
        shared(25)

    @property
    def 値(self):
        work(26, CALL)


def called_back():
    left(27)


def callbacks(end):
    """C between Python functions, and names beyond ASCII."""
    while lasts(end):
        _ = Größe().値
        native.call_back(called_back)


def descend(depth, path):
    descend(depth - 1, path) if depth else work(path, CALL)


def recursion(end):
    while lasts(end):
        descend(3, 28)
        descend(40, 29)


def churn(end):
    """Code objects that are freed at once, so that the next has the same address."""
    import marshal

    sources = {path: f"def made_{path}(): work({path}, 4 * CALL)\nmade_{path}()" for path in (30, 31, 32)}
    stored = [marshal.dumps(compile(source, "made.py", "exec")) for source in sources.values()]
    while lasts(end):
        exec(marshal.loads(random.choice(stored)), {"work": work, "CALL": CALL})


def serve(seconds, caller, path):
    end = time.thread_time() + seconds
    while lasts(end):
        caller(path)


def run_all(tasks):
    for task in tasks:
        task.start()
    for task in tasks:
        task.join()


def threads(_):
    from threading import Thread

    run_all([Thread(target=serve, args=(SECONDS, *it)) for it in [(left, 33), (right, 34)]])


def processes(_):
    from multiprocessing import get_context

    starts = [("fork", left, 35), ("spawn", right, 36)]
    # A new process has no snapshots until pitot has caught up with its start.
    seconds = max(SECONDS, 0.4)
    run_all([get_context(how).Process(target=serve, args=(seconds, *rest)) for how, *rest in starts])


def nap():
    work(37, -300)


def doze():
    work(38, -100)


def waits(_):
    """It counts its rounds, since a busy machine would leave few in a fixed time."""
    for _ in range(int(SECONDS * 1800)):
        nap()
        doze()
        shared(39)


def rest():
    time.sleep(SECONDS)


def reap():
    os.waitpid(os.posix_spawnp("sleep", ["sleep", str(SECONDS)], os.environ), 0)


def stalls(_):
    """In some builds, these calls leave the interpreter's registers where the kernel does not show them."""
    for stall in [rest, reap] * 2:
        stall()


def forever(_):
    distinct(float("inf"))


def solve():
    x = 0
    for i in range(3000):
        x = (x * 31 + i) % 65521


def assemble():
    x = 0
    for i in range(1000):
        x = (x * 31 + i) % 65521


def arithmetic(end):
    """No native code, and two functions with the same bytecode. Prints the share of `solve`."""
    seconds = {solve: 0, assemble: 0}
    while time.thread_time() < end:
        function = random.choice([solve, assemble])
        start = time.thread_time()
        function()
        seconds[function] += time.thread_time() - start
    print(f"solve\t{100 * seconds[solve] / sum(seconds.values())}", flush=True)


if __name__ == "__main__":
    SECONDS = float(sys.argv[1])
    for scene in sys.argv[2:]:
        globals()[scene](time.thread_time() + SECONDS)
