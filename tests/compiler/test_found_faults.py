"""Faults that random programs found, as small programs."""

import numpy as np
import pytest

from compiler.agreement import StaticForm
from compiler.program_spec import Input, Spec
from piragua import _core


@pytest.mark.parametrize("shape", [(), (37,)])
@pytest.mark.parametrize(
    "line", ["v0 = {}", "v0 = loop(2, lambda i, a: [a + {}], x1.astype('float32'))[0]"], ids=["alone", "in a loop"]
)
def test_a_kernel_reports_the_cause_and_not_the_fault_that_follows_from_it(line, shape):
    lookup = "x0[(x1 * x1 + 5) // (x1 - x1)]"
    spec = Spec({"x0": Input((3,)), "x1": Input(shape, "int64")}, [line.format(lookup)], ["v0"])
    feeds = {name: each.draw(0, name)[0] for name, each in spec.inputs.items()}
    with pytest.raises(ValueError, match="integer division by 0"):
        _core.Executor("fused").run(*StaticForm(spec).arguments(feeds), True)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
@pytest.mark.parametrize(("before", "width", "after"), [(14, 2, 0), (0, 2, 14), (0, 10, 6), (20, 9, 3), (1, 2, 1)])
def test_padding_that_fills_whole_registers_of_a_short_row_is_zero(before, width, after, dtype):
    line = f"v0 = F.pad(x0, [8, 7, 14, 0, {before}, {after}])"
    spec = Spec({"x0": Input((1, 2, width), dtype)}, [line], ["v0"])
    # A view of ones, so that reading beside it cannot give zeros.
    ones = _core.from_numpy(np.ones((201, 2, width), dtype))[100:101]
    [padded] = StaticForm(spec).run("fused", {"x0": ones})
    np.testing.assert_array_equal(padded, np.pad(ones.numpy(), [(8, 7), (14, 0), (before, after)]))


@pytest.mark.parametrize("unknown", [(), (1,)])
def test_a_check_that_is_made_ahead_of_a_sum_fails_only_if_the_sum_has_a_term(unknown):
    def run(line, terms):
        spec = Spec({"x0": Input((3, terms), "int64", unknown), "x1": Input((3, 1), "int64")}, [line], ["v0"])
        feeds = {"x0": np.ones((3, terms), "int64"), "x1": np.zeros((3, 1), "int64")}
        return StaticForm(spec).run("fused", feeds)[0]

    assert run("v0 = (x0 % x1).sum(1)", 0).tolist() == [0, 0, 0]
    for line, terms in [("v0 = (x0 % x1).sum(1)", 2), ("v0 = x0.sum(1, keepdim=True) % x1", 0)]:
        with pytest.raises(ValueError, match="integer division by 0"):
            run(line, terms)
