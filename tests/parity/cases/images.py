"""Convolution, pooling and batch norm, with their gradients."""

import numpy as np

from parity.harness import case, evaluate, normal, started_executor

CONVOLUTIONS = {
    "plain": {},
    "padded": {"padding": 1},
    "strided": {"stride": [2, 3], "padding": [1, 2]},
    "uneven_padding": {"padding": [0, 1, 2, 0]},
    "padding_by_axis": {"padding": [[0, 0], [0, 0], [1, 0], [0, 2]]},
    "same": {"padding": "SAME", "stride": 2},
    "valid": {"padding": "valid"},
    "dilated": {"dilation": [2, 3], "padding": 2},
    "grouped": {"groups": 2},
    "depthwise": {"groups": 4, "padding": 1},
    "channels_last": {"data_format": "NHWC", "padding": 1, "stride": 2},
}


def images(options):
    return normal(2, 8, 7, 4) if options.get("data_format") == "NHWC" else normal(2, 4, 8, 7)


@case(variants=CONVOLUTIONS, atol=2e-5)
def conv2d(paddle, options):
    weight, bias = normal(8, 4 // options.get("groups", 1), 3, 2, seed=1), normal(8, seed=2)
    return evaluate(paddle, lambda *a: paddle.nn.functional.conv2d(*a, **options), images(options), weight, bias)


POOLS = {
    "plain": {"kernel_size": 2},
    "overlapping": {"kernel_size": 3, "stride": 2, "padding": 1},
    "oblong": {"kernel_size": [2, 3], "stride": [1, 2], "padding": [0, 1]},
    "ceil_mode": {"kernel_size": 3, "stride": 2, "ceil_mode": True},
    "same": {"kernel_size": 3, "stride": 2, "padding": "SAME"},
    "channels_last": {"kernel_size": 3, "stride": 2, "padding": 1, "data_format": "NHWC"},
}


@case(variants=POOLS)
def max_pool2d(paddle, options):
    return evaluate(paddle, lambda x: paddle.nn.functional.max_pool2d(x, **options), images(options))


@case()
def max_pool2d_gives_a_tie_to_the_first(paddle):
    return evaluate(paddle, lambda x: paddle.nn.functional.max_pool2d(x, 2), np.ones((1, 1, 4, 4), "float32"))


@case(variants=POOLS | {"padding_counts": POOLS["overlapping"] | {"exclusive": False}})
def avg_pool2d(paddle, options):
    return evaluate(paddle, lambda x: paddle.nn.functional.avg_pool2d(x, **options), images(options))


@case(variants={"global": 1, "even": [4, 7], "uneven": [3, 5]})
def adaptive_avg_pool2d(paddle, size):
    return evaluate(paddle, lambda x: paddle.nn.functional.adaptive_avg_pool2d(x, size), images({}))


NORMS = {
    "training": {"training": True},
    "inference": {"training": False},
    "epsilon": {"training": True, "epsilon": 0.5},
    "global_statistics": {"training": True, "use_global_stats": True},
    "channels_last": {"training": True, "data_format": "NHWC"},
}


@case(variants=NORMS, rtol=1e-4, atol=2e-5)
def batch_norm(paddle, options):
    def normalise(x, weight, bias):
        mean, variance = paddle.to_tensor(normal(4, seed=3)), paddle.to_tensor(normal(4, seed=4) ** 2 + 0.5)
        return paddle.nn.functional.batch_norm(x, mean, variance, weight, bias, **options)

    return evaluate(paddle, normalise, images(options) * 2 + 1, normal(4, seed=1), normal(4, seed=2))


@case(variants={"default": {}, "momentum": {"momentum": 0.5}})
def running_statistics(paddle, options):
    layer = paddle.nn.BatchNorm2D(3, **options)
    # So few elements that a biased variance differs clearly from an unbiased one.
    batches = [normal(2, 3, 1, 2, seed=i) * 2 + i for i in range(3)]
    if paddle.in_dynamic_mode():
        for batch in batches:
            layer(paddle.to_tensor(batch))
        layer.eval()
        return [layer._mean.numpy(), layer._variance.numpy(), layer(paddle.to_tensor(batches[0])).numpy()]

    result = layer(paddle.static.data("x", [-1, 3, 1, 2], "float32"))
    executor = started_executor(paddle)
    for batch in batches:
        executor.run(feed={"x": batch}, fetch_list=[result])
    scope = paddle.static.global_scope()
    return [np.array(scope.find_var(each.name).get_tensor()) for each in (layer._mean, layer._variance)]
