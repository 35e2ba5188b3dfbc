"""A workload on a device: each of our modes against the CPU's result, then interleaved rounds with the peers."""

import contextlib
import math
import os
import select
import sys
import time

from benchmarks import race, speed
from benchmarks.contenders import Contender
from benchmarks.runner import Job, Runner, WorkerError, run_worker
from benchmarks.sizes import Sizing
from benchmarks.speed import Row

TARGETS = {
    "loop_grad": 2.0,
    "mlp_train": 1.0,
    "lstm_train": 1.0,
    "conv_train": 1.0,
    "transformer_train": 1.0,
    "pinn_train": 1.0,
    "adamw_step": 1.0,
    "act_chain": 1.0,
}
PEERS = ("torch", "jax")
VARIANTS = {
    "piragua": ["static", "to_static", "eager"],
    "torch": ["eager", "compile", "compile.graphs"],
    "jax": ["jit", "jit.forward"],
}
REFERENCE = Contender("piragua", "static")
PEER_TOLERANCE = 2e-2
"""TF32 has ten bits of fraction."""


def field_of(workload: str, frameworks: list[str], device: str) -> list[Contender]:
    field = [Contender(framework, variant) for framework in frameworks for variant in VARIANTS[framework]]
    return [each for each in field if each.runs(workload) and ("graphs" not in each.variant or "gpu:" in device)]


def launch(job: Job, python: str, device: str) -> contextlib.AbstractContextManager[Runner]:
    # JAX would take most of the GPU's memory at once.
    variables = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    if python != sys.executable:
        variables.pop("PYTHONPATH", None)
    return run_worker(job, [python, "-m", "benchmarks.device.worker", *job.arguments, device], variables)


def await_result(runner: Runner, deadline: float) -> float:
    if not select.select([runner], [], [], max(deadline - time.monotonic(), 0))[0]:
        raise WorkerError(f"{runner.job.contender.name} was not ready in time")
    return runner.await_start().result


def run_race(workload: str, device: str, pythons: dict[str, str], rounds: int, sizing: Sizing, limit: int) -> race.Race:
    deadline, ready, failures = time.monotonic() + limit, [], {}
    with contextlib.ExitStack() as stack:
        reference = stack.enter_context(launch(Job(workload, REFERENCE, sizing), pythons["piragua"], "cpu"))
        runners = []
        for contender in field_of(workload, list(pythons), device):
            own = stack.enter_context(contextlib.ExitStack())
            job = Job(workload, contender, sizing)
            runners.append((own.enter_context(launch(job, pythons[contender.framework], device)), own))
        expected = await_result(reference, deadline)
        for runner, own in runners:
            contender = runner.job.contender
            try:
                result = await_result(runner, deadline)
                if not math.isclose(result, expected, rel_tol=race.TOLERANCE if contender.is_ours else PEER_TOLERANCE):
                    raise WorkerError(f"{contender.name} gives {result:.7g}, but the CPU gives {expected:.7g}")
                ready.append(runner)
            except WorkerError as error:
                if contender.is_ours:
                    raise
                failures[contender.name] = str(error)
                own.close()
        return race.Race(*race.take_rounds(ready, rounds, with_heats=False, with_peak=False), failures)


def measure(workload: str, device: str, pythons: dict[str, str], rounds: int, sizing: Sizing, limit: int) -> Row:
    try:
        finished = run_race(workload, device, pythons, rounds, sizing, limit)
    except WorkerError as error:
        return {"name": workload, "error": str(error)}
    print(speed.entry_table(workload, finished.entries))
    for output in finished.failures.values():
        summary, *lines = output.strip().splitlines()
        print(f"  left out: {summary}", *lines[-speed.FAILURE_LINES :], sep="\n    ")
    row: Row = {
        "name": workload,
        "error": None,
        "results": {entry.contender.name: entry.start.result for entry in finished.entries},
        "times_us": {entry.contender.name: entry.median_us for entry in finished.entries if entry.rounds_us},
        "failing": finished.failures,
    }
    if summary := speed.summarise(workload, finished, TARGETS[workload]):
        row |= {key: summary[key] for key in ("best_peer", "ratio", "target", "met")}
        caveat = ", the best peer that was not left out" if finished.failures else ""
        print(f"  {row['ratio']:.2f} times as fast as {row['best_peer']}{caveat}; the target is {row['target']}")
    print(flush=True)
    return row
