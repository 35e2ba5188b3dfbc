import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import piragua as paddle
from piragua import static
from piragua.static.nn import cond, while_loop
from piragua.tensor import array_length, array_read, array_write, create_array, fill_constant, tensor_array_to_tensor


def integer(value):
    return fill_constant([1], "int64", value)


def variable(name, shape, dtype="float32"):
    value = static.data(name, shape, dtype)
    value.stop_gradient = False
    return value


def count_to(limit, body):
    """Calls `body` with a counter, and carries nothing else."""

    def trip(i):
        body(i)
        return i + 1

    while_loop(lambda i: i < limit, trip, [integer(0)])


def test_a_write_whose_result_is_ignored_still_happens(evaluate):
    array = create_array("int64")
    count_to(4, lambda i: array_write(i * i, i, array))
    assert evaluate(paddle.concat(array))[0].tolist() == [0, 1, 4, 9]


def test_an_array_may_be_a_loop_variable_and_holds_copies(evaluate):
    def body(i, array):
        array_write(i, array_length(array) + integer(0), array)
        return paddle.increment(i), array

    array = create_array("int64", [integer(7)])
    _, result = while_loop(lambda i, _: i < 2, body, [integer(0), array])
    assert result is array
    assert evaluate(paddle.stack(array, 1))[0].tolist() == [[7, 0, 1]]


def test_an_arrays_gradient_reads_as_zeros(run):
    x, array = variable("x", [10]), array_write(paddle.zeros([10]), integer(0))
    count_to(3, lambda i: array_write(array_read(array, i) + x, i + 1, array))
    slope, slopes = static.gradients(array_read(array, integer(3)).mean(), [x, array])
    slots = [array_read(slopes, integer(index)) for index in range(4)]
    found, length, *zeros = run(slope, array_length(slopes), *slots, x=np.ones(10, "float32"))
    assert_allclose(found, np.full(10, 0.3), rtol=1e-6)
    assert length.tolist() == [4]
    assert_array_equal(zeros, np.zeros((4, 10)))


def test_three_gradients_flow_through_nested_loops(run):
    """Each inner trip appends the newest element times x, so the last is start * x ** 6."""
    x, start = variable("x", [1], "float64"), variable("start", [1], "float64")
    array = array_write(start * 2, integer(0))

    def append(_):
        array_write(array_read(array, array_length(array) - 1) * x, array_length(array), array)

    count_to(2, lambda _: count_to(3, append))
    first, by_start = static.gradients(array_read(array, integer(6)), [x, start])
    (second,) = static.gradients(first, x)
    (third,) = static.gradients(second, x)
    found = run(by_start, first, second, third, x=[1.5], start=[0.5])
    assert_allclose(np.ravel(found), [2 * 1.5**6, 6 * 1.5**5, 30 * 1.5**4, 120 * 1.5**3])


def test_an_overwritten_element_gets_no_gradient(run):
    old, new = variable("old", [2]), variable("new", [3])
    array = array_write(old, integer(0))
    early = array_read(array, integer(0)).sum()
    count_to(1, lambda i: array_write(new, i, array))
    loss = early * 2 + array_read(array, integer(0)).sum() * 5
    found = run(*static.gradients(loss, [old, new]), old=[1, 1], new=[1, 1, 1])
    assert [each.tolist() for each in found] == [[2, 2], [5, 5, 5]]


def test_a_body_may_read_what_an_earlier_trip_wrote(run):
    array = create_array("float32")

    def body(i):
        earlier = cond(i > 0, lambda: array_read(array, i - 1), lambda: paddle.ones([2]))
        array_write(earlier * 2, i, array)

    count_to(3, body)
    assert [each.tolist() for each in run(array)[0]] == [[2, 2], [4, 4], [8, 8]]


def test_elements_may_differ_in_rank_and_leave_holes(run):
    array = array_write(paddle.ones([2, 2]), integer(0))
    array_write(paddle.full([], 3, "int32"), integer(2), array)
    elements, first, length = run(array, array_read(array, integer(0)), array_length(array))
    assert (elements[1], elements[2].dtype, elements[2].item()) == (None, np.float32, 3)
    assert (first.shape, length.tolist()) == ((2, 2), [3])


def test_a_persistable_array_is_listed_by_append_backward(run):
    x = variable("x", [2])
    array = array_write(x, integer(0))
    x.persistable = array.persistable = True
    pairs = static.append_backward(array_read(array, integer(0)).sum())
    assert [value.is_same(listed) for (value, _), listed in zip(pairs, [x, array], strict=True)] == [True, True]
    assert run(pairs[0][1], x=[3, 4])[0].tolist() == [1, 1]


