"""Checks that each folder of src/ includes only itself and the folders before it, and a plug-in only the interface."""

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
DEVICE_INTERFACE = "piragua/device_plugin.h"
# The conformance program finds and loads a plug-in just as the core does.
SHARED_LOADER = ("conformance", "runtime/device_library.h")
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')


def fault(source: Path, header: str, quoted: bool) -> str | None:
    """Why `source`, given relative to src/, may not include `header`."""
    folder = header.split("/")[0]
    if header == DEVICE_INTERFACE:
        return None if LAYERS.index(source.parts[0]) >= LAYERS.index("runtime") else "devices begin in runtime"
    if re.match(r"CL/|cuda|cublas|cudnn|nvrtc", header):
        return "only a plug-in may see a vendor's library"
    if folder in CONFINED:
        return None if source.is_relative_to(CONFINED[folder]) else f"only src/{CONFINED[folder]} may include it"
    if folder == "llvm":
        return "LLVM is used through its C API alone"
    if quoted and (folder not in LAYERS or ".." in header):
        return "name the project's headers by their path under src/"
    if folder in LAYERS and LAYERS.index(folder) > LAYERS.index(source.parts[0]):
        return f"{folder} comes after {source.parts[0]}"
    return None


def plugin_fault(source: Path, header: str, quoted: bool) -> str | None:
    """Why `source`, given relative to plugins/, may not include `header`."""
    if header == DEVICE_INTERFACE or (source.parts[0], header) == SHARED_LOADER:
        return None
    if header.split("/")[0] in (*LAYERS, "piragua") or (quoted and "/" in header):
        return f"a plug-in shares nothing with the core but {DEVICE_INTERFACE}"
    return None


def faults(root: Path) -> Iterator[str]:
    for folder, rule in ((root / "src", fault), (root / "plugins", plugin_fault)):
        for path in sorted(path for path in folder.rglob("*") if path.suffix in (".h", ".cpp")):
            source = path.relative_to(folder)
            if rule is fault and source.parts[0] not in LAYERS:
                yield f"{path}: is in none of the folders of LAYERS"
                continue
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
                if (match := INCLUDE.match(line)) and (reason := rule(source, match[2], match[1] == '"')):
                    yield f"{path}:{number}: includes {match[2]}: {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1])) or 0)
