"""Products and convolutions at the sizes where their schedules change, and the weights that they keep packed."""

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
        result = function(*(static.data(f"x{i}", array.shape) for i, array in enumerate(arrays)))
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
