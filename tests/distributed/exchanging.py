"""What the ranks of test_collectives.py run: the checks that are named on the command line, one after another."""

import datetime
import os
import signal
import sys
import threading

import numpy as np
import pytest
from jobs import wait_until

import piragua as paddle
from piragua import _core, static
from piragua import distributed as dist
from piragua.distributed import differentiable
from piragua.distributed.gradients import GradientExchange, mean_gradients

RANK, SIZE = dist.get_rank(), dist.get_world_size()
RANKS, LAST = range(SIZE), SIZE - 1
Op = dist.ReduceOp
REDUCTIONS = {Op.SUM: np.sum, Op.MAX: np.max, Op.MIN: np.min, Op.PROD: np.prod, Op.AVG: np.mean}


def everyones(*shape, seed=0):
    """Every rank draws the data of all, so each knows what to expect."""
    return np.random.default_rng(seed).uniform(0.5, 2, (SIZE, *shape)).astype("float32")


def own(data, stop_gradient=True):
    return paddle.to_tensor(data[RANK], stop_gradient=stop_gradient)


def close(actual, expected):
    actual = np.array([np.array(each) for each in actual]) if isinstance(actual, list) else np.array(actual)
    assert actual.shape == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=2e-5, atol=1e-6)


def counted(function):
    before = _core.distributed_counters()
    function()
    return {name: count - before[name] for name, count in _core.distributed_counters().items()}


def values():
    data, parts = everyones(2, 3), everyones(SIZE, 2, 3)
    data[LAST, 0, 0] = np.nan
    for op, reference in REDUCTIONS.items():
        dist.all_reduce(x := own(data), op)
        close(x, reference(data, 0))
    for op in (Op.SUM, Op.MAX):
        dist.reduce(x := own(data), LAST, op)
        close(x, REDUCTIONS[op](data, 0) if RANK == LAST else data[RANK])
        dist.reduce_scatter(x, list(own(parts)), op)
        close(x, REDUCTIONS[op](parts, 0)[RANK])
    dist.broadcast(x := own(data).T, LAST)
    close(x, data[LAST].T)
    dist.all_gather(gathered := [], own(data))
    close(gathered, data)
    dist.all_gather(x := paddle.zeros([SIZE * 2, 3]), own(data))
    close(x, np.concatenate(data))
    dist.gather(own(data), gathered := [], LAST)
    close(gathered, data if RANK == LAST else [])
    dist.scatter(x := paddle.zeros([2, 3]), list(own(parts)) if RANK == LAST else None, LAST)
    close(x, parts[LAST, RANK])
    dist.alltoall(gathered := [], list(own(parts)))
    close(gathered, parts[:, RANK])
    dist.all_reduce(x := paddle.zeros([0, 3]))
    assert x.shape == [0, 3]
    paddle.set_flags({"FLAGS_enable_cpu_amp": True})
    with paddle.amp.auto_cast(level="O2", dtype="bfloat16"):
        assert differentiable.all_reduce(own(data)).dtype == paddle.float32
    dist.barrier()


def dtypes():
    for dtype in "bool uint8 int8 int16 int32 int64 float16 bfloat16 float64 complex64".split():
        x = paddle.to_tensor([0, RANK, 40]).astype(dtype)
        total, gathered = differentiable.all_reduce(x), differentiable.all_gather(x)
        assert total.dtype == gathered.dtype == x.dtype
        assert total.tolist() == paddle.to_tensor([0, sum(RANKS), 40 * SIZE]).astype(dtype).tolist()
        assert gathered.tolist() == paddle.to_tensor([[0, rank, 40] for rank in RANKS]).astype(dtype).tolist()
    assert differentiable.all_reduce(paddle.to_tensor(2**62 + RANK), Op.MAX).item() == 2**62 + LAST


