import argparse
import collections
import errno
import io
import os
import pickle
import signal
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import piragua as paddle
from piragua import static
from piragua.framework.io import pickles


def state(value=1.0):
    return {"weight": paddle.to_tensor(np.full((20, 30), value, "float32")), "bias": paddle.to_tensor([1, 2, 3])}


def assert_holds(file, value):
    np.testing.assert_array_equal(paddle.load(file)["weight"].numpy(), np.full((20, 30), value, "float32"), strict=True)


@pytest.mark.parametrize("name", ["a b/权重 é/مدل.pdparams", "x" * 255, os.fsdecode(b"\xff")])
@pytest.mark.parametrize("spelling", [str, Path, os.fsencode])
def test_any_path_will_do(tmp_path, name, spelling):
    paddle.save(state(), spelling(tmp_path / name))
    assert_holds(spelling(tmp_path / name), 1)
    assert list((tmp_path / name).parent.iterdir()) == [tmp_path / name]


def test_an_open_file_holds_one_object_after_another(tmp_path):
    with open(tmp_path / "all", "wb") as stream:
        paddle.save(state(1), stream)
        paddle.save(state(2), stream, safetensors=True)
        paddle.save(paddle.to_tensor([7]), stream, use_binary_format=True)
        paddle.save("end", stream, protocol=2)
    with open(tmp_path / "all", "rb") as stream:
        assert_holds(stream, 1)
        assert_holds(stream, 2)
        assert paddle.load(stream).tolist() == [7]
        assert paddle.load(stream) == "end"


def test_a_pipe_can_be_written_and_read():
    reader, writer = os.pipe()
    with open(writer, "wb") as stream:
        paddle.save(state(), stream)
    with open(reader, "rb") as stream:
        assert_holds(stream, 1)


@pytest.mark.parametrize("protocol", range(6))
def test_plain_data_of_every_pickle_protocol_is_read(protocol):
    data = [None, True, -(2**70), 0.5, 1j, "é\n", b"", b"\xff", bytearray(b"a"), (), (1, 2, 3, 4), {1}, frozenset("a")]
    data += [range(3), slice(1), Path("a/b"), np.float16(2), np.dtype("int8"), {(1, "a"): collections.OrderedDict(a=1)}]
    data += [collections.defaultdict(list, a=[1])] + [argparse.Namespace(rate=0.1)] * (protocol >= 2)
    arrays = [np.arange(6, dtype=">i4").reshape(2, 3).T, np.array(["ab", "ç"]), np.array(1.5), np.zeros((0, 2))]
    found_data, found_arrays = paddle.load(io.BytesIO(pickle.dumps([data, arrays], protocol)), return_numpy=True)
    assert found_data == data
    assert list(map(type, found_data)) == list(map(type, data))
    for found, array in zip(found_arrays, arrays, strict=True):
        np.testing.assert_array_equal(found, array)
        assert found.flags.writeable


def test_shared_and_circular_references_survive(tmp_path):
    shared = paddle.to_tensor([1.0])
    circle = [shared, shared, (shared.shape, shared.dtype)]
    circle.append(circle)
    paddle.save(circle, tmp_path / "circle")
    found = paddle.load(tmp_path / "circle")
    assert found[0] is found[1] and found[2] == ([1], paddle.float32) and found[3] is found


def test_numpys_random_state_comes_back_usable(tmp_path):
    generator = np.random.RandomState(1)
    paddle.save({"state": generator.get_state()}, tmp_path / "random")
    expected = generator.rand()
    generator.set_state(paddle.load(tmp_path / "random")["state"])
    assert generator.rand() == expected


@pytest.mark.parametrize("options", [{}, {"protocol": 2}, {"safetensors": True}])
def test_views_and_bfloat16_keep_their_bits(tmp_path, monkeypatch, options):
    monkeypatch.setattr(pickles, "MOST_BYTES_IN_A_PART", 10)
    base = paddle.to_tensor(np.arange(24, dtype="float32").reshape(4, 6) / 7)
    saved = {"half": base.astype("bfloat16"), "view": base.T[::2], "flag": paddle.to_tensor(True)}
    paddle.save(saved, tmp_path / "file", **options)
    found = paddle.load(tmp_path / "file")
    assert found.keys() == saved.keys()
    for key, tensor in saved.items():
        np.testing.assert_array_equal(found[key].numpy(), tensor.numpy(), strict=True)


@pytest.mark.parametrize(
    ("obj", "options", "error", "words"),
    [
        ({}, {"protocol": 5}, ValueError, "2, 3 or 4"),
        ({}, {"compress": True}, ValueError, "compress"),
        ({}, {"use_binary_format": True}, NotImplementedError, "one tensor"),
        ({"epoch": 1}, {"safetensors": True}, ValueError, "'epoch'"),
        ({"z": np.array([1j])}, {"safetensors": True}, ValueError, "'z'.*complex128"),
        ([paddle.nn.ReLU()], {}, ValueError, "state_dict"),
    ],
)
def test_a_refused_save_leaves_the_earlier_file(tmp_path, obj, options, error, words):
    paddle.save(state(), tmp_path / "file")
    with pytest.raises(error, match=words):
        paddle.save(obj, tmp_path / "file", **options)
    assert_holds(tmp_path / "file", 1)
    assert os.listdir(tmp_path) == ["file"]


def test_saving_what_cannot_be_loaded_warns():
    with pytest.warns(UserWarning, match="collections.deque, so paddle.load will refuse"):
        paddle.save({"recent": collections.deque()}, io.BytesIO())


def test_links_and_permissions_outlast_a_save(tmp_path):
    paddle.save(state(1), tmp_path / "real")
    (tmp_path / "real").chmod(0o640)
    (tmp_path / "latest").symlink_to("real")
    paddle.save(state(2), tmp_path / "latest")
    assert_holds(tmp_path / "real", 2)
    assert (tmp_path / "latest").is_symlink() and stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o640


