"""The command line of `./dev check-device`, and of the kit that `./dev device-kit` makes."""

import argparse
import importlib.util
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import piragua as paddle
from benchmarks.device import bandwidth, op_table, training
from benchmarks.sizes import Sizing
from benchmarks.speed import Row

PARTS = ("plugin", "ops", "bandwidth", "workloads")
NAMES = f"""parts, which all run unless some are named:
  plugin      the conformance test of the device's plug-in
  ops         the op table with its gradients; ops.FAMILY is one file of it, such as ops.matmul
  bandwidth   fused memory-bound kernels: their results against the CPU's, and their share of a copy's bandwidth
  workloads   results against the CPU's, and time against PyTorch and JAX where those are installed. Each may be named:
              {" ".join(training.TARGETS)}

The peers keep their default precision, which on a GPU may be TF32. Beside a device that is no GPU they run on the CPU.
The exit status is 1 if a result is wrong or a part fails. A missed speed target is only reported."""


def parse_arguments(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="check-device",
        description="Check a device's results against the CPU's, and measure its speed.",
        epilog=NAMES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="a part or a workload; see below")
    parser.add_argument("--device", default="gpu:0", help="such as opencl:0 (default: gpu:0)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the results there, as a list of rows")
    parser.add_argument("--rounds", type=int, default=7, help="of timing (default: 7); 0 only checks results")
    parser.add_argument("--shrink", type=int, default=1, metavar="N", help="divide every size by N")
    parser.add_argument("--timeout", type=int, default=600, metavar="SECONDS", help="for each process (default: 600)")
    for peer in training.PEERS:
        here = sys.executable if importlib.util.find_spec(peer) else "none"
        parser.add_argument(f"--{peer}", default=here, metavar="PYTHON", help=f"one that has {peer}, or 'none'")
    options = parser.parse_intermixed_args(arguments)

    known = [*PARTS, *training.TARGETS, *(f"ops.{family}" for family in op_table.families())]
    for name in options.names:
        if name not in known:
            parser.error(f"there is no part or workload '{name}'; choose from {', '.join(known)}")
    if options.rounds < 0 or options.shrink < 1 or options.timeout < 1:
        parser.error("--rounds must not be negative, and --shrink and --timeout must be positive")
    if options.json and (options.json.is_dir() or not options.json.parent.is_dir()):
        parser.error(f"cannot write {options.json}: it must be a file in a folder that exists")
    options.pythons = {"piragua": sys.executable}
    for peer in training.PEERS:
        if (python := getattr(options, peer)) != "none":
            options.pythons[peer] = os.path.abspath(shutil.which(python) or parser.error(f"cannot run {python}"))
    return options


def check_plugin(device: str, timeout: int) -> Row:
    kind, index = device.split(":")
    command = [sys.executable, "-m", "piragua", "check-plugin", "cuda" if kind == "gpu" else kind, "--device", index]
    status = subprocess.run([*command, "--timeout", str(timeout)]).returncode
    return {"name": "plugin", "error": f"the conformance test ended with status {status}" if status else None}


def measure(options: argparse.Namespace) -> Iterator[Row]:
    names, device = options.names or PARTS, options.device
    if "plugin" in names:
        yield check_plugin(device, options.timeout)
    families = [family for family in op_table.families() if "ops" in names or f"ops.{family}" in names]
    yield from op_table.check(families, device, options.timeout)
    if "bandwidth" in names:
        yield from bandwidth.measure(device, options.rounds, options.shrink)
    for workload in training.TARGETS:
        if "workloads" in names or workload in names:
            sizing = Sizing(shrink=options.shrink)
            yield training.measure(workload, device, options.pythons, options.rounds, sizing, options.timeout)


def main(arguments: list[str] | None = None) -> int:
    options = parse_arguments(arguments)
    try:
        paddle.set_device(options.device)
    except (ValueError, RuntimeError) as error:
        print(f"check-device: {error}", file=sys.stderr)
        return 1
    options.device = paddle.get_device()
    if options.device == "cpu":
        print("check-device: the CPU is what a device is checked against; name another", file=sys.stderr)
        return 1
    print(f"On {options.device}, {paddle.device.get_device_properties(options.device).name}\n", flush=True)
    rows: list[Row] = []
    for row in measure(options):
        rows.append(row | {"device": options.device})
        if row["error"]:
            print(f"{row['name']}: {row['error']}\n", file=sys.stderr, flush=True)
        if options.json:  # after each row, so that an interrupted run keeps what it has
            options.json.write_text(json.dumps(rows, indent=2) + "\n")
    failed = [row["name"] for row in rows if row["error"]]
    judged = [row for row in rows if "met" in row]
    missed = ", ".join(row["name"] for row in judged if not row["met"])
    print(f"\n{len(rows) - len(failed)} of {len(rows)} checks passed.", f"Failed: {', '.join(failed)}" * bool(failed))
    print(f"{sum(row['met'] for row in judged)} of {len(judged)} speed targets met.", missed and f"Missed: {missed}")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
