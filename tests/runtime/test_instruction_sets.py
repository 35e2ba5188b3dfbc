import platform

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from runtime.workloads import normal

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="PIRAGUA_MAX_ISA concerns x86-64")


@pytest.mark.parametrize("isa", ["sse2", "avx2"])
def test_results_are_right_with_fewer_instructions(child, tmp_path, isa):
    a, b, images, filters = normal(45, 67), normal(67, 53, seed=1), normal(3, 5, 9, 11), normal(7, 5, 3, 3, seed=1)
    np.savez(tmp_path / "inputs.npz", a, b, images, filters)
    code = """
        a, b, images, filters = map(paddle.to_tensor, np.load("inputs.npz").values())
        mix = paddle.nn.functional.softmax(paddle.tanh(a) * paddle.floor(a) + a.max(axis=0)) * a.mean()
        results = [a @ b, paddle.nn.functional.conv2d(images, filters, padding=1), mix, a.astype("float16")]
        report([result.numpy().tolist() for result in results])
    """
    product, convolved, mix, halves = child(code, PIRAGUA_MAX_ISA=isa)

    np.testing.assert_allclose(product, a.astype("float64") @ b, atol=5e-5)
    windows = sliding_window_view(np.pad(images, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), axis=(2, 3))
    np.testing.assert_allclose(convolved, np.einsum("nchwij,ocij->nohw", windows, filters, dtype="float64"), atol=5e-5)
    weights = np.exp(np.tanh(a.astype("float64")) * np.floor(a) + a.max(axis=0))
    np.testing.assert_allclose(mix, weights / weights.sum(axis=1, keepdims=True) * a.mean(dtype="float64"), rtol=1e-4)
    np.testing.assert_array_equal(halves, a.astype("float16"))


@pytest.mark.parametrize("isa", ["sse2", "avx2"])
def test_winograd_and_depthwise_convolutions_are_right_with_fewer_instructions(child, isa):
    code = """
        def convolved(dtype):
            shapes = [(2, 19, 9, 11), (21, 19, 3, 3), (21, 1, 5, 5)]
            images, dense, depthwise = (paddle.to_tensor(workloads.normal(*shape), dtype) for shape in shapes)
            conv2d = paddle.nn.functional.conv2d
            return conv2d(conv2d(images, dense, padding=1), depthwise, padding=2, groups=21)

        exact = convolved("float64")
        report(float((convolved("float32") - exact).abs().max() / exact.abs().max()))
    """
    assert child(code, PIRAGUA_MAX_ISA=isa) < 1e-5


def test_an_unknown_instruction_set_is_named(child):
    code = """
        try:
            workloads.check_small_program()
        except ValueError as error:
            report(str(error))
    """
    assert "must be sse2, avx2 or avx512, not 'mmx'" in child(code, PIRAGUA_MAX_ISA="mmx")
