"""Saved ops that Paddle does not write on request, and those that must be refused. The rest is in tests/parity."""

import itertools
import json

import numpy as np
import pytest

import piragua as paddle
from piragua import _core, inference

X = np.array([[1, -2, 3], [-4, 5, 6]], "float32")


def tagged(value):
    if isinstance(value, list):
        return {"#": "0.a_array", "D": [tagged(item) for item in value]}
    return {"#": {bool: "0.a_bool", int: "0.a_i64", float: "0.a_f64", str: "0.a_str"}[type(value)], "D": value}


def tensor(*dims, dtype="f32"):
    return {"#": "0.t_dtensor", "D": [{"#": f"0.t_{dtype}"}, list(dims), "NCHW", [], 0]}


MATRIX, FLAG, INDEX = tensor(-1, 3), tensor(dtype="bool"), tensor(dtype="i64")
ARRAY = {"#": "1.t_dense_tensor_array", "D": [{"#": "0.t_f32"}, [-1, 3], "NCHW"]}


class Saved:
    """Writes a PIR file, op by op. Its one input is `x`."""

    def __init__(self, folder):
        self.folder, self.ids, self.ops = folder, itertools.count(1), []
        self.x = self.add("data", name="x", shape=[-1, 3], dtype="float32")

    def add(self, op, /, *operands, gives=(MATRIX,), regions=(), stops=False, **attributes):
        ids = [next(self.ids) for _ in gives]
        self.ops.append(
            {
                "#": op if "." in op else f"1.{op}",
                "I": [{"%": operand} for operand in operands],
                "O": [{"%": id_, "TT": type_} for id_, type_ in zip(ids, gives, strict=True)],
                "A": [{"N": name, "AT": tagged(value)} for name, value in attributes.items()],
                "OA": [{"N": "stop_gradient", "AT": tagged([stops] * len(ids))}],
                "regions": list(regions),
            }
        )
        return ids[0] if len(ids) == 1 else ids

    def index(self, number):
        return self.add("full", gives=[INDEX], shape=[], value=float(number), dtype="int64")

    def region(self, build, *types):
        outer, self.ops = self.ops, []
        arguments = [-next(self.ids) for _ in types]
        self.add("2.yield", *build(*arguments), gives=[])
        ops, self.ops = self.ops, outer
        return {"blocks": [{"args": [{"#": a, "TT": t} for a, t in zip(arguments, types, strict=True)], "ops": ops}]}

    def save(self, *outputs):
        for column, output in reversed(list(enumerate(outputs))):
            self.add("fetch", output, name=f"out{column}", col=column)
        program = {"regions": [{"blocks": [{"args": [], "ops": self.ops}]}]}
        whole = {"base_code": {"magic": "pir", "version": 4, "trainable": True}, "program": program}
        (self.folder / "model.json").write_text(json.dumps(whole))
        return str(self.folder / "model")

    def load(self, *outputs):
        predictor = inference.create_predictor(inference.Config(self.save(*outputs)))
        return lambda x=X: [output.numpy() for output in predictor.run([paddle.to_tensor(x)])]


@pytest.fixture
def saved(tmp_path):
    return Saved(tmp_path)


def test_unknown_ops_are_listed_at_once_and_only_once(saved):
    y = saved.add("warp", saved.add("relu", saved.add("warp", saved.x)))
    inside = saved.region(lambda: [saved.add("3.custom", y)]), saved.region(lambda: [saved.add("prim.x", y)])
    with pytest.raises(NotImplementedError, match=r"lacks: \w+\.custom, pd_op.warp, prim.x\n"):
        saved.load(saved.add("if", saved.add("any", y, gives=[FLAG]), regions=inside))


