"""Exports rows of the op table, and has Paddle run what was exported."""

import os
import pickle
import subprocess
from pathlib import Path

import numpy as np

from piragua import _core
from piragua.testing import modes
from piragua.testing.dtypes import INEXACT, decode, dtype_of, encode, epsilon
from piragua.testing.samples import Sample

TESTS = Path(__file__).parents[1]


def add_job(prefix, ways, all_feeds):
    Path(f"{prefix}.job").write_bytes(pickle.dumps((ways, all_feeds)))


def run_on_paddle(paddle_python, folder):
    """For each job's name and each of its ways, the outputs or the text of an error."""
    command = [paddle_python, "-m", "parity.their_runs", folder]
    environment = os.environ | {"PYTHONPATH": str(TESTS), "OMP_NUM_THREADS": "1"}
    process = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
    assert process.returncode == 0, process.stderr[-4000:]
    return {file.stem: pickle.loads(file.read_bytes()) for file in folder.glob("*.done")}


class ExportedRow:
    """A row in float32 if it takes that, with every size unknown that the row allows."""

    def __init__(self, row, prefix, dtype=None, hides_sizes=True):
        dtype = dtype or next((each for each in ("float32", "int64") if each in row.dtypes), row.dtypes[0])
        self.sample = Sample(row, dtype, "ordinary")
        self.feeds = list(map(encode, self.sample.inputs, self.sample.input_dtypes))
        operands = [
            modes.Operand(feed, False, spec.known_axes) for feed, spec in zip(self.feeds, row.inputs, strict=True)
        ]

        def computation(inputs):
            results = row.function(*inputs)
            return list(results) if isinstance(results, list | tuple) else [results]

        program, outputs = modes.trace(computation, operands, hides_sizes)
        inputs = [program.find(name) for name in modes.name_feeds(operands)]
        self.text, _ = _core.write_paddles_program(program, inputs, outputs)
        Path(f"{prefix}.json").write_bytes(self.text)
        add_job(prefix, ["executor"], [self.feeds])

    def read_back(self):
        """The outputs of our own import of the file."""
        program, inputs, outputs, _ = _core.SavedModel.parse(self.text, b"").to_program()
        feeds = {name: feed for (name, _), feed in zip(inputs, self.feeds, strict=True)}
        return _core.Executor("interpreted").run(program, feeds, [value for _, value in outputs], _core.Scope(), True)

    def check(self, outputs):
        sample = self.sample
        for got, wanted, dtype, size in zip(
            outputs, sample.results, sample.result_dtypes, sample.magnitudes, strict=True
        ):
            assert (got.shape, dtype_of(got)) == (wanted.shape, dtype)
            tolerance = max(1e-4, epsilon(dtype)) if dtype in INEXACT else 0
            np.testing.assert_allclose(decode(got), wanted, rtol=tolerance, atol=tolerance * size)
