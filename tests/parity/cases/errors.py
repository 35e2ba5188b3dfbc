from parity.harness import case, error_of

FAULTS = {
    "broadcast": lambda paddle, x: x + paddle.ones([4]),
    "matmul": lambda paddle, x: paddle.matmul(x, x),
    "reshape": lambda paddle, x: paddle.reshape(x, [4, 2]),
    "two_unknown_sizes": lambda paddle, x: paddle.reshape(x, [-1, -1]),
    "repeated_axis": lambda paddle, x: paddle.transpose(x, [0, 0]),
    "concat": lambda paddle, x: paddle.concat([x, paddle.ones([2, 4])]),
    "sum_axis": lambda paddle, x: paddle.sum(x, axis=2),
    "softmax_axis": lambda paddle, x: paddle.nn.functional.softmax(x, 5),
    "negative_shrink": lambda paddle, x: paddle.nn.functional.softshrink(x, -1.0),
    "dropout_rate": lambda paddle, x: paddle.nn.functional.dropout(x, 1.5),
    "conv_rank": lambda paddle, x: paddle.nn.functional.conv2d(x, paddle.ones([1, 1, 1, 1])),
    "reduction_name": lambda paddle, x: paddle.nn.functional.cross_entropy(
        x, paddle.zeros([2], "int64"), reduction="x"
    ),
}


@case(variants=FAULTS)
def exception_type(paddle, fault):
    return error_of(lambda: fault(paddle, paddle.ones([2, 3])))


EAGER_FAULTS = {
    "conv_channels": lambda paddle, x: paddle.nn.functional.conv2d(
        paddle.ones([1, 3, 4, 4]), paddle.ones([2, 2, 1, 1])
    ),
    "index": lambda paddle, x: x[2],
    "label": lambda paddle, x: paddle.nn.functional.cross_entropy(x, paddle.to_tensor([0, 3])),
    "unused_input": lambda paddle, x: paddle.grad([(x * 2).sum()], [paddle.to_tensor(1.0, stop_gradient=False)]),
    "second_backward": lambda paddle, x: [(y := (x * x).sum()).backward(), y.backward()],
}


@case("eager", variants=EAGER_FAULTS)
def eager_exception_type(paddle, fault):
    x = paddle.ones([2, 3])
    x.stop_gradient = False
    return error_of(lambda: fault(paddle, x))