def objects():
    dist.all_gather_object(gathered := [], {"text": "a" * RANK})
    assert gathered == [{"text": "a" * rank} for rank in RANKS]
    dist.broadcast_object_list(shared := [RANK, None], LAST)
    assert shared == [LAST, None]
    dist.scatter_object_list(mine := [], list(map(str, RANKS)) if RANK == 0 else None)
    assert mine == [str(RANK)]


def messages():
    # Too large for MPI to buffer, so a send that waited for its receiver would hang here.
    data, before, after = everyones(300_000), (RANK - 1) % SIZE, (RANK + 1) % SIZE
    dist.send(own(data), after)
    dist.recv(x := paddle.zeros([300_000]), before)
    close(x, data[before])
    first, second = paddle.zeros([]), paddle.zeros([])
    tasks = [dist.irecv(first, before), dist.irecv(second, before)]
    for number in (1.0, 2.0):
        dist.isend(paddle.to_tensor(number + RANK), after).wait()
    tasks[1].wait()
    assert (first.item(), second.item()) == (1 + before, 2 + before)


def groups():
    group = dist.new_group([LAST, 0])
    assert (group.ranks, group.rank) == ([0, LAST], {0: 0, LAST: 1}.get(RANK, -1))
    assert dist.get_group(group.id) is group
    dist.all_reduce(x := paddle.to_tensor(RANK + 1.0), group=group)
    assert x.item() == (SIZE + 1 if group.is_member() else RANK + 1)
    dist.broadcast(x := paddle.to_tensor(RANK + 1.0), LAST, group)
    assert x.item() == (SIZE if group.is_member() else RANK + 1)
    dist.destroy_process_group(group)
    with pytest.raises(RuntimeError, match="was destroyed"):
        dist.barrier(group)
    with pytest.raises(ValueError, match=f"no rank {SIZE}"):
        dist.new_group([0, SIZE])


def gradients():
    """Each collective, beside the same function of all the ranks' data in one process."""
    before, after = (RANK - 1) % SIZE, (RANK + 1) % SIZE
    is_last = paddle.to_tensor(np.arange(SIZE) == LAST).astype("float32").reshape([-1, 1, 1])
    cases = [
        (differentiable.all_reduce, lambda x: [x.sum(0)] * SIZE),
        (lambda x: differentiable.all_reduce(x, Op.MIN), lambda x: [x.min(0)] * SIZE),
        (lambda x: differentiable.all_reduce(x, Op.PROD), lambda x: [x.prod(0)] * SIZE),
        (lambda x: differentiable.reduce(x, LAST, Op.AVG), lambda x: x.mean(0) * is_last),
        (differentiable.reduce_scatter, lambda x: x.sum(0)),
        (differentiable.all_gather, lambda x: [x] * SIZE),
        (lambda x: differentiable.broadcast(x, LAST), lambda x: [x[LAST]] * SIZE),
        (lambda x: differentiable.scatter(x, LAST), lambda x: x[LAST]),
    ]
    data = everyones(SIZE, 2)
    for collective, reference in cases:
        found = []
        for x, function in ((own(data, False), collective), (paddle.to_tensor(data, stop_gradient=False), reference)):
            results = [function(x)] if function is collective else function(x)
            ranks = [RANK] if function is collective else RANKS
            target = sum((y * y).sum() * (rank + 1) for rank, y in zip(ranks, results, strict=True))
            (first,) = paddle.grad(target, x, create_graph=True)
            found.append((first, *paddle.grad((first * first).sum(), x)))
        for actual, expected in zip(*found, strict=True):
            close(actual, expected.numpy()[RANK])

    x = own(data, False)
    (differentiable.send(x, after) + (differentiable.recv(x, before) * (RANK + 1)).sum()).backward()
    close(x.grad, np.full((SIZE, 2), after + 1))


