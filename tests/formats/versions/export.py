"""python export.py: saves one small model, with an input and its output, under the name of the Paddle that runs it.

Each release writes another version of PIR JSON. The model has ops that changed in each, a loop and a branch.
"""

from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F


class Net(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.conv = paddle.nn.Conv2D(2, 4, 3)

    def forward(self, x):
        y = F.max_pool2d(F.leaky_relu(self.conv(x), 0.1), 2)
        y = F.interpolate(F.softplus(y, beta=2), scale_factor=1.5, mode="bilinear")
        y = F.pad(y, [1, 1, 1, 1], value=0.3).mean([2, 3])
        y = y - paddle.kthvalue(y, 2, keepdim=True)[0]
        y = paddle.repeat_interleave(y, 2, 1).clip(float("-inf"), float("inf"))
        i = paddle.zeros([], "int64")
        while i < 3:
            y = y - 1 if y.sum() > 0 else y * 1.1
            i = i + 1
        return y


if __name__ == "__main__":
    paddle.seed(0)
    net, prefix = Net(), Path(__file__).parent / paddle.__version__
    x = np.random.default_rng(0).standard_normal((2, 2, 6, 6), np.float32)
    np.savez(f"{prefix}.npz", x=x, y=net(paddle.to_tensor(x)).numpy())
    spec = [paddle.static.InputSpec([-1, 2, -1, -1], name="x")]
    paddle.jit.save(paddle.jit.to_static(net, input_spec=spec, full_graph=True), str(prefix))
