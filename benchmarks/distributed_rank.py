"""python -m benchmarks.distributed_rank SOCKET FRAMEWORK VARIANT SIZING: one single-threaded rank of transformer_train.

Over the socket it sends its start as one line of JSON. Then each line that it reads is a number of steps, and its
answer is their median time in microseconds.
"""

import json
import os
import socket
import statistics
import sys
from typing import Any

from benchmarks import workloads
from benchmarks.case import Case
from benchmarks.sizes import Sizing
from benchmarks.worker import UPDATES_BEFORE_CHECK, seconds_per_call

WORKLOAD = "transformer_train"


def on_piragua(variant: str, workload: workloads.Workload) -> Case:
    import piragua as paddle

    paddle.alias_paddle()
    from benchmarks import on_paddle

    paddle.distributed.init_parallel_env()
    blocks = (on_paddle.TransformerBlock(workload.parameters, i, **workload.settings) for i in range(2))
    network = paddle.DataParallel(paddle.nn.Sequential(*blocks))
    case = on_paddle.train(network, *workload.inputs, paddle.nn.functional.mse_loss)
    return case._replace(step=paddle.jit.to_static(case.step, full_graph=True)) if variant == "to_static" else case


def on_pytorch(variant: str, workload: workloads.Workload, rank: int, size: int, meeting_file: str) -> Case:
    import torch

    from benchmarks import on_torch

    torch.set_flush_denormal(True)
    torch.set_num_threads(1)
    parameters = {key: torch.nn.Parameter(on_torch.tensor(array)) for key, array in workload.parameters.items()}

    class Loss(torch.nn.Module):
        def __init__(self, function: Any) -> None:
            super().__init__()
            self.weights, self.function = torch.nn.ParameterList(parameters.values()), function

        def forward(self) -> Any:
            return self.function()

    def wrapped(function: Any) -> Any:
        module: Any = Loss(function)
        if size > 1:
            torch.distributed.init_process_group("gloo", f"file://{meeting_file}", rank=rank, world_size=size)
            module = torch.nn.parallel.DistributedDataParallel(module, gradient_as_bucket_view=True)
        return torch.compile(module) if variant == "compile" else module

    return on_torch.transformer_train(wrapped, parameters, *map(on_torch.tensor, workload.inputs), **workload.settings)


def main(address: str, framework: str, variant: str, sizing: str) -> None:
    rank, size = int(os.environ.get("PMI_RANK", "0")), int(os.environ.get("PMI_SIZE", "1"))
    cpus = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cpus[rank % len(cpus)]])
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(address)
    workload = workloads.load(WORKLOAD, Sizing(*json.loads(sizing)))
    if framework == "piragua":
        case, counters = on_piragua(variant, workload), sys.modules["piragua._core"].distributed_counters
    else:
        case, counters = on_pytorch(variant, workload, rank, size, f"{address}.meeting"), dict
    seconds_per_call(case.step, UPDATES_BEFORE_CHECK)
    before, result = counters(), case.check(case.step())
    start = {"result": result} | {name: count - before[name] for name, count in counters().items()}
    with connection.makefile("rw") as channel:
        print(json.dumps(start), file=channel, flush=True)
        for line in channel:
            # The first step brings the ranks together, and warms the caches.
            seconds = [seconds_per_call(case.step) for _ in range(1 + int(line))][1:]
            print(json.dumps(statistics.median(seconds) * 1e6), file=channel, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
