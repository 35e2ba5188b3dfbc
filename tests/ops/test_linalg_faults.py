"""Norms and factorizations where they are not smooth, not finite or not defined."""

import numpy as np
import pytest

import piragua as paddle
from ops.running import assert_same, evaluate, with_gradients
from piragua import linalg

NAN, INF = np.nan, np.inf
SINGULAR = [[1, 2], [2, 4]]
both_modes = pytest.mark.parametrize("mode", ["eager", "unknown sizes"])


def interpreted(function, *values):
    return with_gradients(function, values, "interpreted", "float64")


@both_modes
def test_the_norm_of_a_number_and_of_a_complex_vector(mode):
    assert_same(evaluate(linalg.vector_norm, [-3], mode), 3)
    assert_same(evaluate(linalg.vector_norm, [[3 + 4j]], mode, "complex64"), 5)


@both_modes
def test_a_float16_norm_accumulates_in_float32(mode):
    assert_same(evaluate(linalg.vector_norm, [[300, 400]], mode, "float16"), 500)


@both_modes
def test_the_2_norm_has_a_gradient_of_zero_at_zero(mode):
    norm, gradient = with_gradients(linalg.norm, [[0]], mode)
    assert_same(norm, 0)
    assert_same(gradient, [0])


@pytest.mark.parametrize("axis", [None, (0, 1)])
@pytest.mark.parametrize("p", [0, 0.5, 1, 2, 3, -1, INF, -INF])
def test_every_norm_has_a_gradient_of_zero_at_zero(p, axis):
    norm, gradient = interpreted(lambda x: linalg.vector_norm(x, p, axis), np.zeros((2, 2)))
    assert_same(norm, 0)
    assert_same(gradient, np.zeros((2, 2)))


def test_a_zero_element_does_not_spoil_the_gradient_of_a_norm_below_1():
    np.testing.assert_allclose(interpreted(lambda x: linalg.norm(x, 0.5), [1, 0, -4])[1], [3, 0, -1.5])


def test_ties_get_the_whole_gradient_along_one_axis_and_share_it_along_several():
    assert_same(interpreted(lambda x: linalg.vector_norm(x, INF), [[1, -3, 3]])[1], [[0, -1, 1]])
    assert_same(interpreted(lambda x: linalg.vector_norm(x, INF, [0, 1]), [[1, -3, 3]])[1], [[0, -0.5, 0.5]])


def test_coincident_points_are_at_distance_zero_with_no_gradient():
    for function in (lambda x: paddle.cdist(x, x, 2, "use_mm_for_euclid_dist"), paddle.pdist):
        distances, gradient = interpreted(function, [[1, 2], [1, 2]])
        assert not distances.any()
        assert_same(gradient, np.zeros((2, 2)))


@both_modes
def test_the_nuclear_norm_at_repeated_singular_values(mode):
    norm, gradient = with_gradients(lambda x: linalg.norm(x, "nuc"), [np.diag([1, 1, 2, 3])], mode)
    assert_same(norm, 7)
    np.testing.assert_allclose(gradient, np.eye(4), atol=1e-6)


@pytest.mark.parametrize("values", [lambda x: linalg.svd(x)[1], lambda x: linalg.eigh(x)[0], linalg.eigvalsh])
def test_unused_vectors_do_not_spoil_the_gradient_of_repeated_values(values):
    assert_same(interpreted(values, np.eye(3))[1], np.eye(3))


def test_the_pseudo_inverse_has_a_gradient_at_repeated_singular_values():
    np.testing.assert_allclose(interpreted(linalg.pinv, np.eye(3))[1], -np.ones((3, 3)))


@pytest.mark.parametrize(
    ("matrix", "cofactors"),
    [(SINGULAR, [[4, -2], [-2, 1]]), ([[0]], [[1]]), (np.eye(3, k=1), np.eye(3, k=-2)), (np.zeros((3, 3)), 0)],
)
def test_the_gradient_of_a_singular_determinant_is_its_cofactors(matrix, cofactors):
    determinant, gradient = interpreted(linalg.det, matrix)
    assert determinant == 0
    np.testing.assert_allclose(gradient, cofactors, atol=1e-14)


