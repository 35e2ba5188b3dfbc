import numpy as np

from ops.references import log_softmax
from ops.table.common import MATRIX, NEEDS_AXES, indices, parameter
from piragua import _C_ops
from piragua.nn import functional as F
from piragua.testing import Input, OpCase


def attention(query, key, value, mask):
    key, value = np.repeat(key, 2, 2), np.repeat(value, 2, 2)
    scores = np.einsum("bshf,bthf->bhst", query, key) / np.sqrt(query.shape[3]) + mask
    weights = np.exp(log_softmax(np.where(np.tri(*mask.shape), scores, -np.inf)))
    return np.einsum("bhst,bthf->bshf", weights, value)


ROWS = [
    OpCase(
        "attention with a mask, causal, and with shared heads",
        lambda *tensors: F.scaled_dot_product_attention(*tensors, is_causal=True),
        attention,
        [Input((3, 5, 4, 6)), Input((3, 7, 2, 6)), Input((3, 7, 2, 9)), Input((5, 7))],
        zero_d=NEEDS_AXES,
        order=1,
        ulps=16,
    ),
    OpCase(
        "bilinear",
        F.bilinear,
        lambda x, y, weight, bias: np.einsum("ni,kij,nj->nk", x, weight, y) + bias,
        [Input((3, 5)), Input((3, 7)), parameter((4, 5, 7)), parameter((1, 4))],
        zero_d=NEEDS_AXES,
        order=1,
        ulps=8,
    ),
    OpCase(
        "embedding_with_scaled_gradient",
        lambda ids, table: F.embedding(ids, table, scale_grad_by_freq=True),
        lambda ids, table: table[ids],
        [indices((3, 5), 0, 7), parameter((7, 9))],
        zero_d=[(), (7, 9)],
        # The gradient is not the true one; the parity cases check it.
        order=0,
    ),
    OpCase("squared_l2_norm", _C_ops.squared_l2_norm, lambda x: (x * x).sum().reshape(1), [MATRIX]),
    OpCase(
        "clip_by_norm", lambda x: _C_ops.clip_by_norm(x, 3), lambda x: x * 3 / max(np.sqrt((x * x).sum()), 3), [MATRIX]
    ),
]
