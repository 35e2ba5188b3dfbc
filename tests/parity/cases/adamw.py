"""Left out, as Paddle gets them wrong on a CPU: `lr_ratio`, and tensor betas other than the defaults."""

import numpy as np

from parity.harness import case, error_of, initial, normal, started_executor


def five_steps(paddle, make_optimizer, dtype="float32"):
    weight = paddle.create_parameter([4, 3], dtype, attr=initial(paddle, normal(4, 3, dtype=dtype)))
    bias = paddle.create_parameter([3], dtype, attr=initial(paddle, normal(3, seed=1, dtype=dtype)))
    optimizer = make_optimizer(weight, bias)
    # The gradients shrink, so that amsgrad's maximum matters.
    batches = [normal(5, 4, seed=i, dtype=dtype) / 4**i for i in range(5)]

    def loss_of(x):
        return ((paddle.matmul(x, weight) + bias) ** 2).mean()

    if not paddle.in_dynamic_mode():
        loss = loss_of(paddle.static.data("x", [-1, 4], dtype))
        optimizer.minimize(loss)
        executor = started_executor(paddle)
        return [[np.array(a) for a in executor.run(feed={"x": x}, fetch_list=[loss, weight, bias])] for x in batches]

    history = []
    for x in batches:
        loss = loss_of(paddle.to_tensor(x))
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        history.append([loss.numpy(), weight.numpy(), bias.numpy()])
    return history


OPTIONS = {
    "defaults": {},
    "betas": {"learning_rate": 0.1, "beta1": 0.5, "beta2": 0.7},
    "zero_betas": {"learning_rate": 0.1, "beta1": 0.0, "beta2": 0.0},
    "epsilon": {"learning_rate": 0.1, "epsilon": 0.1},
    "strong_decay": {"learning_rate": 0.1, "weight_decay": 0.5},
    "no_decay": {"learning_rate": 0.1, "weight_decay": 0.0},
    "amsgrad": {"learning_rate": 0.1, "beta2": 0.5, "amsgrad": True},
    "multi_precision": {"learning_rate": 0.1, "multi_precision": True},
}


@case(variants=OPTIONS)
def options(paddle, keywords):
    return five_steps(paddle, lambda *parameters: paddle.optimizer.AdamW(parameters=list(parameters), **keywords))


@case(atol=1e-5)  # Paddle rounds some hyperparameters to float32, and its own two modes differ by 1.4e-6
def float64(paddle):
    return five_steps(paddle, lambda *parameters: paddle.optimizer.AdamW(0.1, parameters=list(parameters)), "float64")


@case()
def decay_chosen_by_name(paddle):
    def make(weight, bias):
        decays = {weight.name}.__contains__
        return paddle.optimizer.AdamW(0.1, parameters=[weight, bias], weight_decay=0.5, apply_decay_param_fun=decays)

    return five_steps(paddle, make)


@case("eager")
def tensor_betas(paddle):
    def make(*parameters):
        return paddle.optimizer.AdamW(0.1, paddle.to_tensor([0.9]), paddle.to_tensor([0.999]), parameters=[*parameters])

    return five_steps(paddle, make)


@case("eager")
def parameter_groups(paddle):
    def make(weight, bias):
        own = {"params": [bias], "learning_rate": 0.3, "weight_decay": 0.5, "beta1": 0.6, "epsilon": 0.01}
        return paddle.optimizer.AdamW(0.1, parameters=[{"params": [weight]}, own])

    return five_steps(paddle, make)


@case()
def a_frozen_parameter_stays(paddle):
    def make(weight, bias):
        bias.stop_gradient = True
        return paddle.optimizer.AdamW(0.1, parameters=[weight, bias], weight_decay=0.5)

    return five_steps(paddle, make)


@case("eager")
def refusals(paddle):
    parameters = paddle.nn.Linear(2, 2).parameters()
    faults = {
        "beta1 of 1": {"beta1": 1.0},
        "negative beta2": {"beta2": -0.1},
        "negative epsilon": {"epsilon": -1.0},
        "integer rate": {"learning_rate": 1},
        "text as decay": {"weight_decay": "much"},
        "a bare tensor": {"parameters": parameters[0]},
        "no parameters": {"parameters": None},
    }
    return {
        name: error_of(lambda fault=fault: paddle.optimizer.AdamW(**{"parameters": parameters} | fault))
        for name, fault in faults.items()
    }
