import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest

import piragua
from parity import checkpoints
from piragua.framework.io import pickles


@pytest.fixture(scope="module")
def exchange(paddle_python, tmp_path_factory):
    """The folder of each writer, and the results of each (reader, writer)."""
    theirs, ours = tmp_path_factory.mktemp("飞桨 files"), tmp_path_factory.mktemp("ملفات files")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pickles, "MOST_BYTES_IN_A_PART", checkpoints.BYTES_IN_A_PART)
        checkpoints.write(piragua, ours)
    command = [paddle_python, "-m", "parity.checkpoints", theirs, ours]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr[-4000:]
    folders = {"paddle": theirs, "piragua": ours}
    results = {("piragua", writer): checkpoints.read(piragua, folder) for writer, folder in folders.items()}
    results["paddle", "paddle"], results["paddle", "piragua"] = pickle.loads((theirs / "results").read_bytes())
    return folders, results


DIRECTIONS = pytest.mark.parametrize(("reader", "writer"), [("piragua", "paddle"), ("paddle", "piragua")])


@DIRECTIONS
def test_files_load_as_they_do_within_paddle(exchange, reader, writer):
    folders, results = exchange
    assert pickles.SPLIT_TABLE.encode() in (folders[writer] / "state2.pd").read_bytes()
    found, expected = results[reader, writer][0], results["paddle", "paddle"][0]
    assert found.keys() == expected.keys()
    for name in expected:
        assert found[name] == expected[name], name


@DIRECTIONS
@pytest.mark.parametrize("run", ["eager", "static", "static state"])
def test_training_goes_on_in_the_other_framework(exchange, reader, writer, run):
    folders, results = exchange
    found, expected = results[reader, writer][1][run], np.load(folders[writer] / f"{run.split()[0]}.npz")
    assert found.keys() == set(expected)
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-4, atol=1e-5, err_msg=name)


def test_paddles_dtypes_and_random_seed_are_read(exchange):
    settings = piragua.load(exchange[0]["paddle"] / "settings")
    assert settings["dtype"] is piragua.bfloat16
    piragua.set_rng_state(settings["random"])
    assert piragua.Generator().initial_seed() == 7
