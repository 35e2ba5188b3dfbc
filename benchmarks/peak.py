"""The machine's peak rate of float32 multiply-adds, measured without any framework."""

import ctypes
import functools
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.case import THREADS
from benchmarks.worker import sample

TRIPS = 200_000
"""About a millisecond."""


@functools.cache
def library() -> ctypes.CDLL:
    compiler, source = os.environ.get("CXX", "c++"), Path(__file__).with_suffix(".cpp")
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O3", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC"]
        if subprocess.run([compiler, *flags, source, "-o", f"{folder}/peak.so"]).returncode:
            raise RuntimeError(f"{compiler} could not compile {source}")
        loaded = ctypes.CDLL(f"{folder}/peak.so")
    loaded.run_chains.argtypes, loaded.run_chains.restype = [ctypes.c_long, ctypes.c_float], ctypes.c_double
    return loaded


def gflops(seconds: float) -> float:
    """Of all the threads at once, each at its median speed, as a contender's turn is timed."""
    chains = library()

    def on(cpu: int) -> float:
        os.sched_setaffinity(0, [cpu])  # this thread alone
        return 2e-9 * TRIPS * chains.multiply_adds_per_trip() / sample(lambda: chains.run_chains(TRIPS, 1), 1, seconds)

    with ThreadPoolExecutor(THREADS) as threads:
        return sum(threads.map(on, sorted(os.sched_getaffinity(0))[:THREADS]))
