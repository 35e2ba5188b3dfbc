"""Turns `return`, `break` and `continue` into flags, since a jump cannot leave a region of a program."""

import ast
import dataclasses
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
RETURNED, RESULT = "_jit_returned", "_jit_result"


def walk_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Nested functions and classes are given, but not entered."""
    for node in nodes:
        yield node
        if not isinstance(node, SCOPES):
            yield from walk_scope(ast.iter_child_nodes(node))


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def assign(name: str, value: Any, place: ast.AST) -> ast.stmt:
    expression = value if isinstance(value, ast.expr) else ast.Constant(value)
    return ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], expression), place)


def _unless(flag: str, body: list[ast.stmt]) -> ast.stmt:
    return ast.copy_location(ast.If(ast.UnaryOp(ast.Not(), load(flag)), body, []), body[0])


def _holds(node: ast.AST, kind: type) -> bool:
    """Whether a jump of this kind may leave the statement."""
    if isinstance(node, kind):
        return True
    is_own = isinstance(node, ast.For | ast.While) and kind is not ast.Return
    children = getattr(node, "orelse", ()) if is_own else ast.iter_child_nodes(node)
    return not isinstance(node, SCOPES) and any(_holds(child, kind) for child in children)


def _may_jump(node: ast.AST) -> bool:
    return any(_holds(node, kind) for kind in (ast.Return, ast.Break, ast.Continue))


def _always_jumps(block: list[ast.stmt]) -> bool:
    def jumps(node: ast.stmt) -> bool:
        if isinstance(node, ast.If):
            return _always_jumps(node.body) and _always_jumps(node.orelse)
        if isinstance(node, ast.While) and isinstance(node.test, ast.Constant) and node.test.value:
            return not any(_holds(inner, ast.Break) for inner in node.body)
        return isinstance(node, ast.Return | ast.Break | ast.Continue | ast.Raise)

    return any(map(jumps, block))


def _reaches_end(block: list[ast.stmt]) -> bool:
    """Short of an exception that a `with` swallows."""
    last = block[-1]
    if isinstance(last, ast.Try):
        return _reaches_end(last.orelse or last.body) or any(_reaches_end(each.body) for each in last.handlers)
    return _reaches_end(last.body) if isinstance(last, ast.With) else not _always_jumps(block)


@dataclasses.dataclass
class _Loop:
    ended: str
    skipped: str


class _Lowering:
    def __init__(self) -> None:
        self._loops: list[_Loop] = []
        self._numbers = itertools.count()

    @property
    def _has_jumped(self) -> str:
        return self._loops[-1].skipped if self._loops else RETURNED

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        lowered: list[ast.stmt] = []
        for index, node in enumerate(statements):
            rest, jumps = statements[index + 1 :], _may_jump(node)
            if isinstance(node, ast.If) and jumps and _always_jumps(node.body) != _always_jumps(node.orelse):
                # What follows belongs to the side that goes on, and then needs no flag.
                (node.orelse if _always_jumps(node.body) else node.body).extend(rest)
                rest = []
            is_last = not rest or _always_jumps([node])
            lowered += self._statement(node)
            if jumps:
                return lowered if is_last else [*lowered, _unless(self._has_jumped, self.block(rest))]
        return lowered

    def _statement(self, node: Any) -> list[ast.stmt]:
        if isinstance(node, ast.Return):
            flags = [RETURNED, *(flag for loop in self._loops for flag in (loop.ended, loop.skipped))]
            return [assign(RESULT, node.value, node), *(assign(flag, True, node) for flag in flags)]
        if isinstance(node, ast.Break):
            return [assign(self._loops[-1].ended, True, node), assign(self._has_jumped, True, node)]
        if isinstance(node, ast.Continue):
            return [assign(self._has_jumped, True, node)]
        if isinstance(node, ast.For | ast.While):
            return self._loop(node)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            return [node]
        skips_else = isinstance(node, ast.Try) and node.orelse and any(map(_may_jump, node.body))
        for owner in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            for field in ("body", "orelse", "finalbody"):
                if hasattr(owner, field):
                    setattr(owner, field, self.block(getattr(owner, field)))
        if skips_else:
            node.orelse = [_unless(self._has_jumped, node.orelse)]
        return [node]

    def _loop(self, node: Any) -> list[ast.stmt]:
        """A loop that can end early gets an `ended` attribute, which names its flag."""
        number = next(self._numbers)
        loop = _Loop(f"_jit_ended{number}", f"_jit_skipped{number}")
        ends_early = any(_holds(inner, ast.Break) or _holds(inner, ast.Return) for inner in node.body)
        self._loops.append(loop)
        node.body = [assign(loop.skipped, False, node), *self.block(node.body)]
        self._loops.pop()
        otherwise, node.orelse = self.block(node.orelse), []
        if not ends_early:
            return [node, *otherwise]
        node.ended = loop.ended
        return [assign(loop.ended, False, node), node, *([_unless(loop.ended, otherwise)] if otherwise else [])]


def lower_jumps(function: ast.FunctionDef) -> None:
    """Afterwards the only jump is a `return` at the very end."""
    last = function.body[-1]
    body = [*function.body, ast.copy_location(ast.Return(None), last)] if _reaches_end(function.body) else function.body
    function.body = [
        assign(RETURNED, False, function),
        *_Lowering().block(body),
        ast.copy_location(ast.Return(load(RESULT)), last),
    ]
