import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import piragua as paddle
from piragua import _core
from runtime.workloads import counted, normal


def test_several_threads_run_one_executable_at_once(set_threads):
    set_threads(2)
    paddle.enable_static()
    hidden = paddle.tanh(paddle.nn.Linear(64, 96)(paddle.static.data("x", [-1, 64])))
    fetches = [paddle.nn.functional.softmax(paddle.nn.Linear(96, 10)(hidden)), hidden.sum(axis=0)]
    program, scope = paddle.static.default_main_program(), paddle.static.global_scope()
    executor = paddle.static.Executor()
    executor.run(paddle.static.default_startup_program())

    def run(batch):
        return [result.tobytes() for result in executor.run(program, {"x": batch}, fetches, scope=scope)]

    batches = [normal(size, 64, seed=seed) for seed, size in enumerate([3, 257, 257, 600])]
    expected = [run(batch) for batch in batches]
    start = threading.Barrier(len(batches))

    def repeat(batch, answer):
        start.wait()
        for _ in range(50):
            assert run(batch) == answer

    with ThreadPoolExecutor(len(batches)) as pool:
        moved = counted(lambda: list(pool.map(repeat, batches, expected)))
    assert moved["programs_compiled"] == 0


@pytest.mark.parametrize(
    "compute",
    [lambda x: x.sum(), lambda x: x.sum(axis=0), lambda x: x.sum(axis=1), lambda x: x.T @ x],
    ids=["sum", "column sums", "row sums", "matmul"],
)
@pytest.mark.parametrize("shape", [(1031, 523), (100003, 7)], ids=["square", "tall"])
def test_results_do_not_depend_on_the_thread_count(set_threads, compute, shape):
    x = normal(*shape)
    results = []
    for count in (1, 2, 3):
        set_threads(count)
        results.append(compute(paddle.to_tensor(x)).numpy())
    assert results[0].tobytes() == results[1].tobytes() == results[2].tobytes()
    np.testing.assert_allclose(results[0], compute(x.astype("float64")), rtol=1e-4, atol=1e-2)


def test_a_forked_child_computes_and_compiles(child):
    in_child = child("""
        import signal

        _core.set_thread_count(2)
        a = workloads.normal(300, 300)
        x = paddle.to_tensor(a)
        product = (x @ x).numpy()
        pid = os.fork()
        if pid == 0:
            signal.alarm(60)
            np.testing.assert_array_equal((x @ x).numpy(), product)
            report(workloads.counted(lambda: np.testing.assert_allclose(paddle.exp(x).numpy(), np.exp(a), rtol=1e-6)))
            os._exit(0)
        assert os.waitpid(pid, 0)[1] == 0
        np.testing.assert_array_equal((x @ x).numpy(), product)
    """)
    assert in_child["kernels_compiled"] > 0


def test_omp_num_threads_only_lowers_the_thread_count(child):
    code = "report(_core.thread_count())"
    available = child(code)
    assert child(code, OMP_NUM_THREADS="1") == 1
    assert child(code, OMP_NUM_THREADS=str(available + 1)) == available
    assert child(code, OMP_NUM_THREADS="many") == available


def test_cpu_affinity_sets_the_thread_count(child):
    assert child("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); report(_core.thread_count())") == 1


def test_a_bad_thread_count_is_refused(set_threads):
    set_threads(3)
    with pytest.raises(ValueError, match="from 1 to 1024, not 0"):
        set_threads(0)
    assert _core.thread_count() == 3
