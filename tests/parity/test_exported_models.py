"""Models that Paddle saved give, at three input sizes, what Paddle's own predictor makes of them."""

import os
import pickle
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from piragua import _core, inference
from piragua.testing.trials import is_full_run

GROUPS = ["elementwise", "reductions", "shapes", "indexing", "layers", "detection", "control_flow", "rarities"]
VISION = """alexnet densenet121 googlenet inception_v3 mobilenet_v1 mobilenet_v2 mobilenet_v3_small resnet18
    resnext50_32x4d shufflenet_v2_x0_25 squeezenet1_1 vgg11""".split()
PUBLISHED = """PP-LCNet_x0_25_textline_ori PP-OCRv5_mobile_det PP-OCRv5_mobile_rec SLANet UVDoc ch_PP-OCRv3_det
    ch_ppocr_mobile_v2.0_cls""".split()
MODELS = os.environ.get("PIRAGUA_MODELS")
# The ops that occur in the models of Paddle's own suites, apart from other spellings of batch_norm_.
ZOO_OPS = """
    abs add add_n all any argsort assign assign_value_ batch_norm_ bce_loss bicubic_interp bilinear_interp
    bitwise_and bitwise_not bitwise_or bmm broadcast_tensors cast ceil clip concat conv2d conv2d_transpose cos
    cross_entropy_with_softmax cumsum deformable_conv depthwise_conv2d depthwise_conv2d_transpose diag
    distribute_fpn_proposals divide dropout einsum elementwise_pow elu embedding equal exp expand expand_as fft_r2c
    flatten flip floor floor_divide full full_like full_with_tensor gather gather_nd gelu generate_proposals
    greater_equal greater_than grid_sample group_norm hardsigmoid hardswish huber_loss index_put index_sample
    index_select isnan layer_norm leaky_relu less_equal less_than linear_interp linspace log logical_and logical_not
    logical_or masked_fill masked_select matmul max maximum mean mean_all meshgrid min minimum multiply
    nearest_interp nonzero not_equal numel one_hot p_norm pad pad3d pool2d pow prelu prior_box prod randint real
    reciprocal relu relu6 remainder repeat_interleave reshape rnn roi_align roll rsqrt scale scatter set_value_
    set_value_with_tensor_ shape64 sigmoid sigmoid_cross_entropy_with_logits silu sin slice softmax split
    split_with_num sqrt square squeeze stack strided_slice subtract sum swiglu swish take_along_axis tanh tile topk
    transpose tril triu uniform unsqueeze where yolo_box
""".split()


def only_if(holds, reason, names):
    return [pytest.param(name, marks=pytest.mark.skipif(not holds, reason=reason)) for name in names]


@pytest.fixture(scope="module")
def exported(request, paddle_python, tmp_path_factory):
    """Gives a model's folder and Paddle's runs of it. One process exports all that the selected tests need."""
    names = {
        name
        for item in request.session.items
        if item.module is request.module and not any(mark.args[0] for mark in item.iter_markers("skipif"))
        for name in ([item.callspec.params["name"]] if "name" in item.fixturenames else GROUPS)
    }
    root = tmp_path_factory.mktemp("exported")
    sources = [Path(MODELS, name) if name in PUBLISHED else name for name in sorted(names)]
    process = subprocess.run(
        [paddle_python, "-m", "parity.exporter", root, *sources],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr[-4000:]

    def result(name):
        failure = root / name / "failure.txt"
        assert not failure.exists(), f"the model fails on Paddle:\n{failure.read_text()}"
        return pickle.loads((root / name / "runs.pickle").read_bytes())

    return result


def check(folder, runs):
    """Gives the number of programs that were compiled."""
    predictor = inference.create_predictor(inference.Config(str(folder)))
    compiled, faults = _core.counters()["programs_compiled"], []
    for feeds, expected in runs:
        assert predictor.get_input_names() == list(feeds)
        for name, array in feeds.items():
            predictor.get_input_handle(name).copy_from_cpu(array)
        predictor.run()
        for name, (label, theirs) in zip(predictor.get_output_names(), expected.items(), strict=True):
            ours = predictor.get_output_handle(name).copy_to_cpu()
            assert np.isfinite(theirs).all(), label
            # Small outputs are held to their own scale, so that zeros cannot pass for them.
            scale = min(1, np.abs(theirs).max(initial=0)) if theirs.dtype.kind == "f" else 0
            try:
                np.testing.assert_allclose(ours, theirs, rtol=1e-4 * bool(scale), atol=1e-4 * scale, strict=True)
            except AssertionError as fault:
                faults.append(f"{label}: {fault}")
    assert not faults, "\n".join(faults)
    return _core.counters()["programs_compiled"] - compiled


@pytest.mark.parametrize("name", [*GROUPS, "tagger", "decoder"])
def test_ops_and_loops_match(exported, name):
    check(*exported(name))


@pytest.mark.parametrize(
    "name",
    ["squeezenet1_1", *only_if(is_full_run(), "slow", [name for name in VISION if name != "squeezenet1_1"])]
    + only_if(MODELS, "PIRAGUA_MODELS is not set", PUBLISHED),
)
def test_image_models_match_and_compile_once(exported, name):
    folder, runs = exported(name)
    batch = next(output for _, outputs in runs for output in outputs.values() if len(output) > 1)
    assert np.abs(batch[0] - batch[1]).max() > 3e-3 * np.abs(batch).max(), "the outputs must depend on the image"
    # The classifier declares one image size, and each other is compiled apart.
    assert check(folder, runs) == (3 if name == "ch_ppocr_mobile_v2.0_cls" else 1)


def test_the_groups_hold_every_op_of_the_zoos(exported):
    texts = [(exported(name)[0] / "model.json").read_text() for name in GROUPS]
    assert set(ZOO_OPS) - set(re.findall(r'"#":"1\.(\w+)"', "".join(texts))) == set()


@pytest.mark.parametrize("name", ["layers"])
@pytest.mark.parametrize("spelling", ["batch_norm", "sync_batch_norm_"])
def test_other_spellings_of_batch_norm_match(exported, name, spelling, tmp_path):
    """Paddle 3.3 never writes the first, and has no CPU kernel for the second."""
    folder, runs = exported(name)
    program = Path(shutil.copytree(folder, tmp_path / "renamed")) / "model.json"
    text = program.read_text()
    assert '"1.batch_norm_"' in text
    program.write_text(text.replace('"1.batch_norm_"', f'"1.{spelling}"'))
    check(program.parent, runs[:1])
