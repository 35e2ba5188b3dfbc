"""Who takes part, and the Python and environment variables that each one runs with."""

import functools
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks import workloads
from benchmarks.case import THREADS

ROOT = Path(__file__).resolve().parents[1]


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
        if self.variant.startswith("inference"):
            return workload == "resnet18_infer"
        if self.name == "jax.jit.forward":
            return workload == "pinn_train"
        if self.name == "paddle.static.onednn" and workload.endswith("_train"):
            return False  # Paddle 3.3.1 crashes in oneDNN's matmul_grad and pool2d_grad
        if self.variant == "static.own_cell":
            return workload == "lstm_train"
        if self.variant == "to_static":
            return workload.endswith(("_train", "_infer", "_step"))
        if workload == "scalar_loop" and self.framework in ("piragua", "paddle"):
            return self.variant == "static"  # 100,000 eager trips take seconds
        if workload in workloads.SINGLE_OPS:
            return not self.variant.startswith("static")
        return self.name != "jax.eager"


VARIANTS = {
    "piragua": ["static", "eager", "to_static", "static.own_cell"],
    "paddle": ["static", "static.onednn", "eager", "inference", "inference.onednn"],
    "torch": ["eager", "compile"],
    "jax": ["jit", "jit.sync", "jit.forward", "eager"],
}
ALL = [Contender(framework, variant) for framework, variants in VARIANTS.items() for variant in variants]


@functools.cache
def python_of(framework: str) -> Path:
    """Installs the framework if need be."""
    if framework == "piragua":
        return Path(sys.executable)
    made = subprocess.run([ROOT / "tools/environment.sh", framework], stdout=subprocess.PIPE, text=True)
    if made.returncode != 0:
        raise RuntimeError(f"could not install {framework}")
    return Path(made.stdout.strip())


def environment_of(contender: Contender) -> dict[str, str]:
    variables = os.environ | {"OMP_NUM_THREADS": str(THREADS), "MKL_NUM_THREADS": str(THREADS), "JAX_PLATFORMS": "cpu"}
    if not contender.is_ours:
        variables.pop("PYTHONPATH", None)
    if contender.variant == "static.onednn":
        variables["FLAGS_use_onednn"] = "1"  # it has no effect in eager mode
    sleef = python_of(contender.framework).parents[1] / "lib/libsleef.so"
    if contender.framework == "torch" and sleef.exists():
        # Without it, the SIMD probe of conda-forge's torch.compile fails to load.
        variables["LD_PRELOAD"] = f"{sleef} {variables.get('LD_PRELOAD', '')}".strip()
    return variables
