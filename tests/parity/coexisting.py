"""`python -m parity.coexisting NAME...` imports frameworks in that order, and has each compile and train in turn."""

import importlib
import platform
import sys

import numpy as np

from runtime.float_modes import current_mode

X = np.random.default_rng(0).standard_normal((300, 200)).astype("float32") / 10
W = np.random.default_rng(1).standard_normal((200, 100)).astype("float32")


def with_paddles_names(paddle):
    w = paddle.to_tensor(W, stop_gradient=False)
    paddle.tanh(paddle.to_tensor(X) @ w).sum().backward()
    return w.grad.detach(), paddle.linalg.svd(w.detach())[1]


def with_torch(torch):
    w = torch.tensor(W, requires_grad=True)
    torch.tanh(torch.tensor(X) @ w).sum().backward()
    return w.grad, torch.linalg.svdvals(w.detach())


def with_jax(jax):
    gradient = jax.jit(jax.grad(lambda w: jax.numpy.tanh(X @ w).sum()))(W)
    return gradient, jax.numpy.linalg.svd(W, compute_uv=False)


WORK = {"piragua": with_paddles_names, "paddle": with_paddles_names, "torch": with_torch, "jax": with_jax}


def check(name):
    """Imports the framework, if need be, and returns its gradient."""
    reads_mode = name == "piragua" and platform.machine() == "x86_64"
    mode = current_mode() if reads_mode else None
    gradient, singular_values = WORK[name](importlib.import_module(name))
    assert not reads_mode or current_mode() == mode
    np.testing.assert_allclose(np.asarray(gradient), X.T @ (1 - np.tanh(X @ W) ** 2), atol=1e-4)
    np.testing.assert_allclose(np.asarray(singular_values), np.linalg.svd(W, compute_uv=False), rtol=1e-4)
    return gradient


def main(names):
    for name in names:
        check(name)
    # Again, now that all are loaded.
    gradients = {name: check(name) for name in names}
    piragua = sys.modules["piragua"]
    for gradient in gradients.values():
        # A kernel that is compiled only now, on the other's memory.
        np.testing.assert_array_equal(piragua.from_dlpack(gradient).abs().numpy(), np.abs(np.asarray(gradient)))
    if paddle := sys.modules.get("paddle"):
        with np.testing.assert_raises_regex(BufferError, "requires gradients"):
            piragua.from_dlpack(paddle.to_tensor(W, stop_gradient=False))
    # An exception still finds its way out, past the others' C++ runtimes.
    np.testing.assert_raises(ValueError, piragua.add, piragua.ones([2]), piragua.ones([3]))
    assert all(sys.modules[name].__name__ == name for name in names)


if __name__ == "__main__":
    main(sys.argv[1:])
