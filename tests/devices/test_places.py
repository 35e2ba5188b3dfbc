"""Places, moving tensors, streams, memory and errors. Little here compiles a kernel."""

import copy
import io
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import piragua as paddle
from piragua import _core, device, nn

GRID = np.arange(6, dtype="float32").reshape(2, 3)


def run_python(code, **environment):
    environment = {**os.environ, "PIRAGUA_DEVICE": "", **environment}
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


def test_a_device_is_chosen_by_name_or_by_place(place, name):
    assert paddle.set_device(name) == place != paddle.CPUPlace()
    assert paddle.get_device() == name
    x = paddle.to_tensor(GRID)
    assert x.place == place and x.get_device() == place.get_device_id()
    assert f"place=Place({name})" in repr(x)
    with device.device_guard("cpu"):
        assert paddle.to_tensor(GRID).place.is_cpu_place()
    with paddle.device("cpu"), paddle.base.dygraph.guard(x.place):
        assert paddle.Tensor(GRID).place == place
    assert paddle.get_default_device() == x.device
    assert pickle.loads(pickle.dumps(place)) == place


def test_the_queries_tell_what_can_be_used():
    place = paddle.CustomPlace("opencl", 0)
    assert place == paddle.base.CustomPlace("opencl") == paddle.base.core.CustomPlace("opencl", 0)
    assert place.is_custom_place() and not (place.is_cpu_place() or place.is_gpu_place() or place.is_xpu_place())
    assert paddle.is_compiled_with_custom_device("opencl") and not paddle.is_compiled_with_custom_device("npu")
    assert "opencl" in device.get_all_custom_device_type() and "opencl:0" in device.get_available_device()
    assert device.get_device_properties(place).total_memory > 0 and device.get_device_name(place)
    assert not paddle.is_compiled_with_xpu()


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: paddle.XPUPlace(0), "xpu:0 cannot be used"),
        (lambda: paddle.set_device("npu:1"), "npu:1 cannot be used"),
        (lambda: paddle.CustomPlace("opencl", 99), "no device opencl:99"),
        (lambda: paddle.CustomPlace("opencl", -1), "numbered from 0"),
        (lambda: paddle.CUDAPlace(99), "gpu:99"),
        (lambda: paddle.to_tensor(GRID).to("opencl:x"), "is like 'cpu'"),
        (lambda: paddle.CustomPlace("../opencl"), "a name such as"),
        (lambda: paddle.static.Executor("cpu:1"), "no device cpu:1"),
        (device.Stream, "the CPU has no streams"),
    ],
)
def test_an_absent_device_is_named_and_changes_nothing(ask, message):
    with pytest.raises(ValueError, match=message):
        ask()
    assert paddle.get_device() == "cpu"


def test_xpu_is_whichever_plugin_has_that_name(tmp_path):
    (tmp_path / "libpiragua_device_xpu.so").symlink_to(Path(_core.__file__).with_name("libpiragua_device_opencl.so"))
    code = """if True:
        import piragua as paddle
        x = paddle.to_tensor([1, 2])
        print(paddle.is_compiled_with_xpu(), x.place, x.place == paddle.base.XPUPlace(0), x.tolist())
        print(paddle.static.xpu_places([0]), paddle.device.xpu.memory_allocated() > 0)"""
    process = run_python(code, PIRAGUA_PLUGIN_PATH=str(tmp_path), PIRAGUA_DEVICE="xpu")
    assert process.stdout == "True Place(xpu:0) True [1, 2]\n[Place(xpu:0)] True\n", process.stderr


def test_tensors_move_and_gradients_come_back(place, name):
    x = paddle.to_tensor(GRID, stop_gradient=False)
    there = x.to(name)
    assert there.place == place and there.to(place) is there and x.cpu() is x
    assert paddle.to_tensor(GRID).to(there).place == paddle.to_tensor(x, place=place).place == place
    assert paddle.to_tensor(there).place.is_cpu_place()
    there.cpu().backward(paddle.to_tensor(GRID + 1))
    assert x.grad.place.is_cpu_place() and x.grad.tolist() == (GRID + 1).tolist()


