"""A model's ops with their sizes, and the kernels that they were compiled into."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from piragua import _core


class Value(NamedTuple):
    identity: int
    name: str
    dtype: _core.DataType
    shape: list[int]
    is_weight: bool


class Op(NamedTuple):
    number: int
    name: str
    operands: list[Value]
    results: list[Value]
    # Positions among the operands. The last results are their new contents.
    updated: list[int]
    regions: list["Block"]


class Block(NamedTuple):
    arguments: list[Value]
    ops: list[Op]

    def walk(self) -> Iterator[Op]:
        for op in self.ops:
            yield op
            for region in op.regions:
                yield from region.walk()


class Kernel(NamedTuple):
    heading: str
    main_op: int
    ops: list[int]


class Graph:
    """Has the kernels that `model` has compiled so far."""

    def __init__(self, model: _core.Inspection, feeds: Mapping[str, _core.Tensor]) -> None:
        block, fetches = model.graph(dict(feeds))
        self.block, self.fetches = _block(*block), _values(fetches)
        self.ops = {op.number: op for op in self.block.walk()}
        self.kernels = [Kernel(*row) for row in model.kernels()]
        self.constant_ops = self._constant_ops()

    def _constant_ops(self) -> set[int]:
        """Those that no input reaches: weights, literals, and what is made of them alone."""
        variables = {
            op.operands[position].identity
            for op in self.ops.values()
            for position in op.updated
            if len(op.updated) == len(op.results)
        }
        constants: set[int] = set()
        found = set()
        for op in self.ops.values():
            is_fixed = not op.regions and op.name not in ("data", "yield")
            if is_fixed and all(value.identity in constants for value in op.operands):
                found.add(op.number)
                constants.update(value.identity for value in op.results if value.identity not in variables)
        return found


def _values(rows: list[Any]) -> list[Value]:
    return [Value(*row) for row in rows]


def _block(arguments: list[Any], rows: list[Any]) -> Block:
    ops = [
        Op(number, name, _values(operands), _values(results), updated, [_block(*region) for region in regions])
        for number, name, operands, results, updated, regions in rows
    ]
    return Block(_values(arguments), ops)
