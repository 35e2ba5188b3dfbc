"""Tells the manual's commands that a test can run from those that it can only check, and checks them."""

import functools
import importlib.util
import os
import re
import shlex
import subprocess

from compatibility.commands import parsers
from manual.pages import ROOT

# Nothing else is run, so that no page can make the tests reach beyond their folder by mistake.
_RUNNABLE = re.compile(r"(piragua|python3?|cmake|cc|export|mkdir|cd)\b")
_REASONS = {
    r"\./dev\b": "it builds in the checkout, and is what runs this test",
    r"(\S*/)?(python3? -m )?pip\b": "it needs a package index, and builds everything again",
    r"python3? -m benchmarks": "it takes minutes, and writes to the checkout",
    r"python3? check-device\.pyz": "it is for another machine",
    r"srun\b": "it needs Slurm",
    r"mpiexec -hosts|.*distributed\.launch .*--(ips|master)\b": "it needs other hosts",
}
if not os.environ.get("PIRAGUA_TEST_FULL"):
    _REASONS[r"cmake --build build/examples"] = "it is slow, and tests/package builds and runs the same project"
_EXAMPLES = {"N": "0", "SECONDS": "60", "CHECK...": "fills", "STAGE": "fuse", "PIRAGUA/include": "include"}
_LAUNCHER = "python -m piragua.distributed.launch"


def commands_in(script):
    """Without comments, and with an example in place of each word that stands for a value."""
    for line in script.replace("\\\n", "").splitlines():
        for command in re.sub(r"(^|\s)#.*", "", line).split("&&"):
            if "./dev" not in command:
                command = re.sub(r"\[(-[^\]]*|[A-Z]+(?:\.\.\.)?)\]", r"\1", command)
            if command := " ".join(_EXAMPLES.get(word, word) for word in command.split()):
                yield command


def _without_variables(command):
    return re.sub(r"^([A-Z_]+=\S* )+", "", command)


def reason_not_to_run(command):
    return next((why for start, why in _REASONS.items() if re.match(start, _without_variables(command))), None)


def is_runnable(command):
    return bool(_RUNNABLE.match(_without_variables(command))) and not reason_not_to_run(command)


@functools.cache
def _usage():
    """The text of `./dev help` on each command."""
    usage = {"help": ""}
    text = subprocess.check_output([ROOT / "dev", "help"], text=True)
    for name, rest in re.findall(r"^  ([a-z-]+)(.*(?:\n   .*)*)", text, re.MULTILINE):
        usage[name] = usage.get(name, "") + rest
    return usage


def _check_dev(name="help", *arguments):
    assert name in _usage(), f"./dev has no command {name}"
    known = _usage()[name]
    if "--help tells more" in known:
        known += "".join(file.read_text() for file in (ROOT / "benchmarks").rglob("*.py"))
    for word in (argument.strip("[]") for argument in arguments):
        if word.startswith("--") or (name in ("lint", "bench", "sanitize", "fuzz") and word.islower()):
            assert all(each in known for each in word.split("|")), f"./dev {name} does not take {word}"
        elif name == "example" and word.islower() and word == arguments[0]:
            assert (ROOT / f"examples/{word}.py").exists(), f"there is no example {word}"
        elif word.startswith("tests/"):
            assert (ROOT / word).exists(), f"there is no {word}"


def _check_arguments(name, arguments):
    assert name in parsers(), f"there is no command `{name}`"
    try:
        parsers()[name].parse_args(arguments)
    except SystemExit as exit:
        assert exit.code == 0, f"`{name}` does not take {arguments}"


def check(command):
    """Whatever can be known without running it. Text that is no command of ours passes."""
    command = _without_variables(command)
    if command.split()[0] == "./dev":
        _check_dev(*command.split()[1:])
    elif command.startswith(f"{_LAUNCHER} "):
        _check_arguments(_LAUNCHER, shlex.split(command)[3:])
    elif found := re.fullmatch(r"(piragua [a-z-]+)(.*)", command):
        _check_arguments(found[1], shlex.split(found[2]) or ["--help"])
    elif found := re.match(r"python3? -m ((piragua|benchmarks|tests)[\w.]*)", command):
        assert importlib.util.find_spec(found[1]), f"there is no module {found[1]}"
    elif re.search(r"\bpip install\b", command):
        for extra in ",".join(re.findall(r"\[([a-z,]+)\]", command)).split(","):
            assert not extra or f"\n{extra} = [" in (ROOT / "pyproject.toml").read_text(), f"there is no extra {extra}"
