"""`piragua bench`: a saved model's latency and memory, and where its time goes."""

import argparse
import resource
import statistics
import time
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from piragua import _core
from piragua.cli import models
from piragua.cli.graph import Graph, Op
from piragua.cli.printing import bytes_text, print_table, shape_text, tell, type_text


class _Step(NamedTuple):
    """`file` and `line` give the number of a kernel or of an op."""

    kind: str
    origin: str
    file: str
    line: int


def register(add_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_parser(
        "bench",
        help="time a saved model",
        description="Measure a saved model's latency and memory. Then run it again with each kernel timed, and "
        "list the slowest with the ops that they compute. A loop's own row holds its small kernels.",
    )
    models.add_model_argument(parser)
    models.add_feed_arguments(parser, "the sizes of an input, which is filled with random floats or with ones")
    parser.add_argument("--runs", type=models.positive, default=20, metavar="N", help="how many to time (default: 20)")
    parser.add_argument("--threads", type=models.positive, metavar="N", help="by default, all that the process may use")
    parser.add_argument("--kernels", type=_count, default=10, metavar="N|all", help="how many to list (default: 10)")
    parser.set_defaults(run=_run)


def _count(text: str) -> int | None:
    return None if text == "all" else 0 if text == "0" else models.positive(text)


def _milliseconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1e3


def _run(options: argparse.Namespace) -> None:
    if options.threads:
        _core.set_thread_count(options.threads)
    start = time.perf_counter()
    model = _core.Inspection(models.ModelFiles.find(options.model).read())
    loading = (time.perf_counter() - start) * 1e3
    weight_bytes = _core.counters()["bytes_in_use"]
    feeds = models.gather_feeds(options, model.predictor.inputs(), unknown="declared")

    def run() -> None:
        model.run(feeds)

    before = _core.counters()
    first = _milliseconds(run)
    compiled, loaded = (_core.counters()[name] - before[name] for name in ("kernels_compiled", "kernels_loaded"))
    run()
    _core.reset_peak_bytes()
    times = [_milliseconds(run) for _ in range(options.runs)]

    print_table("inputs", [(name, type_text(feed.dtype, feed.shape)) for name, feed in feeds.items()])
    latency = [
        (f"{statistics.median(times):.3f} ms", f"median of {options.runs} runs, with {_core.thread_count()} threads"),
        (f"{min(times):.3f} ms", "fastest"),
        (f"{max(times):.3f} ms", "slowest"),
        (f"{loading:.3f} ms", "loading"),
        (f"{first:.3f} ms", f"first run, with {compiled} kernels compiled and {loaded} read from the cache"),
    ]
    print_table("latency", latency, numbers=1)
    memory = [
        (bytes_text(weight_bytes), "weights"),
        (bytes_text(_core.counters()["peak_bytes"]), "all tensors, at the peak of a run"),
        (bytes_text(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024), "the process, at its peak"),
    ]
    print_table("memory", memory, numbers=1)
    if options.kernels != 0:
        spent, calls = _time_steps(run, options.runs)
        _print_steps(spent, calls, Graph(model, feeds), options.runs, options.kernels)


def _time_steps(run: Callable[[], None], runs: int) -> tuple[Counter[_Step], Counter[_Step]]:
    """The nanoseconds in each step, less those in the steps that it holds, and how often it was taken."""
    spent: Counter[_Step] = Counter()
    calls: Counter[_Step] = Counter()
    missed = 0
    _core.record_steps(True)
    try:
        for _ in range(runs):
            run()
            events, dropped = _core.take_recorded_steps()
            missed += dropped
            ended: list[tuple[int, int]] = []
            for kind, origin, start, end, _thread, file, line in events:
                step = _Step(kind, origin, file, line)
                spent[step] += end - start
                calls[step] += 1
                while kind in ("loop", "bands") and ended and ended[-1][0] >= start:
                    spent[step] -= ended.pop()[1]
                ended.append((start, end - start))
    finally:
        _core.record_steps(False)
    if missed:
        tell(f"{missed} steps were too many to time, and are left out")
    return spent, calls


def _call_text(op: Op) -> str:
    operands = ", ".join(shape_text(value.shape) for value in op.operands[:3]) + (", ..." if op.operands[3:] else "")
    return f"{op.name}({operands})" + (f" -> {shape_text(op.results[0].shape)}" if op.results else "")


def _describe(step: _Step, graph: Graph) -> tuple[str, str, str]:
    """What to add its time to, what it is, and the ops that it computes."""
    if step.kind == "kernel" and step.file == "kernel":
        kernel = graph.kernels[step.line]
        shown = [op for op in kernel.ops if op == kernel.main_op or op not in graph.constant_ops]
        ops = [_call_text(graph.ops[op]) if op == kernel.main_op else graph.ops[op].name for op in shown]
        main = graph.ops[kernel.main_op].name if kernel.main_op in graph.ops else step.origin
        kind, _, loops = kernel.heading.partition(" ")
        return main, f"{kind} {step.line}", f"{' + '.join(ops) or main}; {loops}"
    if step.kind == "bands":
        return "bands", "bands", "the batch in bands, of which those of one thread are listed"
    if step.kind == "loop":
        return "while", "loop", "while, with the kernels that it runs inline"
    op = graph.ops.get(step.line) if step.file == "op" else None
    return step.origin or step.kind, step.kind, _call_text(op) if op else step.origin


def _print_steps(spent: Counter[_Step], calls: Counter[_Step], graph: Graph, runs: int, count: int | None) -> None:
    total = spent.total() or 1

    def cost(nanoseconds: int, taken: int) -> tuple[str, str, str]:
        return f"{nanoseconds / runs / 1e6:.3f}", f"{nanoseconds / total:.1%}", f"{taken / runs:g}"

    described = {step: _describe(step, graph) for step in spent}
    spent_by_op: Counter[str] = Counter()
    calls_by_op: Counter[str] = Counter()
    for step, (op, _, _) in described.items():
        spent_by_op[op] += spent[step]
        calls_by_op[op] += calls[step]
    by_op = [(*cost(each, calls_by_op[op]), op) for op, each in spent_by_op.most_common(count)]
    print_table("time by each kernel's main op", [("ms", "share", "calls", "op"), *by_op], numbers=3)
    slowest = [(*cost(each, calls[step]), *described[step][1:]) for step, each in spent.most_common(count)]
    heading = f"the {len(slowest)} slowest of {len(spent)} steps"
    print_table(heading, [("ms", "share", "calls", "step", "ops"), *slowest], numbers=3)
