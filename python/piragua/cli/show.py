"""`piragua show`: what a saved model holds, and what it is compiled into."""

import argparse
import math
import os
from collections.abc import Callable
from functools import partial

from piragua import _core
from piragua.cli import drawing, models
from piragua.cli.graph import Graph
from piragua.cli.printing import bytes_text, print_table, type_text
from piragua.framework.io.files import replace_files

_IMPORT = "import"


def register(add_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_parser(
        "show",
        help="describe a saved model, print its IR or draw it",
        description="List a saved model's inputs, outputs, weights and ops; or print its IR, or draw it.",
    )
    models.add_model_argument(parser)
    parser.add_argument(
        "--ir",
        metavar="STAGE",
        help=f"print the IR after a stage: {_IMPORT}, functionalise, specialise, expand_gradients, decompose, "
        "simplify, fuse or plan_memory",
    )
    parser.add_argument("--svg", metavar="FILE", help="draw the kernels, loops and branches, through Graphviz")
    models.add_feed_arguments(parser, "the sizes to compile for; by default 1 for an unknown first axis, and else 64")
    parser.set_defaults(run=partial(_run, parser))


def _run(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    compiles = options.svg is not None or options.ir not in (None, _IMPORT)
    if not compiles and (options.input or options.shape):
        parser.error(f"--input and --shape need --svg, or --ir with a stage after {_IMPORT}")
    dot = drawing.find_dot() if options.svg is not None else None
    files = models.ModelFiles.find(options.model)
    if compiles or files.parameters:
        model = _core.Inspection(files.read())
    else:
        model = _core.Inspection.without_weights(files.program)
    if not compiles:
        return print(model.text(), end="") if options.ir else _summarise(model, files)

    inputs = model.predictor.inputs()
    feeds = models.gather_feeds(options, inputs, unknown="sample")
    stages = {_IMPORT: model.text()} | model.stages(feeds)
    if options.ir not in (None, *stages):
        parser.error(f"there is no stage {options.ir!r}; choose from {', '.join(stages)}")
    if dot is not None:
        models.refuse_to_replace(options.svg, models.files_read(options, files, inputs))
        source = drawing.to_dot(Graph(model, feeds), [name for name, _, _ in model.predictor.outputs()])
        replace_files({options.svg: partial(drawing.render, dot, source)})
    if options.ir is not None:
        print(stages[options.ir], end="")


def _summarise(model: _core.Inspection, files: models.ModelFiles) -> None:
    sizes = [(os.fsdecode(path), bytes_text(os.path.getsize(path))) for path in files if path]
    print_table("files", sizes)
    for heading, ports in (("inputs", model.predictor.inputs()), ("outputs", model.predictor.outputs())):
        print_table(heading, [(name, type_text(dtype, shape)) for name, dtype, shape in ports])
    ops = Graph(model, {}).ops.values()
    weights = [op.results[0] for op in ops if op.name in ("parameter", "data") and op.results[0].is_weight]
    elements = sum(math.prod(weight.shape) for weight in weights)
    missing = ", whose file is missing" if weights and not files.parameters else ""
    print(f"weights\n  {elements:,} numbers in {len(weights):,} tensors{missing}")
    counts = sorted(model.op_counts().items(), key=lambda entry: -entry[1])
    print_table(f"{sum(count for _, count in counts):,} ops", [(str(count), name) for name, count in counts], numbers=1)
