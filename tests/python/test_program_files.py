"""Whole programs in files."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import piragua as paddle
from piragua import _core, static

SAMPLE = Path(__file__).with_name("samples") / "training_version_1.json"
FEED = {"x": np.linspace(-1, 1, 6, dtype="float32").reshape(2, 3), "trips": np.array(3)}

RESUME = """
import sys
import numpy as np
import piragua as paddle

paddle.enable_static()
prefix, loss = sys.argv[1:]
program, others = paddle.load(prefix + ".json"), paddle.load(prefix + ".others", return_numpy=True)
paddle.static.load(program, prefix)
paddle.set_rng_state(others["random"])
program.lr_scheduler = paddle.optimizer.lr.ExponentialDecay(0.1, 0.5)
program.lr_scheduler.set_state_dict(others["schedule"])
losses = []
for _ in range(3):
    losses += paddle.static.Executor().run(program, others["feed"], [loss])
    program.lr_scheduler.step()
paddle.save({"losses": np.array(losses), **program.state_dict()}, prefix + ".resumed")
"""


def training_program(rate, dropout=0.0):
    x, trips = static.data("x", [-1, 3]), static.data("trips", [], "int64")
    weight = static.create_parameter([3], "float32", "weight", default_initializer=paddle.nn.initializer.Constant(0.5))
    start = paddle.zeros([], "int64")
    _, y = static.nn.while_loop(lambda i, _: i < trips, lambda i, y: [i + 1, y * weight], [start, x])
    loss = paddle.nn.functional.dropout(y, dropout).square().sum()
    paddle.optimizer.Momentum(rate, 0.9).minimize(loss)
    static.Executor().run(static.default_startup_program())
    return static.default_main_program(), loss


def test_training_resumes_bit_for_bit_in_a_new_process(static_mode, tmp_path):
    schedule, executor = paddle.optimizer.lr.ExponentialDecay(0.1, 0.5), static.Executor()
    program, loss = training_program(schedule, dropout=0.3)
    losses = []
    for step in range(5):
        if step == 2:
            static.save(program, tmp_path / "run")
            others = {"random": paddle.get_rng_state(), "schedule": schedule.state_dict(), "feed": FEED}
            paddle.save(others, tmp_path / "run.others")
        losses += executor.run(program, FEED, [loss])
        schedule.step()
    subprocess.run([sys.executable, "-c", RESUME, tmp_path / "run", loss.name], check=True)
    resumed = paddle.load(tmp_path / "run.resumed", return_numpy=True)
    assert len(set(map(float, losses))) == 5
    assert resumed.pop("losses").tolist() == np.array(losses[2:]).tolist()
    assert {name: each.tolist() for name, each in resumed.items()} == {
        name: each.tolist() for name, each in program.state_dict().items()
    }


def test_a_file_of_version_1_still_trains(static_mode):
    program = paddle.load(SAMPLE)
    for name, value in {"weight": [0.5] * 3, "weight_velocity_0": [0] * 3, "learning_rate_0": 0.1}.items():
        static.global_scope().set(name, _core.from_numpy(np.array(value, "float32")))
    with pytest.warns(UserWarning, match="learning_rate_0 keeps its saved value"):
        (loss,) = static.Executor().run(program, FEED, ["loss"])
    squares = np.square(FEED["x"]).sum(0)
    np.testing.assert_allclose(loss, squares.sum() * 0.5**6, rtol=1e-6)
    np.testing.assert_allclose(program.state_dict()["weight"], 0.5 - 0.1 * squares * 6 * 0.5**5, rtol=1e-6)


def test_a_program_keeps_its_marks_roles_and_names(static_mode):
    program, loss = training_program(paddle.optimizer.lr.ExponentialDecay(0.1, 0.5))
    program.find("weight").optimize_attr = {"learning_rate": 0.25}
    first, second = io.BytesIO(), io.BytesIO()
    paddle.save(program, first)
    loaded = static.deserialize_program(first.getvalue())
    paddle.save(loaded, second)
    assert first.getvalue() == second.getvalue()
    assert list(json.loads(first.getvalue())) == ["piragua_program"]
    assert loaded.find("weight").optimize_attr == {"learning_rate": 0.25}
    assert not loaded.find(loss.name).stop_gradient
    assert loaded.clone(for_test=True).num_ops() == program.clone(for_test=True).num_ops() < loaded.num_ops()
    assert list(loaded.state_dict("param")) == list(program.state_dict("param"))


def test_a_made_up_name_is_not_given_out_again(static_mode):
    taken = static.data("x", [1]).id + 3
    static.Program.parse(f'program() {{ %0 = data(name="y", shape=[], dtype=int64) : int64[] <"_value_{taken}"> }}')
    assert static.data("z", [1]).id > taken


def test_a_forward_program_is_also_written_in_paddles_ops(static_mode, tmp_path):
    y = (static.data("x", [-1, 3]) * 2).sum()
    paddle.save(static.default_main_program(), tmp_path / "forward.pdmodel")
    whole = json.loads((tmp_path / "forward.pdmodel").read_text())
    assert list(whole) == ["base_code", "program", "piragua_program"]
    (tmp_path / "theirs").write_text(json.dumps({key: whole[key] for key in ("base_code", "program")}))
    feed, executor = {"x": np.ones((2, 3), "float32")}, static.Executor()
    assert executor.run(paddle.load(tmp_path / "forward.pdmodel"), feed, [y.name]) == [12]
    assert executor.run(paddle.load(tmp_path / "theirs"), feed, ["fetch_name_0"]) == [12]
    program, _, fetches = static.load_inference_model(tmp_path / "forward.pdmodel", executor)
    assert executor.run(program, feed, fetches) == [12]


def test_a_file_that_was_laid_out_anew_reads_the_same(static_mode, tmp_path):
    text = json.dumps(json.loads(SAMPLE.read_text()), indent=4, sort_keys=True).replace("\n", "\r\n")
    (tmp_path / "程序 1.json").write_bytes(text.encode("utf-8-sig"))
    assert str(paddle.load(tmp_path / "程序 1.json")) == str(paddle.load(SAMPLE))


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[:-200], "cut short"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "version is 2, and this release reads up to 1"),
        (lambda text: text.replace('"version": 1', '"version": "1"'), "no format version"),
        (lambda text: text.replace("multiply", "divide"), "checksum"),
        (lambda text: text.replace('"blocked"', '"other"'), "lacks 'blocked'"),
        (lambda text: '{"piragua_program": ' + "[" * 200_000, "cut short or damaged"),
        (lambda text: '{"epoch": {"piragua_program": 1}}', "no program"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, damage, words):
    (tmp_path / "bad.json").write_text(damage(SAMPLE.read_text()))
    with pytest.raises(ValueError, match=f"bad.json: .*{words}"):
        paddle.load(tmp_path / "bad.json")


def test_an_inference_model_passes_through_bytes(static_mode, tmp_path):
    x, executor = static.data("x", [-1, 3]), static.Executor()
    y = static.nn.fc(x, 2)
    paddle.optimizer.Adam().minimize(y.sum())
    executor.run(static.default_startup_program())
    static.save_inference_model(tmp_path / "model", [x], [y], executor)
    text, weights = static.serialize_program([x], [y]), static.serialize_persistables([x], [y], executor)
    assert text == static.load_from_file(tmp_path / "model.json")
    static.save_to_file(tmp_path / "weights", weights)
    assert static.load_from_file(tmp_path / "weights") == (tmp_path / "model.pdiparams").read_bytes()
    saved = paddle.load(tmp_path / "model", return_numpy=True)
    bias, weight = (saved[name] for name in sorted(saved))
    with static.scope_guard(static.Scope()):
        program = static.deserialize_program(text)
        for wrong, words in ((weights[:-1], "cut short"), (weights * 2, "more than the 2 tensors")):
            with pytest.raises(ValueError, match=words):
                static.deserialize_persistables(program, wrong, executor)
        assert static.global_scope().names() == []
        static.deserialize_persistables(program, weights, executor)
        (result,) = executor.run(program, {"x": FEED["x"]}, ["fetch_name_0"])
    np.testing.assert_allclose(result, FEED["x"] @ weight + bias, rtol=1e-5, atol=1e-6)
