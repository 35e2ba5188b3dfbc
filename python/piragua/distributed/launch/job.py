"""This host's ranks of a job, from their start until the last of their processes has gone."""

import codecs
import contextlib
import fcntl
import json
import os
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from piragua.distributed.launch.hosts import Hosts
from piragua.distributed.launch.manager import Manager

MOST_RANKS_PER_HOST = 4096
_POLL_SECONDS = 0.05
_RETRY_SECONDS = 0.5
_CLEANUP_SECONDS = 3


class JobError(RuntimeError):
    """A rank has failed. The message says which one and how, and quotes what it last wrote."""


class _Follower:
    """Copies what is added to a file to `sys.stdout` or `sys.stderr`."""

    def __init__(self, path: Path, stream: str) -> None:
        path.touch()
        self._path, self._stream, self._position = path, stream, path.stat().st_size
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def show_news(self) -> None:
        # A log that was deleted, or a closed pipe, is no reason to end the training.
        with contextlib.suppress(OSError, ValueError), open(self._path, "rb") as file:
            file.seek(self._position)
            if news := file.read():
                self._position += len(news)
                print(self._decoder.decode(news), end="", file=getattr(sys, self._stream), flush=True)


class Job:
    """With `log_dir`, each rank writes a log there and the first is shown. Otherwise all that they print is shown."""

    def __init__(
        self,
        ranks_per_host: int,
        hosts: Hosts,
        devices: Sequence[str] = (),
        log_dir: Path | None = None,
        variables: dict[str, str] | None = None,
    ) -> None:
        if not 1 <= ranks_per_host <= MOST_RANKS_PER_HOST:
            raise ValueError(f"a host runs from 1 to {MOST_RANKS_PER_HOST} ranks, not {ranks_per_host}")
        if devices and len(devices) != ranks_per_host:
            raise ValueError(f"each rank takes one device, but there are {len(devices)} for {ranks_per_host} ranks")
        self._temporary = tempfile.TemporaryDirectory(prefix="piragua-job-")
        self.folder = Path(self._temporary.name)
        self.ranks = range(hosts.index * ranks_per_host, (hosts.index + 1) * ranks_per_host)
        self._hosts, self._devices, self._log_dir, self._variables = hosts, devices, log_dir, variables or {}
        self._size = hosts.count * ranks_per_host
        self._manager = Manager(self.folder, hosts, ranks_per_host)
        self._followers: list[_Follower] = []
        self._must_stop, self._has_ended = threading.Event(), threading.Event()
        self._fault: str | None = "the job was not seen to its end"

    def _plan_of(self, rank: int) -> dict[str, Any]:
        hosts, local = self._hosts, rank - self.ranks.start
        variables = {
            **dict.fromkeys(("PADDLE_TRAINER_ID", "PADDLE_GLOBAL_RANK"), rank),
            **dict.fromkeys(("PADDLE_TRAINERS_NUM", "PADDLE_GLOBAL_SIZE"), self._size),
            **dict.fromkeys(("PADDLE_LOCAL_RANK", "PADDLE_RANK_IN_NODE"), local),
            "PADDLE_LOCAL_SIZE": len(self.ranks),
            "PADDLE_NNODES": hosts.count,
            "PIRAGUA_JOB_ARRIVAL": self.folder / f"arrived.{rank}",
            **self._variables,
        }
        # Scripts tell hosts and ranks apart by these. MPI chooses the real ports.
        if endpoints := [f"{address}:{hosts.port + i}" for address in hosts.addresses for i in range(len(self.ranks))]:
            variables |= {"PADDLE_TRAINER_ENDPOINTS": ",".join(endpoints), "PADDLE_CURRENT_ENDPOINT": endpoints[rank]}
        if self._devices:
            variables |= {"FLAGS_selected_gpus": self._devices[local], "PIRAGUA_DEVICE": f"gpu:{self._devices[local]}"}
        if self._log_dir is None:
            files = {stream: self.folder / f"{stream}.{rank}" for stream in ("stdout", "stderr")}
            self._followers += [_Follower(path, stream) for stream, path in files.items()]
        else:
            files = dict.fromkeys(("stdout", "stderr"), self._log_dir.absolute() / f"workerlog.{local}")
            self._followers += [_Follower(files["stdout"], "stdout")] if local == 0 else []
        return {"variables": {name: str(value) for name, value in variables.items()}} | {
            stream: str(path) for stream, path in files.items()
        }

    def start(self, command: Sequence[str]) -> None:
        plan = {
            "command": list(command),
            "directory": os.getcwd(),
            "size": self._size,
            "host": self._hosts.index,
            "keeps_logs": self._log_dir is not None,
            "ranks": {rank: self._plan_of(rank) for rank in self.ranks},
        }
        (self.folder / "plan.json").write_text(json.dumps(plan))
        # The keepers end their ranks once this lock is free. Unlike flock's, it is not shared with a forked child.
        self._lock = os.open(self.folder / "lock", os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            fcntl.lockf(self._lock, fcntl.LOCK_EX)
            self._manager.start()
        except BaseException:
            os.close(self._lock)
            self._manager.kill()
            raise
        threading.Thread(target=self._supervise, name="piragua job", daemon=True).start()

    def _notes(self, kind: str) -> list[Path]:
        return sorted(self.folder.glob(f"{kind}.*"), key=lambda path: path.stat().st_mtime_ns)

    def _show_news(self) -> None:
        for follower in self._followers:
            follower.show_news()

    def _absentees(self) -> list[str]:
        """Ranks that have ended well without connecting, and that others wait for."""
        finished, arrived = ({note.suffix[1:] for note in self._notes(kind)} for kind in ("finished", "arrived"))
        return sorted(finished - arrived) if arrived else []

    def _await_end(self) -> bool:
        """Whether all went well."""
        while not self._must_stop.wait(_POLL_SECONDS) and not self._notes("failed") and not self._absentees():
            self._show_news()
            statuses = self._manager.statuses()
            if None in statuses and not any(statuses):
                continue
            if not any(statuses):
                return len(self._notes("finished")) == len(self.ranks)
            if self._notes("started") or self._must_stop.wait(_RETRY_SECONDS) or not self._manager.call_again():
                break
        return False

    def _explain(self) -> str:
        reports = [path.read_text(encoding="utf-8") for path in self._notes("failed")]
        if report := "\n\n".join(filter(None, [*reports, self._manager.reports_of_other_hosts()])):
            return report
        if self._must_stop.is_set():
            return "the job was stopped"
        if absentees := self._absentees():
            return f"rank {absentees[0]} of {self._size} ended without calling init_parallel_env, where the others wait"
        if self._hosts.index > 0 and self._notes("started"):
            return "the job was ended from another host; the first host shows why"
        return f"MPI has ended the job:\n{self._manager.messages()}"

    def _supervise(self) -> None:
        try:
            try:
                went_well = self._await_end()
            finally:
                os.close(self._lock)
                self._manager.kill(_CLEANUP_SECONDS)
            self._show_news()
            self._fault = None if went_well else self._explain()
        finally:
            self._has_ended.set()

    def wait(self, timeout: float | None = None) -> bool:
        """Whether the job has ended. If it has failed, this raises a JobError."""
        if not self._has_ended.wait(timeout):
            return False
        if self._fault is not None:
            raise JobError(self._fault)
        return True

    def stop(self, signal_number: int | None = None, patience: float = 0) -> None:
        """Kills the ranks, after they have had `patience` seconds to act on a signal."""
        if signal_number is not None and not self._has_ended.is_set():
            for note in self._notes("started"):
                if not (self.folder / f"finished{note.suffix}").exists():
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(int(note.read_text()), signal_number)
            deadline = time.monotonic() + patience
            while self._notes("started") and time.monotonic() < deadline and not self._has_ended.wait(_POLL_SECONDS):
                pass
        self._must_stop.set()
        self._has_ended.wait()

    def remove_folder(self) -> None:
        self._temporary.cleanup()
