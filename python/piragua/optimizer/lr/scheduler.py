"""What all schedules share."""

import warnings
from typing import Any

from piragua._core import Tensor
from piragua.optimizer.lr._checks import (
    require_rate,
)

__all__ = ["LRScheduler"]


class LRScheduler:
    """The base of all schedules. A subclass defines `get_lr` from `base_lr` and `last_epoch`."""

    def __init__(self, learning_rate: float = 0.1, last_epoch: int = -1, verbose: bool = False) -> None:
        require_rate("learning_rate", learning_rate)
        self.base_lr = self.last_lr = float(learning_rate)
        self.last_epoch = last_epoch
        self.verbose = verbose
        self.step()

    def __call__(self) -> float:
        """The current rate."""
        return self.last_lr

    def get_lr(self) -> float:
        """The rate for `last_epoch`."""
        raise NotImplementedError(f"{type(self).__name__} does not define get_lr")

    def step(self, epoch: int | None = None) -> None:
        """Moves to `epoch`, by default the next one."""
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        # A schedule that builds on its last rate offers this for jumps.
        formula = self.get_lr if epoch is None else getattr(self, "_get_closed_form_lr", self.get_lr)
        self.last_lr = formula()
        self._report()

    def _report(self) -> None:
        if self.verbose:
            print(f"Epoch {self.last_epoch}: {type(self).__name__} set learning rate to {self.last_lr}.")

    def state_keys(self) -> None:
        """Sets `keys` to the attributes that `state_dict` saves. A subclass with more state overrides it."""
        self.keys = ["last_epoch", "last_lr"]

    def state_dict(self) -> dict[str, Any]:
        self.state_keys()
        saved = {key: getattr(self, key) for key in self.keys if hasattr(self, key)}
        return {key: float(value) if isinstance(value, Tensor) else value for key, value in saved.items()}

    def set_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.state_keys()
        if missing := [key for key in self.keys if key not in state_dict]:
            raise RuntimeError(f"the state of {type(self).__name__} lacks {missing}")
        if unused := [key for key in state_dict if key not in self.keys]:
            warnings.warn(f"{type(self).__name__} has no use for {unused}", stacklevel=2)
        for key in self.keys:
            setattr(self, key, state_dict[key])

    def set_dict(self, state_dict: dict[str, Any]) -> None:
        self.set_state_dict(state_dict)
