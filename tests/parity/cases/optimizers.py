"""Every optimizer follows Paddle for 50 steps, and keeps its state under Paddle's names."""

import numpy as np

from parity.harness import case, error_of, initial, normal, started_executor

STEPS = 50
SHAPES = [(5, 3), (3,)]
PLAIN = {
    "SGD": {"learning_rate": 0.05},
    "Momentum": {"learning_rate": 0.02, "weight_decay": 0.1},
    "Adam": {"learning_rate": 0.02},
    "AdamW": {"learning_rate": 0.02},
    "Adagrad": {"learning_rate": 0.1},
    "Adadelta": {"learning_rate": 1.0},
    "Adamax": {"learning_rate": 0.02},
    "RMSProp": {"learning_rate": 0.02},
    "Lamb": {"learning_rate": 0.02},
    "NAdam": {"learning_rate": 0.02},
    "RAdam": {"learning_rate": 0.02},
    "Rprop": {"learning_rate": 0.01},
    "ASGD": {"learning_rate": 0.05},
}
TUNED = {
    "SGD": {"weight_decay": 0.1},
    "Momentum": {"momentum": 0.8, "use_nesterov": True, "name": "mine"},
    "Adam": {"beta1": 0.8, "beta2": 0.9, "epsilon": 1e-3, "weight_decay": 0.1, "amsgrad": True},
    "AdamW": {"beta1": 0.8, "weight_decay": 0.1, "name": "mine"},
    "Adagrad": {"epsilon": 1e-2, "initial_accumulator_value": 0.3, "weight_decay": 0.1},
    "Adadelta": {"epsilon": 1e-3, "rho": 0.8, "weight_decay": 0.1},
    "Adamax": {"beta1": 0.8, "beta2": 0.9, "epsilon": 1e-3, "weight_decay": 0.1},
    "RMSProp": {"rho": 0.8, "epsilon": 1e-2, "momentum": 0.5, "centered": True, "weight_decay": 0.1},
    "Lamb": {"lamb_weight_decay": 0.1, "beta2": 0.9, "exclude_from_weight_decay_fn": lambda p: p.name == "p1"},
    "NAdam": {"beta1": 0.8, "beta2": 0.9, "epsilon": 1e-3, "momentum_decay": 0.1, "weight_decay": 0.1},
    "RAdam": {"beta1": 0.8, "beta2": 0.9, "epsilon": 1e-3, "weight_decay": 0.1},
    "Rprop": {"learning_rate_range": (5e-3, 0.02), "etas": (0.7, 1.5)},
    "ASGD": {"batch_num": 3, "weight_decay": 0.1},
}
OWN_SETTINGS = {
    "Momentum": {"momentum": 0.5},
    "Adam": {"beta1": 0.5},
    "Adadelta": {"rho": 0.5},
    "Adamax": {"beta1": 0.5},
    "RMSProp": {"momentum": 0.5},
}


def named(names):
    return {name: name for name in sorted(names)}


def make_parameters(paddle, dtype="float32", **first):
    attrs = [initial(paddle, normal(*shape, seed=i, dtype=dtype)) for i, shape in enumerate(SHAPES)]
    vars(attrs[0]).update(first)
    for i, attr in enumerate(attrs):
        attr.name = f"p{i}"
    return [paddle.create_parameter(shape, dtype, attr=attr) for shape, attr in zip(SHAPES, attrs, strict=True)]


def fresh(function):
    """Names count up within a process, and those of the state are compared."""

    def guarded(paddle, *arguments):
        with paddle.utils.unique_name.guard():
            return function(paddle, *arguments)

    guarded.__name__ = function.__name__
    return guarded


def loss_of(parameters, targets):
    return sum(((p - target) * (p - target)).sum() for p, target in zip(parameters, targets, strict=True))


def train(paddle, optimizer, parameters, steps=range(STEPS), after_step=lambda: None):
    """The parameters after each step. Their targets move, so the gradients keep changing."""
    eager = paddle.in_dynamic_mode()
    if not eager:
        inputs = [paddle.static.data(f"target{i}", shape) for i, shape in enumerate(SHAPES)]
        optimizer.minimize(loss_of(parameters, inputs))
        executor = started_executor(paddle)
    history = []
    for step in steps:
        targets = [normal(*shape, seed=100 + step) for shape in SHAPES]
        if eager:
            loss_of(parameters, map(paddle.to_tensor, targets)).backward()
            optimizer.step()
            optimizer.clear_grad()
            history.append([p.numpy() for p in parameters])
        else:
            executor.run(feed={f"target{i}": target for i, target in enumerate(targets)})
            history.append([np.array(paddle.static.global_scope().find_var(p.name).get_tensor()) for p in parameters])
        after_step()
    return history


def state_of(optimizer):
    return {key: saved if isinstance(saved, dict) else saved.numpy() for key, saved in optimizer.state_dict().items()}


# Paddle's static ASGD forgets its count after each run.
@case("static", variants=named(PLAIN.keys() - {"ASGD"}), atol=1e-5)
def follows(paddle, name):
    return train(paddle, getattr(paddle.optimizer, name)(**PLAIN[name]), make_parameters(paddle))


@case("eager", variants=named(PLAIN), atol=1e-5)
@fresh
def follows_with_its_state(paddle, name):
    parameters = make_parameters(paddle)
    optimizer = getattr(paddle.optimizer, name)(parameters=parameters, **PLAIN[name])
    return train(paddle, optimizer, parameters), state_of(optimizer)


