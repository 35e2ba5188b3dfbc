import json
import math
from xml.etree import ElementTree

import numpy as np
import pytest

from benchmarks import __main__ as command
from benchmarks import models, peak, race, report, runner, speed, tables, workloads
from benchmarks.case import checksum, weighted_checksum
from benchmarks.contenders import Contender
from benchmarks.sizes import Sizes, Sizing
from benchmarks.worker import Start

OURS = Contender("piragua", "eager")


def entry(name, *rounds_us, peak_mb=100):
    return race.Entry(Contender(*name.split(".", 1)), Start(1.0, 1_000_000, 0, 0.1, 10, peak_mb), list(rounds_us))


def row(ours_us, peer_us, workload="w", vary=None, failures=()):
    entries = [entry("piragua.static", ours_us), entry("jax.jit", peer_us)]
    finished = race.Race(entries, [100], dict.fromkeys(failures, ""))
    return speed.summarise(workload, finished, 2.0, vary) | {"measure": "speed"}


def test_the_ratio_is_the_best_peers_median_over_our_best_modes():
    entries = [
        entry("piragua.static", 4, 2, 90, peak_mb=50),
        entry("piragua.eager", 1, 8, 8, peak_mb=60),
        entry("piragua.to_static", 3, peak_mb=55),
        entry("piragua.static.own_cell", 1, 1, 1),
        entry("torch.eager", 1, 20, 20, peak_mb=70),
        entry("jax.jit", 10, 10, 50),
    ]
    expected = {"ours_us": 4, "best_peer": "jax.jit", "best_peer_us": 10, "ratio": 2.5, "met": True}
    expected |= {"ours_mb": 60, "leanest_peer": "torch.eager", "share_of_peak": 0.25}
    summary = speed.summarise("w", race.Race(entries, [1000, 2000, 9000], {}), 2.5)
    assert {key: summary[key] for key in expected} == expected


def test_there_is_no_ratio_without_a_peer():
    assert speed.summarise("w", race.Race([entry("piragua.static", 1)], [], {}), 1) is None


def test_a_target_is_met_by_the_ratio_or_by_the_share_of_the_peak():
    rows = row(100, 200), row(100, 199), row(24, 25), row(26, 27), row(24, 25, vary=1)
    assert [tables.verdict(each) for each in rows] == ["yes", "no", "by the peak", "no", "no"]


def test_only_those_far_behind_their_side_in_every_heat_drop_out():
    entries = [
        entry("piragua.static", 1, 1, 1),
        entry("piragua.eager", 2, 2, 2),
        entry("jax.jit", 10, 10, 20),
        entry("torch.eager", 30, 30, 29),
        entry("paddle.eager", 16, 16, 31),
    ]
    out = [each.contender.name for each in entries if race.is_out_of_reach(each, entries)]
    assert out == ["piragua.eager", "paddle.eager"]


@pytest.mark.parametrize("result", [1.01, math.nan, math.inf])
def test_the_odd_result_is_named(result):
    with pytest.raises(RuntimeError, match="the results of odd disagree"):
        race.require_agreement({"a": 1.0, "odd": result, "b": 1.00001})


def test_different_probabilities_have_different_checksums():
    assert weighted_checksum(np.array([0.9, 0.1])) != pytest.approx(weighted_checksum(np.array([0.1, 0.9])), rel=0.1)


def test_varied_sizes_repeat_stay_near_the_usual_and_may_be_odd():
    def draw(seed):
        size = Sizes("w", Sizing(seed))
        return [size(64) for _ in range(50)]

    assert draw(None) == [64] * 50
    assert draw(0) == draw(0) != draw(1)
    assert 51 <= min(draw(0)) < 64 < max(draw(0)) <= 80
    assert {size % 2 for size in draw(0)} == {0, 1}
    assert Sizes("w", Sizing(3))(640, multiple=32) % 32 == 0


@pytest.mark.parametrize(
    ("workload", "millions"),
    [("mlp_train", 32.2), ("lstm_train", 1342), ("conv_train", 965), ("transformer_train", 5234)],
)
def test_multiply_adds_are_counted_and_follow_the_batch(workload, millions):
    usual, large = (workloads.load(workload, Sizing(batch=batch)).multiply_adds for batch in (1, 2))
    assert usual == pytest.approx(millions * 1e6, rel=2e-3)
    assert large == 2 * usual


def test_the_peak_does_every_multiply_add_that_it_counts():
    chains = peak.library()
    assert chains.run_chains(1000, 2) - chains.run_chains(0, 2) == 1000 * 4 * chains.multiply_adds_per_trip()


