"""Runs one Python block of the manual, whose code comes on the standard input: `python -m manual.scenes PAGE LINE`.

A block that speaks of the reader's own things has a scene, which is a generator. It yields those things, is sent the
block's variables, and checks them. A block has its own imports, unless an earlier one of its page shows them.
"""

import sys
from pathlib import Path

import numpy as np

import piragua as paddle

_SCENES = {}


def scene(page, words):
    """For the block of that page that holds these words."""
    return lambda function: _SCENES.setdefault((page, words), function)


def scene_for(page, code):
    return next((function for (name, words), function in _SCENES.items() if name == page and words in code), None)


def unused_scenes(blocks):
    used = {scene_for(block.page.name, block.code) for block in blocks}
    return [key for key, function in _SCENES.items() if function not in used]


def save_detector(folder):
    """A tiny model with the name, the input and the output of PaddleOCR's."""
    layer = paddle.nn.Sequential(paddle.nn.Conv2D(3, 1, 1), paddle.nn.Sigmoid())
    images = paddle.static.InputSpec([None, 3, None, None], name="x")
    paddle.jit.save(layer, folder / "PP-OCRv5_mobile_det/inference", [images])
    return layer


def _dataset():
    return paddle.io.TensorDataset([paddle.randn([64, 4]), paddle.randint(0, 2, [64])])


def _training(inputs=4):
    model = paddle.nn.Linear(inputs, 2)
    scheduler = paddle.optimizer.lr.ExponentialDecay(0.001, 0.9)
    return {
        "model": model,
        "scheduler": scheduler,
        "optimizer": paddle.optimizer.AdamW(scheduler, parameters=model.parameters()),
    }


@scene("README.md", "mse_loss")
def _first_screen():
    after = yield {}
    x, y = np.c_[after["x"].numpy(), np.ones(32)], after["y"].numpy()
    assert after["loss"].item() < 1.5 * np.linalg.lstsq(x, y)[1][0] / 32


@scene("control-flow.md", "# 2 and 0.25")
def _square_root():
    after = yield {}
    found = paddle.static.Executor().run(feed={"x": 4.0}, fetch_list=[after["root"], after["slope"]])
    np.testing.assert_allclose(found, [2, 0.25])


@scene("devices.md", "# Place(opencl:0) Place(cpu)")
def _places():
    gradient = (yield {})["layer"].weight.grad
    assert f"{gradient.place} {gradient.cpu().place}" == "Place(opencl:0) Place(cpu)"


@scene("to-static.md", "def step")
def _whole_step():
    given = _training(784)
    step = (yield given)["step"]
    x, y = paddle.randn([8, 784]), paddle.randint(0, 2, [8])
    first, _, last = (step(x[:rows], y[:rows]).item() for rows in (8, 5, 8))
    assert last < first
    assert (step.trace_count, given["scheduler"].last_epoch) == (1, 3)


@scene("distributed.md", "make_network()")
def _data_parallel():
    network = paddle.nn.Linear(4, 2)
    before = network.weight.numpy()
    after = yield {"make_network": lambda: network, "dataset": _dataset()}
    assert after["step"].trace_count == 1
    assert (network.weight.numpy() != before).all()


@scene("distributed.md", "fleet.init")
def _fleet():
    given = _training()
    before, after = given["model"].weight.numpy(), (yield given)
    after["model"](paddle.ones([1, 4])).sum().backward()
    after["optimizer"].step()
    assert (given["model"].weight.numpy() < before).all()


@scene("distributed.md", 'paddle.save(state, "checkpoint")')
def _checkpoint():
    # The page's first block has imported these.
    yield _training() | {"epoch": 3, "paddle": paddle, "dist": paddle.distributed}
    assert list(paddle.load("checkpoint")) == ["model", "optimizer", "epoch"]


@scene("saved-models.md", "create_predictor")
def _predictor():
    layer, images = save_detector(Path()), paddle.rand([1, 3, 8, 8])
    after = yield {"images": images.numpy()}
    np.testing.assert_allclose(after["found"], layer(images), rtol=1e-5)


@scene("saved-models.md", "saved_rng_state")
def _resuming():
    paddle.enable_static()
    static, feed = paddle.static, {"x": np.ones((8, 3), "float32")}
    loss = paddle.nn.functional.dropout(static.nn.fc(static.data("x", [-1, 3]), 2)).square().sum()
    paddle.optimizer.Adam().minimize(loss)
    static.Executor().run(static.default_startup_program())
    static.save(loss.program, "run")
    given = {"prefix": "run", "saved_rng_state": paddle.get_rng_state()}
    expected = static.Executor().run(loss.program, feed, [loss])
    paddle.disable_static()
    with static.scope_guard(static.Scope()):
        program = (yield given)["program"]
        assert static.Executor().run(program, feed, [loss.name]) == expected


def main(page, line):
    paddle.seed(0)
    np.random.seed(0)
    code = sys.stdin.read()
    play = (scene_for(Path(page).name, code) or (lambda: (yield {})))()
    variables = {"__name__": "__main__", **next(play)}
    # `to_static` reads the source. The blank lines give errors the page's line numbers.
    (script := Path(Path(page).stem + ".py").absolute()).write_text("\n" * (int(line) - 1) + code, encoding="utf-8")
    exec(compile(script.read_text(encoding="utf-8"), str(script), "exec"), variables)
    try:
        play.send(variables)
    except StopIteration:
        return
    raise AssertionError("a scene must yield once")


if __name__ == "__main__":
    main(*sys.argv[1:])
