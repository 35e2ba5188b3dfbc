"""The formats that hold tensors and training state. Each class writes files, and checks those of any release."""

import pickle
from pathlib import Path
from unittest import mock

import numpy as np

import piragua as paddle
from piragua import optimizer
from piragua.framework.io import pickles
from piragua.optimizer import lr

DTYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128".split()
X = np.linspace(-1, 1, 12, dtype="float32").reshape(4, 3)
WEIGHT = np.linspace(-0.5, 0.75, 6, dtype="float32").reshape(3, 2)
BIAS = np.array([0.25, -0.5], "float32")


def linear():
    with paddle.utils.unique_name.guard():
        layer = paddle.nn.Linear(3, 2)
    layer.set_state_dict({"weight": WEIGHT, "bias": BIAS})
    return layer


def train(layer, trainer, steps):
    def closure():
        trainer.clear_grad()
        loss = (layer(paddle.to_tensor(X)) - 1).square().square().mean()
        loss.backward()
        return loss

    for _ in range(steps):
        if isinstance(trainer, optimizer.LBFGS):
            trainer.step(closure)
        else:
            closure()
            trainer.step()
    return layer.weight.numpy()


def tensors():
    numbers = np.array([[0, 1, 2], [3, 100, 127]])
    sources = {dtype: numbers * (1 - 2j) if "complex" in dtype else numbers for dtype in DTYPES}
    result = {dtype: paddle.to_tensor(source).astype(dtype) for dtype, source in sources.items()}
    result |= {"0-d": paddle.to_tensor(2.5), "empty": paddle.zeros([0, 3]), "权重": paddle.to_tensor([-np.inf, np.nan])}
    for key, tensor in result.items():
        tensor.name = f"{key}.w_0"
    return result


def assert_same_tensors(found, expected):
    assert sorted(found) == sorted(expected)
    for key, tensor in expected.items():
        assert (found[key].dtype, found[key].shape) == (tensor.dtype, tensor.shape), key
        np.testing.assert_array_equal(found[key].numpy(), tensor.numpy(), key)


class StateDicts:
    def write(self, folder):
        for protocol in (2, 3, 4):
            paddle.save(tensors(), folder / f"protocol_{protocol}.pdparams", protocol)
        # As an array of over 1 GiB is saved.
        with mock.patch.object(pickles, "MOST_BYTES_IN_A_PART", 32):
            paddle.save(tensors(), folder / "in_parts.pdparams", 2)

    def check(self, folder):
        for name in ("protocol_2", "protocol_3", "protocol_4", "in_parts"):
            loaded = paddle.load(folder / f"{name}.pdparams")
            assert_same_tensors(loaded, tensors())
            assert all(tensor.name == f"{key}.w_0" for key, tensor in loaded.items())


class Safetensors:
    def _tensors(self):
        return {key: tensor for key, tensor in tensors().items() if key != "complex128"}

    def write(self, folder):
        paddle.save(self._tensors(), folder / "weights.safetensors", safetensors=True)

    def check(self, folder):
        assert_same_tensors(paddle.load(folder / "weights.safetensors"), self._tensors())


class BinaryTensors:
    def write(self, folder):
        for dtype in DTYPES:
            paddle.save(tensors()[dtype], folder / f"{dtype}.pdtensor", use_binary_format=True)

    def check(self, folder):
        loaded = {dtype: paddle.load(folder / f"{dtype}.pdtensor") for dtype in DTYPES}
        assert_same_tensors(loaded, {key: tensor for key, tensor in tensors().items() if key in DTYPES})


