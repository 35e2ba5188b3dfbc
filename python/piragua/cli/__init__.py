"""The `piragua` command. Each subcommand is a module with a `register` function."""

import argparse
import sys
from collections.abc import Sequence

from piragua.cli import execute


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="piragua", description="Run PaddlePaddle programs on Piragua.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    execute.register(commands.add_parser)
    options = parser.parse_args(arguments)
    try:
        return int(options.run(options))
    except (OSError, RuntimeError) as error:
        print(f"piragua: {error}", file=sys.stderr)
        return 1
