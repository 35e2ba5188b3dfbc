import numpy as np
import pytest

import piragua as paddle
from piragua import nn, static
from piragua.static import InputSpec

ROWS = np.random.default_rng(0).standard_normal((3, 4), np.float32)


@pytest.fixture
def trained():
    """The input, a hidden value, the output and the loss of a program that has taken a step."""
    paddle.enable_static()
    x, label = static.data("x", [None, 4]), static.data("label", [None, 4])
    hidden = nn.Linear(4, 4)(x)
    y = nn.functional.dropout(hidden, 0.5) * 2
    loss = (y - label).square().mean()
    paddle.optimizer.SGD(0.1).minimize(loss)
    executor = static.Executor()
    executor.run(static.default_startup_program())
    executor.run(feed={"x": ROWS, "label": ROWS})
    return x, hidden, y, loss


def expected_output():
    bias, weight = (each.get_value().numpy() for each in static.default_main_program().all_parameters())
    return (ROWS @ weight + bias) * 2


def test_a_training_program_is_cut_down_saved_and_loaded(trained, tmp_path):
    x, _, y, _ = trained
    executor, expected, folder = static.Executor(), expected_output(), tmp_path / "new"
    static.save_inference_model(folder / "model", x, y, executor)
    names = {"model_filename": "model.json", "params_filename": "model.pdiparams"}
    contents = {key: (folder / name).read_bytes() for key, name in names.items()}
    for path, options in [(folder / "model", {}), (folder, names), (None, contents)]:
        with static.scope_guard(static.Scope()):
            program, feeds, fetches = static.load_inference_model(path, executor, **options)
            assert feeds == ["x"] and len(static.global_scope().names()) == 2
            for fetch_list in (fetches, ["fetch_name_0"]):
                np.testing.assert_allclose(executor.run(program, {"x": ROWS}, fetch_list)[0], expected, atol=1e-5)


def test_a_loaded_program_trains_on(trained, tmp_path):
    x, _, y, _ = trained
    executor = static.Executor()
    static.save_inference_model(tmp_path / "model", [x], [y], executor)
    program, _, (output,) = static.load_inference_model(tmp_path / "model", executor)
    with static.program_guard(program, startup := static.Program()):
        loss = output.square().mean()
        paddle.optimizer.SGD(0.05).minimize(loss)
    executor.run(startup)
    first, second = (executor.run(program, {"x": ROWS}, [loss])[0] for _ in range(2))
    assert second < first


def test_any_value_can_become_a_feed(trained):
    x, hidden, y, loss = trained
    main, operations = static.default_main_program(), static.default_main_program().num_ops()
    part = static.normalize_program(main, [hidden], [y])
    assert part.all_parameters() == [] and main.num_ops() == operations
    np.testing.assert_array_equal(static.Executor().run(part, {"feed_name_0": ROWS}, [y])[0], ROWS * 2)
    with pytest.raises(ValueError, match="depend on 'label'"):
        static.normalize_program(main, [x], [loss])
    whole = static.normalize_program(main, [x, main.find("label")], [y], skip_prune_program=True)
    assert whole.find(loss) is not None
    with pytest.raises(TypeError, match="feed_vars"):
        static.normalize_program(main, ["x"], [y])


@pytest.mark.parametrize("mode", ["eager", "unspecified", "static"])
def test_a_model_is_saved_for_inference(mode, tmp_path):
    if mode == "static":
        paddle.enable_static()
    specs = None if mode == "unspecified" else [InputSpec([None, 4], name="x")]
    model = paddle.Model(nn.Sequential(nn.Linear(4, 4), nn.Dropout()), specs)
    model.prepare()
    if mode == "unspecified":
        with pytest.raises(RuntimeError, match="given `inputs`, or has run"):
            model.save(tmp_path / "model", training=False)
    (expected,) = model.predict_batch([ROWS])
    if mode == "unspecified":
        with pytest.warns(UserWarning, match="first batch"):
            model.save(tmp_path / "model", training=False)
    else:
        model.save(tmp_path / "model", training=False)
    paddle.disable_static()
    np.testing.assert_allclose(paddle.jit.load(tmp_path / "model")(ROWS).numpy(), expected, atol=1e-6)


def test_the_operations_of_a_program_are_counted_for_one_sample(capsys):
    paddle.enable_static()
    layers = nn.Conv2D(2, 3, 3, bias_attr=False), nn.BatchNorm2D(3), nn.MaxPool2D(2), nn.Flatten(), nn.Linear(12, 5)
    nn.Sequential(*layers)(static.data("x", [None, 2, 6, 6]))
    counted = paddle.flops(static.default_main_program(), [1, 2, 6, 6], print_detail=True)
    assert counted == 48 * 18 + 48 * 2 + 12 * 5 + 5 * 13
    assert "conv2d" in capsys.readouterr().out
