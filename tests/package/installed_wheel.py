"""A Paddle program that tools/check_wheel.py runs where only the wheel and NumPy are installed."""

import importlib.metadata
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import paddle


def loaded_libraries():
    return set(map(Path, re.findall(r"/.*\.so[.\d]*$", Path("/proc/self/maps").read_text(), re.MULTILINE)))


def train(net, x, y):
    optimizer = paddle.optimizer.AdamW(0.02, parameters=net.parameters())
    losses = []
    for _ in range(60):
        loss = paddle.nn.functional.mse_loss(net(x), y)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        losses.append(float(loss))
    assert losses[-1] < losses[0] / 10, losses


def check_training_and_saving():
    paddle.seed(0)
    x = paddle.randn([32, 4])
    for prepare in (lambda net: net, paddle.jit.to_static):
        net = prepare(paddle.nn.Sequential(paddle.nn.Linear(4, 16), paddle.nn.Tanh(), paddle.nn.Linear(16, 1)))
        train(net, x, x.sum(1, keepdim=True))
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(net, f"{folder}/net", input_spec=[paddle.static.InputSpec([None, 4])])
        np.testing.assert_allclose(paddle.jit.load(f"{folder}/net")(x).numpy(), net(x).numpy(), atol=1e-5)


def check_factorization():
    matrix = np.arange(9.0).reshape(3, 3) + np.eye(3)
    np.testing.assert_allclose(paddle.linalg.inv(paddle.to_tensor(matrix)).numpy() @ matrix, np.eye(3), atol=1e-12)


def main():
    package = Path(paddle.__file__).resolve().parent
    assert package.is_relative_to(Path(sys.prefix).resolve()), package
    assert importlib.metadata.version("piragua") == paddle.version.piragua
    assert not any(map(shutil.which, ["cc", "c++", "clang", "ld", "as", "llc"]))
    assert os.access(package / "piragua-check-plugin", os.X_OK)
    check_training_and_saving()
    check_factorization()

    loaded = loaded_libraries()
    assert package / "libscipy_openblas.so" in loaded
    # Python's own modules link other libraries of the system, so only those of our kind are looked for.
    ours = re.compile(r"lib(LLVM|clang|fmt|openblas|lapack|blas)")
    assert [path for path in loaded if ours.match(path.name) and not path.is_relative_to(package.parent)] == []


if __name__ == "__main__":
    main()
