import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import piragua as paddle
from formats.seeded_weights import with_weights
from piragua import _core, inference, nn, static
from piragua.static import InputSpec


def images(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A small detector and its folder."""
    paddle.seed(1)
    network = nn.Sequential(nn.Conv2D(3, 8, 3, 2, 1), nn.BatchNorm2D(8), nn.ReLU(), nn.Conv2D(8, 1, 1))
    network.eval()
    folder = tmp_path_factory.mktemp("модель 模型")
    paddle.jit.save(network, folder / "inference", [InputSpec([None, 3, None, None], name="x")])
    return network, folder


@pytest.fixture(scope="module")
def shared_predictor(saved):
    return inference.create_predictor(inference.Config(saved[1]))


@pytest.fixture
def predictor(shared_predictor):
    return shared_predictor.clone()


def predict(predictor, x):
    handle = predictor.get_input_handle(predictor.get_input_names()[0])
    handle.reshape(x.shape)
    handle.copy_from_cpu(x)
    assert predictor.run() is None
    return predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()


def compilations():
    return [_core.counters()[name] for name in ("programs_compiled", "kernels_compiled", "kernels_loaded")]


def test_handles_carry_data_in_and_out(saved, predictor):
    x = images(2, 3, 10, 12)
    assert (predictor.get_input_names(), predictor.get_output_names()) == (["x"], ["fetch_name_0"])
    output = predictor.get_output_handle("fetch_name_0")
    with pytest.raises(RuntimeError, match="no data yet"):
        output.copy_to_cpu()
    first = predict(predictor, x)
    np.testing.assert_allclose(first, saved[0](paddle.to_tensor(x)).numpy(), atol=1e-5)
    assert (output.shape(), output.type(), output.lod()) == ([2, 1, 5, 6], inference.DataType.FLOAT32, [])

    expected = first.copy()
    first[...] = x[...] = 0
    np.testing.assert_array_equal(output.copy_to_cpu(), expected)
    predictor.run()
    np.testing.assert_array_equal(output.copy_to_cpu(), expected)


def test_tensors_are_taken_as_a_list_or_shared(predictor):
    x = paddle.to_tensor(images(2, 3, 10, 12))
    (first,) = predictor.run([x])
    np.testing.assert_array_equal(first.numpy(), predict(predictor, x.numpy()))
    predictor.get_input_handle("x").share_external_data(x)
    x.scale_(2.0)
    predictor.run()
    shared = predictor.get_output_handle("fetch_name_0").copy_to_cpu()
    np.testing.assert_array_equal(shared, predictor.run([x])[0].numpy())
    assert not np.array_equal(shared, first.numpy())


def test_a_new_size_compiles_nothing(predictor):
    predict(predictor, images(2, 3, 10, 12))
    before = compilations()
    for n, height, width in [(1, 32, 32), (3, 7, 40), (1, 2, 2), (1, 64, 9)]:
        assert predict(predictor, images(n, 3, height, width)).shape == (n, 1, (height + 1) // 2, (width + 1) // 2)
    assert compilations() == before


@pytest.mark.skipif(not os.environ.get("PIRAGUA_MODELS"), reason="PIRAGUA_MODELS names no folder of models")
@pytest.mark.parametrize(
    ("model", "sizes"),
    [
        ("PP-OCRv5_mobile_det", [(1, 64, 96), (1, 96, 64), (1, 64, 64), (1, 32, 32), (2, 128, 32)]),
        ("ch_PP-OCRv3_det", [(1, 64, 96), (1, 96, 64), (1, 64, 64), (1, 32, 32), (2, 128, 32)]),
        ("PP-OCRv5_mobile_rec", [(2, 48, 320), (1, 48, 160), (3, 48, 333), (1, 48, 17)]),
        ("PP-LCNet_x0_25_textline_ori", [(2, 80, 160), (1, 80, 160), (5, 80, 160)]),
    ],
)
def test_real_models_compile_once(model, sizes, tmp_path):
    folder = with_weights(Path(os.environ["PIRAGUA_MODELS"], model), tmp_path)
    predictor, seen = inference.create_predictor(inference.Config(folder)), []
    for n, height, width in sizes:
        assert np.isfinite(predict(predictor, images(n, 3, height, width))).all()
        seen.append(compilations())
    assert seen == seen[:1] * len(sizes)


def test_a_repeated_size_allocates_nothing(predictor):
    x = images(2, 3, 200, 120)
    for _ in range(4):
        predict(predictor, x)
    before = _core.counters()["system_allocations"]
    for _ in range(3):
        predict(predictor, x)
    assert _core.counters()["system_allocations"] == before


def test_clones_share_weights_and_code_but_not_handles(predictor):
    x = images(2, 3, 10, 12)
    expected = predict(predictor, x)
    before = compilations(), _core.counters()["bytes_in_use"]
    clone = predictor.clone()
    assert _core.counters()["bytes_in_use"] <= before[1]
    with pytest.raises(ValueError, match="'x' was given no data"):
        clone.run()
    np.testing.assert_array_equal(predict(clone, x), expected)
    assert compilations() == before[0]


def test_eight_threads_give_the_answers_of_one(saved, predictor):
    inputs = [images(1 + index % 2, 3, 20 + index, 90 - index) for index in range(24)]
    expected = [predict(predictor, x) for x in inputs]
    # A fresh pool, so that the threads also race to compile.
    pool, start = inference.PredictorPool(inference.Config(saved[1]), 8), threading.Barrier(8)

    def work(number):
        start.wait()
        own = pool.retrieve(number)
        return [predict(own, x) if number % 2 else predictor.run([x])[0].numpy() for x in inputs]

    with ThreadPoolExecutor(8) as threads:
        for answers in threads.map(work, range(8)):
            assert all(map(np.array_equal, answers, expected))
    with pytest.raises(ValueError, match="no number 8"):
        pool.retrieve(8)


def test_other_threads_go_on_while_a_model_runs(predictor):
    x, interval = paddle.to_tensor(images(2, 3, 64, 64)), sys.getswitchinterval()
    gate, passed = threading.Lock(), []
    gate.acquire()
    thread = threading.Thread(target=lambda: passed.append(gate.acquire()))
    # Python now takes the GIL from no thread, so the other one goes on only if a run gives it up.
    sys.setswitchinterval(1000)
    try:
        thread.start()
        gate.release()
        assert any(predictor.run([x]) and passed for _ in range(10_000))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_each_clone_has_its_own_copy_of_what_a_model_updates(tmp_path):
    paddle.enable_static()
    x, total = static.data("x", [1]), static.create_global_var([1], 0.0, "float32", persistable=True)
    paddle.assign(total + x, total)
    doubled, executor = total * 2, static.Executor()
    executor.run(static.default_startup_program())
    static.save_inference_model(tmp_path / "sum", [x], [doubled], executor)
    first, one = inference.create_predictor(inference.Config(tmp_path)), np.ones(1, "float32")
    assert predict(first, one) == 2
    second = first.clone()
    assert [predict(each, one) for each in (first, first, second)] == [4, 6, 4]


def test_a_config_finds_its_model_in_many_ways(saved, predictor):
    folder, x = saved[1], images(2, 3, 10, 12)
    program, parameters = folder / "inference.json", folder / "inference.pdiparams"
    apart, in_memory = inference.Config(), inference.Config()
    apart.set_prog_file(str(program))
    apart.set_params_file(str(parameters))
    text, weights = program.read_text(), parameters.read_bytes()
    in_memory.set_model_buffer(text, len(text), weights, len(weights))
    assert in_memory.model_from_memory() and not apart.model_from_memory()
    assert inference.Config(str(folder), "inference").prog_file() == str(program)
    renamed = inference.Config(str(folder / "inference.pdmodel"), str(parameters))
    for config in (inference.Config(apart), in_memory, inference.Config(folder, "inference"), renamed):
        np.testing.assert_array_equal(predict(inference.create_predictor(config), x), predict(predictor, x))


def test_switches_are_remembered_and_change_nothing(saved, predictor):
    config, x = inference.Config(saved[1]), images(2, 3, 10, 12)
    assert config.mkldnn_enabled() and config.ir_optim() and not config.glog_info_disabled()
    config.disable_mkldnn()
    config.switch_ir_optim(False)
    config.disable_glog_info()
    config.enable_new_ir()
    config.enable_mkldnn_bfloat16()
    config.enable_tensorrt_engine(workspace_size=1 << 20, precision_mode=inference.Config.Precision.Half)
    config.pass_builder().delete_pass("conv2d_add_fuse_pass")
    assert not config.onednn_enabled() and not config.ir_optim() and config.glog_info_disabled()
    assert config.new_ir_enabled() and config.tensorrt_precision_mode() == inference.PrecisionType.Half
    with pytest.raises(TypeError, match="workspace"):
        config.enable_tensorrt_engine(workspace=1)
    np.testing.assert_array_equal(predict(inference.create_predictor(config), x), predict(predictor, x))
    assert inference.get_version().startswith("version: 3.3.1\n")
    assert inference.get_num_bytes_of_data_type(inference.DataType.BFLOAT16) == 2


@pytest.mark.parametrize(("asked", "used"), [(1, 1), (10, 3)])
def test_the_thread_limit_holds_during_a_run_only(saved, asked, used):
    class Engine:
        def run(self, feeds):
            return [paddle.to_tensor(_core.thread_count())]

    config, usual = inference.Config(saved[1]), _core.thread_count()
    config.set_cpu_math_library_num_threads(asked)
    predictor = inference.create_predictor(config).clone()
    predictor._engine = Engine()
    _core.set_thread_count(3)
    try:
        assert (predict(predictor, images(1)), _core.thread_count()) == (used, 3)
    finally:
        _core.set_thread_count(usual)


def test_an_absent_device_is_refused(saved):
    config = inference.Config(saved[1])
    config.enable_use_gpu(100, 99)
    with pytest.raises(ValueError, match="gpu:99"):
        inference.create_predictor(config)
    config.disable_gpu()
    assert inference.create_predictor(config).get_input_names() == ["x"]


def test_mistakes_are_named_and_spoil_nothing(predictor, tmp_path):
    x = images(2, 3, 10, 12)
    expected = predict(predictor, x)
    with pytest.raises(RuntimeError, match=r"no input named 'y'.*\['x'\]"):
        predictor.get_input_handle("y")
    with pytest.raises(TypeError, match="NumPy array"):
        predictor.get_input_handle("x").copy_from_cpu([1.0])
    with pytest.raises(ValueError, match="'x' is float32, but was given float64"):
        predict(predictor, x.astype("float64"))
    with pytest.raises(ValueError, match="'x' was declared as"):
        predict(predictor, images(1, 4, 8, 8))
    with pytest.raises(ValueError, match="got 2 inputs"):
        predictor.run([x, x])
    with pytest.raises(ValueError, match="names no model"):
        inference.create_predictor(inference.Config())
    with pytest.raises(ValueError, match=r"absent\.json"):
        inference.create_predictor(inference.Config(tmp_path / "absent.json", tmp_path / "absent.pdiparams"))
    np.testing.assert_array_equal(predict(predictor, x), expected)
