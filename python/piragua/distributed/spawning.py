"""Starts the ranks of a job from Python."""

import atexit
import multiprocessing.spawn
import os
import pickle
import queue
import sys
from collections.abc import Callable, Iterable
from typing import Any

from piragua.distributed.launch.hosts import find_hosts, listed_devices
from piragua.distributed.launch.job import Job
from piragua.distributed.world import is_available

__all__ = ["spawn"]

_OPTIONS = ("start_method", "gpus", "ips", "backend")


class MultiprocessContext:
    """The ranks that `spawn` has started. After `join`, `return_queues[i].get()` is what the i-th one returned."""

    def __init__(self, count: int, job: Job | None = None) -> None:
        self.return_queues: list[queue.SimpleQueue[Any]] = [queue.SimpleQueue() for _ in range(count)]
        self._job = job

    def join(self, timeout: float | None = None) -> bool:
        """Whether all have ended. If one has failed, the others are gone too, and this raises its error."""
        if (job := self._job) is None:
            return True
        try:
            if not job.wait(timeout):
                return False
            for index, results in enumerate(self.return_queues):
                # A rank that calls sys.exit(0) leaves no result.
                file = job.folder / f"result.{index}"
                results.put(pickle.loads(file.read_bytes()) if file.exists() else None)
        except BaseException:
            self._close()
            raise
        self._close()
        return True

    def _close(self) -> None:
        atexit.unregister(self.join)
        atexit.unregister(self._close)
        if self._job is not None:
            self._job.stop()
            self._job.remove_folder()
            self._job = None


def _pickled_call(function: Callable[..., Any], arguments: tuple[Any, ...]) -> bytes:
    preparation = multiprocessing.spawn.get_preparation_data("piragua rank")
    # With the key, the ranks can use a multiprocessing.Manager. It goes to a folder that only this user can read.
    preparation["authkey"] = bytes(preparation["authkey"])
    try:
        return pickle.dumps(preparation) + pickle.dumps((function, arguments))
    except (pickle.PicklingError, AttributeError, TypeError, RuntimeError) as error:
        advice = "define the function at the top of a module, and take queues from a multiprocessing.Manager"
        raise TypeError(f"spawn cannot send its function and arguments to the ranks: {error}; {advice}") from None


def _check_options(options: dict[str, Any]) -> None:
    if unknown := [name for name in options if name not in _OPTIONS]:
        raise ValueError(f"spawn has no options named {unknown}; it has {list(_OPTIONS)}")
    if options.get("start_method") not in (None, "spawn"):
        raise NotImplementedError(f"MPI starts each rank afresh, so start_method cannot be {options['start_method']!r}")
    if options.get("backend") not in (None, "auto", "gloo", "mpi", "nccl"):
        raise ValueError(f"backend must be 'auto', 'gloo', 'mpi' or 'nccl', not {options['backend']!r}")


def spawn(
    func: Callable[..., Any],
    args: Iterable[Any] = (),
    nprocs: int = -1,
    join: bool = True,
    daemon: bool = False,
    **options: Any,
) -> MultiprocessContext:
    """Runs `func(*args)` in `nprocs` ranks: by default one for each of `gpus`, or each core, or just one without MPI.

    Ranks that were not joined are waited for when this process exits, or with `daemon` are killed then. `ips` is as in
    the launcher. Whatever the `backend`, host tensors go through MPI and a GPU's through NCCL.
    """
    _check_options(options)
    devices, hosts = listed_devices(options.get("gpus")), find_hosts(options.get("ips"))
    if nprocs == -1:
        nprocs = len(devices) or (len(os.sched_getaffinity(0)) if is_available() else 1)
    if nprocs == 1 and join and hosts.count == 1 and not devices:
        context = MultiprocessContext(1)
        context.return_queues[0].put(func(*args))
        return context
    call = _pickled_call(func, tuple(args))
    job = Job(nprocs, hosts, devices)
    (job.folder / "call.pickle").write_bytes(call)
    job.start([sys.executable, "-u", "-m", "piragua.distributed.launch.spawned", str(job.folder)])
    context = MultiprocessContext(nprocs, job)
    if join:
        context.join()
    else:
        atexit.register(context._close if daemon else context.join)
    return context
