"""Solves the heat equation with a physics-informed network, which sees the equation and its boundary but no solution.

The loss holds the network's first and second derivatives, so training takes third ones. All of a step is one program.
"""

import argparse
import math
import time
from collections.abc import Callable
from typing import Any

import piragua as paddle

Tensor = Any
DIFFUSIVITY = 0.1
POINTS = 256


def exact(x: Tensor, t: Tensor) -> Tensor:
    """Of u_t = DIFFUSIVITY u_xx on the unit square, with u = sin(pi x) at first and u = 0 at both ends."""
    return paddle.exp(-DIFFUSIVITY * math.pi**2 * t) * paddle.sin(math.pi * x)


class Temperature(paddle.nn.Layer):
    def __init__(self, width: int = 32) -> None:
        super().__init__()
        linear, tanh = paddle.nn.Linear, paddle.nn.Tanh
        self.layers = paddle.nn.Sequential(linear(2, width), tanh(), linear(width, width), tanh(), linear(width, 1))

    def forward(self, x: Tensor, t: Tensor) -> Tensor:
        return self.layers(paddle.concat([x, t], axis=1) * 2 - 1)


def residual(u: Temperature, x: Tensor, t: Tensor) -> Tensor:
    x.stop_gradient = t.stop_gradient = False
    u_x, u_t = paddle.grad(u(x, t), [x, t], create_graph=True)
    (u_xx,) = paddle.grad(u_x, x, create_graph=True)
    return u_t - DIFFUSIVITY * u_xx


def solve(steps: int, report: Callable[[str], None] = print) -> float:
    """The largest error on a grid."""
    u = Temperature()
    schedule = paddle.optimizer.lr.CosineAnnealingDecay(0.01, steps)
    optimizer = paddle.optimizer.Adam(schedule, parameters=u.parameters())

    @paddle.jit.to_static(full_graph=True)
    def step() -> Tensor:
        x, t = paddle.rand([POINTS, 1]), paddle.rand([POINTS, 1])
        at_start = u(x, paddle.zeros_like(t)) - paddle.sin(math.pi * x)
        at_ends = u(paddle.round(x), t)
        loss = (residual(u, x, t) ** 2 + at_start**2 + at_ends**2).mean()
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        schedule.step()
        return loss

    start = time.perf_counter()
    for count in range(1, steps + 1):
        loss = step()
        if count % 500 == 0:
            report(f"step {count:5}  loss {float(loss):.2e}  {time.perf_counter() - start:.1f} s")
    x, t = (axis.reshape([-1, 1]) for axis in paddle.meshgrid(paddle.linspace(0, 1, 41), paddle.linspace(0, 1, 41)))
    return float((u(x, t) - exact(x, t)).abs().max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=4000, help="(default: %(default)s)")
    options = parser.parse_args()
    if options.steps < 1:
        parser.error("--steps must be positive")
    paddle.seed(0)
    print(f"Largest error against the exact solution: {solve(options.steps):.4f}")


if __name__ == "__main__":
    main()
