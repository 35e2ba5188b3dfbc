"""Damaged files, and files that hold more than data, end in a ValueError that says where and why."""

import contextlib
import gzip
import io
import json
import os
import pickle
import random
import struct
import sys
import tracemalloc

import numpy as np
import pytest

import piragua as paddle

FORMATS = [{"protocol": 2}, {"protocol": 4}, {"safetensors": True}]


class Call:
    """Pickles as a call, which the state follows if there is one."""

    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


def saved(obj, **options):
    buffer = io.BytesIO()
    paddle.save(obj, buffer, **options)
    return buffer.getvalue()


def layers():
    return {f"layer{index}.weight": paddle.to_tensor(np.full(50, 65 + index, "uint8")) for index in range(3)}


@pytest.fixture
def refusal(tmp_path):
    def message(contents):
        file = tmp_path / "模型 1.pdparams"
        file.write_bytes(contents)
        with pytest.raises(ValueError, match="cannot load .*模型 1.pdparams") as caught:
            paddle.load(file)
        return str(caught.value)

    return message


@pytest.mark.parametrize("protocol", [0, 2, 4])
def test_no_code_runs_and_the_refused_object_is_named(refusal, tmp_path, protocol):
    trace = str(tmp_path / "trace")
    code = f"open({trace!r}, 'w')"
    calls = {
        "posix.mkdir": Call(os.mkdir, (trace,)),
        "builtins.exec": Call(exec, (code,)),
        "builtins.eval": Call(eval, (code, {"data": np.ones(1)})),
        "numpy.save": Call(np.save, (trace, 1)),
        "array of Python objects": np.array([Call(os.mkdir, (trace,))]),
        "array of records": np.zeros(1, [("field", object)]),
        "numpy.ndarray": Call(np.ndarray, ((1,), "O", b"\1" * 8)),
    }
    for name, call in calls.items():
        message = refusal(pickle.dumps({"good": np.ones(2), "bad": call}, protocol))
        assert name in message and "refused" in message
        assert protocol == 0 or "at 'bad'" in message
    assert os.listdir(tmp_path) == ["模型 1.pdparams"]


def test_a_named_module_is_not_imported(refusal, tmp_path, monkeypatch):
    (tmp_path / "beside_the_file.py").write_text("class Config: pass")
    monkeypatch.syspath_prepend(tmp_path)
    assert "beside_the_file.Config" in refusal(b"cbeside_the_file\nConfig\n.")
    assert "beside_the_file" not in sys.modules


def test_a_dtype_cannot_be_flagged_as_holding_pointers():
    flagged = Call(np.dtype, ("i8", False, True), (3, "<", None, None, None, -1, -1, 63))
    function, arguments, _ = np.ones(1).__reduce__()
    contents = pickle.dumps(Call(function, arguments, (1, (1,), flagged, False, struct.pack("<q", 7))))
    array = paddle.load(io.BytesIO(contents), return_numpy=True)
    assert array.tolist() == [7] and not array.dtype.hasobject


def safetensors_of(**entry):
    header = json.dumps({"w": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]} | entry}).encode()
    return struct.pack("<Q", len(header)) + header + bytes(4)


def test_declared_sizes_are_not_believed(refusal):
    function, arguments, _ = np.ones(1).__reduce__()
    parts = {
        "w@@.0": np.ones(1000),
        "UnpackBigParamInfor@@": {"w": {"OriginShape": (10**7,), "slices": ["w@@.0"] * 10**4}},
    }
    block = bytes(10**5)
    files = [
        b"\x80\x04\x8e" + struct.pack("<Q", 2**40),
        b"\x80\x04\x8d" + struct.pack("<Q", 2**31),
        b"\x80\x02Nr\xff\xff\xff\x7f",
        pickle.dumps(Call(function, arguments, (1, (2**20, 2**20), np.dtype("f4"), False, b""))),
        pickle.dumps(Call(function, (np.ndarray, (2**40,), b"b"))),
        pickle.dumps(Call(bytearray, (2**33,))),
        pickle.dumps(Call(tuple, (range(2**33),))),
        pickle.dumps(parts),
        pickle.dumps([Call(bytearray, (block,)) for _ in range(10**3)]),
        safetensors_of(shape=[2**40]),
        safetensors_of(shape=[2**38], data_offsets=[0, 2**40]),
        b"\xff\xff\xff\x7f\0\0\0\0{}",
        bytes(16) + struct.pack("<i", 9) + b"\x08\x05\x10" + b"\xff" * 5 + b"\x7f",
    ]
    paddle.load(io.BytesIO(safetensors_of()))
    tracemalloc.start()
    try:
        for contents in files:
            refusal(contents)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_deep_nesting_is_an_error_and_repetition_costs_nothing(refusal):
    assert "too deeply" in refusal(b"\x80\x02)" + b"\x85" * 20_000 + b".")
    assert "key has more than" in refusal(b"\x80\x02})" + b"\x85" * 20_000 + b"Ns.")
    doubled = [np.ones(1)]
    for _ in range(60):
        doubled = [doubled, doubled]
    loaded = paddle.load(io.BytesIO(pickle.dumps(doubled)))
    assert loaded[0] is loaded[1]
    array = np.ones(3)
    first, second = paddle.load(io.BytesIO(pickle.dumps([("a", array), ("b", array)])))
    assert first is second


@pytest.mark.parametrize("options", FORMATS)
def test_a_truncated_file_names_the_parameter(refusal, options):
    contents = saved(layers(), **options)
    for index in range(3):
        message = refusal(contents[: contents.index(bytes([65 + index]) * 50) + 20])
        assert f"at 'layer{index}.weight', it is cut short" in message
    for length in range(len(contents)):
        with pytest.raises(ValueError, match="cannot load <BytesIO>"):
            paddle.load(io.BytesIO(contents[:length]))


def test_a_nested_parameter_is_named_by_its_path(refusal):
    contents = saved({"epoch": 3, "model": layers()})
    assert "at 'model' / 'layer1.weight', " in refusal(contents[: contents.index(b"B" * 50) + 20])


@pytest.mark.parametrize("options", [*FORMATS, {"use_binary_format": True}])
def test_damage_anywhere_gives_data_or_a_value_error(options):
    contents = saved(paddle.ones([2, 2]) if "use_binary_format" in options else layers(), **options)
    generator, loaded = random.Random(0), 0
    for _ in range(500):
        damaged = bytearray(contents)
        for _ in range(generator.randint(1, 3)):
            damaged[generator.randrange(len(damaged))] = generator.randrange(256)
        with contextlib.suppress(ValueError):
            paddle.load(io.BytesIO(damaged))
            loaded += 1
    assert 0 < loaded < 500


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html>", "web page"),
        (b"PK\x03\x04", "zip archive"),
        (gzip.compress(b"", mtime=0), "gzip"),
        (b"weights, as text\n", "no checkpoint"),
        (safetensors_of(dtype="F8_E4M3"), "'w' has the dtype 'F8_E4M3'"),
    ],
)
def test_other_kinds_of_file_are_explained(refusal, contents, words):
    assert words in refusal(contents)


def test_a_missing_suffix_is_pointed_out(tmp_path):
    paddle.save({}, tmp_path / "model.pdparams")
    with pytest.raises(ValueError, match="did you mean .*model.pdparams"):
        paddle.load(tmp_path / "model")
