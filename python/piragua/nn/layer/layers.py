"""The base of all layers and models."""

import collections
import re
import types
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from piragua import _core, tensor
from piragua._core import DataType, Tensor, Value
from piragua._methods.eager import as_stored_tensor
from piragua.autograd.grad_mode import no_grad
from piragua.device.current import making_on
from piragua.device.places import accelerator, to_place
from piragua.framework.dtype import FLOAT_TYPES, dtype_name, get_default_dtype
from piragua.framework.mode import require_dynamic_mode
from piragua.framework.origin import naming_the_file, origin_of
from piragua.nn.layer._hooks import HookRemoveHelper, Hooks, call_with_hooks
from piragua.nn.layer._members import Members
from piragua.nn.layer._members import second_name as second_name
from piragua.static.parameters import make_parameter
from piragua.utils import unique_name

__all__ = ["Layer"]

_Self = TypeVar("_Self", bound="Layer")


def _snake_case(class_name: str) -> str:
    """BatchNorm2D is batch_norm2d and ReLU is re_lu, as in the names of Paddle's parameters."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", class_name).lower()


def _shape(given: Any) -> list[int]:
    return list(given.shape if isinstance(given, Tensor | Value) else np.shape(given))


def _batch_norm() -> Any:
    # That module imports this one.
    from piragua.nn.layer.norm import BatchNorm

    return BatchNorm


class _IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


class Layer(Members):
    """A part of a model. Parameters, layers and tensors that are assigned to its attributes become its members.

    Subclasses define `forward`, and are called like functions, in eager and in static mode.
    """

    def __init__(self, name_scope: str | None = None, dtype: Any = "float32") -> None:
        super().__init__()
        self._forward_pre_hooks = Hooks()
        self._forward_post_hooks = Hooks()
        self._state_dict_hooks = Hooks()
        self._full_name = unique_name.generate(name_scope or _snake_case(type(self).__name__))
        self._dtype = dtype
        self.training = True

    def full_name(self) -> str:
        """A name such as linear_0, which those of its parameters start with."""
        return self._full_name

    @property
    def _helper(self) -> Any:
        """The one thing that model code asks of Paddle's layer helper."""
        return types.SimpleNamespace(get_default_dtype=get_default_dtype)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define forward")

    def __call__(self, *inputs: Any, **kwargs: Any) -> Any:
        if not (self._forward_pre_hooks or self._forward_post_hooks):
            return self.forward(*inputs, **kwargs)
        return call_with_hooks(self, inputs, kwargs)

    def register_forward_pre_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> HookRemoveHelper:
        """`hook(layer, inputs)` runs before `forward`. What it returns, unless None, replaces the inputs.

        `with_kwargs` makes that `hook(layer, inputs, kwargs)`, which may return new (inputs, kwargs).
        """
        return self._forward_pre_hooks.add(hook, prepend, with_kwargs)

    def register_forward_post_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False, always_call: bool = False
    ) -> HookRemoveHelper:
        """`hook(layer, inputs, outputs)` runs after `forward`. What it returns, unless None, replaces the outputs.

        `with_kwargs` makes that `hook(layer, inputs, kwargs, outputs)`. `always_call` runs it after an error too.
        """
        return self._forward_post_hooks.add(hook, prepend, with_kwargs, always_call)

    register_forward_hook = register_forward_post_hook

    def register_state_dict_hook(self, hook: Callable[..., Any]) -> HookRemoveHelper:
        """`hook(state)` runs at the end of `state_dict`. What it returns, unless None, replaces the state."""
        return self._state_dict_hooks.add(hook)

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
        with making_on(device):
            return make_parameter(
                self._full_name, shape, dtype, None if attr == "" else attr, is_bias, default_initializer
            )

    def create_tensor(self, name: str | None = None, persistable: bool | None = None, dtype: Any = None) -> Any:
        """An empty tensor named after this layer, for `paddle.assign` to fill."""
        require_dynamic_mode("Layer.create_tensor")
        created = tensor.zeros([0], dtype)
        created.name = (
            f"{self._full_name}.{name}" if name else unique_name.generate(f"{self._full_name}._generated_var")
        )
        created.persistable = bool(persistable)
        return created

    create_variable = create_tensor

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

    def zero_grad(self, set_to_none: bool = True) -> None:
        self.clear_gradients(not set_to_none)

    def requires_grad_(self: _Self, requires_grad: bool = True) -> _Self:
        """Starts or stops the training of every parameter."""
        for parameter in self.parameters():
            parameter.stop_gradient = not requires_grad
        return self

    def to(
        self: _Self,
        device: Any = None,
        dtype: Any = None,
        blocking: bool | None = None,
        non_blocking: bool | None = None,
    ) -> _Self:
        """Converts parameters, their gradients and buffers in place, so optimizers keep hold of them."""
        target = to_place(device)._device
        for member in [] if device is None else self.parameters() + self.buffers():
            if isinstance(member, Tensor) and member._device is not target:
                member._rebind(_core.transfer(member.detach(), target))
        return self if dtype is None else self.astype(dtype)

    def cpu(self: _Self) -> _Self:
        return self.to("cpu")

    def cuda(self: _Self, device: Any = None) -> _Self:
        return self.to(accelerator(device))

    def _convert(self: _Self, dtype: DataType, layers: list[Any], floats_only: bool) -> _Self:
        members = [member for layer in layers for member in layer.parameters(False) + layer.buffers(False)]
        if any(isinstance(member, Value) for member in members):
            raise NotImplementedError("a layer of a static program cannot change its dtype; build it in that dtype")
        with no_grad():
            for member in members:
                if member.dtype is dtype or (floats_only and member.dtype not in FLOAT_TYPES):
                    continue
                gradient, member.grad = member.grad, None
                member._rebind(member.astype(dtype))
                if gradient is not None:
                    member.grad = gradient.astype(dtype)
        for layer in layers:
            layer._dtype = dtype_name(dtype)
        return self

    def astype(self: _Self, dtype: Any) -> _Self:
        """Converts parameters, their gradients and buffers in place, so optimizers keep hold of them."""
        return self._convert(_core.to_dtype(dtype), self.sublayers(include_self=True), floats_only=False)

    def type(self: _Self, dst_type: Any) -> _Self:
        return self.astype(dst_type)

    def double(self: _Self) -> _Self:
        return self.astype(DataType.FLOAT64)

    def half(self: _Self) -> _Self:
        return self.astype(DataType.FLOAT16)

    def _convert_floats(self: _Self, dtype: DataType, excluded: Any) -> _Self:
        kinds = [excluded] if isinstance(excluded, type) else excluded
        if not isinstance(kinds, list | tuple):
            raise TypeError(f"excluded_layers must be a class or a list of them, not {type(excluded).__name__}")
        layers = [layer for layer in self.sublayers(include_self=True) if type(layer) not in kinds]
        return self._convert(dtype, layers, floats_only=True)

    def float(self: _Self, excluded_layers: Any = None) -> _Self:
        """Converts the floats to float32, apart from those of layers of the excluded classes."""
        return self._convert_floats(DataType.FLOAT32, excluded_layers or [])

    def float16(self: _Self, excluded_layers: Any = None) -> _Self:
        """As `float`. By default `BatchNorm` is excluded."""
        return self._convert_floats(DataType.FLOAT16, _batch_norm() if excluded_layers is None else excluded_layers)

    def bfloat16(self: _Self, excluded_layers: Any = None) -> _Self:
        """As `float`. By default `BatchNorm` is excluded."""
        return self._convert_floats(DataType.BFLOAT16, _batch_norm() if excluded_layers is None else excluded_layers)

    def _collect_state(
        self, state: Any, deep: bool, prefix: str, every_buffer: bool, use_hook: bool, keep_vars: bool
    ) -> dict[str, Any]:
        state = collections.OrderedDict() if state is None else state
        for name, member in [*self._parameters.items(), *self._buffers.items()]:
            if member is not None and (every_buffer or name not in self._non_persistable_buffer_names_set):
                state[prefix + name] = member if keep_vars else member.detach()
        for name, layer in self._sub_layers.items():
            if deep and layer is not None:
                layer._collect_state(state, True, f"{prefix}{name}.", every_buffer, use_hook, keep_vars)
        for hook in list(self._state_dict_hooks.values()) if use_hook else ():
            if (replaced := hook(state)) is not None:
                state = replaced
        return state

    def state_dict(
        self,
        destination: dict[str, Any] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool | None = None,
        *,
        prefix: str | None = None,
    ) -> dict[str, Any]:
        """The parameters and persistable buffers themselves, not copies, by their paths such as "0.weight".

        Without `keep_vars` they are detached. That is the default of the form `(destination, prefix, keep_vars)`.
        """
        if isinstance(include_sublayers, str):
            keeps = structured_name_prefix if isinstance(structured_name_prefix, bool) else keep_vars
            return self._collect_state(destination, True, include_sublayers, False, use_hook, bool(keeps))
        keeps = prefix is None if keep_vars is None else keep_vars
        return self._collect_state(
            destination, include_sublayers, prefix or structured_name_prefix, False, use_hook, keeps
        )

    def to_static_state_dict(
        self,
        destination: dict[str, Any] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool = True,
    ) -> dict[str, Any]:
        """`state_dict`, with the buffers that are not persistable too."""
        return self._collect_state(destination, include_sublayers, structured_name_prefix, True, use_hook, keep_vars)

    @naming_the_file
    def set_state_dict(
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True
    ) -> tuple[list[str], list[str]]:
        """Copies values in, by path or by parameter name, and returns the missing and the unexpected keys.

        An entry that is missing or has another shape is skipped with a warning. Any other fault changes nothing.
        """
        updates, missing, used = [], [], set()
        for path, member in self._collect_state(None, True, "", False, False, True).items():
            key = path if use_structured_name else member.name
            given = state_dict.get(key)
            if given is None:
                fault = "the state dict has no such key"
            elif (shape := _shape(given)) != member.shape:
                fault = f"it has shape {shape}, but {member.shape} is expected"
            else:
                stored = given.get_value() if isinstance(given, Value) else given
                # A copy, for the given tensors may be this layer's own under other keys.
                updates.append((member, as_stored_tensor(np.array(stored), member)))
                used.add(key)
                continue
            missing.append(key)
            warnings.warn(f"Skip loading for {key}: {fault}{origin_of(state_dict)}", stacklevel=3)
        for member, contents in updates:
            member.set_value(contents)
        return missing, [key for key in state_dict if key not in used]

    set_dict = load_dict = set_state_dict

    @naming_the_file
    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> _IncompatibleKeys:
        """`set_state_dict`. With `strict`, keys or shapes that do not match are an error that changes nothing."""
        if assign:
            raise NotImplementedError("load_state_dict copies into the existing tensors; assign=True is not supported")
        if strict:
            own = self._collect_state(None, True, "", False, False, True)
            faults = {
                "missing": [key for key in own if state_dict.get(key) is None],
                "unexpected": [key for key in state_dict if key not in own],
                "of another shape": [
                    key for key in own if key in state_dict and _shape(state_dict[key]) != own[key].shape
                ],
            }
            if found := "; ".join(f"{fault}: {keys}" for fault, keys in faults.items() if keys):
                raise RuntimeError(f"the state dict does not suit {type(self).__name__}. Keys that are {found}")
        return _IncompatibleKeys(*self.set_state_dict(state_dict))

    def _get_name(self) -> str:
        return type(self).__name__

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
