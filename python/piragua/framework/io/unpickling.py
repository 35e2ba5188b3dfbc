"""Reads pickles as data.

`pickle.Unpickler` is not used, even with its `find_class` replaced: it would still hand a file's own state to NumPy's
`__setstate__`, set attributes on whatever is allowed, and allocate any size that a file declares. Here nothing that
a file names is imported or called. A few names stand for functions of this module, which check their arguments.
"""

import argparse
import collections
import dataclasses
import pathlib
import pickletools
import re
import reprlib
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from piragua._core import DataType
from piragua.framework.dtype import PADDLE_CODES
from piragua.framework.io.arrays import Array, array_on
from piragua.framework.io.files import Source, Unreadable

_MOST_KEY_PARTS = 256
# An array of protocol 2 is copied twice, and nothing else more often.
_COPIES_OF_A_FILE = 4


@dataclasses.dataclass(eq=False)
class _Global:
    """A known class or function, as a file names it."""

    name: str
    make: Callable[..., Any]


@dataclasses.dataclass(eq=False)
class _Unfinished:
    """An object that is made when its state arrives."""

    finish: Callable[[Any], Any]
    memo_keys: list[int] = dataclasses.field(default_factory=list)


def _refused(what: str) -> Unreadable:
    return Unreadable(f"it holds {what}, which is refused: a checkpoint is read as data, and never runs code")


def _checked(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"a {type(value).__name__} is out of place")
    return value


def _key(key: Any) -> Any:
    """Hashing a tuple recurses without a limit, so a deep one would overflow the stack."""
    parts = [key]
    for part in parts:
        if type(part) is tuple:
            parts += part
            if len(parts) > _MOST_KEY_PARTS:
                raise Unreadable(f"a key has more than {_MOST_KEY_PARTS} parts")
    return key


def _raw(data: Any) -> bytes:
    # Python 2 wrote bytes as strings.
    return data.encode("latin1") if isinstance(data, str) else bytes(_checked(data, bytes | bytearray))


def _encoded(text: Any = "", encoding: Any = "latin1") -> bytes:
    if encoding not in ("latin1", "latin-1"):
        raise _refused(f"a call of the codec {reprlib.repr(encoding)}")
    return _raw(text)


def _dtype(code: Any, align: Any = False, copy: Any = True) -> _Unfinished:
    if not re.fullmatch(r"[biufcSU]\d{1,9}", _checked(code, str)):
        kinds = {"O": "Python objects", "V": "records"}
        raise _refused(f"a NumPy array of {kinds.get(code[:1], reprlib.repr(code))}")
    # Of the state only the byte order is taken. The rest could declare fields, or flag the elements as pointers.
    return _Unfinished(lambda state: np.dtype(code).newbyteorder(_checked(state[1], str)))


def _array_from_state(state: Any) -> Array:
    shape, dtype, column_major, data = state[-4:]
    return array_on(_raw(data), shape, _checked(dtype, np.dtype), bool(column_major))


def _array_from_buffer(data: Any, dtype: Any, shape: Any, order: Any) -> Array:
    return array_on(_raw(data), shape, _checked(dtype, np.dtype), order == "F")


def _array(cls: Any, shape: Any, code: Any) -> _Unfinished:
    return _Unfinished(_array_from_state)


def _never_called(*arguments: Any) -> None:
    raise _refused("a call of numpy.ndarray or of a built-in type")


def _dense_tensor(*arguments: Any) -> Array:
    """Paddle writes a DenseTensor as `eval("data", {"data": array})`."""
    match arguments:
        case (str("data"), {"data": np.ndarray() as array}):
            return array
    raise _refused("a call of builtins.eval")


def _items(items: Any = ()) -> Any:
    return _checked(items, list | tuple)


def _attributes_of(cls: type) -> Callable[[], _Unfinished]:
    return lambda: _Unfinished(lambda state: cls(**_checked(state, dict)))


def _default_dict(factory: Any = None) -> Any:
    if factory is not None and _checked(factory, _Global).name not in _FACTORIES:
        raise _refused(f"a defaultdict of {factory.name}")
    return collections.defaultdict(factory and _FACTORIES[factory.name])


def _random_state(state: Any) -> tuple[int, int]:
    """Paddle's generator is another than ours, so of its state only the seed and the offset carry over."""
    return _checked(state[1], int), _checked(state[2], int)


