import math

import numpy as np
import pytest

import piragua as paddle
from jit.comparing import assert_same, compare, tensor
from piragua.static import InputSpec

POSITIVE, NEGATIVE, MIXED = [[1.0, 2.0, 3.0]], [[-1.0, -2.0, -0.5]], [[0.25, -3.0, 4.0]]


def chain_of_ifs(x):
    if x.sum() > 5:
        y, scale = x * 2, 3
    elif x.sum() > 0:
        y, scale = x * x, 0.5
    else:
        y, scale = -x, 1
    return y * scale


def early_returns(x):
    for limit in (5, 1):
        if x.sum() > limit:
            return x * limit, limit
    return x.exp(), -1


def while_with_jumps(x):
    trips = 0
    while x.abs().sum() < 50:
        trips += 1
        x = x * 1.5
        if trips % 2 == 0:
            continue
        if x.max() > 9:
            break
        x = x + 0.125
    else:
        x = -x
    return x, trips


def logic(x):
    a, b = x[0], x[1]
    picked = (a.clip(0) and b) or x[2]
    return (picked if not (a > b or 0 < a < 1) else -picked), max(a, b), bool(a > 0)


def counted_loop(x):
    total = 0
    for i in range(1, int(x.abs().max()) + 1):
        total = total + x * i / (i + 1)
    return total


def appends(x):
    rows = [x]
    while len(rows) < x.abs().sum():
        if rows[-1].sum() > 0:
            rows.append(rows[-1] * 0.5)
        rows.append(rows[-1] - rows[0])
    return paddle.stack(rows), paddle.concat(rows), rows, len(rows)


def halve(x):
    while x.abs().max() > 1:
        x = x / 2
    return x


def calls_and_closures(x):
    state = {"calls": 0, "last": x}

    def visit(y):
        nonlocal total
        state["calls"] += 1
        state["last"] = y
        total = total + y.sum()

    total = x.mean()
    for part in (x, -x):
        if part.sum() > 0:
            visit(halve(part))
    return total, state


def returns_from_inner_loop(x):
    while True:
        for i in range(3):
            if x[i] > 6:
                return x * i
        x = x.abs() * 1.5


def growing_tensor(x):
    while x.shape[0] < 4 + x.abs().max():
        x = paddle.concat([x, x[-2:].sum(keepdim=True) / x.shape[0]])
    return x


def long_loop(x):
    for i in range(50):
        x = paddle.sin(x + i)
    return x


def long_loop_over_a_list(x):
    factors = [1 + i / 100 for i in range(33)]
    for i in range(33):
        x = x * factors[i]
    return x


def built_in_functions(x):
    terms = []
    for i in range(math.ceil(math.sqrt(x.abs().sum()))):
        terms += [x * i]
    return sum(terms) / len(terms), any(each < 0 for each in x), all(each > -2.5 for each in x)


def passes_through_no_grad(x):
    with paddle.no_grad():
        y = x * 2 if x.sum() > 0 else x
    return x * y


def kept_from_an_earlier_trip(x):
    total = 0
    for i in range(2 + int(x[0] > 0)):
        if i == 0 or x[i] > 2:
            kept = x[i]
        total = total + kept
    return total


