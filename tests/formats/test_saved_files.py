"""Files that Paddle itself wrote. tests/cpp/formats has the hand-made and the damaged ones."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from formats.rewriting import PUBLISHED, VERSIONS, rewrite
from formats.seeded_weights import seeded_weights, with_weights
from piragua import inference


def operations(file):
    """In order, with those of regions, and with attributes by name."""

    def walk(region):
        for op in region["blocks"][0]["ops"]:
            regions = op.pop("regions", [])
            if op["#"] != "p":
                op["A"] = {entry["N"]: entry["AT"] for entry in op["A"]}
            yield op
            for inner in regions:
                yield from walk(inner)

    return list(walk(json.loads(Path(file).read_bytes())["program"]["regions"][0]))


@pytest.mark.parametrize(("version", "prefix"), list(enumerate(VERSIONS, 1)))
def test_each_version_is_brought_up_to_the_last(version, prefix, tmp_path):
    assert json.loads(Path(f"{prefix}.json").read_bytes())["base_code"]["version"] == version
    rewrite(prefix, tmp_path / "m")

    def tags(file):
        return {
            (op["#"], name, value["#"], value["D"][0]["#"] if value["#"] == "0.a_array" and value["D"] else None)
            for op in operations(file)
            if op["#"]
            in ("1.pool2d", "1.kthvalue", "1.repeat_interleave", "1.softplus", "1.bilinear_interp", "1.pad3d")
            for name, value in op["A"].items()
        }

    assert tags(tmp_path / "m.json") == tags(f"{VERSIONS[-1]}.json")
    assert (tmp_path / "m.pdiparams").read_bytes() == Path(f"{prefix}.pdiparams").read_bytes()


@pytest.mark.parametrize("prefix", VERSIONS, ids=os.path.basename)
def test_each_version_runs(prefix):
    recorded = np.load(f"{prefix}.npz")
    predictor = inference.create_predictor(inference.Config(f"{prefix}.json", f"{prefix}.pdiparams"))
    predictor.get_input_handle("x").copy_from_cpu(recorded["x"])
    predictor.run()
    found = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
    np.testing.assert_allclose(found, recorded["y"], atol=1e-5)


@pytest.mark.parametrize("folder", PUBLISHED, ids=os.path.basename)
def test_published_models_keep_their_ops_and_weights(folder, tmp_path):
    folder = with_weights(folder, tmp_path)
    rewrite(folder, tmp_path / "m")
    assert (tmp_path / "m.pdiparams").read_bytes() == (folder / "inference.pdiparams").read_bytes()

    def without_widths(file):
        text = json.dumps([op | {"OA": None} for op in operations(file)], sort_keys=True)
        return text.replace("a_i32", "a_i64").replace("a_f32", "a_f64").split('"#"')

    assert without_widths(tmp_path / "m.json") == without_widths(folder / "inference.json")


def test_seeded_weights_follow_their_seed():
    first, again, other = (seeded_weights(f"{VERSIONS[0]}.json", seed) for seed in (0, 0, 1))
    assert sorted(weight.shape for weight in first.values()) == [(4,), (4, 2, 3, 3)]
    for name, weight in first.items():
        assert np.array_equal(weight, again[name]) and not np.array_equal(weight, other[name])
