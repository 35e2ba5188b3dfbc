"""The example and the benchmark."""

import os
import re
import sys
from pathlib import Path

import pytest

from benchmarks import distributed as benchmark
from benchmarks.contenders import Contender
from benchmarks.sizes import Sizing
from distributed import jobs

only_in_full = pytest.mark.skipif(not os.environ.get("PIRAGUA_TEST_FULL"), reason="slow; set PIRAGUA_TEST_FULL=1")


@only_in_full
def test_the_example_learns_and_resumes_in_one_process(tmp_path):
    example = [sys.executable, Path(__file__).parents[2] / "examples/data_parallel.py", "--checkpoint=digits"]
    outputs = [jobs.run([*example, f"--ranks={ranks}", f"--epochs={n}"], tmp_path)[1] for ranks, n in ((2, 2), (1, 3))]
    lines = re.findall(r"epoch +(\d)  ranks (\d)  held-out accuracy +([\d.]+)%", "".join(outputs))
    assert [line[:2] for line in lines] == [("1", "2"), ("2", "2"), ("3", "1")], outputs
    assert float(lines[-1][2]) > 90


@only_in_full
def test_the_benchmark_counts_what_a_step_sends():
    row = benchmark.two_against_one([Contender("piragua", "to_static")], 1, Sizing(shrink=16))
    entry = row["contenders"]["piragua.to_static"]
    # Two blocks of width 8, with 64 hidden units. Each of their 24 parameters has a flag.
    elements = 2 * (4 * 8 + 9 * 24 + 9 * 8 + 9 * 64 + 65 * 8)
    assert (entry["buckets"], entry["bytes"]) == (1, 4 * (elements + 24))


def test_the_estimate_adds_the_whole_exchange_to_the_step():
    entry = {"one_us": 100_000, "two_us": 110_000, "gain": 1.82, "buckets": 2, "bytes": 8_000_000}
    text = benchmark.markdown([{"contenders": {"piragua.eager": entry}}])
    # 2 * 63/64 * 64 Mbit at 1 Gbit/s is 126 ms, and 24 rounds of 100 us are 2.4 ms.
    assert "| 1 Gbit/s, 100 us | 128.4 ms | 27 | 3 |" in text
    assert "piragua.eager meets the target" in text and "An estimate, not a measurement" in text
