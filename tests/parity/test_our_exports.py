"""What we export gives the same answers when Paddle runs it."""

import os
import pickle
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pytest

import piragua as paddle
from parity import our_models
from parity.exporting import TESTS, add_job, run_on_paddle
from parity.harness import fresh_program
from piragua import _core
from piragua.static import InputSpec

IS_FULL = os.environ.get("PIRAGUA_TEST_FULL") == "1"
WAYS = ["executor", "layer", "predictor"]
TEXT = [
    "Tagger",
    "GreedyDecoder",
    "Recurrent",
    "Wrapped",
    "Growing",
    "Encoder",
    "Convolving",
    "Guarded",
    "Nested",
    "Counting",
]
TRAINED = ["Tagger", "Recurrent", "Encoder", "Convolving"]
# Paddle's files lose which loop variables need gradients, so it trains no loop that it has loaded, even its own.
LOOPING = ["Recurrent"]
THEIR_MODELS = ["resnet.resnet18"] + IS_FULL * [
    "resnet.resnext50_32x4d",
    "mobilenetv1.mobilenet_v1",
    "mobilenetv2.mobilenet_v2",
    "mobilenetv3.mobilenet_v3_small",
    "shufflenetv2.shufflenet_v2_x0_25",
    "squeezenet.squeezenet1_1",
    "densenet.densenet121",
    "vgg.vgg11",
    "alexnet.alexnet",
    "googlenet.googlenet",
    "inceptionv3.inception_v3",
]
VISION = [name.partition(".")[2] for name in THEIR_MODELS]


def text_model(name, random):
    feeds = [
        [random.integers(0, our_models.WORDS, (n, steps)), np.arange(steps, steps - n, -1)]
        for n, steps in [(2, 5), (3, 8)]
    ]
    return getattr(our_models, name)(), [InputSpec([None, None], "int64"), InputSpec([None], "int64")], feeds


def save_vision_models(their_folder, folder):
    script = Path(__file__).with_name("save_their_models.py")
    command = [sys.executable, "-m", "piragua", "exec", script, their_folder, folder, *THEIR_MODELS]
    process = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(TESTS)}, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr[-4000:]
    for name in VISION:
        feeds, outputs = pickle.loads((folder / f"{name}.ours").read_bytes())
        add_job(folder / name, WAYS, feeds)
        yield name, types.SimpleNamespace(outputs=outputs)


def call(layer, feeds):
    return paddle.utils.flatten(layer(*map(paddle.to_tensor, feeds)))


def outputs_of(layer, all_feeds):
    with paddle.no_grad():
        return [[output.numpy() for output in call(layer, feeds)] for feeds in all_feeds]


def gradients_of(layer, feeds):
    call(layer, feeds)[0].square().sum().backward()
    return [each.grad.numpy() for each in layer.parameters() if each.grad is not None]


def save_programs(folder):
    """A whole forward program, and one that gives a gradient and draws numbers."""
    feeds = [[np.linspace(-1, 2, 3 * rows, dtype="float32").reshape(rows, 3)] for rows in (2, 5)]
    with fresh_program(paddle):
        x, program = paddle.static.data("x", [-1, 3]), paddle.static.default_main_program()
        x.stop_gradient = False
        y = paddle.tanh(x) * x.sum(0)
        paddle.save(program, folder / "whole.json")
        is_within = paddle._C_ops.truncated_gaussian_random(paddle.shape(x), 0, 1, -1, 1, "float32").abs() <= 1
        text, _ = _core.write_paddles_program(program, [x], [*paddle.static.gradients([y], [x]), is_within])
        (folder / "gradient.json").write_bytes(text)
    expected = {
        "whole": [[np.tanh(x) * x.sum(0)] for (x,) in feeds],
        "gradient": [[x.sum(0) / np.cosh(x) ** 2 + np.tanh(x).sum(0), np.ones_like(x, bool)] for (x,) in feeds],
    }
    for name, outputs in expected.items():
        add_job(folder / name, ["executor"], feeds)
        yield name, types.SimpleNamespace(outputs=outputs)


@pytest.fixture(scope="module")
def exported(paddle_python, tmp_path_factory):
    (their_folder,) = Path(paddle_python).parents[1].glob("lib/python*/site-packages/paddle")
    folder = tmp_path_factory.mktemp("exported")
    models = dict([*save_vision_models(their_folder, folder), *save_programs(folder)])
    for name in TEXT:
        paddle.seed(0)
        layer, specs, feeds = text_model(name, np.random.default_rng(0))
        layer.eval()
        paddle.jit.save(layer, folder / name, specs)
        add_job(folder / name, WAYS + ["training"] * (name in TRAINED and name not in LOOPING), feeds)
        models[name] = types.SimpleNamespace(prefix=folder / name, feeds=feeds, outputs=outputs_of(layer, feeds))
        if name in TRAINED:
            models[name].gradients = gradients_of(layer, feeds[0])
    for name, results in run_on_paddle(paddle_python, folder).items():
        models[name].theirs = results
    return models


def assert_close(runs, expected_runs):
    assert not isinstance(runs, str), runs
    for outputs, expected_outputs in zip(runs, expected_runs, strict=True):
        scale = max(np.abs(each).max() for each in expected_outputs if each.dtype.kind == "f")
        assert scale > 0
        for output, expected in zip(outputs, expected_outputs, strict=True):
            np.testing.assert_allclose(output, expected, rtol=0, atol=1e-4 * scale, strict=True)


def in_order(gradients):
    """Each side lists the parameters in its own order."""
    return sorted(gradients, key=lambda each: (each.shape, round(float(np.abs(each).sum()), 2)))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", [*TEXT, *VISION])
def test_paddle_gives_our_outputs(exported, name, way):
    assert_close(exported[name].theirs[way], exported[name].outputs)


@pytest.mark.parametrize("name", ["whole", "gradient"])
def test_paddle_runs_our_static_programs(exported, name):
    assert_close(exported[name].theirs["executor"], exported[name].outputs)


@pytest.mark.parametrize("name", TEXT)
def test_our_own_import_gives_them_too(exported, name):
    model = exported[name]
    assert_close(outputs_of(paddle.jit.load(model.prefix), model.feeds), model.outputs)


@pytest.mark.parametrize("name", TRAINED)
def test_both_sides_find_our_gradients(exported, name):
    model = exported[name]
    expected = [in_order(model.gradients)]
    loaded = paddle.jit.load(model.prefix)
    loaded.train()
    assert_close([in_order(gradients_of(loaded, model.feeds[0]))], expected)
    if name not in LOOPING:
        theirs = model.theirs["training"]
        assert_close(theirs if isinstance(theirs, str) else [in_order(theirs[0])], expected)
