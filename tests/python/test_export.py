"""What goes into an exported graph. tests/parity has Paddle run such graphs."""

import json

import numpy as np
import pytest

import piragua as paddle
from piragua import _core, static


def operations(block):
    for op in block["ops"]:
        yield op
        for region in op.get("regions", []):
            yield from operations(region["blocks"][0])


def exported(inputs, outputs):
    return list(operations(json.loads(static.serialize_program(inputs, outputs))["program"]["regions"][0]["blocks"][0]))


def names(ops):
    return [op["#"].partition(".")[2] or op["#"] for op in ops]


def round_trip(inputs, outputs, **feed):
    program = static.deserialize_program(static.serialize_program(inputs, outputs))
    return static.Executor().run(program, feed, [f"fetch_name_{i}" for i in range(len(outputs))])


def test_only_what_the_outputs_need_is_written(static_mode):
    x, label = static.data("x", [-1, 3]), static.data("label", [-1, 2])
    y = paddle.nn.functional.relu(static.nn.fc(x, 2))
    paddle.optimizer.Adam().minimize((y - label).square().sum() + static.nn.fc(x, 1).sum())
    ops = exported([x], [y])
    assert names(ops) == ["p", "p", "data", "matmul", "add", "relu", "fetch"]
    assert ops[-1]["O"][0]["TT"]["D"][1] == [-1, 2]


def test_all_ops_that_cannot_be_written_are_named_at_once(static_mode):
    x = static.data("x", [2, 2])
    with pytest.raises(NotImplementedError, match="because of these: combinations, matrix_exp"):
        exported([x], [paddle.linalg.matrix_exp(x) + 1, paddle.combinations(x[0])])


def test_a_feed_that_is_not_an_input_is_named(static_mode):
    x, y = static.data("x", [2]), static.data("other", [2])
    with pytest.raises(ValueError, match="'other'"):
        exported([x], [x + y])


def test_updates_that_a_loop_captures_are_carried(static_mode):
    n, total, i = static.data("n", [], "int64"), paddle.zeros([2], "int64"), paddle.zeros([], "int64")

    def body(i):
        total[i % 2] += i
        return [i + 1]

    static.nn.while_loop(lambda i: i < n, body, [i])
    assert round_trip([n], [total], n=np.array(5))[0].tolist() == [6, 4]


def test_a_size_that_a_loop_changes_is_not_compiled_in(static_mode):
    x = static.data("x", [2])
    grow = lambda i, y: [i + 1, paddle.concat([y, paddle.diff(y)])]  # noqa: E731
    _, y = static.nn.while_loop(lambda i, _: i < 2, grow, [paddle.zeros([], "int64"), x])
    (loop,) = [op for op in exported([x], [y]) if op["#"] == "1.while"]
    assert loop["regions"][0]["blocks"][0]["args"][1]["TT"]["D"][1] == [-1]
    assert round_trip([x], [y], x=np.float32([1, 4]))[0].tolist() == [1, 4, 3, 3, -1]


def test_a_gradient_is_written_as_ordinary_ops(static_mode):
    x = static.data("x", [-1, 3])
    x.stop_gradient = False
    (slope,) = static.gradients([(paddle.tanh(x) * x.sum(0)).sum()], [x])
    slope.name = "slope"
    text, _ = _core.write_paddles_program(static.default_main_program(), [x], [slope])
    given = np.linspace(-1, 2, 12, dtype="float32").reshape(4, 3)
    (result,) = static.Executor().run(static.deserialize_program(text), {"x": given}, ["slope"])
    np.testing.assert_allclose(result, given.sum(0) / np.cosh(given) ** 2 + np.tanh(given).sum(0), rtol=1e-5)


def test_a_random_op_made_of_parts_keeps_its_distribution(static_mode):
    x = static.data("x", [-1, 2])
    (kept,) = round_trip(
        [x],
        [paddle._C_ops.truncated_gaussian_random(paddle.shape(x), 0, 1, -1, 1, "float32")],
        x=np.ones((2000, 2), "float32"),
    )
    assert np.abs(kept).max() <= 1
    assert abs(kept.mean()) < 0.05
    assert kept.std() == pytest.approx(0.54, abs=0.03)


def test_the_gradient_of_a_loop_is_named_as_the_obstacle(static_mode):
    x = static.data("x", [-1, 3])
    x.stop_gradient = False
    _, y = static.nn.while_loop(lambda i, _: i < 3, lambda i, y: [i + 1, y * y], [paddle.zeros([], "int64"), x])
    with pytest.raises(NotImplementedError, match=r"because of these: the gradient of a loop\n"):
        exported([x], static.gradients([y.sum()], [x]))


def test_a_training_program_is_not_taken_for_an_inference_model(static_mode, tmp_path):
    paddle.optimizer.SGD().minimize(static.nn.fc(static.data("x", [-1, 3]), 1).sum())
    static.Executor().run(static.default_startup_program())
    static.save(static.default_main_program(), str(tmp_path / "model"))
    with pytest.raises(ValueError, match=r"model\.json: this is a whole program from static\.save"):
        static.load_inference_model(tmp_path / "model", static.Executor())