class NestedCheckpoint:
    plain = (3, "text", b"bytes", None, {"set": {1}}, range(2), Path("runs/1"), paddle.bfloat16)

    def write(self, folder):
        paddle.seed(7)
        paddle.rand([2])
        whole = {"tensors": [tensors()], "array": X, "plain": self.plain, "random": paddle.get_rng_state()}
        paddle.save(whole | {"next": paddle.randint(0, 1000, [4]).tolist()}, folder / "checkpoint")

    def check(self, folder):
        loaded = paddle.load(folder / "checkpoint")
        assert_same_tensors(loaded["tensors"][0], tensors())
        assert loaded["plain"] == self.plain
        assert isinstance(loaded["array"], np.ndarray)
        np.testing.assert_array_equal(loaded["array"], X)
        paddle.set_rng_state(loaded["random"])
        assert paddle.randint(0, 1000, [4]).tolist() == loaded["next"]


class PickledObjects:
    """Python's own pickles name our modules, so those cannot move without leaving the name behind."""

    def write(self, folder):
        objects = (tensors(), linear(), paddle.CPUPlace(), paddle.int8, paddle.ones([2, 3]).shape)
        (folder / "objects.pickle").write_bytes(pickle.dumps(objects, 4))

    def check(self, folder):
        loaded, layer, *others = pickle.loads((folder / "objects.pickle").read_bytes())
        assert_same_tensors(loaded, tensors())
        assert others == [paddle.CPUPlace(), paddle.int8, [2, 3]]
        np.testing.assert_allclose(layer(paddle.to_tensor(X)), X @ WEIGHT + BIAS, atol=1e-6)
        assert [parameter.stop_gradient for parameter in layer.parameters()] == [False, False]


class OptimizerState:
    """After loading, training goes on as if it had never stopped."""

    names = tuple(name for name in optimizer.__all__ if name not in ("lr", "Optimizer"))

    def _pairs(self):
        options = {"LBFGS": {"max_iter": 2}, "RMSProp": {"centered": True, "momentum": 0.5}, "ASGD": {"batch_num": 3}}
        for name in self.names:
            layer, kind = linear(), getattr(optimizer, name)
            yield name, layer, kind(0.05, parameters=layer.parameters(), **options.get(name, {}))
        layer = linear()
        yield "LookAhead", layer, paddle.incubate.LookAhead(optimizer.Momentum(0.05, 0.9, layer.parameters()), k=3)
        layer = linear().to(dtype="bfloat16")
        layer.register_forward_pre_hook(lambda _, inputs: inputs[0].astype("bfloat16"))
        settings = {"parameters": layer.parameters(), "multi_precision": True, "amsgrad": True}
        yield "master_weights", layer, optimizer.AdamW(lr.StepDecay(0.05, 1), **settings)

    def write(self, folder):
        for name, layer, trainer in self._pairs():
            train(layer, trainer, 2)
            paddle.save(trainer.state_dict(), folder / f"{name}.pdopt")

    def check(self, folder):
        files = {file.stem: file for file in folder.iterdir()}
        assert len(files) >= 14
        for (name, layer, trainer), (_, resumed, fresh) in zip(self._pairs(), self._pairs(), strict=True):
            if name in files:
                train(layer, trainer, 2)
                resumed.set_state_dict(layer.state_dict())
                fresh.set_state_dict(paddle.load(files.pop(name)))
                np.testing.assert_allclose(train(resumed, fresh, 2), train(layer, trainer, 2), atol=1e-5, err_msg=name)
        assert not files


