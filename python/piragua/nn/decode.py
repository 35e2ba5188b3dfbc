"""Generating a sequence step by step, each step from the one before."""

from collections.abc import Callable
from typing import Any, NamedTuple

from piragua import _core, tensor
from piragua._core import DataType
from piragua._typing import Tensor
from piragua.device.current import follows_operands
from piragua.nn import functional as F
from piragua.tensor._arguments import size_of
from piragua.utils.nest import flatten, map_structure, pack_sequence_as

__all__ = ["BeamSearchDecoder", "dynamic_decode"]

# The score of what must not be chosen. It is finite, so that the beams keep an order where there are few words.
_RULED_OUT = -1e9


class Decoder:
    """What `dynamic_decode` drives. Inputs, states and outputs may nest, and the batch is their first axis."""

    def initialize(self, inits: Any) -> tuple[Any, Any, Tensor]:
        """The first inputs and states, and which sequences are finished from the start."""
        raise NotImplementedError(f"{type(self).__name__} must define initialize")

    def step(self, time: Tensor, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, Any, Any, Tensor]:
        """This step's outputs, the next states and inputs, and which sequences are finished."""
        raise NotImplementedError(f"{type(self).__name__} must define step")

    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Tensor) -> tuple[Any, Any]:
        """The results, from the outputs of all steps with time as their first axis."""
        return outputs, final_states

    @property
    def tracks_own_finished(self) -> bool:
        """Whether a step reorders the sequences, so that only it can tell which have finished, and at what length."""
        return False


def _sizes(x: Tensor) -> list[Any]:
    return [size_of(x, axis) for axis in range(x.ndim)]


def _for_each_beam(x: Tensor, beam_size: int) -> Tensor:
    return tensor.tile(tensor.unsqueeze(x, 1), [1, beam_size] + [1] * (x.ndim - 1))


def _beams_into_batch(x: Tensor) -> Tensor:
    return tensor.flatten(x, 0, 1)


class BeamSearchDecoder(Decoder):
    """Keeps the `beam_size` likeliest continuations of each sequence.

    `embedding_fn` turns word ids into the cell's inputs, and `output_fn` turns the cell's outputs into logits.
    """

    class OutputWrapper(NamedTuple):
        scores: Tensor
        predicted_ids: Tensor
        parent_ids: Tensor

    class StateWrapper(NamedTuple):
        cell_states: Any
        log_probs: Tensor
        finished: Tensor
        lengths: Tensor

    def __init__(
        self,
        cell: Any,
        start_token: int,
        end_token: int,
        beam_size: int,
        embedding_fn: Callable[..., Any] | None = None,
        output_fn: Callable[..., Any] | None = None,
    ) -> None:
        if beam_size < 1:
            raise ValueError(f"BeamSearchDecoder: beam_size must be at least 1, not {beam_size}")
        self.cell = cell
        self.start_token = start_token
        self.end_token = end_token
        self.beam_size = beam_size
        self.embedding_fn = embedding_fn
        self.output_fn = output_fn

    @staticmethod
    def tile_beam_merge_with_batch(x: Tensor, beam_size: int) -> Tensor:
        """Repeats each row `beam_size` times, as the cell needs of anything that it reads beside its states."""
        return _beams_into_batch(_for_each_beam(x, beam_size))

    def _embedded(self, ids: Tensor) -> Any:
        return ids if self.embedding_fn is None else self.embedding_fn(ids)

    @follows_operands
    def initialize(self, initial_cell_states: Any) -> tuple[Any, Any, Tensor]:
        """All beams start alike, so only the first counts at the first step."""
        state = flatten(initial_cell_states)[0]
        beams = [size_of(state, 0), self.beam_size]
        dtype = DataType.FLOAT64 if state.dtype is DataType.FLOAT64 else DataType.FLOAT32
        scores = tensor.where(tensor.arange(self.beam_size) == 0, tensor.zeros(beams, dtype), _RULED_OUT)
        states = self.StateWrapper(
            map_structure(lambda x: _for_each_beam(x, self.beam_size), initial_cell_states),
            scores,
            tensor.zeros(beams, DataType.BOOL),
            tensor.zeros(beams, DataType.INT64),
        )
        return self._embedded(tensor.full(beams, self.start_token, DataType.INT64)), states, states.finished

    def _best_continuations(self, logits: Tensor, states: Any) -> OutputWrapper:
        words = size_of(logits, -1)
        if isinstance(words, int) and not 0 <= self.end_token < words:
            raise IndexError(f"BeamSearchDecoder: end_token {self.end_token} is not one of the {words} words")
        dtype = states.log_probs.dtype
        # A finished beam can only repeat the end token, which costs nothing.
        ending = tensor.where(tensor.arange(words) == self.end_token, tensor.zeros([], dtype), _RULED_OUT)
        costs = tensor.where(tensor.unsqueeze(states.finished, 2), ending, F.log_softmax(logits.astype(dtype)))
        scores, places = tensor.topk(tensor.flatten(tensor.unsqueeze(states.log_probs, 2) + costs, 1), self.beam_size)
        return self.OutputWrapper(scores, places % words, places // words)

    @follows_operands
    def step(self, time: Tensor, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, Any, Any, Tensor]:
        """Runs the cell on every beam, and keeps the best of all their continuations."""
        beams = _sizes(states.finished)
        cell_outputs, cell_states = self.cell(*map_structure(_beams_into_batch, (inputs, states.cell_states)), **kwargs)

        def by_beam(x: Tensor) -> Tensor:
            return tensor.reshape(x, beams + _sizes(x)[1:])

        cell_outputs = map_structure(by_beam, cell_outputs)
        logits = cell_outputs if self.output_fn is None else self.output_fn(cell_outputs)
        best = self._best_continuations(logits, states)
        parents = tensor.flatten(best.parent_ids + tensor.unsqueeze(tensor.arange(beams[0]), 1) * self.beam_size)

        def inherited(x: Tensor) -> Tensor:
            return by_beam(tensor.index_select(x, parents))

        was_finished = inherited(_beams_into_batch(states.finished))
        following = self.StateWrapper(
            map_structure(inherited, cell_states),
            best.scores,
            was_finished | (best.predicted_ids == self.end_token),
            inherited(_beams_into_batch(states.lengths)) + (~was_finished).astype(DataType.INT64),
        )
        return best, following, self._embedded(best.predicted_ids), following.finished

    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Tensor) -> tuple[Any, Any]:
        """The word ids of each final beam, traced back through its parents."""
        return F.gather_tree(outputs.predicted_ids, outputs.parent_ids), final_states

    @property
    def tracks_own_finished(self) -> bool:
        return True


