"""Counting the operations of a Program for one sample, by the rules that Paddle has for programs."""

import math
from collections.abc import Callable

from piragua._core import Operation, Program, Value
from piragua.framework.program import registered_name


def _elements(value: Value) -> int:
    if -1 in value.shape[1:]:
        raise ValueError(f"flops needs every size but the batch's, and a value of the program has shape {value.shape}")
    return math.prod(value.shape[1:])


def _product(op: Operation) -> int:
    right = op.operands_source()[1].shape
    return right[-1 if len(right) == 1 or op.attrs().get("transpose_y") else -2]


def _pooling(op: Operation) -> int:
    sizes = zip(op.operands_source()[0].shape[1:], op.results()[0].shape[1:], strict=True)
    return math.prod(old // new for old, new in sizes) + 1


# The operations for each element of an op's first result. Adding a bias counts as one.
_RULES: dict[str, Callable[[Operation], int]] = {
    **dict.fromkeys(("conv2d", "depthwise_conv2d"), lambda op: _elements(op.operands_source()[1])),
    **dict.fromkeys(("add", "subtract", "multiply", "divide", "maximum", "minimum"), lambda op: 1),
    "matmul": _product,
    "linear": lambda op: _product(op) + len(op.operands_source()) - 2,
    "batch_norm": lambda op: 2,
    "pool2d": _pooling,
}


def program_flops(program: Program) -> list[tuple[str, int]]:
    """Each counted op of the top block, with its operations."""
    named = ((registered_name(op), op) for op in program._clone(True).operations())
    return [(name, _elements(op.results()[0]) * _RULES[name](op)) for name, op in named if name in _RULES]
