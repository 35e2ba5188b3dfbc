"""Finds the public Python names, and describes each in a line."""

import enum
import functools
import importlib
import inspect
import pkgutil

import piragua

from .signatures import signature_text, value_text

_ALSO_PUBLIC = ["_C_ops", "device.cuda", "device.xpu", "distributed.differentiable"]
# The commands are recorded by their flags, and the plug-ins only look like modules.
_NOT_PUBLIC = ("piragua.cli", "piragua.libpiragua_")
_HELPERS = ("piragua._missing", "piragua._paths", "piragua._keywords")
# Python adds these to a class, or they are no part of how it is used.
_PLUMBING = "annotate annotate_func buffer class_getitem getnewargs init init_subclass new release_buffer replace"
_PLUMBING += " post_init subclasshook"


def _is_ours(thing):
    module = getattr(thing, "__module__", None) or type(thing).__module__
    return module.startswith("piragua") or type(thing).__module__ == "nanobind"


def _exported(module):
    if "__all__" in vars(module):
        return module.__all__
    found = {name: each for name, each in vars(module).items() if name[0] != "_" and name != "TYPE_CHECKING"}
    found = {name: each for name, each in found.items() if not inspect.ismodule(each)}
    if module.__name__ == "piragua._C_ops":
        return [name for name, op in found.items() if _is_ours(op) and "." not in name]
    homes = {name: getattr(each, "__module__", None) for name, each in found.items()}
    # A module that defines things imports others for its own use; one that defines none is there to gather them.
    if not hasattr(module, "__path__") and module.__name__ in homes.values():
        return [name for name in found if homes[name] == module.__name__]
    names = [name for name, each in found.items() if homes[name] is None or _is_ours(each)]
    on_demand = list(piragua._LOADED_ON_DEMAND) if module is piragua else []
    return [name for name in names if homes[name] not in _HELPERS] + on_demand


def _packages(package):
    """Also the top package's plain modules."""
    yield package
    for _, name, is_package in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if "._" not in name and not name.startswith(_NOT_PUBLIC) and (is_package or package is piragua):
            module = importlib.import_module(name)
            yield from _packages(module) if is_package else [module]


def exported_names():
    """Pairs of a module and a name in it. A module that another one exports is public too."""
    modules = [*_packages(piragua), *(importlib.import_module(f"piragua.{name}") for name in _ALSO_PUBLIC)]
    for module in modules:
        if module.__name__.count(".") == 1:
            yield tuple(module.__name__.split("."))
        for name in _exported(module):
            yield module.__name__, name
            member = getattr(module, name)
            if inspect.ismodule(member) and member not in modules:
                modules.append(member)


def members(cls, public_classes):
    """All but those that it inherits through a public class."""
    if issubclass(cls, enum.Enum):
        return list(cls.__members__)
    names = []
    covered = {owner for base in cls.__mro__[1:] if base in public_classes for owner in base.__mro__}
    for owner in cls.__mro__:
        if _is_ours(owner) and owner not in covered:
            for name, member in vars(owner).items():
                is_operator = name.startswith("__") and callable(member) and name.strip("_") not in _PLUMBING.split()
                names += [name] * (name[0] != "_" or is_operator)
    return names


def resolve(module, path):
    """Raises ImportError or AttributeError if it is gone. A class's member is not bound."""
    name, _, member = path.partition(".")
    found = getattr(importlib.import_module(module), name)
    if not member:
        return found
    return found[member] if issubclass(found, enum.Enum) and member in found.__members__ else _unbound(found, member)


def _unbound(cls, name):
    for owner in cls.__mro__:
        if name in vars(owner) and owner is not object:
            return vars(owner)[name]
    raise AttributeError(name)


def _constructor(cls):
    for owner in () if issubclass(cls, enum.Enum) else filter(_is_ours, cls.__mro__):
        for name in ("__init__", "__new__"):
            function = getattr(cls, name)
            if name in vars(owner) and (inspect.isfunction(function) or hasattr(function, "__nb_signature__")):
                # The first parameter is the object or the class, whatever it is called.
                return "(" + signature_text(function)[1:-1].partition(", ")[2].removeprefix("/").lstrip(", ") + ")"
    return "()"


def describe(thing, public_classes=()):
    """A kind, then a signature, a value or nothing."""
    if inspect.ismodule(thing):
        return "module" + (f" {signature_text(thing.__call__)}" if callable(thing) else "")
    if inspect.isclass(thing):
        bases = [base for base in thing.__mro__[1:-1] if base in public_classes or base.__module__ == "builtins"]
        return f"class {_constructor(thing)}" + "".join(f" <{base.__name__}" for base in bases)
    if isinstance(thing, staticmethod | classmethod):
        return f"{type(thing).__name__} {signature_text(thing.__func__)}"
    if isinstance(thing, property):
        return "attribute" if thing.fset else "read-only"
    if isinstance(thing, functools.cached_property) or inspect.isdatadescriptor(thing):
        return "attribute"
    if isinstance(thing, enum.Enum):
        # Pickles hold the number.
        return f"constant {value_text(thing)}={value_text(thing.value)}"
    return f"def {signature_text(thing)}" if callable(thing) else "value"
