import copy
import os

import numpy as np
import pytest

import piragua as paddle
from piragua import jit, nn
from piragua.static import InputSpec

ROWS = InputSpec([None, 4])


class Network(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear, self.norm, self.dropout = nn.Linear(4, 4), nn.BatchNorm1D(4), nn.Dropout(0.5)
        self.offset = paddle.arange(4, dtype="float32")

    def forward(self, x):
        return self.dropout(self.norm(self.linear(x))) + self.offset


class Recurrence(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 4)

    def forward(self, x, steps):
        for _ in range(steps):
            x = paddle.tanh(self.linear(x))
        return x


def close(found, expected):
    np.testing.assert_allclose(found.numpy(), expected.numpy(), rtol=1e-5, atol=1e-6)


def round_trip(layer, folder, specs=None, **configs):
    jit.save(layer, folder / "new" / "model", specs, **configs)
    return jit.load(folder / "new" / "model")


def input_names(loaded):
    return [spec.name for spec in loaded._input_spec()]


def test_a_layer_is_saved_in_test_mode_and_left_as_it_was(tmp_path):
    network, x = Network(), paddle.rand([3, 4])
    loaded = round_trip(network, tmp_path, [ROWS])
    assert sorted(os.listdir(tmp_path / "new")) == ["model.json", "model.pdiparams"]
    assert network.training and not network.norm._mean.any()
    assert isinstance(loaded, jit.TranslatedLayer) and not loaded.training
    assert loaded._input_spec() == [InputSpec([None, 4], name="x")]
    assert list(loaded.state_dict()) == [f"param_{index}" for index in range(7)]
    assert [each.trainable for each in loaded.parameters()] == [True, True, False, False, False, True, True]
    network.eval()
    close(loaded(x), network(x))
    loaded.train()
    close(loaded(x.numpy()), network(x))
    close(copy.deepcopy(loaded)(x), network(x))
    with paddle.no_grad():
        assert loaded(x).stop_gradient


@pytest.mark.parametrize("compiled", [False, True])
def test_a_loaded_loop_is_fine_tuned_inside_another_layer(tmp_path, compiled):
    class Outer(nn.Layer):
        def __init__(self, inner):
            super().__init__()
            self.scale, self.inner = self.create_parameter([4], is_bias=True), inner

        def forward(self, x, steps):
            return self.inner(x * (1 + self.scale), steps).square().mean()

    def losses(outer):
        optimizer, seen = paddle.optimizer.SGD(0.5, outer.parameters()), []
        for trips in (3, 1, 2, 3):
            seen.append(loss := outer(x, paddle.to_tensor(trips)))
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
        return paddle.stack([*seen, outer.scale.sum()])

    network, x, specs = Recurrence(), paddle.rand([3, 4]), [ROWS, InputSpec([], "int64")]
    outer = Outer(round_trip(network, tmp_path, specs))
    found = losses(jit.to_static(outer, full_graph=True) if compiled else outer)
    close(found, losses(Outer(network)))
    assert found[3] < found[0] and found[4] != 0

    steps = paddle.to_tensor(2)
    close(round_trip(outer, tmp_path, specs)(x, steps), outer(x, steps))
    again = round_trip(outer.inner, tmp_path)
    close(again(x, steps), network(x, steps))
    assert input_names(again) == ["x", "steps"]


@pytest.mark.parametrize("compiled", [False, True])
def test_a_loaded_layer_keeps_its_state_and_spares_its_input(tmp_path, compiled):
    class Counter(nn.Layer):
        def __init__(self):
            super().__init__()
            self.register_buffer("calls", paddle.zeros([1]))

        def forward(self, x):
            self.calls.add_(paddle.ones([1]))
            x[0] = 5
            return x * self.calls

    loaded, x = round_trip(Counter(), tmp_path, [InputSpec([2])]), paddle.ones([2])
    call = jit.to_static(lambda x: loaded(x), full_graph=True) if compiled else loaded
    assert [call(x).tolist(), call(x).tolist(), x.tolist()] == [[5, 1], [10, 2], [1, 1]]
    assert loaded.param_0.tolist() == [2]


def test_a_recurrent_layer_is_saved_without_its_dropout(tmp_path):
    network, x = nn.SimpleRNN(4, 4, num_layers=2, dropout=0.5), paddle.rand([2, 3, 4])
    loaded = round_trip(network, tmp_path, [InputSpec([None, None, 4])])
    network.eval()
    close(loaded(x)[0], network(x)[0])


def test_a_function_takes_nests_and_constants_and_gives_a_flat_list(tmp_path):
    def function(pair, factor, table):
        total = pair[0] * factor + pair[1] - table["b"] * table["a"]
        return {"z": total, "size": pair[0].shape[0], "given": pair[1], "twice": total, "text": "dropped"}

    row = InputSpec([None])
    loaded = round_trip(function, tmp_path, [[row, row], 3, {"b": row, "a": paddle.ones([2])}])
    assert os.listdir(tmp_path / "new") == ["model.json"]
    assert input_names(loaded) == ["pair_0", "pair_1", "a", "b"]
    outputs = loaded(*(paddle.full([2], value) for value in (1.0, 2.0, 3.0, 4.0)))
    assert [each.tolist() for each in outputs] == [[2, 2], 2, [-7, -7]]


def test_a_static_function_is_saved_with_its_spec_or_its_last_call(tmp_path):
    x = paddle.rand([3, 4])
    declared = jit.to_static(nn.Linear(4, 4), [InputSpec([None, 4], name="rows")])
    assert round_trip(declared, tmp_path)._input_spec() == [InputSpec([None, 4], name="rows")]
    called = jit.to_static(lambda x, factor: x * factor)
    called(x, factor=2.0)
    close(round_trip(called, tmp_path)(x), x * 2)


def test_outputs_and_inputs_can_be_left_out(tmp_path):
    class WithLoss(nn.Layer):
        @jit.to_static(input_spec=[InputSpec([None, 4], name="x"), InputSpec([None, 4], name="label")])
        def forward(self, x, label):
            return x * 2, (x * 2 - label).mean()

    network, x = WithLoss(), paddle.rand([3, 4])
    for specs, configs in [
        (None, {"output_spec": [0], "input_names_after_prune": ["x"]}),
        ([InputSpec([None, 4], name="x")], {"output_spec": network.forward.outputs[:1]}),
    ]:
        close(round_trip(network, tmp_path, specs, **configs)(x), x * 2)
    with pytest.raises(ValueError, match="depend on 'label'"):
        round_trip(network, tmp_path, output_spec=[1], input_names_after_prune=["x"])


def test_other_methods_and_hooks_are_saved(tmp_path):
    class Coder(nn.Layer):
        def __init__(self):
            super().__init__()
            self.linear = nn.Linear(4, 4)

        @jit.to_static(input_spec=[ROWS])
        def forward(self, x):
            return self.linear(x)

        @jit.to_static(input_spec=[ROWS])
        def shift(self, x):
            return x + self.linear.bias

    network, x = Coder(), paddle.rand([3, 4])
    network.register_forward_post_hook(lambda layer, inputs, output: output + 1)
    loaded = round_trip(network, tmp_path)
    assert len(loaded.parameters()) == 2
    close(loaded(x), network(x))
    loaded.param_0.set_value(paddle.ones([4]))
    close(loaded.shift(x), x + 1)
    with pytest.raises(ValueError, match="input_spec must be None"):
        jit.save(network, tmp_path / "model", [ROWS])


def test_parameters_of_one_name_stay_apart(tmp_path):
    layers = []
    for _ in range(2):
        with paddle.utils.unique_name.guard():
            layers.append(nn.Linear(4, 4))
    network, x = nn.Sequential(*layers), paddle.rand([3, 4])
    close(round_trip(network, tmp_path, [ROWS])(x), network(x))


def test_mistakes_are_named_and_leave_the_files_alone(tmp_path):
    loaded, path = round_trip(nn.Linear(4, 4), tmp_path, [ROWS]), tmp_path / "new" / "model"
    before = path.with_suffix(".json").read_bytes()
    with pytest.raises(ValueError, match="needs an input_spec"):
        jit.save(nn.Linear(4, 4), path)
    with pytest.raises(ValueError, match="no option 'outputs'"):
        jit.save(nn.Linear(4, 4), path, [ROWS], outputs=[0])
    with pytest.raises(ValueError, match="without a prefix"):
        jit.save(nn.Linear(4, 4), f"{tmp_path}/", [ROWS])
    with pytest.raises(jit.CaptureError, match=r"test_jit_save\.py"):
        jit.save(lambda x: paddle.to_tensor(np.sort(x.numpy())), path, [ROWS])
    assert path.with_suffix(".json").read_bytes() == before
    with pytest.raises(ValueError, match="absent"):
        jit.load(tmp_path / "absent")
    with pytest.raises(ValueError, match="got 0 inputs"):
        loaded()
    with pytest.raises(ValueError, match="is float32, but was given int64"):
        loaded(paddle.ones([1, 4], "int64"))


def test_what_is_printed_or_kept_in_an_attribute_is_no_output(tmp_path):
    class Noting(nn.Layer):
        def forward(self, x):
            print(x.sum())
            self.hidden = x.tanh()
            return self.hidden * 2

    x = paddle.randn([3, 4])
    jit.save(Noting(), tmp_path / "model", [ROWS])
    close(jit.load(tmp_path / "model")(x), x.tanh() * 2)
    with pytest.raises(ValueError, match="returns no tensor"):
        jit.save(lambda x: print(x + 1), tmp_path / "silent", [ROWS])


@pytest.mark.parametrize("path", ["model", ""])
def test_other_json_beside_a_model_is_no_method(tmp_path, path):
    layer, x = nn.Linear(4, 2), paddle.randn([3, 4])
    jit.save(layer, tmp_path / "model", [ROWS])
    (tmp_path / "model.config.json").write_text('{"rate": 0.1}')
    for name in ("._model.json", "._model.pdiparams"):
        (tmp_path / name).write_bytes(b"\0\5\26\7" + bytes(60))
    close(jit.load(os.path.join(tmp_path, path))(x), layer(x))


def test_a_method_that_was_saved_later_keeps_its_own_weights(tmp_path):
    layer, x = nn.Linear(4, 2), paddle.randn([3, 4])
    jit.save(layer, tmp_path / "model", [ROWS])
    before = layer(x)
    layer.weight.set_value(layer.weight + 1)
    jit.save(layer, tmp_path / "model.best", [ROWS])
    loaded = jit.load(tmp_path / "model")
    close(loaded(x), before)
    close(loaded.best(x), layer(x))
    assert len(loaded.parameters()) == 3


def test_file_names_are_not_silently_ignored_beside_a_prefix(tmp_path):
    jit.save(nn.Linear(4, 2), tmp_path / "model", [ROWS])
    with pytest.warns(UserWarning, match="params_filename have no effect"):
        jit.load(tmp_path / "model", params_filename="other")


def test_a_shape_that_is_fed_may_hold_placeholders(tmp_path):
    def rearrange(x, shape, rows, copies):
        return x.reshape(shape), x.reshape([rows, -1]), x[:1].expand(copies)

    pair = InputSpec([2], "int64")
    jit.save(rearrange, tmp_path / "model", [InputSpec([None, None]), pair, InputSpec([], "int64"), pair])
    loaded, x = jit.load(tmp_path / "model"), np.arange(12, dtype="float32").reshape(3, 4)

    def run(shape, rows=6, copies=(2, -1)):
        return loaded(x, np.array(shape), np.array(rows), np.array(copies))

    for shape, meant in [
        ([-1, 2], (6, 2)),
        ([2, -1], (2, 6)),
        ([0, -1], (3, 4)),
        ([-1, 0], (3, 4)),
        ([1, 12], (1, 12)),
    ]:
        for found, expected in zip(run(shape), [x.reshape(meant), x.reshape(6, 2), x[[0, 0]]], strict=True):
            np.testing.assert_array_equal(found.numpy(), expected, strict=True)
    for shape, cause in [([-1, -1], "only one size"), ([-2, 6], "it is -2"), ([5, -1], "does not fit")]:
        with pytest.raises(ValueError, match=cause):
            run(shape)
    with pytest.raises(ValueError, match="only one size"):
        run([3, 4], rows=-1)
    with pytest.raises(ValueError, match="it is -3"):
        run([3, 4], copies=[2, -3])