_DTYPE_OF_CODE = {code: DataType[name] for name, code in PADDLE_CODES.items()}
_FACTORIES: dict[str, Any] = {f"builtins.{cls.__name__}": cls for cls in (list, dict, set, int, float)}

KNOWN: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(_FACTORIES, _never_called),
    "builtins.dict": lambda items=(): {_key(key): value for key, value in _items(items)},
    "builtins.tuple": lambda items=(): tuple(_items(items)),
    "builtins.list": lambda items=(): list(_items(items)),
    "builtins.set": lambda items=(): set(map(_key, _items(items))),
    "builtins.frozenset": lambda items=(): frozenset(map(_key, _items(items))),
    "builtins.bytes": _encoded,
    "builtins.bytearray": lambda *arguments: bytearray(_encoded(*arguments)),
    "builtins.complex": lambda real, imag: complex(_checked(real, float), _checked(imag, float)),
    "builtins.range": range,
    "builtins.slice": lambda *bounds: slice(*(_checked(bound, int | None) for bound in bounds)),
    "builtins.eval": _dense_tensor,
    "_codecs.encode": _encoded,
    "collections.OrderedDict": lambda items=(): collections.OrderedDict((_key(k), v) for k, v in _items(items)),
    "collections.defaultdict": _default_dict,
    "argparse.Namespace": _attributes_of(argparse.Namespace),
    "types.SimpleNamespace": _attributes_of(types.SimpleNamespace),
    "pathlib.PosixPath": lambda *parts: pathlib.Path(*(_checked(part, str) for part in parts)),
    "piragua._core.DataType": lambda value: DataType(_checked(value, int)),
    "paddle.dtype": lambda: _Unfinished(lambda code: _DTYPE_OF_CODE[_checked(code, int)]),
    "paddle.base.libpaddle.GeneratorState": lambda: _Unfinished(_random_state),
    "numpy.dtype": _dtype,
    "numpy.ndarray": _never_called,
    "numpy.core.multiarray._reconstruct": _array,
    "numpy.core.multiarray.scalar": lambda dtype, data: array_on(_raw(data), (), _checked(dtype, np.dtype))[()],
    "numpy.core.numeric._frombuffer": _array_from_buffer,
}

_RENAMED = {
    "__builtin__.xrange": "builtins.range",
    "__builtin__.long": "builtins.int",
    "__builtin__.": "builtins.",
    "numpy._core.": "numpy.core.",
    "pathlib._local.": "pathlib.",
}


def usual_name(module: str, name: str) -> str:
    """The one name of what releases of Python and NumPy spell differently."""
    full = f"{module}.{name}"
    return next((new + full[len(old) :] for old, new in _RENAMED.items() if full.startswith(old)), full)


def _global(module: Any, name: Any) -> _Global:
    full = usual_name(_checked(module, str), _checked(name, str))
    if full not in KNOWN:
        raise _refused(repr(full[:200]))
    return _Global(full, KNOWN[full])


_LITERALS = frozenset(
    """INT BININT BININT1 BININT2 LONG LONG1 LONG4 FLOAT BINFLOAT NONE STRING BINSTRING SHORT_BINSTRING UNICODE
    BINUNICODE BINUNICODE8 SHORT_BINUNICODE BINBYTES BINBYTES8 SHORT_BINBYTES BYTEARRAY8""".split()
)
_EMPTY: dict[str, Any] = {"EMPTY_TUPLE": tuple, "EMPTY_LIST": list, "EMPTY_DICT": dict, "EMPTY_SET": set}


