"""The description of a parameter that is yet to be made."""

import dataclasses
from collections.abc import Callable
from typing import Any


@dataclasses.dataclass(eq=False)
class ParamAttr:
    """How to name, initialise and train a parameter. `learning_rate` multiplies the optimizer's rate."""

    name: str | None = None
    initializer: Callable[..., Any] | None = None
    learning_rate: float = 1.0
    regularizer: Any = None
    trainable: bool = True
    do_model_average: bool = True
    need_clip: bool = True

    def __post_init__(self) -> None:
        if self.name == "":
            raise ValueError("the name of a parameter cannot be empty")

    @staticmethod
    def _to_attr(arg: Any) -> Any:
        """`to_param_attr` as layers written for Paddle call it: it takes lists too, and keeps False."""
        return (
            [ParamAttr._to_attr(each) for each in arg] if isinstance(arg, list | tuple) else to_param_attr(arg) or False
        )


def to_param_attr(attr: Any) -> ParamAttr | None:
    """Reads a layer's `weight_attr` or `bias_attr`: a ParamAttr, a name, an initializer, or False for no parameter."""
    if attr is None or attr is True:
        return ParamAttr()
    if attr is False:
        return None
    if isinstance(attr, ParamAttr):
        return attr
    if isinstance(attr, str):
        return ParamAttr(name=attr)
    if callable(attr):
        return ParamAttr(initializer=attr)
    raise TypeError(f"expected a ParamAttr, a name, an initializer or a bool, not {type(attr).__name__}")
