"""`piragua convert`: a saved model, written again in the format of Paddle 3.3."""

import argparse
import os
from collections.abc import Callable

from piragua.cli import models
from piragua.cli.printing import printable

_SUFFIXES = (".json", ".pdiparams")


def register(add_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_parser(
        "convert",
        help="convert a legacy model to PIR JSON",
        description="Write a legacy .pdmodel, or an older PIR model, as Paddle 3.3 saves it: .json and .pdiparams.",
    )
    models.add_model_argument(parser)
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="PREFIX",
        help="where to write. In a folder, or after a final /, the files keep the model's name",
    )
    parser.add_argument("--force", action="store_true", help="replace existing files, other than the model's own")
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> None:
    files = models.ModelFiles.find(options.model)
    prefix = options.output.removesuffix(".json")
    if os.path.isdir(options.output) or not os.path.basename(options.output):
        prefix = os.path.join(options.output, os.fsdecode(os.path.splitext(os.path.basename(files.program))[0]))
    for suffix in _SUFFIXES:
        models.refuse_to_replace(prefix + suffix, files)
        if os.path.lexists(prefix + suffix) and not options.force:
            raise ValueError(f"{prefix}{suffix} exists; --force replaces it")
    model = files.read()
    os.makedirs(os.path.dirname(prefix) or ".", exist_ok=True)
    model.write(os.fsencode(prefix))
    for suffix in _SUFFIXES:
        if os.path.exists(prefix + suffix):
            print(printable(f"wrote {prefix}{suffix}"))
