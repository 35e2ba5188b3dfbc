"""Makes the functions that do nothing but pass one or two tensors to an op."""

from collections.abc import Callable

from piragua import _core
from piragua._keywords import aliases
from piragua._typing import Tensor
from piragua.tensor._arguments import deliver

Function = Callable[..., Tensor]

takes_input = aliases(input="x")
takes_input_and_other = aliases(input="x", other="y")


def _named(function: Function, op_name: str, doc: str | None) -> Function:
    function.__name__ = function.__qualname__ = op_name
    # Here `help` and `pickle` find it.
    function.__module__ = "piragua.tensor"
    function.__doc__ = doc or f"`{op_name.removesuffix('_')}`, written into `x`."
    return function


def unary(op_name: str, doc: str | None = None) -> Function:
    """The function of `(x, name=None)`. An in-place op needs no `doc`."""
    op = _core.ops[op_name]

    def function(x: Tensor, name: str | None = None) -> Tensor:
        return op(x)

    return _named(function, op_name, doc)


def unary_with_out(op_name: str, doc: str) -> Function:
    op = _core.ops[op_name]

    def function(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
        return op(x) if out is None else deliver(op(x), out)

    return takes_input(_named(function, op_name, doc))


def binary(op_name: str, doc: str | None = None) -> Function:
    """The function of `(x, y, name=None)`. An in-place op needs no `doc`."""
    op = _core.ops[op_name]

    def function(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
        return op(x, y)

    return _named(function, op_name, doc)


def binary_with_out(op_name: str, doc: str) -> Function:
    op = _core.ops[op_name]

    def function(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
        return op(x, y) if out is None else deliver(op(x, y), out)

    return takes_input_and_other(_named(function, op_name, doc))


def retype(x: Tensor, result: Tensor) -> Tensor:
    """Makes `x` the result, of whatever shape and dtype. A Value cannot change those, so it is left as it is."""
    is_fixed = isinstance(x, _core.Value) and (x.dtype, x.shape) != (result.dtype, result.shape)
    return result if is_fixed else deliver(result, x)


def overwrite(x: Tensor, result: Tensor) -> Tensor:
    """Gives `x` the contents and the dtype of a result that has no gradient."""
    if result.shape != x.shape and -1 not in (*x.shape, *result.shape):
        raise ValueError(f"a result of shape {list(result.shape)} cannot overwrite a tensor of shape {list(x.shape)}")
    return retype(x, result)


def overwriting(op_name: str) -> Function:
    """The in-place form of a comparison or of logic on two tensors."""
    op = _core.ops[op_name]

    def function(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
        return overwrite(x, op(x, y))

    return _named(function, f"{op_name}_", None)
