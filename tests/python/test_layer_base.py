import copy
import pickle

import numpy as np
import pytest

import piragua as paddle
from piragua import nn


class TinyModel(nn.Layer):
    def __init__(self):
        super().__init__()
        self.scale = self.create_parameter([1], default_initializer=nn.initializer.Constant(2.0))
        self.body = nn.Sequential(nn.Linear(2, 3), nn.ReLU(), nn.BatchNorm1D(3))
        self.register_buffer("steps", paddle.zeros([1]))
        self.register_buffer("cache", paddle.zeros([1]), persistable=False)

    def forward(self, x):
        return self.body(x) * self.scale


def contents(layer):
    return {key: tensor.tolist() for key, tensor in layer.state_dict().items()}


def test_parameters_have_paddles_names(evaluate):
    model = TinyModel()
    assert [(path, parameter.name) for path, parameter in model.named_parameters()] == [
        ("scale", "tiny_model_0.w_0"),
        ("body.0.weight", "linear_0.w_0"),
        ("body.0.bias", "linear_0.b_0"),
        ("body.2.weight", "batch_norm1d_0.w_0"),
        ("body.2.bias", "batch_norm1d_0.b_0"),
        ("body.2._mean", "batch_norm1d_0.w_1"),
        ("body.2._variance", "batch_norm1d_0.w_2"),
    ]
    assert model.body[1].full_name() == "re_lu_0"
    assert evaluate(model.scale)[0].tolist() == [2]


def test_only_persistable_buffers_are_saved():
    model = TinyModel()
    model.mask = paddle.ones([1])
    model.steps = model.steps + 1
    assert [name for name, _ in model.named_buffers()] == ["steps", "cache", "mask"]
    assert list(model.state_dict(include_sublayers=False)) == ["scale", "steps"]
    assert model.state_dict()["steps"].item() == 1


def test_a_shared_layer_is_trained_once_and_saved_twice():
    shared = nn.Linear(1, 1)
    model = nn.Sequential(shared, shared)
    assert (len(model), len(model.sublayers()), len(model.parameters()), len(model.state_dict())) == (2, 1, 2, 4)


def test_members_can_be_replaced_and_removed():
    layer = nn.Linear(1, 1)
    with pytest.raises(TypeError, match="weight"):
        layer.weight = paddle.ones([1, 1])
    layer.bias = None
    assert [name for name, _ in layer.named_parameters()] == ["weight"]
    del layer.weight
    assert layer.parameters() == []
    with pytest.raises(AttributeError, match="weight"):
        _ = layer.weight


def test_a_forgotten_base_constructor_is_named():
    class Forgetful(nn.Layer):
        def __init__(self):
            self.inner = nn.ReLU()

    with pytest.raises(ValueError, match="__init__"):
        Forgetful()


def test_modes_and_apply_reach_every_sublayer():
    model, visited = TinyModel(), []
    assert model.eval() is model
    model.apply(lambda layer: visited.append((type(layer).__name__, layer.training)))
    assert visited == [(name, False) for name in ("Linear", "ReLU", "BatchNorm1D", "Sequential", "TinyModel")]
    model.train()
    assert all(layer.training for layer in model.sublayers(include_self=True))


def test_hooks_replace_inputs_and_outputs_until_removed():
    layer = nn.Identity()
    before = layer.register_forward_pre_hook(lambda layer, inputs: inputs[0] + 1)
    layer.register_forward_post_hook(lambda layer, inputs, output: output * 10)
    layer.register_forward_post_hook(lambda layer, inputs, output: None)
    assert layer(paddle.to_tensor(1)).item() == 20
    before.remove()
    assert layer(paddle.to_tensor(1)).item() == 10


def test_loading_copies_into_the_same_parameters():
    source, target = TinyModel(), TinyModel()
    weight = target.body[0].weight
    assert target.set_state_dict(source.state_dict()) == ([], [])
    assert contents(target) == contents(source)
    source.body[0].weight.set_value(np.zeros([2, 3], "float32"))
    assert target.body[0].weight is weight and weight.numpy().any() and not weight.stop_gradient


def test_loading_skips_what_does_not_fit():
    layer = nn.Linear(2, 2)
    state = {"weight": np.ones([3, 3], "float32"), "bias": np.ones([2], "float32"), "extra": np.ones(1)}
    with pytest.warns(UserWarning, match="weight"):
        assert layer.set_state_dict(state) == (["weight"], ["weight", "extra"])
    assert layer.bias.tolist() == [1, 1]


def test_a_failed_load_changes_nothing():
    layer = nn.Linear(1, 1)
    before = contents(layer)
    with pytest.raises(AssertionError, match="linear_0.b_0"):
        layer.set_state_dict({"weight": np.ones([1, 1], "float32"), "bias": np.ones([1], "float64")})
    assert contents(layer) == before


def test_a_static_layer_loads_into_the_scope(static_mode):
    layer = nn.Linear(1, 1)
    out = layer(paddle.full([1, 1], 2.0))
    state = {"linear_0.w_0": np.full([1, 1], 3, "float32"), "linear_0.b_0": np.ones([1], "float32")}
    layer.set_state_dict(state, use_structured_name=False)
    assert paddle.static.Executor().run(fetch_list=[out])[0].item() == 7


