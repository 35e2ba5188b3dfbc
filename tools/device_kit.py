"""device_kit.py KIT WHEEL...: packs Piragua's wheel, and any others, with all that `benchmarks.device` needs.

The kit is one file that Python runs. Its `__main__.py` is device_kit_main.py.
"""

import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ("benchmarks/**/*.py", "tests/ops/references.py", "tests/ops/running.py", "tests/ops/table/*.py")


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


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    pack(Path(sys.argv[1]), [Path(wheel) for wheel in sys.argv[2:]])
