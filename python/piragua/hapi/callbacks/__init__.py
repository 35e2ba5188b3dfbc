"""What `Model.fit`, `evaluate` and `predict` call as they go."""

from typing import Any

from piragua.hapi.callbacks.base import Callback, CallbackList
from piragua.hapi.callbacks.dashboards import VisualDL, WandbCallback
from piragua.hapi.callbacks.progress import ProgBarLogger
from piragua.hapi.callbacks.steering import EarlyStopping, LRScheduler, ModelCheckpoint, ReduceLROnPlateau
from piragua.utils.nest import as_list

__all__ = [
    "Callback",
    "CallbackList",
    "EarlyStopping",
    "LRScheduler",
    "ModelCheckpoint",
    "ProgBarLogger",
    "ReduceLROnPlateau",
    "VisualDL",
    "WandbCallback",
    "config_callbacks",
]


def config_callbacks(
    callbacks: Any = None,
    model: Any = None,
    batch_size: int | None = None,
    epochs: int | None = None,
    steps: int | None = None,
    log_freq: int = 2,
    verbose: int = 2,
    save_freq: int = 1,
    save_dir: Any = None,
    metrics: list[str] | None = None,
    mode: str = "train",
) -> CallbackList:
    """The given callbacks, with a logger, checkpoints and the scheduler's steps unless they are among them."""
    chosen = list(as_list(callbacks or []))

    def lacks(kind: type) -> bool:
        return not any(isinstance(callback, kind) for callback in chosen)

    if verbose and lacks(ProgBarLogger):
        chosen.insert(0, ProgBarLogger(log_freq, verbose))
    if lacks(ModelCheckpoint):
        chosen.append(ModelCheckpoint(save_freq, save_dir))
    if lacks(LRScheduler):
        chosen.append(LRScheduler())
    for callback in chosen:
        if isinstance(callback, EarlyStopping):
            callback.save_dir = save_dir
    together = CallbackList(chosen)
    together.set_model(model)
    names = [] if mode == "test" else metrics or []
    together.set_params(
        {"batch_size": batch_size, "epochs": epochs, "steps": steps, "verbose": verbose, "metrics": names}
    )
    return together
