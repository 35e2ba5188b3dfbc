"""Programs that run on a band of the batch at a time agree with the same programs unsplit."""

import numpy as np
import pytest

import piragua as paddle
from piragua import _core, nn, static
from piragua.nn import functional
from runtime.workloads import counted, normal

pytestmark = pytest.mark.usefixtures("fresh_framework")


class Built:
    def __init__(self, *fetches):
        static.Executor().run(static.default_startup_program())
        self.fetches, self.program, self.executor = fetches, static.default_main_program(), _core.Executor()

    def run(self, **feed):
        return self.executor.run(self.program, feed, self.fetches, static.global_scope(), True)

    def is_split(self, **feed):
        return "bands of" in self.executor.stages(self.program, feed, self.fetches, static.global_scope())["fuse"]

    def check(self, **feed):
        expected = _core.Executor("unfused").run(self.program, feed, self.fetches, static.global_scope(), True)
        for actual, wanted in zip(self.run(**feed), expected, strict=True):
            np.testing.assert_allclose(actual, wanted, rtol=1e-4, atol=2e-5 * np.abs(wanted).max(initial=0))


def narrow_network(rows, middle=nn.Tanh):
    paddle.enable_static()
    network = nn.Sequential(nn.Linear(3, 64), nn.Tanh(), nn.Linear(64, 448), middle(), nn.Linear(448, 5))
    logits = network(static.data("x", [rows, 3]))
    loss = functional.cross_entropy(logits, static.data("y", [rows], "int64"), ignore_index=2)
    return Built(loss, logits.T, *static.gradients(loss, [network[0].weight, network[2].weight, network[2].bias]))


def labelled(rows):
    return {"x": normal(rows, 3), "y": np.arange(rows) % 5}


def test_a_narrow_network_is_split_and_serves_any_batch():
    built = narrow_network(-1)
    assert built.is_split(**labelled(9001))
    built.check(**labelled(9001))
    for rows in (1, 7, 3000):
        assert counted(lambda rows=rows: built.run(**labelled(rows)))["programs_compiled"] == 0
        built.check(**labelled(rows))
    assert not built.run(**labelled(0))[2].any()


@pytest.mark.parametrize(("rows", "is_split"), [(4096, True), (64, False)])
def test_a_known_batch_is_split_only_if_it_is_large(rows, is_split):
    built = narrow_network(rows)
    assert built.is_split(**labelled(rows)) == is_split
    built.check(**labelled(rows))


@pytest.mark.parametrize(
    "mix",
    [
        lambda h: h - h.mean(axis=0),
        lambda h: h + h.flip(0),
        lambda h: h * paddle.arange(paddle.shape(h)[0]).astype("float32").unsqueeze(1).sin(),
    ],
    ids=["centred", "flipped", "numbered"],
)
def test_rows_that_meet_or_know_their_place_keep_their_results(mix):
    class Mixing(nn.Layer):
        def forward(self, h):
            return mix(h)

    narrow_network(-1, Mixing).check(**labelled(3001))


def test_bands_give_the_same_bits_on_any_number_of_threads(set_threads):
    built, results = narrow_network(-1), set()
    for count in (1, 2, 3):
        set_threads(count)
        results.add(b"".join(each.tobytes() for each in built.run(**labelled(20_000))))
    assert len(results) == 1


def test_a_fault_in_one_band_is_raised_and_leaves_the_program_usable():
    built, feed = narrow_network(-1), labelled(9001)
    feed["y"][8000] = 77
    with pytest.raises((ValueError, IndexError), match="77"):
        built.run(**feed)
    built.check(**labelled(9001))


@pytest.mark.parametrize("layer", [nn.LSTM, nn.GRU])
def test_a_recurrent_layer_runs_forward_and_backward_in_bands(layer):
    paddle.enable_static()
    network, x = layer(6, 20), static.data("x", [-1, -1, 6])
    x.stop_gradient = False
    outputs, _ = network(x, sequence_length=static.data("lengths", [-1], "int64"))
    built = Built(outputs, *static.gradients(outputs.square().sum(), [x, network.weight_hh_l0, network.bias_ih_l0]))
    for rows in (37, 3, 101):
        feed = {"x": normal(rows, 5, 6), "lengths": np.arange(rows) % 6}
        assert built.is_split(**feed)
        built.check(**feed)


def test_a_loop_whose_end_depends_on_all_rows_stays_whole():
    paddle.enable_static()
    weight = paddle.create_parameter([8, 8], "float32", default_initializer=nn.initializer.Assign(normal(8, 8) / 8))
    (last,) = static.nn.while_loop(lambda h: h.abs().sum() > 1, lambda h: [h @ weight], [static.data("x", [64, 8])])
    built = Built(last)
    assert not built.is_split(x=normal(64, 8))
    built.check(x=normal(64, 8))
