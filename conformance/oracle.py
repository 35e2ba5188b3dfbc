"""Paddle's side. `python -m conformance.oracle FOLDER JOBS MODULE...` fills the cache, in Paddle's Python."""

import fcntl
import hashlib
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from conformance.comparison import common_to
from conformance.examples import Example, examples_of, reason_not_to_run
from conformance.isolation import Failure, run_isolated
from conformance.observation import Observations, largest_size, observe

ROOT = Path(__file__).resolve().parents[1]
# A small random result may well be the same twice, so such examples get more runs.
_FIRST_SEEDS, _MORE_SEEDS = range(1, 3), range(3, 11)
_LARGEST_TO_REPEAT = 20_000
_DRAWS = re.compile(r"rand|bernoulli|multinomial|binomial|poisson|geometric|dropout|sample", re.IGNORECASE)

# A Failure says why the example is left out.
Expectations = dict[Example, Observations | Failure]


def expectations_for(examples: Sequence[Example], at_once: int) -> Expectations:
    """Runs the examples on what `paddle` means in this process."""
    left_out = {example: Failure(reason) for example in examples if (reason := reason_not_to_run(example.source))}
    runs: dict[Example, list[Observations]] = {example: [] for example in examples if example not in left_out}

    def run(chosen: list[Example], seeds: range) -> None:
        jobs = [(example, seed) for example in chosen for seed in seeds]
        outcomes = run_isolated([partial(observe, *job) for job in jobs], at_once)
        for (example, _), outcome in zip(jobs, outcomes, strict=True):
            if isinstance(outcome, Failure):
                left_out[example] = Failure(f"it fails on Paddle: {outcome.reason}")
            else:
                runs[example].append(outcome)

    def needs_more_runs(example: Example) -> bool:
        if example in left_out or largest_size(runs[example][0]) > _LARGEST_TO_REPEAT:
            return False
        return bool(_DRAWS.search(example.source)) or len(set(map(str, runs[example]))) > 1

    run(list(runs), _FIRST_SEEDS)
    run(list(filter(needs_more_runs, runs)), _MORE_SEEDS)
    return {example: left_out.get(example) or common_to(runs[example], example.source) for example in examples}


def _cache_folder(python: Path) -> Path:
    """Beside Paddle's environment, and named after all that the results depend on."""
    environment = python.parents[1]
    sources = [Path(__file__).with_stem(name) for name in ("comparison", "examples", "observation", "oracle")]
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in [environment / "recipe", *sources]))
    return environment.parent / "conformance" / digest.hexdigest()[:16]


def load_expectations(modules: Sequence[str], at_once: int) -> Expectations:
    """Installs and runs Paddle if need be."""
    made = subprocess.run([ROOT / "tools/environment.sh", "paddle"], stdout=subprocess.PIPE, text=True, check=True)
    python = Path(made.stdout.strip())
    folder = _cache_folder(python)
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if missing := [module for module in modules if not (folder / f"{module}.pickle").exists()]:
            print(f"Running the examples of {', '.join(missing)} on Paddle", file=sys.stderr)
            command = [python, "-m", "conformance.oracle", folder, str(at_once), *missing]
            subprocess.run(command, env=os.environ | {"PYTHONPATH": str(ROOT)}, check=True)
    expectations: Expectations = {}
    for module in modules:
        expectations |= pickle.loads((folder / f"{module}.pickle").read_bytes())
    return expectations


def _fill_cache(folder: str, at_once: str, *modules: str) -> None:
    for module in modules:
        unfinished = Path(folder, "unfinished")
        unfinished.write_bytes(pickle.dumps(expectations_for(examples_of(module), int(at_once))))
        unfinished.replace(Path(folder, f"{module}.pickle"))


if __name__ == "__main__":
    _fill_cache(*sys.argv[1:])
