"""`piragua run`: a saved model, from .npy files to an .npz file."""

import argparse
import zipfile
from collections.abc import Callable, Mapping
from functools import partial
from typing import BinaryIO

import numpy as np

from piragua import _core
from piragua.cli import models
from piragua.cli.printing import print_table, type_text
from piragua.framework.io.files import replace_files


def register(add_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_parser(
        "run",
        help="run a saved model",
        description="Run a saved model once, and list its outputs. Floats are converted to each input's width.",
    )
    models.add_model_argument(parser)
    models.add_feed_arguments(parser)
    parser.add_argument("-o", "--output", metavar="OUT.npz", help="write the outputs here, each under its name")
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> None:
    files = models.ModelFiles.find(options.model)
    predictor = _core.Predictor(files.read(), _core.current_device())
    if options.output is not None:
        models.refuse_to_replace(options.output, models.files_read(options, files, predictor.inputs()))
    results = predictor.run(models.gather_feeds(options, predictor.inputs()))
    outputs: dict[str, _core.Tensor] = {}
    for (name, _, _), result in zip(predictor.outputs(), results, strict=True):
        while name in outputs:
            name += "_"
        outputs[name] = result
    if options.output is not None:
        replace_files({options.output: partial(_write_archive, outputs)})
    print_table("outputs", [(name, type_text(each.dtype, each.shape)) for name, each in outputs.items()])


def _write_archive(tensors: Mapping[str, _core.Tensor], stream: BinaryIO) -> None:
    """`np.savez` would take an output named "file" for its own argument."""
    with zipfile.ZipFile(stream, "w") as archive:
        for name, tensor in tensors.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, tensor.numpy(), allow_pickle=False)