class _Progress(NamedTuple):
    time: Tensor
    inputs: Any
    states: Any
    finished: Tensor
    lengths: Tensor


_Advance = Callable[[_Progress], tuple[Any, _Progress]]


class _OtherDtypes(Exception):
    """Holds the dtypes that a step's outputs turned out to have."""


def _kept_where(is_kept: Tensor, old: Tensor, new: Tensor) -> Tensor:
    return tensor.where(is_kept[(..., *[None] * (new.ndim - is_kept.ndim))], old, new)


def _take_step(decoder: Decoder, now: _Progress, impute_finished: bool, kwargs: Any) -> tuple[Any, _Progress]:
    outputs, states, inputs, finished = decoder.step(now.time, now.inputs, now.states, **kwargs)
    if decoder.tracks_own_finished:
        return outputs, _Progress(now.time + 1, inputs, states, finished, getattr(states, "lengths", now.lengths))
    finished = finished | now.finished
    # As in Paddle, the step that ends a sequence counts in a static program only.
    is_idle = finished if _core.building() is None else now.finished
    if impute_finished:
        states = map_structure(lambda old, new: _kept_where(is_idle, old, new), now.states, states)
    return outputs, _Progress(now.time + 1, inputs, states, finished, now.lengths + (~is_idle).astype(DataType.INT64))


def _run_steps(goes_on: Callable[[_Progress], Tensor], advance: _Advance, now: _Progress) -> tuple[Any, _Progress]:
    steps: list[Any] = []
    while not steps or goes_on(now):
        outputs, now = advance(now)
        steps.append(outputs)
    return map_structure(lambda *rows: tensor.stack(list(rows)), *steps), now


def _build_steps(
    goes_on: Callable[[_Progress], Tensor], advance: _Advance, first: _Progress, dtypes: list[DataType]
) -> tuple[Any, _Progress]:
    from piragua.static.nn import while_loop  # it imports this package

    arrays = [tensor.create_array(dtype) for dtype in dtypes]
    traced: list[Any] = []

    def body(now: _Progress) -> list[_Progress]:
        outputs, following = advance(now)
        if (found := [output.dtype for output in flatten(outputs)]) != dtypes:
            raise _OtherDtypes(found)
        for output, array in zip(flatten(outputs), arrays, strict=True):
            tensor.array_write(output, now.time, array)
        traced.append(outputs)
        return [following]

    try:
        (last,) = while_loop(lambda now: (now.time == 0) | goes_on(now), body, [first])
    except _OtherDtypes as other:
        return _build_steps(goes_on, advance, first, other.args[0])
    return pack_sequence_as(traced[-1], [tensor.tensor_array_to_tensor(array, 0, True)[0] for array in arrays]), last


@follows_operands
def dynamic_decode(
    decoder: Decoder,
    inits: Any = None,
    max_step_num: int | None = None,
    output_time_major: bool = False,
    impute_finished: bool = False,
    is_test: bool = False,
    return_length: bool = False,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """Steps `decoder` until every sequence has finished, or through step `max_step_num`, counted from 0.

    Returns the outputs, the last states and, with `return_length`, the lengths. With `impute_finished`, a finished
    sequence keeps its state. `is_test` is a hint that is never needed. Other keywords go to each step.
    """
    inputs, states, finished = decoder.initialize(inits)
    lengths = tensor.zeros_like(finished, DataType.INT64)
    first = _Progress(tensor.zeros([1], DataType.INT64), inputs, states, finished, lengths)

    def goes_on(now: _Progress) -> Tensor:
        is_open = ~tensor.all(now.finished)
        return is_open if max_step_num is None else is_open & (now.time <= max_step_num)

    def advance(now: _Progress) -> tuple[Any, _Progress]:
        return _take_step(decoder, now, impute_finished, kwargs)

    if _core.building() is None:
        outputs, last = _run_steps(goes_on, advance, first)
    else:
        # A right guess at the outputs' dtypes spares building the step twice.
        is_beam = isinstance(states, BeamSearchDecoder.StateWrapper)
        dtypes = [states.log_probs.dtype, DataType.INT64, DataType.INT64] if is_beam else []
        outputs, last = _build_steps(goes_on, advance, first, dtypes)
    try:
        outputs, states = decoder.finalize(outputs, last.states, last.lengths)
    except NotImplementedError:
        states = last.states
    if not output_time_major:
        outputs = map_structure(lambda x: tensor.transpose(x, [1, 0, *range(2, x.ndim)]), outputs)
    return (outputs, states, last.lengths) if return_length else (outputs, states)
