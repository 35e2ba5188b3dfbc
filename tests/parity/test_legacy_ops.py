"""Each legacy op gives Paddle's result, both when we run it and when Paddle runs our conversion of it."""

import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest

import piragua
from formats.legacy_programs import BUILDERS, built
from parity.legacy_ops import NAMED_CALLS
from piragua import _core


def ask_paddle(paddle_python, action, folder):
    settings = {"PYTHONPATH": str(Path(__file__).parents[1]), "FLAGS_enable_pir_api": str(int(action == "run"))}
    command = [paddle_python, "-m", "parity.legacy_runs", action, folder]
    process = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, errors="replace")
    assert process.returncode == 0, process.stderr[-4000:]
    return pickle.loads((folder / action).read_bytes())


def model_at(prefix):
    return _core.SavedModel.parse(prefix.with_suffix(".pdmodel").read_bytes(), b"")


def assert_same(found, expected):
    for results in (expected, found):
        assert not isinstance(results, str), f"Paddle fails: {results}"
    for array, wanted in zip(found, expected, strict=True):
        assert (array.dtype, array.shape) == (wanted.dtype, wanted.shape)
        np.testing.assert_allclose(array, wanted, rtol=1e-5, atol=1e-5)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("legacy")


@pytest.fixture(scope="module")
def expected(paddle_python, folder):
    results = ask_paddle(paddle_python, "write", folder)
    for name in BUILDERS:
        program = built(name)
        (folder / f"{name}.pdmodel").write_bytes(bytes(program))
        (folder / f"{name}.feeds").write_bytes(pickle.dumps(program.feeds))
        results[name] = program.expected
    return results


@pytest.fixture(scope="module")
def converted_on_paddle(paddle_python, folder, expected):
    for name, results in expected.items():
        if not isinstance(results, str):
            model_at(folder / name).write(bytes(folder / name))
    return ask_paddle(paddle_python, "run", folder)


@pytest.mark.parametrize("name", NAMED_CALLS)
def test_we_run_it_as_paddle_does(folder, expected, name):
    assert not isinstance(expected[name], str), expected[name]
    feeds = pickle.loads((folder / f"{name}.feeds").read_bytes())
    found = _core.Predictor(model_at(folder / name)).run({key: piragua.to_tensor(fed) for key, fed in feeds.items()})
    assert_same([tensor.numpy() for tensor in found], expected[name])


@pytest.mark.parametrize("name", [*NAMED_CALLS, *BUILDERS])
def test_paddle_runs_our_conversion(expected, converted_on_paddle, name):
    assert_same(converted_on_paddle.get(name), expected[name])
