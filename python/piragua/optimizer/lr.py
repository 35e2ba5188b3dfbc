"""Learning rates that change as training goes on."""

import warnings
from typing import Any

from piragua._missing import missing_name_hook


class LRScheduler:
    """The base of all schedules. A subclass defines `get_lr` from `base_lr` and `last_epoch`."""

    def __init__(self, learning_rate: float = 0.1, last_epoch: int = -1, verbose: bool = False) -> None:
        if not isinstance(learning_rate, int | float):
            raise TypeError(f"learning_rate must be a number, not {type(learning_rate).__name__}")
        if learning_rate < 0:
            raise ValueError(f"learning_rate cannot be negative, but it is {learning_rate}")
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
        self.last_lr = self.get_lr()
        if self.verbose:
            print(f"Epoch {self.last_epoch}: {type(self).__name__} set learning rate to {self.last_lr}.")

    def state_keys(self) -> None:
        """Sets `keys` to the attributes that `state_dict` saves. A subclass with more state overrides it."""
        self.keys = ["last_epoch", "last_lr"]

    def state_dict(self) -> dict[str, Any]:
        self.state_keys()
        return {key: getattr(self, key) for key in self.keys}

    def set_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.state_keys()
        if missing := [key for key in self.keys if key not in state_dict]:
            raise RuntimeError(f"the state of {type(self).__name__} lacks {missing}")
        if unused := [key for key in state_dict if key not in self.keys]:
            warnings.warn(f"{type(self).__name__} has no use for {unused}", stacklevel=2)
        for key in self.keys:
            setattr(self, key, state_dict[key])

    set_dict = set_state_dict


class StepDecay(LRScheduler):
    """Multiplies the rate by `gamma` after every `step_size` epochs."""

    def __init__(
        self, learning_rate: float, step_size: int, gamma: float = 0.1, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        if not isinstance(step_size, int):
            raise TypeError(f"step_size must be an integer, not {type(step_size).__name__}")
        if gamma >= 1:
            raise ValueError(f"gamma must be below 1, but it is {gamma}")
        if step_size <= 0:
            raise AssertionError(f"step_size must be positive, but it is {step_size}")
        self.step_size = step_size
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** (self.last_epoch // self.step_size)


__getattr__ = missing_name_hook(__name__)
