import inspect
import json

import numpy as np
import pytest

import piragua as paddle
from piragua import _core, profiler, static


def this_line():
    return inspect.currentframe().f_back.f_lineno


def traces_in(folder):
    return [json.loads(path.read_text())["traceEvents"] for path in sorted(folder.iterdir())]


def profile(folder, function):
    """The spans of the one trace."""
    with profiler.Profiler(on_trace_ready=profiler.export_chrome_tracing(str(folder))):
        function()
    (events,) = traces_in(folder)
    return [event for event in events if event["ph"] == "X"]


def sources(events, kind="kernel"):
    return {(each["name"], each["args"]["file"], each["args"]["line"]) for each in events if each["cat"] == kind}


FIRST_LINE = this_line() + 4


def model(x):
    y = x @ x
    return paddle.nn.functional.softmax(y)


EXPECTED = {("matmul", __file__, FIRST_LINE), ("softmax", __file__, FIRST_LINE + 1)}


def test_every_eager_kernel_has_its_op_and_line(tmp_path):
    x = paddle.ones([32, 32])
    before = _core.counters()["kernels_launched"]
    events = profile(tmp_path, lambda: model(x))
    assert sources(events) == EXPECTED
    assert sum(each["cat"] == "kernel" for each in events) == _core.counters()["kernels_launched"] - before
    model(x)
    assert _core.take_recorded_steps() == ([], 0)


def test_static_and_traced_kernels_have_the_lines_that_built_them(tmp_path):
    traced, x = paddle.jit.to_static(model, full_graph=True), paddle.ones([32, 32])
    traced(x)
    assert sources(profile(tmp_path / "traced", lambda: traced(x))) == EXPECTED
    paddle.enable_static()
    result, feed = model(static.data("x", [32, 32])), {"x": np.ones([32, 32], "float32")}
    assert sources(profile(tmp_path / "static", lambda: static.Executor().run(None, feed, [result]))) == EXPECTED


def test_a_native_loop_is_one_event(tmp_path):
    paddle.enable_static()
    (count,) = static.nn.while_loop(lambda i: i < 1000, lambda i: [i + 1], [static.data("i", [], "int64")])
    line = this_line() - 1
    events = profile(tmp_path, lambda: static.Executor().run(None, {"i": np.array(0)}, [count]))
    assert sources(events, "loop") == {("while", __file__, line)}
    assert len(events) < 10


def test_users_text_stays_text(tmp_path):
    name, file = 'a "span"\\\n</script>é', 'odd "name\udcff.py'
    x = paddle.ones([32, 32])
    run = profiler.RecordEvent(name)(lambda: exec(compile("x @ x", file, "exec"), {"x": x}))
    _, span, kernel = profile(tmp_path, run)
    assert (span["name"], kernel["args"]["file"]) == (name, file)
    assert span["ts"] <= kernel["ts"] <= span["ts"] + span["dur"]


@pytest.mark.parametrize(
    ("scheduler", "expected"),
    [
        ((2, 4), [[2, 3]]),
        (None, [list(range(10))]),
        (profiler.make_scheduler(closed=1, ready=1, record=2, repeat=2, skip_first=1), [[3, 4], [7, 8]]),
    ],
)
def test_the_scheduler_picks_the_steps(tmp_path, scheduler, expected):
    with profiler.Profiler(
        scheduler=scheduler, on_trace_ready=profiler.export_chrome_tracing(str(tmp_path))
    ) as session:
        for _ in range(9):
            session.step()
    found = [[each["name"] for each in trace if each["ph"] == "X"] for trace in traces_in(tmp_path)]
    assert found == [[f"ProfileStep#{step}" for step in steps] for steps in expected]


def test_summary_and_step_info(capsys):
    x = paddle.ones([32, 32])
    with profiler.Profiler(on_trace_ready=lambda _: None, profile_memory=True) as session:
        for _ in range(3):
            with profiler.RecordEvent("forward\x1b"):
                model(x)
            session.step(num_samples=32)
        assert session.step_info("images").endswith(" images/s")
        assert session.step_info() == ""
    session.summary(time_unit="us")
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["matmul", f"{__file__}:{FIRST_LINE}", "3"] in [row[:3] for row in rows]
    assert ["forward\\x1b", "3"] in [row[:2] for row in rows]
    assert rows[-1][:2] == ["Most", "memory"]


def test_a_timer_writes_nothing_and_two_profilers_cannot_record(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with profiler.Profiler(timer_only=True) as timer:
        timer.step()
        assert timer.step_info().endswith(" steps/s")
    assert not list(tmp_path.iterdir())
    with profiler.Profiler(), pytest.raises(RuntimeError, match="another Profiler"):
        profiler.Profiler().start()
    assert len(traces_in(tmp_path / "profiler_log")) == 1
