"""`piragua exec`: Python, with Piragua in Paddle's place."""

import argparse
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import NoReturn

from piragua._alias import alias_in_children


def register(add_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_parser(
        "exec",
        help="run a Python program with `paddle` resolving to Piragua",
        usage="%(prog)s [-h] (SCRIPT | -m MODULE) [ARGUMENT ...]",
        description="Run a Python program with `paddle` and its submodules resolving to Piragua, in its child "
        "processes too. The exit status is the program's.",
    )
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module, as `python -m` does")
    parser.add_argument(
        "program", nargs=argparse.REMAINDER, metavar="SCRIPT | MODULE", help="all that follows it goes to the program"
    )
    parser.set_defaults(run=partial(_run, parser))


def _run(parser: argparse.ArgumentParser, options: argparse.Namespace) -> NoReturn:
    program = options.program[1:] if options.program[:1] == ["--"] else options.program
    if not program:
        parser.error("name a script, or a module with -m")
    if not options.is_module and program[0] != "-" and not os.path.exists(program[0]):
        parser.error(f"there is no script '{program[0]}'")
    alias_in_children()
    # Becoming the interpreter leaves sys.argv, sys.path, signals and the exit status exactly as under `python`.
    os.execv(sys.executable, [sys.executable, "-m" if options.is_module else "--", *program])
