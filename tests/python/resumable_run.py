"""python resumable_run.py FOLDER: finishes the runs of both modes whose checkpoints are in FOLDER."""

import sys
from pathlib import Path

import numpy as np

import piragua as paddle
from piragua import nn, static

EPOCHS = 4


class Samples(paddle.io.Dataset):
    def __len__(self):
        return 24

    def __getitem__(self, index):
        return np.random.default_rng(index).standard_normal(5, "float32"), np.int64(index % 3)


def _train(mode, seed, epochs, start, end):
    paddle.seed(seed)
    np.random.seed(seed)
    model = nn.Sequential(nn.Linear(5, 8), nn.BatchNorm1D(8), nn.ReLU(), nn.Dropout(0.3), nn.Linear(8, 3))
    schedule = paddle.optimizer.lr.LinearWarmup(paddle.optimizer.lr.CosineAnnealingDecay(0.05, 12), 3, 0.0, 0.05)
    optimizer = paddle.optimizer.AdamW(schedule, parameters=model.parameters(), grad_clip=nn.ClipGradByGlobalNorm(1.0))
    loader = paddle.io.DataLoader(Samples(), batch_size=8, shuffle=True)
    program, executor = static.default_main_program(), static.Executor()
    if mode == "static":
        loss = nn.functional.cross_entropy(model(static.data("x", [-1, 5])), static.data("y", [-1], "int64"))
        optimizer.minimize(loss)
        executor.run(static.default_startup_program())

    def step(x, y):
        if mode == "static":
            return executor.run(feed={"x": x, "y": y}, fetch_list=[loss])[0].item()
        eager_loss = nn.functional.cross_entropy(model(x), y)
        eager_loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return eager_loss.item()

    progress = {"epoch": 0, "losses": []}
    if start is not None:
        progress = paddle.load(f"{start}.progress")
        if mode == "static":
            static.load(program, start)
            schedule.set_state_dict(progress["schedule"])
        else:
            model.set_state_dict(paddle.load(f"{start}.pdparams"))
            optimizer.set_state_dict(paddle.load(f"{start}.pdopt"))
        paddle.set_rng_state(progress["random"])
        # As in Paddle, samplers shuffle with NumPy's generator.
        np.random.set_state(progress["numpy"])

    for _ in range(progress["epoch"], epochs):
        for x, y in loader:
            progress["losses"].append(step(x, y))
            schedule.step()

    if mode == "static":
        static.save(program, end)
    else:
        paddle.save(model.state_dict(), f"{end}.pdparams")
        paddle.save(optimizer.state_dict(), f"{end}.pdopt")
    progress.update(epoch=epochs, schedule=schedule.state_dict())
    progress.update(random=paddle.get_rng_state(), numpy=np.random.get_state())
    paddle.save(progress, f"{end}.progress")


def train(mode, seed, epochs, start, end):
    """From the checkpoint `start`, if there is one, to the checkpoint `end`."""
    (paddle.enable_static if mode == "static" else paddle.disable_static)()
    with (
        static.program_guard(static.Program(), static.Program()),
        static.scope_guard(static.Scope()),
        paddle.utils.unique_name.guard(),
    ):
        _train(mode, seed, epochs, start, end)


if __name__ == "__main__":
    for mode in ("eager", "static"):
        train(mode, 99, EPOCHS, Path(sys.argv[1], f"{mode} stopped"), Path(sys.argv[1], f"{mode} resumed"))
