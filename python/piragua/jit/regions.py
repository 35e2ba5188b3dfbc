"""Traces Python code as a branch or a loop of the program, and carries through it whatever the code changes."""

import collections
import contextlib
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from piragua import _core
from piragua._core import DataType, Program, Tensor, Value
from piragua.autograd.grad_mode import set_grad_enabled
from piragua.framework.tracing import refuse
from piragua.jit.lists import Grown, as_grown, grown_in
from piragua.jit.merging import Conflict, Fixed, Leaf, as_value, filled, holds_arrays, leaves, widened
from piragua.jit.places import SPOILED, UNSET, Contents, Place, Variable
from piragua.jit.source import is_users
from piragua.jit.storage import marked_stop_gradient, needs_gradient
from piragua.jit.trace import Trace
from piragua.jit.values import is_number, notes
from piragua.jit.watching import ATOMS

RAISES_HERE = "the function raises an exception here"
_MOST_NESTING = 60
_MOST_ATTEMPTS = 40
_CONDITION = Leaf(DataType.BOOL, (), True)
_OPAQUE = (*ATOMS, Tensor, Value, Program, ModuleType, type, Grown)


class Raised(BaseException):
    """A side of a branch has come to a `raise`."""


class Escaped(BaseException):
    """Carries an exception out of a region, and past the user's handlers."""


class _Again(BaseException):
    """The region must be traced again, now that more is known of what it changes."""


class _Elements(Place):
    """A NumPy array, which must stay as it is."""

    def __init__(self, array: Any) -> None:
        self._array, self.name, self.key = array, "a NumPy array", (id(array), None)

    def get(self) -> bytes:
        return bytes(self._array.tobytes())

    def set(self, value: Any) -> None:
        pass


def _local_places(trace: Trace, roots: Iterable[Any]) -> Iterator[Place]:
    """The variables, containers and objects that the trace has made, and that the roots lead to."""
    pending, seen = list(roots), set()
    while pending:
        item = pending.pop()
        if isinstance(item, _OPAQUE) or id(item) in seen or trace.watcher.is_outside(item):
            continue
        seen.add(id(item))
        if isinstance(item, FunctionType):
            cells = zip(item.__code__.co_freevars, item.__closure__ or (), strict=True)
            for name, cell in cells if is_users(item) else ():
                if id(cell) not in seen:
                    seen.add(id(cell))
                    yield (variable := Variable(cell, name, trace.spoiled))
                    pending.append(variable.original)
        elif isinstance(item, list | dict | set | collections.deque):
            yield Contents(item)
            pending += item.values() if isinstance(item, dict) else item
        elif isinstance(item, np.ndarray):
            yield _Elements(item)
        elif isinstance(item, tuple):
            pending += item
        else:
            pending.append(item.__self__ if isinstance(item, MethodType) else getattr(item, "__dict__", None))


def _title_of(name: str) -> str:
    return "the returned value" if name == "_jit_result" else name if " " in name else f"`{name}`"


