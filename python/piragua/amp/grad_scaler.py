"""Loss scaling, which keeps small float16 gradients from vanishing."""

import dataclasses
import functools
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from piragua import _core, tensor
from piragua._core import DataType, Tensor, Value
from piragua.amp.auto_cast import casting_by, latest
from piragua.amp.policy import INERT_ON_CPU, is_building_by_hand, takes_effect
from piragua.autograd import no_grad
from piragua.framework import mode
from piragua.framework.dtype import HALF_TYPES
from piragua.static.inputs import create_state
from piragua.static.nn import cond
from piragua.utils import unique_name

_SETTINGS = ("incr_ratio", "decr_ratio", "incr_every_n_steps", "decr_every_n_nan_or_inf", "use_dynamic_loss_scaling")


@dataclasses.dataclass
class _Progress:
    """An optimizer whose gradients have been unscaled since the last `update`."""

    is_finite: Any
    has_stepped: bool = False


def _keep(name: str, first: float, dtype: DataType) -> Any:
    initial = functools.partial(tensor.full, [1], first, dtype)
    return create_state(unique_name.generate(name), [1], dtype, initial) if is_building_by_hand() else initial()


def _run_if(condition: Any, action: Callable[[], Any]) -> Any:
    results = []
    cond(condition, lambda: results.append(action()), lambda: None)
    return results[0] if results else None


