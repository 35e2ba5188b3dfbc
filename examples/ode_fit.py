"""Fits a predator-prey model to noisy counts, by differentiating through an adaptive-step ODE solver.

The solver takes as many steps as its tolerance asks for, and rejects some. That number changes with the parameters,
and is known only while the program runs; the whole training step is compiled once all the same.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np

import piragua as paddle
from piragua.static.nn import cond, while_loop

Value = Any
TRUE_RATES = np.array([1.1, 0.4, 0.9, 0.25])
FIRST_GUESS = np.array([0.8, 0.5, 0.7, 0.35])
START, TIMES = np.array([6.0, 2.0]), np.linspace(0, 12, 31)
NOISE, TOLERANCE = 0.05, 1e-5


def slope(state: Value, rates: Value) -> Value:
    prey, predators = state[0], state[1]
    return paddle.stack([prey * (rates[0] - rates[1] * predators), predators * (rates[3] * prey - rates[2])])


def bogacki_shampine(state: Value, step: Value, rates: Value) -> tuple[Value, Value]:
    """The next state to the third order, and its error in units of the tolerance."""
    k1 = slope(state, rates)
    k2 = slope(state + step / 2 * k1, rates)
    k3 = slope(state + step * 0.75 * k2, rates)
    following = state + step * (2 * k1 + 3 * k2 + 4 * k3) / 9
    error = step * (-5 * k1 + 6 * k2 + 8 * k3 - 9 * slope(following, rates)) / 72
    return following, (error.abs() / (TOLERANCE * (1 + state.abs()))).max()


def solve(rates: Value, times: Value) -> tuple[Value, Value]:
    """The state at each of `times`, and the number of steps that were tried."""
    index, tries = paddle.zeros([], "int64"), paddle.zeros([], "int64")
    start = paddle.assign(START)
    states = paddle.tensor.array_write(start, index)

    def attempt(now: Value, state: Value, step: Value) -> list[Value]:
        paddle.increment(tries)
        taken = paddle.minimum(step, times[index] - now)
        following, error = bogacki_shampine(state, taken, rates)
        now, state = cond(error <= 1, lambda: (now + taken, following), lambda: (now, state))
        # The size of a step is the solver's choice, and no part of the model.
        return [now, state, (taken * paddle.clip(0.9 * error ** (-1 / 3), 0.2, 5)).detach()]

    def reach_next_time(now: Value, state: Value, step: Value) -> list[Value]:
        paddle.increment(index)
        now, state, step = while_loop(lambda now, *_: now < times[index] - 1e-12, attempt, [now, state, step])
        paddle.tensor.array_write(state, index, states)
        return [now, state, step]

    first = [times[0], start, paddle.full([], 0.1, "float64")]
    while_loop(lambda *_: index + 1 < paddle.shape(times)[0], reach_next_time, first)
    return paddle.stack(states), tries


def plot(path: Path, observed: np.ndarray, times: np.ndarray, guessed: np.ndarray, fitted: np.ndarray) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.6), layout="constrained")
    axes = figure.add_subplot(xlabel="time", ylabel="population", title="A fit through an adaptive-step solver")
    for column, name in enumerate(("prey", "predators")):
        axes.plot(TIMES, observed[:, column], "o", color=f"C{column}", markersize=4, label=f"{name}, observed")
        axes.plot(times, guessed[:, column], ":", color=f"C{column}", label=f"{name}, first guess")
        axes.plot(times, fitted[:, column], color=f"C{column}", label=f"{name}, fitted")
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path)


def fit(steps: int, plot_path: Path) -> np.ndarray:
    paddle.enable_static()
    times, counts = paddle.static.data("times", [-1], "float64"), paddle.static.data("counts", [-1, 2], "float64")
    logs = paddle.create_parameter(
        [4], "float64", default_initializer=paddle.nn.initializer.Assign(np.log(FIRST_GUESS))
    )
    solution, tries = solve(logs.exp(), times)
    loss = (solution.log() - counts.log()).square().mean()
    paddle.optimizer.AdamW(0.02, beta2=0.99, weight_decay=0.0).minimize(loss)
    with paddle.static.program_guard(simulation := paddle.static.Program()):
        simulated, _ = solve(paddle.static.data("rates", [4], "float64"), paddle.static.data("times", [-1], "float64"))

    executor = paddle.static.Executor()
    executor.run(paddle.static.default_startup_program())

    def simulate(rates: np.ndarray, at: np.ndarray) -> np.ndarray:
        return executor.run(simulation, {"rates": rates, "times": at}, [simulated])[0]

    observed = simulate(TRUE_RATES, TIMES) * np.random.default_rng(0).lognormal(0, NOISE, (len(TIMES), 2))
    began = time.perf_counter()
    for step in range(1, steps + 1):
        error, tried, fitted_logs = executor.run(
            feed={"times": TIMES, "counts": observed}, fetch_list=[loss, tries, logs]
        )
        if step == 1 or step % 50 == 0:
            print(f"step {step:3}: loss {error:.5f}, after {tried} tries of the solver")
    rates, fine = np.exp(fitted_logs), np.linspace(0, TIMES[-1], 300)
    print(f"rates {rates.round(3)} for the true {TRUE_RATES}, in {time.perf_counter() - began:.1f} s")
    plot(plot_path, observed, fine, simulate(FIRST_GUESS, fine), simulate(rates, fine))
    print(f"The fit is drawn in {plot_path}")
    return rates


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=400, help="default: %(default)s")
    parser.add_argument("--plot", type=Path, default=Path("ode_fit.png"), metavar="FILE", help="default: %(default)s")
    options = parser.parse_args()
    if options.steps < 1:
        parser.error("--steps must be positive")
    fit(options.steps, options.plot)
