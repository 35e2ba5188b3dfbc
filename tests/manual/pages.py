"""Takes the manual apart into blocks of code and prose."""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_FENCED = re.compile(
    r"^(?: *<!-- not run: (?P<reason>.+?) -->\n+)? *```(?P<language>.*)\n(?P<code>(?:.*\n)*?) *```$", re.MULTILINE
)


class Block(NamedTuple):
    page: Path
    line: int
    language: str
    code: str
    # From `<!-- not run: REASON -->` before the block.
    reason_not_to_run: str | None

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def blocks_of(page):
    text = page.read_text(encoding="utf-8")
    for found in _FENCED.finditer(text):
        line = text.count("\n", 0, found.start("code")) + 1
        yield Block(page, line, found["language"].strip(), textwrap.dedent(found["code"]), found["reason"])


def prose_of(page):
    return _FENCED.sub("", page.read_text(encoding="utf-8"))


def spans_of(page):
    """What stands between single backticks."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose_of(page))]


BLOCKS = [block for page in PAGES for block in blocks_of(page)]
