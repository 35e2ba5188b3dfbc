"""The two files of an inference model as bytes in memory."""

import io
import os
from typing import Any

from piragua import _core
from piragua._core import Program
from piragua._keywords import require_known
from piragua.framework.mode import default_main_program, require_static_mode
from piragua.static.executor import Executor
from piragua.static.inference_models import normalize_program
from piragua.static.io import files_package, fitted, stored_values
from piragua.static.scope import global_scope, read_scope
from piragua.utils.nest import as_list

__all__ = [
    "deserialize_persistables",
    "deserialize_program",
    "load_from_file",
    "save_to_file",
    "serialize_persistables",
    "serialize_program",
]


def _exported(function: str, feed_vars: Any, fetch_vars: Any, options: dict[str, Any]) -> tuple[bytes, list[str]]:
    require_static_mode(function)
    require_known(function, options, "program", "legacy_format")
    whole = default_main_program() if options.get("program") is None else options["program"]
    program = normalize_program(whole, feed_vars, fetch_vars)
    return _core.write_paddles_program(program, as_list(feed_vars), as_list(fetch_vars))


def _require_bytes(content: Any, argument: str) -> None:
    if not isinstance(content, bytes):
        raise ValueError(f"{argument} must be bytes, not {type(content).__name__}")


def serialize_program(feed_vars: Any, fetch_vars: Any, **kwargs: Any) -> bytes:
    """What `save_inference_model` writes to its .json file, for `program` or the main one."""
    return _exported("serialize_program", feed_vars, fetch_vars, kwargs)[0]


def serialize_persistables(feed_vars: Any, fetch_vars: Any, executor: Executor, **kwargs: Any) -> bytes:
    """What `save_inference_model` writes to its .pdiparams file."""
    stream = io.BytesIO()
    for name in sorted(_exported("serialize_persistables", feed_vars, fetch_vars, kwargs)[1]):
        files_package().binary.write(read_scope(name).numpy(), stream)
    return stream.getvalue()


def deserialize_program(data: bytes) -> Program:
    """From the contents of any program's file."""
    require_static_mode("deserialize_program")
    _require_bytes(data, "data")
    return files_package().programs.from_bytes(data, "the program in memory")


def deserialize_persistables(program: Program, data: bytes, executor: Executor) -> Program:
    """Puts all that `program` keeps in the scope there, from bytes that hold just that. A fault changes nothing."""
    require_static_mode("deserialize_persistables")
    _require_bytes(data, "data")
    files, updates = files_package(), {}
    with files.reading(io.BytesIO(data)) as source:
        for name, value in sorted(stored_values(program).items()):
            updates[name] = fitted(value, files.binary.read(source), "the data")
        if source.left:
            raise files.Unreadable(f"it holds more than the {len(updates)} tensors of this program")
    for name, contents in updates.items():
        global_scope().set(name, contents)
    return program


def save_to_file(path: Any, content: bytes) -> None:
    """The file holds either its earlier contents or all of `content`, whatever happens meanwhile."""
    _require_bytes(content, "content")
    files_package().replace_files({os.fsdecode(path): lambda stream: stream.write(content)})


def load_from_file(path: Any) -> bytes:
    with open(path, "rb") as stream:
        return stream.read()
