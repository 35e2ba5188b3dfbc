"""The op table on a device. Each family has a process of its own, since a GPU that has faulted fails all later work.

python -m benchmarks.device.op_table FAMILY DEVICE is that process. It writes a line of JSON for each row.
"""

import importlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmarks.folders import ROOT
from benchmarks.speed import Row

MOST_PROCESSES = 12
"""Each takes some hundreds of megabytes of a GPU."""


def families() -> list[str]:
    return sorted(
        file.stem for file in (ROOT / "tests/ops/table").glob("[!_]*.py") if "\nROWS" in file.read_text("utf-8")
    )


def check_family(family: str, device: str, timeout: int) -> Row:
    command = [sys.executable, "-m", "benchmarks.device.op_table", family, device]
    try:
        ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=timeout)
    except subprocess.TimeoutExpired:
        return {"name": f"ops.{family}", "error": f"it did not end within {timeout} s"}
    verdicts = [json.loads(line) for line in ended.stdout.splitlines()]
    errors = [each["error"] for each in verdicts if each["error"] and not each["fails_on_cpu"]]
    if ended.returncode != 0:
        errors.append(f"it ended with status {ended.returncode} after {len(verdicts)} rows:\n{ended.stderr[-2000:]}")
    return {
        "name": f"ops.{family}",
        "error": "\n".join(errors) or None,
        "passed": sum(not each["error"] for each in verdicts),
        # Such as the factorizations, on a machine without LAPACK.
        "fail_on_cpu_too": {each["row"]: each["error"] for each in verdicts if each["fails_on_cpu"]},
    }


def check(chosen: list[str], device: str, timeout: int) -> Iterator[Row]:
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), MOST_PROCESSES)) as pool:
        for row in pool.map(lambda family: check_family(family, device, timeout), chosen):
            unjudged = ", ".join(row.get("fail_on_cpu_too", ()))
            line = f"{row['name']:<24}{row.get('passed', 0):4} rows passed"
            print(line + (unjudged and f"; these fail on the CPU too: {unjudged}"), flush=True)
            yield row


def main(family: str, device: str) -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    sys.path.insert(0, str(ROOT / "tests"))
    import piragua as paddle
    from piragua.testing import OpCase, check_op

    def error_on(place: str, case: OpCase) -> str | None:
        paddle.set_device(place)
        try:
            check_op(case)
        except AssertionError as error:
            return str(error)
        return None

    for case in importlib.import_module(f"ops.table.{family}").ROWS:
        error = error_on(device, case)
        verdict = {"row": case.name, "error": error, "fails_on_cpu": bool(error and error_on("cpu", case))}
        print(json.dumps(verdict), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
