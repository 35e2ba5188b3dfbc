"""Resident memory over many runs of a text detector at random image sizes.

    python benchmarks/detector_memory.py MODEL [--runs 2000] [--largest 960]

It fails if memory ever passes its level after the largest image by more than a tenth. `--framework paddle`, in Paddle's
environment, measures Paddle.
"""

import argparse
import importlib
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

# A detector halves the image five times.
STRIDE = 32
ALLOWED_GROWTH = 1.1


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def detect(predictor: Any, image: Any) -> None:
    predictor.get_input_handle(predictor.get_input_names()[0]).copy_from_cpu(image)
    predictor.run()
    predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path, help="a folder with inference.json or .pdmodel, and inference.pdiparams")
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--largest", type=int, default=960, help="the longest side of an image")
    parser.add_argument("--framework", choices=["piragua", "paddle"], default="piragua")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.runs < 1 or options.largest < STRIDE:
        parser.error(f"--runs must be at least 1, and --largest at least {STRIDE}")
    return options


def main() -> int:
    options = read_options()
    inference = importlib.import_module(f"{options.framework}.inference")
    is_legacy = not (options.model / "inference.json").exists()
    program = options.model / ("inference.pdmodel" if is_legacy else "inference.json")
    predictor = inference.create_predictor(inference.Config(str(program), str(options.model / "inference.pdiparams")))

    random, steps = np.random.default_rng(options.seed), options.largest // STRIDE
    largest = random.standard_normal((1, 3, steps * STRIDE, steps * STRIDE), np.float32)
    detect(predictor, largest)
    level = highest = resident_megabytes()
    print(f"after the largest image, {steps * STRIDE} x {steps * STRIDE}: {level:.1f} MiB")
    for run in range(1, options.runs + 1):
        height, width = random.integers(1, steps + 1, 2) * STRIDE
        detect(predictor, largest[:, :, :height, :width])
        highest = max(highest, now := resident_megabytes())
        if run % max(1, options.runs // 10) == 0:
            print(f"after {run} runs: {now:.1f} MiB, at most {highest:.1f} MiB", flush=True)
    if options.framework == "piragua":
        counters = importlib.import_module("piragua._core").counters()
        print(f"programs compiled: {counters['programs_compiled']}")
    print(f"highest / level: {highest / level:.3f}")
    return int(highest > ALLOWED_GROWTH * level)


if __name__ == "__main__":
    sys.exit(main())
