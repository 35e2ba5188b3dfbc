"""Under a limit on address space, a call works or raises MemoryError, and works once there is room."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from piragua.testing.trials import is_full_run

WORKS = ["eager", "factorization"] + (["training", "traced", "sorting", "fourier"] if is_full_run() else [])
ROOMS = [1, 2, 4, 8, 16, 24, 32, 40, 48, 64, 100, 150, 200, 300, 400, 1000] if is_full_run() else [2, 200, 1000]

# A fresh process, since a fork of this one would have LLVM and LAPACK started, and plenty of idle memory.
SCRIPT = """
import sys
import numpy as np
import piragua as paddle
import piragua.fft, piragua.jit, piragua.linalg
from faults.isolation import in_child, leave_address_space

def eager():
    return (paddle.ones([300, 1000]) * 2).sum().item() == 600_000

def training():
    layer = paddle.nn.Linear(500, 500)
    layer(paddle.ones([500, 500])).sum().backward()
    return layer.bias.grad[0].item() == 500

def traced():
    return paddle.jit.to_static(lambda x: paddle.cumsum(x + 1, 0), full_graph=True)(paddle.zeros([10**6]))[9] == 10

def sorting():
    return paddle.unique(paddle.arange(300_000)).shape == [300_000]

def fourier():
    return abs(paddle.fft.fft(paddle.ones([4, 100_003]))[0, 0].item() - 100_003) < 1

def factorization():
    return paddle.linalg.inv(paddle.to_tensor(np.eye(600)))[0, 0].item() == 1

def after_freeing():
    leave_address_space(200)
    held = []
    try:
        while True:
            held.append(paddle.Tensor(np.ones(1 << 18)))
    except MemoryError:
        held.clear()
    # What the allocator keeps of those tensors must not starve the compiler.
    return eager()

def with_room_of(work, megabytes):
    leave_address_space(megabytes)
    try:
        outcome = "right" if work() else "wrong"
    except MemoryError:
        outcome = "refused"
    leave_address_space(None)
    assert work()
    return outcome

for megabytes in sys.argv[2:]:
    print(in_child(lambda: with_room_of(globals()[sys.argv[1]], int(megabytes)), cpu_seconds=20))
"""


def outcomes(name, rooms, cache):
    search_path = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    variables = {"PIRAGUA_CACHE_DIR": str(cache), "OMP_NUM_THREADS": "2", "PYTHONPATH": os.pathsep.join(search_path)}
    command = [sys.executable, "-c", SCRIPT, name, *map(str, rooms)]
    finished = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.split()


@pytest.mark.parametrize("name", WORKS)
def test_any_shortage(name, tmp_path):
    assert set(outcomes(name, ROOMS, tmp_path)) == {"refused", "right"}


def test_freed_tensors_make_room(tmp_path):
    assert outcomes("after_freeing", [200], tmp_path) == ["right"]
