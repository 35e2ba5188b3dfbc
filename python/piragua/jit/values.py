"""What a trace knows of a Value beyond its type, and Python numbers that are known only when the program runs."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from piragua import _C_ops, _core
from piragua._core import DataType, Program, Tensor, Value
from piragua.framework.dtype import COMPLEX_TYPES, FLOAT_TYPES

INEXACT = (*FLOAT_TYPES, *COMPLEX_TYPES)
# From the narrowest to the widest.
NUMBER_TYPES = {bool: DataType.BOOL, int: DataType.INT64, float: DataType.FLOAT64}
_COMPARISONS = {"less_than", "less_equal", "equal", "not_equal", "greater_than", "greater_equal"}
_ON_BOOLS = {"bitwise_and", "bitwise_or", "bitwise_xor", "equal", "not_equal"}
_OPERATORS = _COMPARISONS | _ON_BOOLS | {"add", "subtract", "multiply", "divide", "floor_divide", "remainder", "scale"}
_OPERATORS |= {"pow", "elementwise_pow", "negative", "abs", "bitwise_not"}


@dataclasses.dataclass(eq=False)
class Slot:
    """An eager tensor that a trace depends on, and what it assumes of it."""

    index: int
    tensor: Tensor
    shape: list[int]
    stop_gradient: bool
    is_argument: bool = False
    value: Any = None
    gradient: Any = None
    # What the function has set its `stop_gradient` to.
    new_stop_gradient: bool | None = None
    is_plain_leaf: bool = False
    # No other tensor may take its place.
    is_fixed: bool = False
    # The states, of `_core.gradient_state`, that its gradient may be in.
    gradient_states: int = 7
    # `paddle.grad` is taken for it.
    is_differentiated: bool = False

    @property
    def is_irreplaceable(self) -> bool:
        """A parameter is known to optimizers by its identity."""
        return not self.is_argument and (self.is_fixed or type(self.tensor) is not Tensor)


@dataclasses.dataclass(eq=False)
class View:
    base: Value
    derive: Callable[[Value], Value]
    write_back: Callable[[Value, Value], Any]
    passes_gradients: bool
    # That of the root when the view was last up to date.
    version: int


@dataclasses.dataclass(eq=False)
class Notes:
    slot: Slot | None = None
    view: View | None = None
    # It stands for a Python number, so it takes the dtype of the tensor that it meets.
    is_number: bool = False
    is_read: bool = False
    has_views: bool = False
    version: int = 0
    has_recorded_write: bool = False
    # `stop_gradient` was set. Unlike the program's own mark, this leaves earlier uses alone.
    stops: bool = False
    is_leaf: bool = False
    # It was written under no_grad, which in a program cuts its history and in eager mode does not.
    lost_history: bool = False
    # For a result of control flow: the values, by identity, that it may be in eager mode.
    origins: dict[int, Value] | None = None
    output_position: int | None = None


def notes(value: Any) -> Notes:
    if "_trace_notes" not in vars(value):
        value._trace_notes = Notes()
    return value._trace_notes


def is_number(item: Any) -> bool:
    return isinstance(item, Value) and notes(item).is_number


@contextlib.contextmanager
def raw_ops(gradients: bool = True) -> Iterator[None]:
    """Ops are appended as they are: the trace does not see them, and nothing is cast."""
    tracing, casting, records = (
        _core.set_tracing(_core.building(), None),
        _core.auto_cast_state(),
        _core.is_grad_enabled(),
    )
    _core.set_auto_cast_state(None)
    _core.set_grad_enabled(gradients)
    try:
        yield
    finally:
        _core.set_tracing(*tracing)
        _core.set_auto_cast_state(casting)
        _core.set_grad_enabled(records)


@contextlib.contextmanager
def raw_ops_into(program: Program) -> Iterator[None]:
    """This thread's ops are appended to `program` as they are. Other threads stay eager."""
    previous = _core.set_tracing(program, None)
    try:
        with raw_ops():
            yield
    finally:
        _core.set_tracing(*previous)


def marked_as_number(value: Value) -> Value:
    notes(value).is_number = True
    return value


def number_type(dtype: DataType) -> DataType:
    if dtype in COMPLEX_TYPES:
        raise TypeError("a complex tensor cannot stand for a real number")
    return DataType.FLOAT64 if dtype in INEXACT else dtype if dtype is DataType.BOOL else DataType.INT64


def as_number(value: Value, dtype: DataType) -> Value:
    """What `bool()`, `int()` or `float()` makes of a one-element tensor."""
    if any(size not in (1, -1) for size in value.shape):
        raise ValueError(f"only a tensor of one element converts to a number, but the shape is {value.shape}")
    with raw_ops(gradients=False):
        single = _C_ops.reshape(value, [])
        return marked_as_number(single if single.dtype is dtype else _C_ops.cast(single, dtype))


def sizes_of(value: Value) -> list[Any]:
    with raw_ops():
        return [
            size
            if size >= 0
            else marked_as_number(_C_ops.slice(_C_ops.shape64(value), [0], [axis], [axis + 1], [], [0]))
            for axis, size in enumerate(value.shape)
        ]


def settle_numbers(op: str, operands: list[Any]) -> bool:
    """Casts those of an op's tensor operands that are numbers, and tells whether its result is a number too."""
    tensors = [each for each in operands if isinstance(each, Value) and not is_number(each)]
    is_operator = op in _OPERATORS
    is_arithmetic = is_operator and not tensors and not any(isinstance(each, np.ndarray) for each in operands)
    if is_arithmetic:
        has_float = any(isinstance(each, float) or getattr(each, "dtype", None) in INEXACT for each in operands)
        are_bools = all(isinstance(each, bool) or getattr(each, "dtype", None) is DataType.BOOL for each in operands)
        whole = DataType.BOOL if are_bools and op in _ON_BOOLS else DataType.INT64
        divides = op == "divide" or (op == "pow" and isinstance(operands[-1], int) and operands[-1] < 0)
        common = DataType.FLOAT64 if has_float or divides else whole
    for index, number in enumerate(operands):
        if not is_number(number) or op == "cast":
            continue
        beside = tensors[-1].dtype if tensors else None
        if is_arithmetic:
            dtype = common
        elif number.dtype in INEXACT:
            dtype = beside if beside in INEXACT else _core.default_dtype() if beside is None else DataType.FLOAT32
        else:
            dtype = beside if is_operator and beside not in (None, DataType.BOOL) else number.dtype
        operands[index] = number if dtype is number.dtype else _C_ops.cast(number, dtype)
    return is_arithmetic
