"""`jit.save`: a traced function with its weights, as files that Paddle reads too."""

import dataclasses
import inspect
import os
from collections.abc import Iterator, Sequence
from typing import Any

from piragua import _C_ops, _core
from piragua._core import Program, SavedModel, Tensor, Value
from piragua._keywords import require_known
from piragua.autograd.grad_mode import set_grad_enabled
from piragua.distributed import DataParallel
from piragua.framework.mode import mode_guard
from piragua.jit import runtime
from piragua.jit.capture import Capture, ConcreteProgram, capture_call
from piragua.jit.lists import grown_in
from piragua.jit.static_function import StaticFunction
from piragua.jit.structures import key_of, sample_of, with_specs
from piragua.jit.translated_layer import TranslatedLayer
from piragua.jit.values import is_number, notes, raw_ops_into
from piragua.nn.layer.layers import Layer
from piragua.static.input_spec import InputSpec
from piragua.static.model_files import writable_prefix
from piragua.utils.nest import flatten, map_structure

_OPTIONS = (
    "output_spec",
    "with_hook",
    "combine_params",
    "clip_extra",
    "skip_forward",
    "input_names_after_prune",
    "skip_prune_program",
    "separate_parameters",
)


@dataclasses.dataclass
class _Export:
    """`target` is called; `function` is what it runs, and knows the parameters' names and earlier calls."""

    target: Any
    function: Any
    specs: Sequence[Any] | None
    kept_inputs: Sequence[str] | None = None


def _returned_tensors(item: Any) -> Iterator[Any]:
    """In Paddle's order, in which the keys of a dict are sorted."""
    if (grown := grown_in(item)) is not None:
        yield grown.stacked()
    elif isinstance(item, Tensor | Value):
        yield item
    elif isinstance(item, list | tuple | dict):
        for part in [item[key] for key in sorted(item)] if isinstance(item, dict) else item:
            yield from _returned_tensors(part)
    elif dataclasses.is_dataclass(item):
        yield from _returned_tensors(list(vars(item).values()))


def _call_flat(target: Any, arguments: Any, keywords: Any) -> list[Any]:
    returned = {id(each): each for each in _returned_tensors(runtime.callee(target)(*arguments, **keywords))}
    # A trace has no output for a tensor that it was given, and gives numbers back to Python.
    return [
        _C_ops.assign(each) if isinstance(each, Tensor) or notes(each).slot or is_number(each) else each
        for each in returned.values()
    ]


def _named(spec: Any, name: str) -> Any:
    if isinstance(spec, InputSpec):
        return dataclasses.replace(spec, name=spec.name or name)
    if isinstance(spec, dict):
        return {key: _named(spec[key], str(key)) for key in sorted(spec)}
    if isinstance(spec, list | tuple):
        parts = [_named(part, f"{name}_{index}") for index, part in enumerate(spec)]
        return type(spec)(*parts) if hasattr(spec, "_fields") else type(spec)(parts)
    return spec


def _tensor_specs(specs: Any) -> list[InputSpec]:
    return [spec for spec in flatten(specs) if isinstance(spec, InputSpec)]


def _call_of(export: _Export) -> tuple[list[Any], dict[str, Any]]:
    """The arguments and the keywords to trace with, which hold a named InputSpec for each tensor."""
    function, specs = export.function, export.specs
    last_call: Any = None
    if isinstance(function, StaticFunction):
        own, given = function.input_spec, _tensor_specs(specs)
        if own and given and len(given) < len(_tensor_specs(own)) and all(spec.name for spec in given):
            export.kept_inputs, specs = export.kept_inputs or [str(spec.name) for spec in given], None
        if specs is None:
            specs, last_call = own, function.last_call
        function = function.dygraph_function
    signature = inspect.signature(function)
    names = [each.name for each in signature.parameters.values() if each.kind <= each.POSITIONAL_OR_KEYWORD]
    if specs is None and last_call is None and signature.parameters:
        raise ValueError("jit.save needs an input_spec, or a function under to_static that has one or was called")
    earlier, keywords = last_call or ((), {})
    arguments = [*(specs or ()), *earlier[len(specs or ()) :]]
    names += [f"input_{index}" for index in range(len(names), len(arguments))]
    remaining = {key: spec for key, spec in keywords.items() if key not in names[: len(arguments)]}
    return list(map(_named, arguments, names)), _named(remaining, "")


def _capture(target: Any, call: Any, with_gradients: bool) -> Capture:
    samples = map_structure(sample_of, call)
    key_of(samples, tensors := list[Tensor]())
    for tensor in tensors:
        tensor.stop_gradient |= not with_gradients
    with set_grad_enabled(with_gradients or _core.is_grad_enabled()):
        return capture_call(_call_flat, ((target, *samples), {}), ((None, *call), {}), tensors)


def _trace(export: _Export, call: Any) -> ConcreteProgram:
    capture = _capture(export.target, call, with_gradients=True)
    if capture.obstacle is not None:
        # A function may write to an input that needs no gradient.
        capture = _capture(export.target, call, with_gradients=False)
    if capture.obstacle is not None:
        StaticFunction(export.function).raise_for(capture.obstacle)
    return capture.concrete


