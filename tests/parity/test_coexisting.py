"""Piragua shares a process with other frameworks, which bring their own LLVM, OpenMP, BLAS and protobuf."""

import os
import subprocess
from pathlib import Path

import pytest

import piragua
from piragua.testing.trials import is_full_run

TESTS = Path(__file__).parents[1]
FULL_ONLY = pytest.mark.skipif(not is_full_run(), reason="installs another framework")


@pytest.mark.parametrize("is_first", [True, False], ids=["first", "last"])
@pytest.mark.parametrize(
    "peer", ["paddle", pytest.param("torch", marks=FULL_ONLY), pytest.param("jax", marks=FULL_ONLY)]
)
def test_any_import_order_works(peer, is_first, tmp_path):
    command = [TESTS.parent / "tools/environment.sh", peer]
    python = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
    search_path = os.pathsep.join(map(str, [TESTS, Path(piragua.__file__).parents[1]]))
    process = subprocess.run(
        [python, "-m", "parity.coexisting", *(["piragua", peer] if is_first else [peer, "piragua"])],
        # With an empty cache, our LLVM runs too.
        env=os.environ | {"PYTHONPATH": search_path, "PIRAGUA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr[-4000:]
