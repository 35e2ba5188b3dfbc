import signal
from functools import partial

import pytest


@pytest.fixture
def piragua(python):
    return partial(python, "-m", "piragua")


@pytest.mark.parametrize("name", ["train.py", "mi guión; $HOME.py"])
def test_a_script_runs_as_main_with_its_own_arguments(piragua, write, name):
    write(name, "import sys, paddle.nn; print(__name__, paddle.nn.__name__, sys.argv)")
    arguments = ["--", "--help", "-m", "a b"]
    assert piragua("exec", name, *arguments).stdout == f"__main__ piragua.nn {[name, *arguments]}\n"


def test_a_script_may_be_named_like_an_option(piragua, write):
    write("-c.py", "print('ran')")
    assert piragua("exec", "--", "-c.py").stdout == "ran\n"


def test_a_script_may_come_from_standard_input(piragua):
    assert piragua("exec", "-", stdin="import paddle; print(paddle.__name__)").stdout == "piragua\n"


def test_a_module_runs_with_its_own_arguments(piragua, write):
    write("tool/__main__.py", "import sys, paddle; print(paddle.__name__, sys.argv[1:])")
    assert piragua("exec", "-m", "tool", "-h").stdout == "piragua ['-h']\n"


def test_a_module_of_paddle_itself_runs(piragua):
    assert piragua("exec", "-m", "paddle", "--help").stdout.startswith("usage: piragua")


def test_piragua_loads_only_when_the_program_asks(piragua, write):
    write("main.py", "import sys; print('piragua' in sys.modules, 'numpy' in sys.modules)")
    assert piragua("exec", "main.py").stdout == "False False\n"


def test_the_alias_reaches_grandchildren(piragua, write):
    write(
        "main.py",
        """
        import subprocess, sys, paddle
        print(paddle.__name__, flush=True)
        if len(sys.argv) < 3:
            subprocess.run([sys.executable, *sys.argv, "deeper"], check=True)
        """,
    )
    assert piragua("exec", "main.py").stdout.split() == ["piragua"] * 3


@pytest.mark.parametrize("method", ["spawn", "forkserver", "fork"])
def test_the_alias_reaches_multiprocessing_workers(piragua, write, method):
    write(
        "main.py",
        """
        import multiprocessing, sys

        def name():
            import paddle.nn
            return paddle.nn.__name__

        if __name__ == "__main__":
            with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:
                print(pool.apply(name))
        """,
    )
    assert piragua("exec", "main.py", method).stdout == "piragua.nn\n"


def test_the_users_sitecustomize_and_pythonpath_still_count(piragua, write):
    folder = write("mine/sitecustomize.py", "import sys; sys.visits = getattr(sys, 'visits', 0) + 1; mark = 7").parent
    write("main.py", "import sys, paddle, sitecustomize; print(paddle.__name__, sys.visits, sitecustomize.mark)")
    assert piragua("exec", "main.py", PYTHONPATH=str(folder)).stdout == "piragua 1 7\n"


def test_a_child_python_without_piragua_keeps_its_own_paddle(python, piragua, write):
    python("-m", "venv", "--without-pip", "other")
    write("paddle.py", "")
    write("main.py", "import os; os.system('other/bin/python -c \"import paddle; print(paddle.__name__)\"')")
    result = piragua("exec", "main.py", PYTHONPATH="")
    assert (result.stdout, result.stderr) == ("paddle\n", "")


@pytest.mark.parametrize(
    ("source", "status"), [("raise SystemExit(7)", 7), ("import os; os.kill(os.getpid(), 15)", -signal.SIGTERM)]
)
def test_the_exit_status_is_the_programs(piragua, write, source, status):
    write("main.py", source)
    assert piragua("exec", "main.py", status=status).stderr == ""


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "COMMAND"),
        (["train"], 2, "invalid choice: 'train'"),
        (["exec"], 2, "name a script"),
        (["exec", "-m"], 2, "name a script"),
        (["exec", "absent.py"], 2, "there is no script 'absent.py'"),
        (["exec", "-m", "absent"], 1, "No module named absent"),
    ],
)
def test_mistakes_are_named_without_a_traceback(piragua, arguments, status, message):
    result = piragua(*arguments, status=status)
    assert message in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(("arguments", "word"), [(["--help"], "exec"), (["exec", "--help"], "-m MODULE")])
def test_help(piragua, arguments, word):
    assert word in piragua(*arguments).stdout
