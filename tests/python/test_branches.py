import numpy as np
import pytest
from numpy.testing import assert_allclose

import piragua as paddle
from piragua import static
from piragua.static.nn import case, cond, switch_case, while_loop


def number(value, dtype="float32"):
    return paddle.full([1], value, dtype)


def variable(name, shape=(1,)):
    value = static.data(name, list(shape), "float64")
    value.stop_gradient = False
    return value


def items(arrays):
    return [array.item() for array in arrays]


@pytest.mark.parametrize(("limit", "expected"), [(3, [4, 2]), (1, [-2, 7])])
def test_nested_results(evaluate, limit, expected):
    x = number(2)
    result = cond(x < limit, lambda: {"a": x * 2, "b": [x, "same"]}, lambda: {"a": -x, "b": [x + 5, "same"]})
    assert result["b"][1] == "same"
    assert items(evaluate(result["a"], result["b"][0])) == expected


@pytest.mark.parametrize(("holds", "expected"), [(True, [1, 0]), (False, [0, 10])])
def test_updates_happen_on_the_side_that_is_taken(evaluate, holds, expected):
    a, b = number(0), number(0)

    def step(counter, amount):
        paddle.increment(counter, amount)

    assert cond(number(holds, "bool"), lambda: step(a, 1), lambda: step(b, 10)) is None
    assert items(evaluate(a, b)) == expected


@pytest.mark.parametrize(("a", "b", "expected"), [(1, 3, [1, 1, 0]), (3, 1, [1, 0, 1])])
def test_a_branch_that_returns_its_input(run, a, b, expected):
    x, y = variable("x"), variable("y")
    result = cond(x - y < -1, lambda: x, lambda: y)
    assert items(run(result, *static.gradients(result, [x, y]), x=[a], y=[b])) == expected


@pytest.mark.parametrize(("at", "expected"), [(4, [2, 1 / 4, -1 / 32, 3 / 256]), (-2, [-8, 12, -12, 6])])
def test_three_derivatives_with_no_nan_from_the_other_side(run, at, expected):
    x = variable("x")
    derivatives = [cond(x > 0, lambda: paddle.sqrt(x), lambda: x * x * x)]
    for _ in range(3):
        derivatives += static.gradients(derivatives[-1], x)
    assert_allclose(items(run(*derivatives, x=[at])), expected, rtol=1e-12)


def iterate(x):
    """A switch on the counter inside a loop, with a loop in one of its branches."""

    def repeated_sine(h):
        return while_loop(lambda j, _: j < 2, lambda j, h: (j + 1, paddle.sin(h) * x), [number(0, "int64"), h])[1]

    def body(i, h):
        return i + 1, switch_case(i % 3, [lambda: h * x, lambda: repeated_sine(h), lambda: paddle.tanh(h) + x])

    return while_loop(lambda i, _: i < 5, body, [number(0, "int64"), x])[1]


def test_loops_and_branches_nest_and_match_eager_mode():
    x = paddle.to_tensor([0.8], "float64", stop_gradient=False)
    eager = [iterate(x)]
    for _ in range(2):
        eager += paddle.grad(eager[-1], x, create_graph=True)
    paddle.enable_static()
    x = variable("x")
    fetches = [iterate(x)]
    for _ in range(2):
        fetches += static.gradients(fetches[-1], x)
    assert_allclose(items(static.Executor().run(feed={"x": [0.8]}, fetch_list=fetches)), items(eager), rtol=1e-12)


@pytest.mark.parametrize("fed", [[1.0, 2.0, 3.0], [-1.0, 2.0, 3.0]])
def test_the_sides_may_differ_in_size(run, fed):
    x = variable("x", [-1])
    chosen = cond(x[0] > 0, lambda: x[1:] * x[1:], lambda: paddle.concat([x, x]) * 3)
    assert chosen.shape == [-1]
    result, gradient = run(chosen, *static.gradients(chosen.sum(), x), x=fed)
    assert result.tolist() == ([4, 9] if fed[0] > 0 else [-3, 6, 9] * 2)
    assert gradient.tolist() == ([0, 4, 6] if fed[0] > 0 else [6, 6, 6])


