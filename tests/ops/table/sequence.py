"""The references of the alignment losses add up every alignment, one by one."""

import functools
import itertools

import numpy as np

from ops.references import log_softmax
from ops.table.common import NEEDS_AXES, indices
from piragua.nn import functional as F
from piragua.testing import Input, OpCase


def ctc(logits, labels, lengths, label_lengths):
    logs, losses = log_softmax(logits), []
    for sample, (steps, count) in enumerate(zip(lengths, label_lengths, strict=True)):
        paths = [
            logs[range(steps), sample, path].sum()
            for path in itertools.product(range(logits.shape[2]), repeat=steps)
            if [symbol for symbol, _ in itertools.groupby(path) if symbol] == list(labels[sample, :count])
        ]
        losses.append(-np.logaddexp.reduce(paths))
    return np.array(losses)


def transducer(logs, labels, lengths, label_lengths):
    def paths(sample, step, emitted):
        if step == lengths[sample]:
            return 1.0 if emitted == label_lengths[sample] else 0.0
        scores = np.exp(logs[sample, step, emitted])
        total = scores[0] * paths(sample, step + 1, emitted)
        if emitted < label_lengths[sample]:
            total += scores[labels[sample, emitted]] * paths(sample, step, emitted + 1)
        return total

    return -np.log([paths(sample, 0, 0) for sample in range(len(logs))])


def beam_paths(ids, parents):
    paths, beams = np.empty_like(ids), np.broadcast_to(np.arange(ids.shape[2]), ids.shape[1:])
    for step in reversed(range(len(ids))):
        paths[step], beams = np.take_along_axis(ids[step], beams, 1), np.take_along_axis(parents[step], beams, 1)
    return paths


@functools.cache
def edits(a, b):
    if not a or not b:
        return len(a + b)
    return min(edits(a[1:], b) + 1, edits(a, b[1:]) + 1, edits(a[1:], b[1:]) + (a[0] != b[0]))


def edit_distances(sequences, references, lengths):
    pairs = zip(sequences, references, lengths, strict=True)
    return np.array([len(sequences)]), np.reshape(
        [edits(tuple(a[:n]), tuple(b)) / len(b) for a, b, n in pairs], (-1, 1)
    )


LABELS = indices((5, 2), 1, 3, "int32")
LABEL_LENGTHS = indices((5,), 0, 3)

ROWS = [
    OpCase(
        "warpctc",
        lambda *tensors: F.ctc_loss(*tensors, reduction="none"),
        ctc,
        [Input((4, 5, 3)), LABELS, indices((5,), 3, 5), LABEL_LENGTHS],
        zero_d=NEEDS_AXES,
        empty=[(4, 0, 3), (0, 2), (0,), (0,)],
        order=1,
        ulps=8,
    ),
    OpCase(
        "warprnnt",
        lambda *tensors: F.rnnt_loss(*tensors, fastemit_lambda=0, reduction="none"),
        transducer,
        [Input((5, 4, 3, 3), domain=(-3, -1)), LABELS, indices((5,), 1, 5), LABEL_LENGTHS],
        zero_d=NEEDS_AXES,
        order=1,
    ),
    OpCase(
        "sequence_mask",
        F.sequence_mask,
        lambda lengths: (np.arange(lengths.max(initial=0)) < lengths[..., None]).astype("int64"),
        [Input((3, 5), domain=(0, 9))],
        ("int64", "int32"),
    ),
    OpCase(
        "gather_tree",
        F.gather_tree,
        beam_paths,
        [Input((5, 2, 3)), indices((5, 2, 3), 0, 3)],
        ("int64",),
        zero_d=NEEDS_AXES,
    ),
    OpCase(
        "edit_distance",
        lambda sequences, references, lengths: F.edit_distance(sequences, references, input_length=lengths),
        edit_distances,
        [Input((9, 6), domain=(0, 2)), Input((9, 4), domain=(0, 2)), indices((9,), 0, 7)],
        ("int64",),
        zero_d=NEEDS_AXES,
    ),
]
