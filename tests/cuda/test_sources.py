"""NVRTC compiles, for an H100, the source of every primitive in every dtype, and of the benchmark programs.

It needs no GPU. It optimises as little as NVRTC can, unless PIRAGUA_TEST_FULL=1.
"""

import ctypes
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import piragua as paddle
import piragua.nn.functional as F
from benchmarks import models, workloads
from piragua import _C_ops, _core
from piragua.testing import dtypes, is_full_run, modes

ROOT = Path(__file__).resolve().parents[2]
LINKS = ROOT / "build/cuda-mock"

pytestmark = pytest.mark.skipif(not any(LINKS.glob("libnvrtc.so.*")), reason="needs the CUDA toolkit; see ./dev test")


def nvrtc():
    for builtins in LINKS.glob("libnvrtc-builtins.so.*"):  # NVRTC asks for them by name alone
        ctypes.CDLL(str(builtins))
    return ctypes.CDLL(str(min(LINKS.glob("libnvrtc.so.*"))))


def read_output(library, program, name):
    size = ctypes.c_size_t()
    assert getattr(library, f"nvrtcGet{name}Size")(program, ctypes.byref(size)) == 0
    output = ctypes.create_string_buffer(size.value)
    assert getattr(library, f"nvrtcGet{name}")(program, output) == 0
    return output.raw


def compile_for_h100(source):
    """The number of kernels, all of which are in the binary."""
    library, program, major, minor = nvrtc(), ctypes.c_void_p(), ctypes.c_int(), ctypes.c_int()
    assert library.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor)) == 0
    options = [b"--gpu-architecture=sm_90", b"--std=c++17", b"--fmad=false"]
    if (major.value, minor.value) >= (12, 9):
        options += [b"--no-cache"] if is_full_run() else [b"--no-cache", b"--Ofast-compile=max"]
    assert library.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"kernel.cu", 0, None, None) == 0
    try:
        if library.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options)) != 0:
            log = read_output(library, program, "ProgramLog").decode()
            raise AssertionError("\n".join(re.findall(r"^.*error.*\n.*", log, re.MULTILINE)[:10]) or log)
        binary = read_output(library, program, "CUBIN")
    finally:
        assert library.nvrtcDestroyProgram(ctypes.byref(program)) == 0
    names = re.findall(r"__global__ .*? (\w+)\(char\*", source)
    assert {name.decode() for name in re.findall(rb"\.text\.(\w+)", binary)} >= set(names)
    return len(names)


def test_bad_source_is_noticed():
    with pytest.raises(AssertionError, match='"absent" is undefined'):
        compile_for_h100('extern "C" __global__ void f(char* b) { *b = absent; }')


PRIMITIVES = {name for name, op in _core.ops.items() if op.is_primitive}
ONE_OPERAND = [_core.ops[name] for name in sorted(PRIMITIVES) if _core.ops[name].signature == "Tensor x"]
TWO_OPERANDS = """add subtract multiply divide floor_divide remainder pow atan2 maximum minimum copysign bitwise_and
    bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift equal not_equal less_than less_equal complex"""
SHAPES = {"x": (3, 5), "y": (3, 5), "wide": (64, 1024), "tall": (1024, 64)}


def replaced_slice(x, y):
    changed = x.clone()
    changed[1:, ::2] = y[1:, ::2]
    return changed


