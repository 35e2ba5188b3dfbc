"""What the commands on saved models share: their arguments, the model's files, and its feeds."""

import argparse
import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from piragua import _core
from piragua.cli.printing import shape_text, tell

Port = tuple[str, _core.DataType, list[int]]


class ModelFiles(NamedTuple):
    program: bytes
    parameters: bytes

    @classmethod
    def find(cls, path: str) -> "ModelFiles":
        return cls(*_core.find_model(os.fsencode(path)))

    def read(self) -> _core.SavedModel:
        return _core.SavedModel.read(*self)


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a saved model: its folder, its prefix or either of its files")


def add_feed_arguments(parser: argparse.ArgumentParser, shapes: str = "") -> None:
    """`shapes` is the help of `--shape`, for a command that has it."""
    parser.set_defaults(shape=[])
    parser.add_argument(
        "--input",
        action="append",
        default=[],
        metavar="NAME=FILE.npy",
        help="the contents of an input; repeat it for each. NAME= may be left out if the model has only one",
    )
    if shapes:
        parser.add_argument("--shape", action="append", type=_named_shape, metavar="NAME=1,3,640,640", help=shapes)


def positive(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 0 < int(text) < 2**31):
        raise argparse.ArgumentTypeError(f"expected a positive number, not {text!r}")
    return int(text)


def _named_shape(text: str) -> tuple[str | None, list[int]]:
    name, separator, sizes = text.rpartition("=")
    words = [word.strip() for word in sizes.replace("x", ",").split(",")] if sizes else []
    if not all(word.isascii() and word.isdigit() and len(word) < 19 for word in words):
        raise argparse.ArgumentTypeError(f"expected sizes such as NAME=1,3,640,640, not {text!r}")
    return name if separator else None, list(map(int, words))


def _named_file(text: str, names: Sequence[str]) -> tuple[str | None, str]:
    """Either side may hold a `=` of its own."""
    for name in sorted(names, key=len, reverse=True):
        if text.startswith(name + "="):
            return name, text[len(name) + 1 :]
    name, separator, path = text.partition("=")
    return (name, path) if separator and not os.path.exists(text) else (None, text)


def _by_input(given: Iterable[tuple[str | None, Any]], names: Sequence[str]) -> dict[str, Any]:
    found = {}
    for name, value in given:
        if name is None and len(names) != 1:
            raise ValueError(f"say which input is meant, as NAME=...; the model takes {list(names)}")
        name = names[0] if name is None else name
        if name not in names:
            raise ValueError(f"the model has no input named {name!r}; it takes {list(names)}")
        if name in found:
            raise ValueError(f"the input {name!r} is given twice")
        found[name] = value
    return found


def read_array(path: str) -> npt.NDArray[Any]:
    """Mapping the file never unpickles, and finds a wrong size before anything is allocated."""
    try:
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except OSError:
        raise
    except Exception as error:
        raise ValueError(f"{path} is not a whole .npy file of numbers: {error}") from None


def _from_file(path: str, port: Port) -> _core.Tensor:
    name, dtype, _ = port
    array, wanted = read_array(path), dtype.name.lower()
    # NumPy makes float64 by default.
    if array.dtype.kind == "f" and "float" in wanted and array.dtype.name != wanted:
        tell(f"{path} holds {array.dtype.name}, which is converted to the {wanted} that {name!r} takes")
        return _core.ops["cast"](_core.Tensor(array), dtype)
    try:
        return _core.Tensor(array)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None


def _made_up(shape: list[int], port: Port) -> _core.Tensor:
    """Floats in [0, 1), or ones, which are valid as indices and as lengths."""
    name, dtype, declared = port
    if len(shape) != len(declared) or any(known not in (-1, size) for known, size in zip(declared, shape, strict=True)):
        raise ValueError(f"the input {name!r} has the shape {shape_text(declared)}, not {shape_text(shape)}")
    if "FLOAT" not in dtype.name:
        return _core.ops["full"](shape, 1, dtype)
    return _core.ops["uniform"](shape, dtype, 0.0, 1.0, 0)


def gather_feeds(
    options: argparse.Namespace, inputs: Sequence[Port], unknown: str = "error"
) -> dict[str, _core.Tensor]:
    """From `--input` and `--shape`. An input that has neither is made up, as far as `unknown` allows: "error" never,
    "declared" if all its sizes are known, and "sample" always."""
    names = [name for name, _, _ in inputs]
    given = _by_input([*(_named_file(text, names) for text in options.input), *options.shape], names)
    feeds = {}
    for port in inputs:
        name, _, declared = port
        source = given.get(name)
        if source is None and unknown == "error":
            raise ValueError(f"the input {name!r} is missing; give it as --input {name}=FILE.npy")
        if source is None:
            source = [size if size >= 0 else 64 if axis else 1 for axis, size in enumerate(declared)]
            sample = f"--shape {name}={','.join(map(str, source))}"
            if source != declared and unknown == "declared":
                raise ValueError(f"the input {name!r} has the shape {shape_text(declared)}; choose one, as in {sample}")
            if source != declared:
                tell(f"taking {sample}")
        feeds[name] = _from_file(source, port) if isinstance(source, str) else _made_up(source, port)
    return feeds


def refuse_to_replace(output: str, sources: Iterable[str | bytes]) -> None:
    for source in sources:
        if os.path.exists(output) and os.path.exists(source) and os.path.samefile(output, source):
            raise ValueError(f"{output} is one of the files that are read; write to another")


def files_read(options: argparse.Namespace, files: ModelFiles, inputs: Sequence[Port]) -> list[str | bytes]:
    names = [name for name, _, _ in inputs]
    return [*files, *(_named_file(text, names)[1] for text in options.input)]