@pytest.mark.parametrize(("axis", "use_stack"), [(0, True), (2, True), (1, False), (-2, False)])
def test_joining_has_gradients(run, axis, use_stack):
    x, array = variable("x", [-1, 3]), create_array("float32")
    count_to(3, lambda i: array_write(x * i.astype("float32"), i, array))
    joined, sizes = tensor_array_to_tensor(array, axis, use_stack)
    fed = np.arange(6, dtype="float32").reshape(2, 3)
    found = run(joined, sizes, *static.gradients(joined.sum(), x), x=fed)
    assert_array_equal(found[0], (np.stack if use_stack else np.concatenate)([0 * fed, fed, 2 * fed], axis))
    assert found[1].tolist() == [fed.shape[axis] if axis < 2 else 1] * 3
    assert_array_equal(found[2], np.full((2, 3), 3))


@pytest.mark.parametrize(
    ("index", "message"), [(3, "index 3 is out of range .* length 3"), (1, "never written"), (-1, "not -1")]
)
def test_a_bad_index_is_named_and_the_next_run_works(static_mode, index, message):
    array = array_write(paddle.ones([2]), integer(0))
    array_write(paddle.zeros([2]), integer(2), array)
    element, executor = array_read(array, static.data("i", [1], "int64")), static.Executor()
    with pytest.raises(ValueError, match=message):
        executor.run(feed={"i": [index]}, fetch_list=[element])
    assert executor.run(feed={"i": [0]}, fetch_list=[element])[0].tolist() == [1, 1]


@pytest.mark.parametrize(
    "call",
    [
        lambda array, x: array_write(x, paddle.zeros([1], "int32"), array),
        lambda array, x: array_write(array, integer(0), array),
        lambda array, x: array_write(x, integer(0), x),
        lambda array, x: array_write(1.5, integer(0), array),
        lambda array, x: array_read([x], integer(0)),
        lambda array, x: array_length(x),
        lambda array, x: create_array("float32", x),
        lambda array, x: array + x,
        lambda array, x: paddle.concat(x),
        lambda array, x: paddle.assign(x, array),
    ],
)
def test_static_refusals(static_mode, call):
    x = paddle.ones([2])
    with pytest.raises(TypeError):
        call(create_array("float32", [x]), x)


def test_an_eager_array_grows_by_one():
    with pytest.raises(AssertionError, match="index 1 is out of range"):
        array_write(paddle.ones([1]), integer(1))


def test_a_program_with_arrays_prints_and_parses_back(static_mode):
    array = create_array("float32")
    count_to(2, lambda i: array_write(paddle.ones([2]), i, array))
    text = str(static.default_main_program())
    assert "array<float32[2]>" in text
    assert str(static.Program.parse(text)) == text


def test_a_zero_may_start_an_array_of_vectors(run):
    x, array = variable("x", [3, 2]), array_write(paddle.zeros([]), integer(0))
    count_to(3, lambda i: array_write(array_read(array, i) + x[i[0]], i + 1, array))
    total = array_read(array, integer(3))
    found = run(total, *static.gradients(total.sum(), x), x=np.arange(6, dtype="float32").reshape(3, 2))
    assert [each.tolist() for each in found] == [[6, 9], [[1, 1]] * 3]


def test_an_array_may_stop_gradients(run):
    x = variable("x", [1])
    array = array_write(x, integer(0))
    array.stop_gradient = True
    assert run(*static.gradients(array_read(array, integer(0)) + x, x), x=[1])[0].tolist() == [1]


@pytest.mark.parametrize("budget", [None, 1000])
def test_elements_grow_under_a_budget(run, budget):
    x = variable("x", [1], "float64")
    array = array_write(x, integer(0))

    def body(i):
        array_write(paddle.concat([array_read(array, i) * x, x]), i + 1, array)
        return i + 1

    while_loop(lambda i: i < 40, body, [integer(0)], memory_budget=budget)
    assert_allclose(run(*static.gradients(array_read(array, integer(40)).sum(), x), x=[1.0])[0], [41 * 42 / 2])


def test_an_array_is_indexed_like_a_list(evaluate):
    array = create_array("int64")
    count_to(3, lambda i: array.append(i * 10))
    array[0] = array[-1] + array[1]
    assert [each.tolist() for each in evaluate(array[0], array[integer(-2)])] == [[30], [10]]
