"""The rows of a JSON file as Markdown."""

import statistics
from collections.abc import Callable

from benchmarks import distributed
from benchmarks.scaling import FACTOR
from benchmarks.speed import Row

PEER_NAMES = {
    "torch.compile": "torch.compile",
    "torch": "PyTorch",
    "jax": "JAX",
    "onnx": "ONNX Runtime",
    "paddle.inference.onednn.fused": "Paddle Inference with oneDNN",
    "paddle.inference.onednn": "Paddle Inference with oneDNN",
    "paddle.inference": "Paddle Inference",
    "paddle.static.onednn": "Paddle with oneDNN",
    "paddle": "Paddle",
}
MOST_DRIFT_WHEN_VARIED = 0.15

Columns = dict[str, Callable[[Row], str]]


def peer_name(contender: str) -> str:
    return PEER_NAMES.get(contender) or PEER_NAMES[contender.partition(".")[0]]


def duration(us: float | None) -> str:
    if us is None:
        return ""
    number, unit = (us / 1e6, "s") if us >= 1e6 else (us / 1e3, "ms") if us >= 100 else (us, "us")
    return f"{number:.{0 if number >= 100 else 1 if number >= 10 else 2}f} {unit}"


def seconds(*keys: str) -> Callable[[Row], str]:
    return lambda row: " / ".join(f"{row[key]:.2f}" for key in keys if key in row)


def time_of(*contenders: str) -> Callable[[Row], str]:
    """The least time of the contenders with these names, or of these frameworks."""

    def cell(row: Row) -> str:
        times = [us for name, us in row["times_us"].items() if {name, name.partition(".")[0]} & set(contenders)]
        return duration(min(times, default=None))

    return cell


def verdict(row: Row) -> str:
    if row["met"] and row.get("ratio", 0) < row.get("target", 0):
        return "by the peak"
    return {True: "yes", False: "no", None: ""}[row["met"]]


def table(rows: list[Row], columns: Columns) -> str:
    """A column that would be empty is left out."""
    cells = [[f"`{row['workload']}`" for row in rows], *([cell(row) for row in rows] for cell in columns.values())]
    kept = [[title, *column] for title, column in zip(["workload", *columns], cells, strict=True) if any(column)]
    widths = [max(map(len, column)) for column in kept]
    lines = [
        "| " + " | ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)) + " |"
        for line in zip(*kept, strict=True)
    ]
    return "\n".join([lines[0], "|" + "|".join("-" * (width + 2) for width in widths) + "|", *lines[1:]])


def mean_ratio(rows: list[Row]) -> float:
    return statistics.geometric_mean(row["ratio"] for row in rows)


def failure_notes(rows: list[Row]) -> list[str]:
    return [
        f"{peer_name(peer)} (`{peer}`) fails on `{row['workload']}`, and is not in its ratio."
        for row in rows
        for peer in row["failing"]
    ]


def speed(rows: list[Row]) -> str:
    times: Columns = {
        "static": time_of("piragua.static"),
        "`to_static`": time_of("piragua.to_static"),
        "eager": time_of("piragua.eager"),
        "predictor": time_of("piragua.inference"),
        "Paddle's best": time_of("paddle"),
        "best peer": lambda row: f"{peer_name(row['best_peer'])}, {duration(row['best_peer_us'])}",
        "ratio": lambda row: f"{row['ratio']:.2f}",
        "target": lambda row: str(row["target"]),
        "of peak": lambda row: f"{row['share_of_peak']:.0%}" if row["share_of_peak"] else "",
        "met": verdict,
    }
    memory: Columns = {
        "our peak memory": lambda row: f"{row['ours_mb']:.0f} MB",
        "leanest peer": lambda row: f"{peer_name(row['leanest_peer'])}, {row['leanest_peer_mb']:.0f} MB",
        "below every peer": lambda row: "yes" if row["ours_mb"] < row["leanest_peer_mb"] else "no",
    }
    notes = [f"The geometric mean of the ratios is {mean_ratio(rows):.2f}."]
    if peaks := [row["peak_gflops"] for row in rows if row["peak_gflops"]]:
        notes.append(f"The FMA peak was {min(peaks):.0f} to {max(peaks):.0f} GFLOP/s.")
    return "\n\n".join([table(rows, times), "\n".join(notes + failure_notes(rows)), table(rows, memory)])


