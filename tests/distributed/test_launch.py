import json
import os
import sys

import pytest

from distributed import jobs
from piragua import distributed as dist
from piragua.distributed.job_member import share_of
from piragua.distributed.launch import launch
from piragua.distributed.launch.hosts import Hosts, find_hosts

SPAWNING = """
import json, os, sys
import piragua as paddle
from piragua import _core, distributed as dist

def work(fails):
    dist.init_parallel_env()
    total, env = paddle.to_tensor(dist.get_rank() + 1), dist.ParallelEnv()
    dist.all_reduce(total)
    if fails and env.rank == 1:
        raise KeyError("no such sample")
    print(f"greetings from {env.rank}")
    dist.barrier()
    cpus = sorted(os.sched_getaffinity(0))
    return [int(total), env.world_size, dist.fleet.local_rank(), env.current_endpoint, _core.thread_count(), cpus]

if __name__ == "__main__":
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    context = dist.spawn(work, (False,), nprocs=2, join=False)
    while not context.join(0.1):
        pass
    json.dump([each.get() for each in context.return_queues], open("results.json", "w"))
    try:
        dist.spawn(work, (True,), nprocs=2)
    except RuntimeError as error:
        open("error.txt", "w").write(str(error))
"""


def test_spawn(tmp_path):
    (tmp_path / "main.py").write_text(SPAWNING)
    status, output = jobs.run([sys.executable, "main.py"], tmp_path, {"OMP_NUM_THREADS": ""})
    assert status == 0 and "greetings from 0" in output and "greetings from 1" in output, output
    results = json.loads((tmp_path / "results.json").read_text())
    assert [each[:5] for each in results] == [[3, 2, rank, f"127.0.0.1:{6070 + rank}", 1] for rank in range(2)]
    cpus = sorted(os.sched_getaffinity(0))
    assert sorted(each[5] for each in results) == [cpus[:1], cpus[1:2] or cpus]
    error = (tmp_path / "error.txt").read_text()
    assert error.startswith("rank 1 of 2 ended with status 1") and "KeyError: 'no such sample'" in error


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"nprocs": 2}, TypeError, "define the function at the top of a module"),
        ({"nprocs": 0, "func": print}, ValueError, "from 1 to 4096 ranks, not 0"),
        ({"nprocs": 2, "func": print, "gpus": "0"}, ValueError, "there are 1 for 2 ranks"),
        ({"start_method": "fork"}, NotImplementedError, "start_method cannot be 'fork'"),
        ({"xpus": "0"}, ValueError, "no options named"),
    ],
)
def test_spawn_refuses(options, kind, message):
    with pytest.raises(kind, match=message):
        dist.spawn(**{"func": lambda: None} | options)


@pytest.fixture
def run_launcher(tmp_path, monkeypatch):
    def run(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["launch", *arguments])
        launch()

    return run


def test_arguments_reach_the_script_as_they_are(run_launcher, tmp_path, capsys):
    (tmp_path / "my train.py").write_text("import os, sys\nprint(sys.argv[1:], os.environ['PADDLE_TRAINERS_NUM'])")
    arguments = ["--gpus", "3", "$HOME; é 'x'", ":"]
    for overwrites in ("false", "false", "true"):
        run_launcher("--log_overwrite", overwrites, "my train.py", *arguments)
        assert capsys.readouterr().out == f"{arguments} 1\n"
    assert (tmp_path / "log/workerlog.0").read_text() == f"{arguments} 1\n"


def test_a_job_that_fails_is_started_again(run_launcher, tmp_path):
    script = "import sys\nprint(file=open('tries', 'a'), flush=True)\nsys.exit(len(open('tries').read()) < 4)"
    (tmp_path / "train.py").write_text(script)
    with pytest.raises(SystemExit, match="1"):
        run_launcher("--elastic_level=1", "--max_restart=1", "train.py")
    assert len((tmp_path / "tries").read_text()) == 2
    run_launcher("--elastic_level=1", "train.py")
    assert len((tmp_path / "tries").read_text()) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--nnodes=2:4", "not one number"),
        ("--nproc_per_node=0", "at least 1"),
        ("--nnodes=2", "needs --master or --ips"),
        ("--nnodes=2 --master=127.0.0.1", "must be ADDRESS:PORT"),
        ("--nnodes=2 --master=127.0.0.1:6070 --rank=2", "from 0 to 1"),
        ("--nnodes=3 --ips=127.0.0.1,127.0.0.2", "names 2 hosts"),
        ("--ips=127.0.0.1,127.0.0.2", "give each its number with --rank"),
        ("--gpus=0,0", "different numbers"),
        ("--run_mode=ps", "invalid choice"),
        ("", "there is no script"),
    ],
)
def test_the_launcher_refuses(run_launcher, capsys, arguments, message):
    with pytest.raises(SystemExit):
        run_launcher(*arguments.split(), "absent.py")
    assert message in capsys.readouterr().err


def test_a_host_finds_its_number():
    addresses = ("127.0.0.1", "127.0.0.2")
    assert find_hosts(" 127.0.0.1, 127.0.0.2,", own_address="127.0.0.2") == Hosts(2, 1, "127.0.0.1", 6070, addresses)
    assert find_hosts(master="http://127.0.0.1:99", count=3) == Hosts(3, 0, "127.0.0.1", 99, ())


def test_cpus_are_divided_without_gaps_or_overlaps():
    assert [share_of([0, 4, 1, 5, 2, 6, 3], i, 3) for i in range(3)] == [[0, 4], [1, 5], [2, 6, 3]]
    assert share_of([0, 1], 2, 3) == [0, 1]
