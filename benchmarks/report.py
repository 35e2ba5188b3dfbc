"""python -m benchmarks.report FILE...: the results that `./dev bench --json` wrote, as Markdown and as a chart."""

import argparse
import json
from pathlib import Path

from benchmarks import chart, tables


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.report", description=__doc__.partition(": ")[2])
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--svg", type=Path, metavar="FILE", help="draw the ratios at the usual sizes there")
    options = parser.parse_args(arguments)
    # A later file's row replaces an earlier one's, so that one workload can be measured again.
    latest = {}
    for file in options.files:
        try:
            rows = json.loads(file.read_text())
            tables.markdown(rows)
        except (OSError, ValueError, KeyError, TypeError) as error:
            parser.error(f"{file} does not hold the results of ./dev bench: {error!r}")
        latest |= {(row["measure"], row.get("vary"), row.get("workload")): row for row in rows}
    if options.svg:
        ratios = [row for (measure, vary, _), row in latest.items() if measure == "speed" and vary is None]
        if not ratios:
            parser.error("there is nothing to draw: no file has a ratio at the usual sizes")
        try:
            options.svg.write_text(chart.svg(ratios))
        except OSError as error:
            parser.error(f"cannot write {options.svg}: {error.strerror}")
    print(tables.markdown(list(latest.values())))


if __name__ == "__main__":
    main()
