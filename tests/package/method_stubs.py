"""Writes the stub of the methods that the package adds to Tensor and Value, from the functions behind them.

Run it as `python -m tests.package.method_stubs`.
"""

import ast
import builtins
import copy
import functools
import inspect
import keyword
import sys
from pathlib import Path

import piragua
from piragua import _typing
from piragua._core import Tensor, Value

PACKAGE = Path(piragua.__file__).parent
STUB = PACKAGE / "_methods" / "signatures.pyi"
_HEADING = '''\
"""The methods that this package adds. `python -m tests.package.method_stubs` writes this file."""

# fmt: off
# ruff: noqa: E501, I001
'''
# Methods of these names hide the built-in types inside the class.
_HIDDEN = {"bool", "float", "int", "type"}


@functools.cache
def _tree(file):
    return ast.parse(Path(file).read_text())


def _written_by_hand(*classes):
    bodies = [node.body for node in _tree(PACKAGE / "_core.pyi").body if getattr(node, "name", None) in classes]
    nodes = [node for body in bodies for node in body if not isinstance(node, ast.Expr)]
    return {node.target.id if isinstance(node, ast.AnnAssign) else node.name for node in nodes}


def _added(cls):
    known = _written_by_hand("_Operand", cls.__name__) | set(vars(object))
    return {
        name: member
        for name, member in sorted(vars(cls).items())
        if inspect.isfunction(getattr(member, "fget", member))
        and name not in known
        and (name.endswith("__") or not name.startswith("_"))
    }


def _unwrapped(function):
    """The plain function, its parameters' second names, and whether a decorator takes other forms of call too."""
    aliases, has_other_forms = {}, False
    while hasattr(function, "__wrapped__"):
        if function.__code__.co_name == "renaming":
            aliases |= inspect.getclosurevars(function).nonlocals["parameters"]
        else:
            has_other_forms |= function.__code__.co_name != "following"
        function = function.__wrapped__
    return function, aliases, has_other_forms


def _definition(function):
    code = function.__code__
    for node in ast.walk(_tree(code.co_filename)):
        if isinstance(node, ast.FunctionDef) and [*node.decorator_list, node][0].lineno == code.co_firstlineno:
            return copy.deepcopy(node)
    raise LookupError(f"{function} has no definition")


def _import_of(name, module):
    for node in _tree(module.__file__).body:
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            if name == (alias.asname or alias.name):
                single = copy.copy(node)
                single.names = [alias]
                return ast.unparse(single)
    return f"from {module.__name__} import {name}"


class _Annotations(ast.NodeTransformer):
    """Spells a function's annotations as the stub must, and notes the imports that they need."""

    def __init__(self, function, operand, imports):
        self._module, self._operand, self._imports = sys.modules[function.__globals__["__name__"]], operand, imports

    def visit_Name(self, node):
        meaning = vars(self._module).get(node.id)
        if meaning is None and hasattr(builtins, node.id):
            return ast.Name(f"builtins.{node.id}" if node.id in _HIDDEN else node.id)
        if meaning is _typing.Tensor:
            return ast.Name(self._operand)
        self._imports.add(_import_of(node.id, self._module))
        return node


def _add_aliases(arguments, aliases):
    positional = arguments.args
    for alias, name in aliases.items():
        target = next((each for each in positional[1:] + arguments.kwonlyargs if each.arg == name), None)
        if target is None or keyword.iskeyword(alias):
            continue
        arguments.kwonlyargs.append(ast.arg(alias, target.annotation))
        arguments.kw_defaults.append(ast.Constant(...))
        if target in positional:
            required = len(positional) - positional.index(target) - len(arguments.defaults)
            arguments.defaults[:0] = [ast.Constant(...)] * required


def _signature(name, member, result, imports):
    """The lines of one definition. `result` is the type of the tensors that the class's methods give."""
    function, aliases, has_other_forms = _unwrapped(member)
    node = _definition(function)
    arguments = node.args
    arguments.args[:1] = [ast.arg("self")]
    arguments.defaults = arguments.defaults[max(len(arguments.defaults) - len(arguments.args) + 1, 0) :]
    for defaults in (arguments.defaults, arguments.kw_defaults):
        defaults[:] = [each if isinstance(each, ast.Constant | None) else ast.Constant(...) for each in defaults]
    _Annotations(function, "_Either", imports).visit(arguments)
    _add_aliases(arguments, aliases)
    returns = ast.unparse(_Annotations(function, result, imports).visit(node.returns))
    line = f"def {name}({ast.unparse(arguments)}) -> {returns}: ..."
    if not has_other_forms:
        return [line]
    return ["@overload", line, "@overload", f"def {name}(self, *args: Any, **kwargs: Any) -> {returns}: ..."]


def _class(heading, members, result, imports):
    lines = []
    for name, member in members.items():
        if not isinstance(member, property):
            lines += _signature(name, member, result, imports)
            continue
        lines += ["@property", *_signature(name, member.fget, result, imports)]
        if member.fset:
            lines += [f"@{name}.setter", *_signature(name, member.fset, result, imports)]
    return "\n    ".join([f"class {heading}:", *lines]) + "\n"


def stub_text():
    eager, symbolic = _added(Tensor), _added(Value)
    shared = {name: member for name, member in eager.items() if symbolic.get(name) is member}
    imports = {"import builtins", "from piragua._typing import Tensor as _Either"}
    imports |= {f"from typing import {name}" for name in ("Any", "Generic", "TypeVar", "overload")}
    imports |= {f"from piragua._core import {name}" for name in ("Tensor", "Value")}
    classes = [_class("_Shared(Generic[_Own])", shared, "_Own", imports)]
    for kind, members in (("Tensor", eager), ("Value", symbolic)):
        own = {name: member for name, member in members.items() if name not in shared}
        classes.append(_class(f"{kind}Methods(_Shared[{kind}])", own, kind, imports))
    return "\n".join([_HEADING, *sorted(imports), '\n_Own = TypeVar("_Own")\n', *classes])


if __name__ == "__main__":
    STUB.write_text(stub_text())
