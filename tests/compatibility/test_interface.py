import argparse
import subprocess
import sys

import pytest

from compatibility import commands, interface, python_names
from piragua._keywords import aliases


def check(*arguments):
    """In a new process, since what other tests import or patch would show."""
    command = [sys.executable, "-m", "tests.compatibility.interface", *arguments]
    return subprocess.run(command, cwd=interface.RECORD.parents[2], capture_output=True, text=True)


def test_the_public_interface_is_as_recorded():
    result = check()
    assert result.returncode == 0, result.stderr


def test_an_update_records_additions_and_refuses_breaks(tmp_path):
    (record := tmp_path / "record").write_text("[piragua]\nnonesuch def ()\n")
    assert "piragua.nonesuch is gone" in check("--update", "--record", record).stderr
    assert record.read_text() == "[piragua]\nnonesuch def ()\n"
    record.write_text("[piragua.nn.layer.conv]\nConv2D\n")
    assert check("--update", "--record", record).returncode == 0
    entries = interface.read(record.read_text())
    assert entries["piragua.nn.layer.conv", "Conv2D"] == "= piragua.nn:Conv2D"
    assert entries["piragua.nn", "Linear.forward"] == "def (self, input)"


def breaks(old, new):
    return "; ".join(interface.breaks({("m", "f"): old}, {("m", "f"): new}))


def described(parameters):
    return python_names.describe(eval(f"lambda {parameters}: None"))


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("x, y", "x", "the parameter y is gone"),
        ("x, y=1", "x, z=1", "the parameter y is gone"),
        ("x, y", "y, x", "x is no longer in its position"),
        ("x, y=1", "x, z=0, y=1", "y is no longer in its position"),
        ("x, y=1", "x, *, y=1", "y is no longer in its position"),
        ("x, y", "x, /, y", "x is no longer taken by keyword"),
        ("x=1", "x=1.0", "the default of x was 1, and is 1.0"),
        ("x=(1, 2)", "x=(1, 3)", "the default of x was (1,2), and is (1,3)"),
        ("x='a, b)'", "x='a, c)'", "the default of x"),
        ("x=None", "x", "the default of x was None, and is gone"),
        ("x", "x, y", "y is new and required"),
        ("x", "x, *, y", "y is new and required"),
        ("x, *rest", "x", "*args is gone"),
        ("x, *rest", "x, y=1, *rest", "y takes a position from *args"),
        ("x, **more", "x", "**kwargs is gone"),
    ],
)
def test_these_changes_break_a_function(old, new, reason):
    assert reason in breaks(described(old), described(new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x", "x, y=1, *rest, z=2, **more"),
        ("x", "x=1"),
        ("x, /", "y"),
        ("*, x=1, y=2", "y=2, x=1"),
        ("*args, **kwargs", "*rest, **more"),
    ],
)
def test_these_changes_break_nothing(old, new):
    assert breaks(described(old), described(new)) == ""


def test_second_names_bases_setters_and_kinds_are_kept_too():
    assert "dim->axis is gone" in breaks(python_names.describe(aliases(dim="axis")(lambda axis: 0)), described("axis"))
    assert "no longer derives from Layer" in breaks("class (x) <Conv <Layer", "class (x) <Conv")
    assert breaks("attribute", "read-only")
    assert not breaks("read-only", "attribute")
    assert breaks("def (self)", "read-only")
    assert breaks("constant DataType.BOOL=1", "constant DataType.BOOL=2")


@pytest.mark.parametrize(
    ("flags", "settings", "reason"),
    [
        (["--runs"], {}, "-r is gone"),
        (["-r", "--runs"], {"default": 2}, "the default of --runs was 1, and is 2"),
        (["-r", "--runs"], {"required": True}, "the default of --runs was 1, and is gone"),
        (["-r", "--runs"], {"choices": [1]}, "--runs=2 is gone"),
        (["-r", "--runs"], {"nargs": 2}, "was `takes one`, and is `takes 2`"),
    ],
)
def test_these_changes_break_a_command(flags, settings, reason):
    def entries(flags, settings):
        parser = argparse.ArgumentParser()
        parser.add_argument(*flags, **{"default": 1, "choices": [1, 2], **settings})
        return {("piragua x", name): line for name, line in commands.describe(parser).items()}

    assert reason in "; ".join(interface.breaks(entries(["-r", "--runs"], {}), entries(flags, settings)))
