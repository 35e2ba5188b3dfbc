"""Where the two files of a saved model are."""

import os
import warnings
from typing import Any

from piragua import _core
from piragua._core import SavedModel


def writable_prefix(path: Any) -> str:
    """Makes the folder that the files will be in."""
    folder, name = os.path.split(prefix := os.fsdecode(path))
    if not name:
        raise ValueError(f"the path {prefix!r} ends without a prefix for the model's files")
    os.makedirs(folder or os.curdir, exist_ok=True)
    return prefix


def find_files(path: Any, program_name: Any = None, parameters_name: Any = None) -> tuple[str, str]:
    """The two files of the model at `path`, or in it under the given names. The second may be empty."""
    path = os.fsdecode(path)
    if not os.path.isdir(path) and (program_name is not None or parameters_name is not None):
        warnings.warn(f"model_filename and params_filename have no effect, since {path} is not a folder", stacklevel=3)
        program_name = parameters_name = None
    start = path if program_name is None else os.path.join(path, program_name)
    program, parameters = map(os.fsdecode, _core.find_model(os.fsencode(start)))
    if parameters_name is not None:
        parameters = os.path.join(path, parameters_name)
        parameters += ".pdiparams" * os.path.exists(parameters + ".pdiparams")
    return program, parameters


def read_files(program: str, parameters: str) -> SavedModel:
    return SavedModel.read(os.fsencode(program), os.fsencode(parameters))
