import numpy as np
import pytest
from numpy.testing import assert_allclose

import piragua as paddle
from piragua import nn, static
from piragua.nn.initializer import Constant

pytestmark = pytest.mark.usefixtures("static_mode")


def op_names(program):
    return [op.name() for op in program.global_block().ops]


def test_modes():
    assert paddle.framework.in_pir_mode() and not paddle.in_dynamic_mode()
    paddle.disable_static()
    assert paddle.framework.in_dynamic_or_pir_mode() and not paddle.framework.in_pir_mode()
    with paddle.pir_utils.IrGuard():
        assert isinstance(paddle.ones([1]), paddle.pir.Value)
    assert isinstance(paddle.ones([1]), paddle.Tensor)
    with pytest.raises(AssertionError, match="enable_static"):
        static.data("x", [1])


def test_a_decorated_test_gets_static_mode_and_its_own_program():
    paddle.disable_static()
    program = paddle.pir_utils.test_with_pir_api(lambda: static.data("x", [1]).program)()
    assert program is not static.default_main_program()
    assert paddle.in_dynamic_mode()


def test_program_guard_redirects_ops_and_restores_after_an_error():
    outer, main, startup = static.default_main_program(), static.Program(), static.Program()
    with pytest.raises(ZeroDivisionError), static.program_guard(main, startup):
        nn.Linear(2, 2)
        raise ZeroDivisionError
    assert op_names(main) == ["builtin.parameter"] * 2
    assert op_names(startup).count("builtin.set_parameter") == 2
    assert op_names(outer) == []
    with pytest.raises(TypeError), static.program_guard(main, "startup"):
        pass
    assert static.default_main_program() is outer


def test_data():
    x = static.data("x", [None, -1, 3], "int32")
    assert (x.name, x.shape, x.dtype) == ("x", [-1, -1, 3], paddle.int32)
    assert x.stop_gradient and not x.persistable
    assert static.data("y", []).dtype == paddle.float32
    with pytest.raises(ValueError, match="-2"):
        static.data("z", [-2])
    with pytest.raises(TypeError, match="shape"):
        static.data("z", 2)


@pytest.mark.parametrize("convert", [bool, int, float, len, list, np.array])
def test_a_value_has_no_contents(convert):
    with pytest.raises(TypeError):
        convert(static.data("x", [-1]))


def test_values_have_identity():
    x, y = static.data("x", [1]), static.data("y", [1])
    assert {x: "first", y: "second"}[y] == "second"
    assert x.is_same(x) and not x.is_same(y)
    assert (x == y).dtype == paddle.bool
    total = x
    total += y
    assert not total.is_same(x)


def test_parameters_sit_in_reverse_order_of_creation():
    static.nn.fc(static.data("x", [-1, 2]), 3)
    nn.Linear(3, 1)
    parameters = static.default_main_program().global_block().all_parameters()
    assert [p.name for p in parameters] == ["linear_0.b_0", "linear_0.w_0", "fc_0.b_0", "fc_0.w_0"]
    assert all(p.persistable and not p.stop_gradient for p in parameters)


def test_a_name_shares_a_parameter():
    first, second = (nn.Linear(2, 2, weight_attr="tied") for _ in range(2))
    assert first.weight.is_same(second.weight)
    with pytest.raises(ValueError, match="tied"):
        nn.Linear(2, 3, weight_attr="tied")


def test_persistable_values_keep_their_updates():
    counter = static.create_global_var([1], 10.0, "float32", persistable=True, name="counter")
    other = paddle.pir.core.create_persistable_value("int64", [1], name="other", initializer=Constant(3))
    paddle.increment(counter)
    paddle.increment(other, 2)
    executor = static.Executor()
    executor.run(static.default_startup_program())
    history = [[array.item() for array in executor.run(fetch_list=[counter, other])] for _ in range(2)]
    assert history == [[11, 5], [12, 7]]


def test_fc_flattens_sums_and_activates(run):
    x, y = static.data("x", [-1, 2, 2]), static.data("y", [-1, 1])
    weights = [paddle.ParamAttr(initializer=Constant(value)) for value in (1.0, -10.0)]
    out = static.nn.fc([x, y], 2, weight_attr=weights, bias_attr=Constant(0.5), activation="relu")
    assert out.shape == [-1, 2]
    assert run(out, x=np.ones([2, 2, 2], "float32"), y=[[0], [1]])[0].tolist() == [[4.5, 4.5], [0, 0]]