class _Region:
    def __init__(self, trace: Trace, functions: Iterable[Any], unread: tuple[str, ...]) -> None:
        if trace.depth >= _MOST_NESTING:
            refuse(f"control flow on tensors is nested more than {_MOST_NESTING} deep")
        self.trace, self.unread = trace, unread
        self.places: list[Place] = []
        self.before: list[Any] = []
        self._keys: set[Any] = set()
        # Only the function's own variables are unread, and not those of the same names in a function that it calls.
        self._own = {id(cell) for each in functions for cell in getattr(each, "__closure__", None) or ()}
        self._doubtful = dict(trace.storage.doubtful)
        self._records = _core.is_grad_enabled()
        self._first_write = len(trace.storage.written)
        self._add(self.outer_places())
        self._add(_local_places(trace, [*functions, *(place.get() for place in trace.written.values())]))

    def outer_places(self) -> list[Place]:
        outer = {**self.trace.written, **self.trace.gradient_places}
        return [place for key, place in outer.items() if key not in self._keys]

    def _add(self, places: Iterable[Place]) -> None:
        for place in places:
            if place.key not in self._keys:
                self._keys.add(place.key)
                self.places.append(place)
                self.before.append(place.get())

    def is_unread(self, place: Place) -> bool:
        return isinstance(place, Variable) and place.name in self.unread and id(place.cell) in self._own

    def put(self, values: Iterable[Any]) -> None:
        for place, value in zip(self.places, values, strict=True):
            place.set(value)

    def run(self, body: Callable[[], Any]) -> tuple[Any, list[Any]]:
        """What `body` returns, and what the places hold afterwards."""
        self.trace.depth += 1
        try:
            with set_grad_enabled(self._records):
                result = body()
            if self.outer_places():
                raise _Again
            return result, [place.get() for place in self.places]
        except Exception as error:
            # A handler outside the region would run whichever way the tensors decide.
            raise Escaped from error
        finally:
            self.trace.depth -= 1

    def require_steady_lists(self, after: list[Any], grow: Callable[[int, list[Any]], None]) -> None:
        """`grow` is told of each list that must become an array."""
        changed = [
            (index, later)
            for index, (place, first, later) in enumerate(zip(self.places, self.before, after, strict=True))
            if isinstance(place, Contents) and type(place.container) is list and not grown_in(first)
            if len(later) > len(first) or grown_in(later)
        ]
        for index, later in changed:
            grow(index, later)
        if changed:
            raise _Again

    def spoil(self, place: Place, problem: str) -> Fixed:
        """That is no fault, unless the variable is read."""
        reason = f"{_title_of(place.name)} is {problem}, depending on a tensor"
        if not isinstance(place, Variable) or place.key in self.trace.written:
            refuse(reason)
        self.trace.conflicts[place.name] = reason
        return Fixed(SPOILED)

    def attempt(self, build: Callable[[Callable[[int, list[Any]], None]], Any]) -> Any:
        for _ in range(_MOST_ATTEMPTS):
            growing: dict[int, list[Any]] = {}
            try:
                # A tensor that passes through unchanged keeps its history, even under no_grad.
                with set_grad_enabled(True):
                    return build(growing.__setitem__)
            except _Again:
                self.trace.storage.doubtful = dict(self._doubtful)
                found = self.outer_places()
                for place in found:
                    place.undo()
                self.put(self.before)
                self._add(found)
                for index, later in growing.items():
                    self.before[index] = as_grown(self.before[index], later)
        refuse("the types of the variables in this control flow do not settle")

    def written_outer_values(self) -> list[Value]:
        return list({id(each): each for each in self.trace.storage.written[self._first_write :]}.values())

    def note_results(self, results: list[Value], *sides: list[Any]) -> None:
        for result, *sources in zip(results, *sides, strict=True):
            tensors = [self.trace.lift(each) for each in sources if isinstance(each, Tensor | Value)]
            if tensors := [each for each in tensors if not is_number(each)]:
                self.trace.storage.note_merge(result, tensors)

    def restart_histories(self) -> None:
        for value in self.written_outer_values():
            own = notes(value)
            if not (own.has_recorded_write or own.lost_history or own.is_leaf):
                # The program takes all that a region updates to need a gradient, even under no_grad.
                marked_stop_gradient.__set__(value, True)
            # Those that were made inside the region are out of reach by now.
            with contextlib.suppress(ValueError):
                if needs_gradient(value) and not value.is_dense_tensor_array_type():
                    self.trace.storage.restart_history(value)


def _pairs(forms: list[Any], items: list[Any]) -> list[tuple[Any, Any]]:
    return [pair for form, item in zip(forms, items, strict=True) for pair in leaves(form, item)]


def _is_unchanged(first: Any, later: Any) -> bool:
    try:
        return widened(form := Fixed(first), later) is form
    except Conflict:
        return False


class _Branch(_Region):
    def __init__(self, trace: Trace, sides: tuple[Callable[[], Any], ...], unread: tuple[str, ...], roots: Any) -> None:
        super().__init__(trace, (*sides, *roots), unread)
        self._sides = sides
        # One for each place, and a last one for what the sides return.
        self._forms: list[Any] = []

    def _form(self, place: Place, first: Any, second: Any, has_raised: bool) -> Any:
        if first is not second and self.is_unread(place):
            return Fixed(SPOILED)
        try:
            form = widened(Fixed(first), second)
            if (first is UNSET) != (second is UNSET) and not has_raised and not isinstance(place, Variable):
                raise Conflict("set or unset")
            if (first is UNSET) != (second is UNSET) and holds_arrays(form):
                raise Conflict("unset or a list of unknown length")
        except Conflict as conflict:
            return self.spoil(place, str(conflict))
        if (first is UNSET) != (second is UNSET):
            self.trace.partly_set[place.key] = place
        return form

    def _settle(self, states: dict[bool, list[Any]]) -> None:
        if not states:
            raise Raised
        has_raised = len(states) == 1
        if has_raised:
            # That side ends the run, so it needs stand-ins only for what the other has changed.
            ((side, made),) = states.items()
            pairs = zip([*self.before, None], made, strict=True)
            states[not side] = [later if _is_unchanged(first, later) else UNSET for first, later in pairs]
        *pairs_of_places, (first, second) = zip(states[True], states[False], strict=True)
        forms = [self._form(place, *pair, has_raised) for place, pair in zip(self.places, pairs_of_places, strict=True)]
        try:
            self._forms = [*forms, widened(Fixed(first), second)]
        except Conflict as conflict:
            refuse(f"an expression is {conflict}, depending on a tensor")

    def build(self, condition: Value, grow: Any) -> Any:
        trace, doubtful = self.trace, dict(self.trace.storage.doubtful)
        states: dict[bool, list[Any]] = {}

        def trace_side(side: bool) -> None:
            self.put(self.before)
            earlier, trace.storage.doubtful = trace.storage.doubtful, dict(doubtful)
            try:
                result, after = self.run(self._sides[not side])
                self.require_steady_lists(after, grow)
                states[side] = [*after, result]
            except Raised:
                _core.emit_failure(trace.program, RAISES_HERE)
            trace.storage.doubtful.update(earlier)
            if not side:
                self._settle(states)

        def results_of(side: bool) -> list[Value]:
            return [as_value(leaf, item) for leaf, item in _pairs(self._forms, states[side])]

        results = trace.program.branch(condition, trace_side, results_of)
        self.note_results(results, *([item for _, item in _pairs(self._forms, state)] for state in states.values()))
        take = iter(results).__next__
        *values, result = [filled(form, take) for form in self._forms]
        self.put(values)
        self.restart_histories()
        return result


