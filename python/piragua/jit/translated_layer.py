"""`jit.load`: a saved model as a layer."""

import os
from collections.abc import Callable
from types import MethodType
from typing import Any

import numpy as np

from piragua import _C_ops, _core
from piragua._core import Program, SavedModel, Tensor, Value
from piragua._keywords import require_known
from piragua.framework.dtype import dtype_name
from piragua.framework.mode import require_dynamic_mode
from piragua.framework.parameter import Parameter
from piragua.framework.program import is_input, registered_name
from piragua.framework.tracing import current_trace, refuse
from piragua.jit.trace import COSTLY_OPS, Trace
from piragua.jit.values import raw_ops, raw_ops_into
from piragua.nn.layer.layers import Layer
from piragua.static.input_spec import InputSpec
from piragua.static.model_files import find_files, read_files
from piragua.tensor._arguments import shapes_agree
from piragua.utils import unique_name


def _costly_results(program: Program, first: int = 0) -> list[Value]:
    return [op.results()[0] for op in program.operations()[first:] if registered_name(op).startswith(COSTLY_OPS)]


def _specs(ports: list[tuple[str, Value]]) -> list[InputSpec]:
    return [InputSpec(value.shape, value.dtype, name) for name, value in ports]


class _SavedFunction:
    """One loaded program. Its operands are its inputs followed by its weights."""

    def __init__(self, program: Program, inputs: list[tuple[str, Value]], outputs: list[tuple[str, Value]]) -> None:
        self.program, self.inputs, self.outputs = program, inputs, outputs
        declared = (op.results()[0] for op in program.operations() if is_input(op))
        self.weights = [value for value in declared if value.persistable]
        self._operands = [value for _, value in inputs] + self.weights
        changed = {value.id for value in _core.changed_inputs(program)}
        self._changed = [index for index, value in enumerate(self._operands) if value.id in changed]
        self._state = [index for index in self._changed if index >= len(inputs)]
        self._compiled: dict[bool, _core.TracedFunction] = {}

    def __deepcopy__(self, memo: Any) -> "_SavedFunction":
        return self

    def _splice(self, program: Program, operands: list[Value]) -> list[Any]:
        pairs = list(zip(self._operands, operands, strict=True))
        results = _core.splice(program, self.program, pairs, [value for _, value in self.outputs])
        return [_C_ops.array_to_tensor(x, 0, True)[0] if x.is_dense_tensor_array_type() else x for x in results]

    def _compile(self, is_differentiable: bool) -> _core.TracedFunction:
        with raw_ops_into(program := Program()):
            operands = [_C_ops.data(str(index), value.shape, value.dtype) for index, value in enumerate(self._operands)]
            outputs = self._splice(program, operands)
        saved = _costly_results(program) if is_differentiable else []
        state = [operands[index] for index in self._state]
        return _core.TracedFunction(program, outputs, saved, state, [], is_differentiable)

    def run(self, operands: list[Tensor]) -> list[Any]:
        if (records := _core.is_grad_enabled()) not in self._compiled:
            self._compiled[records] = self._compile(records)
        results = self._compiled[records].run(operands)
        if results is None:
            raise ValueError("an input shares its storage with a saved tensor that the model updates; clone it first")
        return results

    def trace(self, trace: Trace, given: list[Any]) -> list[Any]:
        operands = [trace.read(each) for each in given]
        for (name, declared), value in zip(self.inputs, operands, strict=False):
            if not shapes_agree(declared.shape, value.shape):
                refuse(f"the input {name!r} of a loaded layer was saved with shape {declared.shape}, not {value.shape}")
        first = len(trace.program.operations())
        with raw_ops(_core.is_grad_enabled()):
            # The trace must see each write to a tensor from outside.
            for index in self._changed:
                operands[index] = _C_ops.assign(operands[index])
            results = self._splice(trace.program, operands)
        for index in self._state:
            _C_ops.assign_out_(operands[index], given[index])
        trace.costly.update(
            {id(each): each for each in _costly_results(trace.program, first) if not each.stop_gradient}
        )
        return results

    def checked(self, given: tuple[Any, ...]) -> list[Any]:
        if len(given) != len(self.inputs):
            raise ValueError(f"the model takes {[name for name, _ in self.inputs]}, but got {len(given)} inputs")
        tensors = [_core.copy_here(each) if isinstance(each, np.ndarray) else each for each in given]
        for (name, declared), tensor in zip(self.inputs, tensors, strict=True):
            if not isinstance(tensor, Tensor | Value):
                raise TypeError(f"the model's input {name!r} must be a tensor or an array, not {type(tensor).__name__}")
            if tensor.dtype != declared.dtype and not (tensor.is_integer() and declared.is_integer()):
                wanted, found = dtype_name(declared.dtype), dtype_name(tensor.dtype)
                raise ValueError(f"the model's input {name!r} is {wanted}, but was given {found}; convert it first")
        return tensors


