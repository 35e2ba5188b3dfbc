"""The tools around random programs: the judge sees small faults, the shrinker finds their core, a campaign goes on."""

import os
import signal

import numpy as np
import pytest

from compiler import campaign
from compiler.agreement import StaticForm, Verdict, judge
from compiler.program_spec import LAYOUTS, Input, Spec
from compiler.random_programs import random_program
from compiler.shrinking import shrink

PRODUCT = Spec(
    {"x0": Input((9, 33), unknown=(0,), layout="gaps"), "x1": Input((33, 17), layout="permuted")},
    ["v0 = paddle.tanh(x0)", "v1 = v0 @ x1 * 0.2", "v2 = (v1 > 0).astype('int32').sum(1)"],
    ["v1", "v2"],
    resizes=[(9, 4)],
)


def spoil_fused_results(monkeypatch, spoil):
    run = StaticForm.run

    def spoiled(self, mode, feeds):
        results = run(self, mode, feeds)
        return spoil(results) or results if mode == "fused" else results

    monkeypatch.setattr(StaticForm, "run", spoiled)


@pytest.mark.parametrize(("position", "error"), [(0, 2e-4), (0, np.nan), (0, np.inf), (1, 1)])
def test_one_wrong_element_at_one_size_is_a_fault(monkeypatch, position, error):
    def spoil(results):
        if len(results[position]) == 4:
            results[position].flat[-1] += error

    assert judge(PRODUCT) == Verdict("agreed", runs=2)
    spoil_fused_results(monkeypatch, spoil)
    assert judge(PRODUCT).kind == "differs"


def test_a_tie_that_rounding_decides_is_no_fault(monkeypatch):
    spec = Spec({"x0": Input((8,))}, ["v0 = x0 * 3", "v1 = v0 / 3", "v2 = v1 > x0"], ["v2"])
    spoil_fused_results(monkeypatch, lambda results: [np.ones(8, bool)])
    assert judge(spec).kind == "sensitive"


def test_a_strided_input_holds_the_elements_of_its_array():
    for layout in LAYOUTS[1:]:
        drawn = [Input((3, 4), "int16", layout=layout).draw(seed, "x0") for seed in range(20)]
        assert all(np.array_equal(array, tensor.numpy()) for array, tensor in drawn)
        assert not all(tensor.is_contiguous() for _, tensor in drawn)


def test_a_printed_program_makes_itself_again():
    for spec in map(random_program, range(20)):
        assert eval(repr(spec)) == spec


def test_shrinking_leaves_only_what_the_fault_needs():
    def fails(spec):
        has_op = any("@" in line for line in spec.lines)
        return has_op and any(each.layout == "permuted" for each in spec.inputs.values()) and judge(spec).runs > 0

    smallest = shrink(PRODUCT, fails)
    assert [line.count("@") for line in smallest.lines] == [1]
    assert sorted(map(repr, smallest.inputs.values())) == [
        "Input((1, 1), 'float32')",
        "Input((1, 1), 'float32', layout='permuted')",
    ]
    assert (smallest.fetches, smallest.resizes) == (["v1"], [])


def test_a_crash_is_shrunk_too():
    def check(spec):
        if any("tanh" in line for line in spec.lines):
            os.kill(os.getpid(), signal.SIGKILL)
        return Verdict("agreed")

    heading, source = campaign.reproducer(PRODUCT, check).split("\n", 1)
    assert heading == "crashes: SIGKILL"
    assert eval(source) == Spec({"x0": Input((1, 1))}, ["v0 = paddle.tanh(x0)"], ["v0"])


def test_a_campaign_survives_its_child_and_resumes(tmp_path, monkeypatch):
    def check(seed):
        if seed == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        while seed == 2:
            pass
        return Verdict("agreed", runs=6 // (3 - seed) ** 2)

    monkeypatch.setattr(campaign, "MOST_CPU_SECONDS", 0.3)
    log = tmp_path / "log"
    first = campaign.run_campaign(range(5), log, check)
    assert [row["kind"] for row in first] == ["agreed", "crashes", "hangs", "exception", "agreed"]

    log.write_text(log.read_text() + '{"seed": 5, "ki')
    second = campaign.run_campaign(range(7), log, lambda seed: Verdict("sensitive", runs=1))
    assert second[:5] == first
    assert list(campaign.read_log(log).values()) == second
    assert campaign.summary(second).startswith("7 programs, 8 comparisons")
    assert "2 agreed, 2 sensitive, 1 crashes, 1 hangs, 1 exception\nseeds with faults: [1, 2, 3]" in campaign.summary(
        second
    )
