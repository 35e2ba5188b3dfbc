"""Programs stay within a device's room for arguments, and near the end of its queue."""

import numpy as np
import pytest

import piragua as paddle


@pytest.fixture(autouse=True)
def quick_compiler(monkeypatch):
    monkeypatch.setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable")


def many(count, width=lambda _: 20):
    return [paddle.to_tensor(np.arange(width(i), dtype="float32") + i) for i in range(count)]


def test_an_op_takes_hundreds_of_tensors(agree):
    agree(lambda: [paddle.add_n(many(600)), paddle.concat(many(300, lambda i: i % 3 + 2))])


def test_a_fused_step_takes_more_tensors_than_a_kernel_can(agree):
    @paddle.jit.to_static(full_graph=True)
    def scale(parts, factor):
        factor = factor.exp()
        return [a * factor + b * c for a, b, c in zip(parts[::3], parts[1::3], parts[2::3], strict=True)]

    agree(lambda: scale(many(90), paddle.linspace(0, 1, 20)))


def test_the_host_waits_when_it_is_far_ahead(place):
    if place.get_device_type() != "opencl":
        pytest.skip("other drivers bound their own queues")
    paddle.set_device(place)
    x = paddle.eye(96)
    events = [paddle.device.Event() for _ in range(40)]
    for step, event in enumerate(events):
        x = x @ x
        event.record()
        assert step < 17 or events[step - 17].query()
    np.testing.assert_array_equal(x.numpy(), np.eye(96))
