"""Checks that each folder of src/ includes only itself and the folders listed before it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    "base",
    "ir",
    "runtime",
    "kernel",
    "ops",
    "autodiff",
    "passes",
    "backends",
    "formats",
    "distributed",
    "exec",
    "api",
    "python",
]
# Libraries that only one folder may see.
CONFINED = {"llvm-c": "backends/cpu", "nanobind": "python", "Python.h": "python", "piragua": "api/public"}
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')


def fault(source: Path, header: str, quoted: bool) -> str | None:
    """Why `source`, given relative to src/, may not include `header`."""
    folder = header.split("/")[0]
    if folder in CONFINED:
        return None if source.is_relative_to(CONFINED[folder]) else f"only src/{CONFINED[folder]} may include it"
    if folder == "llvm":
        return "LLVM is used through its C API alone"
    if quoted and (folder not in LAYERS or ".." in header):
        return "name the project's headers by their path under src/"
    if folder in LAYERS and LAYERS.index(folder) > LAYERS.index(source.parts[0]):
        return f"{folder} comes after {source.parts[0]}"
    return None


def faults(root: Path) -> Iterator[str]:
    for path in sorted(path for path in root.rglob("*") if path.suffix in (".h", ".cpp")):
        source = path.relative_to(root)
        if source.parts[0] not in LAYERS:
            yield f"{path}: is in none of the folders of LAYERS"
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if (match := INCLUDE.match(line)) and (reason := fault(source, match[2], match[1] == '"')):
                yield f"{path}:{number}: includes {match[2]}: {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "src")) or 0)