def eager(rows: list[Row]) -> str:
    columns: Columns = {
        "Piragua, eager": time_of("piragua.eager"),
        "Paddle, eager": time_of("paddle.eager"),
        "PyTorch, eager": time_of("torch.eager"),
        "ratio": lambda row: f"{row['ratio']:.2f}",
        "met": verdict,
    }
    return "\n\n".join([table(rows, columns), *failure_notes(rows)])


def startup(rows: list[Row]) -> str:
    columns: Columns = {
        "first call": seconds("ours_cold_s", "ours_warm_s"),
        "JAX's": seconds("jax_cold_s", "jax_warm_s"),
        "with set-up": seconds("ours_cold_with_set_up_s", "ours_warm_with_set_up_s"),
        "JAX's with set-up": seconds("jax_cold_with_set_up_s", "jax_warm_with_set_up_s"),
        "met": verdict,
    }
    return f"Seconds with an empty cache / with a warm one:\n\n{table(rows, columns)}"


def scaling(rows: list[Row]) -> str:
    columns: Columns = {
        "time": lambda row: duration(row["usual_us"]),
        f"time at {FACTOR}x": lambda row: f"{duration(row['large_us'])} ({row['time_growth']:.1f}x)",
        "memory": lambda row: f"{row['usual_mb']:.0f} MB",
        f"memory at {FACTOR}x": lambda row: f"{row['large_mb']:.0f} MB ({row['memory_growth']:.1f}x)",
        "linear": verdict,
    }
    return table(rows, columns)


def import_time(rows: list[Row]) -> str:
    return "\n".join(
        f"`import piragua` takes {row['seconds']:.3f} s beyond NumPy's import, which is "
        f"{'' if row['met'] else 'not '}under {row['limit_s']} s."
        for row in rows
    )


def compile_time(rows: list[Row]) -> str:
    return "\n".join(
        f"A program of {row['ops']:,} ops gives its first result in {row['short_s']:.1f} s, and one of "
        f"{FACTOR * row['ops']:,} in {row['long_s']:.1f} s: {row['growth']:.1f} times as long, which is "
        f"{'' if row['met'] else 'not '}linear."
        for row in rows
    )


SECTIONS = {each.__name__: each for each in (speed, eager, startup, import_time, scaling, compile_time)}
SECTIONS["distributed"] = distributed.markdown


def drift_when_varied(varied: list[Row], usual: list[Row]) -> str | None:
    shared = {row["workload"] for row in varied} & {row["workload"] for row in usual}
    if not shared:
        return None
    now, before = (mean_ratio([row for row in rows if row["workload"] in shared]) for rows in (varied, usual))
    within = "within" if abs(now / before - 1) <= MOST_DRIFT_WHEN_VARIED else "not within"
    return (
        f"The geometric mean is {now:.2f}, against {before:.2f} at the usual sizes, which is {within} "
        f"{MOST_DRIFT_WHEN_VARIED:.0%}."
    )


def markdown(rows: list[Row]) -> str:
    groups: dict[tuple[str, int | None], list[Row]] = {}
    for row in rows:
        groups.setdefault((row["measure"], row.get("vary")), []).append(row)
    parts: list[str | None] = []
    for (measure, vary), group in groups.items():
        if vary is not None:
            parts.append(f"With `--vary {vary}`:")
        parts.append(SECTIONS[measure](group))
        if vary is not None and measure == "speed":
            parts.append(drift_when_varied(group, groups.get(("speed", None), [])))
    return "\n\n".join(filter(None, parts))
