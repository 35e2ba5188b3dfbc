import numpy as np
import pytest

import piragua as paddle


@pytest.fixture
def static_mode(fresh_framework):
    paddle.enable_static()


@pytest.fixture
def run(static_mode):
    """Runs the startup program and then the main one, and returns the fetches."""

    def run_once(*fetches, **feed):
        executor = paddle.static.Executor()
        executor.run(paddle.static.default_startup_program())
        return executor.run(feed=feed, fetch_list=list(fetches))

    return run_once


@pytest.fixture(params=["eager", "static"])
def evaluate(request, fresh_framework):
    """Runs the test in both modes. It turns tensors or values into a list of arrays."""
    if request.param == "static":
        return request.getfixturevalue("run")
    return lambda *tensors: [tensor.numpy() for tensor in tensors]


class Trainer:
    """Takes steps in either mode on sum(slope * parameter), so that each step's gradients are given."""

    def __init__(self, parameters, optimizer):
        self.parameters, self.optimizer = parameters, optimizer
        if not paddle.in_dynamic_mode():
            slopes = [paddle.static.data(f"slope{index}", p.shape, p.dtype) for index, p in enumerate(parameters)]
            optimizer.minimize(self._loss(slopes))
            self._executor = paddle.static.Executor()
            self._executor.run(paddle.static.default_startup_program())

    def _loss(self, slopes):
        return sum((p * slope).astype("float64").sum() for p, slope in zip(self.parameters, slopes, strict=True))

    def step(self, *gradients):
        """Returns the parameters after the step, as float64 arrays."""
        if paddle.in_dynamic_mode():
            pairs = zip(self.parameters, gradients, strict=True)
            self._loss(
                [paddle.to_tensor(np.array(gradient, "float64"), dtype=p.dtype) for p, gradient in pairs]
            ).backward()
            self.optimizer.step()
            self.optimizer.clear_grad()
            results = self.parameters
        else:
            feed = {f"slope{index}": np.array(gradient).tolist() for index, gradient in enumerate(gradients)}
            results = self._executor.run(feed=feed, fetch_list=self.parameters, return_numpy=False)
        return [np.array(result, dtype="float64") for result in results]


@pytest.fixture
def trainer(evaluate):
    """Runs the test in both modes."""
    return Trainer
