"""The workloads in JAX: NHWC images, one jitted step, donated state."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from benchmarks import workloads
from benchmarks.case import Case, checksum

Parameters = dict[str, Array]
State = tuple[Parameters, Parameters, Parameters, Array]
"""Parameters, both moments and the step count."""


def weight(a: np.ndarray) -> Array:
    """To JAX's layouts: linear [in, out], conv HWIO."""
    return jnp.asarray(a.transpose(2, 3, 1, 0) if a.ndim == 4 else a.T)


def data(a: np.ndarray) -> Array:
    return jnp.asarray(a.transpose(0, 2, 3, 1) if a.ndim == 4 else a)  # images are NHWC


def run(f: Callable[..., Any], *args: Any) -> Case:
    return Case(lambda: jax.block_until_ready(f(*args)), lambda out: checksum(*jax.tree.leaves(out)))


def linear(p: Parameters, name: str, x: Array) -> Array:
    return x @ p[name + ".w"] + p[name + ".b"]


def conv(x: Array, w: Array, stride: int = 1) -> Array:
    pad = [(w.shape[0] // 2,) * 2] * 2
    return lax.conv_general_dilated(x, w, (stride, stride), pad, dimension_numbers=("NHWC", "HWIO", "NHWC"))


def moments(x: Array, axes: int | tuple[int, ...]) -> tuple[Array, Array]:
    mean = x.mean(axes, keepdims=True)
    return mean, (x * x).mean(axes, keepdims=True) - mean * mean


def normalize(p: Parameters, name: str, x: Array, mean: Array, var: Array) -> Array:
    return (x - mean) * (lax.rsqrt(var + workloads.NORM_EPS) * p[name + ".w"]) + p[name + ".b"]


def cross_entropy(logits: Array, y: Array) -> Array:
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), y[:, None], 1).mean()


def adamw_init(p: Parameters) -> State:
    return p, jax.tree.map(jnp.zeros_like, p), jax.tree.map(jnp.zeros_like, p), jnp.float32(0)


def adamw(state: State, grads: Parameters) -> State:
    p, m, v, t = state
    t = t + 1
    m = jax.tree.map(lambda m, g: workloads.BETA1 * m + (1 - workloads.BETA1) * g, m, grads)
    v = jax.tree.map(lambda v, g: workloads.BETA2 * v + (1 - workloads.BETA2) * g * g, v, grads)
    rate, unbias = workloads.LR / (1 - workloads.BETA1**t), 1 / (1 - workloads.BETA2**t)
    p = jax.tree.map(
        lambda p, m, v: p * (1 - workloads.LR * workloads.DECAY) - rate * m / (jnp.sqrt(v * unbias) + workloads.EPS),
        p,
        m,
        v,
    )
    return p, m, v, t


def train(loss_fn: Callable[..., Any], p: Parameters, x: Array, y: Array, stats: Any = ()) -> Case:
    """loss_fn(p, stats, x, y) returns (loss, new running statistics)."""
    state = adamw_init(p)

    @partial(jax.jit, donate_argnums=(0, 1))
    def update(state: State, stats: Any, x: Array, y: Array) -> Any:
        (loss, stats), grads = jax.value_and_grad(loss_fn, has_aux=True)(state[0], stats, x, y)
        return adamw(state, grads), stats, loss

    def step() -> Any:
        nonlocal state, stats
        state, stats, loss = update(state, stats, x, y)
        return loss.block_until_ready()  # one executable: its outputs are ready together

    return Case(step)


def mlp_train(p: Parameters, x: Array, y: Array) -> Case:
    def loss(p: Parameters, stats: Any, x: Array, y: Array) -> Any:
        h = jax.nn.relu(linear(p, "l1", jax.nn.relu(linear(p, "l0", x))))
        return cross_entropy(linear(p, "head", h), y), stats

    return train(loss, p, x, y)


