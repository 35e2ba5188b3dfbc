"""A table of a network's layers, shapes and parameters."""

import contextlib
import math
import numbers
from typing import Any, NamedTuple

from piragua import nn, static, tensor
from piragua._core import Tensor, Value
from piragua.device.current import making_beside
from piragua.framework.mode import in_dynamic_mode
from piragua.hapi.observing import observing
from piragua.nn.layer.layers import Layer
from piragua.utils.nest import flatten

_LEAST_WIDTHS = (15, 20, 20, 15)
# Sizes are estimated as if everything were float32.
_ELEMENTS_IN_A_MEGABYTE = 2**20 / 4


class _Row(NamedTuple):
    name: str
    input_shapes: Any
    output_shapes: Any
    output_elements: int
    parameters: int
    trainable: int


def _shapes(nested: Any) -> Any:
    if isinstance(nested, list | tuple):
        return [_shapes(item) for item in nested]
    return list(nested.shape) if isinstance(nested, Tensor | Value) else None


def _elements(nested: Any) -> int:
    return sum(math.prod(item.shape) for item in flatten(nested) if isinstance(item, Tensor | Value))


def _sample(size: Any, dtypes: Any) -> Any:
    """A tensor for a shape, a number or an InputSpec, and a list of such for a list of them."""
    if isinstance(size, static.InputSpec):
        return _sample(tuple(size.shape), dtypes or size.dtype)
    if isinstance(size, numbers.Integral):
        size = (size,)
    if isinstance(size, list) or any(isinstance(item, list | tuple | static.InputSpec) for item in size):
        kinds = dtypes if isinstance(dtypes, list | tuple) else [dtypes] * len(size)
        if len(kinds) != len(size):
            raise ValueError(f"there are {len(size)} inputs, but {len(kinds)} dtypes")
        return [_sample(item, kind) for item, kind in zip(size, kinds, strict=True)]
    unknown = [item is None or item == -1 for item in size]
    shape = [1 if is_unknown else item for item, is_unknown in zip(size, unknown, strict=True)]
    if sum(unknown) > 1 or any(item <= 0 for item in shape):
        raise ValueError(f"sizes must be positive, and only the batch size may be None or -1, but the input is {size}")
    dtype = dtypes[0] if isinstance(dtypes, list | tuple) else dtypes
    return tensor.cast(tensor.rand(shape), dtype or "float32")


def _is_recurrent(layer: Layer) -> bool:
    return isinstance(layer, nn.LSTM | nn.GRU | nn.SimpleRNN)


def _listed_layers(net: Layer) -> list[Layer]:
    """Containers have no row. A recurrent layer has one for all its cells."""
    layers = net.sublayers(include_self=True)
    hidden = {id(inner) for layer in layers if _is_recurrent(layer) for inner in layer.sublayers()}
    hidden |= {id(layer) for layer in layers if isinstance(layer, nn.Sequential | nn.LayerList)}
    hidden |= {id(net)} if len(layers) > 1 else set()
    return [layer for layer in layers if id(layer) not in hidden or _is_recurrent(layer)]


def _row(layer: Layer, inputs: Any, outputs: Any, position: int) -> _Row:
    number = layer.full_name().rpartition("_")[2]
    parameters = layer.parameters(include_sublayers=_is_recurrent(layer))
    return _Row(
        f"{type(layer).__name__}-{(int(number) if number.isdecimal() else position) + 1}",
        _shapes(inputs),
        _shapes(outputs) or [],
        _elements(outputs),
        _elements(parameters),
        _elements([parameter for parameter in parameters if not parameter.stop_gradient]),
    )


def _table(rows: list[_Row], input_elements: int, total: int, trainable: int) -> str:
    cells = [("Layer (type)", "Input Shape", "Output Shape", "Param #")]
    cells += [(row.name, str(row.input_shapes), str(row.output_shapes), f"{row.parameters:,}") for row in rows]
    widths = [max(least, *(len(line[column]) for line in cells)) for column, least in enumerate(_LEAST_WIDTHS)]
    heading, *lines = [" ".join(f"{cell:^{width}}" for cell, width in zip(line, widths, strict=True)) for line in cells]
    thin, thick = (character * (sum(widths) + 5) for character in "-=")
    counts = {"Total params": total, "Trainable params": trainable, "Non-trainable params": total - trainable}
    sizes = {
        "Input size": input_elements,
        "Forward/backward pass size": 2 * sum(row.output_elements for row in rows),
        "Params size": total,
    }
    sizes["Estimated Total Size"] = sum(sizes.values())
    lines = [thin, heading, thick, *lines, thick, *(f"{name}: {count:,}" for name, count in counts.items()), thin]
    lines += [f"{name} (MB): {size / _ELEMENTS_IN_A_MEGABYTE:.2f}" for name, size in sizes.items()]
    return "\n".join([*lines, thin, ""])


def summary(net: Layer, input_size: Any = None, dtypes: Any = None, input: Any = None) -> dict[str, int]:
    """Runs `net` once, prints a row for each layer that ran, and returns the counts of those layers' parameters.

    `input_size` is a shape as a tuple or an InputSpec, or a list of those, one for each argument. `input` is instead
    the network's one argument itself.
    """
    if input_size is None and input is None:
        raise ValueError("summary needs input_size or input")
    rows: dict[int, _Row] = {}

    def record(layer: Layer, inputs: Any, outputs: Any) -> None:
        rows[id(layer)] = _row(layer, inputs, outputs, len(rows))

    scratch: Any = contextlib.nullcontext() if in_dynamic_mode() else static.program_guard(static.Program())
    with scratch if input is None else contextlib.nullcontext(), observing(net, _listed_layers(net), record):
        with making_beside(net.parameters()):
            samples = _sample(input_size, dtypes) if input is None else [input]
        net(*(samples if isinstance(samples, list) else [samples]))
    total, trainable = sum(row.parameters for row in rows.values()), sum(row.trainable for row in rows.values())
    print(_table(list(rows.values()), _elements(samples), total, trainable))
    return {"total_params": total, "trainable_params": trainable}
