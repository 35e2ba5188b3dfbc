"""The saved models under PIRAGUA_MODELS: copies that have weights, and the arithmetic that they need."""

import contextlib
import hashlib
import json
import math
import os
import runpy
import shutil
import tempfile
from pathlib import Path

from benchmarks.folders import KEPT, ROOT

SEEDER = ROOT / "tests/formats/seeded_weights.py"


def source_of(model: str) -> Path:
    return Path(os.environ.get("PIRAGUA_MODELS", ""), model)


def why_missing(model: str) -> str | None:
    if os.environ.get("PIRAGUA_MODELS") and (source_of(model) / "inference.json").is_file():
        return None
    return f"set PIRAGUA_MODELS to a folder that holds {model}/inference.json"


def with_weights(model: str) -> Path:
    """A folder that every contender reads. Its weights are seeded unless the model comes with its own."""
    source, digest = source_of(model), hashlib.sha256()
    for file in (SEEDER, *sorted(source.iterdir())):
        digest.update(f"{file.name} {file.stat().st_size} {file.stat().st_mtime_ns}".encode())
    folder = KEPT / f"{model}-{digest.hexdigest()[:12]}"
    if not folder.exists():
        KEPT.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=KEPT) as scratch:
            complete, copy = runpy.run_path(str(SEEDER))["with_weights"](source, scratch), Path(scratch, "copy")
            copy.mkdir()
            for name in ("inference.json", "inference.pdiparams"):
                shutil.copyfile(complete / name, copy / name)
            with contextlib.suppress(OSError):  # another process was quicker
                copy.rename(folder)
    return folder


def multiply_adds(program_file: Path, rows: int, columns: int) -> int:
    """For one image, of the convolutions and linear layers of a network that pads to keep its maps' sizes."""
    weights: dict[int, int] = {}
    maps: dict[int, tuple[int, int]] = {}
    total = 0
    for op in json.loads(program_file.read_text(encoding="utf-8-sig"))["program"]["regions"][0]["blocks"][0]["ops"]:
        if op["#"] == "p":
            weights[op["O"]["%"]] = math.prod(op["O"]["TT"]["D"][1])
            continue
        name, operands = op["#"].partition(".")[2], [operand["%"] for operand in op["I"]]
        attributes = {entry["N"]: entry["AT"].get("D") for entry in op["A"]}
        known = [maps[value] for value in operands if value in maps]
        if not known and name != "data":
            continue
        size = before = max(known, default=(rows, columns))
        if attributes.get("adaptive"):
            size = 1, 1
        elif factors := [each["D"] for each in attributes.get("scale" if "interp" in name else "strides") or []]:
            grows = "interp" in name or "transpose" in name
            rounded = math.floor if name == "pool2d" else math.ceil
            height, width = (rounded(n * by if grows else n / by) for n, by in zip(size, factors, strict=True))
            size = height, width
        if "conv2d" in name or name == "matmul":
            total += weights.get(operands[1], 0) * math.prod(before if "transpose" in name else size)
        if "shape" not in name or name == "reshape":
            maps |= {result["%"]: size for result in op["O"]}
    return total
