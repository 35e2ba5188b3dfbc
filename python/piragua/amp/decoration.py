"""Prepares models and optimizers for level O2, where the parameters themselves are halves."""

import functools
from typing import Any

from piragua import _core, nn
from piragua.amp.auto_cast import half_name
from piragua.amp.policy import is_building_by_hand, takes_effect
from piragua.framework.dtype import FLOAT_TYPES
from piragua.optimizer import Optimizer
from piragua.utils.nest import as_list

_BATCH_NORMS = (nn.BatchNorm, nn.BatchNorm1D, nn.BatchNorm2D, nn.BatchNorm3D, nn.SyncBatchNorm)
_SAMPLE_NORMS = (nn.LayerNorm, nn.InstanceNorm1D, nn.InstanceNorm2D, nn.InstanceNorm3D)


def _all_of(items: Any, kind: type, argument: str) -> list[Any]:
    for item in as_list(items):
        if not isinstance(item, kind):
            raise TypeError(f"{argument} must be one {kind.__name__} or a list of them, not {type(item).__name__}")
    return as_list(items)


def _layers_to_convert(model: nn.Layer, dtype: str, excluded: list[Any]) -> list[nn.Layer]:
    kinds = [entry for entry in excluded if isinstance(entry, type) and issubclass(entry, nn.Layer)]
    roots = _all_of([entry for entry in excluded if entry not in kinds], nn.Layer, "excluded_layers")
    spared = {id(layer) for root in roots for layer in root.sublayers(include_self=True)}
    kept = (*kinds, *_BATCH_NORMS, *(_SAMPLE_NORMS if dtype == "float16" else ()))
    layers = model.sublayers(include_self=True)
    return [layer for layer in layers if id(layer) not in spared and not isinstance(layer, kept)]


def _convert_state(dtype: _core.DataType, state: dict[str, Any]) -> None:
    for key, member in state.items():
        if member.dtype in FLOAT_TYPES and member.dtype is not dtype:
            state[key] = member.detach().astype(dtype)
            state[key].name = member.name


def decorate(
    models: Any,
    optimizers: Any = None,
    level: str = "O1",
    dtype: Any = "float16",
    master_weight: bool | None = None,
    save_dtype: Any = None,
    master_grad: bool = False,
    excluded_layers: Any = None,
) -> Any:
    """Returns `models`, or `(models, optimizers)`. At level "O2" it converts the parameters to `dtype` in place.

    Norms and `excluded_layers` (layers or classes) are spared. Unless `master_weight` is False, the optimizers update
    float32 copies. `state_dict` gives floats as `save_dtype`. A static program's parameters stay in float32: they are
    the master weights, and are cast where they are used.
    """
    if level not in (("O0", "OD", "O1", "O2") if is_building_by_hand() else ("O1", "O2")):
        raise ValueError(f"level must be O1 or O2, not {level!r}")
    dtype = half_name(dtype)
    decorated = models if optimizers is None else (models, optimizers)
    if level != "O2" or not takes_effect():
        return decorated
    if is_building_by_hand():
        if master_weight is False:
            raise NotImplementedError("a static program always keeps float32 master weights")
        return decorated

    if master_grad:
        raise NotImplementedError("master_grad: a gradient always has the dtype of its parameter")
    saved = None if save_dtype is None else _core.to_dtype(save_dtype)
    if saved is not None and saved not in FLOAT_TYPES:
        raise ValueError(f"save_dtype must be a float dtype, not {save_dtype!r}")
    updaters = [] if optimizers is None else _all_of(optimizers, Optimizer, "optimizers")
    excluded = [] if excluded_layers is None else as_list(excluded_layers)
    for model in _all_of(models, nn.Layer, "models"):
        model._convert(_core.to_dtype(dtype), _layers_to_convert(model, dtype, excluded), floats_only=True)
        if saved is not None:
            for layer in model.sublayers(include_self=True):
                layer.register_state_dict_hook(functools.partial(_convert_state, saved))
    for optimizer in updaters:
        optimizer._multi_precision = master_weight is not False
    return decorated


amp_decorate = decorate
