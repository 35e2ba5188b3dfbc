import math

import pytest

from benchmarks import race, report, workloads
from benchmarks.case import checksum
from benchmarks.contenders import Contender


def entry(framework, variant, *rounds_us):
    return race.Entry(Contender(framework, variant), 1.0, 0.1, list(rounds_us))


def test_the_ratio_is_the_best_peers_median_over_our_better_modes():
    entries = [
        entry("piragua", "static", 4, 2, 90),
        entry("piragua", "eager", 1, 8, 8),
        entry("torch", "eager", 1, 20, 20),
        entry("jax", "jit", 10, 10, 50),
    ]
    row = {"workload": "w", "ours_us": 4, "best_peer": "jax.jit", "best_peer_us": 10, "ratio": 2.5}
    assert report.summarise("w", entries) == row


def test_there_is_no_ratio_without_a_peer():
    assert report.summarise("w", [entry("piragua", "static", 1)]) is None


@pytest.mark.parametrize("result", [1.01, math.nan, math.inf])
def test_the_odd_result_is_named(result):
    with pytest.raises(RuntimeError, match="the results of odd disagree"):
        race.require_agreement({"a": 1.0, "odd": result, "b": 1.00001})


def test_a_worker_computes_and_takes_every_turn():
    (timed,) = race.race("eager_op", [Contender("piragua", "eager")], rounds=2)
    a, b = workloads.load("eager_op").inputs
    assert timed.result == pytest.approx(checksum(a + b))
    assert len(timed.rounds_us) == 2


def test_a_worker_that_dies_is_reported_with_its_output():
    with pytest.raises(RuntimeError, match="(?s)piragua.eager ended with status 1.*KeyError: 'absent'"):
        race.race("absent", [Contender("piragua", "eager")], rounds=1)
