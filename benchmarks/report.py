"""A race's entries as a table and as a row of the JSON file."""

from typing import Any

from benchmarks.race import Entry

Row = dict[str, Any]
OUR_MODES = ("piragua.static", "piragua.eager", "piragua.to_static")


def summarise(workload: str, entries: list[Entry]) -> Row | None:
    """Our best mode against the best peer, if both were timed."""
    ours = [entry for entry in entries if entry.rounds_us and entry.contender.name in OUR_MODES]
    peers = [entry for entry in entries if entry.rounds_us and not entry.contender.is_ours]
    if not ours or not peers:
        return None
    ours_us = min(entry.median_us for entry in ours)
    best = min(peers, key=lambda entry: entry.median_us)
    return {
        "workload": workload,
        "ours_us": round(ours_us, 3),
        "best_peer": best.contender.name,
        "best_peer_us": round(best.median_us, 3),
        "ratio": round(best.median_us / ours_us, 3),
    }


def entry_table(workload: str, entries: list[Entry]) -> str:
    lines = [f"{workload:<24}{'result':>12}"]
    if entries[0].rounds_us:
        lines[0] += f"{'median us':>14}{'fastest round':>15}{'slowest round':>15}{'first call s':>14}"
    for entry in entries:
        line = f"  {entry.contender.name:<22}{entry.result:12.7g}"
        if rounds := entry.rounds_us:
            line += f"{entry.median_us:14,.2f}{min(rounds):15,.2f}{max(rounds):15,.2f}{entry.first_call_s:14.3f}"
        lines.append(line)
    return "\n".join(lines)


def summary_table(rows: list[Row]) -> str:
    header = f"{'workload':<18}{'ours us':>12}  {'best peer':<22}{'its us':>12}{'ratio':>8}"
    line = "{workload:<18}{ours_us:12,.2f}  {best_peer:<22}{best_peer_us:12,.2f}{ratio:8.2f}"
    return "\n".join([header, *(line.format_map(row) for row in rows)])
