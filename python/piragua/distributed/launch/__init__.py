"""`python -m paddle.distributed.launch SCRIPT`, for a world of one."""

import argparse
import os
import runpy
import sys

from piragua.distributed.world import require_one_process, require_world_of_one


def launch() -> None:
    """Runs the script in this process, unless the command line asks for more processes or for accelerators."""
    parser = argparse.ArgumentParser("paddle.distributed.launch", description=__doc__, allow_abbrev=False)
    parser.add_argument("--nproc_per_node", type=int, default=1)
    parser.add_argument("--nnodes", type=int, default=1)
    parser.add_argument("--ips", default="")
    parser.add_argument("--devices", "--gpus", "--xpus", "--npus", default="")
    parser.add_argument("script")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    try:
        require_world_of_one()
        require_one_process(options.nproc_per_node * options.nnodes, "the command line")
        for name in ("ips", "devices"):
            require_one_process(len(getattr(options, name).split(",")), f"--{name}")
    except (NotImplementedError, ValueError) as error:
        parser.error(str(error))
    if options.devices:
        parser.error(f"there is no device {options.devices}: this build of Piragua runs on the CPU only")
    if not os.path.isfile(options.script):
        parser.error(f"there is no script {options.script!r}")
    sys.argv = [options.script, *options.arguments]
    sys.path.insert(0, os.path.dirname(os.path.abspath(options.script)))
    runpy.run_path(options.script, run_name="__main__")
