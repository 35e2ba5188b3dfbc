"""python -m benchmarks.device.worker WORKLOAD FRAMEWORK VARIANT SIZING DEVICE: `benchmarks.worker`, on a device."""

import functools
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

from benchmarks import workloads
from benchmarks.case import Case
from benchmarks.sizes import Sizing
from benchmarks.worker import UPDATES_BEFORE_CHECK, Start, peak_mb, seconds_per_call, take_turn


def waited_for(case: Case, synchronize: Callable[[], Any]) -> Case:
    def step() -> Any:
        result = case.step()
        synchronize()
        return result

    return case._replace(step=step)


def on_piragua(name: str, variant: str, workload: workloads.Workload, device: str) -> Case:
    import piragua

    piragua.alias_paddle()
    piragua.set_device(device)
    from benchmarks import on_paddle

    return waited_for(on_paddle.prepare(name, variant, workload), piragua.device.synchronize)


def on_torch(name: str, variant: str, workload: workloads.Workload, device: str) -> Case:
    import torch

    from benchmarks import on_torch

    if not device.startswith("gpu:"):
        return on_torch.prepare(name, variant, workload)
    place = torch.device(device.replace("gpu", "cuda"))
    torch.cuda.set_device(place)
    torch.backends.cudnn.benchmark = True
    jit = {
        "eager": on_torch.eager,
        "compile": torch.compile,
        "compile.graphs": functools.partial(torch.compile, mode="reduce-overhead"),
    }[variant]
    with place:  # only while building, since a default device slows every eager op
        parameters = {key: on_torch.tensor(array).to(place) for key, array in workload.parameters.items()}
        inputs = [on_torch.tensor(array).to(place) for array in workload.inputs]
        case = getattr(on_torch, name)(jit, parameters, *inputs, **workload.settings)
    return waited_for(case, torch.cuda.synchronize)


def on_jax(name: str, variant: str, workload: workloads.Workload, device: str) -> Case:
    import jax

    from benchmarks import on_jax

    kind, index = device.split(":")
    if kind == "gpu":
        jax.config.update("jax_default_device", jax.devices("gpu")[int(index)])
    else:
        jax.config.update("jax_platforms", "cpu")
    return on_jax.prepare(name, variant, workload)


def main(name: str, framework: str, variant: str, sizing: str, device: str) -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    workload, loaded_mb = workloads.load(name, Sizing(*json.loads(sizing))), peak_mb()
    began = time.perf_counter()
    case = {"piragua": on_piragua, "torch": on_torch, "jax": on_jax}[framework](name, variant, workload, device)
    set_up_s, first_call_s = time.perf_counter() - began, seconds_per_call(case.step)
    seconds_per_call(case.step, UPDATES_BEFORE_CHECK - 1)
    started = Start(case.check(case.step()), workload.multiply_adds, set_up_s, first_call_s, loaded_mb, peak_mb())
    print(json.dumps(started), file=answers, flush=True)
    for line in sys.stdin:
        print(json.dumps(take_turn(case, float(line))), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