def _method(name: str) -> Callable[..., Any]:
    def call_saved(self: "TranslatedLayer", *inputs: Any) -> Any:
        return self._call_saved(name, inputs)

    return call_saved


def _are_identical(one: Tensor, other: Tensor) -> bool:
    return (one.dtype, one.shape) == (other.dtype, other.shape) and one.numpy().tobytes() == other.numpy().tobytes()


class TranslatedLayer(Layer):
    """What `jit.load` returns. Each saved tensor is a parameter, and each saved function a method.

    As in Paddle, dropout and batch norm stay as they were saved, in inference mode, whatever `train` and `eval` say.
    """

    def __init__(self, models: dict[str, SavedModel]) -> None:
        super().__init__()
        self._saved_functions: dict[str, _SavedFunction] = {}
        self._parameter_keys: dict[tuple[str, str], str] = {}
        first_keys: dict[str, str] = {}
        for method, model in models.items():
            program, inputs, outputs, weights = model.to_program()
            function = self._saved_functions[method] = _SavedFunction(program, inputs, outputs)
            for value in sorted(function.weights, key=lambda value: value.name):
                key, contents = first_keys.get(value.name), weights[value.name]
                # Files that were saved at different times have other weights under the same names.
                if key is None or not _are_identical(getattr(self, key), contents):
                    key, name = f"param_{len(self._parameters)}", unique_name.generate(value.name)
                    self.add_parameter(
                        key,
                        Parameter(_core.transfer(contents, _core.current_device()), not value.stop_gradient, name=name),
                    )
                first_keys.setdefault(value.name, key)
                self._parameter_keys[method, value.name] = key
            if method != "forward":
                setattr(self, method, MethodType(_method(method), self))
        self.eval()

    def _saved(self, method: str) -> _SavedFunction:
        if method not in self._saved_functions:
            raise ValueError(f"no method {method!r} was saved; the model has {list(self._saved_functions)}")
        return self._saved_functions[method]

    def _call_saved(self, method: str, inputs: tuple[Any, ...]) -> Any:
        require_dynamic_mode("a loaded layer")
        function = self._saved(method)
        weights = [getattr(self, self._parameter_keys[method, each.name]) for each in function.weights]
        operands = function.checked(inputs) + weights
        results = function.run(operands) if (trace := current_trace()) is None else function.trace(trace, operands)
        return results[0] if len(results) == 1 else results

    def forward(self, *inputs: Any) -> Any:
        """One tensor, or a list if the model has several outputs."""
        return self._call_saved("forward", inputs)

    def program(self, method_name: str = "forward") -> Program:
        return self._saved(method_name).program

    def _input_spec(self, method_name: str = "forward") -> list[InputSpec]:
        return _specs(self._saved(method_name).inputs)

    def _output_spec(self, method_name: str = "forward") -> list[InputSpec]:
        return _specs(self._saved(method_name).outputs)


def _is_saved_function(prefix: str) -> bool:
    """A folder also holds such files as model.config.json. Weights beside a file tell that it is a damaged program."""
    if os.path.exists(f"{prefix}.pdiparams"):
        return True
    if not os.path.isfile(f"{prefix}.json"):
        return False
    with open(f"{prefix}.json", "rb") as file:
        head = file.read(256).replace(b"\0", b"")
    return b'"base_code"' in head or b'"regions"' in head


def _other_methods(prefix: str) -> dict[str, str]:
    """The prefixes of the programs named PREFIX.METHOD.json."""
    folder, stem = os.path.split(prefix)
    files = sorted(os.listdir(folder or os.curdir)) if stem and os.path.isdir(folder or os.curdir) else []
    names = (
        file[len(stem) + 1 : -len(".json")] for file in files if file.startswith(f"{stem}.") and file.endswith(".json")
    )
    free = (name for name in names if name.isidentifier() and not hasattr(TranslatedLayer, name))
    return {name: f"{prefix}.{name}" for name in free if _is_saved_function(f"{prefix}.{name}")}


def load(path: Any, **configs: Any) -> TranslatedLayer:
    """Reads a model from its prefix, its folder or either of its files.

    `model_filename` and `params_filename` name the files in a folder.
    """
    require_dynamic_mode("jit.load")
    require_known("jit.load", configs, "model_filename", "params_filename")
    prefix = os.fsdecode(path)
    others = _other_methods(prefix)
    models = {}
    # A layer that was saved with skip_forward has only its other methods.
    if not others or any(os.path.exists(prefix + suffix) for suffix in ("", ".json", ".pdmodel")):
        models["forward"] = read_files(
            *find_files(prefix, configs.get("model_filename"), configs.get("params_filename"))
        )
    models.update({method: read_files(*find_files(f"{each}.json")) for method, each in others.items()})
    return TranslatedLayer(models)
