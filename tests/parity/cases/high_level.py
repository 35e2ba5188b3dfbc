"""`Model`, its callbacks, `summary` and `flops`."""

import contextlib
import io
import re
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

from parity.harness import case, initial, normal


def classifier(paddle, rate=0.1):
    nn, spec = paddle.nn, paddle.static.InputSpec
    layers = [nn.Linear(4, 8, initial(paddle, normal(4, 8))), nn.Tanh(), nn.Linear(8, 3, initial(paddle, normal(8, 3)))]
    model = paddle.Model(nn.Sequential(*layers), [spec([None, 4], "float32", "x")], [spec([None, 1], "int64", "y")])
    optimizer = paddle.optimizer.Adam(rate, parameters=model.parameters())
    model.prepare(optimizer, nn.CrossEntropyLoss(), paddle.metric.Accuracy(topk=(1, 2)))
    return model


def samples(paddle):
    class Samples(paddle.io.Dataset):
        def __len__(self):
            return 22

        def __getitem__(self, index):
            return normal(4, seed=index), np.array([index % 3])

    return Samples()


def recorder(paddle, events):
    def note(name):
        def method(self, *arguments):
            # Paddle's last evaluation overwrites the logs that end the training.
            logs = arguments[-1] if name.endswith("_end") and name != "on_train_end" else {}
            events.append([name, np.array([np.sum(logs[key]) for key in sorted(logs)], "float64"), sorted(logs)])

        return method

    names = [name for name in dir(paddle.callbacks.Callback) if name.startswith("on_")]
    return type("Recorder", (paddle.callbacks.Callback,), {name: note(name) for name in names})()


def printed(function):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        result = function()
    return result, text.getvalue()


@case(rtol=1e-4, atol=1e-5)
def fitting(paddle):
    model, data, events = classifier(paddle, paddle.optimizer.lr.StepDecay(0.1, 2, 0.5)), samples(paddle), []
    with tempfile.TemporaryDirectory() as folder:
        options = {"batch_size": 8, "epochs": 3, "eval_freq": 2, "log_freq": 2, "save_dir": folder, "save_freq": 2}
        _, text = printed(lambda: model.fit(data, data, callbacks=recorder(paddle, events), **options))
        files = sorted(file.name for file in Path(folder).iterdir())
    lines = [re.sub(r": \S+| - \w+/step", "", line) for line in text.splitlines() if re.match("step|Epoch|Eval", line)]
    scores = model.evaluate(data, batch_size=8, verbose=0)
    # In static mode Paddle cannot predict with a model that has labels.
    predictions = paddle.in_dynamic_mode() and model.predict(data, batch_size=8, stack_outputs=True, verbose=0)
    return events, files, lines, {name: np.array(score, "float64") for name, score in scores.items()}, predictions


@case("eager", rtol=1e-4, atol=1e-5)
def single_batches_and_accumulation(paddle):
    model, x, y = classifier(paddle), normal(8, 4), np.arange(8).reshape(8, 1) % 3
    steps = [model.train_batch([x], [y], update=False), model.train_batch([x], [y]), model.eval_batch([x], [y])]
    model.fit(samples(paddle), batch_size=8, accumulate_grad_batches=2, num_iters=6, verbose=0)
    return [[losses, np.array(scores, "float64")] for losses, scores in steps], model.predict_batch([x])


@case("eager")
def watching_a_plateau(paddle):
    model, history = classifier(paddle), []
    stopper = paddle.callbacks.EarlyStopping(patience=3, min_delta=0.05, verbose=0)
    reducer = paddle.callbacks.ReduceLROnPlateau(factor=0.5, patience=2, cooldown=2, min_lr=0.02, verbose=0)
    for callback in (stopper, reducer):
        callback.set_model(model)
        callback.on_train_begin()
    for loss in [5, 4, 4.5, 3.99, 3, 3, 3, 3, 3, 3, 2, 3, 3, 3, 3, 3, 3]:
        for callback in (stopper, reducer):
            callback.on_eval_end({"loss": [float(loss)]})
        history.append([model.stop_training, stopper.wait_epoch, model._optimizer.get_lr()])
    return history


def convolutional(paddle):
    nn = paddle.nn
    shared = nn.Conv2D(4, 4, 3, padding=1, groups=2, bias_attr=False)
    layers = [nn.Conv2D(3, 4, 3), nn.BatchNorm2D(4), nn.LeakyReLU(), nn.Sequential(shared, nn.ReLU(), shared)]
    layers += [nn.Conv2DTranspose(4, 6, 2), nn.AvgPool2D(2), nn.AdaptiveAvgPool2D(2), nn.Flatten(), nn.Linear(24, 50)]
    return nn.Sequential(*layers)


def recurrent(paddle):
    class Tagger(paddle.nn.Layer):
        def __init__(self):
            super().__init__()
            self.embedding, self.lstm = paddle.nn.Embedding(300, 4), paddle.nn.LSTM(4, 4)
            self.embedding.weight.stop_gradient = True

        def forward(self, words, offset):
            return self.lstm(self.embedding(words) + offset)

    return Tagger()


@case("eager")
def reports(paddle):
    with paddle.utils.unique_name.guard():
        images, words = convolutional(paddle), recurrent(paddle)
    counts, table = printed(lambda: paddle.summary(images, (None, 3, 10, 10)))
    word_counts, word_table = printed(lambda: paddle.summary(words, [(2, 3), (2, 3, 4)], ["int64", "float32"]))

    def per_element(layer, inputs, outputs):
        layer.total_ops += int(outputs.numel())

    # Paddle's flops takes int() of an array of one element, which NumPy no longer allows.
    with mock.patch.object(paddle.Tensor, "__int__", lambda tensor: int(tensor.item())):
        total, detail = printed(lambda: paddle.flops(images, [1, 3, 10, 10], {paddle.nn.Flatten: per_element}, True))
    numbers = [int(count) for count in (*counts.values(), *word_counts.values(), total)]
    return numbers, table, word_table, detail[detail.index("+-") :]
