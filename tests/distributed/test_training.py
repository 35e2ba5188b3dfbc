"""Several ranks follow one process that trains on their combined batch."""

import contextlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from distributed import jobs

SCRIPT = Path(__file__).with_name("trainings.py")


def train_alone(folder, *names):
    status, output = jobs.run([sys.executable, SCRIPT, folder, *names])
    assert status == 0, output
    return dict(np.load(folder / "1.0.npz"))


def assert_follow(expected, folder, ranks):
    first, *others = (np.load(folder / f"{ranks}.{rank}.npz") for rank in range(ranks))
    assert len(first) > 0
    for name in first:
        assert_allclose(first[name], expected[name], rtol=1e-5, atol=1e-5, err_msg=f"{name}, in {ranks} ranks")
        for other in others:
            assert_array_equal(other[name], first[name], err_msg=f"{name} differs between the ranks")
    return set(first)


def test_two_and_four_ranks_follow_one_process(tmp_path):
    """One test, so that the jobs run once, and each after the one whose checkpoint it takes up."""
    expected = train_alone(tmp_path)
    losses = expected["normalized compiled: losses"]
    assert len(losses) == 50 and losses[-1] < losses[0] / 2

    status, output = jobs.run([*jobs.LAUNCH, "--nproc_per_node", 2, SCRIPT, tmp_path], cwd=tmp_path)
    assert status == 0, output
    assert assert_follow(expected, tmp_path, 2) == set(expected)
    logs = [(tmp_path / f"log/workerlog.{rank}").read_text() for rank in range(2)]
    assert "Epoch 2/2" in logs[0] and logs[0] in output and logs[1] == ""

    jobs.run_ranks(SCRIPT, 4, tmp_path)
    assert assert_follow(expected, tmp_path, 4) == set(expected)

    train_alone(tmp_path, "resumed sharded")
    assert_follow(expected, tmp_path, 1)


@pytest.fixture
def two_hosts():
    """For each of two network namespaces, the start of a command that runs there. They go with their processes."""
    with contextlib.ExitStack() as stack:
        try:
            holders = []
            for _ in range(2):
                command = ["unshare", "--net", "sh", "-c", "echo && exec cat"]
                pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
                holders.append(stack.enter_context(subprocess.Popen(command, text=True, **pipes)))
                if problem := holders[-1].stdout.readline().strip():
                    raise PermissionError(problem)
            hosts = [["nsenter", "--net", f"--target={holder.pid}"] for holder in holders]
            steps = [(0, f"link add veth0 type veth peer name veth1 netns {holders[1].pid}")]
            for i in range(2):
                steps += [(i, f"address add 10.77.0.{i + 1}/24 dev veth{i}")]
                steps += [(i, f"link set {name} up") for name in ("lo", f"veth{i}")]
            for host, step in steps:
                status, output = jobs.run([*hosts[host], "ip", *step.split()])
                if status:
                    raise PermissionError(output.strip())
        except OSError as error:
            pytest.skip(f"two network namespaces need CAP_SYS_ADMIN, CAP_NET_ADMIN, util-linux and iproute2: {error}")
        # The link comes up a moment later, and MPI passes over one that is down.
        for i, host in enumerate(hosts):
            jobs.wait_until(lambda i=i, host=host: "state UP" in jobs.run([*host, "ip", "link", "show", f"veth{i}"])[1])
        yield hosts


def run_on_hosts(hosts, folder, *arguments):
    """The second host starts first, and has to wait for the other."""
    processes = {}
    for i in (1, 0):
        # UCX would see that both are one machine, and use shared memory.
        network = {"MPIR_CVAR_CH4_NETMOD": "ofi", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": f"veth{i}"}
        processes[i] = jobs.start([*hosts[i], *jobs.LAUNCH, f"--log_dir=log{i}", *arguments], folder, network)
    try:
        return [jobs.finish(processes[i]) for i in (0, 1)]
    finally:
        processes[1].terminate()


def bytes_received(host):
    return int(jobs.run([*host, "cat", "/proc/self/net/dev"])[1].partition("veth1:")[2].split()[0])


def test_two_hosts_follow_one_process(two_hosts, tmp_path):
    names = [f"{kind} {variant}" for kind in ("normalized", "loops") for variant in ("eager", "compiled")]
    expected = train_alone(tmp_path, *names)
    for ranks, hosts in ((2, ["--ips=10.77.0.1,10.77.0.2"]), (4, ["--master=10.77.0.1:6170", "--nnodes=2"])):
        before = bytes_received(two_hosts[1])
        ends = run_on_hosts(two_hosts, tmp_path, *hosts, f"--nproc_per_node={ranks // 2}", SCRIPT, tmp_path, *names)
        assert [status for status, _ in ends] == [0, 0], ends
        assert assert_follow(expected, tmp_path, ranks) == set(expected)
        # At least 42 float32 gradients in each of 50 steps of four trainings.
        assert bytes_received(two_hosts[1]) - before > 42 * 4 * 50 * 4


def test_a_fault_on_another_host_is_shown_on_both(two_hosts, tmp_path):
    script = SCRIPT.with_name("failing.py")
    ends = run_on_hosts(two_hosts, tmp_path, "--ips=10.77.0.1,10.77.0.2", script, tmp_path, "raises")
    for status, output in ends:
        assert status == 1 and "rank 1 of 2 ended with status 1" in output and "KeyError: 'no such sample'" in output
    jobs.assert_nothing_left(tmp_path)
