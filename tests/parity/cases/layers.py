import numpy as np

from parity.harness import case, error_of, evaluate, initial, normal, started_executor

X, Y, IMAGE = normal(3, 4), normal(3, 4, seed=1), normal(2, 4, 3, 2)
IDS = np.array([[0, 2, 2], [1, 2, 0]])

FUNCTIONS = {
    "prelu": (lambda paddle, F, x, w: F.prelu(x, w, "NHWC"), IMAGE, normal(2)),
    "prelu_0d": (lambda paddle, F, x, w: F.prelu(x, w), -np.abs(normal()).reshape(1), normal()),
    "maxout_ties": (lambda paddle, F, x: F.maxout(x, 2, -1), IMAGE.round()),
    "glu": (lambda paddle, F, x: F.glu(x, 1), IMAGE),
    "swiglu": (lambda paddle, F, x: F.swiglu(x), X),
    "bilinear": (lambda paddle, F, *inputs: F.bilinear(*inputs), X, Y[:, :2], normal(5, 4, 2), normal(1, 5)),
    "cosine": (lambda paddle, F, x, y: F.cosine_similarity(x, y, 0), X, Y[:1]),
    "pairwise": (lambda paddle, F, x, y: F.pairwise_distance(x, y, 1.0, 0.01, True), X, Y[0]),
    "pdist": (lambda paddle, F, x: F.pdist(x).reshape([3]), X),
    "label_smooth": (lambda paddle, F, x: F.label_smooth(x, paddle.to_tensor(Y[:1]), 0.3), X),
    "by_frequency": (lambda paddle, F, w: F.embedding(paddle.to_tensor(IDS), w, 1, scale_grad_by_freq=True), X),
}


@case(variants=FUNCTIONS, atol=1e-5)
def function(paddle, variant):
    call, *inputs = variant
    return evaluate(paddle, lambda *tensors: call(paddle, paddle.nn.functional, *tensors), *inputs)


@case("eager", variants={name: name for name in ("elu_", "hardtanh_", "leaky_relu_", "softmax_", "thresholded_relu_")})
def in_place(paddle, name):
    def overwritten(x):
        target = x * 2
        assert getattr(paddle.nn.functional, name)(target) is target
        return target

    return evaluate(paddle, overwritten, X)


@case(variants={"longest": (None, "int64"), "given": (4, "bool"), "cut": (1, "float32")})
def sequence_mask(paddle, options):
    return evaluate(paddle, lambda x: paddle.nn.functional.sequence_mask(x, *options), IDS, gradients=False)


@case("eager")
def embedding_with_a_largest_norm(paddle):
    table = paddle.nn.Embedding(4, 3, -1, 2.0, 1.0, weight_attr=initial(paddle, X.T.copy()))
    rows = table(paddle.to_tensor(IDS))
    rows.sum().backward()
    return rows.numpy(), table.weight.numpy(), table.weight.grad.numpy()


@case("eager", variants={f"dim{dim}": dim for dim in (0, 1, -1, -2, None)}, atol=1e-5)
def weight_norm(paddle, dim):
    with paddle.utils.unique_name.guard():
        layer = paddle.nn.utils.weight_norm(paddle.nn.Conv2D(4, 2, (3, 2), weight_attr=initial(paddle, IMAGE)), dim=dim)
    (layer(paddle.to_tensor(normal(1, 4, 3, 3))) ** 2).mean().backward()
    parts = [(key, each.name, each.numpy(), each.grad.numpy()) for key, each in layer.named_parameters()]
    paddle.nn.utils.remove_weight_norm(layer)
    return parts, {key: each.numpy() for key, each in layer.state_dict().items()}


@case("eager", atol=1e-5)
def spectral_norm(paddle):
    layer = paddle.nn.utils.spectral_norm(paddle.nn.Linear(3, 4, initial(paddle, X)), n_power_iterations=2)
    layer.weight_u.set_value(Y[0])
    layer(paddle.to_tensor(Y.T.copy())).sum().backward()
    return [(key, each.numpy()) for key, each in layer.state_dict().items()], layer.weight_orig.grad.numpy()


