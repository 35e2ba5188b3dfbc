"""Parameters as one long vector."""

from collections.abc import Iterable
from typing import Any

from piragua import tensor
from piragua.autograd.grad_mode import no_grad
from piragua.framework.mode import require_dynamic_mode


def parameters_to_vector(parameters: Iterable[Any], name: str | None = None) -> Any:
    """A new leaf that holds the elements of all the parameters."""
    require_dynamic_mode("parameters_to_vector")
    with no_grad():
        vector = tensor.concat([tensor.flatten(parameter) for parameter in parameters])
    vector.stop_gradient = False
    return vector


def vector_to_parameters(vec: Any, parameters: Iterable[Any], name: str | None = None) -> None:
    """Copies the first elements of a vector into the parameters."""
    require_dynamic_mode("vector_to_parameters")
    if vec.ndim != 1:
        raise AssertionError(f"vector_to_parameters takes a vector, but the shape is {vec.shape}")
    targets = list(parameters)
    if (needed := sum(target.size for target in targets)) > vec.size:
        raise ValueError(f"the parameters have {needed} elements, but the vector has only {vec.size}")
    source, start = vec.detach(), 0
    for target in targets:
        target.set_value(tensor.reshape(source[start : start + target.size], target.shape).astype(target.dtype))
        start += target.size