def lstm_train(p: Parameters, x: Array, y: Array) -> Case:
    def cell(w: Array, carry: tuple[Array, Array], projected: Array) -> Any:
        h, c = carry
        i, f, g, o = jnp.split(projected + h @ w, 4, -1)
        c = jax.nn.sigmoid(f) * c + jax.nn.sigmoid(i) * jnp.tanh(g)
        h = jax.nn.sigmoid(o) * jnp.tanh(c)
        return (h, c), h

    def loss(p: Parameters, stats: Any, x: Array, y: Array) -> Any:
        zero = jnp.zeros((x.shape[1], len(p["hh0.w"])))
        for i in range(2):  # the input projection is hoisted out of the scan
            projected = linear(p, f"ih{i}", x) + p[f"hh{i}.b"]
            (h, _), x = lax.scan(partial(cell, p[f"hh{i}.w"]), (zero, zero), projected)
        return jnp.square(linear(p, "head", h) - y).mean(), stats

    return train(loss, p, x, y)


def loop_grad(p: Parameters, h0: Array, n: Array) -> Case:
    """JAX cannot reverse-differentiate while_loop, so the trip count is static here."""
    trips = int(n)

    def loss(wx: tuple[Array, Array], h: Array) -> Any:
        return lax.scan(lambda h, _: (jnp.tanh(h @ wx[0] + wx[1]), None), h, length=trips)[0].mean()

    return run(jax.jit(jax.value_and_grad(loss)), (p["w"].T, p["x"].T), h0)


def scalar_loop(p: Parameters, x0: Array, n: Array) -> Case:
    def body(carry: tuple[Array, Array]) -> Any:
        i, x = carry
        return i + 1, jnp.where(x & 1 == 1, 3 * x + 1, (x >> 1) + i) & 0xFFFFF

    return run(jax.jit(lambda x, n: lax.while_loop(lambda c: c[0] < n, body, (0, x))[1]), x0, n)


def act_chain(p: Parameters) -> Case:
    def loss(x: Array) -> Any:
        return jax.nn.hard_tanh(jax.nn.soft_sign(jax.nn.hard_swish(jax.nn.softplus(x)))).mean()

    return run(jax.jit(jax.value_and_grad(loss)), p["x"])