def pieces_of_many_sizes(x):
    pieces = []
    for i in range(34):
        pieces.append(x[: 1 + i // 33])
    return paddle.concat(pieces)


def writes_through_views(x):
    y = paddle.zeros([2, 3])
    row, flat = y[1], y.reshape([6])
    row[1:] = x[:2]
    y.T[0] = x[1:] * 2
    i = 0
    while flat.abs().sum() < 20:
        y[i % 2].add_(x)
        i += 1
    return y, row * 1, flat.sum()


@pytest.mark.parametrize(
    "function",
    [
        chain_of_ifs,
        early_returns,
        while_with_jumps,
        logic,
        counted_loop,
        appends,
        calls_and_closures,
        returns_from_inner_loop,
        growing_tensor,
        built_in_functions,
        passes_through_no_grad,
        kept_from_an_earlier_trip,
        pieces_of_many_sizes,
        long_loop,
        long_loop_over_a_list,
        lambda x: x * 2 if x.sum() > 0 else x - 1,
    ],
)
def test_values_and_gradients_equal_those_of_eager_mode(function):
    compare(function, POSITIVE, NEGATIVE, MIXED)


def test_a_write_to_a_view_reaches_its_base():
    """Eager mode refuses these gradients, so they are checked by differences."""
    compiled, x = paddle.jit.to_static(writes_through_views, full_graph=True), tensor(MIXED[0], False)
    assert_same(compiled(x), writes_through_views(x.detach()))
    moved = [writes_through_views(x.detach() + step / 64)[2] for step in paddle.eye(3)]
    assert_same(paddle.grad(total := compiled(x)[2], x)[0], (paddle.stack(moved) - total) * 64, tolerance=1e-3)


def test_a_long_python_loop_is_not_unrolled():
    assert compare(long_loop, POSITIVE).main_program.num_ops() < 20


def test_unknown_sizes_are_numbers():
    def function(x):
        batch, width = x.shape
        total = paddle.zeros([width])
        for i, row in enumerate(x):
            total = total + row * i
        return (total / len(x) if batch > 2 else total), paddle.ones([batch, 1]) * x.reshape([batch, -1]), int(x.size)

    rows = np.arange(12.0).reshape(6, 2)
    compare(function, [rows], [rows[:2]], [rows[:1]], input_spec=[InputSpec([None, 2])])


def test_a_list_that_stays_empty_is_returned():
    @paddle.jit.to_static(full_graph=True)
    def digits(n):
        found = []
        while n > 0:
            found.append(int(n % 10))
            n = n // 10
        return found

    assert [digits(paddle.to_tensor(n)) for n in (1203, 0)] == [[3, 0, 2, 1], []]


def test_a_raise_and_an_assert_depend_on_the_data():
    @paddle.jit.to_static(full_graph=True)
    def checked(x, counter):
        counter.add_(paddle.ones([]))
        assert x.max() < 10, "too large"
        if x.min() < 0:
            raise KeyError(f"{x.min()} is negative")
        return x.sqrt()

    counter = tensor(0)
    assert_same(checked(tensor([4.0]), counter), tensor([2.0]))
    with pytest.raises(KeyError, match=r"-1\.0 is negative"):
        checked(tensor([-1.0]), counter)
    with pytest.raises(AssertionError, match="too large"):
        checked(tensor([11.0]), counter)
    assert (float(counter), checked.trace_count) == (3, 1)


def test_a_handler_does_not_catch_for_a_side_that_is_not_taken():
    @paddle.jit.to_static
    def function(x):
        try:
            return x * {}["absent"] if x > 0 else x
        except KeyError:
            return x * 10

    with pytest.warns(UserWarning, match="KeyError"):
        assert [float(function(tensor(x))) for x in (-1, 1)] == [-1, 10]


def test_sublayers_hooks_and_super_are_rewritten():
    class Gate(paddle.nn.Linear):
        __limit = 0

        def forward(self, x):
            return super().forward(x) if x.sum() > self.__limit else -x

    model = paddle.nn.Sequential(Gate(3, 3), paddle.nn.Tanh())
    model[1].register_forward_post_hook(lambda layer, inputs, y: y * 2 if y.sum() > 0 else y)
    compare(lambda x: model(x), POSITIVE, NEGATIVE)


def test_explicit_control_flow_takes_eager_tensors():
    weight = tensor([0.5, 2.0, 1.0])

    def function(x):
        y = paddle.static.nn.cond(x.sum() > 0, lambda: x * weight, lambda: weight)
        return paddle.static.nn.while_loop(lambda y: y.sum() < 20, lambda y: [y + weight], [y])

    compare(function, POSITIVE, NEGATIVE)
