"""The coverage table in the manual, made from the lists of the examples that pass and fail."""

import re
from collections.abc import Collection

from conformance import MODULES

_HEADER = "| module | passed | of | those that fail |\n|---|---|---|---|\n"
_TABLE = re.compile(re.escape(_HEADER) + r"(\|.*\n)*")


def _within(module: str, names: Collection[str]) -> list[str]:
    return sorted(last for owner, _, last in (name.rpartition(".") for name in names) if owner == module)


def coverage_table(passing: Collection[str], failing: Collection[str]) -> str:
    rows = []
    for module in MODULES:
        passed, failed = len(_within(module, passing)), _within(module, failing)
        if passed or failed:
            rows.append((f"`{module}`", passed, passed + len(failed), ", ".join(f"`{name}`" for name in failed)))
    rows.append(("all", len(passing), len(passing) + len(failing), ""))
    return _HEADER + "".join(f"| {' | '.join(map(str, row))} |\n".replace("|  |", "| |") for row in rows)


def with_table(page: str, passing: Collection[str], failing: Collection[str]) -> str:
    """The text of the page, with its table made anew."""
    page, count = _TABLE.subn(lambda _: coverage_table(passing, failing), page)
    if count != 1:
        raise ValueError(f"the page must have one table that begins with {_HEADER.splitlines()[0]}")
    return page
