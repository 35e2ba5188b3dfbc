import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

SCRIPT = Path(__file__).with_name("their_models.py")


@pytest.fixture(scope="module")
def results(paddle_python, tmp_path_factory):
    (folder,) = Path(paddle_python).parents[1].glob("lib/python*/site-packages/paddle")
    found = {}
    for name, command in {"piragua": [sys.executable, "-m", "piragua", "exec"], "paddle": [paddle_python]}.items():
        file = tmp_path_factory.mktemp(name) / "results.npz"
        process = subprocess.run([*command, SCRIPT, folder, file], capture_output=True, text=True)
        assert process.returncode == 0, process.stderr[-4000:]
        assert process.stdout.split()[-1] == name
        found[name] = dict(np.load(file))
    return found


@pytest.mark.parametrize(("model", "count"), [("resnet18", 64), ("mobilenet_v3", 144), ("transformer", 34)])
def test_outputs_and_gradients_match_from_equal_weights(results, model, count):
    ours, theirs = ({k: v for k, v in results[side].items() if k.startswith(model)} for side in ("piragua", "paddle"))
    assert list(ours) == list(theirs)
    assert len(theirs) == count
    for name, expected in theirs.items():
        # Softmax cancels the keys' bias, so its gradient is rounding noise alone.
        scale = 1 if name.endswith("k_proj.bias") else np.abs(expected).max()
        assert scale > 0, name
        np.testing.assert_allclose(ours[name], expected, rtol=0, atol=1e-4 * scale, err_msg=name, strict=True)
