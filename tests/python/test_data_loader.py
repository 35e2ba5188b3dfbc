"""DataLoader's workers, and how they end. What is loaded is compared with Paddle in parity/cases/data.py."""

import contextlib
import functools
import multiprocessing
import os
import select
import signal
import subprocess
import sys
import threading
import time
import traceback

import numpy as np
import pytest

import piragua as paddle
from piragua import _core
from piragua.io import DataLoader, Dataset, IterableDataset, get_worker_info
from piragua.io.dataloader.collate import default_collate_fn

FOREVER = 600


class Computed(Dataset):
    def __init__(self, sample, length=12):
        self.sample, self.length = sample, length

    def __getitem__(self, index):
        return self.sample(index)

    def __len__(self):
        return self.length


@pytest.fixture(autouse=True)
def leaves_no_process():
    before = set(multiprocessing.active_children())
    yield
    assert set(multiprocessing.active_children()) <= before


def values(loader):
    return [batch.tolist() for batch in loader]


def test_order_is_kept_when_one_worker_is_slow():
    dataset = Computed(lambda i: time.sleep(0.05 * (i == 0)) or i)
    assert values(DataLoader(dataset, batch_size=2, num_workers=3)) == [[i, i + 1] for i in range(0, 12, 2)]


def test_workers_read_only_as_far_ahead_as_they_may():
    asked = []
    sampler = (asked.append(i) or [i] for i in range(100))
    batches = iter(DataLoader(Computed(int), batch_sampler=sampler, num_workers=2, prefetch_factor=3))
    assert len(asked) == 6
    next(batches)
    assert len(asked) == 7


@pytest.mark.parametrize("use_shared_memory", [True, False])
def test_large_batches_arrive_whole_and_leave_no_file_open(use_shared_memory):
    image = np.arange(3 * 101 * 103, dtype="float32").reshape(3, 101, 103)

    def sample(i):
        return {"image": (image + i).T, "half": paddle.to_tensor(image > i, "bfloat16"), "name": f"n{i}", "no": i}

    def collate(samples):
        return default_collate_fn(samples) | {"strided": image[:, ::2], "none": np.zeros((0, 2))}

    files = len(os.listdir("/proc/self/fd"))
    options = {"num_workers": 2, "use_shared_memory": use_shared_memory, "collate_fn": collate}
    batches = list(DataLoader(Computed(sample, 6), batch_size=3, **options))
    assert len(os.listdir("/proc/self/fd")) <= files
    np.testing.assert_array_equal(batches[1]["image"].numpy(), [(image + i).T for i in (3, 4, 5)])
    np.testing.assert_array_equal(batches[1]["strided"].numpy(), image[:, ::2])
    assert batches[1]["half"].dtype == paddle.bfloat16
    assert (batches[1]["name"], batches[1]["no"].tolist()) == (["n3", "n4", "n5"], [3, 4, 5])
    assert batches[1]["none"].shape == [0, 2]


def test_requests_and_replies_may_both_exceed_the_socket():
    loader = DataLoader(range(600_000), batch_size=150_000, num_workers=1, use_shared_memory=False, collate_fn=np.array)
    assert [int(batch.numpy()[-1]) for batch in loader] == [149_999, 299_999, 449_999, 599_999]


def test_each_worker_and_each_pass_draws_its_own_numbers():
    loader = DataLoader(Computed(lambda i: [np.random.rand(), float(paddle.rand([]))], 2), num_workers=2)

    def two_passes():
        np.random.seed(1)
        return [float(field) for _ in range(2) for batch in loader for field in batch]

    assert len(set(two_passes())) == 8
    assert two_passes() == two_passes()


class Unpicklable(Exception):
    def __init__(self, a, b):
        super().__init__(f"{a} and {b}")


@pytest.mark.parametrize(
    ("error", "raised"),
    [(KeyError("lost"), KeyError), (Unpicklable(1, 2), RuntimeError), (StopIteration(), RuntimeError)],
)
def test_an_exception_arrives_in_its_turn_with_its_traceback(error, raised):
    def fail_at_three(i):
        if i == 3:
            raise error
        return i

    seen = []
    with pytest.raises(raised) as caught:
        seen.extend(int(batch) for batch in DataLoader(Computed(fail_at_three), num_workers=2))
    assert seen == [0, 1, 2]
    shown = "".join(traceback.format_exception(caught.value))
    assert "in fail_at_three" in shown
    assert "worker 1" in shown


def test_other_faults_in_a_worker_arrive():
    with pytest.raises(ZeroDivisionError):
        list(DataLoader(range(4), num_workers=2, worker_init_fn=lambda worker: 1 / worker))
    with pytest.raises(TypeError, match="pickle"):
        list(DataLoader(range(4), num_workers=1, collate_fn=lambda _: threading.Lock()))
    with pytest.raises(ValueError, match=r"same shape, not \[\(0,\), \(1,\)\]"):
        list(DataLoader(Computed(np.zeros), batch_size=2, num_workers=1))
    with pytest.raises(TypeError, match="is None"):
        list(DataLoader([1, None], batch_size=2, num_workers=1))