def test_sizes_that_differ_from_trip_to_trip(run):
    x = variable("x", [3])

    def body(i, total):
        part = cond(i % 2 == 0, lambda: x[:1], lambda: x * 2)
        return i + 1, total + (part * part).sum()

    _, total = while_loop(lambda i, _: i < 3, body, [number(0, "int64"), number(0, "float64")])
    result, gradient = run(total, *static.gradients(total, x), x=[1, 2, 3])
    assert (result.item(), gradient.tolist()) == (58, [12, 16, 24])


def test_a_side_that_does_not_suit_the_feed_fails_only_when_taken(run):
    x, wanted = static.data("x", [-1]), static.data("wanted", [1], "bool")
    first = cond(wanted, lambda: x[0], lambda: paddle.full([], -1.0))
    assert items(run(first, x=np.zeros(0, "float32"), wanted=[False])) == [-1]
    with pytest.raises(IndexError, match="out of range"):
        run(first, x=np.zeros(0, "float32"), wanted=[True])
    assert items(run(first, x=[5], wanted=[True])) == [5]


def test_random_numbers_after_a_branch_are_fresh(run):
    inside = cond(number(True, "bool"), lambda: paddle.rand([8]), lambda: paddle.zeros([8]))
    first, second = run(inside, paddle.rand([8]))
    assert first.any()
    assert (first != second).all()


def test_numbers_stay_numbers_only_if_they_are_equal(run):
    with pytest.warns(UserWarning, match="becomes a tensor"):
        same, different = cond(number(False, "bool"), lambda: (7, 1.5), lambda: (7, 2.5))
    assert (same, items(run(different))) == (7, [2.5])


@pytest.mark.parametrize(("at", "expected"), [(0, 0), (3, 3), (6, 6), (7, 7), (50, 7)])
def test_case_takes_the_first_that_holds_and_the_last_is_the_default(evaluate, at, expected):
    x = number(at)
    assert items(evaluate(case([(x <= k, lambda k=k: number(k)) for k in range(8)]))) == [expected]


@pytest.mark.parametrize(("index", "expected"), [(1, [10, 10]), (4, [40, 40]), (2, [40, -1])])
def test_switch_case_defaults(evaluate, index, expected):
    functions = {4: lambda: number(40), 1: lambda: number(10)}
    at = number(index, "int32")
    assert items(evaluate(switch_case(at, functions), switch_case(at, functions, lambda: number(-1)))) == expected


REFUSALS = {
    "a float predicate": (TypeError, lambda p, x: cond(x, lambda: x, lambda: x)),
    "no function": (TypeError, lambda p, x: cond(p, x, lambda: x)),
    "None on one side": (ValueError, lambda p, x: cond(p, lambda: x, lambda: None)),
    "another structure": (ValueError, lambda p, x: cond(p, lambda: [x], lambda: [x, x])),
    "another dtype": (ValueError, lambda p, x: cond(p, lambda: x, lambda: x.astype("int32"))),
    "another rank": (ValueError, lambda p, x: cond(p, lambda: x, lambda: x.sum())),
    "text against a value": (TypeError, lambda p, x: cond(p, lambda: x, lambda: "x")),
    "a pair as a list": (TypeError, lambda p, x: case([[p, lambda: x]])),
    "a float index": (TypeError, lambda p, x: switch_case(x, [lambda: x])),
    "a repeated key": (ValueError, lambda p, x: switch_case(x.astype("int32"), [(1, lambda: x), (1, lambda: x)])),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_leaves_the_program_usable(run, name):
    error, build = REFUSALS[name]
    p, x = number(True, "bool"), number(3)
    with pytest.raises(error):
        build(p, x)
    assert items(run(cond(p, lambda: x + 1, lambda: x))) == [4]


def test_a_branch_prints_and_parses_back(static_mode):
    x = static.data("x", [2])
    cond(x.sum() > 0, lambda: x * 2, lambda: x)
    text = str(static.default_main_program())
    assert " if(" in text
    assert str(static.Program.parse(text)) == text
