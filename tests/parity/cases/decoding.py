import numpy as np

from parity.harness import case, initial, normal

WORDS, WIDTH = 6, 4


def beam_decoder(paddle, make_cell, beam_size):
    nn = paddle.nn
    cell = make_cell(nn)
    for seed, weight in enumerate(cell.parameters()):
        weight.set_value(normal(*weight.shape, seed=seed))
    embedding = nn.Embedding(WORDS, WIDTH, weight_attr=initial(paddle, normal(WORDS, WIDTH, seed=7)))
    logits = nn.Linear(WIDTH, WORDS, initial(paddle, normal(WIDTH, WORDS, seed=8)))
    return nn.BeamSearchDecoder(cell, 0, 1, beam_size, embedding, logits)


@case("eager", variants={"gru": ("GRUCell", 3, False), "lstm": ("LSTMCell", 8, True)}, rtol=1e-4, atol=1e-5)
def beam_search(paddle, variant):
    cell, beam_size, time_major = variant
    decoder = beam_decoder(paddle, lambda nn: getattr(nn, cell)(WIDTH, WIDTH), beam_size)
    states = [paddle.to_tensor(normal(2, WIDTH, seed=seed)) for seed in (1, 2)]
    inits = states[0] if cell == "GRUCell" else tuple(states)
    results = paddle.nn.dynamic_decode(decoder, inits, 5, time_major, return_length=True)
    return [each.numpy() for each in paddle.utils.flatten(results)]


@case("eager", variants={"plain": False, "imputed": True})
def a_decoder_of_ones_own(paddle, impute_finished):
    class Doubling(paddle.nn.decode.Decoder):
        def initialize(self, inits):
            return inits, inits, paddle.zeros([3], "bool")

        def step(self, time, inputs, states, limit):
            return states + time.astype("float32"), states * 2, inputs, states[:, 0] > limit

    start = paddle.to_tensor(np.float32([[1, 1], [3, 1], [9, 1]]))
    results = paddle.nn.dynamic_decode(
        Doubling(), start, 9, impute_finished=impute_finished, return_length=True, limit=5
    )
    return [each.numpy() for each in results]
