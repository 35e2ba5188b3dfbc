"""The paddleocr package from PyPI, unchanged, on Paddle and under `piragua exec` where there is no Paddle."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from formats.seeded_weights import with_weights

ROOT = Path(__file__).parents[2]
MODELS = os.environ.get("PIRAGUA_MODELS")

pytestmark = pytest.mark.skipif(
    not MODELS or os.environ.get("PIRAGUA_TEST_FULL") != "1",
    reason="installs two environments; needs PIRAGUA_MODELS and PIRAGUA_TEST_FULL=1",
)


def python_of(environment):
    command = [ROOT / "tools/environment.sh", environment]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def gather_models(folder):
    """Real weights for detection and orientation, and seeded ones for recognition."""
    for name in ("ch_PP-OCRv3_det", "PP-LCNet_x0_25_textline_ori", "PP-OCRv5_mobile_rec"):
        if (source := with_weights(Path(MODELS, name), folder)) != folder / name:
            shutil.copytree(source, folder / name)
    # The package wants a description of each model, and the two detectors treat images alike.
    description = Path(MODELS, "PP-OCRv5_mobile_det/inference.yml").read_text()
    (folder / "ch_PP-OCRv3_det").chmod(0o755)
    (folder / "ch_PP-OCRv3_det/inference.yml").write_text(description.replace("PP-OCRv5", "PP-OCRv3"))


def read_page(command, folder, **variables):
    variables |= {"PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK": "True", "PADDLE_PDX_CACHE_HOME": str(folder / "cache")}
    script, result = Path(__file__).with_name("read_page.py"), folder / "result.json"
    process = subprocess.run(
        [*command, script, folder, result], env=os.environ | variables, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr[-4000:]
    return json.loads(result.read_text())


def test_paddleocr_reads_a_page_as_on_paddle(tmp_path):
    gather_models(tmp_path)
    bare = python_of("paddleocr")
    assert subprocess.run([bare, "-c", "import paddle"], capture_output=True).returncode != 0
    theirs = read_page([python_of("paddleocr-paddle")], tmp_path)
    ours = read_page([bare, "-m", "piragua", "exec"], tmp_path, PYTHONPATH=str(ROOT / "python"))

    assert (ours["is_piragua"], theirs["is_piragua"]) == (True, False)
    assert ours["boxes"] == theirs["boxes"] and len(ours["boxes"]) == 4
    assert ours["angles"] == theirs["angles"]
    assert ours["texts"] == theirs["texts"] and all(ours["texts"])
    np.testing.assert_allclose(ours["scores"], theirs["scores"], rtol=1e-3)