class _Machine:
    """The stack machine that the pickle format describes."""

    def __init__(self, file_size: int) -> None:
        # Each mark starts a new stack.
        self.stacks: list[list[Any]] = [[]]
        self.memo: dict[int, Any] = {}
        self.unfinished = 0
        self._allowance = _COPIES_OF_A_FILE * file_size + 2**20

    def _charge(self, arguments: Any) -> None:
        """Calls copy their arguments, and a small file could pass the same large one over and over."""
        members = arguments if isinstance(arguments, tuple) else [arguments]
        sized = (member for member in members if isinstance(member, str | bytes | bytearray | list | tuple | dict))
        self._allowance -= len(members) + sum(map(len, sized))
        if self._allowance < 0:
            raise Unreadable("it unpacks to far more than its own size")

    def _remember(self, key: int) -> None:
        top = self.memo[key] = self.stacks[-1][-1]
        if isinstance(top, _Unfinished):
            top.memo_keys.append(key)

    def _operands(self, count: int | None) -> list[Any]:
        """The top `count`, or for None all since the last mark."""
        if count is None:
            return self.stacks.pop()
        return [self.stacks[-1].pop() for _ in range(count)][::-1]

    def _set_items(self, items: list[Any]) -> None:
        pairs = zip(map(_key, items[::2]), items[1::2], strict=True)
        _checked(self.stacks[-1][-1], dict).update(pairs)

    def _build(self) -> Any:
        unfinished, state = self._operands(2)
        self._charge(state)
        built = _checked(unfinished, _Unfinished).finish(_checked(state, tuple | dict | int))
        self.memo.update(dict.fromkeys(unfinished.memo_keys, built))
        self.unfinished -= 1
        return built

    def _call(self) -> Any:
        function, arguments = self._operands(2)
        self._charge(arguments)
        made = _checked(function, _Global).make(*_checked(arguments, tuple))
        self.unfinished += isinstance(made, _Unfinished)
        return made

    def _value(self, op: str, argument: Any) -> Any:
        """What an instruction pushes."""
        if op in _LITERALS:
            return argument
        if op in _EMPTY:
            return _EMPTY[op]()
        match op:
            case "GET" | "BINGET" | "LONG_BINGET":
                return self.memo[argument]
            case "NEWTRUE" | "NEWFALSE":
                return op == "NEWTRUE"
            case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3":
                return tuple(self._operands(int(op[5:]) if op[5:] else None))
            case "LIST":
                return self._operands(None)
            case "DICT":
                items = self._operands(None)
                return dict(zip(map(_key, items[::2]), items[1::2], strict=True))
            case "FROZENSET":
                return frozenset(map(_key, self._operands(None)))
            case "GLOBAL":
                return _global(*argument.split(" ", 1))
            case "STACK_GLOBAL":
                return _global(*self._operands(2))
            case "REDUCE" | "NEWOBJ":
                return self._call()
            case "BUILD":
                return self._build()
        raise _refused(f"the pickle instruction {op} {reprlib.repr(argument or '')}")

    def execute(self, op: str, argument: Any) -> None:
        match op:
            case "MEMOIZE":
                self._remember(len(self.memo))
            case "PUT" | "BINPUT" | "LONG_BINPUT":
                self._remember(argument)
            case "MARK":
                self.stacks.append([])
            case "SETITEM" | "SETITEMS":
                self._set_items(self._operands(2 if op == "SETITEM" else None))
            case "APPEND" | "APPENDS":
                items = self._operands(1 if op == "APPEND" else None)
                _checked(self.stacks[-1][-1], list).extend(items)
            case "ADDITEMS":
                items = self._operands(None)
                _checked(self.stacks[-1][-1], set).update(map(_key, items))
            case "POP" | "POP_MARK":
                self._operands(1 if op == "POP" else None)
            case "PROTO" | "FRAME" | "STOP":
                pass
            case _:
                value = self._value(op, argument)
                self.stacks[-1].append(value)

    def result(self) -> Any:
        if self.unfinished or [len(stack) for stack in self.stacks] != [1]:
            raise ValueError("it ends with an object half made")
        return self.stacks[0][0]

    def position(self) -> str:
        """Words for the dict entry that is being read."""
        keys: list[str] = []
        # Keys and values alternate after a dict that has one entry, and after the mark of one that has more.
        for below, stack in zip([[], *self.stacks], self.stacks, strict=False):
            entries = stack if below and isinstance(below[-1], dict) else stack[1:] if not below else []
            found: list[str] = []
            for index, entry in enumerate(entries):
                if isinstance(entry, _Global | _Unfinished) or (index % 2 == 0 and not isinstance(entry, str | int)):
                    break
                if index % 2 == 0:
                    found = [repr(entry)[:200] if isinstance(entry, str) else reprlib.repr(entry)]
            keys += found
        return f"at {' / '.join(keys[-4:])}, " if keys else ""


def unpickle(source: Source) -> Any:
    """The next object of the file. Its arrays are read-only."""
    machine = _Machine(source.left)
    try:
        for op, argument, _ in pickletools.genops(source):  # type: ignore[arg-type]
            machine.execute(op.name, argument)
        return machine.result()
    except Unreadable as fault:
        raise Unreadable(f"{machine.position()}{fault}") from None
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise Unreadable(f"{machine.position()}it is damaged, or is no checkpoint ({error})") from None
