"""The collectives on several ranks. The checks themselves are in exchanging.py."""

import sys
from pathlib import Path

import pytest

import piragua as paddle
from distributed.jobs import run, run_ranks, under_mpiexec
from piragua import _C_ops, static
from piragua import distributed as dist
from piragua.distributed import differentiable
from piragua.testing import is_full_run

SCRIPT = Path(__file__).with_name("exchanging.py")
MOCK_FOLDER = Path(__file__).parents[2] / "build" / "mock"
in_full_runs = pytest.mark.skipif(not is_full_run(), reason="set PIRAGUA_TEST_FULL=1")
QUICK = """values objects messages groups gradients compiled wrong_guesses bands buckets late_gradients overlap
    disagreements forks early_end"""


def assert_passed(output, count, checks):
    assert [
        (rank, name) for rank in range(count) for name in checks if f"rank {rank} passed {name}" not in output
    ] == []


@pytest.mark.parametrize(
    ("count", "checks"),
    [(2, QUICK), pytest.param(3, f"dtypes {QUICK}", marks=in_full_runs)],
    ids=["two ranks", "three ranks"],
)
def test_collectives(count, checks):
    assert_passed(run_ranks(SCRIPT, count, *checks.split()), count, checks.split())


def test_a_rank_that_has_given_up_waiting_ends_the_job():
    status, output = run(under_mpiexec(SCRIPT, 2, "waits_in_vain"))
    assert "rank 0 passed waits_in_vain" in output
    assert "rank 0 cannot end in order: a collective timed out" in output
    assert status != 0


@in_full_runs
@pytest.mark.parametrize("fault", ["none", "peers"], ids=["through the host", "through the plug-in"])
def test_tensors_on_devices(fault, tmp_path):
    if not list(MOCK_FOLDER.glob("*.so")):
        pytest.skip("the mock plug-in is not built")
    variables = {"PIRAGUA_PLUGIN_PATH": str(MOCK_FOLDER), "PIRAGUA_DEVICE": "mock:0", "PIRAGUA_MOCK_FAULT": fault}
    assert_passed(run_ranks(SCRIPT, 2, "devices", env=variables | {"TMPDIR": str(tmp_path)}), 2, ["devices"])


@pytest.mark.parametrize(
    ("variables", "problem"),
    [
        ({"PIRAGUA_MPI_LIBRARY": "/no/such/libmpi.so"}, "which is not a file"),
        ({"PIRAGUA_MPI_LIBRARY": "libm.so.6"}, "libm.so.6 is not an MPI library"),
        ({"PIRAGUA_DISTRIBUTED_TIMEOUT": "soon"}, "PIRAGUA_DISTRIBUTED_TIMEOUT must be a positive number"),
        ({"PADDLE_TRAINER_ID": "2"}, "PADDLE_TRAINER_ID must be a rank below 2"),
    ],
)
def test_a_bad_setting_is_named(variables, problem, monkeypatch):
    for name, value in ({"PADDLE_TRAINERS_NUM": "2"} | variables).items():
        monkeypatch.setenv(name, value)
    with pytest.raises((RuntimeError, ValueError), match=problem):
        dist.init_parallel_env()


def test_ranks_never_train_alone_by_mistake(monkeypatch):
    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "2")
    with pytest.raises(RuntimeError, match="call init_parallel_env"):
        dist.all_reduce(paddle.ones([1]))
    _, output = run([sys.executable, "-c", "import piragua; piragua.distributed.init_parallel_env()"])
    assert "this is rank 0 of 2, but" in output


@pytest.mark.parametrize(
    ("attempt", "problem"),
    [
        (lambda x: dist.all_reduce(x.numpy()), "takes a tensor, not ndarray"),
        (lambda x: dist.all_reduce(x, 7), "op must be one of ReduceOp"),
        (lambda x: dist.all_reduce(x.astype("int32"), dist.ReduceOp.AVG), "an average needs floats"),
        (lambda x: dist.send(x, 0), "cannot send to itself"),
        (lambda x: dist.recv(x, 0), "cannot send to itself"),
        (lambda x: dist.scatter(x, [x, x]), "one tensor for each of the 1 processes"),
        (lambda x: dist.all_gather([x[:1]], x), r"\[2\] was sent to a tensor of"),
        (differentiable.reduce_scatter, "one part for each rank"),
        (lambda x: _C_ops.dist_all_reduce(x, 99), "no group with the handle 99"),
    ],
)
def test_a_bad_argument_is_named(attempt, problem):
    with pytest.raises((TypeError, ValueError), match=problem):
        attempt(paddle.ones([2]))


def test_a_loop_of_collectives_is_never_run_again_to_save_memory():
    with paddle.pir_utils.IrGuard(), static.program_guard(program := static.Program()):
        x = static.data("x", [])
        x.stop_gradient = False
        body = lambda y: [differentiable.all_reduce(y * y)]  # noqa: E731
        (y,) = static.nn.while_loop(lambda y: y < 9, body, [x], memory_budget=4096)
        with pytest.raises(ValueError, match="holds a collective cannot have a memory budget"):
            static.Executor().run(program, {"x": 2.0}, static.gradients(y, x))


def test_a_saved_model_leaves_out_only_the_collectives_that_it_does_not_need(tmp_path):
    def doubled(x):
        differentiable.all_reduce(x.sum())
        return x * 2

    paddle.jit.save(paddle.jit.to_static(doubled, [static.InputSpec([2])]), str(tmp_path / "doubled"))
    assert paddle.jit.load(str(tmp_path / "doubled"))(paddle.ones([2])).tolist() == [2, 2]
    function = paddle.jit.to_static(lambda x: differentiable.all_reduce(x), [static.InputSpec([2])])
    with pytest.raises(NotImplementedError, match="dist_all_reduce"):
        paddle.jit.save(function, str(tmp_path / "model"))