class GradScaler:
    """Multiplies the loss by a scale, divides the gradients by it, and skips a step whose gradients are not finite.

    The scale grows by `incr_ratio` after `incr_every_n_steps` good steps in a row, and shrinks by `decr_ratio` after
    `decr_every_n_nan_or_inf` bad ones. It is a tensor, as the counts are, so a compiled step needs no host.
    """

    def __init__(
        self,
        enable: bool = True,
        init_loss_scaling: float = 2.0**16,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.5,
        incr_every_n_steps: int = 2000,
        decr_every_n_nan_or_inf: int = 1,
        use_dynamic_loss_scaling: bool = True,
    ) -> None:
        if enable and not takes_effect():
            warnings.warn(f"GradScaler {INERT_ON_CPU}", stacklevel=2)
        self._enable = bool(enable) and takes_effect()
        self._use_dynamic_loss_scaling = self._enable and bool(use_dynamic_loss_scaling)
        self._init_loss_scaling = init_loss_scaling if self._enable else 1.0
        self._incr_ratio, self._decr_ratio = incr_ratio, decr_ratio
        self._incr_every_n_steps, self._decr_every_n_nan_or_inf = incr_every_n_steps, decr_every_n_nan_or_inf
        self._progress: dict[int, _Progress] = {}
        self._scale: Any = None
        if self._enable:
            self.set_incr_ratio(incr_ratio)
            self.set_decr_ratio(decr_ratio)
            self._scale = _keep("loss_scaling", init_loss_scaling, DataType.FLOAT32)
            self._incr_count = _keep("num_good_steps", 0, DataType.INT64)
            self._decr_count = _keep("num_bad_steps", 0, DataType.INT64)

    def scale(self, var: Any) -> Any:
        """The loss times the scale, in at least float32."""
        if not isinstance(var, Tensor | Value):
            raise TypeError(f"GradScaler.scale takes a tensor, not {type(var).__name__}")
        if self._use_dynamic_loss_scaling and latest.dtype == "bfloat16":
            warnings.warn("bfloat16 has the range of float32, so this GradScaler turns itself off", stacklevel=2)
            self._enable, self._use_dynamic_loss_scaling, self._init_loss_scaling = False, False, 1.0
        if not self._enable:
            return var
        with casting_by(None):
            return (var.astype(DataType.FLOAT32) if var.dtype in HALF_TYPES else var) * self._scale

    def _unscaled(self, gradients: list[Any]) -> tuple[list[Any], Any]:
        """The true gradients, and whether all are finite."""
        with no_grad(), casting_by(None):
            factor = tensor.reciprocal(self._scale).reshape([])
            wide = [each.astype(DataType.FLOAT32) if each.dtype in HALF_TYPES else each for each in gradients]
            true = [(each * factor).astype(given.dtype) for each, given in zip(wide, gradients, strict=True)]
            checks = [tensor.isfinite(each).all() for each in true]
            return true, functools.reduce(tensor.logical_and, checks, tensor.full([], True, DataType.BOOL))

    def unscale_(self, optimizer: Any) -> None:
        """Divides the gradients by the scale ahead of `step`, so that they can be clipped or looked at."""
        if not self._enable:
            return
        if (progress := self._progress.get(id(optimizer))) is not None:
            earlier = "step" if progress.has_stepped else "unscale_"
            raise RuntimeError(f"{earlier}() was already called for this optimizer since the last update()")
        trained = [parameter for parameter in optimizer._parameter_list if parameter.grad is not None]
        gradients, is_finite = self._unscaled([parameter.grad for parameter in trained])
        for parameter, gradient in zip(trained, gradients, strict=True):
            parameter.grad = gradient
        self._progress[id(optimizer)] = _Progress(is_finite)

    def _step(self, optimizer: Any, action: Callable[[], Any]) -> Any:
        if id(optimizer) not in self._progress:
            self.unscale_(optimizer)
        progress = self._progress[id(optimizer)]
        if progress.has_stepped:
            raise RuntimeError("step() was already called for this optimizer since the last update()")
        with casting_by(None):
            result = _run_if(progress.is_finite, action)
        progress.has_stepped = True
        if not self._use_dynamic_loss_scaling:
            del self._progress[id(optimizer)]
        return result

    def step(self, optimizer: Any) -> None:
        """Unscales, and lets the optimizer step unless a gradient is infinite or NaN."""
        if self._enable:
            self._step(optimizer, optimizer.step)
        else:
            optimizer.step()

    def update(self) -> None:
        """Adjusts the scale, once all optimizers have stepped."""
        checks = [progress.is_finite for progress in self._progress.values()]
        self._progress.clear()
        if not self._use_dynamic_loss_scaling or not checks:
            return
        with no_grad(), casting_by(None):
            is_finite = functools.reduce(tensor.logical_and, checks).astype(DataType.INT64)
            good, bad = (self._incr_count + 1) * is_finite, (self._decr_count + 1) * (1 - is_finite)
            grows, shrinks = good >= self._incr_every_n_steps, bad >= self._decr_every_n_nan_or_inf
            grown = self._scale * self._incr_ratio
            scale = tensor.where(grows & tensor.isfinite(grown), grown, self._scale)
            tensor.assign(tensor.where(shrinks, scale * self._decr_ratio, scale), self._scale)
            tensor.assign(good * (~grows).astype(DataType.INT64), self._incr_count)
            tensor.assign(bad * (~shrinks).astype(DataType.INT64), self._decr_count)

    def minimize(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """`optimizer.minimize` of a scaled loss, and then `update`."""
        if not self._enable:
            return optimizer.minimize(*args, **kwargs)
        if not is_building_by_hand():
            result = self._step(optimizer, lambda: optimizer.minimize(*args, **kwargs))
            self.update()
            return result or (None, None)
        pairs = optimizer.backward(*args, **kwargs)
        with mode.appending_to(_core.building() or mode.default_main_program(), role="optimize"):
            gradients, is_finite = self._unscaled([gradient for _, gradient in pairs])
            pairs = [(parameter, gradient) for (parameter, _), gradient in zip(pairs, gradients, strict=True)]
            self._progress[id(optimizer)] = _Progress(is_finite)
            operations = self._step(optimizer, lambda: optimizer.apply_gradients(pairs))
            self.update()
        return operations, pairs

    def is_enable(self) -> bool:
        return self._enable

    def is_use_dynamic_loss_scaling(self) -> bool:
        return self._use_dynamic_loss_scaling

    def get_init_loss_scaling(self) -> float:
        return self._init_loss_scaling

    def set_init_loss_scaling(self, new_init_loss_scaling: float) -> None:
        """Restarts the scale from this value."""
        self._init_loss_scaling = new_init_loss_scaling
        if self._enable:
            self._scale.set_value(np.array([new_init_loss_scaling], np.float32))

    def get_incr_ratio(self) -> float:
        return self._incr_ratio

    def set_incr_ratio(self, new_incr_ratio: float) -> None:
        if not new_incr_ratio > 1:
            raise AssertionError(f"incr_ratio must be above 1, not {new_incr_ratio}")
        self._incr_ratio = new_incr_ratio

    def get_decr_ratio(self) -> float:
        return self._decr_ratio

    def set_decr_ratio(self, new_decr_ratio: float) -> None:
        if not 0 < new_decr_ratio < 1:
            raise AssertionError(f"decr_ratio must be between 0 and 1, not {new_decr_ratio}")
        self._decr_ratio = new_decr_ratio

    def get_incr_every_n_steps(self) -> int:
        return self._incr_every_n_steps

    def set_incr_every_n_steps(self, new_incr_every_n_steps: int) -> None:
        self._incr_every_n_steps = new_incr_every_n_steps

    def get_decr_every_n_nan_or_inf(self) -> int:
        return self._decr_every_n_nan_or_inf

    def set_decr_every_n_nan_or_inf(self, new_decr_every_n_nan_or_inf: int) -> None:
        self._decr_every_n_nan_or_inf = new_decr_every_n_nan_or_inf

    def state_dict(self) -> dict[str, Any]:
        """The scale, the counts and the settings; empty for a scaler that is off."""
        if not self._enable:
            return {}
        scale, good, bad = (
            np.array(kept.get_value() if isinstance(kept, Value) else kept)
            for kept in (self._scale, self._incr_count, self._decr_count)
        )
        settings = {name: getattr(self, f"_{name}") for name in _SETTINGS}
        return {"scale": scale, "incr_count": good.item(), "decr_count": bad.item(), **settings}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Continues from what `state_dict` gave. A scaler that is off needs none of it."""
        if not self._enable:
            return
        if missing := [key for key in ("scale", "incr_count", "decr_count", *_SETTINGS) if key not in state_dict]:
            raise RuntimeError(f"the state dict lacks {missing}; it may be that of a GradScaler that was off")
        self.set_init_loss_scaling(np.array(state_dict["scale"]).item())
        self._incr_count.set_value(np.array([state_dict["incr_count"]], np.int64))
        self._decr_count.set_value(np.array([state_dict["decr_count"]], np.int64))
        for name in _SETTINGS:
            setattr(self, f"_{name}", state_dict[name])


class AmpScaler(GradScaler):
    """The older name, with its own defaults."""

    def __init__(
        self,
        enable: bool = True,
        init_loss_scaling: float = 2.0**15,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.5,
        incr_every_n_steps: int = 1000,
        decr_every_n_nan_or_inf: int = 1,
        use_dynamic_loss_scaling: bool = True,
    ) -> None:
        periods = incr_every_n_steps, decr_every_n_nan_or_inf
        super().__init__(enable, init_loss_scaling, incr_ratio, decr_ratio, *periods, use_dynamic_loss_scaling)
