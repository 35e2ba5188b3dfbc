"""Saved models in ONNX Runtime, converted by paddle2onnx."""

import subprocess
import sys
from pathlib import Path

import onnxruntime

from benchmarks import workloads
from benchmarks.case import THREADS, Case, weighted_checksum


def convert(folder: Path) -> None:
    import paddle2onnx

    unfinished = folder / "unfinished.onnx"
    paddle2onnx.export(
        str(folder / "inference.json"), str(folder / "inference.pdiparams"), str(unfinished), opset_version=17
    )
    unfinished.rename(folder / "inference.onnx")


def prepare(name: str, variant: str, workload: workloads.Workload) -> Case:
    folder, (x,) = workload.settings["folder"], workload.inputs
    if not (folder / "inference.onnx").exists():
        # In a process of its own, so that Paddle's memory is not counted as ONNX Runtime's.
        subprocess.run([sys.executable, "-m", __name__, folder], check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    session = onnxruntime.InferenceSession(str(folder / "inference.onnx"), options, ["CPUExecutionProvider"])
    feed = {session.get_inputs()[0].name: x}
    return Case(lambda: session.run(None, feed)[0], weighted_checksum)


if __name__ == "__main__":
    convert(Path(sys.argv[1]))
