"""Signatures as text that is the same on every Python, and the rules by which one may follow another."""

import enum
import functools
import inspect
import re
from typing import NamedTuple

_UNBRACKETED_COMMA = re.compile(r",(?![^\[]*\])")


def value_text(value):
    """It never holds a comma before a space, an address, or a name that depends on the version of Python."""
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    if value is None or isinstance(value, bool | int | float | complex | str | bytes):
        return repr(value).replace(", ", r",\x20")
    if isinstance(value, tuple | list):
        return ("({})" if isinstance(value, tuple) else "[{}]").format(",".join(map(value_text, value)))
    if isinstance(value, dict):
        return "{" + ",".join(f"{value_text(key)}:{value_text(item)}" for key, item in value.items()) + "}"
    if hasattr(value, "__fspath__"):
        return value_text(str(value))
    return f"<{getattr(value, '__name__', type(value).__name__)}>"


def _second_names(function):
    """Those that `@aliases` adds, which no signature shows."""
    while function is not None:
        if inspect.isfunction(function) and function.__code__.co_filename.endswith("_keywords.py"):
            yield from inspect.getclosurevars(function).nonlocals["parameters"].items()
        function = getattr(function, "__wrapped__", None)


def _python_parameters(function):
    parts, kind = [], None
    for each in inspect.signature(function).parameters.values():
        parts += ["/"] * (kind == each.POSITIONAL_ONLY != each.kind)
        parts += ["*"] * (each.kind == each.KEYWORD_ONLY and kind not in (each.KEYWORD_ONLY, each.VAR_POSITIONAL))
        kind = each.kind
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(kind, "")
        parts.append(stars + each.name + ("" if each.default is each.empty else f"={value_text(each.default)}"))
    parts += ["/"] * (kind == inspect.Parameter.POSITIONAL_ONLY)
    return parts + sorted(f"{alias}->{name}" for alias, name in _second_names(function))


def _native_parameters(text, defaults):
    """nanobind writes `def f(x: T = \\0) -> R`, where `\\0` or `\\=0` stands for the first default."""
    inner = text[text.index("(") + 1 : text.rindex(") ->")]
    while "[" in inner:
        inner = re.sub(r"\[[^\[\]]*\]", "", inner)
    parts = []
    for part in filter(None, inner.split(", ")):
        declaration, _, default = part.partition(" = ")
        if default.startswith("\\"):
            default = value_text(defaults[int(default.lstrip("\\="))])
        parts.append(declaration.partition(":")[0] + (f"={default}" if default else ""))
    return parts


def _op_parameters(op):
    """Its signature is such as `Tensor x, ints axis = [0, 1]`."""
    parts = []
    for part in filter(str.strip, _UNBRACKETED_COMMA.split(op.signature)):
        declaration, _, default = part.partition("=")
        parts.append(declaration.split()[-1] + (f"={default.replace(' ', '')}" if default else ""))
    return parts


def signature_text(function):
    """Such as `(x, /, axis=None, *, out=None, dim->axis)`. Annotations are left out."""
    if hasattr(function, "__nb_signature__"):
        parts, *overloads = (_native_parameters(text, defaults) for text, _, defaults in function.__nb_signature__)
        assert all(each == parts for each in overloads), f"the overloads of {function} differ in more than types"
    elif type(function).__name__ == "Op":
        parts = _op_parameters(function)
    else:
        parts = _python_parameters(function)
    return f"({', '.join(parts)})"


class _Signature(NamedTuple):
    by_position: list[str]
    by_keyword: list[str]
    # None for a parameter that is required.
    defaults: dict[str, str | None]
    # `*`, `**`, and second names such as `dim->axis`.
    extras: set[str]


@functools.cache
def _parsed(text):
    result, is_positional = _Signature([], [], {}, set()), True
    for part in filter(None, text[1:-1].split(", ")):
        name, has_default, default = part.partition("=")
        if part == "/":
            result.by_keyword.clear()
        elif part.startswith("*"):
            is_positional = False
            result.extras.update([] if part == "*" else ["**kwargs" if part.startswith("**") else "*args"])
        elif "->" in name:
            result.extras.add(part)
        else:
            result.by_position.extend([name] * is_positional)
            result.by_keyword.append(name)
            result.defaults[name] = default if has_default else None
    return result


def breaks(old_text, new_text):
    """Why a call that suited the old signature might fail, or mean something else, with the new one."""
    old, new = _parsed(old_text), _parsed(new_text)
    # A name that no caller can write may change.
    pairs = zip(old.by_position, new.by_position, strict=False)
    successors = {name: later for name, later in pairs if name not in old.by_keyword}
    for name, default in old.defaults.items():
        later = successors.get(name, name)
        if later not in new.defaults:
            yield f"the parameter {name} is gone"
            continue
        if name in old.by_keyword and later not in new.by_keyword:
            yield f"{name} is no longer taken by keyword"
        if name in old.by_position and new.by_position[old.by_position.index(name) :][:1] != [later]:
            yield f"{name} is no longer in its position"
        if default is not None and new.defaults[later] != default:
            yield f"the default of {name} was {default}, and is {new.defaults[later] or 'gone'}"
    kept = {successors.get(name, name) for name in old.defaults}
    for name, default in new.defaults.items():
        if name not in kept and default is None:
            yield f"{name} is new and required"
        elif name not in kept and name in new.by_position and "*args" in old.extras:
            yield f"{name} takes a position from *args"
    yield from (f"{extra} is gone" for extra in sorted(old.extras - new.extras))
