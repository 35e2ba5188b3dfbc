"""What our reader and writer make of Paddle's files gives, on Paddle, what the originals give."""

import shutil
import subprocess
from pathlib import Path

import numpy as np

from formats.rewriting import PUBLISHED, VERSIONS, rewrite
from formats.seeded_weights import with_weights

# Takes pairs of a prefix and a file, whose input x it replaces with the outputs.
RUN = """
import sys, numpy as np, paddle
paddle.enable_static()
for prefix, file in zip(sys.argv[1::2], sys.argv[2::2]):
    with paddle.static.scope_guard(paddle.static.Scope()):
        executor = paddle.static.Executor()
        program, feeds, fetches = paddle.static.load_inference_model(prefix, executor)
        np.savez(file, *executor.run(program, {feeds[0]: np.load(file)["x"]}, fetches))
"""
SIZES = {"PP-LCNet_x0_25_textline_ori": (80, 160), "PP-OCRv5_mobile_rec": (48, 64)}


def test_paddle_runs_rewritten_models(paddle_python, tmp_path):
    arguments, expected = [], {}

    def run(prefix, name, x):
        np.savez(tmp_path / f"{name}.npz", x=x)
        arguments.extend([prefix, tmp_path / f"{name}.npz"])

    for prefix in VERSIONS:
        rewrite(prefix, tmp_path / prefix.name)
        run(tmp_path / prefix.name, prefix.name, np.load(f"{prefix}.npz")["x"])
        expected[prefix.name] = [np.load(f"{prefix}.npz")["y"]]
    # Paddle cannot read its own spelling of NaN.
    text = Path(f"{VERSIONS[-1]}.json").read_text()
    (tmp_path / "nan.json").write_text(text.replace('"D":0.3}', '"VD":"NaN"}'))
    shutil.copyfile(f"{VERSIONS[-1]}.pdiparams", tmp_path / "nan.pdiparams")
    rewrite(tmp_path / "nan", tmp_path / "nan")
    run(tmp_path / "nan", "nan", np.ones((1, 2, 6, 6), np.float32))
    expected["nan"] = [np.full((1, 8), np.nan)]
    for folder in PUBLISHED:
        original, copy = with_weights(folder, tmp_path) / "inference", tmp_path / "模型 copies" / folder.name
        rewrite(original, copy)
        x = np.random.default_rng(0).standard_normal((1, 3, *SIZES.get(folder.name, (64, 64))), np.float32)
        run(original, f"original {folder.name}", x)
        run(copy, folder.name, x)

    process = subprocess.run([paddle_python, "-c", RUN, *arguments], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr[-4000:]
    for folder in PUBLISHED:
        expected[folder.name] = list(np.load(tmp_path / f"original {folder.name}.npz").values())
    for name, outputs in expected.items():
        for found, wanted in zip(np.load(tmp_path / f"{name}.npz").values(), outputs, strict=True):
            np.testing.assert_allclose(found, wanted, atol=1e-6, err_msg=name)
