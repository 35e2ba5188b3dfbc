"""Legacy programs are translated, and damaged ones refused."""

import contextlib
import random

import numpy as np
import pytest

import piragua as paddle
from formats.legacy_programs import BUILDERS, IMAGE, Program, X, built, field
from piragua import _core


def parse(program):
    return _core.SavedModel.parse(bytes(program), b"")


def relu_of():
    program = Program()
    program.fetch(program.op("relu", [2, 3], X=program.feed(X)), X)
    return program


@pytest.mark.parametrize("name", BUILDERS)
def test_a_program_gives_what_it_means(name):
    program = built(name)
    found = _core.Predictor(parse(program)).run({key: paddle.to_tensor(fed) for key, fed in program.feeds.items()})
    for tensor, expected in zip(found, program.expected, strict=True):
        np.testing.assert_array_equal(tensor.numpy(), expected, strict=True)


def test_the_layout_that_paddle_1_saved_by_default_is_channels_first():
    program = Program()
    image, weights = program.feed(IMAGE), program.feed(np.ones((1, 2, 1, 1), "float32"))
    summed = program.variable([1, 1, 3, 5])
    window = {"strides": [1, 1], "paddings": [0, 0], "data_format": "AnyLayout"}
    program.write("conv2d", {"Output": summed}, Input=image, Filter=weights, dilations=[1, 1], **window)
    program.fetch(program.op("pool2d", [1, 1, 3, 1], X=summed, ksize=[1, 5], pooling_type="max", **window), [])
    (found,) = _core.Predictor(parse(program)).run(program.feeds)
    np.testing.assert_array_equal(found.numpy(), IMAGE.sum(1, keepdims=True).max(3, keepdims=True), strict=True)


def test_both_sides_of_a_condition_become_one_branch(tmp_path):
    parse(built("loop_with_a_branch_and_an_array")).write(bytes(tmp_path / "model"))
    assert (tmp_path / "model.json").read_text().count('"1.if"') == 1


def test_inputs_and_outputs_are_ordered_by_their_columns():
    program = Program()
    second, first = (program.op("feed", [1], X="feed", col=column) for column in (1, 0))
    for column, name in ((1, first), (0, second)):
        program.write("fetch", {"Out": "fetch"}, X=name, col=column)
    predictor = _core.Predictor(parse(program))
    assert [port[0] for port in predictor.inputs()] == [first, second]
    assert [port[0] for port in predictor.outputs()] == [f"{second}_0", f"{first}_1"]


def test_all_unknown_ops_are_named_at_once():
    program = relu_of()
    program.write("warp_drive", {})
    with program.branch("v1"):
        program.write("beam_up", {})
    with pytest.raises(NotImplementedError, match="cannot translate: beam_up, warp_drive"):
        parse(program)


def nested(program):
    with contextlib.ExitStack() as blocks:
        for _ in range(100):
            blocks.enter_context(program.branch("v1"))


def changed_copy(program):
    array, copy = (program.variable([2, 3], is_array=True) for _ in range(2))
    program.write("assign", {"Out": copy}, X=array)
    program.write("write_to_array", {"Out": copy}, X="v1", I=program.number(0))
    program.op("lod_array_length", [1], "int64", X=array)


FAULTS = {
    "'nowhere' is read before anything writes it": lambda p: p.op("relu", [1], X="nowhere"),
    "'stray' is not declared": lambda p: p.write("relu", {"Out": "stray"}, X="v1"),
    "'relu'.*input 'X' is missing": lambda p: p.op("relu", [1]),
    "'relu'.*input 'Bias' is not supported": lambda p: p.op("relu", [1], X="v1", Bias="v1"),
    "'transpose2'.*attribute 'axis' is missing": lambda p: p.op("transpose2", [1], X="v1"),
    "'beta' is 2, but only 1": lambda p: p.op("swish", [1], X="v1", beta=2.0),
    "values do not fill its shape": lambda p: p.op("assign_value", [1], shape=[1 << 30], dtype=5, fp32_values=[1.0]),
    "absurd size": lambda p: p.variable([1 << 40, 1 << 40]),
    "more than 32 axes": lambda p: p.variable([1] * 40),
    "block 7, which does not exist": lambda p: p.write("while", {}, Condition="v1", sub_block=7),
    "block 0 is used twice, or within itself": lambda p: p.write("while", {}, Condition="v1", sub_block=0),
    "nested more than 64 deep": nested,
    "not UTF-8": lambda p: p.write(b"\xff\xfe", {}),
    "wrong encoding": lambda p: p.blocks[0].append(field(4, 5)),
    "used after a copy of it was changed": changed_copy,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named(cause):
    program = relu_of()
    FAULTS[cause](program)
    with pytest.raises(ValueError, match=cause):
        parse(program)


def test_a_program_cut_anywhere_is_refused():
    whole = bytes(relu_of())
    for length in range(len(whole)):
        with pytest.raises(ValueError, match="the program in memory"):
            parse(whole[:length])


@pytest.mark.parametrize("name", BUILDERS)
def test_damage_gives_an_error_or_a_program(name):
    whole, rng, refused = bytes(built(name)), random.Random(name), 0
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] = rng.randrange(128 if rng.random() < 0.8 else 256)
        try:
            parse(damaged)
        except (ValueError, NotImplementedError):
            refused += 1
    assert 100 < refused < 300
