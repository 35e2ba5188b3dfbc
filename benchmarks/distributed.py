"""Two single-threaded ranks against one, each with all of transformer_train's batch; and an estimate for 64 hosts."""

import contextlib
import json
import math
import os
import select
import socket
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from typing import IO, Any

from benchmarks import race
from benchmarks.contenders import Contender, environment_of, python_of
from benchmarks.distributed_rank import WORKLOAD
from benchmarks.folders import ROOT
from benchmarks.sizes import USUAL, Sizing
from benchmarks.speed import Row

FIELD = ("piragua.to_static", "piragua.eager", "torch.eager", "torch.compile")
ROUNDS, STEPS, TARGET = 9, 3, 1.7
HOSTS = 64
NETWORKS = {"1 Gbit/s, 100 us": (1e9, 100e-6), "10 Gbit/s, 30 us": (10e9, 30e-6), "100 Gbit/s, 5 us": (100e9, 5e-6)}
FASTER_HOST = 16


class Team:
    """The ranks of one contender. Between their turns they sleep on their sockets."""

    start: dict[str, float]

    def __init__(self, name: str, log: IO[bytes]) -> None:
        self.name, self._log = name, log
        self.channels: list[IO[str]] = []
        self.rounds_us: list[float] = []

    def failure(self) -> RuntimeError:
        self._log.seek(0)
        return RuntimeError(f"{self.name} has ended:\n{self._log.read().decode(errors='replace')[-4000:]}")

    def answers(self) -> list[Any]:
        answers, waiting = [], list(self.channels)
        while waiting:
            channel = select.select(waiting, [], [])[0][0]
            if not (line := channel.readline()):
                raise self.failure()
            answers.append(json.loads(line))
            waiting.remove(channel)
        return answers

    def take_turn(self) -> None:
        for channel in self.channels:
            with contextlib.suppress(BrokenPipeError):  # a dead rank is reported below
                os.write(channel.fileno(), f"{STEPS}\n".encode())
        self.rounds_us.append(max(self.answers()))


def launches(contender: Contender, ranks: int, arguments: list[str]) -> list[tuple[list[Any], dict[str, str]]]:
    """The commands that start its ranks, with their environments."""
    command = [python_of(contender.framework), "-m", "benchmarks.distributed_rank", *arguments]
    variables = environment_of(contender) | dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    if ranks == 1:
        return [(command, variables)]
    if contender.is_ours:
        from piragua.distributed.mpi import mpiexec_path

        return [([mpiexec_path(), "-n", str(ranks), *command], {"UCX_TLS": "self,sm"} | variables)]
    variables |= {"GLOO_SOCKET_IFNAME": "lo", "PMI_SIZE": str(ranks)}
    return [(command, variables | {"PMI_RANK": str(rank)}) for rank in range(ranks)]


def end(process: subprocess.Popen[bytes]) -> None:
    """A rank ends when its socket is closed."""
    try:
        process.wait(5)
    except subprocess.TimeoutExpired:
        process.terminate()
        process.wait()


@contextlib.contextmanager
def started(contender: Contender, ranks: int, sizing: Sizing) -> Iterator[Team]:
    with contextlib.ExitStack() as stack:
        address = os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), "socket")
        listener, log = (
            stack.enter_context(socket.socket(socket.AF_UNIX)),
            stack.enter_context(tempfile.TemporaryFile()),
        )
        listener.bind(address)
        listener.listen()
        team, processes = Team(f"{contender.name} x{ranks}", log), []
        for command, variables in launches(contender, ranks, [address, *contender, json.dumps(sizing)]):
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            processes.append(subprocess.Popen(command, cwd=ROOT, env=variables, **streams))
            stack.callback(end, processes[-1])
        while len(team.channels) < ranks:
            if select.select([listener], [], [], 0.1)[0]:
                connection = stack.enter_context(listener.accept()[0])
                team.channels.append(stack.enter_context(connection.makefile()))
            elif any(process.poll() is not None for process in processes):
                raise team.failure()
        team.start = team.answers()[0]
        yield team


def two_against_one(field: list[Contender], rounds: int | None, sizing: Sizing = USUAL) -> Row | None:
    chosen = [each for name in FIELD for each in field if each.name == name]
    if not chosen:
        raise RuntimeError(f"none of {', '.join(FIELD)} is among the chosen contenders")
    with contextlib.ExitStack() as stack:
        pairs = {each.name: [stack.enter_context(started(each, ranks, sizing)) for ranks in (1, 2)] for each in chosen}
        teams = [team for pair in pairs.values() for team in pair]
        # Both ranks have the same batch, so their mean gradient is that of one.
        race.require_agreement({team.name: team.start["result"] for team in teams})
        for number in range(ROUNDS if rounds is None else rounds):
            for team in reversed(teams) if number % 2 else teams:
                team.take_turn()
    if rounds == 0:
        return None
    entries = {}
    for name, (one, two) in pairs.items():
        one_us, two_us = (statistics.median(team.rounds_us) for team in (one, two))
        entries[name] = {"one_us": round(one_us), "two_us": round(two_us), "gain": round(2 * one_us / two_us, 2)}
        if name.startswith("piragua"):
            entries[name] |= {"buckets": two.start["buckets_started"], "bytes": two.start["bytes_exchanged"]}
    return {"workload": WORKLOAD, "contenders": entries, "target": TARGET, "vary": sizing.vary}


def exchange_seconds(size: int, buckets: int, bits_per_second: float, latency: float) -> float:
    """An all-reduce by halving and doubling sends nearly twice its bytes, in 2 log2(hosts) rounds."""
    return 2 * (HOSTS - 1) / HOSTS * 8 * size / bits_per_second + buckets * 2 * math.log2(HOSTS) * latency


def estimate(name: str, entry: dict[str, Any]) -> str:
    one, two = entry["one_us"] / 1e6, entry["two_us"] / 1e6
    lines = [
        f"An estimate, not a measurement, for {HOSTS} hosts of one rank each. It takes {name}'s step of "
        f"{two * 1e3:.1f} ms in two ranks, and adds all of the exchange of its {entry['bytes'] / 1e6:.2f} MB in "
        f"{entry['buckets']} buckets:\n",
        f"| network | exchange | times one host | if a host is {FASTER_HOST} times as fast |\n|---|---|---|---|",
    ]
    for network, link in NETWORKS.items():
        exchange = exchange_seconds(entry["bytes"], entry["buckets"], *link)
        gains = (HOSTS * one / (two + exchange * faster) for faster in (1, FASTER_HOST))
        lines.append(f"| {network} | {exchange * 1e3:.1f} ms | {' | '.join(f'{gain:.0f}' for gain in gains)} |")
    return "\n".join(lines)


def markdown(rows: list[Row]) -> str:
    entries = rows[-1]["contenders"]
    lines = [f"| {WORKLOAD} | one rank | two ranks | samples a second, against one rank |\n|---|---|---|---|"]
    for name, entry in entries.items():
        times = (f"{entry[key] / 1e3:.1f} ms" for key in ("one_us", "two_us"))
        lines.append(f"| {name} | {' | '.join(times)} | {entry['gain']:.2f} |")
    if ours := [name for name in entries if "bytes" in entries[name]]:
        best = min(ours, key=lambda name: entries[name]["two_us"])
        verdict = "meets" if entries[best]["gain"] >= TARGET else "misses"
        lines += [f"\n{best} {verdict} the target of {TARGET}.\n", estimate(best, entries[best])]
    return "\n".join(lines)