@pytest.mark.parametrize("op", ["1.prim.detach", "1.grad", "1.parameter"])
def test_our_inner_ops_cannot_be_named_by_a_file(saved, op):
    with pytest.raises(NotImplementedError, match="lacks"):
        saved.load(saved.add(op, saved.x))


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda s: s.add("relu", s.x, slope=0.5), NotImplementedError, "attribute 'slope' is not supported"),
        (lambda s: s.add("relu", s.x, s.x), NotImplementedError, "operand 1 is not supported"),
        (lambda s: s.add("softmax", s.x, axis="last"), ValueError, "'axis' must be a number"),
        (lambda s: s.add("cast", s.x, dtype="float8_e5m2"), ValueError, "'float8_e5m2' is not supported"),
        (lambda s: s.add("add", s.x), TypeError, "'y' is missing"),
        (lambda s: s.add("add_", 0, s.x), TypeError, "'x' is missing"),
        (lambda s: s.add("relu", s.add("0.combine", s.x)), ValueError, "is a vector"),
        (lambda s: s.add("0.slice", s.add("0.combine", s.x), index=1), ValueError, "has no member 1"),
        (lambda s: s.add("0.split", s.x), ValueError, "must be a vector"),
        (lambda s: s.add("while", s.x, s.x), ValueError, "must have one body"),
        (lambda s: s.add("if", s.x), ValueError, "must have two regions"),
        (lambda s: s.add("assign_value", values=[1.0], shape=[9], dtype="float32"), ValueError, "assign_value"),
        (
            lambda s: s.add("sum", s.x, s.add("argmax", s.x, gives=[INDEX], flatten=True)),
            NotImplementedError,
            "'axis' is compiled in",
        ),
        (
            lambda s: s.add("dropout", s.x, gives=[MATRIX] * 2, p=0.5)[1],
            NotImplementedError,
            "result 1 of pd_op.dropout is used",
        ),
    ],
)
def test_what_cannot_be_translated_is_named(saved, build, error, message):
    with pytest.raises(error, match=f"(?s){message}.*in the saved"):
        saved.load(build(saved))


def test_attributes_may_come_as_operands_and_constants_leave_no_op(saved):
    axes = saved.add("full_int_array", gives=[tensor(1, dtype="i64")], value=[1], dtype="int64")
    sums = [
        saved.add("sum", saved.x, axes, gives=[tensor(-1)]),
        saved.add("sum", saved.x, gives=[tensor(-1)], axis=[1]),
    ]
    np.testing.assert_array_equal(saved.load(*sums)(), [X.sum(1)] * 2)
    program = _core.SavedModel.read(*_core.find_model(bytes(saved.folder))).to_program()[0]
    assert [op.name() for op in program.operations()] == ["pd_op.data", "pd_op.sum", "pd_op.sum"]


def test_an_in_place_op_changes_its_operand_but_not_the_feed(saved):
    before = saved.add("assign", saved.x)
    positive = saved.add("relu_", saved.x)
    saved.add("scale_", positive, scale=2.0)
    other = saved.add("assign", before)
    saved.add("where_", saved.add("greater_than", saved.x, before, gives=[tensor(-1, 3, dtype="bool")]), other, saved.x)
    run, doubled = saved.load(before, saved.x, positive, other), 2 * np.maximum(X, 0)
    np.testing.assert_array_equal(run(), [X, doubled, doubled, X])


def test_a_constant_that_a_loop_changes_is_not_folded(saved):
    count, total = saved.index(0), saved.add("zeros_like", saved.x)

    def body():
        saved.add("add_", total, saved.add("scale", saved.x, count))
        saved.add("increment_", count, gives=[INDEX], value=1.0)
        return [saved.add("less_than", count, saved.index(4), gives=[FLAG])]

    start = saved.add("less_than", count, saved.index(4), gives=[FLAG])
    saved.add("while", start, gives=[], regions=[saved.region(body)])
    np.testing.assert_array_equal(saved.load(total)()[0], X * (0 + 1 + 2 + 3))


