"""Running static programs."""

from typing import Any

from numpy import ndarray

from piragua import _core
from piragua._core import Program, Scope, Tensor, Value
from piragua.autograd.ir_backward import gradient_on_demand
from piragua.device import to_place
from piragua.framework.mode import default_main_program
from piragua.framework.program import find_value, notes_of
from piragua.static.feeds import read_feeds
from piragua.static.scope import global_scope
from piragua.utils.nest import as_list


def _read_fetch(program: Program, fetch: Any, index: int) -> Value:
    if isinstance(fetch, Value):
        return fetch
    if not isinstance(fetch, str):
        raise TypeError(f"fetch_list[{index}] must be a Value or a name, not {type(fetch).__name__}")
    value = find_value(program, fetch)
    if value is None:
        value = gradient_on_demand(program, fetch)
    if value is None:
        raise ValueError(f"cannot fetch {fetch!r}: the program has no value of that name")
    return value


def _read_fetches(program: Program, fetch_list: Any) -> list[Value]:
    if type(fetch_list) is list:
        for fetch in fetch_list:
            if type(fetch) is not Value:
                break
        else:
            return fetch_list
    if fetch_list is None:
        return []
    entries = enumerate(as_list(fetch_list))
    return [_read_fetch(program, fetch, index) for index, entry in entries for fetch in as_list(entry)]


def _all_accepted(feed: Any, accepted: dict[str, tuple[Any, Any]]) -> bool:
    """Whether each feed looks like the last good one of its name, so that no check need be repeated."""
    if type(feed) is not dict:
        return False
    for name, fed in feed.items():
        kind = type(fed)
        if (kind is not ndarray and kind is not Tensor) or accepted.get(name) != (fed.shape, fed.dtype):
            return False
    return True


class Executor:
    """Compiles a program at its first run, and reuses the result. Threads may share one.

    Programs run wholly at `place`, by default the current device.
    """

    def __init__(self, place: Any = None) -> None:
        self.place = to_place(place)
        self._engine = _core.Executor(device=self.place._device)

    def run(
        self,
        program: Program | None = None,
        feed: Any = None,
        fetch_list: Any = None,
        feed_var_name: str = "feed",
        fetch_var_name: str = "fetch",
        scope: Scope | None = None,
        return_numpy: bool = True,
        use_program_cache: bool = False,
        use_prune: bool = False,
    ) -> list[Any]:
        """Runs the whole program, and returns the last contents of each Value or name in `fetch_list`.

        `feed_var_name`, `fetch_var_name` and `use_program_cache` concern Paddle's internals and cannot change a
        result: feeds and fetches pass through no variable here, and compiled programs are always kept.
        """
        if program is None:
            program = default_main_program()
        elif not isinstance(program, Program):
            raise TypeError(f"Executor.run takes a Program, not {type(program).__name__}")
        if use_prune:
            raise NotImplementedError("use_prune is not supported; run program.clone(for_test=True) instead")
        if scope is None:
            scope = global_scope()
        notes = notes_of(program)
        if feed is None:
            feed = {}
        elif not _all_accepted(feed, notes.accepted_feeds):
            feed = read_feeds(program, feed)
        fetches = _read_fetches(program, fetch_list)
        for prepare in notes.before_run:
            prepare(scope)
        return self._engine.run(program, feed, fetches, scope, bool(return_numpy))

    def close(self) -> None:
        """Frees the compiled programs."""
        self._engine.clear()
