import sys

import pytest

import piragua as paddle
from piragua import distributed as dist
from piragua.distributed import fleet
from piragua.distributed.launch import launch


def test_a_script_for_many_processes_runs_in_one():
    fleet.init(is_collective=True, strategy=fleet.DistributedStrategy())
    dist.init_parallel_env()
    assert (dist.get_rank(), dist.get_world_size(), dist.ParallelEnv().nranks) == (0, 1, 1)
    layer = paddle.nn.Linear(2, 1)
    model = fleet.distributed_model(layer)
    optimizer = fleet.distributed_optimizer(paddle.optimizer.SGD(1.0, model.parameters()))
    with model.no_sync():
        model(paddle.ones([3, 2])).sum().backward()
    fleet.utils.hybrid_parallel_util.fused_allreduce_gradients(model.parameters(), None)
    optimizer.step()
    assert layer.bias.item() == -3
    assert list(model.state_dict()) == ["weight", "bias"]
    other = paddle.DataParallel(paddle.nn.Linear(2, 1), find_unused_parameters=True)
    other.set_state_dict(model.state_dict())
    assert other._layers.bias.item() == -3


def test_collectives_give_back_what_they_got():
    x, received, gathered, objects = paddle.to_tensor([1.0, 2.0]), paddle.zeros([2]), [], []
    dist.all_reduce(x, dist.ReduceOp.AVG, sync_op=False).wait()
    dist.all_gather(gathered, x, dist.new_group([0]))
    dist.scatter(received, [x])
    dist.all_gather_object(objects, {"a": 1})
    x.zero_()
    assert [each.tolist() for each in (*gathered, received)] == [[1, 2], [1, 2]]
    assert objects == [{"a": 1}]
    with pytest.raises(ValueError, match="no rank 1"):
        dist.broadcast(x, src=1)


def test_a_larger_world_is_refused(monkeypatch):
    ran = []
    dist.spawn(ran.append, (1,))
    strategy = fleet.DistributedStrategy()
    strategy.hybrid_configs = {"mp_degree": 2}
    for attempt in (lambda: dist.spawn(ran.append, (2,), nprocs=2), lambda: fleet.init(strategy=strategy)):
        with pytest.raises(NotImplementedError, match="2 processes"):
            attempt()
    assert ran == [1]
    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "4")
    queries = dist.get_rank, dist.get_world_size, dist.ParallelEnv, dist.init_parallel_env, dist.is_initialized
    for attempt in (*queries, fleet.init, dist.barrier, lambda: paddle.DataParallel(paddle.nn.Tanh())):
        with pytest.raises(NotImplementedError, match="4 processes"):
            attempt()


def test_launch(tmp_path, monkeypatch, capsys):
    script = tmp_path / "train.py"
    script.write_text("import sys\nprint(__name__, sys.argv[1:])")
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "argv", ["launch", str(script), "--gpus", "3"])
    launch()
    assert capsys.readouterr().out == "__main__ ['--gpus', '3']\n"
    monkeypatch.setattr(sys, "argv", ["launch", "--gpus=0,1", str(script)])
    with pytest.raises(SystemExit):
        launch()
    assert "2 processes" in capsys.readouterr().err


def test_device_queries():
    assert paddle.version.cuda() == paddle.version.cuda == "False"
    assert not paddle.cuda.is_available()
    with pytest.raises(ValueError, match="no GPU"):
        paddle.device.cuda.max_memory_allocated()
    paddle.device.reset_max_memory_allocated()
    before = paddle.device.max_memory_allocated()
    paddle.ones([1 << 20])
    assert paddle.device.max_memory_allocated() >= before + (4 << 20) > paddle.device.memory_allocated()
