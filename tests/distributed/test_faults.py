"""A rank that fails ends its job, with its error shown and no process left."""

import re
import signal
from pathlib import Path

import pytest

from distributed import jobs

SCRIPT = Path(__file__).with_name("failing.py")
KEY_ERROR = "KeyError: 'no such sample'"


def launched(folder, fault):
    return [*jobs.LAUNCH, "--nproc_per_node=2", f"--log_dir={folder}", SCRIPT, folder, fault]


@pytest.mark.parametrize(
    ("fault", "shown"),
    [
        ("raises", ["rank 1 of 2 ended with status 1", "workerlog.1", KEY_ERROR]),
        ("raises early", ["rank 1 of 2 ended with status 1", KEY_ERROR]),
        ("raises beside a thread", ["rank 1 of 2", KEY_ERROR]),
        ("dies", ["rank 1 of 2 was killed by signal 9", "last words"]),
        ("exits", ["rank 1 of 2 ended with status 3"]),
        ("ends early", ["rank 1 of 2 ended without calling init_parallel_env"]),
        ("never connects", ["rank 0 timed out after 0.5 s of waiting in init_parallel_env"]),
        ("waits in vain", ["rank 1 of 2", "all_reduce", "PIRAGUA_DISTRIBUTED_TIMEOUT"]),
        ("has another model", ["rank 0 has weight: paddle.float32[2, 3], and rank 1 weight: paddle.float32[2, 4]"]),
        ("leaves out a parameter", ["rank 1 of 2", "gradient for linear_1.w_0; set find_unused_parameters=True"]),
    ],
)
def test_under_the_launcher(tmp_path, fault, shown):
    variables = {"PIRAGUA_DISTRIBUTED_TIMEOUT": {"waits in vain": "3", "never connects": "0.5"}.get(fault, "")}
    status, output = jobs.run(launched(tmp_path, fault), env=variables)
    assert status == 1 and all(text in output for text in shown), output
    jobs.assert_nothing_left(tmp_path)
    if fault == "dies":
        segments = re.findall(r"/dev/shm/mpich\S+", (tmp_path / "maps.1").read_text())
        assert segments and not any(Path(each).exists() for each in segments)


@pytest.mark.parametrize("fault", ["raises", "raises early"])
def test_under_mpiexec(tmp_path, fault):
    status, output = jobs.run(jobs.under_mpiexec(SCRIPT, 2, tmp_path, fault))
    assert status != 0 and "rank 1 of 2 has failed" in output and KEY_ERROR in output, output
    jobs.assert_nothing_left(tmp_path)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_ranks_go_with_their_launcher(tmp_path, number):
    launcher = jobs.start(launched(tmp_path, "sleeps"), env={"TMPDIR": str(tmp_path)})
    try:
        jobs.wait_until(lambda: len(list(tmp_path.glob("ready.*"))) == 2)
    finally:
        launcher.send_signal(number)
    assert jobs.finish(launcher)[0] == (128 + number if number == signal.SIGTERM else -number)
    jobs.assert_nothing_left(tmp_path)
    assert len(list(tmp_path.glob("saved.*"))) == (2 if number == signal.SIGTERM else 0)
