"""Checkpoints: `paddle.save` and `paddle.load`."""

import atexit
import concurrent.futures
import functools
import io
import os
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from piragua._core import Program, Tensor, Value
from piragua._keywords import require_known
from piragua.device.current import making_on
from piragua.framework.io import binary, pickles, programs, safetensors
from piragua.framework.io.files import Source, Unreadable, Writer, is_path, name_of, reading, replace_files
from piragua.framework.io.unpickling import unpickle
from piragua.static import model_files

__all__ = ["async_save", "clear_async_save_task_queue", "load", "save"]

_OTHER_FILES = {
    b"PK\x03\x04": "it is a zip archive, such as torch.save and numpy.savez write",
    b"\x1f\x8b": "it is compressed with gzip; unpack it first",
    b"\x93NUMPY": "it is a .npy file; read it with numpy.load",
    b"version https://git-lfs": "it is a Git LFS pointer; fetch the real file with `git lfs pull`",
    b"<": "it is a web page, perhaps from a download that failed",
}


def chosen_protocol(protocol: Any, configs: Mapping[str, Any]) -> int:
    if configs.get("pickle_protocol") is not None:
        warnings.warn("pickle_protocol is the old name of protocol", stacklevel=3)
        protocol = configs["pickle_protocol"]
    if not isinstance(protocol, int) or not 2 <= protocol <= 4:
        raise ValueError(f"protocol must be 2, 3 or 4, not {protocol!r}")
    return protocol


def arrays_writer(state: dict[Any, Any], protocol: int) -> Writer:
    """Writes a dict whose tensors become bare arrays."""
    return lambda stream: pickles.dump(pickles.split_large(state) if protocol < 4 else state, stream, protocol, False)


def pickle_writer(obj: Any, protocol: int = 4) -> Writer:
    if not pickles.is_state_dict(obj):
        return lambda stream: pickles.dump(obj, stream, protocol, True)
    names = {key: value.name for key, value in obj.items() if isinstance(value, Tensor | Value)}
    return arrays_writer({**obj, pickles.NAME_TABLE: names}, protocol)


def program_writer(program: Program) -> Writer:
    def write(stream: Any) -> None:
        stream.write(programs.to_bytes(program))

    return write


def _safetensors_writer(obj: Any) -> Writer:
    if not isinstance(obj, Mapping):
        raise ValueError(f"safetensors holds a dict of tensors, not a {type(obj).__name__}")
    for key, value in obj.items():
        if not isinstance(value, (*pickles.TENSORS, np.ndarray)):
            raise ValueError(f"safetensors holds only tensors, but {key!r} is a {type(value).__name__}")
    return functools.partial(safetensors.write, {key: pickles.contents(value) for key, value in obj.items()})


def save(obj: Any, path: Any, protocol: int = 4, **configs: Any) -> None:
    """Saves a Program, a state dict, or tensors and plain data nested in any way, to a path or an open binary file.

    A path holds either its earlier contents or the whole of the new ones, whatever happens meanwhile.
    `safetensors=True` writes a dict of tensors in that format, and `use_binary_format=True` one tensor in Paddle's.
    """
    require_known("save", configs, "use_binary_format", "pickle_protocol", "safetensors")
    if not is_path(path) and not hasattr(path, "write"):
        raise ValueError(f"save writes to a path or an open binary file, not to a {type(path).__name__}")
    protocol = chosen_protocol(protocol, configs)
    as_binary = configs.get("use_binary_format", False)
    if not isinstance(as_binary, bool):
        raise TypeError(f"use_binary_format must be a bool, not {type(as_binary).__name__}")
    writer: Writer
    if as_binary:
        if not isinstance(obj, pickles.TENSORS):
            raise NotImplementedError(f"use_binary_format saves one tensor, not a {type(obj).__name__}")
        writer = functools.partial(binary.write, pickles.contents(obj))
    elif configs.get("safetensors"):
        writer = _safetensors_writer(obj)
    else:
        writer = program_writer(obj) if isinstance(obj, Program) else pickle_writer(obj, protocol)
    if is_path(path):
        replace_files({os.fsdecode(path): writer})
    else:
        writer(path)


