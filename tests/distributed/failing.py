"""failing.py FOLDER FAULT: rank 1 fails in some way, while rank 0 would go on for ten minutes."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import piragua as paddle
from piragua import distributed as dist

LONG = 600


def list_processes(folder):
    """This one, a child such as a data loader has, and the two that stand above it."""
    child = subprocess.Popen(["sleep", str(LONG)])
    grandparent = Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()[1]
    draft = folder / f"draft.{dist.get_rank()}"
    draft.write_text(f"{os.getpid()} {child.pid} {os.getppid()} {grandparent}")
    draft.rename(folder / f"processes.{dist.get_rank()}")


def leave_out_a_parameter():
    model = paddle.DataParallel(paddle.nn.LayerList([paddle.nn.Linear(1, 1), paddle.nn.Linear(1, 1)]))
    used = model._layers[: 2 - dist.get_rank()]
    paddle.jit.to_static(lambda x: sum(layer(x) for layer in used).sum().backward())(paddle.ones([1, 1]))


def main(folder, fault):
    folder = Path(folder)
    list_processes(folder)
    if fault == "raises early" and dist.get_rank() == 1:
        raise KeyError("no such sample")
    if fault == "ends early" and dist.get_rank() == 1:
        sys.exit(0)
    if fault == "never connects":
        dist.failures._LEAST_CONNECTING_SECONDS = 0
        time.sleep(LONG * dist.get_rank())
    if fault == "sleeps":
        signal.signal(signal.SIGTERM, lambda *_: (folder / f"saved.{dist.get_rank()}").touch() or sys.exit())
        (folder / f"ready.{dist.get_rank()}").touch()
        time.sleep(LONG)
    dist.init_parallel_env()
    (folder / f"maps.{dist.get_rank()}").write_bytes(Path("/proc/self/maps").read_bytes())
    if fault == "has another model":
        paddle.DataParallel(paddle.nn.Linear(2, 3 + dist.get_rank()))
    if fault == "leaves out a parameter":
        leave_out_a_parameter()
    if dist.get_rank() == 0:
        time.sleep(LONG)
    if fault == "raises beside a thread":
        threading.Thread(target=time.sleep, args=(LONG,)).start()
    if fault == "dies":
        print("last words", flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == "exits":
        sys.exit(3)
    if fault == "waits in vain":
        dist.all_reduce(paddle.ones([1]))
    raise KeyError("no such sample")


if __name__ == "__main__":
    main(*sys.argv[1:])
