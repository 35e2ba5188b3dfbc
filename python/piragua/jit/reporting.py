"""What `set_verbosity` and `set_code_level` show."""

import sys
from collections.abc import Callable


class Channel:
    level = 0
    also_to_stdout = False

    def set(self, level: int | None, also_to_stdout: bool) -> None:
        if not isinstance(level, int | None):
            raise TypeError(f"a level is an integer, not {type(level).__name__}")
        self.level, self.also_to_stdout = level or 0, also_to_stdout

    def report(self, level: int, text: Callable[[], str]) -> None:
        for stream in (sys.stderr, sys.stdout)[: 1 + self.also_to_stdout] if self.level >= level else ():
            print(text(), file=stream)


traces, code = Channel(), Channel()