FULL_DISK = """
import resource, sys, numpy as np, piragua as paddle
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
paddle.enable_static()
static = paddle.static
for value in static.create_parameter([2], "float32", "w"), static.create_global_var([9000], 0, "float32", True):
    value.set_value(np.zeros(value.shape, "float32"))
large = {"weight": value.get_value()}
saves = [lambda: static.save(static.default_main_program(), sys.argv[1].removesuffix(".pdparams"))]
saves += [lambda flag=flag: paddle.save(large, sys.argv[1], safetensors=flag) for flag in (False, True)]
for save in saves:
    try:
        save()
    except OSError as error:
        print(error.errno, error.filename)
"""


def test_a_full_disk_leaves_the_earlier_file_whole(tmp_path):
    file = tmp_path / "model.pdparams"
    paddle.save(state(), file)
    process = subprocess.run([sys.executable, "-c", FULL_DISK, file], capture_output=True, text=True, check=True)
    assert process.stdout.splitlines() == [f"{errno.EFBIG} {path}" for path in (tmp_path / "model.pdopt", file, file)]
    assert_holds(file, 1)
    assert os.listdir(tmp_path) == [file.name]


STALLING = """
import sys, numpy as np, piragua as paddle
class Stall:
    def __reduce__(self):
        print("half way", flush=True)
        sys.stdin.read()
paddle.save([np.zeros(100_000), Stall()], sys.argv[1])
"""


def test_a_kill_leaves_the_earlier_file_whole(tmp_path):
    file = tmp_path / "model.pdparams"
    paddle.save(state(), file)
    with subprocess.Popen(
        [sys.executable, "-c", STALLING, file], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        assert child.stdout.readline() == b"half way\n"
        assert max(each.stat().st_size for each in tmp_path.iterdir()) > 700_000
        child.kill()
        assert child.wait() == -signal.SIGKILL
    assert_holds(file, 1)


def test_async_save_writes_the_values_of_the_moment_and_reports_failure(tmp_path):
    saved = state(1)
    paddle.async_save(saved, tmp_path / "file")
    saved["weight"].set_value(np.zeros((20, 30), "float32"))
    paddle.async_save(saved, tmp_path / "file" / "below a file", sync_other_task=True)
    with pytest.raises(OSError, match="file"):
        paddle.clear_async_save_task_queue()
    assert_holds(tmp_path / "file", 1)


def test_a_state_dict_that_does_not_fit_is_traced_to_its_file(tmp_path):
    layer = paddle.nn.Linear(20, 30)
    paddle.save(state(), tmp_path / "other.pdparams")
    loaded = paddle.load(tmp_path / "other.pdparams")
    with pytest.warns(UserWarning, match=r"bias: it has shape \[3\].*other.pdparams"):
        layer.set_state_dict(loaded)
    with pytest.raises(RuntimeError, match="'bias'.*other.pdparams"):
        layer.load_state_dict(loaded)
    with pytest.raises(AssertionError, match="'weight'.*other.pdparams"):
        paddle.optimizer.AdamW(parameters=layer.parameters()).set_state_dict(loaded)
    with pytest.raises(AssertionError, match=f"{layer.weight.name} has dtype.*other.pdparams"):
        layer.astype("float64").set_state_dict(loaded)


def program_of(size=3, dtype="float32", extra=False):
    program, startup = static.Program(), static.Program()
    with static.program_guard(program, startup):
        static.create_parameter([size], dtype, "sized")
        static.create_parameter([2], "float32", "fixed")
        static.create_global_var([], 5, "int64", persistable=True, name="count")
        if extra:
            static.create_global_var([], 0, "int64", persistable=True, name="extra")
    static.Executor().run(startup)
    return program


def arrays_of(program):
    return {name: tensor.tolist() for name, tensor in program.state_dict().items()}


def test_a_static_checkpoint_fills_an_empty_scope(static_mode, tmp_path):
    program = program_of()
    expected = arrays_of(program)
    static.save(program, tmp_path / "run.1")
    assert list(paddle.load(tmp_path / "run.1.pdopt")) == list(program.state_dict("opt")) == ["count"]
    assert list(static.load_program_state(tmp_path / "run.1", ["fixed"])) == ["fixed"]
    paddle.save(program.state_dict(), tmp_path / "whole")
    for fill in (
        lambda: static.load(program, tmp_path / "run.1.pdparams"),
        lambda: static.set_program_state(program, static.load_program_state(tmp_path / "run.1")),
        lambda: program.set_state_dict(paddle.load(tmp_path / "whole")),
    ):
        with static.scope_guard(static.Scope()):
            fill()
            assert arrays_of(program) == expected
    with static.scope_guard(static.Scope()):
        static.load(program, tmp_path / "run.1", var_list=[program.global_block().var("fixed")])
        assert static.global_scope().names() == ["fixed"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"size": 4}, r"'sized' has shape \[3\].*run.pdparams.*\[4\]"),
        ({"dtype": "float64"}, "'sized'.*float32 in .*run.pdparams.*float64"),
        ({"extra": True}, "run.pdopt lacks 'extra'"),
    ],
)
def test_a_mismatched_static_checkpoint_is_named_and_changes_nothing(static_mode, tmp_path, change, words):
    static.save(program_of(), tmp_path / "run")
    program = program_of(**change)
    before = arrays_of(program)
    with pytest.raises(AssertionError, match=words):
        static.load(program, tmp_path / "run")
    if "extra" not in change:
        with pytest.raises(AssertionError, match=words):
            static.set_program_state(program, static.load_program_state(tmp_path / "run"))
    assert arrays_of(program) == before
