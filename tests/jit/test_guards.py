"""A stale trace is never reused, and what cannot be captured runs eagerly."""

import copy
import functools
import gc
import importlib.util
import inspect
import threading
import types
import weakref

import numpy as np
import pytest

import piragua as paddle
from jit.comparing import assert_same, tensor
from piragua import _core
from piragua.jit import CaptureError, to_static
from piragua.static import InputSpec

SCALE = 2.0
CALLS = 0


class Scaled(paddle.nn.Layer):
    offset = 0.0

    def __init__(self):
        super().__init__()
        self.body = paddle.nn.Sequential(paddle.nn.Linear(2, 2), paddle.nn.LeakyReLU(0.1))
        self.options = types.SimpleNamespace(factors=[1.0])
        self.table = np.ones(2, np.float32)
        self.unused = 0

    @property
    def factor(self):
        return sum(self.options.factors) * SCALE

    def forward(self, x, power=1):
        y = self.body(x) * self.factor * paddle.to_tensor(self.table) + self.offset
        return (y if self.training else -y) ** power + getattr(self, "extra", 0)


def test_every_change_is_followed(monkeypatch):
    model, x = Scaled(), tensor([[1.0, -2.0], [-1.0, 2.0]])
    compiled = to_static(model.forward)
    changes = [
        model.eval,
        lambda: monkeypatch.setitem(globals(), "SCALE", 3.0),
        lambda: monkeypatch.setattr(Scaled, "offset", 1.0),
        lambda: setattr(model, "offset", 2.0),
        lambda: setattr(model, "extra", 5.0),
        lambda: model.options.factors.append(0.5),
        lambda: model.table.fill(2),
        lambda: setattr(model.body[1], "_negative_slope", 0.7),
        lambda: model.body.append(paddle.nn.Softsign()),
        lambda: setattr(model.body[0], "bias", paddle.create_parameter([2], "float32")),
        lambda: model.body[0].register_forward_pre_hook(lambda layer, inputs: inputs[0] + 1),
        lambda: model.body[0].weight.set_value(np.eye(2, dtype=np.float32)),
    ]
    before = compiled(x)
    for change in changes:
        change()
        assert not paddle.allclose(model(x), before)
        assert_same(compiled(x), model(x))
        before = compiled(x)
    assert compiled.trace_count == len(changes)
    assert_same(compiled(x, power=2), model(x, power=2))


def test_what_is_not_read_or_is_equal_traces_nothing():
    model, x = to_static(Scaled()), tensor([[1.0, -2.0]])
    for step in range(3):
        model.unused, model.offset = step, float("0.5")
        model.train()(x)
        model.eval()(x)
    assert model.forward.trace_count == 2


def test_closure_cells_and_python_arguments_are_followed():
    shift = 1

    @to_static
    def function(x, how):
        return x * how["factor"] + shift

    x = tensor([1.0])
    assert float(function(x, {"factor": 2})) == 3
    shift = tensor([5.0])
    assert float(function(x, {"factor": 2})) == 7
    shift = tensor([6.0])
    assert (float(function(x, {"factor": 2})), function.trace_count) == (8, 2)
    assert float(function(x, {"factor": 3})) == 9
    assert float(function(np.array([2.0], np.float32), how={"factor": tensor([2.0])})) == 10


def test_special_methods_and_cached_functions_are_followed(monkeypatch):
    class Box:
        def __getitem__(self, x):
            return x * SCALE

    ones = functools.cache(lambda count: paddle.ones([count]))
    compiled = to_static(lambda x: Box()[x] + ones(1))
    assert float(compiled(tensor([1]))) == 3
    monkeypatch.setitem(globals(), "SCALE", 5.0)
    assert (float(compiled(tensor([1]))), float(ones(1))) == (6, 1)


def test_a_stream_of_data_is_not_frozen_into_a_trace():
    compiled, numbers = to_static(lambda x, stream: x + next(stream)), iter(range(5))
    with pytest.warns(UserWarning, match="something else each time"):
        assert_same([compiled(np.zeros((), np.float32), numbers) for _ in range(2)], [tensor(0), tensor(1)])


def test_assignments_and_prints_happen_on_every_call(capsys, monkeypatch):
    class Running(paddle.nn.Layer):
        def __init__(self):
            super().__init__()
            self.total, self.best = paddle.zeros([]), paddle.zeros([])

        @to_static(full_graph=True)
        def forward(self, x):
            global CALLS
            CALLS = CALLS + 1
            self.total = self.total + x
            if x > self.best:
                self.best = x
            print("total", float(self.total))

    monkeypatch.setitem(globals(), "CALLS", tensor(0))
    model = Running()
    for x in (2, 5, 3):
        model(tensor(x))
    assert (float(model.total), float(model.best), float(CALLS), model.forward.trace_count) == (10, 5, 3, 1)
    assert capsys.readouterr().out == "total 2.0\ntotal 7.0\ntotal 10.0\n"


def test_a_new_batch_size_compiles_nothing():
    model = paddle.nn.Sequential(paddle.nn.Linear(4, 8), paddle.nn.ReLU())
    to_static(model, [InputSpec([None, 4])])
    model(paddle.ones([3, 4])).backward()
    model(paddle.ones([3, 4])).backward()
    inputs = [paddle.ones([batch, 4]) for batch in (5, 64, 257)]
    before = _core.counters()
    for x in inputs:
        model(x).backward()
    assert _core.counters()["programs_compiled"] == before["programs_compiled"]
    # A device has a few forms of a kernel, for small and large sizes.
    if _core.current_device() is None:
        for counter in ("kernels_compiled", "kernels_loaded"):
            assert _core.counters()[counter] == before[counter]
    assert model.forward.trace_count == 1