def test_python_reads_and_writes_a_tensor_on_a_device(place):
    x = paddle.to_tensor(GRID, place=place)
    assert x.tolist() == GRID.tolist() and x.item(4) == 4 and x.data_ptr() != 0
    assert x.T.numpy().tolist() == GRID.T.tolist() and x[1].tolist() == [3, 4, 5]
    assert paddle.ones(paddle.to_tensor([2, 1], place=place)).shape == [2, 1]
    assert paddle.ones([2, 3]).sum(paddle.to_tensor(1, place=place)).tolist() == [3, 3]
    duplicate = copy.deepcopy(x)
    x.set_value(-GRID)
    assert (x.place, x.tolist()) == (place, (-GRID).tolist())
    assert (duplicate.place, duplicate.tolist()) == (place, GRID.tolist())
    with pytest.raises(BufferError, match="cannot be shared"):
        paddle.to_dlpack(x)


def test_operands_on_different_devices_are_refused(place, name):
    x, host = paddle.to_tensor(GRID, place=place), paddle.to_tensor(GRID)
    with pytest.raises(ValueError, match=f"different devices: cpu and {name}"):
        x + host
    assert (x + GRID).tolist() == (x + host.to(place)).tolist() == (2 * GRID).tolist()


def test_an_index_out_of_range_is_reported(place):
    x = paddle.to_tensor(GRID, place=place)
    with pytest.raises((IndexError, ValueError), match="7"):
        x[[0, 7]].numpy()
    assert x[[1, 0]].tolist() == GRID[::-1].tolist()


def test_a_function_makes_its_own_tensors_beside_its_operand(place):
    x = paddle.to_tensor(GRID, place=place)
    paddle.seed(1)
    noise = paddle.rand_like(x)
    paddle.seed(1)
    assert noise.place == place and noise.tolist() == paddle.rand([2, 3]).tolist()
    assert x.new_zeros([2]).place == paddle.zeros([2], device=place).place == place


@pytest.mark.parametrize(
    "make",
    [
        lambda place: nn.Conv2D(1, 2, 1, device=place),
        lambda place: nn.LayerNorm(2, device=place),
        lambda place: nn.GroupNorm(1, 2, device=place),
        lambda place: nn.utils.spectral_norm(nn.Linear(2, 2).to(place)),
        lambda place: nn.SyncBatchNorm.convert_sync_batchnorm(nn.BatchNorm2D(2, bias_attr=False).to(place)),
    ],
)
def test_a_layer_has_all_its_tensors_on_its_device(place, make):
    assert {each.place for each in make(place).state_dict().values()} == {place}


def test_a_cache_and_draws_are_made_beside_their_operand(place):
    x = paddle.to_tensor(GRID, place=place)
    assert nn.MultiHeadAttention(3, 1).gen_cache(x[None]).k.place == place
    assert (x.geometric_(0.5).numpy() > 0).all()


def test_a_network_is_given_its_inputs_on_its_own_device(place):
    network = nn.Linear(3, 2)
    expected = network(paddle.to_tensor(GRID)).numpy()
    model = paddle.Model(network.to(place))
    np.testing.assert_allclose(model.predict_batch([GRID])[0], expected, atol=1e-5)
    assert paddle.summary(network, (2, 3))["total_params"] == 8


def test_an_unused_result_of_a_pylayer_gets_its_zeros_on_the_device(place):
    class Twice(paddle.autograd.PyLayer):
        @staticmethod
        def forward(ctx, x):
            return x + x, x + x

        @staticmethod
        def backward(ctx, used, unused):
            return used + unused

    x = paddle.to_tensor(GRID, place=place, stop_gradient=False)
    Twice.apply(x)[0].backward(x.detach())
    assert (x.grad.place, x.grad.tolist()) == (place, GRID.tolist())


