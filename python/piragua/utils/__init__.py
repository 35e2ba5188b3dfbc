"""Names, nested containers, DLPack and other small helpers."""

import importlib
from collections.abc import Iterable
from typing import Any

from piragua._missing import missing_name_hook
from piragua.utils import dlpack, unique_name
from piragua.utils.nest import assert_same_structure, flatten, is_sequence, map_structure, pack_sequence_as
from piragua.utils.requirements import deprecated, require_version, try_import

__all__ = [
    "assert_same_structure",
    "convert_to_list",
    "deprecated",
    "dlpack",
    "flatten",
    "is_sequence",
    "map_structure",
    "pack_sequence_as",
    "require_version",
    "try_import",
    "unique_name",
]


def __getattr__(name: str) -> Any:
    if name == "run_check":
        return importlib.import_module(f"{__name__}.install_check").run_check
    # Importing urllib would slow every start.
    return importlib.import_module(f"{__name__}.{name}") if name == "download" else missing_name_hook(__name__)(name)


def convert_to_list(value: Any, n: int, name: str, dtype: type = int) -> list[Any]:
    """`n` entries, from one number or from that many."""
    entries = [value] * n if isinstance(value, dtype) else list(value) if isinstance(value, Iterable) else None
    if entries is None or len(entries) != n:
        raise ValueError(f"{name} must be one {dtype.__name__} or {n} of them, not {value!r}")
    return entries
