"""python -m parity.checkpoints THEIRS OURS: Paddle writes checkpoints into one folder, and reads those of both."""

import collections
import io
import pickle
import sys
from pathlib import Path

import numpy as np

from parity.harness import fresh_program, normal, started_executor

DTYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128".split()
BYTES_IN_A_PART = 100
X = normal(8, 3)


def network(paddle):
    model = paddle.nn.Sequential(
        paddle.nn.Linear(3, 4, bias_attr=False), paddle.nn.BatchNorm1D(4), paddle.nn.Linear(4, 2)
    )
    schedule = paddle.optimizer.lr.StepDecay(0.1, 1, 0.5)
    return model, schedule, paddle.optimizer.AdamW(schedule, parameters=model.parameters())


def eager_run(paddle):
    with paddle.utils.unique_name.guard():
        model, schedule, optimizer = network(paddle)

    def step():
        (model(paddle.to_tensor(X)) - 1).square().mean().backward()
        optimizer.step()
        optimizer.clear_grad()
        schedule.step()
        return {key: value.numpy() for key, value in model.state_dict().items()}

    return model, optimizer, step


def static_run(paddle):
    model, _, optimizer = network(paddle)
    optimizer.minimize((model(paddle.static.data("x", [8, 3])) - 1).square().mean())
    executor, scope = started_executor(paddle), paddle.static.global_scope()

    def step():
        executor.run(feed={"x": X})
        return {p.name: np.array(scope.find_var(p.name).get_tensor()) for p in model.parameters()}

    return paddle.static.default_main_program(), executor, step


def write(paddle, folder):
    def named(name, array, dtype=None):
        tensor = paddle.to_tensor(array) if dtype is None else paddle.to_tensor(array).astype(dtype)
        tensor.name = name
        return tensor

    numbers = np.arange(60, dtype="float32").reshape(3, 20)
    state = collections.OrderedDict((dtype, named(f"权重 {dtype}", numbers, dtype)) for dtype in DTYPES)
    state |= {"scalar": named("s", np.float32(2)), "empty": named("e", np.zeros((0, 3), "float32"))}
    weight = named("w", numbers)
    nested = {"epoch": 3, "model": {"w": weight}, "list": [weight, (1.5, None, "é")], "array": numbers.T, "set": {1}}
    nested |= {"best": np.float64(0.25), "shape": tuple(weight.shape)}
    objects = {"state": state, "nested": nested, "tensor": weight, "arrays": {"a": numbers}}
    objects["dense"] = [weight.value().get_tensor()]
    for name, obj in objects.items():
        for protocol in (2, 3, 4):
            paddle.save(obj, f"{folder}/{name}{protocol}.pd", protocol)
    # Paddle cannot read these from safetensors.
    del state["complex64"], state["complex128"], state["empty"]
    paddle.save(state, f"{folder}/state.safetensors", safetensors=True)
    paddle.save(named("b", np.ones((2, 300), "int16")), f"{folder}/binary.pd", use_binary_format=True)
    buffer = io.BytesIO()
    paddle.save(state, buffer)
    paddle.save(weight, buffer)
    Path(folder, "buffer").write_bytes(buffer.getvalue())

    model, optimizer, step = eager_run(paddle)
    step(), step()
    paddle.save(model.state_dict(), f"{folder}/eager.pdparams")
    paddle.save(optimizer.state_dict(), f"{folder}/eager.pdopt")
    np.savez(f"{folder}/eager.npz", **step())
    with fresh_program(paddle):
        program, _, step = static_run(paddle)
        step(), step()
        paddle.static.save(program, f"{folder}/static")
        np.savez(f"{folder}/static.npz", **step())


def described(paddle, obj):
    if isinstance(obj, paddle.Tensor):
        name = "" if obj.name.startswith(("generated", "eager_tmp")) else obj.name
        return "Tensor", name, str(obj.dtype), obj.stop_gradient, described(paddle, obj.numpy())
    if isinstance(obj, np.ndarray):
        return "array", obj.dtype.name, obj.shape, obj.tobytes()
    if isinstance(obj, dict):
        return type(obj).__name__, {key: described(paddle, value) for key, value in obj.items()}
    return type(obj).__name__, [described(paddle, item) for item in obj] if isinstance(obj, list | tuple) else obj


def read(paddle, folder):
    """What each file loads as, and the parameters after one more step from each checkpoint."""
    loaded, resumed = {}, {}
    for file in Path(folder).glob("*.pd"):
        for option in ({}, {"return_numpy": True}, {"keep_name_table": file.name.startswith("state")}):
            loaded[f"{file.name} {option}"] = paddle.load(str(file), **option)
    loaded["safetensors"] = dict(paddle.load(f"{folder}/state.safetensors", safetensors=True))
    buffer = io.BytesIO(Path(folder, "buffer").read_bytes())
    loaded["buffer"] = [paddle.load(buffer), paddle.load(buffer)]

    model, optimizer, step = eager_run(paddle)
    model.set_state_dict(paddle.load(f"{folder}/eager.pdparams"))
    optimizer.set_state_dict(paddle.load(f"{folder}/eager.pdopt"))
    resumed["eager"] = step()
    with fresh_program(paddle):
        program, executor, step = static_run(paddle)
        paddle.static.load(program, f"{folder}/static", executor)
        resumed["static"] = step()
        state = paddle.static.load_program_state(f"{folder}/static")
        paddle.static.set_program_state(program, state)
        resumed["static state"] = step()
        loaded["static names"] = {name: array.shape for name, array in state.items()}
    return {key: described(paddle, value) for key, value in loaded.items()}, resumed


def main(theirs, ours):
    import paddle

    # Paddle splits arrays from 1 GiB on. With a lower limit its own code splits small ones.
    split = paddle.framework.io_utils._unpack_saved_dict
    constants = tuple(BYTES_IN_A_PART if each == 2**30 - 1 else each for each in split.__code__.co_consts)
    split.__code__ = split.__code__.replace(co_consts=constants)
    write(paddle, theirs)
    paddle.seed(7)
    paddle.save({"dtype": paddle.bfloat16, "random": paddle.get_rng_state()}, f"{theirs}/settings")
    Path(theirs, "results").write_bytes(pickle.dumps([read(paddle, theirs), read(paddle, ours)]))


if __name__ == "__main__":
    main(*sys.argv[1:])