def compiled():
    """No collective is dropped, merged, hoisted or repeated."""

    @paddle.jit.to_static(full_graph=True)
    def step(x, trips):
        differentiable.all_gather(x)
        total = differentiable.all_reduce(x) + differentiable.all_reduce(x)
        for _ in range(trips):
            dist.barrier()
            total = total * differentiable.all_reduce(x, Op.AVG)
        return total.sum()

    data = everyones(3)
    x, results = own(data, False), []
    assert counted(lambda: results.append(step(x, paddle.to_tensor(2))))["collectives"] == 7
    close(results[0], (2 * SIZE * data.mean(0) ** 3).sum())
    backward = counted(results[0].backward)
    assert (backward["collectives"], backward["collectives_replayed"]) == (4, 7)
    close(x.grad, 6 * SIZE * data.mean(0) ** 2)

    @paddle.jit.to_static(full_graph=True)
    def in_place(x):
        dist.all_reduce(x)
        dist.send(x + RANK, (RANK + 1) % SIZE)
        dist.recv(x, (RANK - 1) % SIZE)

    in_place(x := own(data))
    close(x, data.sum(0) + (RANK - 1) % SIZE)

    def reported(x):
        dist.all_reduce(loss := (x * x).sum())
        return loss / SIZE

    # As in Paddle, the gradient is the rank's own.
    for function in (reported, paddle.jit.to_static(reported, full_graph=True)):
        (loss := function(x := own(data, False))).backward()
        close(loss, (data**2).sum() / SIZE)
        close(x.grad, 2 * data[RANK] / SIZE)

    with paddle.pir_utils.IrGuard(), static.program_guard(program := static.Program()):
        x = static.data("x", [-1])
        x.stop_gradient = False
        dist.all_reduce(y := x * x)
        dist.barrier()
        (gradient,) = static.gradients(y.sum(), x)
        run = lambda: results.append(static.Executor().run(program, {"x": data[RANK]}, [y, gradient]))  # noqa: E731
        assert counted(run)["collectives"] == 3
    close(results[-1], [(data**2).sum(0), 2 * SIZE * data[RANK]])


def wrong_guesses():
    """Only the last rank's loop passes its memory budget, so only that rank runs its step again."""
    with paddle.pir_utils.IrGuard(), static.program_guard(program := static.Program()):
        x, trips = static.data("x", [64]), static.data("trips", [], "int64")
        x.stop_gradient = False
        start = paddle.zeros([], "int64"), differentiable.all_reduce(x, Op.AVG)
        _, y = static.nn.while_loop(lambda i, _: i < trips, lambda i, y: (i + 1, y.sin()), start, memory_budget=4096)
        means, _ = mean_gradients(static.gradients(y.sum(), x))
        data, lengths, results = everyones(64), [2] * LAST + [200], []
        feeds = {"x": data[RANK], "trips": np.array(lengths[RANK])}
        counts = counted(lambda: results.extend(static.Executor().run(program, feeds, means)))
    assert (counts["collectives"], counts["collectives_replayed"]) == (3, RANK == LAST)
    slopes = []
    for length in lengths:
        y, slope = data.mean(0, "float64"), 1
        for _ in range(length):
            y, slope = np.sin(y), slope * np.cos(y)
        slopes.append(slope)
    close(results[0], np.mean(slopes, 0))


def bands():
    """Only the first rank's batch is large enough to run in bands, which must leave its collectives in order."""
    x_data = everyones(2048, 128)
    batches = [x_data[0], *x_data[1:, :2]]
    w_data = everyones(128, 128)[0] / 256
    with paddle.pir_utils.IrGuard(), static.program_guard(program := static.Program()):
        y, w = static.data("x", batches[RANK].shape), static.data("w", [128, 128])
        w.stop_gradient = False
        for _ in range(3):
            y = (y @ w).tanh()
        loss = y.mean()
        fetches = [differentiable.all_reduce(loss), differentiable.all_gather(w)]
        fetches += mean_gradients(static.gradients(loss, w))[0]
        feeds = {"x": batches[RANK], "w": w_data}
        stages = _core.Executor().stages(program, feeds, fetches, static.global_scope())
        assert ("bands of" in stages["fuse"]) == (RANK == 0)
        total, _, mean = static.Executor().run(program, feeds, fetches)
    w = paddle.to_tensor(w_data, stop_gradient=False)
    loss = sum((((paddle.to_tensor(x) @ w).tanh() @ w).tanh() @ w).tanh().mean() for x in batches)
    close(total, loss.item())
    close(mean, paddle.grad(loss, w)[0].numpy() / SIZE)