def test_a_worker_computes_and_takes_every_turn():
    (timed,) = race.race("eager_op", [OURS], rounds=2).entries
    a, b = workloads.load("eager_op").inputs
    assert timed.start.result == pytest.approx(checksum(a + b))
    assert 0 < timed.start.imported_mb <= timed.start.peak_mb
    assert len(timed.rounds_us) == 2


def test_our_modes_agree_on_varied_sizes():
    modes = [Contender("piragua", "static"), Contender("piragua", "to_static")]
    first, second = race.race("pinn_train", modes, 0, Sizing(vary=1, shrink=8)).entries
    # What Paddle, PyTorch and JAX give.
    assert [first.start.result, second.start.result] == pytest.approx([0.3778545] * 2, rel=1e-4)


def test_a_worker_that_dies_is_reported_with_its_output():
    with pytest.raises(RuntimeError, match="(?s)piragua.eager ended with status 1.*KeyError: 'absent'"):
        race.race("absent", [OURS], rounds=1)


def test_a_peer_that_fails_is_reported_and_the_rest_go_on(monkeypatch):
    python, variables = runner.python_of("piragua"), runner.environment_of(OURS)
    monkeypatch.setattr(runner, "python_of", lambda _: python)
    monkeypatch.setattr(runner, "environment_of", lambda *_: variables)
    finished = race.race("eager_op", [Contender("absent", "eager"), OURS], rounds=0)
    assert [each.contender for each in finished.entries] == [OURS]
    assert "No module named 'benchmarks.on_absent'" in finished.failures["absent.eager"]
    assert "(`torch.compile`) fails on `w`" in tables.markdown([row(1, 2, failures=["torch.compile"])])


def test_a_missing_model_is_skipped_with_a_message(monkeypatch, capsys):
    monkeypatch.delenv("PIRAGUA_MODELS", raising=False)
    monkeypatch.setattr(race, "pin_to_cpus", list)
    assert command.main(["ocr_det"]) == 0
    assert "ocr_det: skipped; set PIRAGUA_MODELS" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("model", "rows", "columns", "millions"),
    [("PP-OCRv5_mobile_det", 640, 640, 2302), ("PP-OCRv5_mobile_rec", 48, 320, 759)],
)
def test_the_multiply_adds_of_a_saved_model(model, rows, columns, millions):
    """The counts come from the shapes of the converted model in ONNX Runtime."""
    if reason := models.why_missing(model):
        pytest.skip(reason)
    counted = models.multiply_adds(models.source_of(model) / "inference.json", rows, columns)
    assert counted == pytest.approx(millions * 1e6, rel=5e-3)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("eager", [f"eager {name}" for name in speed.EAGER_WORKLOADS]),
        ("ocr_rec --vary 1 startup", ["startup ocr_rec"]),
        ("mlp_train import_time", ["speed mlp_train", "import_time import_time"]),
        ("startup", [*(f"startup {name}" for name in workloads.ALL), "import_time import_time"]),
        ("long_loop", ["long_loop long_loop"]),
    ],
)
def test_names_choose_what_is_measured(arguments, expected):
    tasks = command.tasks(command.parse_arguments(arguments.split()))
    assert [f"{measure} {name}" for measure, name, _ in tasks] == expected


def test_every_workload_has_a_target():
    assert speed.TARGETS.keys() == workloads.ALL.keys()


def test_the_report_takes_the_latest_rows_and_draws_them(tmp_path, capsys):
    first, second, picture = tmp_path / "first.json", tmp_path / "second.json", tmp_path / "chart.svg"
    first.write_text(json.dumps([row(100, 100, "a"), row(100, 100, "<b&>"), row(100, 300, "a", vary=7)]))
    second.write_text(json.dumps([row(100, 400, "a")]))
    report.main([str(first), str(second), "--svg", str(picture)])

    printed = capsys.readouterr().out
    assert "The geometric mean of the ratios is 2.00." in printed
    assert "The geometric mean is 3.00, against 4.00 at the usual sizes, which is not within 15%." in printed
    cells = [cell.strip() for cell in printed.splitlines()[2].strip("|").split("|")]
    assert cells == ["`a`", "0.10 ms", "JAX, 0.40 ms", "4.00", "2.0", "20%", "yes"]
    drawn = ElementTree.parse(picture).getroot()
    assert {"<b&>", "4.00 against JAX"} <= {each.text for each in drawn}
    long, short = (float(each.get("width")) for each in drawn if each.get("height") == "14.0")
    assert long == pytest.approx(4 * short)


@pytest.mark.parametrize("text", ["", "{}", "[1]", '[{"workload": "w"}]', "[]"])
def test_the_report_refuses_other_files(tmp_path, text):
    (tmp_path / "other.json").write_text(text)
    with pytest.raises(SystemExit, match="2"):
        report.main([str(tmp_path / "other.json"), "--svg", str(tmp_path / "chart.svg")])
