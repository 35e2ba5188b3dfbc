"""Whole programs in files: JSON with a member of our own, beside Paddle's members where Paddle can run the program."""

import codecs
import contextlib
import json
import re
import warnings
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from piragua import _core
from piragua._core import Program, Scope, Value
from piragua.framework.dtype import numpy_dtype
from piragua.framework.io.files import Unreadable
from piragua.framework.program import is_input, notes_of, parameters_of, top_values

VERSION = 1
MOST_BYTES = 256 << 20
_OURS = "piragua_program"
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*("[^\0]*)?')
_LEGACY = re.compile(rb"\n[\x80-\xff]{0,4}[\0-\x7f]\x08")
_MEMBERS = {"text": list, "loss": str | None, "blocked": list, "scheduled_rates": list, "parameters": dict}
_PARAMETER_SETTINGS = ("optimize_attr", "do_model_average", "need_clip")


def begins(start: bytes) -> bool:
    return bool(_JSON.fullmatch(start) or _LEGACY.match(start))


def scheduled_rates(program: Program) -> list[str]:
    """The names of the learning rates that a scheduler sets."""
    return [name for hook in notes_of(program).before_run if (name := getattr(hook, "scheduled_name", None))]


class _LoadedRate:
    """Writes the rate of a loaded program's `lr_scheduler` to the scope before a run."""

    def __init__(self, program: Program, rate: Value, is_alone: bool) -> None:
        self.scheduled_name = rate.name
        self._program, self._dtype, self._is_alone = program, numpy_dtype(rate.dtype), is_alone
        self._has_warned = False

    def __call__(self, scope: Scope) -> None:
        name, scheduler = self.scheduled_name, getattr(self._program, "lr_scheduler", None)
        if isinstance(scheduler, Mapping):
            scheduler = scheduler.get(name)
        elif scheduler is not None and not self._is_alone:
            raise ValueError(
                f"lr_scheduler must be a dict with a scheduler for each of {scheduled_rates(self._program)}"
            )
        if scheduler is not None:
            scope.set(name, _core.from_numpy(np.array(scheduler(), self._dtype)))
        elif not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"{name} keeps its saved value; set the program's lr_scheduler to go on with it", stacklevel=3
            )


def _checksum(content: Mapping[str, Any]) -> int:
    """Of the members and not of the bytes, so that a file may be laid out anew."""
    return zlib.crc32(json.dumps([content[member] for member in _MEMBERS], sort_keys=True).encode())


def _content(program: Any) -> dict[str, Any]:
    named = program._clone(False)
    for value in top_values(named):
        # A made-up name holds in this process only, until it is set.
        value.name = value.name
    notes = notes_of(program)
    content = {
        "text": str(named).splitlines(),
        "loss": notes.loss,
        "blocked": list(notes.blocked),
        "scheduled_rates": scheduled_rates(program),
        "parameters": {
            parameter.name: {key: getattr(parameter, key) for key in _PARAMETER_SETTINGS if hasattr(parameter, key)}
            for parameter in parameters_of(program)
        },
    }
    return {"version": VERSION, "checksum": _checksum(content), **content}


def to_bytes(program: Program) -> bytes:
    start = b"{"
    if outputs := _core.final_values(program):
        inputs = [operation.results()[0] for operation in program.operations() if is_input(operation)]
        with contextlib.suppress(NotImplementedError, ValueError):
            theirs, _ = _core.write_paddles_program(program, [each for each in inputs if not each.persistable], outputs)
            start = theirs.rstrip().removesuffix(b"}") + b",\n"
    data = start + f'"{_OURS}": {json.dumps(_content(program), indent=0, default=float)}}}\n'.encode()
    if len(data) > MOST_BYTES:
        raise ValueError(f"a program's file may have {MOST_BYTES:,} bytes; make its large constants parameters")
    return data


def _checked_content(data: bytes) -> dict[str, Any]:
    try:
        content = json.loads(data)[_OURS]
    except (ValueError, RecursionError) as fault:
        raise Unreadable(f"its JSON is cut short or damaged ({fault})") from None
    except (KeyError, TypeError):
        raise Unreadable("it holds JSON, but no program") from None
    if not isinstance(content, dict) or not isinstance(content.get("version"), int):
        raise Unreadable("its program has no format version")
    if content["version"] > VERSION:
        raise Unreadable(f"its format version is {content['version']}, and this release reads up to {VERSION}")
    for member, kind in _MEMBERS.items():
        if member not in content or not isinstance(content[member], kind):
            raise Unreadable(f"its program lacks {member!r}, or has something else under that name")
    if content.get("checksum") != _checksum(content):
        raise Unreadable("its program does not match its checksum, so it was changed after it was saved")
    return content


def from_bytes(data: bytes, source: str) -> Program:
    """Ours, Paddle's or a legacy one. `source` names it in errors."""
    if not re.search(rf'"{_OURS}"\s*:'.encode(), data) or _LEGACY.match(data):
        return _core.read_paddles_program(data, source)
    try:
        content = _checked_content(data.removeprefix(codecs.BOM_UTF8))
        program = Program.parse("\n".join(content["text"]))
        rates = [program.find(name) for name in content["scheduled_rates"]]
        notes = notes_of(program)
        notes.loss, notes.blocked = content["loss"], tuple(content["blocked"])
        notes.before_run = [_LoadedRate(program, rate, len(rates) == 1) for rate in rates if rate is not None]
        for parameter in parameters_of(program):
            settings = content["parameters"].get(parameter.name, {})
            for key in _PARAMETER_SETTINGS:
                if key in settings:
                    setattr(parameter, key, settings[key])
    except (ValueError, TypeError) as fault:
        raise ValueError(f"cannot load {source}: {fault}") from None
    return program
