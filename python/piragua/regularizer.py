"""Penalties on parameters, for an optimizer's `weight_decay` or a ParamAttr's `regularizer`, which wins."""

from typing import Any

from piragua import tensor
from piragua._missing import missing_name_hook

__all__ = ["L1Decay", "L2Decay"]


class WeightDecayRegularizer:
    """Called on a parameter, it returns the gradient of its penalty."""

    def __call__(self, param: Any, grad: Any = None, block: Any = None) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define __call__")


class _Decay(WeightDecayRegularizer):
    def __init__(self, coeff: float = 0.0) -> None:
        if coeff is None:
            raise AssertionError(f"{type(self).__name__}: coeff cannot be None")
        self._coeff = coeff

    def __str__(self) -> str:
        return f"{type(self).__name__}, coeff={self._coeff:f}"


class L1Decay(_Decay):
    """The penalty coeff * sum(|parameter|)."""

    def __call__(self, param: Any, grad: Any = None, block: Any = None) -> Any:
        return tensor.sign(param) * self._coeff


class L2Decay(_Decay):
    """The penalty coeff * sum(parameter ** 2) / 2."""

    def __call__(self, param: Any, grad: Any = None, block: Any = None) -> Any:
        return param * self._coeff


__getattr__ = missing_name_hook(__name__)
