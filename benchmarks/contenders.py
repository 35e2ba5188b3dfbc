"""Who takes part, and the Python and environment variables that each one runs with."""

import functools
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks import workloads
from benchmarks.case import THREADS
from benchmarks.folders import KEPT, ROOT


class Contender(NamedTuple):
    framework: str
    variant: str

    @property
    def name(self) -> str:
        return f"{self.framework}.{self.variant}"

    @property
    def is_ours(self) -> bool:
        return self.framework == "piragua"

    def runs(self, workload: str) -> bool:
        if self.variant == "inference.onednn.fused":
            return workload == "ocr_det"
        if self.variant.startswith("inference"):
            return workload in workloads.SAVED_MODELS or (workload == "resnet18_infer" and self.framework == "paddle")
        if workload in workloads.SAVED_MODELS:
            return False
        if self.name == "jax.jit.forward":
            return workload == "pinn_train"
        if self.name == "paddle.static.onednn" and workload.endswith(("_train", "_step")):
            return False  # Paddle 3.3.1 crashes in oneDNN's matmul_grad and pool2d_grad, and oneDNN has no optimizers
        if self.variant == "static.own_cell":
            return workload == "lstm_train"
        if self.variant == "to_static":
            return workload.endswith(("_train", "_infer", "_step"))
        if workload == "scalar_loop" and self.framework in ("piragua", "paddle"):
            return self.variant == "static"  # 100,000 eager trips take seconds
        if workload in workloads.SINGLE_OPS:
            return not self.variant.startswith("static")
        return self.name != "jax.eager"


# The slowest to start come first, so that the others start beside them.
VARIANTS = {
    "torch": ["compile", "eager"],
    "paddle": ["static", "static.onednn", "eager", "inference", "inference.onednn", "inference.onednn.fused"],
    "jax": ["jit", "jit.sync", "jit.forward", "eager"],
    "onnx": ["inference"],
    "piragua": ["static", "to_static", "eager", "inference", "static.own_cell"],
}
ALL = [Contender(framework, variant) for framework, variants in VARIANTS.items() for variant in variants]


def our_modes(workload: str) -> list[Contender]:
    return [each for each in ALL if each.is_ours and each.runs(workload)]


@functools.cache
def python_of(framework: str) -> Path:
    """Installs the framework if need be."""
    if framework == "piragua":
        return Path(sys.executable)
    made = subprocess.run([ROOT / "tools/environment.sh", framework], stdout=subprocess.PIPE, text=True)
    if made.returncode != 0:
        raise RuntimeError(f"could not install {framework}")
    return Path(made.stdout.strip())


def environment_of(contender: Contender, cache: str | None = None) -> dict[str, str]:
    """Compiled code is kept in `cache`, or else from one run to the next."""
    variables = os.environ | {
        "OMP_NUM_THREADS": str(THREADS),
        "MKL_NUM_THREADS": str(THREADS),
        "JAX_PLATFORMS": "cpu",
        "JAX_COMPILATION_CACHE_DIR": cache or str(KEPT / "jax"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        # Each further thread is a process that imports PyTorch, even when there is nothing to compile.
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
    }
    if cache:
        variables |= {"PIRAGUA_CACHE_DIR": cache, "TORCHINDUCTOR_CACHE_DIR": cache}
    if contender.is_ours:
        variables.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode, as the peers do
    else:
        variables.pop("PYTHONPATH", None)
    if contender.variant == "static.onednn":
        variables["FLAGS_use_onednn"] = "1"  # it has no effect in eager mode
    sleef = python_of(contender.framework).parents[1] / "lib/libsleef.so"
    if contender.framework == "torch" and sleef.exists():
        # Without it, the SIMD probe of conda-forge's torch.compile fails to load.
        variables["LD_PRELOAD"] = f"{sleef} {variables.get('LD_PRELOAD', '')}".strip()
    return variables
