"""Measures of a model's predictions: classes that add up over batches, and a function for one batch."""

import abc
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from piragua import _C_ops
from piragua._core import DataType
from piragua._typing import Tensor

__all__ = ["Accuracy", "Auc", "Metric", "Precision", "Recall", "accuracy"]


def accuracy(
    input: Tensor,
    label: Tensor,
    k: int = 1,
    correct: Tensor | None = None,
    total: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The share of rows whose label is among their `k` highest scores. `correct` and `total` receive the counts."""
    share, *counts = _C_ops.accuracy(input, label, k)
    for count, out in zip(counts, (correct, total), strict=True):
        if out is not None:
            _C_ops.assign_out_(_C_ops.full_like(out, count), out)
    return share


class Metric(abc.ABC):
    """For each batch, `compute` works on tensors and `update` takes its results. `accumulate` gives the measure."""

    def __init__(self) -> None:  # noqa: B027
        pass

    @abc.abstractmethod
    def reset(self) -> None:
        """Forgets all batches."""

    @abc.abstractmethod
    def update(self, *args: Any, **kwargs: Any) -> Any:
        """Takes in one batch."""

    @abc.abstractmethod
    def accumulate(self) -> Any:
        """The measure over all batches since `reset`."""

    @abc.abstractmethod
    def name(self) -> Any:
        """A name, or a list with one for each number that `accumulate` gives."""

    def compute(self, *args: Any, **kwargs: Any) -> Any:
        """From the model's outputs and the labels to the arguments of `update`."""
        return (*args, *kwargs.values())


class Accuracy(Metric):
    """For each k of `topk`, the share of samples whose label is among their k highest scores."""

    total: list[float]
    count: list[int]

    def __init__(self, topk: Sequence[int] = (1,), name: str | None = None) -> None:
        self.topk = topk
        self.maxk = max(topk)
        name = name or "acc"
        self._name = [name] if self.maxk == 1 else [f"{name}_top{k}" for k in topk]
        self.reset()

    def compute(self, pred: Tensor, label: Tensor, *args: Any) -> Tensor:
        """For each sample, 1 where its best guesses in order are right. Labels are class numbers or one-hot rows."""
        classes = pred.shape[-1]
        guesses = pred.topk(self.maxk if classes < 0 else min(self.maxk, classes))[1]
        if label.ndim == 1:
            label = label.unsqueeze(-1)
        elif label.shape[-1] != 1:
            label = label.unsqueeze(-1) if label.ndim < pred.ndim else label.argmax(-1, keepdim=True)
        return (guesses == label.astype(guesses.dtype)).astype("float32")

    def _unwrapped(self, shares: list[float]) -> float | list[float]:
        return shares[0] if len(self.topk) == 1 else shares

    def update(self, correct: Any, *args: Any) -> float | list[float]:
        """Takes what `compute` gave, and returns the accuracy of this batch."""
        correct = np.asarray(correct)
        samples = int(np.prod(correct.shape[:-1]))
        hits = [float(correct[..., :k].sum(dtype=np.float64)) for k in self.topk]
        self.total = [total + hit for total, hit in zip(self.total, hits, strict=True)]
        self.count = [count + samples for count in self.count]
        return self._unwrapped([_share(hit, samples) for hit in hits])

    def reset(self) -> None:
        self.total = [0.0] * len(self.topk)
        self.count = [0] * len(self.topk)

    def accumulate(self) -> float | list[float]:
        return self._unwrapped([_share(total, count) for total, count in zip(self.total, self.count, strict=True)])

    def name(self) -> list[str]:
        return self._name


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else 0.0


def _as_array(name: str, value: Any) -> npt.NDArray[Any]:
    if not isinstance(value, Tensor | np.ndarray | np.generic):
        raise ValueError(f"{name} must be a tensor or a NumPy array, not {type(value).__name__}")
    is_bfloat = isinstance(value, Tensor) and value.dtype is DataType.BFLOAT16
    # Its numbers, which NumPy would otherwise get as bits.
    return np.asarray(value, np.float32 if is_bfloat else None)


def _paired(preds: Any, labels: Any) -> tuple[npt.NDArray[Any], npt.NDArray[Any]]:
    scores, truth = _as_array("preds", preds).ravel(), _as_array("labels", labels).ravel()
    if scores.size != truth.size:
        raise ValueError(f"there must be one prediction for each label, not {scores.size} for {truth.size}")
    return scores, truth


class Precision(Metric):
    """Of the samples with a probability of 0.5 or more, the share whose label is 1."""

    def __init__(self, name: str = "precision") -> None:
        self._name = name
        self.tp = self.fp = 0

    def update(self, preds: Any, labels: Any) -> None:
        scores, truth = _paired(preds, labels)
        chosen = truth[np.floor(scores + 0.5) == 1]
        self.tp += int(np.sum(chosen == 1))
        self.fp += int(np.sum(chosen != 1))

    def reset(self) -> None:
        self.tp = self.fp = 0

    def accumulate(self) -> float:
        return _share(self.tp, self.tp + self.fp)

    def name(self) -> str:
        return self._name


class Recall(Metric):
    """Of the samples whose label is 1, the share with a probability above 0.5."""

    def __init__(self, name: str = "recall") -> None:
        self._name = name
        self.tp = self.fn = 0

    def update(self, preds: Any, labels: Any) -> None:
        scores, truth = _paired(preds, labels)
        found = np.rint(scores[truth == 1]) == 1
        self.tp += int(np.sum(found))
        self.fn += int(np.sum(~found))

    def reset(self) -> None:
        self.tp = self.fn = 0

    def accumulate(self) -> float:
        return _share(self.tp, self.tp + self.fn)

    def name(self) -> str:
        return self._name


class Auc(Metric):
    """The area under the "ROC" or the "PR" curve, with probabilities sorted into `num_thresholds` + 1 buckets."""

    def __init__(self, curve: str = "ROC", num_thresholds: int = 4095, name: str = "auc") -> None:
        if curve not in ("ROC", "PR"):
            raise ValueError(f"curve must be 'ROC' or 'PR', not {curve!r}")
        self._curve = curve
        self._num_thresholds = num_thresholds
        self._name = name
        self._stat_pos = np.zeros(num_thresholds + 1)
        self._stat_neg = np.zeros(num_thresholds + 1)

    def update(self, preds: Any, labels: Any) -> None:
        """`preds` has a row for each sample: the probabilities of class 0 and of class 1."""
        rows = _as_array("preds", preds)
        if rows.ndim != 2 or rows.shape[1] < 2:
            raise ValueError(f"preds must have a column for each of the two classes, not the shape {list(rows.shape)}")
        scores, truth = _paired(rows[:, 1], labels)
        buckets = np.trunc(scores * self._num_thresholds)
        if not (valid := (buckets >= 0) & (buckets <= self._num_thresholds)).all():
            raise AssertionError(f"preds must be probabilities, but one is {scores[~valid][0]}")
        np.add.at(self._stat_pos, buckets[truth != 0].astype(np.int64), 1)
        np.add.at(self._stat_neg, buckets[truth == 0].astype(np.int64), 1)

    @staticmethod
    def trapezoid_area(x1: Any, x2: Any, y1: Any, y2: Any) -> Any:
        return abs(x1 - x2) * (y1 + y2) / 2

    def accumulate(self) -> float:
        positives, negatives = self._stat_pos[::-1], self._stat_neg[::-1]
        true, false = positives.cumsum(), negatives.cumsum()
        if self._curve == "PR":
            return _share(np.sum(positives * true / np.maximum(true + false, 1)), true[-1])
        return _share(self.trapezoid_area(false, false - negatives, true, true - positives).sum(), true[-1] * false[-1])

    def reset(self) -> None:
        self._stat_pos = np.zeros(self._num_thresholds + 1)
        self._stat_neg = np.zeros(self._num_thresholds + 1)

    def name(self) -> str:
        return self._name