def through_numpy(x, log):
    return x * float(np.sum(x.numpy()))  # here


def random_factor(x, log):
    return x * (np.random.default_rng().random() > -1) * 3  # here


def changes_a_list(x, log):
    log.entries.append(1)  # here
    return x * 3


def differs_in_type(x, log):
    y = x * 3 if x.sum() > 0 else None  # here
    return y


def spoils_a_variable(x, log):
    y = None
    if x.sum() > 0:
        y = x * 3
    return y  # here


@pytest.mark.parametrize("function", [through_numpy, random_factor, changes_a_list, differs_in_type, spoils_a_variable])
def test_what_cannot_be_captured_runs_eagerly_with_one_warning(function):
    lines, first = inspect.getsourcelines(function)
    line = first + next(index for index, text in enumerate(lines) if "# here" in text)
    compiled, x, log = to_static(function), tensor([1.0, 2.0]), types.SimpleNamespace(entries=[])
    with pytest.warns(UserWarning, match=f"test_guards.py:{line}: ") as caught:
        results = [compiled(x, log) for _ in range(3)]
    assert [(each.filename, each.lineno) for each in caught] == [(__file__, line)]
    assert_same(results, [x * 3] * 3)
    assert len(log.entries) == (3 if function is changes_a_list else 0)
    with pytest.raises(CaptureError, match=f"test_guards.py:{line}: "):
        to_static(function, full_graph=True)(x, log)


def test_a_counter_in_python_stays_right_and_ends_the_tracing():
    state = types.SimpleNamespace(count=0)

    @to_static
    def count(x):
        state.count += 1
        return x + state.count

    with pytest.warns(UserWarning, match="changes with every call"):
        assert [int(count(tensor(0))) for _ in range(12)] == list(range(1, 13))
    assert count.trace_count == 8


def test_a_fault_of_the_function_is_raised_as_it_is():
    with pytest.raises(ValueError, match="matmul"):
        to_static(lambda x: x @ x)(paddle.ones([2, 3]))
    assert paddle.in_dynamic_mode()
    assert paddle.ones([2]).numpy().sum() == 2


def test_not_to_static_is_traced_but_not_rewritten():
    options = types.SimpleNamespace(factor=2)

    @paddle.jit.not_to_static
    def helper(x, branches):
        return -x if branches and x.sum() > 0 else x * options.factor

    compiled, x = to_static(lambda x, branches: helper(x, branches) + 1), tensor([1.0])
    assert float(compiled(x, False)) == 3
    options.factor = 3
    assert float(compiled(x, False)) == 4
    with pytest.warns(UserWarning, match="needs the contents"):
        assert float(compiled(x, True)) == 0


def test_ignored_modules_and_the_switch(monkeypatch):
    compiled = to_static(lambda x: paddle.in_dynamic_mode())
    monkeypatch.setattr(paddle.jit.StaticFunction, "is_enabled", True)
    assert not compiled(1)
    paddle.jit.enable_to_static(False)
    assert compiled(1)
    paddle.jit.enable_to_static(True)
    monkeypatch.setattr(paddle.jit.source, "ignored_modules", set())
    paddle.jit.ignore_module([inspect.getmodule(Scaled)])
    with pytest.raises(CaptureError, match="needs the contents"):
        to_static(lambda x: x if x > 0 else -x, full_graph=True)(tensor(1))


def test_a_file_that_changed_since_its_import_is_not_believed(tmp_path):
    path = tmp_path / "edited.py"
    path.write_text("def f(x):\n    return x + 1\n")
    spec = importlib.util.spec_from_file_location("edited", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    path.write_text("def f(x):\n    return x - 1\n")
    assert float(to_static(module.f)(tensor(1))) == 2


def test_other_threads_stay_eager():
    seen = []

    @paddle.jit.not_to_static
    def elsewhere():
        thread = threading.Thread(target=lambda: seen.append(float((paddle.ones([2]) + 1).sum())))
        thread.start()
        thread.join()
        # pytest rewrites an assert to use its session, all of which the trace would have to guard.
        if seen.pop() != 4:
            raise AssertionError("the other thread computed something else")

    assert float(to_static(lambda x: elsewhere() or x + 1, full_graph=True)(tensor(1))) == 2


def test_a_copy_has_its_own_traces_and_a_layer_can_be_freed():
    model, x = to_static(Scaled()), tensor([[1.0, 2.0]])
    first = model(x).detach()
    twin = copy.deepcopy(model)
    twin.offset = 1.0
    assert_same([twin(x), model(x)], [first + 1, first])
    reference = weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None


def test_the_program_for_input_specs():
    model = to_static(paddle.nn.Linear(3, 2), [InputSpec([None, 3], name="x")])
    concrete = model.forward.concrete_program
    assert [each.shape for each in (*concrete.inputs, *concrete.outputs)] == [[-1, 3], [-1, 2]]
    feed = {value.name: eager for eager, value in concrete.parameters} | {concrete.inputs[0].name: paddle.ones([4, 3])}
    expected = model(paddle.ones([4, 3])).numpy()
    paddle.enable_static()
    np.testing.assert_allclose(paddle.static.Executor().run(concrete.main_program, feed, concrete.outputs)[0], expected)


def test_input_spec():
    spec = InputSpec([None, 3], "int64", "ids")
    assert repr(spec) == "InputSpec(shape=(-1, 3), dtype=paddle.int64, name=ids, stop_gradient=False)"
    assert spec.unbatch().batch(4) == InputSpec.from_numpy(np.zeros((4, 3), np.int64), "ids")
    with pytest.raises(ValueError, match="from -1 up"):
        InputSpec([-2])
