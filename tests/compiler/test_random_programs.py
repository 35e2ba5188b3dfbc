"""Random programs give the same results optimised and unoptimised, and between them use all that the compiler has.

PIRAGUA_RANDOM_SEEDS=FIRST:END runs another range of seeds, and `campaign.py` a long one.
"""

import os
import re
from dataclasses import replace
from pathlib import Path

import pytest

from compiler.agreement import StaticForm, attempt, judge
from compiler.campaign import seed_range
from compiler.program_spec import LAYOUTS
from compiler.random_programs import DTYPES, random_program
from compiler.shrinking import shrink
from piragua import _core

SEEDS = seed_range(os.environ.get("PIRAGUA_RANDOM_SEEDS", "0:80"))
COVERING_SEEDS = range(1000)
PRIMITIVES = Path(__file__).parents[2] / "src/ops/primitives"
OUT_OF_REACH = {
    "prim.convolution": "only a device with a library is offered it; tests/devices/test_library_calls.py",
    "prim.attention": "likewise",
    "prim.attention_gradient": "likewise",
    "prim.attention_statistics": "likewise",
    "prim.recall": "only the eager tape makes it, so no static program shows it",
    "parameter": "it computes nothing: it declares an input, as a persistable `data` does here",
    "set_parameter": "it computes nothing: it names a result for the scope",
}


@pytest.mark.parametrize("seed", SEEDS)
def test_every_way_of_running_agrees(seed):
    spec = random_program(seed)
    spec = replace(spec, references=(spec.references[0], "eager"))
    print(spec)
    verdict = judge(spec)
    if verdict.is_fault:
        smallest = shrink(spec, lambda candidate: judge(candidate).kind == verdict.kind)
        pytest.fail(f"{judge(smallest)}\n{smallest}", pytrace=False)


def compiled_features(spec):
    """The ops at every stage and every size, and the schedules that the kernels ask for."""
    form, features = attempt(StaticForm, spec), set()
    for inputs in [] if isinstance(form, Exception) else spec.sizings():
        feeds = {name: each.draw(spec.seed, name)[0] for name, each in inputs.items()}
        stages = attempt(_core.Executor("fused").stages, *form.arguments(feeds))
        if not isinstance(stages, Exception):
            features |= set(re.findall(r"^ *(?:%.*? = )?([\w.]+)", "\n".join([str(form.main), *stages.values()]), re.M))
            features |= set(re.findall(r"squares of \d", stages["fuse"]))
    return {"prim.bands" if feature == "bands" else feature for feature in features}


def test_the_programs_reach_every_primitive_dtype_and_layout():
    sources = "".join(path.read_text() for path in PRIMITIVES.glob("*.cpp"))
    primitives = set(re.findall(r'\{\.name = "([\w.]+)"', sources))
    assert set(OUT_OF_REACH) < primitives <= set(_core.ops)
    primitives |= {name for name, op in _core.ops.items() if op.is_primitive}
    unreached = primitives - set(OUT_OF_REACH) | {"squares of 2", "squares of 4", "empty", "0-d"}
    unreached |= {(dtype, form) for dtype in DTYPES for form in (*LAYOUTS, "unknown")}
    for spec in map(random_program, COVERING_SEEDS):
        for each in spec.inputs.values():
            unreached -= {(each.dtype, each.layout), (each.dtype, "unknown" * bool(each.unknown))}
            unreached -= {"empty" * (0 in each.shape), "0-d" * (each.shape == ())}
        unreached -= compiled_features(spec)
        if not unreached:
            break
    assert not unreached, sorted(map(str, unreached))
