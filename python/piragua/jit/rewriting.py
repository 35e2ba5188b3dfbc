"""Rewrites a function so that its control flow, calls and attribute accesses go through `jit.runtime`.

The bodies of statements become nested functions that share the variables, whose cells the runtime reads and sets.
"""

import ast
import collections
import dataclasses
import itertools
from typing import Any

from piragua.jit.jumps import SCOPES, assign, load, lower_jumps, walk_scope

RUNTIME = "_jit_"


def _runtime(name: str, place: ast.AST, *arguments: Any) -> ast.expr:
    given = [each if isinstance(each, ast.expr) else ast.Constant(each) for each in arguments]
    call = ast.Call(ast.Attribute(load(RUNTIME), name, ast.Load()), given, [])
    # A call that spans lines is reported at its last.
    call.lineno = call.end_lineno = getattr(place, "lineno", 1)
    call.col_offset = call.end_col_offset = getattr(place, "col_offset", 0)
    return call


def _statement(expression: ast.expr) -> ast.stmt:
    return ast.copy_location(ast.Expr(expression), expression)


def parameters(*names: str) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])


def define(name: str, arguments: ast.arguments, body: list[ast.stmt], place: ast.AST) -> Any:
    function: Any = ast.parse("def f(): pass").body[0]
    function.name, function.args, function.body = name, arguments, body or function.body
    return ast.copy_location(function, place)


def _delayed(expression: ast.expr) -> ast.expr:
    return ast.Lambda(parameters(), expression)


def _can_be_delayed(node: ast.AST) -> bool:
    return not any(isinstance(inner, ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await) for inner in ast.walk(node))


def _stored_names(nodes: list[Any]) -> set[str]:
    inner = list(walk_scope(nodes))
    private = {id(name) for node in inner if isinstance(node, ast.comprehension) for name in ast.walk(node.target)}
    names = set()
    for node in inner:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load) and id(node) not in private:
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(name := getattr(node, "name", None) or getattr(node, "rest", None), str):
            names.add(name)
    return names


def _count_loads(node: ast.AST) -> collections.Counter[str]:
    inner = list(ast.walk(node))
    reads = [each for each in inner if isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Store)]
    reads += [each.target for each in inner if isinstance(each, ast.AugAssign) and isinstance(each.target, ast.Name)]
    return collections.Counter(name.id for name in reads)


@dataclasses.dataclass
class _Scope:
    loads: collections.Counter[str]
    global_names: set[str]
    nonlocal_names: set[str]
    first_parameter: str | None
    # A `yield` cannot move into a nested function.
    is_generator: bool
    loop_depth: int = 0


class Rewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        self._scopes: list[_Scope] = []
        self._numbers = itertools.count()

    def _block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        holder = ast.Module(statements, [])
        self.generic_visit(holder)
        return holder.body

    def visit_ClassDef(self, node: ast.AST) -> ast.AST:
        return node

    visit_AsyncFunctionDef = visit_MatchValue = visit_MatchClass = visit_MatchMapping = visit_arg = visit_ClassDef

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        inner = list(walk_scope(node.body))
        is_generator = any(isinstance(each, ast.Yield | ast.YieldFrom) for each in inner)
        global_names = {name for each in inner if isinstance(each, ast.Global) for name in each.names}
        nonlocal_names = {name for each in inner if isinstance(each, ast.Nonlocal) for name in each.names}
        stored = _stored_names(node.body)
        if not is_generator:
            lower_jumps(node)
        own = (stored | _stored_names(node.body)) - global_names - nonlocal_names
        first = next((each.arg for each in (*node.args.posonlyargs, *node.args.args)), None)
        node.args = self.visit(node.args)
        self._scopes.append(_Scope(_count_loads(node), global_names, nonlocal_names, first, is_generator))
        # These never run. They make the names local, so that the nested functions can share them.
        bindings = [assign(name, None, node) for name in sorted(own)] or [ast.Pass()]
        declarations = self._declarations(global_names, nonlocal_names)
        node.body = [*declarations, ast.If(ast.Constant(False), bindings, []), *self._block(node.body)]
        node.returns = None
        self._scopes.pop()
        return node

    @staticmethod
    def _declarations(global_names: set[str], shared_names: set[str]) -> list[ast.stmt]:
        kinds = ((ast.Global, global_names), (ast.Nonlocal, shared_names))
        return [kind(sorted(names)) for kind, names in kinds if names]

    def visit_Global(self, node: ast.AST) -> ast.AST:
        return ast.copy_location(ast.Pass(), node)

    visit_Nonlocal = visit_Global

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        """A shared variable cannot be annotated."""
        plain = ast.Pass() if node.value is None else ast.Assign([node.target], node.value)
        return self.visit(ast.copy_location(plain, node))

    def _nested(self, body: list[ast.stmt], stored: set[str], place: ast.AST, *arguments: str) -> Any:
        global_names = self._scopes[-1].global_names
        declarations = self._declarations(global_names, stored - global_names)
        return define(f"_jit_block{next(self._numbers)}", parameters(*arguments), [*declarations, *body], place)

    def _unread_outside(self, node: ast.AST, stored: set[str]) -> tuple[str, ...]:
        scope, inside = self._scopes[-1], _count_loads(node)
        return tuple(sorted(name for name in stored - scope.nonlocal_names if inside[name] >= scope.loads[name]))

    def _test(self, node: ast.expr) -> ast.expr:
        """Only the truth of a test counts, so the operands of its `and` and `or` may be of any type."""
        node = self._unchained(node)
        if isinstance(node, ast.BoolOp) and _can_be_delayed(node):
            return self._join(node, [self._test(value) for value in node.values])
        return _runtime("truth", node, self.visit(node))

    @staticmethod
    def _join(node: ast.BoolOp, operands: list[ast.expr]) -> ast.expr:
        joined = operands[-1]
        for operand in reversed(operands[:-1]):
            joined = _runtime("both" if isinstance(node.op, ast.And) else "either", node, operand, _delayed(joined))
        return joined

    @staticmethod
    def _unchained(node: ast.expr) -> ast.expr:
        if not isinstance(node, ast.Compare) or len(node.ops) == 1:
            return node
        middle = node.comparators[:-1]
        if not all(isinstance(each, ast.Name | ast.Constant) for each in middle):
            return node
        links = zip([node.left, *middle], node.ops, node.comparators, strict=True)
        pairs: list[ast.expr] = [ast.copy_location(ast.Compare(left, [op], [right]), node) for left, op, right in links]
        return ast.copy_location(ast.BoolOp(ast.And(), pairs), node)

    def visit_Compare(self, node: ast.Compare) -> Any:
        unchained = self._unchained(node)
        if unchained is not node:
            return self.visit(unchained)
        self.generic_visit(node)
        if len(node.ops) > 1 or isinstance(node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE):
            return node
        return _runtime("compared", node, type(node.ops[0]).__name__, node.left, node.comparators[0])

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        if not _can_be_delayed(node):
            return self.generic_visit(node)
        return self._join(node, [self.visit(value) for value in node.values])

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        is_not = isinstance(node.op, ast.Not)
        return _runtime("negated", node, self._test(node.operand)) if is_not else self.generic_visit(node)

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        if not _can_be_delayed(node):
            return self.generic_visit(node)
        sides = (_delayed(self.visit(side)) for side in (node.body, node.orelse))
        return _runtime("choose", node, self._test(node.test), *sides)

    def visit_ListComp(self, node: Any) -> ast.AST:
        if not _can_be_delayed(node):
            return self.generic_visit(node)
        source, node.generators[0].iter = (
            self.visit(node.generators[0].iter),
            ast.copy_location(load("_jit_items"), node),
        )
        self.generic_visit(node)
        return _runtime("collected", node, source, ast.Lambda(parameters("_jit_items"), node))

    visit_GeneratorExp = visit_ListComp

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        self.generic_visit(node)
        node.iter = _runtime("walkable", node.iter, node.iter)
        return node

    def visit_Starred(self, node: ast.Starred) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            node.value = _runtime("walkable", node, node.value)
        return node

    def visit_If(self, node: ast.If) -> Any:
        scope = self._scopes[-1]
        if scope.is_generator:
            return self.generic_visit(node)
        stored = _stored_names([*node.body, *node.orelse])
        # In a loop, the statement itself may read them again.
        unread = () if scope.loop_depth else self._unread_outside(node, stored)
        test = self._test(node.test)
        sides = [self._nested(self._block(side), stored, node) for side in (node.body, node.orelse)]
        return [*sides, _statement(_runtime("run_if", node, test, *(load(side.name) for side in sides), unread))]

    def _loop(self, node: Any, runner: str, head: list[Any], *arguments: str) -> list[ast.stmt]:
        """`head` starts each trip."""
        scope = self._scopes[-1]
        stored = _stored_names([node])
        unread = self._unread_outside(node, stored)
        scope.loop_depth += 1
        if isinstance(node, ast.While):
            test = self._nested([ast.copy_location(ast.Return(self._test(node.test)), node)], stored, node)
            definitions, source = [test], load(test.name)
        else:
            definitions, source = [], self.visit(node.iter)
        body = self._nested(self._block([*head, *node.body]), stored, node, *arguments)
        scope.loop_depth -= 1
        ended = _delayed(load(node.ended) if hasattr(node, "ended") else ast.Constant(False))
        return [*definitions, body, _statement(_runtime(runner, node, source, load(body.name), ended, unread))]

    def visit_While(self, node: ast.While) -> Any:
        return self.generic_visit(node) if self._scopes[-1].is_generator else self._loop(node, "run_while", [])

    def visit_For(self, node: ast.For) -> Any:
        if self._scopes[-1].is_generator:
            return self.generic_visit(node)
        head = ast.copy_location(ast.Assign([node.target], load("_jit_item")), node)
        return self._loop(node, "run_for", [head], "_jit_item")

    def visit_Raise(self, node: ast.Raise) -> Any:
        return [_statement(_runtime("raising", node)), self.generic_visit(node)]

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        self.generic_visit(node)
        node.body.insert(0, _statement(_runtime("caught", node)))
        return node

    def visit_Import(self, node: ast.Import) -> Any:
        return [node, *(_statement(_runtime("imported", node, each.name, None, ())) for each in node.names)]

    def visit_ImportFrom(self, node: ast.ImportFrom) -> Any:
        module, names = "." * node.level + (node.module or ""), tuple(each.name for each in node.names)
        return [node, _statement(_runtime("imported", node, module, load("__package__"), names))]

    def visit_Match(self, node: ast.Match) -> ast.AST:
        self.generic_visit(node)
        if any(isinstance(each, ast.MatchClass) for case in node.cases for each in ast.walk(case.pattern)):
            node.subject = _runtime("matched", node, node.subject)
        return node

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.AST:
        self.generic_visit(node)
        node.value = _runtime("formatted", node, node.value)
        return node

    def visit_Assert(self, node: ast.Assert) -> Any:
        if not __debug__ or not _can_be_delayed(node):
            return self.generic_visit(node)
        passes = _runtime("asserted", node, self._test(node.test))
        return ast.copy_location(ast.Assert(passes, node.msg), node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        first = self._scopes[-1].first_parameter if self._scopes else None
        if isinstance(node.func, ast.Name) and node.func.id == "super" and not node.args and first:
            node.args = [load("__class__"), load(first)]
            return node
        self.generic_visit(node)
        node.func = _runtime("callee", node, node.func)
        return node

    def visit_Attribute(self, node: ast.Attribute, is_read_too: bool = False) -> ast.AST:
        owner = self.visit(node.value)
        if isinstance(node.ctx, ast.Load):
            return _runtime("attribute", node, owner, node.attr)
        node.value = _runtime("storing", node, owner, node.attr, is_read_too)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        target: Any = node.target
        if isinstance(target, ast.Name) and isinstance(node.op, ast.Add):
            return assign(target.id, _runtime("added", node, load(target.id), self.visit(node.value)), node)
        node.target = self.visit_Attribute(target, True) if isinstance(target, ast.Attribute) else self.visit(target)  # type: ignore[assignment]
        node.value = self.visit(node.value)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        node.value = _runtime("indexed", node, node.value, not isinstance(node.ctx, ast.Load))
        return node


def mangle(function: ast.AST, class_name: str) -> None:
    """Gives `__private` names the form that they have inside the class."""
    for node in ast.walk(function):
        field = "attr" if isinstance(node, ast.Attribute) else "arg" if isinstance(node, ast.arg) else "id"
        name = getattr(node, "name" if isinstance(node, SCOPES) else field, "")
        if name.startswith("__") and not name.endswith("__"):
            setattr(node, "name" if isinstance(node, SCOPES) else field, f"_{class_name.lstrip('_')}{name}")