def late_gradients():
    """A bucket waits for what a custom function's own pass adds, and for a parameter's hook."""
    weights = [paddle.to_tensor([1.0], stop_gradient=False) for _ in range(3)]
    weights[0].register_hook(lambda gradient: gradient * 10)

    class Nested(paddle.autograd.PyLayer):
        @staticmethod
        def forward(_, x):
            return x + 0

        @staticmethod
        def backward(_, gradient):
            with paddle.enable_grad():
                (weights[2] * 100 * RANK).backward()
            return gradient

    exchange = GradientExchange(weights, bucket_mb=1e-6, last_bucket_mb=1e-6)
    exchange.expect()
    (Nested.apply(weights[0] * 2 * (RANK + 1)) * weights[1] * weights[2]).backward()
    exchange.finish()
    close([each.grad for each in weights], [[10 * (SIZE + 1)], [SIZE + 1], [SIZE + 1 + 50 * LAST]])


def buckets():
    paddle.seed(1)
    layers = [paddle.nn.Linear(32, 32, bias_attr=False) for _ in range(4)]
    weights, data = [each.weight for each in layers], everyones(5, 32)
    sizes = {"bucket_mb": 1 / 256, "last_bucket_mb": 1 / 256}
    started = []

    def loss_of(x, watches=False):
        for layer in layers:
            x = layer(x).tanh()
            if watches:
                x.register_hook(lambda _: started.append(_core.distributed_counters()["buckets_started"]))
        return x.mean()

    expected = paddle.grad(loss_of(paddle.to_tensor(data)), weights)

    def eager_step():
        exchange = GradientExchange(weights, **sizes)
        exchange.expect()
        loss_of(own(data), True).backward()
        assert exchange.was_reached
        assert exchange.finish() == []
        assert list(np.diff(started[-4:])) == [1, 1, 1]

    @paddle.jit.to_static(full_graph=True)
    def compiled_step(x):
        loss_of(x).backward()
        for weight, mean in zip(weights, mean_gradients([each.grad for each in weights], **sizes)[0], strict=True):
            weight.grad = mean

    # In the last round, one rank is eager and the others are compiled.
    for is_eager in (True, False, RANK == 0):
        counts = counted(eager_step if is_eager else lambda: compiled_step(own(data)))
        assert counts["buckets_started"] == 4
        assert counts["buckets_started_early"] >= 3
        close([each.grad for each in weights], np.stack(expected))
        for weight in weights:
            weight.clear_gradient(False)

    # One gradient is accumulated, one is on the first rank alone, and one is nowhere.
    exchange = GradientExchange(weights[:3])
    weights[0].sum().backward()
    exchange.expect()
    (weights[0].sum() * RANK + (weights[1].sum() if RANK == 0 else 0)).backward()
    assert exchange.finish() == ([2] if RANK == 0 else [1, 2])
    close([each.grad for each in weights[:2]], np.ones((2, 32, 32)) * [[[1 + LAST / 2]], [[1 / SIZE]]])
    assert weights[2].grad is None


def overlap():
    """The first rank stays in its backward pass until the last has the mean, so its bucket moves in the background."""
    dist.all_gather_object(processes := [], os.getpid())
    has_mean = threading.Event()
    signal.signal(signal.SIGUSR1, lambda *_: has_mean.set())
    dist.barrier()
    weight = paddle.zeros([1_000_000])
    weight.stop_gradient = False
    x = paddle.to_tensor(1.0, stop_gradient=False) * RANK
    if RANK == 0:
        x.register_hook(lambda _: wait_until(has_mean.is_set))
    exchange = GradientExchange([weight])
    exchange.expect()
    (x * weight).sum().backward()
    exchange.finish()
    if RANK == LAST:
        os.kill(processes[0], signal.SIGUSR1)
    assert weight.grad.min() == weight.grad.max() == LAST / 2


