"""Paddle's view of a Program: its block, its ops, its clones, and values found by name."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

from piragua import _core
from piragua._core import Operation, Program, Value
from piragua.framework.parameter import TRAINING_ATTRIBUTES
from piragua.framework.patching import extends
from piragua.framework.random import seed

_DIALECTS = {"parameter": "builtin", "set_parameter": "builtin", "yield": "cf"}

# The op's name without a dialect, as the core gives it.
registered_name = Operation.name


@dataclasses.dataclass
class Notes:
    """What the Python front remembers about a program. It holds no Value, so a clone can take it over."""

    # Called with the scope before each run.
    before_run: list[Callable[[_core.Scope], None]] = dataclasses.field(default_factory=list)
    # For each feed, the last shape and dtype that agreed with its declaration.
    accepted_feeds: dict[str, tuple[Any, Any]] = dataclasses.field(default_factory=dict)
    # The names of the first loss given to `append_backward`, and of the values that blocked its gradient.
    loss: str | None = None
    blocked: tuple[str, ...] = ()
    random_seed: int = 0


def notes_of(program: Any) -> Notes:
    try:
        return program._notes
    except AttributeError:
        program._notes = Notes()
        return program._notes


def top_values(program: Program) -> Iterator[Value]:
    return (value for operation in program.operations() for value in operation.results())


def is_input(operation: Operation) -> bool:
    return registered_name(operation) in ("data", "parameter")


def parameters_of(program: Program) -> list[Value]:
    """In op order, which is the reverse of their creation."""
    return [op.results()[0] for op in program.operations() if registered_name(op) == "parameter"]


def find_value(program: Program, name: str) -> Value | None:
    """A value of the top block, by the name it was given or the one that `Value.name` made up for it."""
    value = program.find(name)
    if value is None:
        value = next((value for value in top_values(program) if value.name == name), None)
    return value


class Block:
    """The top block of a program."""

    def __init__(self, program: Program) -> None:
        self.program = program

    @property
    def ops(self) -> list[Operation]:
        return self.program.operations()

    def num_ops(self) -> int:
        return len(self.ops)

    def all_parameters(self) -> list[Value]:
        return parameters_of(self.program)

    def has_var(self, name: str) -> bool:
        return find_value(self.program, name) is not None

    def var(self, name: str) -> Value:
        value = find_value(self.program, name)
        if value is None:
            raise ValueError(f"the program has no value named {name!r}")
        return value

    def __len__(self) -> int:
        return self.num_ops()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Block) and other.program is self.program

    def __hash__(self) -> int:
        return id(self.program)


class IrMapping:
    """Given to `Program.clone`, it leads from each value of the original to its twin in the clone."""

    def __init__(self) -> None:
        self._clones: list[Program] = []

    def _twin(self, value: Value) -> Value | None:
        if not isinstance(value, Value):
            raise TypeError(f"IrMapping maps Values, not {type(value).__name__}")
        twins = (clone.find(value) for clone in reversed(self._clones))
        return next((twin for twin in twins if twin is not None), None)

    def has(self, value: Value) -> bool:
        return self._twin(value) is not None

    def look_up(self, value: Value) -> Value:
        twin = self._twin(value)
        if twin is None:
            raise ValueError(f"no clone made with this mapping has a twin of {value}")
        return twin


@extends(Program)
class _ProgramMethods:
    def global_block(self: Any) -> Block:
        return Block(self)

    @property
    def blocks(self: Any) -> list[Block]:
        return [Block(self)]

    @property
    def num_blocks(self: Any) -> int:
        return len(self.blocks)

    def num_ops(self: Any) -> int:
        return len(self.operations())

    def list_vars(self: Any) -> list[Value]:
        return list(top_values(self))

    def all_parameters(self: Any) -> list[Value]:
        return parameters_of(self)

    @property
    def random_seed(self: Any) -> int:
        """Programs share one generator, so setting a seed other than 0 acts as `paddle.seed`."""
        return notes_of(self).random_seed

    @random_seed.setter
    def random_seed(self: Any, value: int) -> None:
        if value != 0:
            seed(value)
        notes_of(self).random_seed = value

    def clone(self: Any, mapping: IrMapping | bool | None = None, for_test: bool = False) -> Program:
        """A copy that shares the parameters, since those live in the scope.

        `for_test` drops backward and optimizer ops, and switches dropout and batch norm to inference.
        """
        if isinstance(mapping, bool):
            for_test = mapping
            mapping = None
        if not isinstance(mapping, IrMapping | None):
            raise TypeError(f"clone takes an IrMapping or for_test, not {type(mapping).__name__}")
        clone = self._clone(bool(for_test))
        notes = notes_of(self)
        if not for_test:
            clone._notes = dataclasses.replace(notes, before_run=list(notes.before_run), accepted_feeds={})
        for twin in parameters_of(clone):
            original = self.find(twin)
            for attribute in TRAINING_ATTRIBUTES:
                if hasattr(original, attribute):
                    setattr(twin, attribute, getattr(original, attribute))
        if mapping is not None:
            mapping._clones.append(clone)
        return clone


@extends(Operation)
class _OperationMethods:
    def name(self: Any) -> str:
        """The name with Paddle's dialect, such as pd_op.matmul."""
        registered = registered_name(self)
        return f"{_DIALECTS.get(registered, 'pd_op')}.{registered}"

    def num_operands(self: Any) -> int:
        return len(self.operands_source())

    def operand_source(self: Any, index: int) -> Value:
        return self.operands_source()[index]

    def num_results(self: Any) -> int:
        return len(self.results())

    def result(self: Any, index: int) -> Value:
        return self.results()[index]