def test_to_converts_parameters_and_gradients_in_place():
    layer = nn.Linear(1, 1)
    weight = layer.weight
    layer(paddle.full([1, 1], 2.0)).backward()
    layer.to("cpu", "float64")
    assert layer.weight is weight and not weight.stop_gradient
    assert (weight.dtype, weight.grad.dtype, weight.grad.item()) == (paddle.float64, paddle.float64, 2)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_of_a_model_is_independent(duplicate):
    model = TinyModel()
    model.scale.optimize_attr["learning_rate"] = 0.5
    twin = duplicate(model)
    assert contents(twin) == contents(model)
    model.scale.set_value(np.zeros([1], "float32"))
    assert (twin.scale.item(), twin.scale.trainable, twin.scale.optimize_attr) == (2, True, {"learning_rate": 0.5})
    assert not twin.body[2]._mean.trainable


def test_sequential_is_indexed_by_name_position_and_slice():
    first, second = nn.ReLU(), nn.Tanh()
    model = nn.Sequential(("first", first), ("second", second))
    assert (model["first"], model[-1], model.second, list(model[1:])) == (first, second, second, [second])
    with pytest.raises(IndexError):
        model[2]


def test_a_layer_list_stays_numbered():
    a, b, c = (nn.Linear(1, 1, bias_attr=False) for _ in range(3))
    layers = nn.LayerList([a]).append(c)
    layers.insert(1, b)
    assert list(layers) == [a, b, c]
    del layers[0]
    assert (list(layers), list(layers.state_dict())) == ([b, c], ["0.weight", "1.weight"])


def test_hooks_may_see_keywords_and_errors():
    layer, seen = nn.Identity(), []
    layer.register_forward_pre_hook(lambda layer, inputs, kwargs: ((), {"input": kwargs["x"] + 1}), with_kwargs=True)
    layer.register_forward_hook(lambda *arguments: seen.append(arguments[2:]), with_kwargs=True, always_call=True)
    layer.register_forward_hook(lambda *arguments: seen.append("success"), prepend=True)
    twin = copy.deepcopy(layer)
    assert layer(x=1) == 2
    with pytest.raises(KeyError):
        twin(y=1)
    assert seen == ["success", ({"input": 2}, 2), ({"y": 1}, None)]


def test_members_are_found_by_their_paths():
    model, replacement = TinyModel(), nn.Tanh()
    assert model.get_parameter("body.0.bias") is model.body[0].bias and model.get_buffer("steps") is model.steps
    model.set_submodule("body.1", module=replacement, strict=True)
    assert model.get_submodule("body.1") is replacement
    assert [path for path, _ in model.named_modules()] == ["", "body", "body.0", "body.1", "body.2"]
    for fault in (lambda: model.get_buffer("scale"), lambda: model.set_sublayer("body.7", replacement, strict=True)):
        with pytest.raises(AttributeError):
            fault()


def test_forms_of_the_state_dict():
    model = TinyModel()
    model.body.register_state_dict_hook(lambda state: state.update(extra=None))
    assert "extra" in model.state_dict() and "extra" not in model.state_dict(use_hook=False)
    assert "cache" in model.to_static_state_dict()
    assert model.state_dict(prefix="a.")["a.scale"].stop_gradient
    assert model.state_dict(None, "a.", True)["a.scale"] is model.scale


def test_a_strict_load_that_fails_changes_nothing():
    layer = nn.Linear(1, 1)
    state = {"weight": paddle.ones([1, 1]), "bias": paddle.ones([1]), "extra": paddle.ones([1])}
    with pytest.raises(RuntimeError, match="extra"):
        layer.load_state_dict(state)
    assert layer.bias.item() == 0
    assert layer.load_state_dict(state, strict=False).unexpected_keys == ["extra"] and layer.bias.item() == 1


def test_float16_leaves_integers_and_excluded_layers():
    model = TinyModel()
    model.register_buffer("count", paddle.zeros([1], "int64"))
    model.float16(nn.BatchNorm1D)
    dtypes = [each.dtype for each in (model.scale, model.count, model.body[2].weight)]
    assert dtypes == [paddle.float16, paddle.int64, paddle.float32]
    assert model.float().scale.dtype == paddle.float32


def test_inserting_into_a_sequential_keeps_names_and_order():
    a, b, c = nn.ReLU(), nn.Tanh(), nn.Sigmoid()
    assert list(nn.Sequential(a, b).insert(1, c).named_children()) == [("0", a), ("1", c), ("2", b)]
    assert list(nn.Sequential(("a", a), ("b", b)).insert(-1, c).named_children()) == [("a", a), ("1", c), ("b", b)]


def test_dicts_and_lists_of_members():
    linear = nn.Linear(1, 1)
    layers = nn.ModuleDict(modules=[("first", linear), ("second", nn.ReLU())])
    layers["row"] = nn.ParameterList([linear.bias]).append(linear.weight)
    layers.update({"named": nn.ParameterDict({"w": linear.weight})})
    assert layers.pop("first") is linear and "first" not in layers
    assert list(layers.state_dict()) == ["row.0", "row.1", "named.w"]
    layers["row"][0] = paddle.ones([1])
    assert layers["row"][-2] is linear.bias and linear.bias.item() == 1 and not linear.bias.stop_gradient