def disagreements():
    is_odd = RANK == LAST
    x = paddle.ones([2, 3])
    attempts = {
        r"float32\[2, 3\]; rank \d reached all_reduce \(sum\) of float32\[3, 2\]": lambda: dist.all_reduce(x.T),
        r"reached all_reduce \(sum\) of float16": lambda: dist.all_reduce(x.astype("float16")),
        r"reached all_reduce \(max\)": lambda: dist.all_reduce(x, Op.MAX),
        "reached broadcast from rank 0": lambda: dist.broadcast(x, 0),
        "reached barrier": dist.barrier,
        r"reached new_group\(\[0\]\)": lambda: dist.new_group([0]),
    }
    for problem, attempt in attempts.items():
        with pytest.raises(RuntimeError, match=f"the ranks disagree: .*{problem}"):
            attempt() if is_odd else dist.all_reduce(x)
        close(x, np.ones((2, 3)))
    with pytest.raises(RuntimeError, match="the ranks disagree: .*the mean of gradients 0 to 0"):
        mean_gradients([x.T if is_odd else x])
    if RANK == 0:
        dist.send(x.T, LAST)
    if is_odd:
        with pytest.raises(RuntimeError, match=r"rank 0 sent float32\[3, 2\]; rank \d expects float32\[2, 3\]"):
            dist.recv(x, 0)
    dist.all_reduce(x)
    close(x, np.full((2, 3), SIZE))


def forks():
    if (child := os.fork()) == 0:
        try:
            dist.barrier()
        except RuntimeError as error:
            os._exit(0 if "a forked process" in str(error) else 1)
        os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    dist.barrier()


def early_end():
    if RANK != LAST:
        for attempt in (dist.barrier, lambda: mean_gradients([paddle.ones([2])])):
            with pytest.raises(RuntimeError, match=f"rank {LAST} reached the end of its program"):
                attempt()


def waits_in_vain():
    """The first rank gives up twice: at a time-out, and at a signal from a thread, which needs the GIL to send it."""
    hasty, patient = dist.new_group(timeout=datetime.timedelta(seconds=0.2)), dist.new_group()
    x = paddle.ones([2])
    dist.all_reduce(x, group=patient)
    if RANK == 0:
        with pytest.raises(RuntimeError, match=r"rank 0 timed out after 0.2 s of waiting at all_reduce \(sum\)"):
            dist.all_reduce(x, group=hasty)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            dist.all_reduce(x, group=patient)
        close(x, [SIZE, SIZE])
        for group, reason in ((hasty, "timed out"), (patient, "was interrupted")):
            with pytest.raises(RuntimeError, match=f"out of step, since a collective {reason}"):
                dist.barrier(group)
    dist.barrier()


def devices():
    """PIRAGUA_DEVICE puts all the tensors on one, whose plug-in has collectives if the mock is asked for them."""
    has_collectives = os.environ.get("PIRAGUA_MOCK_FAULT") == "peers"
    assert not differentiable.all_reduce(paddle.ones([2])).place.is_cpu_place()
    assert (counted(values)["collectives_on_devices"] > 10) == has_collectives
    weight = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    exchange = GradientExchange([weight])
    (weight * RANK).sum().backward()
    assert counted(exchange.finish)["collectives_on_devices"] == has_collectives
    assert weight.grad.place == weight.place
    close(weight.grad, [LAST / 2] * 2)
    close(mean_gradients([weight.detach() * RANK])[0], [[LAST / 2, LAST]])


if __name__ == "__main__":
    dist.init_parallel_env()
    for name in sys.argv[1:]:
        globals()[name]()
        os.write(1, f"rank {RANK} passed {name}\n".encode())
