"""tidy.py CLANG_TIDY BUILD_FOLDER: runs clang-tidy on the project's own sources, on every core.

A source that was clean is passed over until it, a header of ours that it includes, or the checks change.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def own_sources(build: Path) -> list[Path]:
    """Largest first, so that no core is left alone with a long file at the end."""
    sources = {Path(entry["file"]).resolve() for entry in json.loads((build / "compile_commands.json").read_text())}
    own = [path for path in sources if path.is_relative_to(ROOT / "src") or path.is_relative_to(ROOT / "tests")]
    return sorted(own, key=lambda path: -path.stat().st_size)


def with_headers(source: Path) -> list[Path]:
    files = [source]
    for file in files:
        for name in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE):
            candidates = (folder / name for folder in (file.parent, ROOT / "src", ROOT / "tests/cpp"))
            files += [path for path in candidates if path.exists() and path not in files]
    return files


def main(program: str, build: str) -> int:
    checks = subprocess.run([program, "--version"], capture_output=True, check=True).stdout
    checks += (ROOT / ".clang-tidy").read_bytes()
    (stamps := Path(build) / "clean").mkdir(exist_ok=True)

    def check(source: Path) -> bool:
        stamp = stamps / hashlib.sha256(checks + b"".join(map(Path.read_bytes, with_headers(source)))).hexdigest()
        if stamp.exists():
            return True
        result = subprocess.run([program, "--quiet", "-p", build, source], capture_output=True, text=True)
        if result.returncode == 0:
            stamp.touch()
        else:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = list(pool.map(check, own_sources(Path(build))))
    print(f"{sum(clean)} of {len(clean)} files are clean")
    return 0 if clean and all(clean) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
