"""Trains a convolutional network on scikit-learn's handwritten digits, as one static program.

This is an ordinary Paddle program: with `import paddle` in place of the last import, it runs there.
"""

import argparse
import time

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import piragua as paddle

BATCH_SIZE = 64


def load_data() -> list[np.ndarray]:
    """Training images, held-out images, training labels, held-out labels."""
    digits = load_digits()
    images = (digits.images[:, np.newaxis] / 16).astype("float32")
    labels = digits.target.astype("int64")
    return train_test_split(images, labels, test_size=0.25, stratify=labels, random_state=0)


def make_network(dropout: float = 0.25) -> paddle.nn.Layer:
    nn = paddle.nn
    return nn.Sequential(
        nn.Conv2D(1, 32, 3, padding=1, bias_attr=False),
        nn.BatchNorm2D(32),
        nn.ReLU(),
        nn.Conv2D(32, 64, 3, padding=1, bias_attr=False),
        nn.BatchNorm2D(64),
        nn.ReLU(),
        nn.MaxPool2D(2),
        nn.Flatten(),
        nn.Dropout(dropout),
        nn.Linear(64 * 4 * 4, 10),
    )


def build(program: paddle.static.Program, startup: paddle.static.Program, *, training: bool) -> list[paddle.pir.Value]:
    """Returns the loss and the logits. Names restart in the guard, so the programs built here share parameters."""
    with paddle.static.program_guard(program, startup), paddle.utils.unique_name.guard():
        image = paddle.static.data("image", [-1, 1, 8, 8], "float32")
        label = paddle.static.data("label", [-1], "int64")
        network = make_network()
        if not training:
            network.eval()
        logits = network(image)
        loss = paddle.nn.functional.cross_entropy(logits, label)
        if training:
            paddle.optimizer.AdamW(learning_rate=1e-3, weight_decay=0.01).minimize(loss)
    return [loss, logits]


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a convolutional network on handwritten digits.")
    parser.add_argument("--epochs", type=int, default=12, help="passes over the training set (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="for weights, dropout and order (default: %(default)s)")
    parser.add_argument("--device", default=paddle.get_device(), help="cpu, gpu or opencl (default: %(default)s)")
    options = parser.parse_args()
    if options.epochs < 1 or options.seed < 0:
        parser.error("--epochs must be positive, and --seed must not be negative")

    images, test_images, labels, test_labels = load_data()
    rng = np.random.default_rng(options.seed)
    paddle.seed(options.seed)
    paddle.enable_static()

    startup, training, evaluation = (paddle.static.Program() for _ in range(3))
    loss, _ = build(training, startup, training=True)
    _, logits = build(evaluation, paddle.static.Program(), training=False)
    executor = paddle.static.Executor(paddle.set_device(options.device))
    executor.run(startup)

    print(f"Training on {len(images)} digits, with {len(test_images)} held out")
    for epoch in range(1, options.epochs + 1):
        start = time.perf_counter()
        batches = np.array_split(rng.permutation(len(images)), len(images) // BATCH_SIZE)
        losses = [executor.run(training, {"image": images[rows], "label": labels[rows]}, [loss]) for rows in batches]
        (scores,) = executor.run(evaluation, {"image": test_images, "label": test_labels}, [logits])
        accuracy = np.mean(scores.argmax(axis=1) == test_labels)
        seconds = time.perf_counter() - start
        print(f"epoch {epoch:2}  loss {np.mean(losses):.4f}  accuracy {accuracy:6.1%}  {seconds:.2f} s", flush=True)
    print(f"Held-out accuracy: {accuracy:.1%}")


if __name__ == "__main__":
    main()
