"""Stands between MPI's process manager and one rank: starts it, tells how it ended, and leaves nothing of it behind.

It is run by its path, so it imports nothing of the package. It talks to the launcher through the job's folder.
"""

import fcntl
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any, NoReturn

FOLDER_VARIABLE = "PIRAGUA_JOB_FOLDER"
_RANK_VARIABLES = ("PMI_RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK")
_SIZE_VARIABLES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE")
_SHOWN_BYTES = 6000


def _given(names: tuple[str, ...], default: int) -> int:
    return next((int(os.environ[name]) for name in names if name in os.environ), default)


def _publish(path: Path, text: str) -> None:
    """The launcher never sees a part of it."""
    partial = path.with_name(f"partial.{path.name}")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)


def _kill_all() -> NoReturn:
    """The rank, its children and this process. Dying of a signal makes the process manager end the other ranks."""
    os.killpg(0, signal.SIGKILL)
    os._exit(1)


def _outlive_launcher(folder: Path) -> NoReturn:
    """The launcher holds this lock until it wants the job to end, or dies."""
    try:
        with open(folder / "lock", "rb") as lock:
            fcntl.lockf(lock, fcntl.LOCK_SH)
    finally:
        _kill_all()


def _describe(status: int) -> str:
    if status > 0:
        return f"ended with status {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"


def _tail(path: str, start: int) -> str:
    with open(path, "rb") as log:
        skipped = max(log.seek(0, os.SEEK_END) - start - _SHOWN_BYTES, 0)
        log.seek(start + skipped)
        text = log.read().decode(errors="replace")
    return (text.partition("\n")[2] or text if skipped else text).rstrip()


def _run(folder: Path, plan: dict[str, Any], rank: int) -> str | None:
    """Returns what went wrong."""
    own, size = plan["ranks"].get(str(rank)), _given(_SIZE_VARIABLES, plan["size"])
    if own is None or size != plan["size"]:
        return (
            f"the hosts disagree: the first one has {size} ranks and gives rank {rank} to a host that expects ranks "
            f"{', '.join(plan['ranks'])} of {plan['size']}; give all the same --nnodes and --nproc_per_node"
        )
    with open(own["stdout"], "ab") as stdout, open(own["stderr"], "ab") as stderr:
        start = stderr.tell()
        # MPI reaches the process manager through a descriptor that the rank inherits.
        process = subprocess.Popen(
            plan["command"],
            cwd=plan["directory"],
            env=os.environ | own["variables"],
            stdout=stdout,
            stderr=stderr,
            close_fds=False,
        )
    _publish(folder / f"started.{rank}", str(process.pid))
    if (status := process.wait()) == 0:
        return None
    source = f"; the end of {own['stderr']}" if plan["keeps_logs"] else ""
    tail = _tail(own["stderr"], start)
    return f"rank {rank} of {size} {_describe(status)}" + (f"{source}:\n{tail}" if tail else "")


def main() -> None:
    folder, rank = Path(os.environ.pop(FOLDER_VARIABLE)), _given(_RANK_VARIABLES, 0)
    if os.getpgrp() != os.getpid():
        os.setpgrp()
    threading.Thread(target=_outlive_launcher, args=(folder,), daemon=True).start()
    plan = json.loads((folder / "plan.json").read_text())
    try:
        fault = _run(folder, plan, rank)
    except OSError as error:
        fault = f"rank {rank} could not be started: {error}"
    if fault is None:
        # This ends what the rank has left running.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.killpg(0, signal.SIGTERM)
        _publish(folder / f"finished.{rank}", "")
        return
    try:
        if plan["host"] > 0:
            # The process manager carries this to the first host.
            print(f"on host {plan['host']}, {fault}", file=sys.stderr, flush=True)
        _publish(folder / f"failed.{rank}", fault)
    finally:
        _kill_all()


if __name__ == "__main__":
    main()
