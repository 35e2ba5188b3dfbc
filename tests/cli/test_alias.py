import pytest


@pytest.fixture
def aliased(python, write):
    def run(source, **options):
        script = write("program.py", source)
        script.write_text("import piragua\npiragua.alias_paddle()\n" + script.read_text())
        return python(script, **options)

    return run


def test_submodules_are_the_same_objects_and_keep_their_names(aliased):
    result = aliased("""
        import paddle.nn.functional as F
        import paddle.cli.execute
        from paddle.optimizer import AdamW
        import piragua.cli.execute
        print(paddle is piragua, F is piragua.nn.functional, AdamW is piragua.optimizer.AdamW)
        print(paddle.cli.execute is piragua.cli.execute, paddle.__spec__.name, paddle.cli.execute.__spec__.name)
    """)
    assert result.stdout.split() == ["True"] * 4 + ["piragua", "piragua.cli.execute"]


def test_a_function_named_like_its_module_survives_the_import(aliased):
    result = aliased("""
        import piragua.cli
        piragua.cli.execute = len
        import paddle.cli.execute
        print(piragua.cli.execute is len)
    """)
    assert result.stdout == "True\n"


def test_probing_finds_what_exists_and_nothing_else(aliased):
    result = aliased("""
        from importlib.util import find_spec
        print([find_spec(name) is not None for name in ("paddle", "paddle.nn", "paddle.absent", "paddlex_absent")])
    """)
    assert result.stdout == "[True, True, False, False]\n"


def test_a_missing_submodule_is_reported_by_the_name_asked_for(aliased):
    assert "No module named 'paddle.absent'" in aliased("import paddle.absent", status=1).stderr


def test_a_second_call_changes_nothing(aliased):
    result = aliased("""
        import os, sys, paddle
        before = os.environ["PYTHONPATH"], list(sys.meta_path)
        paddle.alias_paddle()
        print(before == (os.environ["PYTHONPATH"], sys.meta_path))
    """)
    assert result.stdout == "True\n"


def test_children_inherit_it(aliased):
    result = aliased("""
        import subprocess, sys
        subprocess.run([sys.executable, "-c", "import paddle; print(paddle.__name__)"], check=True)
    """)
    assert result.stdout == "piragua\n"


def test_it_wins_over_an_installed_paddle(aliased, write):
    write("paddle/__init__.py", "")
    assert aliased("import paddle; print(paddle.__name__)").stdout == "piragua\n"


def test_it_refuses_to_replace_a_loaded_paddle(python, write):
    write("paddle/__init__.py", "")
    result = python("-c", "import paddle, piragua; piragua.alias_paddle()", status=1)
    assert "RuntimeError: alias_paddle() must come before `import paddle`" in result.stderr
