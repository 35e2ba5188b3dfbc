"""The base of all layers and models."""

import collections
import itertools
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from piragua import _core
from piragua._core import Tensor, Value
from piragua._methods.eager import as_stored_tensor
from piragua.autograd.grad_mode import no_grad
from piragua.device import to_place
from piragua.framework.dtype import dtype_name
from piragua.framework.parameter import is_parameter
from piragua.static.parameters import make_parameter
from piragua.utils import unique_name

__all__ = ["Layer"]

_Self = TypeVar("_Self", bound="Layer")
_Named = Iterator[tuple[str, Any]]

# Each table of members: what its entries are called, and the test that they pass.
_TABLES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "_parameters": ("Parameter", is_parameter),
    "_sub_layers": ("Layer", lambda member: isinstance(member, Layer)),
    "_buffers": ("Tensor", lambda member: isinstance(member, Tensor | Value)),
}

_hook_ids = itertools.count()


def _snake_case(class_name: str) -> str:
    """BatchNorm2D is batch_norm2d and ReLU is re_lu, as in the names of Paddle's parameters."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", class_name).lower()


def _join(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


class HookRemoveHelper:
    """What registering a hook returns."""

    def __init__(self, hooks: "collections.OrderedDict[int, Any]", hook: Callable[..., Any], prepend: bool) -> None:
        self._hooks = hooks
        self._id = next(_hook_ids)
        hooks[self._id] = hook
        hooks.move_to_end(self._id, last=not prepend)

    def remove(self) -> None:
        self._hooks.pop(self._id, None)


class Layer:
    """A part of a model. Parameters, layers and tensors that are assigned to its attributes become its members.

    Subclasses define `forward`, and are called like functions, in eager and in static mode.
    """

    def __init__(self, name_scope: str | None = None, dtype: Any = "float32") -> None:
        self._parameters: dict[str, Any] = collections.OrderedDict()
        self._sub_layers: dict[str, Any] = collections.OrderedDict()
        self._buffers: dict[str, Any] = collections.OrderedDict()
        self._unsaved_buffers: set[str] = set()
        self._forward_pre_hooks: collections.OrderedDict[int, Any] = collections.OrderedDict()
        self._forward_post_hooks: collections.OrderedDict[int, Any] = collections.OrderedDict()
        self._full_name = unique_name.generate(name_scope or _snake_case(type(self).__name__))
        self._dtype = dtype
        self.training = True

    def full_name(self) -> str:
        """A name such as linear_0, which those of its parameters start with."""
        return self._full_name

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define forward")

    def __call__(self, *inputs: Any, **kwargs: Any) -> Any:
        if not (self._forward_pre_hooks or self._forward_post_hooks):
            return self.forward(*inputs, **kwargs)
        # Hooks may remove themselves.
        for hook in tuple(self._forward_pre_hooks.values()):
            if (replaced := hook(self, inputs)) is not None:
                inputs = replaced if isinstance(replaced, tuple) else (replaced,)
        outputs = self.forward(*inputs, **kwargs)
        for hook in tuple(self._forward_post_hooks.values()):
            if (replaced := hook(self, inputs, outputs)) is not None:
                outputs = replaced
        return outputs

    def register_forward_pre_hook(self, hook: Callable[..., Any], *, prepend: bool = False) -> HookRemoveHelper:
        """`hook(layer, inputs)` runs before `forward`. What it returns, unless None, replaces the inputs."""
        return HookRemoveHelper(self._forward_pre_hooks, hook, prepend)

    def register_forward_post_hook(self, hook: Callable[..., Any], *, prepend: bool = False) -> HookRemoveHelper:
        """`hook(layer, inputs, outputs)` runs after `forward`. What it returns, unless None, replaces the outputs."""
        return HookRemoveHelper(self._forward_post_hooks, hook, prepend)

    def create_parameter(
        self,
        shape: Sequence[int],
        attr: Any = None,
        dtype: Any = None,
        is_bias: bool = False,
        default_initializer: Callable[..., Any] | None = None,
        device: Any = None,
    ) -> Any:
        """A parameter named after this layer, or None if `attr` is False. It joins the layer when it is assigned."""
        to_place(device)
        return make_parameter(self._full_name, shape, dtype, attr, is_bias, default_initializer)

    def add_parameter(self, name: str, parameter: Any) -> Any:
        self._add("_parameters", name, parameter)
        return parameter

    def add_sublayer(self, name: str, sublayer: Any) -> Any:
        self._add("_sub_layers", name, sublayer)
        return sublayer

    def register_buffer(self, name: str, tensor: Any, persistable: bool = True) -> None:
        """Adds a tensor that is not trained. A persistable one is part of `state_dict`."""
        self._add("_buffers", name, tensor)
        if not persistable:
            self._unsaved_buffers.add(name)

    def _add(self, table: str, name: str, member: Any) -> None:
        if not isinstance(name, str):
            raise TypeError(f"the name of a member must be a string, not {type(name).__name__}")
        if not name or ("." in name and table != "_sub_layers"):
            raise KeyError(f"{name!r} cannot name a parameter or a buffer: it is empty or holds a dot")
        if table not in self.__dict__:
            raise ValueError(f"{type(self).__name__} must call super().__init__() before it sets {name!r}")
        self._check_kind(table, name, member)
        self.__dict__.pop(name, None)
        self._unsaved_buffers.discard(name)
        for other in _TABLES.keys() - {table}:
            self.__dict__[other].pop(name, None)
        self.__dict__[table][name] = member

    def _check_kind(self, table: str, name: str, member: Any) -> None:
        kind, belongs = _TABLES[table]
        if member is not None and not belongs(member):
            raise TypeError(f"{type(self).__name__}.{name} must be a {kind} or None, not {type(member).__name__}")

    def _table_holding(self, name: str) -> str | None:
        return next((table for table in _TABLES if name in self.__dict__.get(table, ())), None)

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(getattr(type(self), name, None), property):
            object.__setattr__(self, name, value)
        elif is_parameter(value):
            self._add("_parameters", name, value)
        elif isinstance(value, Layer):
            self._add("_sub_layers", name, value)
        elif (table := self._table_holding(name)) is not None:
            self._check_kind(table, name, value)
            self.__dict__[table][name] = value
        elif isinstance(value, Tensor) and "_buffers" in self.__dict__:
            self.register_buffer(name, value, persistable=False)
        else:
            object.__setattr__(self, name, value)

    def __getattr__(self, name: str) -> Any:
        attributes = self.__dict__
        for table in _TABLES:
            members = attributes.get(table, ())
            if name in members:
                return members[name]
        # Fails again, with Python's own message or with the AttributeError that a property raised.
        return object.__getattribute__(self, name)

    def __delattr__(self, name: str) -> None:
        table = self._table_holding(name)
        if table is None:
            object.__delattr__(self, name)
        else:
            del self.__dict__[table][name]

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *(name for table in _TABLES for name in self.__dict__.get(table, ()))]

    def named_children(self) -> _Named:
        """The direct sublayers, each once."""
        return self._named_members("_sub_layers", "", include_sublayers=False, remove_duplicate=True)

    def children(self) -> Iterator[Any]:
        return (layer for _, layer in self.named_children())

    def named_sublayers(
        self,
        prefix: str = "",
        include_self: bool = False,
        layers_set: set[Any] | None = None,
        remove_duplicate: bool = True,
    ) -> _Named:
        """The layers at every depth, each before its own sublayers, apart from those in `layers_set`."""
        seen = set() if layers_set is None else layers_set
        if self in seen:
            return
        if remove_duplicate:
            seen.add(self)
        if include_self:
            yield prefix, self
        for name, layer in self._sub_layers.items():
            if layer is not None:
                yield from layer.named_sublayers(_join(prefix, name), True, seen, remove_duplicate)

    def sublayers(self, include_self: bool = False) -> list[Any]:
        return [layer for _, layer in self.named_sublayers(include_self=include_self)]

    def _named_members(self, table: str, prefix: str, include_sublayers: bool, remove_duplicate: bool) -> _Named:
        owners = self.named_sublayers(prefix, True, None, remove_duplicate) if include_sublayers else [(prefix, self)]
        seen = set()
        for path, owner in owners:
            for name, member in getattr(owner, table).items():
                if member is not None and not (remove_duplicate and id(member) in seen):
                    seen.add(id(member))
                    yield _join(path, name), member

    def named_parameters(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> _Named:
        return self._named_members("_parameters", prefix, include_sublayers, remove_duplicate)

    def parameters(self, include_sublayers: bool = True) -> list[Any]:
        return [parameter for _, parameter in self.named_parameters(include_sublayers=include_sublayers)]

    def named_buffers(self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True) -> _Named:
        return self._named_members("_buffers", prefix, include_sublayers, remove_duplicate)

    def buffers(self, include_sublayers: bool = True) -> list[Any]:
        return [buffer for _, buffer in self.named_buffers(include_sublayers=include_sublayers)]

    def apply(self: _Self, fn: Callable[[Any], Any]) -> _Self:
        """Calls `fn` on each layer, after its own sublayers."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def train(self: _Self, mode: bool = True) -> _Self:
        """Sets `training` here and in every sublayer."""
        for layer in self.sublayers(include_self=True):
            layer.training = bool(mode)
        return self

    def eval(self: _Self) -> _Self:
        """Turns dropout off, and has batch norm use its running statistics."""
        # Not through `train`, which subclasses override, often without its argument.
        for layer in self.sublayers(include_self=True):
            layer.training = False
        return self

    def clear_gradients(self, set_to_zero: bool = True) -> None:
        for parameter in self.parameters():
            parameter.clear_gradient(set_to_zero)

    def to(self: _Self, device: Any = None, dtype: Any = None, blocking: bool | None = None) -> _Self:
        """Converts parameters, their gradients and buffers in place. Every copy is finished on return."""
        to_place(device)
        return self if dtype is None else self.astype(dtype)

    def astype(self: _Self, dtype: Any) -> _Self:
        """Converts parameters, their gradients and buffers in place, so optimizers keep hold of them."""
        dtype = _core.to_dtype(dtype)
        members = self.parameters() + self.buffers()
        if any(isinstance(member, Value) for member in members):
            raise NotImplementedError("a layer of a static program cannot change its dtype; build it in that dtype")
        with no_grad():
            for member in members:
                gradient, member.grad = member.grad, None
                member._rebind(member.astype(dtype))
                if gradient is not None:
                    member.grad = gradient.astype(dtype)
        for layer in self.sublayers(include_self=True):
            layer._dtype = dtype_name(dtype)
        return self

    def state_dict(
        self,
        destination: dict[str, Any] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
    ) -> dict[str, Any]:
        """The parameters and persistable buffers themselves, not copies, by their paths such as "0.weight"."""
        state = collections.OrderedDict() if destination is None else destination
        saved_buffers = [entry for entry in self._buffers.items() if entry[0] not in self._unsaved_buffers]
        for name, member in [*self._parameters.items(), *saved_buffers]:
            if member is not None:
                state[structured_name_prefix + name] = member
        for name, layer in self._sub_layers.items():
            if include_sublayers and layer is not None:
                layer.state_dict(state, True, f"{structured_name_prefix}{name}.")
        return state

    def set_state_dict(
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True
    ) -> tuple[list[str], list[str]]:
        """Copies values in, by path or by parameter name, and returns the missing and the unexpected keys.

        An entry that is missing or has another shape is skipped with a warning. Any other fault changes nothing.
        """
        updates, missing, used = [], [], set()
        for path, member in self.state_dict().items():
            key = path if use_structured_name else member.name
            given = state_dict.get(key)
            if given is None:
                fault = "the state dict has no such key"
            elif (shape := list(given.shape if isinstance(given, Tensor | Value) else np.shape(given))) != member.shape:
                fault = f"it has shape {shape}, but {member.shape} is expected"
            else:
                stored = given.get_value() if isinstance(given, Value) else given
                # A copy, for the given tensors may be this layer's own under other keys.
                updates.append((member, as_stored_tensor(np.array(stored), member)))
                used.add(key)
                continue
            missing.append(key)
            warnings.warn(f"Skip loading for {key}: {fault}", stacklevel=2)
        for member, contents in updates:
            member.set_value(contents)
        return missing, [key for key in state_dict if key not in used]

    set_dict = load_dict = set_state_dict

    def extra_repr(self) -> str:
        """The settings that `repr` shows."""
        return ""

    def __repr__(self) -> str:
        settings = self.extra_repr()
        lines = [f"({name}): {layer!r}" for name, layer in self._sub_layers.items()]
        if "\n" in settings:
            settings, lines = "", [settings, *lines]
        body = "".join("\n" + line for line in lines).replace("\n", "\n  ") + "\n" if lines else ""
        return f"{type(self).__name__}({settings}{body})"


def describe(layer: Layer, *settings: str) -> str:
    """The named settings of a built-in layer, then its name if it has one, for `extra_repr`."""
    parts = [f"{setting}={getattr(layer, '_' + setting)}" for setting in settings]
    if name := getattr(layer, "_name", None):
        parts.append(f"name={name}")
    return ", ".join(parts)
