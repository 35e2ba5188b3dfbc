"""`piragua check-plugin`: the conformance test for device plug-ins, which is a program of its own."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

from piragua import _core


def register(add_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_parser(
        "check-plugin",
        help="test a device plug-in",
        description="Test a device plug-in against piragua/device_plugin.h, and print a verdict on each check.",
    )
    parser.add_argument("plugin", metavar="PLUGIN", help="the path of its library, or a device type such as opencl")
    parser.add_argument("checks", nargs="*", metavar="CHECK", help="the checks to run; by default, all")
    parser.add_argument("--device", default="0", metavar="N", help="which of its devices to use (default: 0)")
    parser.add_argument("--timeout", default="120", metavar="SECONDS", help="the limit for each check (default: 120)")
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> None:
    program = Path(_core.__file__).with_name("piragua-check-plugin")
    if not program.exists():
        raise RuntimeError(f"{program} is missing; install Piragua again")
    limits = ["--device", options.device, "--timeout", options.timeout]
    os.execv(program, [program, options.plugin, *limits, *options.checks])
