"""Running any cell over time: a Python loop in eager mode, and one `while` in a static program."""

from collections.abc import Callable
from typing import Any

from piragua import _C_ops, _core, tensor
from piragua._core import DataType
from piragua._typing import Tensor
from piragua.nn.layer.layers import Layer
from piragua.tensor._arguments import size_of
from piragua.tensor.array import array_write, create_array
from piragua.utils.nest import flatten, map_structure, pack_sequence_as

_Step = Callable[[Any, Any], tuple[Any, Any]]
"""Maps a time and the states to the outputs and the next states."""


class _UnforeseenOutputs(Exception):
    """Holds the dtypes that a cell's outputs turned out to have, nested as they are."""


def _swap_batch_and_time(x: Tensor) -> Tensor:
    return tensor.transpose(x, [1, 0, *range(2, x.ndim)])


def _run_eagerly(step: _Step, states: Any, steps: int, is_reverse: bool) -> tuple[Any, Any]:
    if steps == 0:
        raise ValueError("rnn: there is no step to take, so the shapes of the cell's outputs are not known")
    outputs: list[Any] = [None] * steps
    for time in reversed(range(steps)) if is_reverse else range(steps):
        outputs[time], states = step(time, states)
    return map_structure(lambda *rows: tensor.stack(list(rows)), *outputs), states


def _build_loop(step: _Step, states: Any, steps: Any, is_reverse: bool, dtypes: Any) -> tuple[Any, Any]:
    from piragua.static.nn import while_loop  # it imports the layers

    arrays = [create_array(dtype) for dtype in flatten(dtypes)]

    def take_step(count: Tensor, current: Any) -> list[Any]:
        time = steps - 1 - count if is_reverse else count
        outputs, following = step(time, current)
        if (found := map_structure(lambda output: output.dtype, outputs)) != dtypes:
            raise _UnforeseenOutputs(found)
        for output, array in zip(flatten(outputs), arrays, strict=True):
            array_write(output, time, array)
        return [count + 1, following]

    try:
        _, last = while_loop(lambda count, _: count < steps, take_step, [tensor.zeros([], DataType.INT64), states])
    except _UnforeseenOutputs as unforeseen:
        return _build_loop(step, states, steps, is_reverse, unforeseen.args[0])
    return pack_sequence_as(dtypes, [_C_ops.array_to_tensor(array, 0, True, [steps])[0] for array in arrays]), last


def rnn(
    cell: Any,
    inputs: Any,
    initial_states: Any = None,
    sequence_length: Tensor | None = None,
    time_major: bool = False,
    is_reverse: bool = False,
    **kwargs: Any,
) -> tuple[Any, Any]:
    """The outputs of `cell` at every step of `inputs`, and its last states. Any of these may nest.

    Past its `sequence_length` a sequence keeps its state; its outputs there are whatever the cell gives.
    """
    if not all(isinstance(leaf, Tensor) for leaf in flatten(inputs)):
        raise TypeError("rnn: inputs must be a tensor, or a structure of tensors")
    if not isinstance(sequence_length, Tensor | None):
        raise TypeError(f"rnn: sequence_length must be a tensor, not {type(sequence_length).__name__}")
    if initial_states is None:
        initial_states = cell.get_initial_states(batch_ref=inputs, batch_dim_idx=1 if time_major else 0)
    if not time_major:
        inputs = map_structure(_swap_batch_and_time, inputs)
    steps = size_of(flatten(inputs)[0], 0)
    lengths = None if sequence_length is None else sequence_length.astype(DataType.INT64)

    def step(time: Any, states: Any) -> tuple[Any, Any]:
        outputs, following = cell(map_structure(lambda x: x[time], inputs), states, **kwargs)
        if lengths is None:
            return outputs, following
        is_running = lengths > time
        pairs = zip(flatten(following), flatten(states), strict=True)
        kept = [tensor.where(is_running.reshape([-1] + [1] * (new.ndim - 1)), new, old) for new, old in pairs]
        return outputs, pack_sequence_as(following, kept)

    if _core.building() is None:
        outputs, states = _run_eagerly(step, initial_states, steps, is_reverse)
    else:
        outputs, states = _build_loop(step, initial_states, steps, is_reverse, flatten(inputs)[0].dtype)
    return outputs if time_major else map_structure(_swap_batch_and_time, outputs), states


def birnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    initial_states: Any = None,
    sequence_length: Tensor | None = None,
    time_major: bool = False,
    **kwargs: Any,
) -> tuple[Any, tuple[Any, Any]]:
    """`rnn` in both directions. The outputs are joined on their last axis, and the states are a pair."""
    first, second = (None, None) if initial_states is None else initial_states
    forward, first = rnn(cell_fw, inputs, first, sequence_length, time_major, False, **kwargs)
    backward, second = rnn(cell_bw, inputs, second, sequence_length, time_major, True, **kwargs)
    return map_structure(lambda a, b: tensor.concat([a, b], -1), forward, backward), (first, second)


class RNN(Layer):
    """Runs `cell` over a sequence. Inputs are [batch, time, ...], or [time, batch, ...] if `time_major`."""

    def __init__(self, cell: Any, is_reverse: bool = False, time_major: bool = False) -> None:
        super().__init__()
        self.cell = cell
        self.is_reverse = is_reverse
        self.time_major = time_major

    def forward(
        self, inputs: Any, initial_states: Any = None, sequence_length: Tensor | None = None, **kwargs: Any
    ) -> tuple[Any, Any]:
        return rnn(self.cell, inputs, initial_states, sequence_length, self.time_major, self.is_reverse, **kwargs)


class BiRNN(Layer):
    """Runs one cell forward over a sequence and another backward, and joins their outputs."""

    def __init__(self, cell_fw: Any, cell_bw: Any, time_major: bool = False) -> None:
        super().__init__()
        sizes = [getattr(cell, "input_size", None) for cell in (cell_fw, cell_bw)]
        if sizes[0] != sizes[1]:
            raise ValueError(f"BiRNN: the cells must have one input_size, not {sizes[0]} and {sizes[1]}")
        self.cell_fw = cell_fw
        self.cell_bw = cell_bw
        self.time_major = time_major

    def forward(
        self, inputs: Any, initial_states: Any = None, sequence_length: Tensor | None = None, **kwargs: Any
    ) -> tuple[Any, tuple[Any, Any]]:
        if isinstance(initial_states, list | tuple) and len(initial_states) != 2:
            raise AssertionError(f"BiRNN: initial_states must be a pair, but it has {len(initial_states)} entries")
        return birnn(self.cell_fw, self.cell_bw, inputs, initial_states, sequence_length, self.time_major, **kwargs)
