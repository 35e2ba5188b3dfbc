"""python -m parity.exporter FOLDER NAME...: in Paddle's environment, saves models and what Paddle makes of them.

NAME may also be the path of a published model. FOLDER/NAME gets `runs.pickle`: the model's folder, and a list of the
feeds and the labelled outputs at each of three sizes. A failure is written to `failure.txt` instead.
"""

import pickle
import sys
import traceback
from pathlib import Path

import numpy as np
import paddle
from paddle import inference, nn
from paddle.static import InputSpec

from formats.seeded_weights import with_weights
from parity.exported_ops import GROUPS

GROUP_SIZES = [(2, 5, 6), (3, 8, 7), (1, 6, 9)]
IMAGE_SIZES = [(2, 64, 64), (3, 80, 96), (1, 75, 67)]
# Paddle cannot export these for unknown sizes, or they need large ones.
FIXED_IMAGES = {"googlenet": 224, "inception_v3": 139, "shufflenet_v2_x0_25": 64}
MODEL_SIZES = {
    "PP-LCNet_x0_25_textline_ori": [(1, 80, 160), (2, 80, 160), (5, 80, 160)],
    "PP-OCRv5_mobile_det": [(1, 64, 96), (1, 160, 128), (2, 96, 64)],
    "PP-OCRv5_mobile_rec": [(2, 48, 64), (3, 48, 120), (1, 48, 321)],
    "SLANet": [(2, 64, 96), (3, 100, 75), (1, 128, 128)],
    "UVDoc": [(1, 64, 48), (1, 50, 90), (2, 33, 40)],
    "ch_PP-OCRv3_det": [(1, 64, 96), (1, 160, 128), (2, 96, 64)],
    "ch_ppocr_mobile_v2.0_cls": [(2, 48, 192), (3, 48, 100), (1, 32, 64)],
}
WORDS, WIDTH = 11, 8