def uses(x, y, wide, tall, index):
    """Calls that, between them, reach every primitive. The large operands take vectors, teams, splits and tiles."""
    yield from (lambda op=op: op(x) for op in ONE_OPERAND if not op.name.startswith("prim."))
    yield from (lambda name=name: getattr(paddle, name)(x, y) for name in TWO_OPERANDS.split())
    yield from (lambda dtype=dtype: x.cast(dtype) for dtype in dtypes.ALL)
    for reduction in (paddle.sum, paddle.prod, paddle.max, paddle.min):
        yield lambda reduction=reduction: reduction(x, 1)
        yield lambda reduction=reduction: reduction(wide, 1)
    for combine in ("assign", "add", "mul", "amax", "amin"):
        yield lambda combine=combine: paddle.put_along_axis(x, index, y, 1, combine, broadcast=False)
    yield from (
        lambda: paddle.bitwise_right_shift(x, y, is_arithmetic=False),
        lambda: paddle.round(x),
        lambda: paddle.where(index > 0, x.detach(), y),
        lambda: F.binary_cross_entropy(x, y, reduction="none"),
        lambda: x + y[:1] + paddle.full([3, 5], 1, x.dtype) + paddle.arange(5).cast(x.dtype),
        lambda: x + paddle.shape(y)[0].cast(x.dtype),
        lambda: paddle.rand([3, 5], x.dtype),
        lambda: x.T.reshape([3, 5]),
        lambda: F.pad(x[:, 1:3], [0, 0, 1, 2]),
        lambda: x.as_strided([3, 5], [1, 2]),
        lambda: x.unfold(1, 3, 1),
        lambda: _C_ops.overlap_add(x, 2, -1),
        lambda: paddle.diagonal(x),
        lambda: paddle.take_along_axis(x, index, 1, broadcast=False),
        lambda: paddle.concat([x, y]),
        lambda: replaced_slice(x, y),
        lambda: wide + wide,
        lambda: tall.sum(0),
        lambda: wide.sum(),
        lambda: x @ y.T,
        lambda: wide @ tall,
    )


def lowered(dtype, hides_sizes=False):
    """The kernels of all the uses that take this dtype, and the ops that they came to."""

    def computation(operands):
        results = []
        for use in uses(*operands):
            try:
                results.append(use())
            except (TypeError, ValueError, RuntimeError) as refusal:
                assert re.search(rf"(not|defined on|not take|it is) {dtype}\b", str(refusal))
        return results

    arrays = [dtypes.encode(np.ones(shape), dtype) for shape in SHAPES.values()] + [np.zeros((3, 5), np.int64)]
    program, results = modes.trace(computation, [modes.Operand(array) for array in arrays], hides_sizes)
    kernels, texts, feeds = _core.KernelCollection(), [str(program)], modes.name_feeds(arrays)
    kernels.gather(lambda: texts.extend(_core.Executor().stages(program, feeds, results, _core.Scope()).values()))
    return kernels, set(re.findall(r"= ([\w.]+)\(", "\n".join(texts)))


def test_every_primitive_is_used():
    assert sorted(PRIMITIVES.difference(*(lowered(dtype)[1] for dtype in ("float32", "int32", "complex64")))) == []


@pytest.mark.parametrize("dtype", dtypes.ALL)
def test_primitives(dtype):
    assert compile_for_h100(lowered(dtype)[0].cuda_source()) > 10


@pytest.mark.parametrize("dtype", dtypes.ALL if is_full_run() else ["float32"])
def test_primitives_of_unknown_sizes(dtype):
    """As in eager mode. Each kernel comes in its forms for small sizes and for large ones."""
    assert compile_for_h100(lowered(dtype, hides_sizes=True)[0].cuda_source()) > 30


def test_scans_sorts_and_searches():
    assert compile_for_h100(_core.cuda_source_of_external_ops()) > 10


def source_of_workloads(*names):
    # In a process of its own, since the workloads import `paddle`.
    command = [sys.executable, "-m", "benchmarks.device.source", *names]
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_benchmark_programs():
    names = [name for name in workloads.ALL if name not in (*workloads.SINGLE_OPS, *workloads.SAVED_MODELS)]
    assert compile_for_h100(source_of_workloads(*names)) > 100


@pytest.mark.parametrize("name", workloads.SAVED_MODELS)
def test_benchmark_models(name):
    if reason := models.why_missing(workloads.SAVED_MODELS[name]):
        pytest.skip(reason)
    assert compile_for_h100(source_of_workloads(name)) > 30
