"""Parameters: eager ones are tensors, static ones are values that a program reads from the scope."""

from collections.abc import Callable
from typing import Any

from piragua import _C_ops, _core
from piragua.framework.mode import require_dynamic_mode
from piragua.framework.param_attr import ParamAttr
from piragua.utils import unique_name

# The Python attributes that tell optimizers how to treat a parameter.
TRAINING_ATTRIBUTES = ("optimize_attr", "regularizer", "do_model_average", "need_clip")


def apply_param_attr(parameter: Any, attr: ParamAttr) -> None:
    parameter.stop_gradient = not attr.trainable
    parameter.optimize_attr = {"learning_rate": attr.learning_rate}
    parameter.regularizer = attr.regularizer
    parameter.do_model_average = attr.do_model_average
    parameter.need_clip = attr.need_clip


class LazyGuard:
    """A parameter that is made inside the `with` block takes no memory, and holds zeros, until its `initialize()`."""

    depth = 0

    def __enter__(self) -> None:
        require_dynamic_mode("LazyGuard")
        LazyGuard.depth += 1

    def __exit__(self, *exception: object) -> None:
        LazyGuard.depth -= 1


class Parameter(_core.Tensor):
    """A tensor that a layer owns and an optimizer updates. It shares the storage of `data`."""

    is_distributed = False
    _init_func: Callable[..., Any] | None = None

    def __init__(
        self, data: _core.Tensor | None = None, requires_grad: bool = True, *, name: str | None = None
    ) -> None:
        super().__init__(_C_ops.full([0], 0) if data is None else data)
        self.name = name or unique_name.generate("_eager_param_base")
        self.persistable = True
        apply_param_attr(self, ParamAttr(trainable=requires_grad))

    @classmethod
    def from_tensor(cls, tensor: _core.Tensor, *, name: str | None = None, trainable: bool = True) -> "Parameter":
        return cls(tensor, trainable, name=name)

    def initialize(self) -> None:
        """Gives a parameter that was made under `LazyGuard` its first contents."""
        if self._init_func is None:
            raise AssertionError(f"{self.name} was not made under LazyGuard, or is initialised already")
        self._init_func(self, None)
        self._init_func = None

    def _is_initialized(self) -> bool:
        return self._init_func is None or any(self.strides)

    @property
    def trainable(self) -> bool:
        return not self.stop_gradient

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        self.stop_gradient = not trainable

    def __repr__(self) -> str:
        return "Parameter containing:\n" + super().__repr__()

    __str__ = __repr__


def is_parameter(candidate: Any) -> bool:
    return isinstance(candidate, Parameter) or (isinstance(candidate, _core.Value) and candidate.is_parameter)
