"""Checkpoints of static programs, and of the values that they keep in the scope."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from piragua import _core
from piragua._core import Program, Scope, Tensor, Value
from piragua._keywords import require_known
from piragua.framework.dtype import dtype_name, numpy_dtype
from piragua.framework.mode import require_static_mode
from piragua.framework.patching import extends
from piragua.framework.program import is_input
from piragua.static.executor import Executor
from piragua.static.scope import global_scope
from piragua.tensor._arguments import shapes_agree

__all__ = ["load", "load_program_state", "save", "set_program_state"]

_PARAMETERS, _OTHERS = ".pdparams", ".pdopt"


def files_package() -> Any:
    # That package needs `nn`, which needs this one, and most programs never use it.
    from piragua.framework import io

    return io


def _stored(program: Program) -> dict[str, list[Value]]:
    """The values that live in the scope, by the suffix of their file."""
    if not isinstance(program, Program):
        raise TypeError(f"a Program is needed, not a {type(program).__name__}")
    inputs = [operation.results()[0] for operation in program.operations() if is_input(operation)]
    # In Paddle a learning rate is a parameter if a scheduler sets it.
    rates = files_package().programs.scheduled_rates(program)
    stored: dict[str, list[Value]] = {_PARAMETERS: [], _OTHERS: []}
    for value in inputs:
        if value.persistable:
            stored[_PARAMETERS if value.is_parameter or value.name in rates else _OTHERS].append(value)
    return stored


def stored_values(program: Program) -> dict[str, Value]:
    """The values that live in the scope, by name."""
    return {value.name: value for group in _stored(program).values() for value in group}


def prefix_of(model_path: Any) -> str:
    path = os.fsdecode(model_path)
    stem, suffix = os.path.splitext(path)
    return stem if suffix in (_PARAMETERS, _OTHERS, ".pdmodel", ".json") else path


def _names(var_list: Iterable[Any]) -> set[str]:
    return {getattr(entry, "name", entry) for entry in var_list}


def read_arrays(file: str) -> dict[str, Any]:
    """The dict in a file, with arrays for its tensors."""
    with open(file, "rb") as stream:
        state = files_package().load(stream, return_numpy=True)
    if not isinstance(state, dict):
        raise ValueError(f"{file} holds a {type(state).__name__}, not a dict of parameters")
    return state


def fitted(target: Any, given: Any, origin: str) -> Tensor:
    """`given` as new contents for `target`, whose shape and dtype it must have."""
    array = np.asarray(given.get_value() if isinstance(given, Value) else given)
    shape = list(array.shape)
    if not shapes_agree(target.shape, shape) or array.dtype != numpy_dtype(target.dtype):
        raise AssertionError(
            f"{target.name!r} has shape {shape} and dtype {array.dtype} in {origin}, "
            f"but shape {target.shape} and dtype {dtype_name(target.dtype)} in the program"
        )
    return _core.from_numpy(array)


def save(program: Program, model_path: Any, protocol: int = 4, **configs: Any) -> None:
    """Writes the parameters to `model_path`.pdparams, the other persistable values to .pdopt and the program to .json.

    No file is replaced until all are whole. `paddle.load` reads the program.
    """
    require_static_mode("static.save")
    prefix, files = os.fsdecode(model_path), files_package()
    if not os.path.basename(prefix):
        raise AssertionError(f"the path {prefix!r} ends without the name of a file")
    require_known("static.save", configs, "pickle_protocol")
    protocol = files.chosen_protocol(protocol, configs)
    states = {suffix: {value.name: value for value in values} for suffix, values in _stored(program).items()}
    writers = {prefix + suffix: files.arrays_writer(state, protocol) for suffix, state in states.items()}
    files.replace_files(writers | {prefix + ".json": files.program_writer(program)})


def load(program: Program, model_path: Any, executor: Executor | None = None, var_list: Any = None) -> None:
    """Sets all that `program` keeps in the scope, or just `var_list`, from what `save` wrote. A fault changes nothing.

    The startup program need not have run, with or without `executor`.
    """
    require_static_mode("static.load")
    if not isinstance(executor, Executor | None):
        raise AssertionError(f"executor must be an Executor, not a {type(executor).__name__}")
    stored = _stored(program)
    if var_list is not None:
        wanted = _names(var_list)
        if unknown := wanted - _names(stored[_PARAMETERS] + stored[_OTHERS]):
            raise LookupError(f"var_list names {sorted(unknown)}, which the program does not keep in the scope")
        stored = {suffix: [value for value in values if value.name in wanted] for suffix, values in stored.items()}
    updates = {}
    for suffix, values in stored.items():
        file = prefix_of(model_path) + suffix
        if suffix == _OTHERS and values and not os.path.exists(file):
            raise AssertionError(f"{file} should hold {values[0].name!r}, but there is no such file")
        state = read_arrays(file) if values else {}
        for value in values:
            if value.name not in state:
                raise AssertionError(f"{file} lacks {value.name!r}")
            updates[value.name] = fitted(value, state.pop(value.name), file)
    for name, contents in updates.items():
        global_scope().set(name, contents)


class _ProgramState(dict[str, Any]):
    """Arrays by name. It remembers their files for the messages of `set_program_state`."""

    files: Mapping[str, str] = {}

    def __reduce__(self) -> Any:
        return dict, (), None, None, iter(self.items())


def load_program_state(model_path: Any, var_list: Any = None) -> dict[str, Any]:
    """The arrays that `save` wrote, by name: all of them, or those of `var_list`."""
    prefix = prefix_of(model_path)
    state, files = _ProgramState(), {}
    for file in [prefix + _PARAMETERS] + [prefix + _OTHERS] * os.path.exists(prefix + _OTHERS):
        arrays = read_arrays(file)
        state.update(arrays)
        files.update(dict.fromkeys(arrays, file))
    if var_list is not None:
        wanted = _names(var_list)
        if missing := wanted - state.keys():
            raise ValueError(f"{prefix}{_PARAMETERS} and {prefix}{_OTHERS} lack {sorted(missing)}")
        state = _ProgramState({name: array for name, array in state.items() if name in wanted})
    state.files = files
    return state


def _set_state(program: Program, state_dict: Mapping[str, Any], scope: Scope) -> None:
    state, pickles = dict(state_dict), files_package().pickles
    pickles.join_large(state)
    names = state.pop(pickles.NAME_TABLE, {})
    values = stored_values(program)
    updates, unused = {}, []
    for key, given in state.items():
        if (name := names.get(key, key)) in values:
            origin = getattr(state_dict, "files", {}).get(key) or getattr(given, "_loaded_from", "the state dict")
            updates[name] = fitted(values[name], given, origin)
        else:
            unused.append(key)
    if unused:
        warnings.warn(f"the program keeps no values named {unused}, so these were not set", stacklevel=3)
    for name, contents in updates.items():
        scope.set(name, contents)


def set_program_state(program: Program, state_dict: Mapping[str, Any]) -> None:
    """Sets the values of `program` that `state_dict` names. A wrong shape or dtype changes nothing."""
    require_static_mode("static.set_program_state")
    _set_state(program, state_dict, global_scope())


@extends(Program)
class _ProgramStateMethods:
    def state_dict(self: Any, mode: str = "all", scope: Scope | None = None) -> dict[str, Tensor]:
        """Copies of the parameters ("param"), of the other persistable values ("opt"), or of "all"."""
        suffixes = {"param": [_PARAMETERS], "opt": [_OTHERS], "all": [_PARAMETERS, _OTHERS]}
        if mode not in suffixes:
            raise ValueError(f"mode must be 'param', 'opt' or 'all', not {mode!r}")
        stored = _stored(self)
        state = {value.name: value.get_value(scope) for suffix in suffixes[mode] for value in stored[suffix]}
        for name, tensor in state.items():
            tensor.name = name
        return state

    def set_state_dict(self: Any, state_dict: Mapping[str, Any], scope: Scope | None = None) -> None:
        """As `static.set_program_state`."""
        _set_state(self, state_dict, global_scope() if scope is None else scope)