@pytest.mark.parametrize(
    ("die", "message"),
    [(lambda: os.kill(os.getpid(), signal.SIGKILL), "killed by signal 9"), (lambda: os._exit(3), "exited with code 3")],
)
def test_a_death_is_reported_while_another_worker_is_awaited(die, message):
    with pytest.raises(RuntimeError, match=f"worker 1 .* {message}"):
        list(DataLoader(Computed(lambda i: die() if i else time.sleep(FOREVER)), num_workers=2))


def test_timeout():
    with pytest.raises(RuntimeError, match="timed out"):
        list(DataLoader(Computed(lambda i: time.sleep(FOREVER)), num_workers=1, timeout=0.05))


def test_an_abandoned_pass_ends_its_workers():
    for batch in DataLoader(Computed(lambda i: os.getpid() if i == 0 else time.sleep(FOREVER)), num_workers=2):
        pid = int(batch)
        break
    assert not os.path.exists(f"/proc/{pid}")


def test_persistent_workers_serve_every_pass_from_its_start():
    class Stream(IterableDataset):
        def __iter__(self):
            yield from ([i, os.getpid()] for i in range(get_worker_info().id, 7, 2))

    loader = DataLoader(Stream(), batch_size=3, num_workers=2, persistent_workers=True)
    abandoned = iter(loader)
    next(abandoned)
    first, second = ([[field.tolist() for field in batch] for batch in loader] for _ in range(2))
    assert first == second
    assert [batch[0] for batch in first] == [[0, 2, 4], [1, 3, 5], [6]]
    with pytest.raises(RuntimeError, match="one pass at a time"):
        next(abandoned)


def test_persistent_workers_are_replaced_after_a_death():
    loader = DataLoader(Computed(lambda i: os.getpid(), 2), num_workers=1, persistent_workers=True)
    pid = values(loader)[0][0]
    os.kill(pid, signal.SIGKILL)
    with pytest.raises(RuntimeError, match="killed"):
        list(loader)
    assert values(loader)[0][0] != pid


def test_workers_run_ops_while_another_thread_keeps_the_pool_busy(request):
    request.addfinalizer(functools.partial(_core.set_thread_count, _core.thread_count()))
    _core.set_thread_count(2)
    matrix, stop = paddle.ones([200, 200]), threading.Event()

    def multiply():
        while not stop.is_set():
            matrix @ matrix

    thread = threading.Thread(target=multiply)
    thread.start()
    try:
        loader = DataLoader(Computed(lambda i: float((matrix @ matrix).numpy()[0, 0]), 2), num_workers=2, timeout=60)
        assert [values(loader) for _ in range(3)] == [[[200], [200]]] * 3
    finally:
        stop.set()
        thread.join()


STUCK_PROGRAM = """
import os, time
import piragua as paddle
def collate(samples):
    os.write(1, b"x")
    time.sleep(600)
list(paddle.io.DataLoader(range(9), num_workers=2, collate_fn=collate))
"""


@pytest.mark.parametrize("end", [lambda pid: os.killpg(pid, signal.SIGINT), lambda pid: os.kill(pid, signal.SIGKILL)])
def test_workers_end_with_the_program(end):
    with subprocess.Popen(
        [sys.executable, "-c", f"import signal; signal.signal(2, signal.default_int_handler){STUCK_PROGRAM}"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        start_new_session=True,
    ) as program:
        try:
            assert program.stdout.read(1) + program.stdout.read(1) == b"xx"
            end(program.pid)
            # The pipe ends only when the workers, who share it, are gone too.
            assert select.select([program.stdout], [], [], 60)[0]
            assert program.stdout.read() == b""
            assert program.stderr.read().count(b"KeyboardInterrupt") == (program.wait() == -signal.SIGINT)
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(program.pid, signal.SIGKILL)
            raise


@pytest.mark.parametrize("num_workers", [0, 1])
def test_a_static_program_is_fed(static_mode, num_workers):
    x = paddle.static.data("x", [None, 2])
    doubled = x * 2
    dataset = Computed(lambda i: paddle.full([2], i), 3)
    loader = DataLoader(dataset, [x], paddle.CPUPlace(), return_list=False, batch_size=2, num_workers=num_workers)
    results = [paddle.static.Executor().run(feed=feed, fetch_list=[doubled])[0].tolist() for feed in loader()]
    assert results == [[[0, 0], [2, 2]], [[4, 4]]]


def test_the_area_under_the_precision_recall_curve():
    from sklearn.metrics import average_precision_score

    rng = np.random.default_rng(0)
    scores, labels = rng.integers(0, 17, 200) / 16, rng.integers(0, 2, 200)
    metric = paddle.metric.Auc("PR", num_thresholds=16)
    metric.update(np.stack([1 - scores, scores], 1), labels)
    assert metric.accumulate() == pytest.approx(average_precision_score(labels, scores))


def test_a_metric_reads_bfloat16_as_numbers():
    precision = paddle.metric.Precision()
    precision.update(paddle.to_tensor([0.9, 0.8, 0.1], "bfloat16"), np.array([1, 0, 1]))
    assert precision.accumulate() == 0.5
