"""Wall time, CPU time and peak memory of a piece of work."""

import multiprocessing
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

# A child starts with its parent's peak memory, so a small process has to be the parent.
_PARENT = """
import resource, subprocess, sys, time
start = time.perf_counter()
with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE) as run:
    lines = sum(1 for _ in run.stdout)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, lines)
sys.exit(run.returncode)
"""


class Run(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    lines: float


class Timing(NamedTuple):
    wall: float
    cpu: float


def timed(work: Callable[[], object], repeats: int = 1) -> Timing:
    """The fastest of the repeats."""

    def once() -> Timing:
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        return Timing(time.perf_counter() - wall, time.process_time() - cpu)

    return min(once() for _ in range(repeats))


def run_command(*arguments: object, folder: object = None) -> Run:
    """Run `lmstream` with these arguments, as a user would."""
    command = [sys.executable, "-c", _PARENT, sys.executable, "-m", "lmstreamd", *arguments]
    return Run(*map(float, subprocess.check_output(command, cwd=folder).split()))


def alone(function: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    """Call it in a new process. Gives its result and that process's peak memory in MB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_with_peak, function, arguments).result()


def _with_peak(function: Callable[..., Any], arguments: tuple) -> tuple[Any, float]:
    return function(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
