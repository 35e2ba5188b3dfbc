"""python -m benchmarks.device.source WORKLOAD...: prints the CUDA source of their static programs. It needs no GPU."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import piragua
from benchmarks import workloads
from piragua import _core, static
from piragua.cli.models import ModelFiles
from piragua.framework.program import notes_of


def lower_program(name: str) -> None:
    from benchmarks import on_paddle

    def lower_instead(feed: dict[str, np.ndarray], fetches: list[Any], return_numpy: bool) -> Callable[[], Any]:
        step = run_program(feed, fetches, return_numpy)
        program, scope = static.default_main_program(), static.global_scope()
        for prepare in notes_of(program).before_run:
            prepare(scope)
        _core.Executor().stages(program, feed, fetches, scope)
        return step

    run_program, on_paddle.run_program = on_paddle.run_program, lower_instead
    with static.program_guard(static.Program(), static.Program()), static.scope_guard(static.Scope()):
        on_paddle.prepare(name, "static", workloads.load(name))
    on_paddle.run_program = run_program


def lower_model(name: str) -> None:
    workload = workloads.load(name)
    model = _core.Inspection(ModelFiles.find(str(workload.settings["folder"])).read())
    model.stages({model.predictor.inputs()[0][0]: _core.from_numpy(workload.inputs[0])})


def main(names: list[str]) -> None:
    piragua.alias_paddle()
    piragua.set_device("cpu")
    kernels = _core.KernelCollection()
    for name in names:
        kernels.gather(lambda name=name: lower_model(name) if name in workloads.SAVED_MODELS else lower_program(name))
    print(kernels.cuda_source())


if __name__ == "__main__":
    main(sys.argv[1:])