@case("eager", variants={f"norm{order}": order for order in (1, 2, np.inf)})
def clipping_gradients(paddle, order):
    layer = paddle.nn.Linear(4, 2)
    layer(paddle.to_tensor(X)).sum().backward()
    norm = paddle.nn.utils.clip_grad_norm_(layer.parameters(), 2.0, order)
    paddle.nn.utils.clip_grad_value_(layer.bias, 0.5)
    return norm.numpy(), layer.weight.grad.numpy(), layer.bias.grad.numpy()


STEPS = {
    "norm": lambda paddle: {"grad_clip": paddle.nn.ClipGradByNorm(1.0), "weight_decay": 0.1},
    "global_norm": lambda paddle: {"grad_clip": paddle.nn.ClipGradByGlobalNorm(1.0)},
    "far_limit": lambda paddle: {"grad_clip": paddle.nn.ClipGradByGlobalNorm(1e3)},
    "l1": lambda paddle: {"weight_decay": paddle.regularizer.L1Decay(0.3)},
}


@case(variants=STEPS, atol=1e-5)
def optimizer_step(paddle, options):
    settings = [{}, {"regularizer": paddle.regularizer.L2Decay(0.7)}, {"need_clip": False}]
    attrs = [paddle.ParamAttr(initializer=paddle.nn.initializer.Assign(X), **each) for each in settings]
    parameters = [paddle.create_parameter([3, 4], "float32", attr=attr) for attr in attrs]
    loss = (parameters[0] * parameters[1] + parameters[2] * 3).sum()
    optimizer = paddle.optimizer.SGD(0.5, parameters, **options(paddle))
    if not paddle.in_dynamic_mode():
        optimizer.minimize(loss)
        return started_executor(paddle).run(fetch_list=parameters)
    loss.backward()
    optimizer.step()
    return [each.numpy() for each in parameters], parameters[0].grad.numpy()


@case("eager")
def clipping_by_value(paddle):
    """Paddle has this in eager mode only."""
    return optimizer_step(paddle, lambda paddle: {"grad_clip": paddle.nn.ClipGradByValue(0.5, -0.25)})


@case("eager", atol=1e-5)
def groups_are_clipped_apart(paddle):
    layer = paddle.nn.Linear(
        3, 4, paddle.ParamAttr(initializer=paddle.nn.initializer.Assign(X), regularizer=paddle.regularizer.L1Decay(0.1))
    )
    groups = [{"params": [layer.weight]}, {"params": [layer.bias]}]
    optimizer = paddle.optimizer.AdamW(0.5, epsilon=1.0, parameters=groups, grad_clip=paddle.nn.ClipGradByGlobalNorm(1))
    layer(paddle.to_tensor(Y.T.copy())).sum().backward()
    optimizer.step()
    return layer.weight.numpy(), layer.bias.numpy()


@case("eager", variants={"narrow": ([6, 2, 3], 2), "wide": ([2, 4, 2, 3], 1)})
def dirac(paddle, variant):
    shape, groups = variant
    return paddle.create_parameter(shape, "float32", default_initializer=paddle.nn.initializer.Dirac(groups)).numpy()


FAULTS = {
    "celu": lambda nn, x: nn.functional.celu(x, 0),
    "selu": lambda nn, x: nn.functional.selu(x, 0.5),
    "rrelu": lambda nn, x: nn.functional.rrelu(x, 0.5, 0.25),
    "prelu": lambda nn, x: nn.functional.prelu(x, x[:, 0]),
    "maxout": lambda nn, x: nn.functional.maxout(x[..., None, None], 2),
    "glu": lambda nn, x: nn.functional.glu(x),
    "temperature": lambda nn, x: nn.functional.gumbel_softmax(x, 0.0),
    "dropout2d": lambda nn, x: nn.functional.dropout2d(x),
    "heads": lambda nn, x: nn.MultiHeadAttention(8, 3),
    "parent": lambda nn, x: nn.functional.gather_tree(*[(x * 5)[:, None].astype("int64")] * 2),
    "sublayer": lambda nn, x: nn.Linear(1, 1).get_sublayer("weight"),
    "strict_load": lambda nn, x: nn.Linear(1, 1).load_state_dict({}),
    "second_weight_norm": lambda nn, x: nn.utils.weight_norm(nn.utils.weight_norm(nn.Linear(1, 1))),
}


@case("eager", variants=FAULTS)
def exception_type(paddle, fault):
    return error_of(lambda: fault(paddle.nn, paddle.ones([2, 3])))