def test_memory_is_counted_cached_and_survives_exhaustion(place):
    paddle.set_device(place)
    device.reset_peak_memory_stats()
    before, size = device.memory_allocated(), 8 << 20
    x = paddle.to_tensor(np.zeros(size, "uint8"))
    assert device.memory_allocated() == before + size
    del x
    assert (device.memory_allocated(), device.max_memory_allocated()) == (before, before + size)
    reserved = device.memory_reserved()
    device.empty_cache()
    assert device.memory_reserved() <= reserved - size < device.max_memory_reserved()
    with pytest.raises(MemoryError, match=place.get_device_type()):
        paddle.zeros([device.get_device_properties().total_memory])
    paddle.set_device("cpu")
    with pytest.raises(MemoryError, match=place.get_device_type()):
        paddle.zeros([2**45], device=place)
    assert paddle.to_tensor(GRID, place=place).tolist() == GRID.tolist()


def test_events_and_streams_order_the_work(place):
    stream = device.Stream(place)
    with device.stream_guard(stream):
        assert device.current_stream() is stream
        start, end = device.Event(enable_timing=True), device.Event(enable_timing=True)
        with pytest.raises(RuntimeError, match="recorded"):
            start.elapsed_time(end)
        start.record()
        assert paddle.to_tensor(GRID).place == place
        stream.record_event(end).synchronize()
    assert device.current_stream(place) is not stream
    assert start.query() and end.query() and start.elapsed_time(end) >= 0
    waits = place._device.counters()["synchronizations"]
    device.synchronize(place)
    assert place._device.counters()["synchronizations"] == waits + 1


def test_a_layer_moves_and_its_checkpoint_loads_anywhere(place):
    layer = paddle.nn.BatchNorm1D(3)
    weight = layer.weight
    weight.grad = paddle.to_tensor(GRID[1])
    assert layer.to(place).weight is weight and weight.grad.tolist() == [3, 4, 5]
    assert {each.place for each in (*layer.state_dict().values(), weight.grad)} == {place}
    file = io.BytesIO()
    paddle.save(layer.state_dict(), file)
    for asked, expected in ((None, paddle.CPUPlace()), (place, place)):
        file.seek(0)
        loaded = paddle.load(file, map_location=asked)["weight"]
        assert (loaded.place, loaded.tolist()) == (expected, [1, 1, 1])
    assert layer.cpu().weight.place == weight.grad.place == paddle.CPUPlace()


def test_the_history_of_lbfgs_follows_its_layer(place):
    def fit(second_place):
        layer = paddle.nn.Layer()
        layer.weight = paddle.nn.Parameter(paddle.to_tensor([1.0, 2.0]))
        optimizer = paddle.optimizer.LBFGS(0.5, max_iter=2, parameters=layer.parameters())

        def closure():
            optimizer.clear_grad()
            loss = (layer.weight**4).sum()
            loss.backward()
            return loss

        optimizer.step(closure)
        layer.to(second_place)
        optimizer.step(closure)
        assert optimizer.state["old_sk"][0].place == second_place
        return layer.weight.tolist()

    assert fit(place) == pytest.approx(fit(paddle.CPUPlace()), rel=1e-4)


class Rows(paddle.io.Dataset):
    def __len__(self):
        return 2

    def __getitem__(self, index):
        return paddle.to_tensor(GRID[index])


@pytest.mark.parametrize("num_workers", [0, 1])
def test_a_loader_delivers_to_the_current_device_or_its_place(place, num_workers):
    paddle.set_device(place)
    for asked, expected in ((None, place), ("cpu", paddle.CPUPlace())):
        (batch,) = paddle.io.DataLoader(Rows(), places=asked, batch_size=2, num_workers=num_workers)
        assert (batch.place, batch.tolist()) == (expected, GRID.tolist())
