"""check_wheel.py WHEEL: checks what a wheel holds, installs it in a clean environment of this Python, and uses it."""

import re
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MOST_BYTES = 35_000_000
SHIPPED = (
    "py.typed",
    "_core.pyi",
    "_methods/signatures.pyi",
    "libscipy_openblas.so",
    "libpiragua_device_cuda.so",
    "libpiragua_device_opencl.so",
    "piragua-check-plugin",
    "include/piragua/device_plugin.h",
)
# The file in licenses/ for each library that auditwheel may copy into the wheel.
LICENCE_OF = {"libfmt": "fmt", "libz": "zlib", "libzstd": "zstd", "libtinfo": "ncurses"}


def faults_of(wheel: Path) -> list[str]:
    with zipfile.ZipFile(wheel) as archive:
        names = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
    faults = [f"it lacks piragua/{name}" for name in SHIPPED if f"piragua/{name}" not in names]
    if "-manylinux" not in wheel.name:
        faults.append("its tag is not manylinux")
    if (size := wheel.stat().st_size) > MOST_BYTES:
        faults.append(f"it has {size:,} bytes, and the limit is {MOST_BYTES:,}")
    licences = {Path(name).stem for name in names if ".dist-info/licenses/" in name}
    wanted = {"LICENSE"} | {file.stem for file in ROOT.glob("licenses/*.txt")}
    faults += [f"it lacks the licence {name}" for name in sorted(wanted - licences)]
    copied = re.findall(r"^piragua\.libs/(\w+)", "\n".join(names), re.MULTILINE)
    faults += [f"it holds {name} without its licence" for name in copied if LICENCE_OF.get(name) not in licences]
    return faults


def works_when_installed(wheel: Path) -> bool:
    with tempfile.TemporaryDirectory(prefix="piragua-wheel-") as folder:
        venv.create(folder, with_pip=True, symlinks=True)
        programs = Path(folder, "bin")
        install = ["install", "--quiet", "--disable-pip-version-check", "--no-compile", "--only-binary", ":all:", wheel]
        subprocess.run([programs / "python", "-I", "-m", "pip", *install], check=True)
        # No compiler is on this path, and no kernel is in this cache.
        variables = {"PATH": str(programs), "HOME": folder}
        command = [programs / "piragua", "exec", ROOT / "tests/package/installed_wheel.py"]
        return subprocess.run(command, cwd=folder, env=variables).returncode == 0


def main(wheel: Path) -> None:
    if faults := faults_of(wheel):
        sys.exit(f"{wheel.name}: {'; '.join(faults)}")
    if not works_when_installed(wheel):
        sys.exit(f"{wheel.name} does not work when it is installed")
    print(f"{wheel.name}, of {wheel.stat().st_size / 1e6:.1f} MB, installs and trains")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
