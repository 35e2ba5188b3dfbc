import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import piragua as paddle
from piragua import nn

END = 2
# The chance of each word after each word.
CHANCES = np.float32([[0.1, 0.6, 0.3], [0.5, 0.15, 0.35], [0.3, 0.3, 0.4]])


def markov_decoder(beam_size, chances=CHANCES):
    table = paddle.to_tensor(np.log(chances))
    return nn.BeamSearchDecoder(lambda ids, state: (table[ids], state + 1), 0, END, beam_size)


def chance_of(words):
    pairs = itertools.pairwise((0, *words))
    return np.prod([float(after == END) if before == END else CHANCES[before, after] for before, after in pairs])


def test_a_wide_beam_finds_the_likeliest_sequences(evaluate):
    ids, states, lengths = nn.dynamic_decode(markov_decoder(9), paddle.zeros([2, 1]), 2, return_length=True)
    ids, log_probs, lengths = evaluate(ids, states.log_probs, lengths)
    best = sorted(itertools.product(range(3), repeat=3), key=chance_of, reverse=True)[:3]
    assert ids.shape == (2, 3, 9)
    assert [tuple(words) for words in ids[1].T[:3]] == best
    assert_allclose(np.exp(log_probs[1, :3]), [chance_of(words) for words in best], rtol=1e-5)
    assert lengths[1, :3].tolist() == [words.index(END) + 1 if END in words else 3 for words in best]


def test_a_static_search_takes_any_batch(run):
    h = paddle.static.data("h", [-1, 1])
    ids, states = nn.dynamic_decode(
        markov_decoder(2, np.float32([[0.1, 0.6, 0.3], [0.1, 0.1, 0.8], [0.3, 0.3, 0.4]])), h, 9
    )
    ids, steps = run(ids, states.cell_states, h=np.zeros((5, 1), "float32"))
    assert ids.transpose(0, 2, 1).tolist() == [[[1, END], [END, END]]] * 5
    assert steps.tolist() == [[[2], [2]]] * 5


def test_a_static_decoder_of_ones_own_may_give_any_dtypes(run):
    class Countdown(nn.decode.Decoder):
        def initialize(self, inits):
            return inits, inits, inits <= 0

        def step(self, time, inputs, states):
            return {"left": states, "is_odd": states % 2 == 1}, states - 1, inputs, states <= 1

    outputs, states, lengths = nn.dynamic_decode(
        Countdown(), paddle.to_tensor([3, 1]), 9, impute_finished=True, return_length=True
    )
    results = [each.tolist() for each in run(outputs["left"], outputs["is_odd"], states, lengths)]
    assert results == [[[3, 2, 1], [1, 0, 0]], [[True, False, True], [True, False, False]], [0, 0], [3, 1]]


def test_a_beam_and_an_end_token_that_cannot_be_are_refused():
    with pytest.raises(ValueError, match="beam_size"):
        markov_decoder(0)
    decoder = markov_decoder(2)
    decoder.end_token = 3
    with pytest.raises(IndexError, match="end_token 3"):
        nn.dynamic_decode(decoder, paddle.zeros([1, 1]))