def branch(
    trace: Trace, condition: Value, sides: tuple[Callable[[], Any], ...], unread: tuple[str, ...] = (), roots: Any = ()
) -> Any:
    """Gives what the side that is taken returns. `unread` names variables that nothing reads afterwards."""
    region = _Branch(trace, sides, unread, roots)
    return region.attempt(lambda grow: region.build(condition, grow))


class _Loop(_Region):
    def __init__(self, trace: Trace, roots: Iterable[Any], unread: tuple[str, ...]) -> None:
        super().__init__(trace, roots, unread)
        self._forms: dict[int, Any] = {}
        self._has_seen_writes = False

    def _widen(self, index: int, form: Any, later: Any) -> Any:
        place, is_new = self.places[index], self.before[index] is UNSET
        # Where a trip may leave a variable unset, it keeps what an earlier trip gave it.
        if is_new and self.is_unread(place) and place.key not in self.trace.partly_set:
            return form
        if is_new and later is not UNSET:
            self.trace.partly_set[place.key] = place
        try:
            wider = widened(form, later, is_loop=True)
            if is_new and wider is not form and (holds_arrays(wider) or not isinstance(place, Variable)):
                raise Conflict("set or unset")
        except Conflict as conflict:
            return self.spoil(place, str(conflict))
        return wider

    def _require_settled(self, forms: list[Any], after: list[Any]) -> None:
        wider = {index: self._widen(index, *pair) for index, pair in enumerate(zip(forms, after, strict=True))}
        changed = {index: form for index, form in wider.items() if form is not forms[index]}
        self._forms.update(changed)
        # A view that the body read before it wrote the base is out of date from the second trip on.
        has_written = any(notes(each).has_views for each in self.written_outer_values())
        is_first_write, self._has_seen_writes = has_written and not self._has_seen_writes, has_written
        if changed or is_first_write:
            raise _Again

    def build(self, condition: Value, trip: Callable[[], Any], grow: Any) -> None:
        forms = [self._forms.get(index) or Fixed(first) for index, first in enumerate(self.before)]
        initial = _pairs(forms, self.before)
        last: list[Any] = []

        def trace_body(arguments: list[Value]) -> tuple[Value, list[Value]]:
            self.note_results(arguments, [item for _, item in initial])
            take = iter(arguments).__next__
            self.put([filled(form, take) for form in forms])
            try:
                goes_on, after = self.run(trip)
            except Raised:
                refuse("a loop that depends on tensors raises an exception on every trip")
            self.require_steady_lists(after, grow)
            self._require_settled(forms, after)
            following = _pairs(forms, after)
            last[:] = [item for _, item in following]
            return as_value(_CONDITION, goes_on), [as_value(leaf, item) for leaf, item in following]

        values = [as_value(leaf, item, forgets_sizes=True) for leaf, item in initial]
        results = self.trace.program.while_loop(condition, values, trace_body, None)
        self.note_results(results, [item for _, item in initial], last)
        take = iter(results).__next__
        self.put([filled(form, take) for form in forms])
        self.restart_histories()


def loop(trace: Trace, condition: Any, trip: Callable[[], Any], roots: Iterable[Any], unread: tuple[str, ...]) -> None:
    """`trip` runs the body and returns the next condition. The functions in `roots` lead to what it may change."""
    region, first = _Loop(trace, list(roots), unread), as_value(_CONDITION, condition)
    region.attempt(lambda grow: region.build(first, trip, grow))


@contextlib.contextmanager
def explicit_loop(trace: Trace) -> Iterator[None]:
    """For `static.nn.while_loop`, which carries only what it is given."""
    region = _Region(trace, (), ())
    trace.depth += 1
    try:
        yield
    finally:
        trace.depth -= 1
    if region.outer_places() or any(
        place.get() is not first
        for place, first in zip(region.places, region.before, strict=True)
        if not isinstance(place, Contents | _Elements)
    ):
        refuse("an attribute or a gradient is set inside static.nn.while_loop")
    region.restart_histories()