def test_a_clone_is_independent_and_mapped():
    x = static.data("x", [2])
    y = x * 2
    main, mapping = static.default_main_program(), paddle.pir.IrMapping()
    clone = main.clone(mapping)
    twin = mapping.look_up(y)
    assert twin.program is clone and not twin.is_same(y)
    before = op_names(main)
    with static.program_guard(clone):
        z = twin + 1
    assert op_names(main) == before
    assert static.Executor().run(clone, {"x": [1, 2]}, [z])[0].tolist() == [3, 5]
    with pytest.raises(ValueError):
        mapping.look_up(y * 3)


def test_a_clone_shares_parameters_and_steps_unless_it_is_for_testing():
    weight = paddle.create_parameter([1], "float32", default_initializer=Constant(1.0))
    paddle.optimizer.SGD(0.25).minimize(weight.sum())
    main, executor = static.default_main_program(), static.Executor()
    executor.run(static.default_startup_program())
    programs = [main, main.clone(), main.clone(for_test=True), main]
    assert [executor.run(program, fetch_list=[weight])[0].item() for program in programs] == [0.75, 0.5, 0.5, 0.25]


def test_a_clone_keeps_the_rate_of_each_parameter():
    attr = paddle.ParamAttr(initializer=Constant(1.0), learning_rate=0.5)
    weight = paddle.create_parameter([1], "float32", attr=attr)
    loss, mapping = weight.sum(), paddle.pir.IrMapping()
    clone = static.default_main_program().clone(mapping)
    paddle.optimizer.SGD(1.0).minimize(mapping.look_up(loss))
    executor = static.Executor()
    executor.run(static.default_startup_program())
    assert executor.run(clone, fetch_list=[mapping.look_up(weight)])[0].item() == 0.5


def test_a_clone_for_testing_switches_to_inference():
    norm = nn.BatchNorm1D(3)
    out = nn.Dropout(0.5)(norm(static.data("x", [-1, 3])))
    paddle.optimizer.AdamW().minimize(out.mean())
    clone = static.default_main_program().clone(for_test=True)
    assert not {"pd_op.grad", "pd_op.adamw_"} & set(op_names(clone))
    executor, x = static.Executor(), np.arange(1, 13, dtype="float32").reshape(4, 3)
    executor.run(static.default_startup_program())
    result, mean = executor.run(clone, {"x": x}, [out, norm._mean])
    assert_allclose(result, x / np.sqrt(1 + 1e-5), rtol=1e-6)
    assert mean.tolist() == [0, 0, 0]


def test_the_text_form_parses_back():
    paddle.optimizer.AdamW().minimize(nn.Linear(2, 1)(static.data("x", [-1, 2])).mean())
    text = str(static.default_main_program())
    parsed = static.Program.parse(text)
    parsed.verify()
    assert str(parsed) == text


def test_the_pir_spelling_of_create_parameter(run):
    sevens = paddle.nn.initializer.Constant(7)
    parameter = paddle.pir.core.create_parameter("float32", [2], "sevens", initializer=sevens)
    assert (parameter.name, parameter.stop_gradient) == ("sevens", False)
    assert run(parameter)[0].tolist() == [7, 7]


def test_accuracy_is_measured_on_a_static_place(static_mode, monkeypatch):
    monkeypatch.delenv("CPU_NUM", raising=False)
    (place,) = paddle.static.cpu_places()
    share = paddle.static.accuracy(paddle.static.data("x", [-1, 2]), paddle.static.data("label", [-1, 1], "int64"))
    feed = {"x": np.float32([[1, 0], [0, 1], [1, 0], [1, 0]]), "label": np.zeros((4, 1), "int64")}
    assert paddle.static.Executor(place).run(feed=feed, fetch_list=[share])[0] == 0.75
    monkeypatch.setenv("CPU_NUM", "3")
    assert (len(paddle.static.cpu_places()), len(paddle.static.cpu_places(2))) == (3, 2)
