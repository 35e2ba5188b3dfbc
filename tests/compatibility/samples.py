"""Keeps files in every format as this release writes them: `.venv/bin/python -m tests.compatibility.samples`.

They go to releases/VERSION/FORMAT. A folder that is there stands for files that users have, and is never written again.
"""

import inspect
import re
import shutil
import sys
import tempfile
from pathlib import Path

import piragua as paddle
from piragua import static

from . import checkpoint_formats, program_formats

RELEASES = Path(__file__).with_name("releases")
FORMATS = {
    re.sub(r"(?<=.)([A-Z])", r"_\1", name).lower(): kind()
    for module in (checkpoint_formats, program_formats)
    for name, kind in vars(module).items()
    if inspect.isclass(kind) and kind.__module__ == module.__name__ and name[0] != "_"
}


def kept(name="*"):
    """The folders of one format or of all, from the oldest release on."""
    return sorted(RELEASES.glob(f"*/{name}"), key=lambda path: (list(map(int, path.parent.name.split("."))), path))


def write(name, folder):
    with (
        static.program_guard(static.Program(), static.Program()),
        static.scope_guard(static.Scope()),
        paddle.utils.unique_name.guard(),
    ):
        FORMATS[name].write(folder)
    paddle.disable_static()


def main():
    sys.path.insert(0, str(RELEASES.parents[1]))
    for name in FORMATS:
        if not (folder := RELEASES / paddle.version.piragua / name).exists():
            with tempfile.TemporaryDirectory() as scratch:
                write(name, Path(scratch))
                shutil.copytree(scratch, folder)
            print(f"wrote {folder}")


if __name__ == "__main__":
    main()
