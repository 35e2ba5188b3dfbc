"""A loader's worker processes, as the loader sees them."""

import collections
import dataclasses
import multiprocessing
import os
import signal
import socket
import sys
import time
import weakref
from collections.abc import Callable, Iterator
from multiprocessing.connection import wait
from typing import Any, NoReturn

import numpy as np

from piragua.io.dataloader.channel import Channel
from piragua.io.dataloader.fetcher import Fetcher
from piragua.io.dataloader.worker import Failure, Word, WorkerInfo, serve

# A worker gets this long to finish its batch, since killing it may leave a lock of the dataset's held.
_SECONDS_TO_STOP = 0.5
# A worker's own children may keep its files open, and then nothing wakes us when it dies.
_SECONDS_BETWEEN_LOOKS = 0.5
_NO_TASK = object()


@dataclasses.dataclass
class _Worker:
    id: int
    process: Any
    channel: Channel


def _stop(workers: list[_Worker], owner: int) -> None:
    # A forked process has copies of these objects, but the workers are not its own.
    if os.getpid() != owner:
        return
    try:
        for worker in workers:
            worker.channel.hang_up()
        deadline = time.monotonic() + _SECONDS_TO_STOP
        for worker in workers:
            worker.process.join(max(deadline - time.monotonic(), 0))
    finally:
        for worker in workers:
            worker.process.kill()
        for worker in workers:
            worker.process.join()
        workers.clear()


def _report_death(worker: _Worker) -> NoReturn:
    worker.process.join(_SECONDS_TO_STOP)
    code = worker.process.exitcode
    if code is None:
        how = "closed its connection"
    elif code >= 0:
        how = f"exited with code {code}"
    else:
        how = f"was killed by signal {-code} ({signal.strsignal(-code)})"
        how += ", perhaps for lack of memory" if -code == signal.SIGKILL else ""
    raise RuntimeError(
        f"DataLoader worker {worker.id} (pid {worker.process.pid}) {how}; to debug it, set num_workers=0"
    ) from None


class WorkerPool:
    """The workers end when the pool is closed or collected, or when this process ends in any way."""

    def __init__(
        self, fetcher: Fetcher, size: int, worker_init_fn: Callable[[int], None] | None, use_shared_memory: bool
    ) -> None:
        self._workers: list[_Worker] = []
        # Whose replies are due, oldest first.
        self._awaited: collections.deque[_Worker] = collections.deque()
        self._passes = 0
        self.close = weakref.finalize(self, _stop, self._workers, os.getpid())
        seed = int(np.random.randint(0, sys.maxsize))
        # Held back until a worker has begun to ignore it.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            for number in range(size):
                self._start(WorkerInfo(number, size, fetcher.dataset, seed), fetcher, worker_init_fn, use_shared_memory)
        except BaseException:
            self.close()
            raise
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)

    def _start(self, info: WorkerInfo, *how: Any) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            process = multiprocessing.get_context("fork").Process(
                target=serve, args=(Channel(theirs), os.getpid(), info, *how), daemon=True
            )
            process.start()
        self._workers.append(_Worker(info.id, process, Channel(ours)))

    @property
    def is_open(self) -> bool:
        return self.close.alive

    def _request(self, worker: _Worker, tasks: Iterator[Any]) -> None:
        if (task := next(tasks, _NO_TASK)) is _NO_TASK:
            return
        try:
            worker.channel.send((self._passes, task))
        except EOFError:
            _report_death(worker)
        self._awaited.append(worker)

    def _reply(self, worker: _Worker, timeout: float) -> Any:
        deadline = time.monotonic() + (timeout or float("inf"))
        watched = [worker.channel.fileno(), *(other.process.sentinel for other in self._workers)]
        while True:
            ready = wait(watched, min(deadline - time.monotonic(), _SECONDS_BETWEEN_LOOKS))
            if worker.channel.fileno() in ready:
                try:
                    return worker.channel.receive_batch()
                except EOFError:
                    _report_death(worker)
            for other in self._workers:
                if other.process.sentinel in ready or not other.process.is_alive():
                    _report_death(other)
            if time.monotonic() >= deadline:
                raise RuntimeError(f"DataLoader timed out: worker {worker.id} gave no batch for {timeout} seconds")

    def batches(self, tasks: Iterator[Any], prefetch: int, timeout: float) -> Iterator[Any]:
        """Begins a pass, which ends any earlier one. The workers take tasks in turn, `prefetch` ahead each."""
        self._passes += 1
        try:
            while self._awaited:
                self._reply(self._awaited.popleft(), timeout)
            for worker in self._workers * prefetch:
                self._request(worker, tasks)
        except BaseException:
            self.close()
            raise
        return self._collect(tasks, timeout, self._passes)

    def _collect(self, tasks: Iterator[Any], timeout: float, this_pass: int) -> Iterator[Any]:
        while this_pass == self._passes and self._awaited:
            try:
                worker = self._awaited.popleft()
                reply = self._reply(worker, timeout)
                if isinstance(reply, Failure):
                    reply.reraise()
                if reply is Word.DRAINED:
                    continue
                self._request(worker, tasks)
            except BaseException:
                self.close()
                raise
            yield reply
        if this_pass != self._passes:
            raise RuntimeError("a DataLoader with persistent_workers serves one pass at a time, and a newer one began")