def test_slogdet_of_a_singular_matrix():
    assert_same(evaluate(linalg.slogdet, [SINGULAR], "interpreted"), [0, -INF])


@pytest.mark.parametrize(
    ("function", "matrix", "problem"),
    [
        (linalg.inv, [np.eye(2), SINGULAR], "matrix 1 of the batch is not invertible"),
        (linalg.inv, [[NAN, 1], [1, 2]], "not invertible"),
        (lambda x: linalg.solve(x, x), SINGULAR, "singular"),
        (lambda x: linalg.matrix_power(x, -1), SINGULAR, "singular"),
        (linalg.cholesky, [[1, 2], [2, 1]], "not positive definite: its leading minor of order 2"),
        (linalg.svdvals, [[NAN, 1], [1, 2]], "holds NaN"),
        (linalg.eigvals, [[NAN, 1], [1, 2]], "NaN or infinity"),
        (linalg.eigvals, [[INF, 1], [1, 2]], "NaN or infinity"),
        (lambda x: linalg.lstsq(x, x)[0], [[INF, 1], [1, 2]], "NaN or infinity"),
        (lambda x: linalg.lstsq(x, x, driver="gels")[0], [[1, 0], [0, 0]], "full rank"),
    ],
)
def test_a_matrix_that_cannot_be_factorized_is_an_error(function, matrix, problem):
    with pytest.raises(ValueError, match=problem):
        evaluate(function, [matrix], "interpreted")


@pytest.mark.parametrize(
    ("function", "bad"),
    [
        (linalg.svdvals, INF),
        (linalg.eigvalsh, INF),
        (linalg.eigvalsh, NAN),
        (linalg.matrix_exp, INF),
        (linalg.det, NAN),
    ],
)
def test_a_matrix_that_is_not_finite_gives_nan_and_leaves_the_batch_alone(function, bad):
    spoilt, sound = evaluate(function, [[[[bad, 1], [1, 2]], [[3, 1], [1, 2]]]], "interpreted")
    assert np.isnan(spoilt).all()
    assert_same(sound, evaluate(function, [[[3, 1], [1, 2]]], "interpreted"))


@pytest.mark.parametrize(
    "function", [linalg.cholesky, linalg.eigvalsh, lambda x: linalg.triangular_solve(x, x[:, :1], False)]
)
def test_the_other_triangle_is_not_read(function):
    clean, spoilt = (evaluate(function, [[[4, other], [1, 3]]], "interpreted") for other in (1, NAN))
    assert_same(spoilt, clean)


def test_no_gradient_may_reach_the_columns_that_complete_q():
    with pytest.raises(ValueError, match="complete Q"):
        interpreted(lambda x: linalg.qr(x, "complete")[0], [[1], [2]])


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0)])
def test_matrices_without_elements(shape):
    rows, columns = shape
    checks = [
        (lambda x: linalg.svd(x, True)[0], np.eye(rows)),
        (lambda x: linalg.svd(x, True)[2], np.eye(columns)),
        (lambda x: linalg.qr(x, "complete")[0], np.eye(rows)),
        (lambda x: linalg.lu_unpack(*linalg.lu(x))[0], np.eye(rows)),
        (lambda x: linalg.lstsq(x, paddle.ones([rows, 2]))[0], np.zeros((columns, 2))),
        (linalg.pinv, np.zeros((columns, rows))),
        (linalg.matrix_rank, 0),
    ]
    if rows == columns:
        checks += [(function, np.zeros(shape)) for function in (linalg.inv, linalg.cholesky, linalg.matrix_exp)]
        checks += [(linalg.det, 1), (linalg.slogdet, [1, 0]), (linalg.eigvals, []), (linalg.eigvalsh, [])]
    for function, expected in checks:
        assert_same(evaluate(function, [np.zeros(shape)], "interpreted"), expected)
