"""save_their_models.py PADDLE_FOLDER FOLDER NAME...: under `piragua exec`, exports models from Paddle's source files.

FOLDER/NAME.ours gets the feeds, at two sizes, and the outputs for them.
"""

import importlib
import pickle
import sys
from pathlib import Path

import numpy as np
import paddle

from parity.their_models import add_vision_package, set_weights

FIXED_SIDES = {"alexnet": 224, "googlenet": 224, "inception_v3": 96}


def main(their_folder, folder, names):
    add_vision_package(their_folder)
    for module, _, name in (each.partition(".") for each in names):
        layer = getattr(importlib.import_module(f"their_vision.models.{module}"), name)(num_classes=10)
        random, side = np.random.default_rng(0), FIXED_SIDES.get(name)
        set_weights(layer, random)
        layer.eval()
        paddle.jit.save(layer, folder / name, [paddle.static.InputSpec([None, 3, side, side])])
        images = [
            random.standard_normal((n, 3, side or h, side or w), "float32") for n, h, w in [(2, 48, 64), (1, 67, 53)]
        ]
        with paddle.no_grad():
            outputs = [[each.numpy() for each in paddle.utils.flatten(layer(paddle.to_tensor(x)))] for x in images]
        (folder / f"{name}.ours").write_bytes(pickle.dumps(([[x] for x in images], outputs)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
