"""Parameters: eager ones are tensors, static ones are values that a program reads from the scope."""

from typing import Any

from piragua import _core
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


class Parameter(_core.Tensor):
    """A tensor that a layer owns and an optimizer updates. It shares the storage of `data`."""

    def __init__(self, data: _core.Tensor, requires_grad: bool = True, *, name: str | None = None) -> None:
        super().__init__(data)
        self.name = name or unique_name.generate("_eager_param_base")
        self.persistable = True
        apply_param_attr(self, ParamAttr(trainable=requires_grad))

    @classmethod
    def from_tensor(cls, tensor: _core.Tensor, *, name: str | None = None, trainable: bool = True) -> "Parameter":
        return cls(tensor, trainable, name=name)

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
