"""The methods of the values of static programs."""

import math
from collections.abc import Iterator
from typing import Any, NoReturn

from piragua import tensor
from piragua._core import DataType, Scope, Tensor, Value
from piragua._methods.eager import as_stored_tensor
from piragua._methods.shared import name_with_default
from piragua._typing import Tensor as Operand
from piragua.autograd.grad_mode import no_grad
from piragua.autograd.ir_backward import GRAD_SUFFIX
from piragua.framework.patching import extends
from piragua.framework.program import Block, registered_name
from piragua.static.scope import global_scope, read_scope

_ELEMENT_NAMES = {
    DataType.BOOL: "b",
    DataType.UINT8: "u8",
    DataType.INT8: "i8",
    DataType.INT16: "i16",
    DataType.INT32: "i32",
    DataType.INT64: "i64",
    DataType.FLOAT16: "f16",
    DataType.BFLOAT16: "bf16",
    DataType.FLOAT32: "f32",
    DataType.FLOAT64: "f64",
    DataType.COMPLEX64: "c64",
    DataType.COMPLEX128: "c128",
}

# Twins share their id, so a name read from the original also finds the value in a clone.
name_with_default(Value, lambda value: f"_value_{value.id}")


def _no_contents(use: str, way_out: str = "fetch it with Executor.run") -> str:
    return f"{use} needs the contents of a Value, which has none until its program runs; {way_out}"


def _stored_name(value: Value) -> str:
    if not value.persistable:
        raise ValueError(f"{value.name} is not persistable, so the scope does not hold it")
    return value.name


@extends(Value)
class _ValueMethods:
    def __bool__(self: Any) -> NoReturn:
        raise TypeError(_no_contents("bool()", "use is_same for identity, and paddle.static.nn for control flow"))

    def __int__(self: Any) -> NoReturn:
        raise TypeError(_no_contents("int()"))

    def __float__(self: Any) -> NoReturn:
        raise TypeError(_no_contents("float()"))

    def __complex__(self: Any) -> NoReturn:
        raise TypeError(_no_contents("complex()"))

    def __array__(self: Any, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        raise TypeError(_no_contents("conversion to a NumPy array"))

    def item(self: Any) -> NoReturn:
        raise TypeError(_no_contents("item()"))

    def numpy(self: Any) -> NoReturn:
        raise AssertionError(_no_contents("numpy()"))

    def __iter__(self: Any) -> Iterator[Value]:
        if self.ndim == 0 or self.shape[0] < 0:
            raise TypeError(f"cannot iterate over a Value of shape {self.shape}: its first size must be known")
        return map(self.__getitem__, range(self.shape[0]))

    def __repr__(self: Any) -> str:
        source = self.get_defining_op()
        if source is None:
            origin = "block_arg"
        else:
            index = next(index for index, result in enumerate(source.results()) if result.is_same(self))
            origin = f"define_op_name={source.name()}, index={index}"
        layout = "x".join([*map(str, self.shape), _ELEMENT_NAMES[self.dtype]])
        return f"Value({origin}, dtype=tensor<{layout}>, stop_gradient={self.stop_gradient})"

    __str__ = __repr__

    @property
    def grad_name(self: Any) -> str:
        """The name to fetch this value's gradient by."""
        return self.name + GRAD_SUFFIX

    @property
    def size(self: Any) -> Operand:
        """The number of elements, as a Value."""
        return tensor.numel(self)

    @property
    def block(self: Any) -> Block:
        return Block(self.program)

    @property
    def is_parameter(self: Any) -> bool:
        source = self.get_defining_op()
        return source is not None and registered_name(source) == "parameter"

    @property
    def trainable(self: Any) -> bool:
        return not self.stop_gradient

    @trainable.setter
    def trainable(self: Any, trainable: bool) -> None:
        self.stop_gradient = not trainable

    def detach(self: Any) -> Operand:
        """A copy that stops gradients."""
        with no_grad():
            return tensor.assign(self)

    def contiguous(self: Any) -> Operand:
        """The Value itself: the compiler chooses how it is stored."""
        return self

    def is_contiguous(self: Any) -> bool:
        return True

    @property
    def strides(self: Any) -> list[int]:
        """Those of row-major storage; -1 where a later size is unknown."""
        later = (self.shape[axis + 1 :] for axis in range(self.ndim))
        return [-1 if -1 in sizes else math.prod(sizes) for sizes in later]

    def get_value(self: Any, scope: Scope | None = None) -> Tensor:
        """A copy of what the scope holds for this persistable value."""
        return read_scope(_stored_name(self), scope)

    def set_value(self: Any, value: Any, scope: Scope | None = None) -> None:
        """Stores new contents for this persistable value in the scope."""
        # The scope must not share storage with a tensor that the caller goes on using.
        contents = as_stored_tensor(value.numpy() if isinstance(value, Tensor) else value, self)
        (global_scope() if scope is None else scope).set(_stored_name(self), contents)
