"""Finds a function's source, and makes the rewritten function."""

import __future__

import ast
import copy
import dis
import functools
import inspect
import linecache
import os
import sysconfig
import warnings
import weakref
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from piragua.jit import reporting
from piragua.jit.rewriting import RUNTIME, Rewriter, define, mangle, parameters

PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_NUMPY = os.path.dirname(np.__file__) + os.sep
_STANDARD = sysconfig.get_path("stdlib") + os.sep

ignored_modules: set[str] = set()
_rewritten_codes: "weakref.WeakValueDictionary[int, CodeType]" = weakref.WeakValueDictionary()


def is_library_file(file: str) -> bool:
    is_standard = file.startswith(_STANDARD) and "-packages" not in file[len(_STANDARD) :]
    return is_standard or file.startswith((PACKAGE, _NUMPY, "<frozen"))


def is_users(function: Any) -> bool:
    return isinstance(function, FunctionType) and not is_library_file(function.__code__.co_filename)


def is_rewritten(function: FunctionType) -> bool:
    """Or defined by a function that is."""
    return id(function.__code__) in _rewritten_codes


def is_excluded(function: FunctionType) -> bool:
    module = f"{function.__module__}."
    return hasattr(function, "_not_to_static") or any(module.startswith(f"{name}.") for name in ignored_modules)


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)


class Names(NamedTuple):
    """What a function and those inside it take from outside."""

    read_globals: set[str]
    stored_globals: set[str]
    stored_cells: set[str]
    attributes: set[str]


@functools.lru_cache(maxsize=4096)
def names_in(code: CodeType) -> Names:
    names = Names(set(), set(), set(), set())
    kinds = {"LOAD_GLOBAL": names.read_globals, "LOAD_NAME": names.read_globals}
    kinds |= dict.fromkeys(("STORE_GLOBAL", "DELETE_GLOBAL"), names.stored_globals)
    kinds |= dict.fromkeys(("STORE_DEREF", "DELETE_DEREF"), names.stored_cells)
    kinds |= dict.fromkeys(("LOAD_ATTR", "LOAD_METHOD"), names.attributes)
    for inner in _codes_in(code):
        for instruction in dis.get_instructions(inner):
            if instruction.opname in kinds:
                kinds[instruction.opname].add(instruction.argval)
    return names


def _outline(code: CodeType) -> list[Any]:
    """The instructions, without the differences that come from compiling a notebook's cell in parts."""
    return [
        (each.opname.replace("LOAD_METHOD", "LOAD_ATTR"), repr(each.argval) if is_plain else None)
        for each in dis.get_instructions(code)
        if each.opname not in ("PUSH_NULL", "EXTENDED_ARG")
        for is_plain in [
            each.opcode not in dis.hasjrel + dis.hasjabs and not isinstance(each.argval, CodeType | frozenset)
        ]
    ]


@functools.lru_cache(maxsize=32)
def _parse(text: str) -> tuple[list[tuple[Any, str]], list[CodeType]]:
    """Each function of a file with the class around it, and the code that the file compiles to."""

    def functions(node: ast.AST, class_name: str) -> Iterator[tuple[Any, str]]:
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            yield node, class_name
        for child in ast.iter_child_nodes(node):
            yield from functions(child, node.name if isinstance(node, ast.ClassDef) else class_name)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(text)
        return list(functions(tree, "")), list(_codes_in(compile(tree, "", "exec", dont_inherit=True)))


def _spans(code: CodeType, body: ast.expr) -> bool:
    """Tells apart the lambdas of one line."""
    places = [place for place in getattr(code, "co_positions", tuple)() if place[3]]
    return (body.lineno, body.end_lineno, body.col_offset, body.end_col_offset) in places


def _find(code: CodeType, text: str) -> Any:
    """None if the file has changed since the function was defined."""
    functions, codes = _parse(text)
    # pytest has rewritten the asserts of such a function.
    is_instrumented = any("@pytest_ar" in each.co_names for each in _codes_in(code))
    outlines = (_outline(each) for each in codes if each.co_firstlineno == code.co_firstlineno)
    if not is_instrumented and _outline(code) not in outlines:
        return None
    found = [
        (node, class_name)
        for node, class_name in functions
        if getattr(node, "name", "<lambda>") == code.co_name
        and min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))) == code.co_firstlineno
    ]
    if len(found) > 1:
        found = [pair for pair in found if isinstance(pair[0], ast.Lambda) and _spans(code, pair[0].body)]
    if len(found) != 1:
        return None
    node = copy.deepcopy(found[0][0])
    if found[0][1]:
        mangle(node, found[0][1])
    return node


@functools.lru_cache(maxsize=4096)
def _rewritten_code(code: CodeType, file: str, text: str) -> CodeType | None:
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        return None
    try:
        node = _find(code, text)
        if node is None:
            return None
        body = [ast.copy_location(ast.Return(node.body), node.body)] if isinstance(node, ast.Lambda) else node.body
        node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
        function = Rewriter().visit(define("_jit_function", node.args, body, node))
        # Its parameters make the function's free variables free again.
        factory = define("_jit_factory", parameters(RUNTIME, *code.co_freevars), [function], node)
        module = ast.fix_missing_locations(ast.Module([factory], []))
        reporting.code.report(1, lambda: ast.unparse(function))
        compiled = compile(module, file, "exec", __future__.annotations.compiler_flag, dont_inherit=True)
    except SyntaxError:
        return None
    result = next(each for each in _codes_in(compiled) if each.co_name == "_jit_function").replace(co_name=code.co_name)
    _rewritten_codes.update({id(each): each for each in _codes_in(result)})
    return result


def rewritten(function: FunctionType, runtime: ModuleType) -> FunctionType | None:
    """It shares the globals and the cells of `function`. None if there is no source."""
    original = function.__code__
    text = "".join(linecache.getlines(original.co_filename, function.__globals__))
    code = _rewritten_code(original, original.co_filename, text)
    if code is None:
        return None
    cells = {RUNTIME: CellType(runtime), **dict(zip(original.co_freevars, function.__closure__ or (), strict=True))}
    closure = tuple(cells[name] for name in code.co_freevars)
    result = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, closure)
    result.__kwdefaults__ = function.__kwdefaults__
    return result
