"""A model as a Graphviz drawing: a box for each kernel, inside a box for each loop and branch."""

import shutil
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from typing import BinaryIO

from piragua.cli.graph import Block, Graph, Op, Value
from piragua.cli.printing import printable, shape_text, type_text

# Graphviz refuses a very long label.
_MOST_LINES, _LONGEST_LINE = 24, 80
_PORT = 'style="filled,rounded" fillcolor="#d9f0d3"'
_KERNEL = 'style=filled fillcolor="#dbe9f6"'
_PLAIN = 'style=rounded color="#999999" fontcolor="#555555"'
_CONTROL = 'style="filled,rounded" fillcolor="#fdd49e"'


def find_dot() -> str:
    program = shutil.which("dot")
    if program is None:
        raise RuntimeError("drawing needs Graphviz, but its `dot` is not on the PATH; install the package graphviz")
    return program


def render(dot: str, source: str, stream: BinaryIO) -> None:
    result = subprocess.run([dot, "-Tsvg"], input=source.encode(), capture_output=True)
    if result.returncode != 0:
        raise RuntimeError(f"{dot} failed with status {result.returncode}: {result.stderr.decode(errors='replace')}")
    stream.write(result.stdout)


def _label(lines: Sequence[str]) -> str:
    """Graphviz gives a meaning to quotes, backslashes and entities."""
    if len(lines) > _MOST_LINES:
        lines = [*lines[: _MOST_LINES - 2], f"and {len(lines) - _MOST_LINES + 1} more, then", lines[-1]]
    shown = (line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "..." for line in map(printable, lines))
    escaped = (line.replace("&", "&amp;").replace("\\", "\\\\").replace('"', '\\"') for line in shown)
    return 'label="' + "".join(line + "\\l" for line in escaped) + '"'


def _op_line(op: Op) -> str:
    return f"{op.name} {shape_text(op.results[0].shape)}" if op.results else op.name


class _Drawing:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.lines: list[str] = []
        self.edges: dict[tuple[str, str], str] = {}
        self.makers: dict[int, str] = {}
        # An op that takes part in several kernels is drawn in the last, which finishes it.
        self.homes: dict[int, int] = {}
        self.named_after: defaultdict[int, list[int]] = defaultdict(list)
        for number, kernel in enumerate(graph.kernels):
            self.homes.update(dict.fromkeys(kernel.ops, number))
            self.named_after[kernel.main_op].append(number)

    def node(self, node: str, lines: Sequence[str], style: str) -> None:
        self.lines.append(f"{node} [{_label(lines)} {style}]")

    def use(self, node: str, values: Sequence[Value]) -> None:
        for value in values:
            if self.makers.get(value.identity, node) != node:
                self.edges[self.makers[value.identity], node] = ""

    def make(self, node: str, values: Sequence[Value]) -> None:
        self.makers.update((value.identity, node) for value in values)

    def block(self, block: Block, name: str, end: str = "") -> None:
        fused: defaultdict[int, list[Op]] = defaultdict(list)
        for op in block.ops:
            if op.name == "yield":
                self.use(end, op.operands)
            elif op.regions:
                self.control_flow(op)
            elif op.number not in self.graph.constant_ops:
                home = self.homes.get(op.number)
                node = f"op{op.number}" if home is None else f"kernel{home}_{name}"
                if home is not None:
                    fused[home].append(op)
                elif op.name == "data":
                    self.node(node, [op.results[0].name, type_text(op.results[0].dtype, op.results[0].shape)], _PORT)
                else:
                    self.node(node, [_op_line(op)], _PLAIN)
                self.use(node, op.operands)
                self.make(node, op.results + [op.operands[position] for position in op.updated])
        for home, ops in fused.items():
            numbers = sorted({home}.union(*(self.named_after[op.number] for op in ops)))
            title = f"kernel{'s' if numbers[1:] else ''} {', '.join(map(str, numbers))}"
            self.node(f"kernel{home}_{name}", [title, *(f"  {_op_line(op)}" for op in ops)], _KERNEL)

    def control_flow(self, op: Op) -> None:
        start, end, is_loop = f"op{op.number}", f"end{op.number}", len(op.regions) == 1
        title = _label(["loop" if is_loop else "branch"])
        self.lines.append(f'subgraph cluster_{start} {{ {title} style=filled color="#e08214" fillcolor="#fff7ec"')
        self.node(start, [op.name], _CONTROL)
        self.node(end, ["end of trip" if is_loop else "results"], _CONTROL)
        self.use(start, op.operands)
        for side, region in zip(("true", "false"), op.regions, strict=False):
            self.make(start, region.arguments)
            self.lines.append("{" if is_loop else f"subgraph cluster_{start}_{side} {{ {_label([side])}")
            self.block(region, f"{start}_{side}", end)
            self.lines.append("}")
        self.lines.append("}")
        self.edges[start, end] = "style=dashed dir=back" if is_loop else "style=dotted"
        self.make(end, op.results)


def to_dot(graph: Graph, output_names: Sequence[str]) -> str:
    """Weights and literals are left out."""
    drawing = _Drawing(graph)
    drawing.block(graph.block, "top")
    for number, (name, value) in enumerate(zip(output_names, graph.fetches, strict=True)):
        drawing.node(f"output{number}", [name, type_text(value.dtype, value.shape)], _PORT)
        drawing.use(f"output{number}", [value])
    font = 'fontname="Courier" fontsize=10'
    header = f"digraph model {{ graph [{font} labeljust=l ranksep=0.25 nodesep=0.2] node [{font} shape=box height=0.2]"
    edges = [
        f'{tail} -> {head} [arrowsize=0.6 color="#666666" {style}]' for (tail, head), style in drawing.edges.items()
    ]
    return "\n".join([header, *drawing.lines, *edges, "}\n"])
