"""Counting a network's operations by Paddle's rules, in which a multiplication with its addition is one."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from piragua import nn, tensor
from piragua._core import Program
from piragua.device.current import making_beside
from piragua.framework.mode import require_dynamic_mode
from piragua.hapi.observing import observing
from piragua.hapi.static_flops import program_flops
from piragua.nn.layer.layers import Layer
from piragua.utils.nest import flatten


def _convolution(layer: Any, x: Any, y: Any) -> int:
    channels = x.shape[1 if layer._data_format.startswith("NC") else -1]
    return channels // layer._groups * math.prod(layer.weight.shape[2:]) + (layer.bias is not None)


# The operations for each element of the result, from the layer, its input and its result.
_RULES: list[tuple[tuple[type, ...], Callable[[Any, Any, Any], int]]] = [
    ((nn.Conv1D, nn.Conv2D, nn.Conv3D, nn.Conv1DTranspose, nn.Conv2DTranspose, nn.Conv3DTranspose), _convolution),
    ((nn.Linear,), lambda layer, x, y: layer.weight.shape[0]),
    ((nn.BatchNorm, nn.BatchNorm2D), lambda layer, x, y: 2),
    ((nn.LeakyReLU, nn.AvgPool1D, nn.AvgPool2D, nn.AvgPool3D), lambda layer, x, y: 1),
    ((nn.ReLU, nn.ReLU6, nn.Dropout), lambda layer, x, y: 0),
    (
        (nn.AdaptiveAvgPool1D, nn.AdaptiveAvgPool2D, nn.AdaptiveAvgPool3D),
        lambda layer, x, y: math.prod(old // new for old, new in zip(x.shape[1:], y.shape[1:], strict=True)) + 1,
    ),
]
_RULE_OF = {kind: rule for kinds, rule in _RULES for kind in kinds}


def _by_custom_rule(rule: Callable[..., Any], layer: Any, inputs: Any, outputs: Any) -> int:
    layer.total_ops = tensor.zeros([1], "int64")
    try:
        rule(layer, inputs, outputs)
        return int(layer.total_ops)
    finally:
        del layer.total_ops


def _first_shape(nested: Any) -> list[int]:
    return next((list(item.shape) for item in flatten(nested) if hasattr(item, "shape")), [])


def _print_table(titles: list[str], rows: Sequence[Sequence[Any]]) -> None:
    cells = [titles, *([*map(str, row)] for row in rows)]
    widths = [max(map(len, column)) + 2 for column in zip(*cells, strict=True)]
    rule = "+".join(["", *("-" * width for width in widths), ""])
    heading, *lines = ["|".join(["", *map(str.center, line, widths), ""]) for line in cells]
    print(rule, heading, rule, *lines, rule, sep="\n")


def flops(
    net: Any,
    input_size: Sequence[int],
    custom_ops: Mapping[type, Callable[..., Any]] | None = None,
    print_detail: bool = False,
) -> int:
    """Runs `net` on one input of that shape, and adds up the operations of the layers that have no sublayers.

    `custom_ops` maps a class to a function of (layer, inputs, outputs) that adds to `layer.total_ops`. A layer
    without a rule counts as 0, and is reported. Of a Program, the ops are counted for one sample, in its own sizes.
    """
    if isinstance(net, Program):
        counted = program_flops(net)
        if print_detail:
            _print_table(["OP Type", "Flops"], counted)
        return sum(operations for _, operations in counted)
    if not isinstance(net, Layer):
        warnings.warn(f"flops needs a Layer, not a {type(net).__name__}", stacklevel=2)
        return -1
    require_dynamic_mode("flops")
    custom = custom_ops or {}
    leaves = [layer for layer in net.sublayers(include_self=True) if not layer.sublayers()]
    counts: dict[int, int] = {}
    shapes: dict[int, list[list[int]]] = {}

    def count(layer: Layer, inputs: Any, outputs: Any) -> None:
        kind, operations = type(layer), 0
        if kind in custom:
            operations = _by_custom_rule(custom[kind], layer, inputs, outputs)
        elif kind in _RULE_OF:
            operations = _RULE_OF[kind](layer, inputs[0], outputs) * math.prod(outputs.shape)
        counts[id(layer)] = counts.get(id(layer), 0) + operations
        shapes[id(layer)] = [_first_shape(inputs), _first_shape(outputs)]

    with observing(net, leaves, count), making_beside(net.parameters()):
        net(tensor.randn(list(input_size)))
    ran = [layer for layer in leaves if id(layer) in counts]
    if uncounted := {type(layer).__name__ for layer in ran if type(layer) not in {**_RULE_OF, **custom}}:
        print(f"Counted as 0, for want of a rule in custom_ops: {', '.join(sorted(uncounted))}")
    sizes = {id(layer): sum(math.prod(parameter.shape) for parameter in layer.parameters()) for layer in ran}
    if print_detail:
        rows = [[layer.full_name(), *shapes[id(layer)], sizes[id(layer)], counts[id(layer)]] for layer in ran]
        _print_table(["Layer Name", "Input Shape", "Output Shape", "Params", "Flops"], rows)
    print(f"Total Flops: {sum(counts.values())}     Total Params: {sum(sizes.values())}")
    return sum(counts.values())
