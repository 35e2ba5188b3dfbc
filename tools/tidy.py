"""tidy.py CLANG_TIDY BUILD_FOLDER: runs clang-tidy on the project's own sources, on every core."""

import json
import os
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


def main(program: str, build: str) -> int:
    def check(source: Path) -> bool:
        result = subprocess.run([program, "--quiet", "-p", build, source], capture_output=True, text=True)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = list(pool.map(check, own_sources(Path(build))))
    print(f"{sum(clean)} of {len(clean)} files are clean")
    return 0 if clean and all(clean) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