def _read(source: Source, file: str, configs: Mapping[str, Any]) -> Any:
    start, return_numpy = source.peek(32), bool(configs.get("return_numpy"))
    if not start:
        raise Unreadable("it is empty")
    if configs.get("safetensors") or safetensors.begins(start):
        header = safetensors.read_header(source)
        arrays = safetensors.read_arrays(source, header)
        return header | {key: pickles.delivered(array, return_numpy, file) for key, array in arrays}
    if binary.begins(start):
        return pickles.delivered(binary.read(source), return_numpy, file)
    if programs.begins(start):
        if source.left > programs.MOST_BYTES:
            raise Unreadable(f"a program's file may have {programs.MOST_BYTES:,} bytes, and it has {source.left:,}")
        return programs.from_bytes(source.read(source.left), file)
    for signature, explanation in _OTHER_FILES.items():
        if start.startswith(signature):
            raise Unreadable(explanation)
    return pickles.restore(unpickle(source), return_numpy, bool(configs.get("keep_name_table")), file)


def _read_model_weights(path: str, configs: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the inference model that has this folder or prefix."""
    if not os.path.isdir(path) and not any(os.path.exists(path + suffix) for suffix in (".pdmodel", ".pdiparams")):
        near = [path + suffix for suffix in (".pdparams", ".pdopt") if os.path.exists(path + suffix)]
        raise ValueError(f"cannot load {path}: there is no such file{f'; did you mean {near[0]}?' if near else ''}")
    files = model_files.find_files(path, configs.get("model_filename"), configs.get("params_filename"))
    weights = model_files.read_files(*files).to_program()[3]
    return {
        name: pickles.delivered(each.numpy(), bool(configs.get("return_numpy")), path) for name, each in weights.items()
    }


def load(path: Any, **configs: Any) -> Any:
    """Reads what `save` wrote, here or in Paddle, from a path or an open binary file. The format is recognised.

    The folder or prefix of an inference model gives its weights by name.
    Nothing in the file is ever run: one that holds more than tensors, arrays and plain data is a ValueError.
    `return_numpy=True` gives arrays for tensors, and `keep_name_table=True` keeps a state dict's table of names.
    Tensors are put on the device `map_location`, by default the current one.
    """
    require_known(
        "load",
        configs,
        "return_numpy",
        "keep_name_table",
        "safetensors",
        "map_location",
        "model_filename",
        "params_filename",
    )
    with making_on(configs.get("map_location")):
        return _load(path, configs)


def _load(path: Any, configs: Mapping[str, Any]) -> Any:
    if not is_path(path) and not hasattr(path, "read"):
        raise ValueError(f"load reads a path or an open binary file, not a {type(path).__name__}")
    if isinstance(path, io.TextIOBase):
        raise ValueError(f"cannot load {name_of(path)}: it is open as text; open it with 'rb'")
    if is_path(path) and (os.path.isdir(path) or not os.path.exists(path)):
        return _read_model_weights(os.fsdecode(path), configs)
    if configs.get("model_filename") or configs.get("params_filename"):
        raise ValueError(f"model_filename and params_filename name files in a folder, and {name_of(path)} is none")
    with reading(path) as source:
        return _read(source, name_of(path), configs)


_pending: list[concurrent.futures.Future[None]] = []


@functools.cache
def _background(process: int) -> concurrent.futures.Executor:
    """One thread, so that saves to one path land in order. A forked child needs its own."""
    return concurrent.futures.ThreadPoolExecutor(1)


def async_save(obj: Any, path: Any, protocol: int = 4, sync_other_task: bool = False, **configs: Any) -> None:
    """`save` of `obj` as it is now, with the disk's work left to a thread. A later call raises an earlier failure."""
    while _pending and (sync_other_task or _pending[0].done()):
        _pending.pop(0).result()
    snapshot = io.BytesIO()
    save(obj, snapshot if is_path(path) else path, protocol, **configs)

    def write(stream: Any) -> None:
        stream.write(snapshot.getbuffer())

    if is_path(path):
        target = os.path.join(os.getcwd(), os.fsdecode(path))
        _pending.append(_background(os.getpid()).submit(replace_files, {target: write}))


def clear_async_save_task_queue() -> None:
    """Waits for every `async_save`, and raises the error of one that failed."""
    concurrent.futures.wait(_pending)
    while _pending:
        _pending.pop(0).result()


# A failure that nobody asked about is still shown.
atexit.register(clear_async_save_task_queue)
os.register_at_fork(after_in_child=_pending.clear)
