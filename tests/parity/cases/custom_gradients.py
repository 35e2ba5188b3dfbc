"""PyLayer, hooks, Jacobians, and the methods that are no tensor functions."""

import importlib

import numpy as np

from parity.harness import case, error_of, normal


def leaf(paddle, *shape, seed=0):
    return paddle.to_tensor(normal(*shape, seed=seed, dtype="float64"), stop_gradient=False)


@case("eager")
def py_layer_with_lists_numbers_and_unused_results(paddle):
    arrived = []

    class Mix(paddle.autograd.PyLayer):
        @staticmethod
        def forward(ctx, pair, factor, fixed):
            ctx.factor = factor
            ctx.save_for_backward(*pair)
            return pair[0] * pair[1] * factor + fixed, "text", pair[0] + 1

        @staticmethod
        def backward(ctx, product, unused):
            arrived.append(unused.numpy())
            a, b = ctx.saved_tensor()
            return [product * b * ctx.factor, product * a], None

    a, b = leaf(paddle, 3), leaf(paddle, 3, seed=1)
    y, text, _ = Mix.apply([a, b * 2], 3, b.detach())
    (y * y).sum().backward()
    return y.numpy(), text, a.grad.numpy(), b.grad.numpy(), arrived


@case("eager")
def hooks_in_order(paddle):
    x, seen = leaf(paddle, 3), []
    y = x * x
    y.register_hook(lambda g: seen.append(g.numpy()) or g + 1)
    y.retain_grads()
    y.register_hook(lambda g: g * 3)
    y.register_hook(lambda g: g * 100).remove()
    x.register_hook(lambda g: seen.append(g.numpy()) or g / 2)
    (y + y * x).sum().backward()
    return seen, x.grad.numpy(), y.grad.numpy(), error_of(lambda: x.detach().register_hook(print))


@case("eager", variants={"single": (), "batched": (4,)})
def jacobian_and_hessian(paddle, batch):
    a, b, axis = leaf(paddle, *batch, 3), leaf(paddle, *batch, 2, seed=1), 0 if batch else None
    y = paddle.tanh(a) * (b * b).sum(-1, keepdim=True)
    first = paddle.autograd.jacobian(y, (a, b), axis)
    second = paddle.autograd.hessian(y.sum(-1), (a, b), axis)
    whole = (slice(None),) * len(batch)
    return {
        "shapes": [list(each.shape) for each in (*first, *second[0], *second[1])],
        "wholes": [each[:].numpy() for each in (*first, *second[0], *second[1])],
        "parts": [first[1][(*whole, *index)].numpy() for index in [(1, 0), (slice(1, 3), slice(None)), (-1, slice(1))]],
        "operators": (first[0] * 2).numpy(),
        "errors": [
            error_of(lambda: paddle.autograd.hessian(y, a, axis)),
            error_of(lambda: paddle.autograd.jacobian(y, a, 1)),
        ],
    }


@case("eager")
def derivatives_of_functions(paddle):
    tools = importlib.import_module(f"{paddle.__name__}.incubate.autograd")
    a, b, v = leaf(paddle, 2, 2), leaf(paddle, 2, 2, seed=1).detach(), leaf(paddle, 2, 2, seed=2).detach()

    def function(p, q):
        return paddle.tanh(p @ q)

    return {
        "vjp": [each.numpy() for each in tools.vjp(function, [a, b], v)[1]],
        "twice the same": [each.numpy() for each in tools.vjp(function, [a, a])[1]],
        "jvp": tools.jvp(function, [a, b], [v, v * 2])[1].numpy(),
        "Jacobian": tools.Jacobian(function, [a, b])[:].numpy(),
        "batched": tools.Jacobian(lambda p, q: p * p * q, [a, b], is_batched=True)[:].numpy(),
        "Hessian": tools.Hessian(lambda p, q: function(p, q).sum(), [a, b])[:].numpy(),
        "wrong v": error_of(lambda: tools.vjp(function, [a, b], v[0])),
    }


@case("eager")
def sizes_and_storage(paddle):
    x = paddle.to_tensor(normal(2, 3))
    shapes = [x.shape, x.shape[1:], x.shape + (1,), [1] + x.shape, x.size()]
    return {
        "shapes": [repr(each) for each in shapes],
        "comparisons": [x.shape == (2, 3), x.shape != (2, 3), x.shape[:1] == (2,), x.shape == [3, 2]],
        "sizes": [int(x.size), x.size(-1), x.shape.numel(), x.itemsize, x[1].offset, x.stride(0)],
        "strides": [x.T.strides, x.T.is_contiguous(), x.T.contiguous().strides],
        "device": [str(x.device), x.device.type, x.is_cuda, x.get_device(), x.layout],
        "conversions": [each.numpy() for each in ((x * 50).byte(), x.long(), x.double(), x.to("cpu", "int32"), x.mT)],
        "new": [each.numpy() for each in (x.new_ones(2, 1), x.new_zeros([1], dtype="int8"), x.long().new_full([], 2))],
        "copy_": paddle.ones([5]).copy_(x).numpy(),
        "errors": [error_of(f) for f in (lambda: x.stride(2), lambda: x[0].mT, x.cuda, lambda: x.long().copy_(x))],
    }


@case("eager")
def constructors(paddle):
    array = np.arange(3)
    made = [paddle.Tensor(), paddle.Tensor([1, 2]), paddle.Tensor(array), paddle.Tensor(data=array)]
    made += [paddle.LongTensor([1.5]), paddle.IntTensor(), paddle.Tensor(value=normal(2), stop_gradient=False)]
    return [(each.numpy(), each.stop_gradient) for each in made], list(paddle.Tensor(2, 3).shape)


@case("eager")
def limits_of_dtypes(paddle):
    floats = [paddle.finfo(name) for name in ("float16", "bfloat16", "float32", "float64", "complex64", "complex128")]
    integers = [paddle.iinfo(name) for name in ("uint8", "int8", "int16", "int32", "int64")]
    return {
        "text": [str(each) for each in floats + integers],
        "exact": [(each.min, each.max, each.eps, each.tiny) for each in floats],
        "errors": [error_of(lambda: paddle.iinfo("bool")), error_of(lambda: paddle.finfo("int8"))],
    }
