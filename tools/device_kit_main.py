"""Unpacks the kit that holds it into a temporary folder, and runs `benchmarks.device` there. It installs nothing."""

import importlib.util
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

NEEDED = ("numpy", "scipy")
# Unlike -m, this lets no package in the working folder hide the kit's.
START = "import runpy, sys; sys.path[0] = sys.argv.pop(1); runpy.run_module('benchmarks.device', {}, '__main__')"


def unpack(archive: Path, folder: Path) -> None:
    with zipfile.ZipFile(archive) as opened:
        for entry in opened.infolist():
            path = opened.extract(entry, folder)
            if entry.external_attr >> 16 & 0o100:
                os.chmod(path, 0o755)


def unpack_wheels(folder: Path) -> None:
    """The machine's own NumPy and SciPy are preferred, since its PyTorch and JAX were installed against them."""
    (ours,) = folder.glob("wheels/piragua-*.whl")
    tag = ours.name.split("-")[-3]
    if tag != f"cp{sys.version_info.major}{sys.version_info.minor}":
        sys.exit(f"this kit was built for Python {tag[2]}.{tag[3:]}, and {sys.executable} is {sys.version.split()[0]}")
    missing = [name for name in NEEDED if not importlib.util.find_spec(name)]
    if absent := [name for name in missing if not any(folder.glob(f"wheels/{name}-*"))]:
        sys.exit(f"{sys.executable} lacks {' and '.join(absent)}, and so does this kit; make one without --lean")
    for wheel in folder.glob("wheels/*.whl") if missing else [ours]:
        unpack(wheel, folder)


def environment_for(folder: Path) -> dict[str, str]:
    def joined(*paths: object) -> str:
        return os.pathsep.join(str(path) for path in paths if path)

    # The plug-in looks for NVIDIA's wheels beside its own package, which here is not where they are.
    nvidia = [found for entry in sys.path for found in sorted(Path(entry).glob("nvidia/*/lib"))]
    return os.environ | {
        "PYTHONPATH": joined(folder, os.environ.get("PYTHONPATH")),
        "PIRAGUA_CUDA_LIBRARY_PATH": joined(os.environ.get("PIRAGUA_CUDA_LIBRARY_PATH"), *nvidia),
        "PIRAGUA_CACHE_DIR": os.environ.get("PIRAGUA_CACHE_DIR") or str(folder / "kernels"),
    }


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="piragua-kit-") as name:
        folder = Path(name)
        unpack(Path(__file__).parent, folder)
        unpack_wheels(folder)
        command = [sys.executable, "-c", START, name, *sys.argv[1:]]
        return subprocess.run(command, env=environment_for(folder)).returncode


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
