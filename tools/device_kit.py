"""device_kit.py KIT WHEEL...: packs Piragua's wheel, and any others, with all that `benchmarks.device` needs.

The kit is one file that Python runs. Its `__main__.py` is device_kit_main.py.
"""

import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ("benchmarks/**/*.py", "tests/ops/references.py", "tests/ops/running.py", "tests/ops/table/*.py")
# These go with the machine's own loader and drivers.
SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s)\.so")


def libraries_of(wheel: Path) -> dict[str, str]:
    """The path of each library that the wheel's module links and that another machine may lack, by its name."""
    with zipfile.ZipFile(wheel) as archive, tempfile.TemporaryDirectory() as folder:
        (module,) = (name for name in archive.namelist() if re.fullmatch(r"piragua/_core\..*so", name))
        linked = subprocess.run(["ldd", archive.extract(module, folder)], capture_output=True, text=True, check=True)
    return {
        name: path for name, path in re.findall(r"(\S+) => (/\S+)", linked.stdout) if not SYSTEM_LIBRARY.match(name)
    }


def pack(kit: Path, wheels: list[Path]) -> None:
    ours = [wheel for wheel in wheels if wheel.name.startswith("piragua-")]
    if len(ours) != 1:
        sys.exit(f"device_kit.py: a kit takes one wheel of Piragua, not {len(ours)}")
    kit.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(kit, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.write(ROOT / "tools/device_kit_main.py", "__main__.py")
        for file in (file for pattern in SOURCES for file in sorted(ROOT.glob(pattern))):
            archive.write(file, file.relative_to(ROOT))
        for wheel in wheels:
            archive.write(wheel, f"wheels/{wheel.name}", zipfile.ZIP_STORED)
        for name, path in libraries_of(ours[0]).items():
            archive.write(path, f"libraries/{name}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    pack(Path(sys.argv[1]), [Path(wheel) for wheel in sys.argv[2:]])
