"""Derivatives of functions. `xs` is the function's one argument, or a sequence of its arguments."""

from collections.abc import Callable, Sequence
from typing import Any

from piragua import _C_ops, tensor
from piragua._missing import missing_name_hook
from piragua._typing import Tensor
from piragua.autograd.autograd import Rows, gradients_or_zeros
from piragua.autograd.grad_mode import enable_grad
from piragua.utils.nest import as_list

__all__ = ["Hessian", "Jacobian", "jvp", "vjp"]
__getattr__ = missing_name_hook(__name__)


def _tensors(items: Any, argument: str) -> list[Tensor]:
    for item in (tensors := as_list(items)):
        if not isinstance(item, Tensor):
            raise TypeError(f"{argument} must be a tensor or a sequence of them, not {type(item).__name__}")
    return tensors


def _variable(x: Tensor) -> Tensor:
    """A tensor of its own, so that an argument which is given twice, or made from another, counts apart."""
    variable = _C_ops.assign(x)
    variable.stop_gradient = False
    return variable


def _call(func: Callable[..., Any], xs: Any) -> tuple[Any, list[Tensor]]:
    if not callable(func):
        raise TypeError(f"func must be callable, not {type(func).__name__}")
    variables = [_variable(x) for x in _tensors(xs, "xs")]
    return func(*variables), variables


def _vectors(v: Any, models: list[Tensor]) -> list[Tensor] | None:
    if v is None:
        return None
    vectors = _tensors(v, "v")
    given, needed = ([list(each.shape) for each in group] for group in (vectors, models))
    if given != needed:
        raise RuntimeError(f"v must have the shapes {needed}, not {given}")
    return vectors


def _packed_as(model: Any, tensors: list[Tensor]) -> Any:
    return tuple(tensors) if isinstance(model, Sequence) else tensors[0]


@enable_grad
def vjp(func: Callable[..., Any], xs: Any, v: Any = None) -> tuple[Any, Any]:
    """The function's results, and `v` times its Jacobian. `v` is like the results, and all ones by default."""
    ys, variables = _call(func, xs)
    return ys, _packed_as(xs, gradients_or_zeros(as_list(ys), variables, _vectors(v, as_list(ys))))


@enable_grad
def jvp(func: Callable[..., Any], xs: Any, v: Any = None) -> tuple[Any, Any]:
    """The function's results, and its Jacobian times `v`, which is like `xs`, and all ones by default."""
    ys, variables = _call(func, xs)
    vectors = _vectors(v, variables)
    # The backward pass is linear in its cotangents, so its own backward pass applies the Jacobian itself.
    cotangents = [_variable(tensor.zeros_like(y.detach())) for y in as_list(ys)]
    pulled_back = gradients_or_zeros(as_list(ys), variables, cotangents)
    return ys, _packed_as(ys, gradients_or_zeros(pulled_back, cotangents, vectors))


class Jacobian:
    """The matrix of derivatives of all results' elements by all arguments'. Index it for a tensor.

    With `is_batched`, the first axis of every tensor is a batch, and there is a matrix for each entry.
    """

    def __init__(self, func: Callable[..., Any], xs: Any, is_batched: bool = False) -> None:
        ys, variables = _call(func, xs)
        self._rows = Rows(as_list(ys), variables, is_batched)
        self.shape = tuple(self._rows.shape)

    def __getitem__(self, index: Any) -> Tensor:
        return self._rows[index]


class Hessian(Jacobian):
    """The second derivatives of a function that gives one number, or one for each entry of a batch."""

    def __init__(self, func: Callable[..., Any], xs: Any, is_batched: bool = False) -> None:
        def gradient(*arguments: Tensor) -> Tensor:
            first = Jacobian(func, arguments, is_batched)
            if first.shape[-2] != 1:
                raise RuntimeError(f"a Hessian needs a function that gives one number, not {first.shape[-2]}")
            return first[..., 0, :]

        super().__init__(gradient, xs, is_batched)
