"""Products and convolutions at the sizes where their schedules change, and the weights that they keep packed."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import piragua as paddle
from piragua import static
from piragua.nn import functional
from runtime.workloads import counted, normal


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5 * np.abs(expected).max())


def with_known_sizes(function, *arrays):
    paddle.enable_static()
    with static.program_guard(static.Program()):
        result = function(*(static.data(f"x{i}", array.shape, array.dtype) for i, array in enumerate(arrays)))
        return static.Executor().run(feed={f"x{i}": array for i, array in enumerate(arrays)}, fetch_list=[result])[0]


def check_in_both_modes(function, expected, *arrays):
    tensors = [paddle.to_tensor(array) for array in arrays]
    first, second = function(*tensors).numpy(), function(*tensors).numpy()
    assert_close(first, expected)
    assert first.tobytes() == second.tobytes()
    assert_close(with_known_sizes(function, *arrays), expected)


@pytest.mark.usefixtures("fresh_framework")
@pytest.mark.parametrize("transposed", ["", "a", "b"])
@pytest.mark.parametrize(("rows", "depth", "columns"), [(1300, 1100, 130), (27, 5000, 32), (13, 70, 96), (5, 0, 3)])
def test_products_of_every_build(rows, depth, columns, transposed):
    a, b = normal(rows, depth), normal(depth, columns, seed=1)
    given = a.T.copy() if transposed == "a" else a, b.T.copy() if transposed == "b" else b
    check_in_both_modes(
        lambda x, y: paddle.matmul(x, y, transposed == "a", transposed == "b") + 1, a.astype("float64") @ b + 1, *given
    )


@pytest.mark.parametrize(("batch", "rows", "depth"), [(1, 1, 300), (1, 13, 1500), (3, 7, 5)])
def test_a_transposed_operand_that_many_panels_share(batch, rows, depth):
    a, b = normal(batch, depth, rows), normal(depth, 199, seed=1)
    check_in_both_modes(
        lambda x, y: paddle.matmul(x, y, transpose_x=True), a.astype("float64").swapaxes(1, 2) @ b, a, b
    )


@pytest.mark.parametrize("rows", [1, 7, 50])
def test_few_rows_times_a_large_weight_alone_and_in_a_loop(set_threads, rows):
    h, weight = normal(rows, 517), normal(517, 517, seed=1) / 23

    def program(h, weight):
        start = [paddle.zeros([], "int64"), h @ weight]
        return static.nn.while_loop(lambda i, h: i < 2, lambda i, h: [i + 1, h @ weight], start)[1]

    results = []
    for count in (1, 2):
        set_threads(count)
        results.append(with_known_sizes(program, h, weight))
    assert_close(results[0], h.astype("float64") @ weight @ weight @ weight)
    assert results[0].tobytes() == results[1].tobytes()


def looked_up_and_squashed(a, b, table, indices):
    return paddle.tanh(paddle.tanh(a @ b + paddle.take_along_axis(table, indices, 1)))


@pytest.mark.parametrize("columns", [65, 93])
def test_a_long_epilogue_stops_at_the_last_column(columns):
    a, b, table = normal(13, 20) / 4, normal(20, columns, seed=1), normal(13, 9, seed=2)
    indices = np.arange(13 * columns).reshape(13, columns) % 9
    expected = np.tanh(np.tanh(a.astype("float64") @ b + np.take_along_axis(table, indices, 1)))
    assert_close(with_known_sizes(looked_up_and_squashed, a, b, table, indices), expected)
    indices[-1, -1] = 77
    with pytest.raises((ValueError, IndexError), match="77"):
        with_known_sizes(looked_up_and_squashed, a, b, table, indices)


@pytest.mark.parametrize("isa", ["sse2", "avx2"])
def test_whole_and_partial_vectors_where_masks_are_slow(child, isa):
    code = """
        paddle.enable_static()
        a, b = workloads.normal(13, 20) / 4, workloads.normal(20, 71, seed=1)
        x, y = paddle.static.data("a", a.shape), paddle.static.data("b", b.shape)
        fetches = [paddle.tanh(paddle.tanh(x @ y + y[0]))]
        (result,) = paddle.static.Executor().run(feed={"a": a, "b": b}, fetch_list=fetches)
        report(float(np.abs(result - np.tanh(np.tanh(a @ b + b[0]))).max()))
    """
    assert child(code, PIRAGUA_MAX_ISA=isa) < 1e-5


def windows_of(images, side, stride, padding):
    padded = np.pad(images.astype("float64"), [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    return sliding_window_view(padded, (side, side), axis=(2, 3))[:, :, ::stride, ::stride]


@pytest.mark.usefixtures("fresh_framework")
@pytest.mark.parametrize(
    ("shape", "filters", "padding"), [((1, 64, 30, 29), 64, 1), ((5, 24, 9, 13), 41, 0), ((1, 200, 13, 14), 130, 2)]
)
def test_three_by_three_convolutions_with_many_channels(shape, filters, padding):
    images, weights = normal(*shape), normal(filters, shape[1], 3, 3, seed=1)
    expected = np.einsum("nchwij,ocij->nohw", windows_of(images, 3, 1, padding), weights, optimize=True)
    check_in_both_modes(
        lambda x, w: functional.relu(functional.conv2d(x, w, padding=padding)), expected.clip(0), images, weights
    )


def test_the_gradient_of_such_a_convolution_agrees_with_the_direct_one():
    def gradient(dtype):
        images = paddle.to_tensor(normal(2, 20, 7, 10), dtype, stop_gradient=False)
        result = functional.conv2d(images, paddle.to_tensor(normal(33, 20, 3, 3, seed=1), dtype), padding=[1, 0])
        return paddle.grad(result.square().sum(), images)[0].numpy()

    assert_close(gradient("float32"), gradient("float64"))


@pytest.mark.usefixtures("fresh_framework")
@pytest.mark.parametrize(("side", "stride", "padding"), [(3, 1, 1), (3, 2, 0), (5, 1, 2), (5, 2, 0)])
def test_depthwise_convolutions_at_widths_that_do_not_divide(side, stride, padding):
    images, weights = normal(2, 21, 9, 23), normal(21, 1, side, side, seed=1)
    expected = np.einsum("nchwij,cij->nhwc", windows_of(images, side, stride, padding), weights[:, 0])
    check_in_both_modes(
        lambda x, w: functional.conv2d(x, w, None, stride, padding, groups=21, data_format="NHWC"),
        expected,
        images.transpose(0, 2, 3, 1).copy(),
        weights,
    )


def prepared_by(action):
    return counted(action)["operands_prepared"]


def test_weights_that_stay_the_same_are_packed_once():
    weight = paddle.to_tensor(normal(40, 200))
    counts = [prepared_by(lambda rows=rows: paddle.to_tensor(normal(rows, 40)) @ weight) for rows in (50, 50, 50, 77)]
    assert counts == [0, 1, 0, 0]


def test_a_sum_that_is_divided_between_threads_reads_a_kept_weight():
    x, weight = normal(23, 1031), normal(1031, 131, seed=1)
    product, tensors = paddle.jit.to_static(paddle.matmul), [paddle.to_tensor(x), paddle.to_tensor(weight)]
    counts = [prepared_by(lambda: assert_close(product(*tensors).numpy(), x @ weight)) for _ in range(3)]
    assert sum(counts) == 1


def test_training_keeps_no_packed_weights():
    x, weight = (paddle.to_tensor(each, stop_gradient=False) for each in (normal(50, 40), normal(40, 200)))
    assert prepared_by(lambda: [(x @ weight).sum().backward() for _ in range(3)]) == 0


def test_an_operand_that_is_new_each_time_keeps_nothing():
    x = paddle.to_tensor(normal(50, 40))
    assert prepared_by(lambda: [x @ paddle.to_tensor(normal(40, 200)) for _ in range(3)]) == 0


def write_through_numpy(weight):
    view = np.from_dlpack(weight)
    yield
    view += 1
    yield


def each_time(change):
    def write(weight):
        yield
        change(weight)
        yield

    return write


@pytest.mark.parametrize(
    "writer",
    [
        each_time(lambda weight: weight.add_(paddle.ones([]))),
        each_time(lambda weight: weight.set_value(weight.numpy() + 1)),
        each_time(lambda weight: weight[3].zero_()),
        each_time(lambda weight: weight.copy_(weight.T.contiguous().reshape(weight.shape))),
        each_time(paddle.jit.to_static(lambda weight: weight.scale_(2.0))),
        write_through_numpy,
    ],
    ids=["in place", "set_value", "a view", "copy_", "to_static", "DLPack"],
)
def test_packed_weights_follow_every_change(writer):
    x, weight = normal(50, 40), paddle.to_tensor(normal(40, 200, seed=1))
    for _ in writer(weight):
        for _ in range(3):
            assert_close((paddle.to_tensor(x) @ weight).numpy(), x @ weight.numpy())


@pytest.mark.usefixtures("fresh_framework")
def test_a_test_program_sees_each_training_step():
    paddle.enable_static()
    layer, feed = paddle.nn.Linear(40, 200, bias_attr=False), {"x": normal(50, 40)}
    result = layer(static.data("x", [-1, 40]))
    test_program, executor = static.default_main_program().clone(for_test=True), static.Executor()
    paddle.optimizer.SGD(1.0).minimize(result.square().mean())
    executor.run(static.default_startup_program())
    for _ in range(2):
        weight = np.array(static.global_scope().find_var(layer.weight.name).get_tensor())
        for _ in range(3):
            assert_close(executor.run(test_program, feed, [result])[0], feed["x"] @ weight)
        executor.run(feed=feed)


def test_weights_packed_while_another_thread_trains_are_dropped_when_it_ends():
    paddle.enable_static()
    layer, feed = paddle.nn.Linear(40, 200, bias_attr=False), {"x": normal(50, 40)}
    result = layer(static.data("x", [-1, 40]))
    program, scope, executor = static.default_main_program(), static.global_scope(), static.Executor()
    test_program = program.clone(for_test=True)
    paddle.optimizer.SGD(1.0).minimize(result.square().mean())
    executor.run(static.default_startup_program())
    executor.run(program, feed)
    executor.run(test_program, feed, [result])
    with ThreadPoolExecutor(1) as pool:
        step = pool.submit(executor.run, program, {"x": normal(20_000, 40)}, scope=scope)
        while not step.done():
            executor.run(test_program, feed, [result])
        step.result()
    weight = np.array(scope.find_var(layer.weight.name).get_tensor())
    assert_close(executor.run(test_program, feed, [result])[0], feed["x"] @ weight)


@pytest.mark.usefixtures("fresh_framework")
@pytest.mark.parametrize("changes", [False, True])
def test_a_loop_packs_a_weight_once_unless_it_changes_it(changes):
    h, weight = normal(8, 40), normal(40, 40, seed=1) / 8

    def program(h, weight):
        def body(i, h, w):
            return [i + 1, paddle.matmul(h, w, transpose_y=True), w * 0.5 if changes else w]

        return static.nn.while_loop(lambda i, h, w: i < 5, body, [paddle.zeros([], "int64"), h, weight])[1]

    results = []
    assert prepared_by(lambda: results.append(with_known_sizes(program, h, weight))) == (0 if changes else 1)
    assert_close(results[0], h @ np.linalg.matrix_power(weight.T.astype("float64"), 5) * (0.5**10 if changes else 1))
