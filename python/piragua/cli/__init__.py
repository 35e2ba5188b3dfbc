"""The `piragua` command. Each subcommand is a module with a `register` function."""

import argparse
import io
import os
import re
import signal
import sys
from collections.abc import Sequence

from piragua import _core
from piragua.cli import bench, check_plugin, convert, execute, run, show
from piragua.cli.printing import tell

_FAULTS = (OSError, RuntimeError, ValueError, TypeError, LookupError, AssertionError, MemoryError, SystemError)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="piragua",
        description="Run PaddlePaddle programs and saved models on Piragua.",
        epilog="The exit status is 0 on success, 1 after an error, and 2 for a command line that is not understood.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (execute, run, show, bench, convert, check_plugin):
        command.register(commands.add_parser)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. Python would try to flush again when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (*_FAULTS, _core.InternalError) as error:
        tell(_cause_of(error))
        return 1
    return 0


def _cause_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    text = str(error.args[0] if isinstance(error, KeyError) else error) or type(error).__name__
    # No line of the user's led here, so the one that the core names is Python's own.
    return re.sub(r"\n  at .*:\d+$", "", text, flags=re.MULTILINE)
