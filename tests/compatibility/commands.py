"""Finds the commands and their flags, and describes each in a line."""

import argparse
import os
from unittest import mock

from piragua import cli
from piragua.distributed.launch import _parser as launch_parser

from .signatures import value_text


class _Parsing(Exception):
    pass


def parsers():
    """By the words that start each command."""

    def surrender(parser, arguments):
        raise _Parsing(parser)

    try:
        with mock.patch.object(argparse.ArgumentParser, "parse_args", surrender):
            cli.main([])
    except _Parsing as parsing:
        (main,) = parsing.args
    (commands,) = [action for action in main._actions if isinstance(action, argparse._SubParsersAction)]
    # The launcher takes its defaults from the environment.
    with mock.patch.dict(os.environ, clear=True):
        launcher = launch_parser()
    named = {f"piragua {name}": parser for name, parser in commands.choices.items()}
    return named | {"python -m piragua.distributed.launch": launcher}


def describe(parser):
    """The command as a function, with its operands by position and its flags by keyword; then a line for each flag."""
    operands, flags, lines = [], [], {}
    for action in parser._actions:
        # Whether argparse marks these as required depends on its version.
        is_optional = action.nargs in ("?", "*", "...") if not action.option_strings else not action.required
        default = f"={value_text(action.default)}" if is_optional else ""
        if isinstance(action, argparse._HelpAction):
            continue
        (flags if action.option_strings else operands).extend(
            name + default for name in action.option_strings or [action.dest]
        )
        count = {None: "one", 0: "none"}.get(action.nargs, action.nargs)
        for name in action.option_strings or [f"operand-{len(operands)}"]:
            lines[name] = f"takes {count}{' each time' * isinstance(action, argparse._AppendAction)}"
            lines |= {f"{name}={choice}": "choice" for choice in action.choices or ()}
    parameters = [*operands, *["/"] * bool(operands), *["*"] * bool(flags), *sorted(flags)]
    return {"command": f"def ({', '.join(parameters)})", **lines}
