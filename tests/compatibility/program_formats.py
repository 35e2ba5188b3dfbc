"""The formats that hold programs, and the tools' outputs. Each class writes files, and checks those of any release."""

import json
import tempfile
from pathlib import Path

import numpy as np

import piragua as paddle
from piragua import cli, inference, static

from .checkpoint_formats import BIAS, WEIGHT, X, linear

Y = X @ WEIGHT + BIAS


def predict(model, **feeds):
    predictor = inference.create_predictor(inference.Config(str(model)))
    assert sorted(predictor.get_input_names()) == sorted(feeds)
    for name, array in feeds.items():
        predictor.get_input_handle(name).copy_from_cpu(np.asarray(array))
    predictor.run()
    return [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]


def assert_close(found, expected):
    for each, wanted in zip(found, expected, strict=True):
        assert list(each.shape) == list(np.shape(wanted))
        np.testing.assert_allclose(each, wanted, rtol=1e-5, atol=1e-6)


def static_linear(x):
    attributes = [
        paddle.ParamAttr(name, paddle.nn.initializer.Assign(start)) for name, start in (("w", WEIGHT), ("b", BIAS))
    ]
    return static.nn.fc(x, 2, 1, *attributes)


def looping_program():
    """A loop that fills a tensor array, and a branch."""
    paddle.enable_static()
    x, trips = static.data("x", [-1, 3]), static.data("trips", [], "int64")
    history = paddle.tensor.create_array("float32")

    def body(trip, y):
        paddle.tensor.array_write(y, trip, history)
        return trip + 1, paddle.tanh(y) * 1.5

    _, y = static.nn.while_loop(lambda trip, _: trip < trips, body, [paddle.zeros([], "int64"), static_linear(x)])
    outputs = [static.nn.cond(trips > 2, lambda: y[:, ::-1], lambda: -y), paddle.stack(history).mean(0)]
    outputs[0].name, outputs[1].name = "last", "mean"
    static.Executor().run(static.default_startup_program())
    return [x, trips], outputs


def assert_loops(run):
    for trips, rows in ((2, 4), (3, 1)):
        history = [Y[:rows]]
        for _ in range(trips):
            history.append(np.tanh(history[-1]) * 1.5)
        last = history.pop()
        expected = [last[:, ::-1] if trips > 2 else -last, np.mean(history, 0)]
        assert_close(run({"x": X[:rows], "trips": np.array(trips)}), expected)


def run_with_weights(program, fetches):
    for name, array in (("w", WEIGHT), ("b", BIAS)):
        static.global_scope().set(name, paddle._core.from_numpy(array))
    return lambda feed: static.Executor().run(program, feed, fetches)


class InferenceModel:
    def write(self, folder):
        static.save_inference_model(folder / "model", *looping_program(), static.Executor())

    def check(self, folder):
        assert_loops(lambda feed: predict(folder, **feed))
        paddle.enable_static()
        program, _, fetches = static.load_inference_model(folder / "model", static.Executor())
        assert_loops(lambda feed: static.Executor().run(program, feed, fetches))


