"""their_models.py PADDLE_FOLDER FILE: builds models from Paddle's own source files, on whatever `paddle` is.

It saves each one's outputs and gradients, for weights and inputs that are the same everywhere.
"""

import ast
import importlib
import importlib.util
import sys
import types
from pathlib import Path

import numpy as np
import paddle


def add_vision_package(folder):
    """Of vision/ops.py it has only the one layer that the models use: the rest needs Paddle's op-building internals."""
    for name in ("their_vision", "their_vision.models", "their_vision.ops"):
        sys.modules[name] = types.ModuleType(name)
    sys.modules["their_vision"].__path__ = []
    sys.modules["their_vision.models"].__path__ = [str(folder / "vision/models")]
    source = ast.parse((folder / "vision/ops.py").read_text())
    source.body = [source.body[0], *(each for each in source.body if getattr(each, "name", "") == "ConvNormActivation")]
    names = vars(sys.modules["their_vision.ops"])
    names |= {name: getattr(paddle.nn, name) for name in ("BatchNorm2D", "Conv2D", "ReLU", "Sequential")}
    exec(compile(source, "ops.py", "exec"), names)


def transformer_encoder(folder):
    spec = importlib.util.spec_from_file_location("paddle.nn.layer.theirs", folder / "nn/layer/transformer.py")
    spec.loader.exec_module(theirs := importlib.util.module_from_spec(spec))
    return theirs.TransformerEncoder(theirs.TransformerEncoderLayer(32, 4, 64, dropout=0.0, activation="gelu"), 2)


def set_weights(model, random):
    for name, weight in model.state_dict().items():
        values = random.standard_normal(weight.shape)
        if weight.ndim > 1:
            values /= np.sqrt(weight.shape[0] if weight.ndim == 2 else np.prod(weight.shape[1:]))
        else:
            values = values / 10 + name.endswith(("weight", "_variance"))
        weight.set_value(values.astype("float32"))


def measure(model, shape, *extra):
    random = np.random.default_rng(0)
    set_weights(model, random)
    model.eval()
    x = paddle.to_tensor(random.standard_normal(shape).astype("float32"), stop_gradient=False)
    y = model(x, *extra)
    y.backward(paddle.to_tensor(random.standard_normal(y.shape).astype("float32")))
    gradients = {name: weight.grad for name, weight in model.named_parameters() if not weight.stop_gradient}
    return {name: tensor.numpy() for name, tensor in {"output": y, "input": x.grad, **gradients}.items()}


def main(folder, file):
    add_vision_package(folder)
    resnet = importlib.import_module("their_vision.models.resnet")
    mobilenet = importlib.import_module("their_vision.models.mobilenetv3")
    causal = paddle.to_tensor(np.tril(np.ones((1, 1, 7, 7), bool)))
    results = {
        "resnet18": measure(resnet.resnet18(num_classes=10), (2, 3, 64, 64)),
        "mobilenet_v3": measure(mobilenet.mobilenet_v3_small(num_classes=10), (2, 3, 64, 64)),
        "transformer": measure(transformer_encoder(folder), (2, 7, 32), causal),
    }
    np.savez(file, **{f"{model}/{name}": array for model, arrays in results.items() for name, array in arrays.items()})
    print(paddle.__name__)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
