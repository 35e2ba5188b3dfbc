import sys
from unittest import mock

import numpy as np
import pytest

import piragua as paddle
from parity.cases.high_level import classifier, convolutional, samples
from piragua import nn


class Counter(paddle.callbacks.Callback):
    batches = 0

    def on_train_batch_end(self, step, logs=None):
        self.batches += 1


def weights(model):
    kept = model.parameters()
    return [(each if paddle.in_dynamic_mode() else each.get_value()).tolist() for each in kept]


def test_a_loaded_model_goes_on_as_the_saved_one(evaluate, tmp_path):
    model, data = classifier(paddle), samples(paddle)
    model.fit(data, batch_size=8, save_dir=tmp_path, verbose=0)
    ends = []
    for reset in (False, False, True):
        model.load(tmp_path / "final", reset_optimizer=reset)
        model.fit(data, batch_size=8, verbose=0)
        ends.append(weights(model))
    assert ends[0] == ends[1] != ends[2]


def test_predictions_are_those_of_the_network(evaluate):
    model, data = classifier(paddle), samples(paddle)
    model.fit(data, batch_size=8, verbose=0)
    first, first_bias, last, last_bias = map(np.array, weights(model))
    expected = np.tanh(np.stack([data[index][0] for index in range(22)]) @ first + first_bias) @ last + last_bias
    (batches,) = model.predict(data, batch_size=8, verbose=0)
    assert list(map(len, batches)) == [8, 8, 6]
    np.testing.assert_allclose(np.vstack(batches), expected, atol=1e-5)


def test_weights_loaded_before_prepare_outlast_it(static_mode, tmp_path):
    model = classifier(paddle)
    model.fit(samples(paddle), batch_size=8, verbose=0)
    model.save(tmp_path / "model")
    other = paddle.Model(model.network, model._inputs)
    expected = weights(model)
    with paddle.static.scope_guard(paddle.static.Scope()):
        other.load(tmp_path / "model.pdparams")
        other.prepare()
        assert weights(other) == expected


def test_a_mismatch_names_the_file_and_the_parameter(tmp_path):
    saved = classifier(paddle)
    saved.save(tmp_path / "model")
    model = paddle.Model(nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 5)))
    before = weights(model)
    with pytest.raises(ValueError, match=r"'2.weight' in .*model.pdparams has shape \[8, 3\], but \[8, 5\]"):
        model.load(tmp_path / "model")
    assert weights(model) == before
    with pytest.warns(UserWarning, match="Skip loading for 2"):
        model.load(tmp_path / "model", skip_mismatch=True)
    assert weights(model) == weights(saved)[:2] + before[2:]


def test_num_iters_counts_training_batches_alone():
    model, data, counter = classifier(paddle), samples(paddle), Counter()
    model.fit(data, data, batch_size=8, num_iters=7, verbose=0, callbacks=counter)
    assert counter.batches == 7
    model.fit(data, batch_size=8, epochs=2, verbose=0, callbacks=counter)
    assert counter.batches == 13


def test_early_stopping_ends_the_run_and_keeps_the_best(tmp_path):
    model, data, counter = classifier(paddle, 0.0), samples(paddle), Counter()
    callbacks = [paddle.callbacks.EarlyStopping("acc_top1", patience=2), counter]
    model.fit(data, data, batch_size=8, epochs=9, save_dir=tmp_path, verbose=0, callbacks=callbacks)
    assert counter.batches == 9
    assert (tmp_path / "best_model.pdparams").exists()


def test_a_stream_of_unknown_length_is_batched_and_an_empty_one_refused(capsys):
    class Stream(paddle.io.IterableDataset):
        def __iter__(self):
            return (samples(paddle)[index] for index in range(16))

    model = paddle.Model(nn.Linear(4, 3))
    model.prepare(paddle.optimizer.SGD(parameters=model.parameters()), nn.CrossEntropyLoss())
    model.fit(Stream(), batch_size=8)
    assert "step   2 - loss: " in capsys.readouterr().out
    with pytest.raises(ValueError, match="no batch"):
        model.fit(Stream(), batch_size=17, drop_last=True)


def test_the_bar_is_redrawn_in_place(capsys):
    classifier(paddle).fit(samples(paddle), batch_size=8, log_freq=1, verbose=1)
    _, bar, _ = capsys.readouterr().out.split("\n")
    first, _, last = bar.split("\r")
    assert first.startswith(f"step 1/3 [{'=' * 9}>{'.' * 20}] - loss: ") and "ETA" in first
    assert last.startswith(f"step 3/3 [{'=' * 30}]") and "acc_top2" in last and "ETA" not in last


@pytest.mark.filterwarnings("ignore")
def test_mixed_precision_trains_and_saves_its_scaler(tmp_path):
    model, data = classifier(paddle), samples(paddle)
    model.prepare(model._optimizer, model._loss, amp_configs={"level": "O1", "init_loss_scaling": 8.0})
    before = model.evaluate(data, batch_size=22, verbose=0)["loss"]
    model.fit(data, batch_size=22, epochs=5, verbose=0, save_dir=tmp_path)
    model.load(tmp_path / "final")
    assert model.evaluate(data, batch_size=22, verbose=0)["loss"] < before
    assert (tmp_path / "final.pdscaler").exists()
    with pytest.raises(ValueError, match="use_pure_fp16"):
        model.prepare(amp_configs={"use_pure_fp16": True})


def test_dashboards_get_each_step_and_each_evaluation(monkeypatch):
    visualdl, wandb = mock.Mock(), mock.Mock(run=None)
    monkeypatch.setitem(sys.modules, "visualdl", visualdl)
    monkeypatch.setitem(sys.modules, "wandb", wandb)
    callbacks = [paddle.callbacks.VisualDL("logs"), paddle.callbacks.WandbCallback(project="digits")]
    classifier(paddle).fit(samples(paddle), samples(paddle), batch_size=8, verbose=0, callbacks=callbacks)
    writer, run = visualdl.LogWriter.return_value, wandb.init.return_value
    points = [(call.kwargs["tag"], call.kwargs["step"]) for call in writer.add_scalar.call_args_list]
    assert points[::3] == [("train/loss", 1), ("train/loss", 2), ("train/loss", 3), ("eval/loss", 0)]
    assert list(run.log.call_args.args[0]) == ["epoch", "eval/loss", "eval/acc_top1", "eval/acc_top2"]
    assert writer.close.call_count == run.finish.call_count == 1


def test_reports_leave_the_network_and_the_generator_alone():
    network, random_state = convolutional(paddle), paddle.get_rng_state()
    network[1].eval()
    modes, keys = [layer.training for layer in network.sublayers()], list(network.state_dict())
    paddle.summary(network, (1, 3, 10, 10))
    with pytest.raises(ValueError, match="channels"):
        paddle.flops(network, [1, 5, 10, 10])
    assert [layer.training for layer in network.sublayers()] == modes and list(network.state_dict()) == keys
    assert not any(layer._forward_post_hooks for layer in network.sublayers())
    assert paddle.get_rng_state() == random_state


def test_flops_count_a_lone_layer_and_channels_last():
    assert paddle.flops(nn.Linear(4, 3), [2, 4]) == 24
    assert paddle.flops(nn.Conv2D(2, 3, 1, data_format="NHWC"), [1, 5, 5, 2]) == 75 * 3


def test_summary_takes_the_models_inputs(evaluate):
    assert classifier(paddle).summary() == {"total_params": 67, "trainable_params": 67}
    assert paddle.summary(nn.Linear(2, 2), input=paddle.ones([1, 2]))["total_params"] == 6
