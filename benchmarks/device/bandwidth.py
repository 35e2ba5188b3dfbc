"""Fused memory-bound kernels against a copy on the device. Each counts its operands and results once."""

import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import piragua as paddle
import piragua.nn.functional as F
from benchmarks import workloads
from benchmarks.speed import Row
from piragua import _core

TARGET = 0.8
ROWS, COLUMNS = 16384, 4096
"""256 MiB of float32, far more than a GPU's cache holds."""
CALLS = 10
"""For each wait, so that launching hides behind the device's work."""


def adam_update(p: Any, g: Any, m: Any, v: Any) -> list[Any]:
    m, v = 0.9 * m + 0.1 * g, 0.999 * v.abs() + 0.001 * g * g
    return [p - 1e-3 * m / (v.sqrt() + 1e-8), m, v]


# Each letter is an operand: a matrix, or one row of it.
KERNELS: dict[str, tuple[str, Callable[..., list[Any]]]] = {
    "bias_relu_add": ("mrm", lambda x, bias, skip: [F.relu(x + bias) + skip]),
    "gated_silu": ("mm", lambda x, gate: [x * F.silu(gate)]),
    "adam_update": ("mmmm", adam_update),
    "softmax": ("m", lambda x: [F.softmax(x)]),
    "layer_norm": ("mrr", lambda x, weight, bias: [F.layer_norm(x, x.shape[-1:], weight, bias)]),
    "row_sums": ("m", lambda x: [(x * x).sum(1)]),
    "column_sums": ("m", lambda x: [(x * x).sum(0)]),
    "mean_square": ("mm", lambda x, y: [((x - y) ** 2).mean()]),
}


def gigabytes_per_second(call: Callable[[], Any], moved: int, device: str) -> float:
    paddle.device.synchronize(device)
    start = time.perf_counter()
    for _ in range(CALLS):
        call()
    paddle.device.synchronize(device)
    return CALLS * moved / (time.perf_counter() - start) / 1e9


def measure_kernel(name: str, matrices: list[np.ndarray], device: str, rounds: int) -> Row:
    kinds, function = KERNELS[name]
    arrays = [matrix if kind == "m" else matrix[0] for kind, matrix in zip(kinds, matrices, strict=False)]
    fused = paddle.jit.to_static(function, full_graph=True)
    operands = [paddle.to_tensor(array, place=device) for array in arrays]
    results = [result.numpy() for result in fused(*operands)]
    for result, expected in zip(results, fused(*(paddle.to_tensor(a, place="cpu") for a in arrays)), strict=True):
        np.testing.assert_allclose(result, expected.numpy(), rtol=1e-4, atol=1e-5 * np.abs(expected.numpy()).mean())
    if rounds == 0:
        print(f"{name:<24}agrees with the CPU", flush=True)
        return {}

    source, target, scope = operands[0], operands[0].clone(), _core.Scope()
    # The faster of the driver's own copy, which is how a scope takes a tensor, and our kernel's.
    ways_to_copy = (lambda: scope.set("copy", source), lambda: target.copy_(source))
    moved = sum(array.nbytes for array in arrays + results)
    ours, copies = [], []
    for _ in range(rounds):
        ours.append(gigabytes_per_second(lambda: fused(*operands), moved, device))
        copies.append(max(gigabytes_per_second(copy, 2 * arrays[0].nbytes, device) for copy in ways_to_copy))
    rate, copy_rate = statistics.median(ours), statistics.median(copies)
    share = rate / copy_rate
    print(
        f"{name:<24}{rate:9.1f} GB/s, {share:4.0%} of a copy's {copy_rate:.1f}; the target is {TARGET:.0%}", flush=True
    )
    return {"gb_per_s": rate, "copy_gb_per_s": copy_rate, "share": share, "target": TARGET, "met": share >= TARGET}


def measure(device: str, rounds: int, shrink: int) -> Iterator[Row]:
    rng, shape = np.random.default_rng(0), [max(size // shrink, 2) for size in (ROWS, COLUMNS)]
    matrices = [workloads.normal(rng, *shape) for _ in range(4)]
    for name in KERNELS:
        try:
            yield {"name": name, "error": None} | measure_kernel(name, matrices, device, rounds)
        except (AssertionError, RuntimeError, MemoryError) as error:
            yield {"name": name, "error": str(error)}
    paddle.device.empty_cache()
    print(flush=True)
