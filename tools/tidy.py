"""tidy.py CLANG_TIDY BUILD_FOLDER: runs clang-tidy on the project's own sources, on every core.

Most of its time goes to the standard headers, so sources are checked several at a time, as one file. A batch that fails
is halved, until a source fails alone. A clean source is passed over until it, its headers or the checks change.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MOST_IN_A_BATCH = 10
# Nearly every family of ops defines this, so each source gets a spelling of its own.
COMMON_NAME = "kFamily"


@dataclass
class Batch:
    flags: list[str]
    sources: list[Path] = field(default_factory=list)
    private_names: set[str] = field(default_factory=set)


def flags_by_source(build: Path) -> dict[Path, list[str]]:
    found = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source, words = Path(entry["file"]).resolve(), shlex.split(entry["command"])
        if any(source.is_relative_to(ROOT / folder) for folder in ("src", "plugins", "tests", "examples")):
            found[source] = words[1 : words.index("-o")]
    return dict(sorted(found.items()))


def with_headers(source: Path) -> list[Path]:
    files = [source]
    for file in files:
        for name in re.findall(r'^#include (?:"|<(?=piragua/))(.+)[">]', file.read_text(), re.MULTILINE):
            candidates = (folder / name for folder in (file.parent, ROOT / "src", ROOT / "include", ROOT / "tests/cpp"))
            files += [path for path in candidates if path.exists() and path not in files]
    return files


def private_names(source: Path) -> set[str]:
    """Roughly what its unnamed namespaces define, and its `main`."""
    unnamed = "\n".join(re.findall(r"^namespace \{$(.*?)^\}  // namespace$", source.read_text(), re.M | re.S))
    declarations = re.findall(r"^\w.*", unnamed, re.MULTILINE)
    names = {name for line in declarations for name in re.findall(r"(\w+)(?:\(| = | \{| :| final|;)", line)[:1]}
    constants = {name for line in declarations for name in re.findall(r"\b(k[A-Z]\w+) = ", line)}
    entries = set(re.findall(r"^int (main)\(", source.read_text(), re.MULTILINE))
    return (names | constants | entries) - {COMMON_NAME}


def in_batches(flags: dict[Path, list[str]]) -> list[Batch]:
    batches: list[Batch] = []
    for source, own_flags in flags.items():
        names = private_names(source)
        roomy = (each for each in batches if each.flags == own_flags and len(each.sources) < MOST_IN_A_BATCH)
        batch = next((each for each in roomy if not each.private_names & names), None)
        if batch is None:
            batches.append(batch := Batch(own_flags))
        batch.sources.append(source)
        batch.private_names |= names
    return sorted(batches, key=lambda batch: -len(batch.sources))


def main(program: str, build: str) -> int:
    checks = subprocess.run([program, "--version"], capture_output=True, check=True).stdout
    checks += (ROOT / ".clang-tidy").read_bytes()
    (work := Path(build).resolve() / "clean").mkdir(exist_ok=True)
    flags = flags_by_source(Path(build))
    stamps = {
        source: work / hashlib.sha256(checks + b"".join(map(Path.read_bytes, with_headers(source)))).hexdigest()
        for source in flags
    }

    def check(sources: list[Path]) -> None:
        file = sources[0]
        if len(sources) > 1:
            file = stamps[file].with_suffix(".cpp")
            part = '#define {0} {0}{1}\n#include "{2}"\n#undef {0}\n'
            file.write_text("".join(part.format(COMMON_NAME, *numbered) for numbered in enumerate(sources)))
        command = [program, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(file), "--", *flags[sources[0]]]
        result = subprocess.run(command, capture_output=True, text=True, cwd=build)
        if result.returncode == 0:
            for source in sources:
                stamps[source].touch()
        elif len(sources) == 1:
            print(result.stdout or result.stderr, flush=True)
        else:
            print(f"Halving a batch, after {result.stdout.partition(chr(10))[0]}", flush=True)
            check(sources[: len(sources) // 2])
            check(sources[len(sources) // 2 :])

    changed = {source: own for source, own in flags.items() if not stamps[source].exists()}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(check, [batch.sources for batch in in_batches(changed)]))
    clean = [stamp.exists() for stamp in stamps.values()]
    print(f"{sum(clean)} of {len(clean)} files are clean")
    return 0 if clean and all(clean) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
