"""Trains a convolutional network on scikit-learn's handwritten digits, in several ranks.

It starts its own ranks, unless `python -m piragua.distributed.launch`, `mpiexec` or `srun` has. Run again with the same
--checkpoint, it goes on from its last epoch, with any number of ranks.
"""

import argparse
import os

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import piragua as paddle
import piragua.distributed as dist
from piragua.distributed import fleet
from piragua.static import InputSpec

COMBINED_BATCH = 64


def make_network() -> paddle.nn.Layer:
    nn = paddle.nn
    return nn.Sequential(
        nn.Conv2D(1, 32, 3, padding=1, bias_attr=False),
        nn.SyncBatchNorm(32),
        nn.ReLU(),
        nn.MaxPool2D(2),
        nn.Flatten(),
        nn.Linear(32 * 4 * 4, 10),
    )


def train(epochs: int, checkpoint: str | None) -> float:
    """Returns the held-out accuracy."""
    strategy = fleet.DistributedStrategy()
    strategy.sharding = True
    fleet.init(is_collective=True, strategy=strategy)

    digits = load_digits()
    arrays = (digits.images[:, None] / 16).astype("float32"), digits.target.astype("int64")
    images, test_images, labels, test_labels = map(paddle.to_tensor, train_test_split(*arrays, random_state=0))
    batches = paddle.io.DistributedBatchSampler(images, max(COMBINED_BATCH // dist.get_world_size(), 1), shuffle=True)

    paddle.seed(0)
    model = fleet.distributed_model(make_network())
    optimizer = fleet.distributed_optimizer(paddle.optimizer.AdamW(3e-3, parameters=model.parameters()))
    done = 0
    if checkpoint and os.path.exists(checkpoint):
        saved = paddle.load(checkpoint)
        model.set_state_dict(saved["model"])
        optimizer.set_state_dict(saved["optimizer"])
        done = saved["epochs"]

    @paddle.jit.to_static(input_spec=[InputSpec([None], "int64")])
    def step(rows: paddle.Tensor) -> None:
        paddle.nn.functional.cross_entropy(model(images[rows]), labels[rows]).backward()
        optimizer.step()
        optimizer.clear_grad()

    def accuracy() -> float:
        model.eval()
        return float((model(test_images).argmax(1) == test_labels).astype("float32").mean())

    for epoch in range(done + 1, epochs + 1):
        model.train()
        batches.set_epoch(epoch)
        for rows in batches:
            step(paddle.to_tensor(rows))
        # Every rank takes part in gathering the optimizer's state, and one writes it.
        state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "epochs": epoch}
        if dist.get_rank() == 0:
            print(f"epoch {epoch:2}  ranks {dist.get_world_size()}  held-out accuracy {accuracy():6.1%}")
            if checkpoint:
                paddle.save(state, checkpoint)
    return accuracy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=2, help="how many to start (default: %(default)s)")
    parser.add_argument("--epochs", type=int, default=8, help="passes over the training set (default: %(default)s)")
    parser.add_argument("--checkpoint", metavar="FILE", help="written after each epoch, and read if it is there")
    options = parser.parse_args()
    if dist.get_world_size() > 1:
        train(options.epochs, options.checkpoint)
    else:
        dist.spawn(train, (options.epochs, options.checkpoint), nprocs=options.ranks)


if __name__ == "__main__":
    main()