class Tagger(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(WORDS, WIDTH)
        self.lstm = nn.LSTM(WIDTH, WIDTH, num_layers=2, direction="bidirectional", dropout=0.5)
        self.tags = nn.Linear(2 * WIDTH, 5)

    def forward(self, words, lengths):
        states, _ = self.lstm(self.embedding(words), sequence_length=lengths)
        scores = self.tags(states)
        return scores, scores.argmax(-1)


class GreedyDecoder(nn.Layer):
    """Has a `while` with a `break`, lists that grow and shrink, and a variable that the loop defines."""

    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(WORDS, WIDTH, weight_attr=nn.initializer.Normal())
        self.cell = nn.GRUCell(WIDTH, WIDTH)
        self.scores = nn.Linear(WIDTH, WORDS, weight_attr=nn.initializer.Normal())

    def forward(self, words, lengths):
        state, word = self.embedding(words).mean(1), words[:, 0]
        step, said, chances = paddle.zeros([], "int64"), [], []
        while step < 2 * lengths.max():
            _, state = self.cell(self.embedding(word), state)
            scores = self.scores(state)
            word = scores.argmax(-1)
            said.append(word)
            chances.append(nn.functional.softmax(scores))
            step += 1
            if paddle.logical_and(step > 2, (word == words[:, 1]).any()):
                break
        last = said.pop()
        return paddle.stack(said, 1), last, paddle.concat(chances), chances[-2], scores.transpose([1, 0])


def images(sizes, random):
    return [[random.standard_normal((n, 3, h, w), "float32")] for n, h, w in sizes]


def waves(sizes, random):
    """Smooth images that fade to zero at their edges, where sampling pads them with zeros."""

    def across(size, count):
        wave = np.sin(np.linspace(0, np.pi, size) * random.integers(1, 3, (count, 3, 1)))
        return (wave * random.uniform(0.7, 1, (count, 3, 1))).astype("float32")

    return [[across(h, n)[..., None] * across(w, n)[..., None, :]] for n, h, w in sizes]


def save_and_run_group(group, prefix, random):
    """Paddle's executor runs these, since its predictor frees some of what a loop updates."""
    paddle.enable_static()
    try:
        program, startup = paddle.static.Program(), paddle.static.Program()
        with paddle.static.program_guard(program, startup):
            data = paddle.static.data
            inputs = [data("x", [-1, 4, -1, -1]), data("m", [-1, 6]), data("ids", [-1, 3], "int64")]
            # Paddle refuses an input that no output needs.
            outputs = group(*inputs) | {value.name: -value for value in inputs}
            executor = paddle.static.Executor()
            executor.run(startup)
            paddle.static.save_inference_model(prefix, inputs, list(outputs.values()), executor, program=program)
        normal, runs = random.standard_normal, []
        for n, h, w in GROUP_SIZES:
            # Loaded afresh each time, since index_put starts from what the run before left in its result.
            with paddle.static.scope_guard(paddle.static.Scope()), paddle.static.program_guard(paddle.static.Program()):
                loaded, _, fetches = paddle.static.load_inference_model(prefix, executor)
                ids = random.integers(0, 4, (n, 3))
                feeds = {"x": normal((n, 4, h, w), "float32"), "m": normal((n, 6), "float32"), "ids": ids}
                # Paddle itself refuses to convert what has LoD offsets.
                results = map(np.array, executor.run(loaded, feeds, fetches, return_numpy=False))
                runs.append((feeds, dict(zip(outputs, results, strict=True))))
        return runs
    finally:
        paddle.disable_static()


def save_text_model(layer, prefix, random):
    layer.eval()
    paddle.jit.save(layer, prefix, [InputSpec([None, None], "int64"), InputSpec([None], "int64")])
    return [
        [random.integers(0, WORDS, (n, steps)), np.arange(steps, steps - n, -1)]
        for n, steps in [(2, 5), (3, 9), (1, 4)]
    ]


def save_vision_model(name, prefix, random):
    # These two heads alone would take hundreds of megabytes.
    layer = getattr(paddle.vision.models, name)(num_classes=0 if name in ("alexnet", "vgg11") else 10)
    side = FIXED_IMAGES.get(name)
    # Without real statistics, what a deep net gives would hardly depend on the image. A share of the initial variance
    # keeps a quiet channel from magnifying rounding errors, but would drown the small signals of the MobileNets.
    for norm in layer.sublayers():
        if hasattr(norm, "_momentum"):
            norm._momentum = 0.0 if name.startswith("mobilenet") else 0.1
    with paddle.no_grad():
        layer(paddle.to_tensor(images([(4, side or 64, side or 64)], random)[0][0]))
    layer.eval()
    paddle.jit.save(layer, prefix, [InputSpec([None, 3, side, side], "float32")])
    return images([(n, side or h, side or w) for n, h, w in IMAGE_SIZES], random)


def predict(folder, all_feeds):
    (program,) = [*folder.glob("*.json"), *folder.glob("*.pdmodel")]
    config = inference.Config(str(program), str(program.with_suffix(".pdiparams")))
    config.disable_onednn()
    config.disable_glog_info()
    config.switch_ir_optim(False)
    predictor, runs = inference.create_predictor(config), []
    for arrays in all_feeds:
        feeds = dict(zip(predictor.get_input_names(), arrays, strict=True))
        for name, array in feeds.items():
            predictor.get_input_handle(name).copy_from_cpu(array)
        predictor.run()
        names = predictor.get_output_names()
        runs.append((feeds, {name: predictor.get_output_handle(name).copy_to_cpu() for name in names}))
    return runs


def export(name, root):
    paddle.seed(0)
    random, folder = np.random.default_rng(0), root / Path(name).name
    prefix, groups = str(folder / "model"), {group.__name__: group for group in GROUPS}
    if name in groups:
        return folder, save_and_run_group(groups[name], prefix, random)
    if name in ("tagger", "decoder"):
        feeds = save_text_model(Tagger() if name == "tagger" else GreedyDecoder(), prefix, random)
    elif folder.name in MODEL_SIZES:
        # UVDoc samples its input between the pixels, and noise would magnify the rounding of those positions.
        draw = waves if folder.name == "UVDoc" else images
        folder, feeds = with_weights(name, root), draw(MODEL_SIZES[folder.name], random)
    else:
        feeds = save_vision_model(name, prefix, random)
    return folder, predict(folder, feeds)


def main(root, *names):
    assert paddle.__name__ == "paddle" and paddle.__version__ == "3.3.1"
    for name in names:
        print("exporting", name, file=sys.stderr, flush=True)  # Paddle may abort the process
        results = Path(root) / Path(name).name
        results.mkdir(parents=True, exist_ok=True)
        try:
            (results / "runs.pickle").write_bytes(pickle.dumps(export(name, Path(root))))
        except Exception:
            (results / "failure.txt").write_text(traceback.format_exc())


if __name__ == "__main__":
    main(*sys.argv[1:])
