import pytest

import piragua as paddle
from piragua import distributed as dist
from piragua.distributed import fleet
from piragua.distributed.fleet.base import role_maker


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


def test_spawn_calls_the_function_of_one_rank():
    assert dist.spawn(lambda x: x + 1, (1,), nprocs=1).return_queues[0].get() == 2


@pytest.mark.parametrize(
    ("settings", "kind", "message"),
    [
        ({"hybrid_configs": {"mp_degree": 2}}, NotImplementedError, "mp_degree.* would split the model"),
        ({"sharding": True, "sharding_configs": {"mp_degree": 2}}, NotImplementedError, "mp_degree.* would split"),
        ({"pipeline": True}, NotImplementedError, "pipeline.* would split the model"),
        ({"hybrid_configs": {"sharding_degree": 3}}, ValueError, "do not fit a job of 4 ranks"),
        ({"hybrid_configs": {"dp_degree": 2}}, ValueError, "do not fit a job of 4 ranks"),
        ({"sharding": True, "sharding_configs": {"stage": 2}}, NotImplementedError, "only stage 1"),
    ],
)
def test_a_strategy_that_cannot_be_followed_is_refused(monkeypatch, settings, kind, message):
    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "4")
    strategy = fleet.DistributedStrategy()
    for name, value in settings.items():
        setattr(strategy, name, value)
    with pytest.raises(kind, match=message):
        fleet.init(is_collective=True, strategy=strategy)


def test_a_misspelt_setting_is_refused():
    strategy = fleet.DistributedStrategy()
    strategy.nccl_comm_num = 2
    with pytest.raises(TypeError, match="no setting named 'shardng'"):
        strategy.shardng = True
    with pytest.raises(AssertionError, match="dp_degre"):
        strategy.hybrid_configs = {"dp_degre": 2}


def test_the_optimizers_strategy_is_the_models_too(monkeypatch):
    monkeypatch.setattr(fleet, "_strategy", None)
    fleet.init(role_maker.PaddleCloudRoleMaker(is_collective=True))
    strategy, layer = fleet.DistributedStrategy(), paddle.nn.Linear(2, 1)
    strategy.find_unused_parameters = strategy.amp = True
    strategy.amp_configs = {"use_pure_bf16": True}
    fleet.distributed_optimizer(paddle.optimizer.SGD(1.0, layer.parameters()), strategy)
    assert fleet.distributed_model(layer).find_unused_parameters
    assert layer.weight.dtype == paddle.float32
    monkeypatch.setattr(fleet, "get_world_size", lambda: 2)
    paddle.set_flags({"FLAGS_enable_cpu_amp": True})
    try:
        fleet.distributed_model(layer)
    finally:
        paddle.set_flags({"FLAGS_enable_cpu_amp": False})
    assert layer.weight.dtype == paddle.bfloat16


def test_a_rank_knows_its_place_but_cannot_train_before_it_connects(monkeypatch):
    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "4")
    monkeypatch.setenv("PADDLE_TRAINER_ID", "3")
    assert (dist.ParallelEnv().rank, dist.ParallelEnv().world_size, fleet.is_first_worker()) == (3, 4, False)
    assert list(paddle.io.DistributedBatchSampler(range(10), 2)) == [[6, 7], [1]]
    with pytest.raises(RuntimeError, match="call init_parallel_env"):
        paddle.DataParallel(paddle.nn.Tanh())


def test_only_adams_state_can_be_sharded():
    layer = paddle.nn.Linear(2, 1)
    with pytest.raises(NotImplementedError, match="not SGD's"):
        dist.sharding.group_sharded_parallel(layer, paddle.optimizer.SGD(1.0, layer.parameters()), "os")


def test_device_queries():
    assert paddle.version.cuda() == paddle.version.cuda == "False"
    assert not paddle.cuda.is_available()
    with pytest.raises(ValueError, match="no GPU"):
        paddle.device.cuda.max_memory_allocated()
    paddle.device.reset_max_memory_allocated()
    before = paddle.device.max_memory_allocated()
    paddle.ones([1 << 20])
    assert paddle.device.max_memory_allocated() >= before + (4 << 20) > paddle.device.memory_allocated()


def test_every_build_has_distributed_training():
    assert paddle.is_compiled_with_distribute()
