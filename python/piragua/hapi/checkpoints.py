"""The files of a `Model`: PATH.pdparams, PATH.pdopt and PATH.pdscaler."""

import os
import warnings
from typing import Any

import numpy as np

from piragua.framework import io
from piragua.framework.dtype import dtype_name, numpy_dtype
from piragua.hapi import ranks
from piragua.nn.layer.layers import Layer
from piragua.static.io import prefix_of, read_arrays


def save(path: Any, network: Layer, optimizer: Any, scaler: Any) -> None:
    prefix = os.fsdecode(path)
    if not os.path.basename(prefix):
        raise ValueError(f"the path {prefix!r} ends without the name of a file")
    owners = {".pdparams": network, ".pdopt": optimizer, ".pdscaler": scaler}
    states = {prefix + suffix: owner.state_dict() for suffix, owner in owners.items() if owner is not None}
    # Every rank has come this far, since a sharded optimizer gathers its state from all of them.
    if ranks.is_first():
        io.replace_files({file: io.pickle_writer(state) for file, state in states.items()})


def _mismatch(member: Any, array: Any) -> str | None:
    if not isinstance(array, np.ndarray):
        return "is missing"
    if list(array.shape) != member.shape:
        return f"has shape {list(array.shape)}, but {list(member.shape)} is expected"
    if array.dtype != numpy_dtype(member.dtype):
        return f"has dtype {array.dtype}, but {dtype_name(member.dtype)} is expected"
    return None


def load(path: Any, network: Layer, optimizer: Any, scaler: Any, skip_mismatch: bool) -> None:
    """The network changes last, so a fault in any file leaves it alone."""
    prefix = prefix_of(path)
    file = f"{prefix}.pdparams"
    if not os.path.exists(file):
        raise AssertionError(f"cannot load {file}: there is no such file")
    arrays, updates = read_arrays(file), []
    for key, member in network.state_dict().items():
        if (fault := _mismatch(member, arrays.get(key))) is None:
            updates.append((member, arrays[key]))
        elif skip_mismatch:
            warnings.warn(f"Skip loading for {key}: in {file} it {fault}", stacklevel=3)
            # Its state belongs to another network.
            optimizer = None
        else:
            raise ValueError(f"{key!r} in {file} {fault}")
    scaling = read_arrays(file) if scaler is not None and os.path.exists(file := f"{prefix}.pdscaler") else None
    if optimizer is not None and os.path.exists(file := f"{prefix}.pdopt"):
        # Paddle saves the rate of a static program too. Here the optimizer itself sets that.
        state = {key: value for key, value in read_arrays(file).items() if not key.startswith("learning_rate_")}
        try:
            optimizer.set_state_dict(state)
        except (AssertionError, ValueError) as error:
            raise type(error)(f"{file} does not suit the optimizer: {error}") from None
    if scaling:
        scaler.load_state_dict(scaling)
    for member, array in updates:
        member.set_value(array)
