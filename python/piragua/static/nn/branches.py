"""Choosing between functions by the value of a tensor."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

from piragua import _core, tensor
from piragua._core import DataType, Program, Tensor, Value
from piragua.framework.tracing import current_trace, traced, traced_branch
from piragua.utils.nest import assert_same_structure, flatten, pack_sequence_as

Branch = Callable[[], Any]
_INDEX_TYPES = (DataType.UINT8, DataType.INT32, DataType.INT64)
_NUMBER_TYPES = {bool: DataType.BOOL, int: DataType.INT64, float: DataType.FLOAT32}


def _require_callable(function: Any, what: str) -> None:
    if not callable(function):
        raise TypeError(f"{what} must be callable, not {type(function).__name__}")


def _require_predicate(pred: Any, caller: str) -> None:
    if isinstance(pred, bool) and (_core.building() is None or current_trace()):
        return
    if not isinstance(pred, Tensor if _core.building() is None else Value):
        raise TypeError(f"{caller}: a predicate must be a bool tensor, not {type(pred).__name__}")
    if pred.dtype != DataType.BOOL:
        raise TypeError(f"{caller}: a predicate must be bool, not {pred.dtype}")


def _as_value(first: Any, second: Any, is_first: bool) -> Any:
    """One side's result. A Python number becomes a constant like the Value on the other side, or of its own type."""
    model = next((side for side in (first, second) if isinstance(side, Value)), None)
    numbers = [side for side in (first, second) if not isinstance(side, Value)]
    if any(type(number) not in _NUMBER_TYPES for number in numbers) or len({type(number) for number in numbers}) > 1:
        raise TypeError(f"cond: one side gives {type(first).__name__} where the other gives {type(second).__name__}")
    if numbers and is_first:
        warnings.warn("cond: a number that depends on the predicate becomes a tensor", stacklevel=2)

    def converted(side: Any) -> Any:
        if isinstance(side, Value):
            return side
        if model is None:
            return tensor.full([], side, _NUMBER_TYPES[type(side)])
        fits = type(side) is not float or model.is_floating_point() or model.is_complex()
        return tensor.full([1] * model.ndim, side, model.dtype if fits else DataType.FLOAT32)

    return converted(first if is_first else second)


def _is_settled(first: Any, second: Any) -> bool:
    return not isinstance(first, Value) and type(first) is type(second) and (first is second or first == second)


def _build_branch(program: Program, pred: Value, functions: dict[bool, Branch]) -> Any:
    returned: dict[bool, Any] = {}

    def trace(side: bool) -> None:
        returned[side] = functions[side]()

    @functools.cache
    def chosen() -> dict[int, tuple[Any, Any]]:
        """The leaves that depend on the predicate, by position."""
        if (returned[True] is None) != (returned[False] is None):
            raise ValueError("cond: one side returns None and the other does not")
        try:
            assert_same_structure(returned[True], returned[False], check_types=False)
        except ValueError as error:
            raise ValueError(f"cond: both sides must return one structure, but {error}") from None
        pairs = zip(flatten(returned[True]), flatten(returned[False]), strict=True)
        return {index: pair for index, pair in enumerate(pairs) if not _is_settled(*pair)}

    results = program.branch(pred, trace, lambda side: [_as_value(*pair, side) for pair in chosen().values()])
    replacements = dict(zip(chosen(), results, strict=True))
    leaves = [replacements.get(index, leaf) for index, leaf in enumerate(flatten(returned[True]))]
    return pack_sequence_as(returned[True], leaves)


def cond(
    pred: Any,
    true_fn: Branch | None = None,
    false_fn: Branch | None = None,
    name: str | None = None,
    return_names: Any = None,
) -> Any:
    """What `true_fn()` gives if `pred` holds, and otherwise what `false_fn()` gives.

    A static program traces both, and runs only the one that is chosen. They may use and update outer values, and must
    return the same structure, dtypes and ranks. `return_names` only labels the results in Paddle's messages.
    """
    pred = traced(pred)
    _require_predicate(pred, "cond")
    functions: dict[bool, Branch] = {}
    for side, function in ((True, true_fn), (False, false_fn)):
        functions[side] = function if function is not None else lambda: None
        _require_callable(functions[side], f"cond: {'true_fn' if side else 'false_fn'}")
    program = _core.building()
    if current_trace() is not None:
        return traced_branch(pred, functions[True], functions[False])
    return functions[bool(pred)]() if program is None else _build_branch(program, pred, functions)


def _first_that_holds(pairs: list[tuple[Any, Branch]], default: Branch) -> Any:
    # Halving keeps the nesting shallow, however many pairs there are.
    if not pairs:
        return default()
    if len(pairs) == 1:
        return cond(pairs[0][0], pairs[0][1], default)
    early, late = pairs[: len(pairs) // 2], pairs[len(pairs) // 2 :]
    is_early = functools.reduce(lambda a, b: a | b, (pred for pred, _ in early))
    return cond(is_early, lambda: _first_that_holds(early[:-1], early[-1][1]), lambda: _first_that_holds(late, default))


def case(pred_fn_pairs: Any, default: Branch | None = None, name: str | None = None) -> Any:
    """Calls the function of the first predicate that holds, or `default`. Without one, the last pair is the default."""
    if not isinstance(pred_fn_pairs, list | tuple):
        raise TypeError(f"case: pred_fn_pairs must be a list or a tuple, not {type(pred_fn_pairs).__name__}")
    for pair in pred_fn_pairs:
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise TypeError("case: each item of pred_fn_pairs must be a tuple of a predicate and a function")
        _require_predicate(pair[0], "case")
        _require_callable(pair[1], "case: the second item of a pair")
    pairs = list(pred_fn_pairs)
    if default is None:
        if not pairs:
            raise ValueError("case: there is no pair and no default")
        default = pairs.pop()[1]
    _require_callable(default, "case: default")
    return _first_that_holds(pairs, default)


def switch_case(branch_index: Any, branch_fns: Any, default: Branch | None = None, name: str | None = None) -> Any:
    """Calls the function whose key is `branch_index`, or `default`. Without one, the largest key's is the default.

    `branch_fns` is a dict, a list of (key, function) pairs, or a list of functions that are numbered from 0.
    """
    if not isinstance(branch_index, Tensor | Value) or branch_index.dtype not in _INDEX_TYPES:
        raise TypeError("switch_case: branch_index must be a uint8, int32 or int64 tensor")
    if not isinstance(branch_fns, list | tuple | dict):
        raise TypeError(f"switch_case: branch_fns must be a list, a tuple or a dict, not {type(branch_fns).__name__}")
    pairs = list(branch_fns.items() if isinstance(branch_fns, dict) else branch_fns)
    if all(callable(item) for item in pairs):
        pairs = list(enumerate(pairs))
    functions: dict[int, Branch] = {}
    for pair in pairs:
        if not isinstance(pair, tuple) or len(pair) != 2 or not isinstance(pair[0], int):
            raise TypeError("switch_case: each item of branch_fns must be a tuple of an int and a function")
        if pair[0] in functions:
            raise ValueError(f"switch_case: the key {pair[0]} stands twice")
        _require_callable(pair[1], f"switch_case: the function of key {pair[0]}")
        functions[pair[0]] = pair[1]
    index = branch_index.astype(DataType.INT64)
    return case([(index == key, functions[key]) for key in sorted(functions)], default)
