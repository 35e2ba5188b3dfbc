"""MPI's process manager, as this host runs it.

Paddle's launcher is run once on each host, and needs no ssh. MPICH's Hydra can work so too: in its manual mode,
`mpiexec` on the first host waits for a proxy from each host, and prints the commands that start them.
"""

import contextlib
import functools
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

from piragua.distributed.launch import keeper
from piragua.distributed.launch.hosts import Hosts
from piragua.distributed.mpi import mpiexec_path

# Each host has its own Python, and its own plan of what to run.
_KEEPER = ["/bin/sh", "-c", 'exec "$PIRAGUA_JOB_PYTHON" -I -S "$PIRAGUA_JOB_KEEPER"']
# Those of a process manager that has started the launcher itself.
_INHERITED = ("PMI_", "PMIX_", "OMPI_COMM_", "MPI_LOCAL", "HYDI_")
_PROXY_LINE, _LAST_LINE = "HYDRA_LAUNCH: ", "HYDRA_LAUNCH_END"
_OWN_LINES = ("[mpiexec@", "[proxy:")
_START_SECONDS = 30
FIRST_HOST_SECONDS = 600


@functools.cache
def _is_hydra(mpiexec: str) -> bool:
    return "HYDRA" in subprocess.run([mpiexec, "--version"], capture_output=True, text=True).stdout


class Manager:
    """Starts a keeper for each rank of this host. What the manager prints is kept for `messages`."""

    def __init__(self, folder: Path, hosts: Hosts, ranks_per_host: int) -> None:
        self._stdout, self._stderr = folder / "manager.out", folder / "manager.err"
        self._variables = {name: value for name, value in os.environ.items() if not name.startswith(_INHERITED)} | {
            keeper.FOLDER_VARIABLE: str(folder),
            "PIRAGUA_JOB_PYTHON": sys.executable,
            "PIRAGUA_JOB_KEEPER": keeper.__file__,
        }
        self._hosts, self._ranks_per_host = hosts, ranks_per_host
        self._processes: list[subprocess.Popen[bytes]] = []
        self._proxy: list[str] = []
        self._deadline = time.monotonic() + FIRST_HOST_SECONDS

    def start(self) -> None:
        count = self._ranks_per_host
        if self._hosts.count > 1:
            self._start_among_hosts()
        elif count == 1:
            self._run(_KEEPER)
        else:
            mpiexec = mpiexec_path()
            here = ["-launcher", "fork", "-rmk", "user", "-localhost", "127.0.0.1", "-hosts", "127.0.0.1"]
            self._run([mpiexec, *(here if _is_hydra(mpiexec) else []), "-n", str(count), *_KEEPER])

    def _run(self, command: list[str], **variables: str) -> None:
        with open(self._stdout, "ab") as stdout, open(self._stderr, "ab") as stderr:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=self._variables | variables,
                start_new_session=True,
            )
        self._processes.append(process)

    def _start_among_hosts(self) -> None:
        hosts, mpiexec = self._hosts, mpiexec_path()
        if not _is_hydra(mpiexec):
            raise RuntimeError(f"launch spans hosts with MPICH's mpiexec only; start the script with {mpiexec} itself")
        names = ",".join(f"host{index}:{self._ranks_per_host}" for index in range(hosts.count))
        command = [mpiexec, "-launcher", "manual", "-rmk", "user", "-localhost", hosts.address, "-hosts", names]
        command += ["-genvnone", "-disable-hostname-propagation", "-wdir", "/"]
        command += ["-n", str(hosts.count * self._ranks_per_host), *_KEEPER]
        self._run(command, MPIEXEC_PORTRANGE=f"{hosts.port}:{hosts.port}" if hosts.index == 0 else "0:0")
        self._proxy = self._proxy_commands()[hosts.index]
        if hosts.index > 0:
            # The proxy's arguments differ between releases. This mpiexec was only run to tell them.
            self.kill()
        self._proxy[self._proxy.index("--control-port") + 1] = f"{hosts.address}:{hosts.port}"
        self._run(self._proxy)

    def _proxy_commands(self) -> list[list[str]]:
        deadline = time.monotonic() + _START_SECONDS
        while _LAST_LINE not in (printed := os.fsdecode(self._stdout.read_bytes())):
            if self._processes[0].poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"mpiexec cannot wait for the hosts at port {self._hosts.port}:\n{self.messages()}")
            time.sleep(0.02)
        self._stdout.write_bytes(b"")
        lines = [line.removeprefix(_PROXY_LINE) for line in printed.splitlines() if line.startswith(_PROXY_LINE)]
        # The program's path comes first, and is not quoted.
        return [[path, *shlex.split(f"--{rest}")] for path, _, rest in (line.partition(" --") for line in lines)]

    def call_again(self) -> bool:
        """Starts a proxy again that has found nobody at the first host, if it is not too late."""
        if not self._proxy or "unable to connect" not in self.messages() or time.monotonic() > self._deadline:
            return False
        self._stderr.write_bytes(b"")
        self._processes.pop()
        self._run(self._proxy)
        return True

    def statuses(self) -> list[int | None]:
        return [process.poll() for process in self._processes]

    def kill(self, patience: float = 0) -> None:
        """Its processes get `patience` seconds to end by themselves."""
        deadline = time.monotonic() + patience
        while self._processes:
            process = self._processes.pop()
            try:
                process.wait(max(deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def messages(self) -> str:
        return "".join(path.read_text(errors="replace") for path in (self._stdout, self._stderr)).strip()

    def reports_of_other_hosts(self) -> str:
        lines = self._stderr.read_text(errors="replace").splitlines() if self._hosts.count > 1 else []
        return "\n".join(line for line in lines if not line.startswith(_OWN_LINES)).strip()
