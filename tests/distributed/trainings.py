"""trainings.py FOLDER [NAME...]: trains in several ways on batches that the ranks divide, however many there are.

Each rank writes its results to FOLDER/RANKS.RANK.npz. They must be the same on all ranks, and as in one process.
"""

import contextlib
import copy
import functools
import sys
from pathlib import Path

import numpy as np

import piragua as paddle
from piragua import _core, nn
from piragua import distributed as dist
from piragua.distributed import fleet
from piragua.nn import functional as F

STEPS, PARTS, ROWS, WIDTH = 50, 4, 3, 5
RANK, RANKS = dist.get_rank(), dist.get_world_size()
OWN_PARTS = range(RANK * PARTS // RANKS, (RANK + 1) * PARTS // RANKS)
TRAININGS = {}


def training(*variants):
    def register(function):
        for variant in variants:
            TRAININGS[f"{function.__name__} {variant}"] = functools.partial(function, variant)

    return register


def part_of(step, part):
    x = np.random.default_rng([step, part]).standard_normal((ROWS, WIDTH), np.float32) + part
    return x, np.sin(x[:, :2])


def own_batch(step):
    return [np.concatenate(arrays) for arrays in zip(*(part_of(step, part) for part in OWN_PARTS), strict=True)]


def adamw(parameters=None):
    return paddle.optimizer.AdamW(0.01, parameters=parameters, weight_decay=0.1, grad_clip=nn.ClipGradByGlobalNorm(0.5))


def normalizing_network():
    return nn.Sequential(nn.Linear(WIDTH, 7, bias_attr=False), nn.SyncBatchNorm(7), nn.Tanh(), nn.Linear(7, 2))


def compiled_if(variant, step):
    return paddle.jit.to_static(step, full_graph=True) if "compiled" in variant else step


def update(optimizer):
    optimizer.step()
    optimizer.clear_grad(set_to_zero=False)


def results(model, losses):
    everyones = []
    dist.all_gather_object(everyones, [float(loss) for loss in losses])
    arrays = {
        name: np.array(each.get_value() if isinstance(each, _core.Value) else each)
        for name, each in model.state_dict().items()
    }
    return arrays | {"losses": np.mean(everyones, 0)}


def sharding_strategy(degree=RANKS):
    strategy = fleet.DistributedStrategy()
    strategy.hybrid_configs = {"dp_degree": RANKS // degree, "sharding_degree": degree}
    return strategy


def plain_step(model, optimizer):
    def step(x, y):
        loss = F.mse_loss(model(x), y)
        loss.backward()
        update(optimizer)
        return loss

    return step


@training("eager", "compiled", "eager sharded", "compiled sharded")
def normalized(variant):
    model = paddle.DataParallel(normalizing_network(), comm_buffer_size=1e-4, last_comm_buffer_size=1e-4)
    optimizer = adamw(model.parameters())
    if "sharded" in variant:
        degree = RANKS if "compiled" in variant else min(RANKS, 2)
        optimizer = fleet.distributed_optimizer(optimizer, sharding_strategy(degree))
    step = compiled_if(variant, plain_step(model, optimizer))
    losses = [step(*map(paddle.to_tensor, own_batch(0)))]
    compiled, before = _core.counters()["programs_compiled"], _core.distributed_counters()
    losses += [step(*map(paddle.to_tensor, own_batch(number))) for number in range(1, STEPS)]
    if "compiled" in variant:
        assert (step.trace_count, _core.counters()["programs_compiled"]) == (1, compiled)
    if RANKS > 1:
        assert _core.distributed_counters()["buckets_started_early"] >= before["buckets_started_early"] + STEPS - 1
    if "sharded" in variant and degree > 1:
        assert optimizer._get_accumulator("moment1", model.parameters()[0]).shape == [-(-WIDTH * 7 // degree)]
    return results(model, losses) | {name: np.array(each) for name, each in optimizer.state_dict().items()}


@training("plain", "sharded")
def program(variant):
    main, startup, executor = paddle.static.Program(), paddle.static.Program(), paddle.static.Executor()
    paddle.enable_static()
    with paddle.static.program_guard(main, startup), paddle.static.scope_guard(paddle.static.Scope()):
        network = normalizing_network()
        x, y = paddle.static.data("x", [-1, WIDTH]), paddle.static.data("y", [-1, 2])
        loss = F.mse_loss(network(x), y)
        optimizer = fleet.distributed_optimizer(adamw(), sharding_strategy() if variant == "sharded" else None)
        optimizer.minimize(loss)
        executor.run(startup)
        losses = [executor.run(main, dict(zip("xy", own_batch(n), strict=True)), [loss])[0] for n in range(STEPS)]
        state = optimizer.state_dict()
        optimizer.set_state_dict(state)
        found = results(network, losses) | {name: np.array(each) for name, each in state.items()}
    paddle.disable_static()
    return found


class Repeating(nn.Layer):
    def __init__(self):
        super().__init__()
        self.cell, self.head = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 2)

    def forward(self, h, trips):
        done = paddle.zeros([], "int64")
        while done < trips:
            h, done = paddle.tanh(self.cell(h)), done + 1
        return self.head(h)


@training("eager", "compiled")
def loops(variant):
    """No two parts take as many trips, and in most steps one takes none."""
    model = paddle.DataParallel(Repeating())
    optimizer = adamw(model.parameters())

    def step(parts):
        loss = sum(F.mse_loss(model(x, trips), y) for x, y, trips in parts) / len(parts)
        loss.backward()
        update(optimizer)
        return loss

    def parts_of(number):
        return [[*map(paddle.to_tensor, (*part_of(number, part), (number + 2 * part) % 5))] for part in OWN_PARTS]

    step = compiled_if(variant, step)
    return results(model, [step(parts_of(number)) for number in range(STEPS)])


@training("eager", "compiled", "by hand", "compiled forward")
def accumulated(variant):
    """The ranks add up different numbers of gradients before they exchange them."""
    model = paddle.DataParallel(nn.Linear(WIDTH, 2))
    optimizer, forward = adamw(model.parameters()), compiled_if(variant, lambda x: model(x))

    def add_gradient(x, y, is_last):
        with contextlib.nullcontext() if is_last else model.no_sync():
            loss = F.mse_loss(forward(x), y) / len(OWN_PARTS)
            loss.backward()
        return loss

    add_gradient = add_gradient if "forward" in variant else compiled_if(variant, add_gradient)
    losses, before = [], _core.distributed_counters()["buckets_started"]
    for number in range(STEPS):
        pieces = [part_of(number + repeat, part) for part in OWN_PARTS for repeat in range(1 + part % 3)]
        lasts = [False] * (len(pieces) - 1) + [variant != "by hand"]
        added = (add_gradient(*map(paddle.to_tensor, piece), last) for piece, last in zip(pieces, lasts, strict=True))
        losses.append(sum(map(float, added)))
        if variant == "by hand":
            fleet.utils.hybrid_parallel_util.fused_allreduce_gradients(model.parameters(), None)
        update(optimizer)
    assert _core.distributed_counters()["buckets_started"] - before == (STEPS if RANKS > 1 else 0)
    return results(model, losses)


@training("eager", "compiled")
def two_views(variant):
    """A forward pass under `no_sync` does not cancel the exchange of an earlier one, and has none of its own."""
    model = paddle.DataParallel(nn.Linear(WIDTH, 2))
    optimizer = adamw(model.parameters())

    def step(x, y):
        first = model(x)
        with model.no_sync():
            second = model(-x)
        F.mse_loss(first * second, y).backward()
        update(optimizer)

    step, before = compiled_if(variant, step), _core.distributed_counters()["buckets_started"]
    for number in range(3):
        x, y = map(paddle.to_tensor, own_batch(number))
        with model.no_sync():
            loss = F.mse_loss(model(x), y)
        loss.backward()
        step(x, y)
    assert _core.distributed_counters()["buckets_started"] - before == (3 if RANKS > 1 else 0)
    return results(model, [])


class Experts(nn.Layer):
    def __init__(self, count):
        super().__init__()
        self.experts = nn.LayerList(nn.Linear(WIDTH, 2) for _ in range(count))

    def forward(self, x, chosen):
        return self.experts[chosen](x)


@training("eager", "compiled", "mixed", "compiled with a spare")
def unused(variant):
    """Each expert is left out by some ranks. A spare one is left out by all, so it must not even decay."""
    is_shared = "spare" in variant
    model = paddle.DataParallel(Experts(2 + (variant == "eager")), find_unused_parameters=not is_shared)
    optimizer = adamw(model.parameters())

    def add_gradients(parts):
        loss = sum(F.mse_loss(model(x, chosen), y) for x, y, chosen in parts) / len(parts)
        loss.backward()
        return loss

    def step(parts):
        loss = add_gradients(parts)
        update(optimizer)
        return loss

    def parts_of(number):
        return [[*map(paddle.to_tensor, part_of(number, part)), 0 if is_shared else part // 2] for part in OWN_PARTS]

    # One rank's compiled exchange meets the others' eager ones.
    add_gradients = compiled_if("compiled" if variant == "mixed" and RANK == 0 else "eager", add_gradients)
    step = compiled_if(variant, step)
    return results(model, [step(parts_of(number)) for number in range(STEPS)])


@training("eager")
def adversaries(_):
    """A backward pass exchanges the gradients of just the models that it reaches, a copied wrapper among them."""
    forger, judge = (
        paddle.DataParallel(nn.Linear(WIDTH, WIDTH)),
        copy.deepcopy(paddle.DataParallel(nn.Linear(WIDTH, 2))),
    )
    optimizers, losses = [adamw(each.parameters()) for each in (forger, judge)], []
    for number in range(STEPS):
        x, y = map(paddle.to_tensor, own_batch(number))
        forged = forger(x)
        F.mse_loss(judge(forged.detach()), -y).backward()
        update(optimizers[1])
        losses.append(F.mse_loss(judge(forged), y))
        losses[-1].backward()
        update(optimizers[0])
        judge.clear_gradients()
    return results(nn.LayerList([forger._layers, judge._layers]), losses)


@training("eager")
def uneven_batches(_):
    """The ranks normalise different numbers of images, one of them none, far from zero and with the channels last."""
    images = np.random.default_rng(0).standard_normal((7, 3, 2, 4)) + 1e6
    bounds = [0, 1, 1, 4, 7][:: PARTS // RANKS]
    paddle.set_default_dtype("float64")
    norm = nn.SyncBatchNorm.convert_sync_batchnorm(nn.BatchNorm2D(4, data_format="NHWC"))
    paddle.set_default_dtype("float32")
    x = paddle.to_tensor(images[bounds[RANK] : bounds[RANK + 1]], stop_gradient=False)
    y, everyones = norm(x), []
    (y**3).sum().backward()
    dist.all_gather_object(everyones, np.stack([y.numpy(), x.grad.numpy()], 1))
    return results(norm, []) | {"outputs and gradients": np.concatenate(everyones)}


@training("eager")
def master_weights(_):
    """All ranks have one batch, so that halves round alike."""
    layer = nn.Linear(WIDTH, 2)
    layer.to(dtype="bfloat16")
    optimizer = paddle.optimizer.Adam(0.01, parameters=layer.parameters(), multi_precision=True, amsgrad=True)
    model, x = paddle.DataParallel(layer), paddle.to_tensor(part_of(0, 0)[0]).astype("bfloat16")
    for number in range(4):
        if number == 2:
            model, optimizer, _ = dist.sharding.group_sharded_parallel(model, optimizer, "os")
        model(x).sum().backward()
        update(optimizer)
    masters = optimizer.state_dict()["master_weights"]
    return {name: each.numpy() for name, each in masters.items()} | {"weight": layer.weight.astype("float32").numpy()}


@training("eager", "compiled sharded")
def overflowing(variant):
    """Only the last part overflows, in every other step. All ranks must skip those, and lower their scales."""
    paddle.set_flags({"FLAGS_enable_cpu_amp": True})
    model = paddle.DataParallel(nn.Linear(WIDTH, 2))
    optimizer = fleet.distributed_optimizer(
        adamw(model.parameters()), sharding_strategy(RANKS if "sharded" in variant else 1)
    )
    scaler = fleet.distributed_scaler(paddle.amp.GradScaler(init_loss_scaling=64))

    def step(x, y, factor):
        scaler.scale(F.mse_loss(model(x), y) * factor).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()

    step = compiled_if(variant, step)
    for number in range(4):
        step(*map(paddle.to_tensor, (*own_batch(number), 1e38 if number % 2 and RANK == RANKS - 1 else 1.0)))
    paddle.set_flags({"FLAGS_enable_cpu_amp": False})
    assert scaler.state_dict()["scale"] == 16
    return results(model, [])


class Samples(paddle.io.Dataset):
    def __init__(self, count):
        self.x = np.random.default_rng(0).standard_normal((count, WIDTH), np.float32)

    def __len__(self):
        return len(self.x)

    def __getitem__(self, index):
        return self.x[index], self.x[index, :2].argmax(keepdims=True)


@training("eager", "static")
def fitted(variant):
    if variant == "static":
        paddle.enable_static()
    specs = paddle.static.InputSpec([None, WIDTH], name="x"), paddle.static.InputSpec([None, 1], "int64", "y")
    model, size = paddle.Model(nn.Linear(WIDTH, 2), *specs), 8 // RANKS
    model.prepare(adamw(model.parameters()), nn.CrossEntropyLoss(), paddle.metric.Accuracy())
    folder = FOLDER / f"{variant}.{RANKS}.{RANK}"
    options = {"accumulate_grad_batches": 2} if variant == "eager" else {}
    model.fit(Samples(40), batch_size=size, epochs=2, shuffle=False, save_dir=folder, **options)
    assert folder.exists() == (RANK == 0)
    # Some ranks get no sample of their own in the last batch.
    scores = model.evaluate(Samples(21), size, verbose=0)
    (predicted,) = model.predict(Samples(17), size, stack_outputs=True, verbose=0)
    found = results(model.network, []) | scores | {"predicted": predicted}
    paddle.disable_static()
    return found


@training("sharded")
def resumed(_):
    """Each job takes up the checkpoint that the job before it wrote halfway, and writes its own."""
    model = paddle.DataParallel(normalizing_network())
    optimizer = fleet.distributed_optimizer(adamw(model.parameters()), sharding_strategy())
    step, earlier = plain_step(model, optimizer), FOLDER / "checkpoint"
    first = paddle.load(str(earlier / "step")) if earlier.exists() else 0
    if first:
        model.set_state_dict(paddle.load(str(earlier / "model.pdmodel")))
        optimizer.set_state_dict(paddle.load(str(earlier / "model.pdopt")))
    dist.barrier()
    for number in range(first, STEPS):
        if number == first + 10:
            dist.sharding.save_group_sharded_model(model, earlier, optimizer)
            if RANK == 0:
                paddle.save(number, str(earlier / "step"))
        step(*map(paddle.to_tensor, own_batch(number)))
    return results(model, [])


if __name__ == "__main__":
    FOLDER, found = Path(sys.argv[1]), {}
    for title in sys.argv[2:] or TRAININGS:
        fleet.init(is_collective=True)
        # The first rank's weights must replace the others'.
        paddle.seed(RANK)
        with paddle.utils.unique_name.guard():
            found |= {f"{title}: {name}": array for name, array in TRAININGS[title]().items()}
    np.savez(FOLDER / f"{RANKS}.{RANK}.npz", **found)
