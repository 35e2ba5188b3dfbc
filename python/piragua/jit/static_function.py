"""What `to_static` returns: a function that keeps its traces, and picks the one that fits each call."""

import contextlib
import functools
import inspect
import warnings
from types import MethodType
from typing import Any

from piragua import _core
from piragua._core import Program, Tensor, Value
from piragua.framework.tracing import current_trace
from piragua.jit import runtime
from piragua.jit.capture import Capture, ConcreteProgram, Obstacle, capture_call, definition_of, obstacle_from
from piragua.jit.regions import RAISES_HERE
from piragua.jit.structures import key_of, sample_of, with_specs, with_tensors
from piragua.utils.nest import map_structure

_MOST_KEPT = 64
# After this many traces in a row with no call that could reuse one, tracing costs more than it gains.
_MOST_WASTED = 8


class CaptureError(RuntimeError):
    """With `full_graph=True`, a function does something that a program cannot."""


class StaticFunction:
    _is_static_function = True
    is_enabled = True

    def __init__(
        self, function: Any, input_spec: Any = None, full_graph: bool = False, is_property: bool = False
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self.dygraph_function = function
        self.input_spec = input_spec
        self.is_property = is_property
        self._full_graph = full_graph
        # The one that was used last comes first.
        self._captures: list[tuple[Any, Capture]] = []
        self._wasted = 0
        self._warned: set[tuple[str, int]] = set()
        self._is_rolled_back = False
        self.trace_count = 0
        # The arguments and keywords of the last call that was traced, with an InputSpec for each tensor.
        self.last_call: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts without traces."""
        return StaticFunction, (self.dygraph_function, self.input_spec, self._full_graph, self.is_property)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        """Each object keeps the traces of its own methods, so they go when it does."""
        if instance is None or isinstance(self.dygraph_function, MethodType):
            return self
        if current_trace() is not None:
            return MethodType(self.dygraph_function, instance)
        if not isinstance(getattr(instance, "__dict__", None), dict):
            return MethodType(self, instance)
        methods = vars(instance).get("_static_functions")
        if methods is None or methods.owner is not instance:
            methods = vars(instance)["_static_functions"] = _Methods(instance)
        if self not in methods:
            bound = MethodType(self.dygraph_function, instance)
            methods[self] = StaticFunction(bound, self.input_spec, self._full_graph, self.is_property)
        return methods[self]

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if _core.building() is not None or not self.is_enabled or self._is_rolled_back:
            return runtime.callee(self.dygraph_function)(*arguments, **keywords)
        if not keywords and all(type(each) is Tensor for each in arguments):
            tensors, structure = list(arguments), len(arguments)
        else:
            structure = key_of((arguments, keywords), tensors := [])
        key = structure, _core.is_grad_enabled(), _core.default_dtype(), _core.auto_cast_state()
        for position, (known, capture) in enumerate(self._captures):
            if known == key and (slots := capture.match(tensors)) is not None:
                if position:
                    self._captures.insert(0, self._captures.pop(position))
                self._wasted = 0
                return self._run(capture, slots, arguments, keywords)
        return self._trace_and_run(key, tensors, arguments, keywords)

    def _run(self, capture: Capture, slots: list[Tensor], arguments: Any, keywords: Any) -> Any:
        if capture.obstacle is not None:
            return self._run_eagerly(capture.obstacle, arguments, keywords)
        try:
            outputs = capture.run(slots)
        except Exception as error:
            # The other ranks would not repeat their collectives.
            if capture.has_collectives or (self._full_graph and RAISES_HERE not in str(error)):
                raise
            failure = obstacle_from(error, self.dygraph_function, {})
        else:
            if outputs is not None:
                return capture.finish(outputs, slots)
            reason = "a tensor that it changes or differentiates shares its storage with another that it uses"
            return self._run_eagerly(Obstacle(reason, *definition_of(self.dygraph_function)), arguments, keywords)
        # If the fault is the function's own, the eager call raises it from the very line.
        return self._call_and_warn(failure, arguments, keywords)

    def _trace_and_run(self, key: Any, tensors: list[Tensor], arguments: Any, keywords: Any) -> Any:
        if self._wasted >= _MOST_WASTED and not self._full_graph:
            reason = (
                f"none of its last {_MOST_WASTED} traces was used again; a Python value that it reads, or a shape, "
                "changes with every call. Pass such numbers as tensors, and mark such sizes with None in input_spec"
            )
            return self._run_eagerly(Obstacle(reason, *definition_of(self.dygraph_function)), arguments, keywords)
        capture = self._capture(tensors, arguments, keywords, self.input_spec)
        self._wasted += 1
        slots = capture.match(tensors)
        if slots is None and capture.obstacle is None:
            reason = "it changes, as it runs, Python state that it reads"
            capture.obstacle = Obstacle(reason, *definition_of(self.dygraph_function))
        if slots is not None:
            self._captures = [(key, capture), *self._captures[: _MOST_KEPT - 1]]
        return self._run(capture, slots or [], arguments, keywords)

    def _capture(self, tensors: list[Tensor], arguments: Any, keywords: Any, specs: Any) -> Capture:
        names: list[str] = []
        if specs and keywords:
            with contextlib.suppress(TypeError, ValueError):
                names = list(inspect.signature(self.dygraph_function).parameters)
        spec_tree = specs, dict(zip(names, specs or (), strict=False))
        self.trace_count += 1
        self.last_call = with_specs((arguments, keywords))
        return capture_call(self.dygraph_function, (arguments, keywords), spec_tree, tensors)

    def _describe(self, obstacle: Obstacle) -> str:
        name = getattr(self.dygraph_function, "__qualname__", type(self.dygraph_function).__name__)
        return f"to_static cannot capture {name}, at {obstacle.file}:{obstacle.line}: {obstacle.reason}"

    def _run_eagerly(self, obstacle: Obstacle, arguments: Any, keywords: Any) -> Any:
        if self._full_graph:
            self.raise_for(obstacle)
        return self._call_and_warn(obstacle, arguments, keywords)

    def _call_and_warn(self, obstacle: Obstacle, arguments: Any, keywords: Any) -> Any:
        result = self.dygraph_function(*with_tensors(arguments), **with_tensors(keywords))
        self._warn(obstacle)
        return result

    def raise_for(self, obstacle: Obstacle) -> None:
        if obstacle.cause is not None and not isinstance(obstacle.cause, NameError):
            raise obstacle.cause
        raise CaptureError(self._describe(obstacle))

    def _warn(self, obstacle: Obstacle) -> None:
        if (obstacle.file, obstacle.line) not in self._warned:
            self._warned.add((obstacle.file, obstacle.line))
            message = f"{self._describe(obstacle)}. It runs eagerly."
            warnings.warn_explicit(message, UserWarning, obstacle.file, obstacle.line)

    def get_concrete_program(self, *specs: Any, **keywords: Any) -> tuple[ConcreteProgram, "StaticFunction"]:
        """Traces the function for these InputSpecs, tensors and Python values, and runs nothing."""
        arguments, given = map_structure(sample_of, specs), map_structure(sample_of, keywords)
        tensors: list[Tensor] = []
        key_of((arguments, given), tensors)
        capture = capture_call(self.dygraph_function, (arguments, given), (specs, keywords), tensors)
        if capture.obstacle is not None:
            self.raise_for(capture.obstacle)
        return capture.concrete, self

    @property
    def concrete_program(self) -> ConcreteProgram:
        """That of the last call, or before any, the one for `input_spec`."""
        for _, capture in self._captures:
            if capture.obstacle is None:
                return capture.concrete
        if self.input_spec is None:
            raise ValueError("there is no program yet: call the function, or give it an input_spec")
        return self.get_concrete_program(*self.input_spec)[0]

    @property
    def main_program(self) -> Program:
        return self.concrete_program.main_program

    @property
    def inputs(self) -> list[Value]:
        return self.concrete_program.inputs

    @property
    def outputs(self) -> list[Value]:
        return self.concrete_program.outputs

    @property
    def code(self) -> str:
        """The function's source."""
        return inspect.getsource(self.dygraph_function)

    def get_traced_count(self) -> int:
        return self.trace_count

    def rollback(self) -> Any:
        """Makes it eager for good, and returns the plain function."""
        self._is_rolled_back, self._captures = True, []
        return self.dygraph_function


class _Methods(dict[StaticFunction, StaticFunction]):
    def __init__(self, owner: Any) -> None:
        self.owner = owner

    def __reduce__(self) -> tuple[Any, ...]:
        return _Methods, (None,)
