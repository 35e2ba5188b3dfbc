"""A rank that `spawn` has started. It finds its function as a process of `multiprocessing` does."""

import multiprocessing
import multiprocessing.spawn
import os
import pickle
import sys
from pathlib import Path


def main(folder: Path) -> None:
    process = multiprocessing.current_process()
    with open(folder / "call.pickle", "rb") as file:
        # This makes a script that spawns again while it is imported an error, and not an endless chain of jobs.
        process._inheriting = True  # type: ignore[attr-defined]
        multiprocessing.spawn.prepare(pickle.load(file))
        function, arguments = pickle.load(file)
        del process._inheriting  # type: ignore[attr-defined]
    result = pickle.dumps(function(*arguments))
    (folder / f"result.{os.environ['PADDLE_LOCAL_RANK']}").write_bytes(result)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