@case("eager", variants=named(TUNED), atol=1e-5)
@fresh
def tuned_clipped_and_resumed(paddle, name):
    parameters = make_parameters(paddle, learning_rate=0.5, regularizer=paddle.regularizer.L1Decay(0.05))
    histories, saved = [], None
    for steps in (range(20), range(20, STEPS)):
        with paddle.utils.unique_name.guard():
            settings = PLAIN[name] | TUNED[name] | {"grad_clip": paddle.nn.ClipGradByGlobalNorm(9.0)}
            schedule = paddle.optimizer.lr.CosineAnnealingDecay(settings["learning_rate"], 60)
            if name != "Rprop":
                settings["learning_rate"] = schedule
            optimizer = getattr(paddle.optimizer, name)(parameters=parameters, **settings)
            if saved is not None:
                optimizer.set_state_dict(saved)
            histories.append(train(paddle, optimizer, parameters, steps, schedule.step))
            saved = state_of(optimizer)
    return histories, {key: value for key, value in saved.items() if key != "LR_Scheduler"}


@case("eager", variants=named(PLAIN.keys() - {"Rprop"}), atol=1e-5)
@fresh
def groups(paddle, name):
    first, second = parameters = make_parameters(paddle, regularizer=paddle.regularizer.L1Decay(0.3))
    own = {"learning_rate": 0.5, "weight_decay": 0.2, "grad_clip": paddle.nn.ClipGradByValue(1.0)}
    listed = [{"params": [first]}, {"params": [second], **own, **OWN_SETTINGS.get(name, {})}]
    return train(paddle, getattr(paddle.optimizer, name)(parameters=listed, **PLAIN[name]), parameters, range(10))


@case("eager", variants=named(["Adam", "Momentum", "Lamb", "NAdam", "RAdam"]))
@fresh
def refusals(paddle, name):
    def refusal(**arguments):
        return error_of(lambda: getattr(paddle.optimizer, name)(**{"parameters": parameters} | arguments))

    parameters = make_parameters(paddle)
    own = {"Momentum": [{"momentum": None}], "Lamb": [{"beta1": None}]}.get(name, [{"beta2": 1.0}, {"epsilon": -1.0}])
    return [refusal(**each) for each in (*own, {"parameters": None}, {"learning_rate": 1}, {"grad_clip": 1.0})]


@case("eager", atol=1e-5)
@fresh
def subclasses(paddle):
    class SignOfMomentum(paddle.optimizer.Optimizer):
        def _create_accumulators(self, block, parameters):
            for p in self._update_param_group(parameters):
                self._add_accumulator("trend", p, fill_value=0.25)

        def _update_param_group(self, parameters):
            self.keep = parameters.get("keep", 0.9)
            return parameters["params"]

        def _append_optimize_op(self, block, param_and_grad):
            p, gradient = param_and_grad = self._update_param_group(param_and_grad)
            trend = self._get_accumulator("trend", p)
            paddle.assign(self.keep * trend + gradient, trend)
            paddle.assign(p - self._create_param_lr(param_and_grad) * paddle.sign(trend), p)

    class SlowBias(paddle.optimizer.AdamW):
        def _append_optimize_op(self, block, param_and_grad):
            attributes = param_and_grad[0].optimize_attr
            attributes["learning_rate"] = 0.1 if len(param_and_grad[0].shape) == 1 else 1.0
            super()._append_optimize_op(block, param_and_grad)
            attributes["learning_rate"] = 1.0

    parameters, results = make_parameters(paddle), []
    derived = SlowBias(0.1, parameters=parameters)

    def retune():
        derived._beta1 *= 0.9
        derived._grad_clip = paddle.nn.ClipGradByValue(0.5)

    results.append(train(paddle, derived, parameters, range(5), retune))
    saved = {}
    for _ in range(2):
        with paddle.utils.unique_name.guard():
            listed = [{"params": parameters[:1]}, {"params": parameters[1:], "keep": 0.5, "learning_rate": 2.0}]
            own = SignOfMomentum(0.01, listed)
            own.set_state_dict(saved)
            results.append(train(paddle, own, parameters, range(5)))
            saved = state_of(own)
    return results, saved, sorted(derived._accumulators["moment1"])


@case("eager", variants={"plain": None, "wolfe": "strong_wolfe"}, atol=1e-5)
@fresh
def lbfgs(paddle, search):
    parameters = make_parameters(paddle, "float64")
    weights = paddle.to_tensor(np.geomspace(0.03, 30, 15).reshape(SHAPES[0]))
    rate = 0.3 if search is None else 3.0
    optimizer = paddle.optimizer.LBFGS(rate, 2, 10, history_size=4, line_search_fn=search, parameters=parameters)

    def closure():
        optimizer.clear_grad()
        gap = parameters[0] - parameters[1]
        loss = (weights * paddle.sqrt(gap * gap + 1)).sum() + (parameters[1] * parameters[1]).sum()
        loss.backward()
        return loss

    history = [[optimizer.step(closure).numpy(), *(p.numpy() for p in parameters)] for _ in range(STEPS // 2)]
    return history, optimizer.state_dict()["state"]["func_evals"], optimizer.state_dict()["state"]["n_iter"]


@case("eager", atol=1e-5)
@fresh
def lookahead(paddle):
    parameters = make_parameters(paddle)
    inner = paddle.optimizer.Momentum(0.02, parameters=parameters)
    return train(paddle, paddle.incubate.LookAhead(inner, 0.3, 4), parameters)


@case("eager", atol=1e-5)
@fresh
def model_average(paddle):
    parameters, averages = make_parameters(paddle), []
    average = paddle.incubate.ModelAverage(0.3, parameters, 3, 8)

    def look():
        average.step()
        with average.apply():
            averages.append([p.numpy() for p in parameters])

    history = train(paddle, paddle.optimizer.SGD(0.05, parameters), parameters, after_step=look)
    return history, averages, state_of(average)
