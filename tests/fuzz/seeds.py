"""python -m fuzz.seeds FOLDER [PADDLES_PYTHON]: well-formed inputs for each reader, and a dictionary of their words.

With Paddle's Python, every legacy op gets a seed of its own.
"""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

from formats import legacy_programs
from formats.legacy_programs import field
from ops.table import ROWS
from parity.exporting import ExportedRow
from piragua import _core

TESTS = Path(__file__).parents[1]
LONGEST = 20_000


def exported_programs():
    yield from (file.read_bytes() for file in sorted((TESTS / "formats/versions").glob("*.json")))
    with tempfile.TemporaryDirectory() as folder:
        for row in ROWS:
            # Some rows have no form in Paddle's ops, or none with unknown sizes.
            with contextlib.suppress(NotImplementedError, ValueError):
                yield ExportedRow(row, Path(folder) / "row").text


def legacy_files(paddles_python):
    yield from (bytes(legacy_programs.built(name)) for name in legacy_programs.BUILDERS)
    if paddles_python:
        with tempfile.TemporaryDirectory() as folder:
            environment = os.environ | {"PYTHONPATH": str(TESTS), "FLAGS_enable_pir_api": "0"}
            command = [paddles_python, "-m", "parity.legacy_runs", "write", folder]
            subprocess.run(command, env=environment, check=True, capture_output=True)
            yield from (file.read_bytes() for file in sorted(Path(folder).glob("*.pdmodel")))


def parameter_files():
    """Of the four tensors that tests/cpp/formats/any_bytes.cpp declares."""

    def stored(code, dims, size):
        descriptor = field(1, code) + field(2, dims)
        return bytes(16) + len(descriptor).to_bytes(4, "little") + descriptor + bytes(range(size))

    yield stored(5, [2, 3], 24) + stored(0, [3], 3) + stored(3, [], 8) + stored(24, [1, 2, 1, 1], 32)
    yield stored(5, [0, 3], 0) + stored(0, [0], 0) + stored(3, [1], 8) + stored(24, [7, 2, 0, 9], 0)


def texts(programs):
    for program in programs:
        with contextlib.suppress(NotImplementedError, ValueError):
            yield str(_core.SavedModel.parse(program, b"").to_program()[0]).encode()
    training = json.loads((TESTS / "python/samples/training_version_1.json").read_text())
    yield "\n".join(training["piragua_program"]["text"]).encode()
    for source in sorted(TESTS.glob("cpp/**/*.cpp")):
        yield from re.findall(rb'R"\((program\(.*?)\)"', source.read_bytes(), re.DOTALL)


def write(folder, seeds):
    seeds = [seed for seed in seeds if len(seed) <= LONGEST]
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for number, seed in enumerate(seeds):
        (folder / str(number)).write_bytes(seed)
    words = {word for seed in seeds for word in re.findall(rb"[A-Za-z_][\w.]{2,40}", seed)}
    words |= {b"-1", b"2147483648", b"9223372036854775807", b"-9223372036854775808", b"1e999"}
    folder.with_suffix(".dict").write_bytes(b"".join(b'"%s"\n' % word for word in sorted(words)))


def main(folder, paddles_python=None):
    warnings.simplefilter("ignore")
    programs, legacy = list(exported_programs()), list(legacy_files(paddles_python))
    write(Path(folder) / "pir_json", programs)
    write(Path(folder) / "pdmodel", legacy)
    write(Path(folder) / "pdiparams", parameter_files())
    write(Path(folder) / "ir_text", texts(programs + legacy))


if __name__ == "__main__":
    main(*sys.argv[1:])
