import collections
import importlib
import pickle
import subprocess
import sys

import numpy as np
import pytest

import piragua as paddle
from piragua.utils import flatten, is_sequence, map_structure, pack_sequence_as, unique_name


def test_version_is_paddles_and_ours_is_apart():
    assert paddle.__version__ == "3.3.1"
    assert (paddle.version.major, paddle.version.minor) == ("3", "3")
    assert paddle.version.piragua != paddle.__version__


@pytest.mark.parametrize(
    "path", ["", ".nn", ".static", ".static.nn", ".optimizer.lr", ".base.core", ".pir", ".tensor.math", ".linalg"]
)
def test_a_missing_name_says_so(path):
    module = importlib.import_module("piragua" + path)
    with pytest.raises(AttributeError, match=f"Piragua does not provide paddle{path}.nonesuch"):
        _ = module.nonesuch


def test_functions_are_methods_and_top_level_names_where_paddle_has_them():
    assert paddle.Tensor.qr is paddle.pir.Value.qr is paddle.linalg.qr
    assert paddle.tensor([1]).tolist() == paddle.tensor.ones([1]).tolist() == [1]
    assert not hasattr(paddle, "qr")
    assert not hasattr(paddle.Tensor, "arange")


def test_names_are_in_the_modules_where_paddle_defines_them():
    assert importlib.import_module("piragua.nn.initializer.normal").Normal is paddle.nn.initializer.Normal
    assert importlib.import_module("piragua.batch").batch is paddle.batch
    assert paddle.tensor.manipulation.tensordot is paddle.tensordot
    assert pickle.loads(pickle.dumps(paddle.tanh)) is paddle.tanh


def test_import_compiles_nothing():
    script = "import piragua; c = piragua._core.counters(); print(c['kernels_compiled'], c['kernels_loaded'])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["0", "0"]


def test_older_spellings_are_the_same_objects():
    base, static = paddle.base, paddle.static
    assert base.Program is static.Program is paddle.pir.Program
    assert base.Executor is static.Executor
    assert base.program_guard is static.program_guard is paddle.pir.core.program_guard
    assert base.backward.append_backward is static.append_backward
    assert base.unique_name.guard is unique_name.guard
    assert base.framework.default_main_program() is paddle.pir.core.default_main_program()


def test_dtypes_print_and_compare_as_in_paddle():
    assert (str(paddle.float32), f"{paddle.bool}") == ("paddle.float32", "paddle.bool")
    assert repr(paddle.bfloat16) == "<DataType.BFLOAT16: 16>"
    assert paddle.to_tensor([1]).dtype == paddle.int64 == paddle.long
    assert paddle.float32 != "float32"
    assert isinstance(paddle.int8, paddle.dtype)


def test_default_dtype_reaches_tensors_and_layers():
    paddle.set_default_dtype(np.float64)
    assert paddle.get_default_dtype() == "float64"
    assert paddle.ones([1]).dtype == paddle.nn.Linear(1, 1).weight.dtype == paddle.float64
    with pytest.raises(TypeError, match="int32"):
        paddle.set_default_dtype("int32")


def test_the_cpu_is_the_default():
    assert paddle.get_device() == "cpu"
    assert paddle.set_device("cpu") == paddle.CPUPlace() == paddle.ones([1]).place


def test_a_gpu_is_offered_only_if_it_can_be_used():
    if paddle.is_compiled_with_cuda():
        assert paddle.set_device("gpu") == paddle.CUDAPlace(0)
        return
    assert not paddle.base.core.is_compiled_with_cuda()
    with pytest.raises(ValueError, match="gpu"):
        paddle.set_device("gpu")


def test_seed_and_saved_state_repeat_random_numbers():
    paddle.seed(7)
    first, state, second = paddle.rand([8]).tolist(), paddle.get_rng_state(), paddle.rand([8]).tolist()
    assert first != second
    paddle.seed(7)
    assert paddle.rand([8]).tolist() == first
    paddle.seed(8)
    paddle.set_rng_state(state)
    assert paddle.rand([8]).tolist() == second


def test_unique_names_restart_inside_a_guard():
    assert [unique_name.generate(key) for key in "aab"] == ["a_0", "a_1", "b_0"]
    with unique_name.guard():
        assert unique_name.generate("a") == "a_0"
    with unique_name.guard("outer/"):
        assert unique_name.generate("a") == "outer/a_0"
    assert unique_name.generate("a") == "a_2"


def test_nests_are_walked_by_sorted_keys_and_keep_their_classes():
    point = collections.namedtuple("point", "x y")
    nest = {"b": 1, "a": [2, point(3, "text")]}
    assert flatten(nest) == [2, 3, "text", 1]
    doubled = map_structure(lambda leaf: leaf * 2, nest)
    assert list(doubled.items()) == [("b", 2), ("a", [4, (6, "texttext")])]
    assert isinstance(doubled["a"][1], point)
    assert [is_sequence(item) for item in ({}, (), "a", np.ones(2))] == [True, True, False, False]
    with pytest.raises(ValueError):
        pack_sequence_as(nest, [1, 2])