def _chosen_outputs(outputs: list[Value], output_spec: Any) -> list[Value]:
    if output_spec is None or (len(output_spec) == len(outputs) and any(isinstance(x, Tensor) for x in output_spec)):
        return outputs
    positions: list[Any] = [notes(each).output_position if isinstance(each, Value) else each for each in output_spec]
    for position in positions:
        if not isinstance(position, int) or not -len(outputs) <= position < len(outputs):
            raise ValueError(f"output_spec must hold positions below {len(outputs)}, or the function's `outputs`")
    return [outputs[position] for position in positions]


class _Weights:
    """Names the tensors that the functions of one layer read. A tensor's own name need not be unique."""

    def __init__(self) -> None:
        self.by_name: dict[str, Tensor] = {}
        self._names: dict[int, str] = {}

    def declare(self, tensor: Tensor) -> Any:
        if id(tensor) not in self._names:
            name = tensor.name
            while name in self.by_name:
                name += "_"
            self._names[id(tensor)], self.by_name[name] = name, tensor
        value = _C_ops.parameter(self._names[id(tensor)], list(tensor.shape), tensor.dtype)
        value.stop_gradient = tensor.stop_gradient
        return value


def _declare_input(spec: InputSpec) -> Any:
    value = _C_ops.data(spec.name, list(spec.shape), spec.dtype)
    if not spec.stop_gradient and value.is_floating_point():
        _core.set_needs_gradient(value)
    return value


def _model_of(export: _Export, weights: _Weights, configs: dict[str, Any]) -> SavedModel:
    call = _call_of(export)
    traced = _trace(export, call)
    if not traced.returned:
        raise ValueError("jit.save: the function returns no tensor")
    with raw_ops_into(program := Program()):
        inputs = [_declare_input(spec) for spec in _tensor_specs(call)]
        pairs = [*zip(traced.inputs, inputs, strict=True), *((old, weights.declare(x)) for x, old in traced.parameters)]
        outputs = _core.splice(program, traced.main_program, pairs, traced.returned)
    outputs = _chosen_outputs(outputs, configs.get("output_spec"))
    if export.kept_inputs is not None:
        if unknown := set(export.kept_inputs) - {value.name for value in inputs}:
            raise ValueError(f"jit.save: the function has no inputs named {sorted(unknown)}")
        inputs = [value for value in inputs if value.name in export.kept_inputs]
    part = _core.extract(program, inputs, outputs, bool(configs.get("skip_prune_program")))
    return SavedModel.of_program(part, inputs, outputs, weights.by_name.__getitem__)


def _exports_of(layer: Layer, specs: Any, skips_forward: bool) -> dict[str, _Export]:
    """By the suffix that each function adds to the path."""
    if isinstance(layer, TranslatedLayer):
        others = {name: layer._input_spec(name) for name in layer._saved_functions}
        saved = others.pop("forward", [])
        specs = saved if specs is None else [_named(x, old.name or "") for x, old in zip(specs, saved, strict=True)]
        skips_forward |= "forward" not in layer._saved_functions
    else:
        members = {name: inspect.getattr_static(type(layer), name, None) for name in dir(type(layer))}
        others = {
            name: None  # type: ignore[misc]
            for name, member in members.items()
            if isinstance(member, StaticFunction) and name != "forward" and not member.is_property
        }
        if others and specs is not None:
            raise ValueError(f"jit.save: input_spec must be None, since the layer also saves {list(others)}")
    exports = {f".{name}": _Export(getattr(layer, name), getattr(layer, name), each) for name, each in others.items()}
    if not skips_forward or isinstance(layer.forward, StaticFunction):
        exports[""] = _Export(layer, layer.forward, specs)
    return exports


def save(layer: Any, path: Any, input_spec: Sequence[Any] | None = None, **configs: Any) -> None:
    """Writes a layer or a function to `path`.json and `path`.pdiparams, with dropout and batch norm in test mode.

    `input_spec` has an InputSpec, a tensor or a Python value for each argument; a function under `to_static` may do
    without. A layer's other methods under `to_static` go to `path`.METHOD.json. A layer's hooks are always saved.
    """
    require_known("jit.save", configs, *_OPTIONS)
    if not callable(layer):
        raise TypeError(f"jit.save takes a Layer or a function, not {type(layer).__name__}")
    for name, given in (("input_spec", input_spec), ("output_spec", configs.get("output_spec"))):
        if not isinstance(given, list | tuple | None):
            raise TypeError(f"jit.save: {name} must be a list, not {type(given).__name__}")
    if not StaticFunction.is_enabled:
        raise RuntimeError("jit.save needs to_static, which enable_to_static(False) has switched off")
    layer = layer._layers if isinstance(layer, DataParallel) else layer
    specs = None if input_spec is None else with_specs(list(input_spec))
    skips_forward = bool(configs.get("skip_forward"))
    exports = (
        _exports_of(layer, specs, skips_forward) if isinstance(layer, Layer) else {"": _Export(layer, layer, specs)}
    )
    if configs.get("separate_parameters") or (configs.get("combine_params") and len(exports) > 1):
        raise NotImplementedError(
            "jit.save writes one file of weights for each function, and cannot split or join them"
        )
    weights, models = _Weights(), {}
    with mode_guard(static=False):
        for suffix, export in exports.items():
            export.kept_inputs = configs.get("input_names_after_prune")
            models[suffix] = _model_of(export, weights, configs)
    prefix = writable_prefix(path)
    for suffix, model in models.items():
        model.write(os.fsencode(prefix + suffix))
