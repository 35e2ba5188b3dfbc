"""Text for people. Names come from the model's file, so none reaches a terminal or a drawing unescaped."""

import sys
from collections.abc import Iterable, Sequence

from piragua._core import DataType


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def tell(message: str) -> None:
    print("piragua: " + "\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def shape_text(shape: Iterable[int]) -> str:
    return f"[{', '.join('?' if size < 0 else str(size) for size in shape)}]"


def type_text(dtype: DataType, shape: Iterable[int]) -> str:
    return dtype.name.lower() + shape_text(shape)


def bytes_text(count: int) -> str:
    return f"{count / 2**20:.1f} MiB" if count >= 2**20 else f"{count / 2**10:.1f} KiB"


def print_table(heading: str, rows: Sequence[Sequence[str]], numbers: int = 0) -> None:
    """The first `numbers` columns are aligned to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    print(heading)
    for row in cells:
        padded = ((str.rjust if i < numbers else str.ljust)(cell, widths[i]) for i, cell in enumerate(row))
        print(("  " + "  ".join(padded)).rstrip())
