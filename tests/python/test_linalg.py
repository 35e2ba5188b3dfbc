"""Large matrices, argument forms and errors of the linear algebra functions, and the loading of LAPACK."""

import os
import subprocess
import sys

import numpy as np
import pytest

import piragua as paddle
from piragua import linalg


def normal(*shape, dtype="float64"):
    real, imaginary = np.random.default_rng(0).standard_normal((2, *shape))
    return (real + 1j * imaginary if dtype.startswith("complex") else real).astype(dtype)


def arrays(results):
    return [result.numpy() for result in results]


def assert_near(actual, expected):
    tolerance = 1e4 * np.finfo(actual.dtype).eps
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_matrices_large_enough_for_the_blocked_routines(dtype):
    x = normal(150, 130, dtype=dtype)
    u, s, vh = arrays(linalg.svd(paddle.to_tensor(x)))
    assert_near(u * s @ vh, x)
    q, r = arrays(linalg.qr(paddle.to_tensor(x), "complete"))
    assert_near(q @ r, x)
    square = x[:130]
    values, vectors = arrays(linalg.eig(paddle.to_tensor(square)))
    assert_near(vectors * values, square @ vectors)
    hermitian = square + square.conj().T
    values, vectors = arrays(linalg.eigh(paddle.to_tensor(hermitian)))
    assert_near(vectors * values, hermitian @ vectors)


@pytest.mark.parametrize("driver", ["gelsy", "gelsd", "gelss"])
def test_least_squares_of_deficient_rank_gives_the_shortest_solution_and_no_residuals(driver):
    x, y = normal(90, 40) @ normal(40, 70), normal(90, 2)
    solution, residuals, rank, _ = arrays(linalg.lstsq(paddle.to_tensor(x), paddle.to_tensor(y), 1e-10, driver))
    assert_near(solution, np.linalg.pinv(x, 1e-10) @ y)
    assert (residuals.shape, rank) == ((0,), 40)


def test_the_exponential_of_a_large_rotation():
    cosine, sine = np.cos(100), np.sin(100)
    assert_near(linalg.matrix_exp(np.array([[0.0, 100], [-100, 0]])).numpy(), [[cosine, sine], [-sine, cosine]])


def test_halves_are_factorized_in_float32():
    inverse = linalg.inv(paddle.to_tensor([[2, 0], [4, 8]], "float16"))
    assert (inverse.dtype, inverse.tolist()) == (paddle.float16, [[0.5, 0], [-0.25, 0.125]])


@pytest.mark.parametrize("shape", [(9, 6), (6, 9)])
def test_low_rank_factorizations_recover_a_matrix_of_that_rank(shape):
    x = normal(shape[0], 2) @ normal(2, shape[1])
    u, s, v = arrays(linalg.svd_lowrank(paddle.to_tensor(x), 3))
    assert_near(u * s @ v.T, x)
    u, s, v = arrays(linalg.pca_lowrank(paddle.to_tensor(x), 3))
    assert_near(u * s @ v.T, x - x.mean(0))


def test_a_diagonal_is_a_view():
    x = paddle.ones([2, 3])
    paddle.diagonal(x, 1).scale_(5)
    assert x.tolist() == [[1, 5, 1], [1, 1, 5]]


def test_the_forms_of_transpose():
    x = paddle.zeros([2, 3, 4])
    swapped = [x.transpose(0, -1), paddle.transpose(input=x, dim0=2, dim1=0), x.permute(2, 1, 0), x.permute([2, 1, 0])]
    assert [each.shape for each in swapped] == [[4, 3, 2]] * 4
    assert x.transpose_([1, 0, 2]) is x
    assert x.shape == [3, 2, 4]
    matrix = paddle.to_tensor([[1, 2], [3, 4]])
    assert matrix.t_().tolist() == matrix.tolist() == [[1, 3], [2, 4]]


def test_a_histogram_leaves_out_nan_and_refuses_an_infinite_range():
    assert paddle.histogram(paddle.to_tensor([np.nan, 1, 2, 2]), 2).tolist() == [1, 2]
    with pytest.raises(ValueError, match="finite"):
        paddle.histogram(paddle.to_tensor([np.inf, 1, 2, 2]), 2)


def run_python(source, **environment):
    command = [sys.executable, "-c", f"import os, piragua as paddle\n{source}"]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)


def test_lapack_is_loaded_on_first_use_and_works_after_a_fork():
    source = """
def libraries():
    return {line.split()[-1] for line in open("/proc/self/maps") if "blas" in line or "lapack" in line}
x = paddle.eye(300) * 2
before = libraries()
assert paddle.linalg.svdvals(x)[0] == 2
assert libraries() > before
if os.fork() == 0:
    os._exit(int(paddle.linalg.svdvals(x)[0]))
assert os.waitstatus_to_exitcode(os.wait()[1]) == 2
"""
    process = run_python(source, OMP_NUM_THREADS="2")
    assert process.returncode == 0, process.stderr


def test_a_missing_lapack_is_an_error_that_names_it(tmp_path):
    process = run_python("paddle.linalg.det(paddle.eye(2))", PIRAGUA_LAPACK=str(tmp_path / "absent.so"))
    assert "RuntimeError" in process.stderr
    assert "absent.so" in process.stderr


def test_tensordot_refuses_more_axes_than_there_are_at_once():
    with pytest.raises(IndexError, match="has 2"):
        paddle.tensordot(paddle.eye(2), paddle.eye(2), 2**62)