class _TwoMethods(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = linear()

    @paddle.jit.to_static(input_spec=[static.InputSpec([None, 3], name="x")])
    def forward(self, x):
        y = self.linear(x)
        return y * 2 if x.sum() > -1 else y

    @paddle.jit.to_static(input_spec=[static.InputSpec([None, 3], name="x")])
    def best(self, x):
        return self.linear(x).argmax(1)


class SavedLayer:
    """`jit.save`, with the files of a second method."""

    def write(self, folder):
        paddle.jit.save(_TwoMethods(), folder / "layer")

    def check(self, folder):
        layer, x = paddle.jit.load(folder / "layer"), paddle.to_tensor(X)
        assert_close([layer(x), layer(x[:1]), layer.best(x)], [Y * 2, Y[:1], Y.argmax(1)])
        assert_close(predict(folder / "layer.json", x=X), [Y * 2])
        layer(x).sum().backward()
        gradients = sorted((parameter.grad for parameter in layer.parameters()), key=lambda each: each.ndim)
        assert_close(gradients, [[8, 8], X.T @ np.full((4, 2), 2)])


class ConvertedModel:
    def write(self, folder):
        from formats.legacy_programs import Program

        legacy = Program()
        legacy.fetch(legacy.op("scale", [-1, 3], X=legacy.feed(X, [-1, 3]), scale=2.0, bias=1.0), X * 2 + 1)
        with tempfile.TemporaryDirectory() as scratch:
            (source := Path(scratch, "model.pdmodel")).write_bytes(bytes(legacy))
            assert cli.main(["convert", str(source), "--output", str(folder)]) == 0

    def check(self, folder):
        assert_close(predict(folder, v1=X), [X * 2 + 1])


class ForwardProgram:
    """Our own text, beside Paddle's ops."""

    def write(self, folder):
        looping_program()
        paddle.save(static.default_main_program(), folder / "program.json")

    def check(self, folder):
        paddle.enable_static()
        assert_loops(run_with_weights(paddle.load(folder / "program.json"), ["last", "mean"]))


class ProgramText:
    def write(self, folder):
        looping_program()
        (folder / "program.txt").write_text(str(static.default_main_program()), encoding="utf-8")

    def check(self, folder):
        paddle.enable_static()
        program = static.Program.parse((folder / "program.txt").read_text(encoding="utf-8"))
        assert_loops(run_with_weights(program, ["last", "mean"]))


class TrainingProgram:
    """`static.save` after two steps, and the startup program."""

    def _build(self):
        _, outputs = looping_program()
        loss = outputs[0].square().sum() + outputs[1].sum()
        loss.name = "loss"
        paddle.optimizer.AdamW(0.05, grad_clip=paddle.nn.ClipGradByGlobalNorm(1.0)).minimize(loss)
        static.Executor().run(static.default_startup_program())
        return static.default_main_program()

    def _losses(self, program, steps):
        return [static.Executor().run(program, {"x": X, "trips": np.array(3)}, ["loss"])[0] for _ in range(steps)]

    def write(self, folder):
        self._losses(program := self._build(), 2)
        static.save(program, folder / "run")
        paddle.save(static.default_startup_program(), folder / "startup.json")

    def check(self, folder):
        expected = self._losses(self._build(), 5)
        program = paddle.load(folder / "run.json")
        with static.scope_guard(static.Scope()):
            static.load(program, folder / "run")
            assert_close(self._losses(program, 3), expected[2:])
        with static.scope_guard(static.Scope()):
            static.Executor().run(paddle.load(folder / "startup.json"))
            assert_close(self._losses(program, 3), expected[:3])


class RunOutputs:
    def write(self, folder):
        with tempfile.TemporaryDirectory() as scratch:
            paddle.jit.save(linear(), f"{scratch}/model", [static.InputSpec([None, 3], name="x")])
            np.save(f"{scratch}/x.npy", X)
            assert cli.main(["run", scratch, "--input", f"x={scratch}/x.npy", "--output", f"{folder}/out.npz"]) == 0

    def check(self, folder):
        with np.load(folder / "out.npz") as outputs:
            assert_close([outputs["fetch_name_0"]], [Y])


class ChromeTrace:
    def write(self, folder):
        with paddle.profiler.Profiler(on_trace_ready=lambda _: None, profile_memory=True) as profiler:
            # Under a name of its own, so that the trace holds no path.
            exec(compile("x @ x.T", "train.py", "exec"), {"x": paddle.to_tensor(X)})
            profiler.step()
        profiler.export(str(folder / "trace.json"))

    def check(self, folder):
        events = json.loads((folder / "trace.json").read_text())["traceEvents"]
        (product,) = [event for event in events if event["name"] == "matmul" and event["cat"] == "kernel"]
        assert (product["ph"], product["args"]) == ("X", {"op": "matmul", "file": "train.py", "line": 1})
        assert {"ts", "dur", "pid", "tid"} <= set(product)
        assert any(event["ph"] == "C" and "bytes" in event["args"] for event in events)