class SchedulerState:
    def _schedulers(self):
        arguments = {
            "CosineAnnealingDecay": (0.5, 9),
            "CosineAnnealingWarmRestarts": (0.5, 2, 2),
            "CyclicLR": (0.1, 0.5, 4),
            "ExponentialDecay": (0.5, 0.9),
            "InverseTimeDecay": (0.5, 0.9),
            "LambdaDecay": (0.5, lambda epoch: 0.9**epoch),
            "LinearLR": (0.5, 9),
            "LinearWarmup": (lr.ExponentialDecay(0.5, 0.9), 2, 0.0, 0.5),
            "MultiStepDecay": (0.5, [2, 5]),
            "MultiplicativeDecay": (0.5, lambda epoch: 0.9),
            "NaturalExpDecay": (0.5, 0.1),
            "NoamDecay": (16, 4),
            "OneCycleLR": (0.5, 20),
            "PiecewiseDecay": ([2, 5], [0.5, 0.2, 0.1]),
            "PolynomialDecay": (0.5, 9),
            "ReduceOnPlateau": (0.5, "min", 0.1, 3),
            "StepDecay": (0.5, 2),
        }
        assert set(arguments) == set(lr.__all__) - {"LRScheduler"}
        return {name: getattr(lr, name)(*each) for name, each in arguments.items()}

    def _rates(self, scheduler):
        rates = []
        for _ in range(3):
            scheduler.step(*[1.0] * isinstance(scheduler, lr.ReduceOnPlateau))
            rates.append(scheduler())
        return rates

    def write(self, folder):
        schedulers = self._schedulers()
        for scheduler in schedulers.values():
            self._rates(scheduler)
        paddle.save({name: scheduler.state_dict() for name, scheduler in schedulers.items()}, folder / "schedulers")

    def check(self, folder):
        running, resumed, states = self._schedulers(), self._schedulers(), paddle.load(folder / "schedulers")
        assert len(states) >= 17
        for name, state in states.items():
            self._rates(running[name])
            resumed[name].set_state_dict(state)
            np.testing.assert_allclose(self._rates(resumed[name]), self._rates(running[name]), 1e-12, err_msg=name)


class ModelCheckpoint:
    """`Model.save`'s three files, the last of which is a `GradScaler`'s state."""

    def _run(self, steps, before=lambda model: None, after=lambda model: None):
        flags = paddle.get_flags("FLAGS_enable_cpu_amp")
        paddle.set_flags({"FLAGS_enable_cpu_amp": True})
        try:
            model, scaling = paddle.Model(layer := linear()), {"init_loss_scaling": 4.0, "incr_every_n_steps": 3}
            trainer = optimizer.Adam(0.05, parameters=layer.parameters())
            model.prepare(trainer, paddle.nn.MSELoss(), amp_configs={"level": "O1", **scaling})
            before(model)
            for _ in range(steps):
                model.train_batch([X], [X[:, :2]])
            after(model)
            return layer.weight.numpy(), model._steps.scaler.state_dict()["scale"].item()
        finally:
            paddle.set_flags(flags)

    def write(self, folder):
        self._run(2, after=lambda model: model.save(folder / "model"))

    def check(self, folder):
        weight, scale = self._run(1, before=lambda model: model.load(folder / "model"))
        np.testing.assert_allclose(weight, self._run(3)[0], atol=1e-4)
        assert scale == 8


def _save_in_ranks(folder):
    paddle.distributed.init_parallel_env()
    sharding, layer = paddle.distributed.sharding, linear()
    model, trainer, _ = sharding.group_sharded_parallel(
        layer, optimizer.AdamW(0.05, parameters=layer.parameters()), "os"
    )
    for _ in range(2):
        (model(paddle.to_tensor(X)) - 1).square().square().mean().backward()
        trainer.step()
        trainer.clear_grad()
    sharding.save_group_sharded_model(model, folder, trainer)


class ShardedState:
    """Two ranks write it, and one process goes on from it."""

    def write(self, folder):
        with mock.patch.dict("os.environ", UCX_TLS="self,sm", OMP_NUM_THREADS="1"):
            paddle.distributed.spawn(_save_in_ranks, (str(folder),), nprocs=2)

    def check(self, folder):
        layer, resumed = linear(), linear()
        trainer, fresh = (optimizer.AdamW(0.05, parameters=each.parameters()) for each in (layer, resumed))
        resumed.set_state_dict(paddle.load(folder / "model.pdmodel"))
        fresh.set_state_dict(paddle.load(folder / "model.pdopt"))
        np.testing.assert_allclose(train(resumed, fresh, 2), train(layer, trainer, 4), atol=1e-5)
