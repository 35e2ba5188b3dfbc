"""Faults that random programs found, as small programs."""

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
