"""Saving a static program with its weights for inference, and loading one."""

import os
from typing import Any

from piragua import _core
from piragua._core import Program, SavedModel, Value
from piragua._keywords import require_known
from piragua.framework.mode import default_main_program, require_static_mode
from piragua.static.executor import Executor
from piragua.static.model_files import find_files, read_files, writable_prefix
from piragua.static.scope import global_scope, read_scope
from piragua.utils.nest import as_list

__all__ = ["load_inference_model", "normalize_program", "save_inference_model"]

# They choose among Paddle's ways of writing the same model.
_LAYOUT_OPTIONS = ("clip_extra", "legacy_format", "readable", "trainable")


def _values(given: Any, argument: str) -> list[Value]:
    values = as_list(given)
    for value in values:
        if not isinstance(value, Value):
            raise TypeError(f"{argument} must be a Value or a list of them, not {type(value).__name__}")
    return values


def normalize_program(program: Program, feed_vars: Any, fetch_vars: Any, **kwargs: Any) -> Program:
    """A clone in test mode that leads from `feed_vars` to `fetch_vars`, which may be any values of `program`.

    With `skip_prune_program` it keeps the forward ops that the fetches do not need.
    """
    if not isinstance(program, Program):
        raise TypeError(f"program must be a Program, not {type(program).__name__}")
    require_known("normalize_program", kwargs, "skip_prune_program")
    feeds, fetches = _values(feed_vars, "feed_vars"), _values(fetch_vars, "fetch_vars")
    return _core.extract(program, feeds, fetches, bool(kwargs.get("skip_prune_program")))


def save_inference_model(path_prefix: Any, feed_vars: Any, fetch_vars: Any, executor: Executor, **kwargs: Any) -> None:
    """Writes `normalize_program` of `program`, by default the main one, to `path_prefix`.json and .pdiparams."""
    require_static_mode("save_inference_model")
    require_known(
        "save_inference_model", kwargs, "program", "skip_prune_program", "separate_parameters", *_LAYOUT_OPTIONS
    )
    if kwargs.get("separate_parameters"):
        raise NotImplementedError("separate_parameters is not supported: all weights go into one file")
    whole = default_main_program() if kwargs.get("program") is None else kwargs["program"]
    program = normalize_program(whole, feed_vars, fetch_vars, skip_prune_program=kwargs.get("skip_prune_program"))
    model = SavedModel.of_program(program, as_list(feed_vars), as_list(fetch_vars), read_scope)
    model.write(os.fsencode(writable_prefix(path_prefix)))


def load_inference_model(path_prefix: Any, executor: Executor, **kwargs: Any) -> list[Any]:
    """Returns [program, names of the feeds, values to fetch], and puts the weights into the global scope.

    `model_filename` and `params_filename` name files in the folder `path_prefix`; if that is None they are the
    files' contents.
    """
    require_static_mode("load_inference_model")
    require_known("load_inference_model", kwargs, "model_filename", "params_filename")
    program_file, parameters_file = kwargs.get("model_filename"), kwargs.get("params_filename")
    if path_prefix is not None:
        model = read_files(*find_files(path_prefix, program_file, parameters_file))
    elif isinstance(program_file, bytes) and isinstance(parameters_file, bytes):
        model = SavedModel.parse(program_file, parameters_file)
    else:
        raise ValueError("without path_prefix, model_filename and params_filename must be the bytes of the two files")
    program, inputs, outputs, weights = model.to_program()
    for name, value in outputs:
        if program.find(name) is None and program.find(value.name) is None:
            value.name = name
    for name, contents in weights.items():
        global_scope().set(name, contents)
    return [program, [name for name, _ in inputs], [value for _, value in outputs]]
