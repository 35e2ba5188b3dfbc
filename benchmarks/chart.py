"""The ratios as an SVG chart: a bar for each workload, with a mark at its target."""

import math
from xml.sax.saxutils import escape

from benchmarks.speed import Row
from benchmarks.tables import peer_name

WIDTH, LEFT, RIGHT, TOP, PITCH, BAR = 780, 140, 270, 56, 24, 14
MET, SHORT, INK, GRID = "#2a78b5", "#d9822b", "#24292f", "#d8dee4"


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{colour}"/>'


def svg(rows: list[Row]) -> str:
    most = math.ceil(max(max(row["ratio"], row["target"]) for row in rows))
    unit, bottom = (WIDTH - LEFT - RIGHT) / most, TOP + PITCH * len(rows)
    title = "The best peer's time over Piragua's; above 1, Piragua is faster"
    parts = [box(0, 0, WIDTH, bottom + 30, "#fff"), text(LEFT, 20, title)]
    for place, (label, colour, width) in enumerate([("met", MET, 12), ("short", SHORT, 12), ("target", INK, 2)]):
        parts += [box(LEFT + 70 * place + 12 - width, 31, width, 12, colour), text(LEFT + 70 * place + 18, 41, label)]
    for tick in sorted({1, *range(0, most + 1, math.ceil(most / 8))}):
        x = LEFT + tick * unit
        parts += [box(x - 0.5, TOP, 1, bottom - TOP, "#8c959f" if tick == 1 else GRID)]
        parts += [text(x, bottom + 16, str(tick), "middle")]
    for place, row in enumerate(rows):
        middle = TOP + PITCH * (place + 0.5)
        label = f"{row['ratio']:.2f} against {peer_name(row['best_peer'])}"
        parts += [
            text(LEFT - 8, middle + 4, row["workload"], "end"),
            box(LEFT, middle - BAR / 2, row["ratio"] * unit, BAR, MET if row["met"] else SHORT),
            box(LEFT + row["target"] * unit - 1, middle - BAR / 2 - 3, 2, BAR + 6, INK),
            text(WIDTH - RIGHT + 10, middle + 4, label),
        ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 30}" '
            f'viewBox="0 0 {WIDTH} {bottom + 30}" role="img" font-family="sans-serif" font-size="12" fill="{INK}">',
            f"<title>{title}</title>",
            *parts,
            "</svg>\n",
        ]
    )
