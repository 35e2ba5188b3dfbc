"""Takes examples out of docstrings."""

import ast
import functools
import importlib
import inspect
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_NEEDS_OTHER_HARDWARE = re.compile(r"doctest:\s*\+REQUIRES")
_LEAVES_THE_PROCESS = re.compile(
    r"download|\bdatasets\b|pretrained=True|\bhub\b|://|socket|urllib|requests|distributed|spawn|subprocess"
    r"|multiprocessing|os\.system|['\"](/\w|~)"
)


class Example(NamedTuple):
    module: str
    attribute: str
    position: int
    source: str

    @property
    def subject(self) -> str:
        return f"{self.module}.{self.attribute}"

    @property
    def name(self) -> str:
        return self.subject if self.position == 1 else f"{self.subject}:{self.position}"


def resolve(path: str) -> Any:
    """What a program that imports the top package finds at a dotted path."""
    package, *attributes = path.split(".")
    return functools.reduce(getattr, attributes, importlib.import_module(package))


def sources_in(docstring: str) -> Iterator[str]:
    """The code of each block, without its prompts and the output that it shows."""
    for block in re.split(r"\.\. code-block::.*", docstring):
        lines, follows_code = [], False
        for line in map(str.strip, block.splitlines()):
            follows_code = line.startswith(">>>") or (follows_code and line[:4] in ("...", "... "))
            if follows_code:
                lines.append(line[4:])
        if lines:
            yield "\n".join(lines) + "\n"


def examples_of(module: str) -> list[Example]:
    """A class may stand for a module. Its examples are those of the methods that are no functions of the package."""
    owner, package = resolve(module), resolve(module.partition(".")[0])
    if inspect.ismodule(owner):
        names = owner.__all__
    else:
        names = [name for name in dir(owner) if name[0] != "_" and getattr(owner, name) is not vars(package).get(name)]
    return [
        Example(module, name, position, source)
        for name in sorted(set(names))
        if hasattr(owner, name)
        for position, source in enumerate(sources_in(inspect.getdoc(getattr(owner, name)) or ""), 1)
    ]


def reason_not_to_run(source: str) -> str | None:
    if _NEEDS_OTHER_HARDWARE.search(source):
        return "it needs other hardware"
    try:
        statements = ast.parse(source)
    except SyntaxError as error:
        return f"it is not Python: {error.msg}"
    if found := _LEAVES_THE_PROCESS.search(ast.unparse(statements)):
        return f"it may reach outside its process and folder: {found[0]}"
    if all(isinstance(statement, ast.Import) for statement in statements.body):
        return "it does nothing"
    return None
