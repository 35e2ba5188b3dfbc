"""What runs in a loader's worker process.

A worker answers each request with exactly one reply, in order: a batch, a Failure, or Word.DRAINED.
"""

import contextlib
import dataclasses
import enum
import os
import pickle
import queue
import random
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from multiprocessing.connection import wait
from typing import Any, NoReturn

import numpy as np

from piragua import _core
from piragua.framework.random import seed
from piragua.io.dataloader.channel import Channel
from piragua.io.dataloader.fetcher import Fetcher

__all__ = ["get_worker_info"]

_SECONDS_BETWEEN_LOOKS_AT_PARENT = 0.2


@dataclasses.dataclass(frozen=True)
class WorkerInfo:
    id: int
    num_workers: int
    dataset: Any
    seed: int


_info: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """In a worker: its `id`, `num_workers`, its copy of the `dataset`, and the loader's `seed`. Elsewhere None."""
    return _info


class Word(enum.Enum):
    DRAINED = "this worker's stream has no more batches in this pass"


class WorkerTraceback(Exception):
    """The cause of an exception from a worker: it shows where that was raised."""


class Failure:
    """An exception on its way to the loader."""

    def __init__(self, worker: int, error: BaseException) -> None:
        self.text = f"in DataLoader worker {worker}:\n{''.join(traceback.format_exception(error))}"
        self.pickled = b""
        with contextlib.suppress(Exception):
            self.pickled = pickle.dumps(error)

    def reraise(self) -> NoReturn:
        try:
            error = pickle.loads(self.pickled)
        except Exception:
            # Not every exception survives pickling.
            raise RuntimeError(self.text) from None
        raise error from WorkerTraceback(self.text)


def _listen(
    channel: Channel, requests: queue.SimpleQueue[Any], stop: threading.Event, parent: int, worker: int
) -> None:
    """A thread takes the requests, so that the loader can always send, and so that a busy worker sees it die."""
    while os.getppid() == parent:
        if stop.is_set():
            time.sleep(_SECONDS_BETWEEN_LOOKS_AT_PARENT)
        elif wait([channel.fileno()], _SECONDS_BETWEEN_LOOKS_AT_PARENT):
            try:
                requests.put(channel.receive())
            except EOFError:
                stop.set()
                requests.put(None)
            except Exception as error:
                requests.put(Failure(worker, error))
    os._exit(0)


def _set_up(info: WorkerInfo) -> None:
    global _info
    _info = info
    # Ctrl-C goes to the whole process group, and it is the loader that decides what follows.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    _core.set_building(None)
    _core.set_thread_count(1)
    # The same streams as in Paddle's workers, for Python and NumPy.
    random.seed(info.seed + info.id)
    seed(info.seed + info.id)
    np.random.seed(np.random.SeedSequence([info.id, info.seed % 2**32, info.seed >> 32, 0]).generate_state(4))


def serve(
    channel: Channel,
    parent: int,
    info: WorkerInfo,
    fetcher: Fetcher,
    worker_init_fn: Callable[[int], None] | None,
    use_shared_memory: bool,
) -> None:
    """Answers requests, each the number of a pass and a task, until the loader hangs up."""
    _set_up(info)
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    stop = threading.Event()
    threading.Thread(target=_listen, args=(channel, requests, stop, parent, info.id), daemon=True).start()

    def latest_task() -> Iterator[Any]:
        while True:
            yield task

    failure = None
    try:
        if worker_init_fn is not None:
            worker_init_fn(info.id)
    except Exception as error:
        failure = Failure(info.id, error)

    current_pass = None
    with contextlib.suppress(EOFError):
        while (request := requests.get()) is not None and not stop.is_set():
            if failure is not None or isinstance(request, Failure):
                channel.send(failure or request)
                continue
            number, task = request
            if number != current_pass:
                current_pass, batches = number, fetcher.batches(latest_task())
            try:
                channel.send_batch(next(batches, Word.DRAINED), use_shared_memory)
            except Exception as error:
                channel.send(Failure(info.id, error))
