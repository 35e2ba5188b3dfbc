"""python -m parity.oracle FILE [CASE...]: runs cases on Paddle, in Paddle's environment, and pickles the results."""

import pickle
import sys
import traceback
from pathlib import Path

import paddle

from parity.harness import all_cases

# Paddle's DataLoader sometimes raises when its workers race to finish.
ATTEMPTS = 4


def main(file, *names):
    assert paddle.__name__ == "paddle" and paddle.__version__ == "3.3.1"
    cases, results, failures = all_cases(), {}, {}
    for name in names or cases:
        print("running", name, file=sys.stderr, flush=True)  # Paddle may abort the process
        for _ in range(ATTEMPTS):
            try:
                results[name] = cases[name].run(paddle)
            except Exception:
                failures[name] = traceback.format_exc()
            else:
                failures.pop(name, None)
                break
    Path(file).write_bytes(pickle.dumps((results, failures)))


if __name__ == "__main__":
    main(*sys.argv[1:])
