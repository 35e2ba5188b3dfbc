import os
import socket
import sys
from pathlib import Path

import pytest

import piragua
from conformance.__main__ import FAILING, PAGE, PASSING
from conformance.examples import Example, reason_not_to_run, sources_in
from conformance.isolation import Failure, run_isolated
from conformance.oracle import expectations_for
from conformance.report import NameList, PassingList, is_chosen, judge, on_any_machine, tally
from conformance.table import with_table


def example(source, attribute="ones"):
    return Example("paddle", attribute, 1, source)


@pytest.fixture
def verdict(monkeypatch):
    """Judges one source by what another gives. Piragua plays both sides, so Paddle is not needed."""
    monkeypatch.setitem(sys.modules, "paddle", piragua)

    def compare(theirs, ours, attribute="ones"):
        (expected,) = expectations_for([example(theirs)], 2).values()
        assert not isinstance(expected, Failure), expected
        (problem,) = judge({example(ours, attribute): expected}, 1).values()
        return problem

    return compare


def test_each_block_is_an_example_without_its_output():
    docstring = """Text.
        .. code-block:: python
            >>> for i in range(2):
            ...     print(i)
            [0,
            ... 1]
            >>> x = 1
        .. code-block:: text
            a picture
        .. code-block:: pycon
            >>> y = 2
    """
    assert list(sources_in(docstring)) == ["for i in range(2):\n    print(i)\nx = 1\n", "y = 2\n"]


@pytest.mark.parametrize(
    "source",
    [
        "# doctest: +REQUIRES(env:GPU)\nx = 1",
        "resnet(pretrained=True)",
        "f('/etc/x')",
        "paddle.distributed.f()",
        "import a",
    ],
)
def test_some_examples_are_never_run(source):
    assert reason_not_to_run(source)
    assert reason_not_to_run("x = 1  # needs no download") is None


@pytest.mark.parametrize(
    ("theirs", "ours", "problem"),
    [
        ("x = paddle.to_tensor([1.0])", "x = paddle.to_tensor([1.00001])", None),
        ("x = paddle.to_tensor([1.0])", "x = paddle.to_tensor([1.001])", "line 1, x: element 0 is 1.001"),
        ("x = paddle.to_tensor([1.0])", "x = paddle.to_tensor([np.nan])", "element 0 is nan"),
        ("x = paddle.to_tensor([1.0])", "x = paddle.to_tensor(1.0)", "shape [], but Paddle gives [1]"),
        ("x = paddle.to_tensor([1.0])", "x = paddle.to_tensor([1])", "a tensor of int64, but"),
        ("x = paddle.to_tensor([1.0])", "x = object()", "nothing comparable"),
        ("print([paddle.to_tensor(1)])", "print([paddle.to_tensor(2)])", "printed value 1[0]: element 0 is 2"),
        ("x = [1]\nx[0] = 2", "x = [1]\nx[0] = 3", "at the end, x[0]"),
        ("x = 1\nx = 2", "x = 3\nx = 2", "line 1, x"),
        ("paddle.seed(1)\nx = paddle.rand([2])", "paddle.seed(2)\nx = paddle.rand([2])", None),
        ("x = paddle.rand([2])", "x = paddle.rand([3])", "shape [3]"),
        ("x = np.random.rand(2)", "x = np.random.rand(2) + 1", "element 0"),
        ("'nothing to compare'", "paddle.nonesuch", "line 1: AttributeError"),
    ],
)
def test_what_is_compared(verdict, theirs, ours, problem):
    found = verdict(theirs, ours)
    assert found is None if problem is None else problem in found


def test_a_missing_name_fails_even_if_its_example_avoids_it(verdict):
    assert "paddle.nonesuch" in verdict("x = 1", "x = 1", "nonesuch")


def test_an_example_that_fails_on_the_oracle_is_not_counted(verdict):
    expectations = expectations_for([example("1 / 0"), example("x = 1", "zeros")], 1)
    assert "ZeroDivisionError" in expectations[example("1 / 0")].reason
    assert tally(judge(expectations, 1)) == {"paddle": {"passed": 1, "total": 1}}


def test_an_example_that_asks_about_the_processor_is_left_out():
    asking = Example("paddle.amp", "is_bfloat16_supported", 1, "")
    kept = on_any_machine({asking: {}, example(""): {}})
    assert [isinstance(expected, Failure) for expected in kept.values()] == [True, False]


def test_a_job_leaves_nothing_for_the_next():
    def litter():
        piragua.enable_static()
        Path("file").write_text("")

    def spin():
        while True:
            pass

    jobs = [
        litter,
        lambda: os.kill(os.getpid(), 9),
        spin,
        socket.socket,
        lambda: (piragua.in_dynamic_mode(), os.listdir()),
    ]
    assert run_isolated(jobs, 1, cpu_seconds=1) == [
        None,
        Failure("it crashed with SIGKILL"),
        Failure("it ran out of time"),
        Failure("PermissionError: an example may not use socket.__new__"),
        (True, []),
    ]


def test_patterns_choose_by_module_or_name():
    linear = Example("paddle.nn", "Linear", 2, "")
    assert all(is_chosen(linear, each) for each in ("paddle.nn", "nn", "nn.Linear", "Lin*", "paddle.nn.Linear:2"))
    assert not any(is_chosen(linear, each) for each in ("paddle", "nn.functional", "linear", "nn.Linear:3"))


def test_the_list_catches_regressions_and_is_updated_only_for_what_ran(tmp_path):
    (file := tmp_path / "passing.txt").write_text("paddle.a\npaddle.gone\n")
    a, b = example("", "a"), example("", "b")
    passing = PassingList(file)
    assert passing.regressions({a: "wrong", b: "wrong"}, None) == ["paddle.a", "paddle.gone"]
    assert passing.regressions({a: None}, [a]) == []
    passing.update({a: "wrong", b: None}, [a, b])
    assert file.read_text() == "paddle.b\npaddle.gone\n"


def test_the_table_counts_each_module_apart_and_leaves_the_page_alone():
    header = "| module | passed | of | those that fail |\n|---|---|---|---|\n"
    page = with_table(f"Before.\n\n{header}| old |\n\nAfter.\n", {"paddle.a", "paddle.nn.B"}, {"paddle.nn.B:2"})
    rows = "| `paddle` | 1 | 1 | |\n| `paddle.nn` | 1 | 2 | `B:2` |\n| all | 2 | 3 | |\n"
    assert page == f"Before.\n\n{header}{rows}\nAfter.\n"
    with pytest.raises(ValueError, match="must have one table"):
        with_table("No table.\n", set(), set())


def test_the_manual_gives_the_recorded_results():
    passing, failing, page = NameList(PASSING).names, NameList(FAILING).names, PAGE.read_text(encoding="utf-8")
    assert not passing & failing
    assert page == with_table(page, passing, failing), "run ./dev conformance --update"
