"""Runs a training script as several ranks. For several hosts, run the same command on each of them."""

import argparse
import contextlib
import os
import signal
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from piragua._missing import make_callable
from piragua.distributed.launch.hosts import FIRST_PORT, Hosts, find_hosts, listed_devices
from piragua.distributed.launch.job import Job, JobError

_NAME = "piragua.distributed.launch"
_SIGNAL_SECONDS = 10


def _truth(text: str) -> bool:
    if text.lower() not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise argparse.ArgumentTypeError(f"{text!r} is neither true nor false")
    return text.lower() in ("1", "true", "yes", "on")


def _count_from(least: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if not text.strip().isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not one number of at least {least}")
        return int(text)

    return count


def _parser() -> argparse.ArgumentParser:
    epilog = "As in Paddle, an option's default may be set in the environment: PADDLE_NNODES for --nnodes, and so on."
    parser = argparse.ArgumentParser(_NAME, description=__doc__, epilog=epilog, allow_abbrev=False)

    def option(name: str, explanation: str, *synonyms: str, default: Any = None, **settings: Any) -> None:
        variable = "POD_IP" if name == "host" else f"PADDLE_{name.upper()}"
        default = os.environ.get(variable) or default
        parser.add_argument(f"--{name}", *synonyms, help=explanation, default=default, **settings)

    option("nproc_per_node", "ranks on each host; by default one for each device, or one", type=_count_from(1))
    option("devices", "the GPUs of this host's ranks, such as 0,1", "--gpus")
    option("ips", "the addresses of all hosts, with commas between them")
    option("master", "ADDRESS:PORT of the first host")
    option("nnodes", "the number of hosts", type=_count_from(1))
    option("rank", "the number of this host; by default it is told from its address", default=-1, type=int)
    option("host", "the address of this host")
    option("start_port", "the first host's port, with --ips", default=FIRST_PORT, type=int)
    option("log_dir", "where each rank writes workerlog.N", default="log", type=Path)
    option("log_overwrite", "whether the logs start empty", default=False, type=_truth)
    levels = ["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"]
    option("log_level", "above INFO, the launcher tells only of faults", default="INFO", type=str.upper, choices=levels)
    option("job_id", "a name, which the ranks find in PADDLE_JOB_ID", default="default")
    option("run_mode", "there are no parameter servers", default="collective", choices=["collective"])
    option("elastic_level", "1 starts a job again that has failed", default=-1, type=int, choices=[-1, 1])
    option("max_restart", "how often, with --elastic_level 1", default=3, type=_count_from(0))
    parser.add_argument("script", help="a Python script, or any other program")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="these go to the script")
    return parser


def _command(script: str, arguments: list[str]) -> list[str]:
    if not os.path.isfile(script):
        raise ValueError(f"there is no script {script!r}")
    if not script.endswith((".py", ".pyc")) and os.access(script, os.X_OK):
        return [os.path.abspath(script), *arguments]
    return [sys.executable, "-u", "--", script, *arguments]


@contextlib.contextmanager
def _noting_signals() -> Iterator[list[int]]:
    received: list[int] = []
    numbers = [
        each for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if signal.getsignal(each) != signal.SIG_IGN
    ]
    previous = {each: signal.signal(each, lambda number, _: received.append(number)) for each in numbers}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _see_through(job: Job, command: list[str]) -> None:
    """A signal for the launcher goes on to the ranks, which may want to save a checkpoint."""
    try:
        with _noting_signals() as received:
            job.start(command)
            while not received:
                if job.wait(0.1):
                    return
            job.stop(received[0], _SIGNAL_SECONDS)
        sys.exit(128 + received[0])
    finally:
        job.remove_folder()


def _run(options: argparse.Namespace, hosts: Hosts, devices: list[str], command: list[str]) -> bool:
    count = options.nproc_per_node or len(devices) or 1
    restarts = options.max_restart if options.elastic_level == 1 else 0
    for attempt in range(restarts + 1):
        job = Job(count, hosts, devices, options.log_dir, {"PADDLE_JOB_ID": options.job_id})
        options.log_dir.mkdir(parents=True, exist_ok=True)
        for local in range(count) if options.log_overwrite and not attempt else ():
            (options.log_dir / f"workerlog.{local}").write_bytes(b"")
        if options.log_level in ("DEBUG", "INFO"):
            action = f"restart {attempt} of {restarts}" if attempt else "starting"
            ranks = f"{count} of {count * hosts.count} ranks"
            print(f"{_NAME}: {action}, with {ranks} here; their logs are in {options.log_dir}", file=sys.stderr)
        try:
            _see_through(job, command)
            return True
        except JobError as error:
            print(f"{_NAME}: {error}", file=sys.stderr, flush=True)
    return False


def launch() -> None:
    """Reads the command line, and returns when the job has ended well. Otherwise it exits with a status above 0."""
    parser = _parser()
    options = parser.parse_args()
    try:
        hosts = find_hosts(options.ips, options.master, options.nnodes, options.rank, options.host, options.start_port)
        went_well = _run(options, hosts, listed_devices(options.devices), _command(options.script, options.arguments))
    except ValueError as error:
        parser.error(str(error))
    except (OSError, RuntimeError) as error:
        sys.exit(f"{_NAME}: {error}")
    if not went_well:
        sys.exit(1)


make_callable(__name__, launch)
