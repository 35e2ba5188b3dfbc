"""Saved models through `paddle.inference`: Paddle's own, or through the alias Piragua's."""

from collections.abc import Callable

import numpy as np
from paddle import inference

from benchmarks import workloads
from benchmarks.case import THREADS, Case, weighted_checksum


def predict(folder: str, x: np.ndarray, variant: str, check: Callable[[np.ndarray], float]) -> Case:
    """Set up as PaddleOCR sets it up for a CPU. A step includes copying the input in and the output out."""
    config = inference.Config(f"{folder}/inference.json", f"{folder}/inference.pdiparams")
    config.disable_gpu()
    config.disable_glog_info()
    config.set_cpu_math_library_num_threads(THREADS)
    if "onednn" in variant:
        config.enable_mkldnn()
        config.set_mkldnn_cache_capacity(10)
    else:
        config.disable_mkldnn()
    if variant.endswith("fused"):
        # Paddle 3.3.1 cannot run an interpolation in oneDNN. This leaves oneDNN the fused ops, convolutions among them.
        config.delete_pass("onednn_placement_pass")
    config.enable_new_ir()
    config.enable_new_executor()
    config.set_optimization_level(3)
    predictor = inference.create_predictor(config)
    given = predictor.get_input_handle(predictor.get_input_names()[0])
    wanted = predictor.get_output_handle(predictor.get_output_names()[0])

    def step() -> np.ndarray:
        given.copy_from_cpu(x)
        predictor.run()
        return wanted.copy_to_cpu()

    return Case(step, check)


def prepare(name: str, variant: str, workload: workloads.Workload) -> Case:
    return predict(str(workload.settings["folder"]), *workload.inputs, variant, weighted_checksum)