def conv_train(p: Parameters, x: Array, y: Array) -> Case:
    def loss(p: Parameters, stats: Any, h: Array, y: Array) -> Any:
        updated = []
        for i, (run_mean, run_var) in enumerate(stats):
            h = conv(h, p[f"conv{i}.w"])
            mean, var = moments(h, (0, 1, 2))
            updated.append(
                (
                    run_mean + workloads.BN_MOMENTUM * (mean.ravel() - run_mean),
                    run_var + workloads.BN_MOMENTUM * (var.ravel() - run_var),
                )
            )
            n, rows, cols, c = h.shape
            # With the crop after the norm, XLA compiles a gradient that differs from its uncompiled one.
            h = normalize(p, f"bn{i}", h[:, : rows // 2 * 2, : cols // 2 * 2], mean, var)
            h = jax.nn.relu(h).reshape(n, rows // 2, 2, cols // 2, 2, c).max((2, 4))
        return cross_entropy(linear(p, "head", h.reshape(n, -1)), y), updated

    channels = [len(p[f"bn{i}.w"]) for i in range(workloads.CONV_BLOCKS)]
    return train(loss, p, x, y, [(jnp.zeros(c), jnp.ones(c)) for c in channels])


def transformer_train(p: Parameters, x: Array, y: Array, heads: int) -> Case:
    def loss(p: Parameters, stats: Any, x: Array, y: Array) -> Any:
        h = x.reshape(-1, x.shape[-1])
        for i in range(2):
            qkv = linear(p, f"qkv{i}", normalize(p, f"ln_a{i}", h, *moments(h, -1)))
            q, k, v = qkv.reshape(*x.shape[:2], 3, heads, -1).transpose(2, 0, 3, 1, 4)
            mixed = jax.nn.softmax(q @ k.mT * q.shape[-1] ** -0.5) @ v
            h = h + linear(p, f"out{i}", mixed.swapaxes(1, 2).reshape(h.shape))
            up = linear(p, f"up{i}", normalize(p, f"ln_f{i}", h, *moments(h, -1)))
            h = h + linear(p, f"down{i}", jax.nn.gelu(up, approximate=False))
        return jnp.square(h.reshape(y.shape) - y).mean(), stats

    return train(loss, p, x, y)


def resnet18_infer(p: Parameters, x: Array) -> Case:
    def forward(p: Parameters, x: Array) -> Any:
        def layer(name: str, h: Array, stride: int = 1) -> Any:
            return conv(h, p[name + ".w"], stride) + p[name + ".b"]

        h = lax.reduce_window(
            jax.nn.relu(layer("stem", x, 2)),
            -jnp.inf,
            lax.max,
            (1, 3, 3, 1),
            (1, 2, 2, 1),
            [(0, 0), (1, 1), (1, 1), (0, 0)],
        )
        for i, stride in enumerate(workloads.RESNET_STRIDES):
            skip = layer(f"skip{i}", h, stride) if stride > 1 else h
            h = jax.nn.relu(layer(f"b{i}", jax.nn.relu(layer(f"a{i}", h, stride))) + skip)
        return linear(p, "head", h.mean((1, 2)))

    return run(jax.jit(forward), p, x)


def adamw_step(p: Parameters, *grads: Array) -> Case:
    state, grads, update = adamw_init(p), dict(zip(p, grads, strict=True)), jax.jit(adamw, donate_argnums=0)

    def step() -> Any:
        nonlocal state
        state = jax.block_until_ready(update(state, grads))
        return state[0]

    return Case(step, lambda p: checksum(*p.values()))


def pinn_train(p: Parameters, points: Array, source: Array, forward: bool = False) -> Case:
    """The second derivatives are forward mode over reverse mode, as in `jax.hessian`, or forward mode twice."""

    def loss(p: Parameters, stats: Any, points: Array, source: Array) -> Any:
        def u(h: Array) -> Array:
            for i in range(workloads.PINN_LAYERS):
                h = jnp.tanh(linear(p, f"l{i}", h))
            return linear(p, "head", h)

        def second_derivative(axis: int) -> Array:
            along = jnp.zeros_like(points).at[:, axis].set(1)
            if forward:
                return jax.jvp(lambda at: jax.jvp(u, (at,), (along,))[1], (points,), (along,))[1]
            return jax.jvp(jax.grad(lambda at: u(at).sum()), (points,), (along,))[1][:, axis : axis + 1]

        return jnp.square(second_derivative(0) + second_derivative(1) - source).mean(), stats

    return train(loss, p, points, source)


def eager_op(p: Parameters, a: Array, b: Array, jit: bool) -> Case:
    add = jax.jit(jnp.add) if jit else jnp.add
    return Case(lambda: add(a, b).block_until_ready(), checksum)


def eager_op_grad(p: Parameters, a: Array, b: Array, jit: bool) -> Case:
    """JAX has no tape; jax.vjp is its way to record an op for a later backward pass."""
    record = partial(jax.vjp, jnp.add)
    record = jax.jit(record) if jit else record
    return Case(lambda: record(a, b)[0].block_until_ready(), checksum)


def prepare(name: str, variant: str, workload: workloads.Workload) -> Case:
    """The variant "jit.sync" runs on the calling thread, which saves short steps a hand-over."""
    jax.config.update("jax_cpu_enable_async_dispatch", variant in ("jit", "jit.forward"))
    settings = dict(workload.settings)
    if name in workloads.SINGLE_OPS:
        settings["jit"] = variant != "eager"
    if variant == "jit.forward":
        settings["forward"] = True
    parameters = {key: weight(array) for key, array in workload.parameters.items()}
    return globals()[name](parameters, *map(data, workload.inputs), **settings)