def test_a_loop_carries_an_array_that_is_then_sliced_and_popped(saved):
    def body(i, array):
        saved.add("array_write_", array, saved.add("scale", saved.x, i), i, gives=[ARRAY])
        i = saved.add("increment", i, gives=[INDEX], value=1.0)
        return [
            saved.add("less_than", i, saved.index(5), gives=[FLAG]),
            i,
            saved.add("assign_array", array, gives=[ARRAY]),
        ]

    start = saved.add("full", gives=[FLAG], shape=[], value=1.0, dtype="bool")
    initial = saved.index(0), saved.add("create_array", gives=[ARRAY], dtype="float32")
    _, array = saved.add("while", start, *initial, gives=[INDEX, ARRAY], regions=[saved.region(body, INDEX, ARRAY)])
    part = saved.add("slice_array", array, saved.index(1), saved.index(-1), gives=[ARRAY])
    _, popped = saved.add("array_pop", part, gives=[ARRAY, MATRIX], index=1)
    joined, _ = saved.add("array_to_tensor", part, gives=[MATRIX, tensor(-1, dtype="i32")], axis=0, use_stack=False)
    ours = saved.load(popped, joined)()
    np.testing.assert_array_equal(ours[0], 2 * X)
    np.testing.assert_array_equal(ours[1], np.concatenate([X, 3 * X]))


def test_a_selection_and_an_assertion_follow_the_data(saved):
    total = saved.add("sum", saved.x, gives=[tensor()])
    saved.add("assert", saved.add("isfinite", total, gives=[FLAG]), saved.add("0.combine"), gives=[], summarize=20)
    is_positive = saved.add("greater_than", total, saved.add("zeros_like", total, gives=[tensor()]), gives=[FLAG])
    run = saved.load(saved.add("select_input", is_positive, saved.add("abs", saved.x), saved.x))
    np.testing.assert_array_equal([run(X)[0], run(-X)[0]], [X, np.abs(X)])
    with pytest.raises(AssertionError, match="assertion of the saved model"):
        run(X * np.inf)


def test_dropout_keeps_its_saved_mode_and_seed(saved):
    def dropout(**attributes):
        return saved.add("dropout", saved.x, gives=[MATRIX] * 2, p=0.5, mode="upscale_in_train", **attributes)[0]

    run = saved.load(dropout(is_test=True), dropout(seed=3, fix_seed=False), dropout(seed=3, fix_seed=True))
    ones = np.ones((64, 3), "float32")
    first, second = run(ones), run(ones)
    np.testing.assert_array_equal(first[0], ones)
    assert set(first[1].flat) == set(first[2].flat) == {0, 2}
    assert (first[1] != second[1]).any()
    np.testing.assert_array_equal(first[2], second[2])


def test_gradients_stop_where_they_were_saved_to(saved):
    layer = paddle.jit.load(saved.save(saved.add("multiply", saved.x, saved.add("square", saved.x, stops=True))))
    x = paddle.to_tensor(X, stop_gradient=False)
    layer(x).sum().backward()
    np.testing.assert_array_equal(x.grad, X * X)


def test_feeds_and_named_values_stand_in_for_data_and_fetches(saved):
    saved.ops.clear()
    second, first = saved.add("feed", name="b", col=1), saved.add("feed", name="a", col=0)
    saved.add("0.shadow_output", saved.add("subtract", first, second), gives=[], output_name="difference")
    predictor = inference.create_predictor(inference.Config(saved.save()))
    assert (predictor.get_input_names(), predictor.get_output_names()) == (["a", "b"], ["difference"])
    np.testing.assert_array_equal(predictor.run([paddle.to_tensor(3 * X), paddle.to_tensor(X)])[0], 2 * X)


def test_an_identity_without_a_column_count_is_square(saved):
    def identity(rows):
        return saved.add("eye", rows, saved.index(-1), gives=[tensor(-1, -1)], dtype="float32")

    fixed, counted = saved.load(identity(saved.index(2)), identity(saved.add("numel", saved.x, gives=[INDEX])))()
    np.testing.assert_array_equal(fixed, np.eye(2))
    np.testing.assert_array_equal(counted, np.eye(6))
