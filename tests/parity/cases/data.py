"""Datasets, samplers, the loader and the metrics."""

import itertools
import random

import numpy as np

from parity.harness import case, error_of, normal


def plain(paddle, batch):
    if isinstance(batch, dict):
        return {key: plain(paddle, field) for key, field in batch.items()}
    if isinstance(batch, list | tuple):
        return type(batch)(plain(paddle, field) for field in batch)
    return batch.numpy() if isinstance(batch, paddle.Tensor) else batch


def records(paddle, length=7):
    class Records(paddle.io.Dataset):
        def __getitem__(self, i):
            return normal(2, seed=i), i, {"half": i / 2, "name": f"n{i}", "pair": (np.int32(i), True)}

        def __len__(self):
            return length

    return Records()


LOADERS = {
    "plain": {"batch_size": 3},
    "shuffled": {"batch_size": 2, "shuffle": True, "drop_last": True},
    "unbatched": {"batch_size": None, "collate_fn": lambda sample: sample[:2]},
    "collated": {"batch_size": 4, "collate_fn": lambda samples: (samples[0][0], [s[1] for s in samples])},
    "workers": {"batch_size": 2, "shuffle": True, "num_workers": 2},
}


@case("eager", variants=LOADERS)
def loader(paddle, options):
    np.random.seed(3)
    made = paddle.io.DataLoader(records(paddle), **options)
    return len(made), [[plain(paddle, batch) for batch in made] for _ in range(2)]


@case("eager", variants={"alone": 0, "workers": 3})
def stream(paddle, num_workers):
    class Stream(paddle.io.IterableDataset):
        def __iter__(self):
            info = paddle.io.get_worker_info()
            for i in range(5):
                yield np.array([i, np.random.rand(), random.random()] + ([info.id, info.seed % 99] if info else []))

    np.random.seed(4)
    random.seed(4)
    made = paddle.io.DataLoader(Stream(), batch_size=2, num_workers=num_workers)
    # Paddle's order depends on which worker finishes first.
    return sorted(batch.tolist() for batch in made), error_of(lambda: len(made))


@case("eager")
def datasets(paddle):
    io = paddle.io
    tensors = io.TensorDataset([paddle.to_tensor(normal(5, 2)), paddle.arange(5)])
    joined = io.ConcatDataset([tensors, io.Subset(tensors, [4, 0])])
    made = [tensors, joined, io.ComposeDataset([tensors, tensors])]
    return (
        [[plain(paddle, batch) for batch in io.DataLoader(each, batch_size=3)] for each in made],
        plain(paddle, joined[-2]),
        [[len(part) for part in io.random_split(range(11), parts)] for parts in ([0.3, 0.3, 0.4], [4, 7])],
        error_of(lambda: io.random_split(range(5), [1, 2])),
        error_of(lambda: io.DataLoader(tensors, batch_sampler=[[0]], shuffle=True)),
    )


@case("eager")
def samplers(paddle):
    io = paddle.io
    np.random.seed(5)
    made = [
        io.RandomSampler(range(9), num_samples=4),
        io.RandomSampler(range(3), replacement=True, num_samples=8),
        io.WeightedRandomSampler(np.array([0.1, 0, 3, 1]), 3, replacement=False),
        io.BatchSampler(sampler=io.SequenceSampler(range(5)), batch_size=2),
    ]
    for length, replicas, shuffle, drop_last in itertools.product((1, 12, 23), (1, 3), (False, True), (False, True)):
        made += [io.DistributedBatchSampler(range(length), 4, replicas, r, shuffle, drop_last) for r in range(replicas)]
    return [(int(len(sampler)), list(sampler), list(sampler)) for sampler in made]  # noqa: RUF046


@case("eager")
def metrics(paddle):
    rng = np.random.default_rng(0)
    accuracy = paddle.metric.Accuracy(topk=(1, 3))
    binary = [paddle.metric.Precision(), paddle.metric.Recall()]
    auc = paddle.metric.Auc(num_thresholds=20)
    found = []
    for seed, labels in enumerate([rng.integers(0, 4, 9), rng.integers(0, 4, (9, 1)), np.eye(9, 4, dtype="float32")]):
        correct = accuracy.compute(paddle.to_tensor(normal(9, 4, seed=seed)), paddle.to_tensor(labels))
        found += [*correct.numpy().ravel(), *accuracy.update(correct)]
        scores, truth = rng.integers(0, 11, 40) / 10, rng.integers(0, 2, (40, 1))
        for metric in binary:
            metric.update(scores, truth)
        auc.update(paddle.to_tensor(np.stack([1 - scores, scores], 1)), truth)
    found += accuracy.accumulate() + [metric.accumulate() for metric in [*binary, auc]]
    return np.array(found, "float64"), [metric.name() for metric in [accuracy, *binary, auc]]
