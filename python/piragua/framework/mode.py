"""Eager or static mode, and the programs that static mode builds."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

from piragua import _core
from piragua._core import Program
from piragua.device import set_device
from piragua.framework.tracing import current_trace, refuse_in_trace

_main = Program()
_startup = Program()


def in_dynamic_mode() -> bool:
    """Whether ops run at once."""
    return _core.building() is None


def in_pir_mode() -> bool:
    """Whether ops are appended to a program."""
    return _core.building() is not None


def in_dynamic_or_pir_mode() -> bool:
    """Always true: Paddle's third mode, the legacy static graph, does not exist here."""
    return True


def use_pir_api() -> bool:
    """Always true: there is one IR."""
    return True


def enable_static() -> None:
    """From now on ops are appended to the default main program."""
    refuse_in_trace("it switches to static mode")
    _core.set_building(_main)


def disable_static(place: Any = None) -> None:
    """From now on ops run at once. A place becomes the current device."""
    if place is not None:
        set_device(place)
    _core.set_building(None)


def require_static_mode(function: str) -> None:
    if in_dynamic_mode():
        raise AssertionError(f"{function} works in static mode only; call paddle.enable_static() first")


def follows_eager_rules() -> bool:
    """In eager mode, and in a function that `jit.to_static` is tracing."""
    return in_dynamic_mode() or current_trace() is not None


def require_dynamic_mode(function: str) -> None:
    if not follows_eager_rules():
        raise AssertionError(f"{function} works in eager mode only; call paddle.disable_static() first")


def dygraph_only(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a function refuse to run in static mode."""

    @functools.wraps(function)
    def checking(*args: Any, **kwargs: Any) -> Any:
        require_dynamic_mode(function.__name__)
        return function(*args, **kwargs)

    return checking


@contextlib.contextmanager
def name_scope(prefix: str | None = None) -> Iterator[None]:
    """Paddle labels the ops inside the `with` block for its viewers. Ops here carry their source lines instead."""
    if in_pir_mode() and not prefix:
        raise AssertionError("name_scope needs a prefix")
    yield


def default_main_program() -> Program:
    """The program that ops are appended to in static mode."""
    return _main


def default_startup_program() -> Program:
    """The program that gives parameters and optimizer state their first values."""
    return _startup


def _require_program(program: object, argument: str) -> None:
    if not isinstance(program, Program):
        raise TypeError(f"{argument} must be a Program, not {type(program).__name__}")


def switch_main_program(program: Program) -> Program:
    """Replaces the default main program and returns the old one."""
    global _main
    _require_program(program, "main_program")
    if program is not _main:
        refuse_in_trace("it switches to another program")
    previous, _main = _main, program
    if not follows_eager_rules():
        _core.set_building(program)
    return previous


def switch_startup_program(program: Program) -> Program:
    """Replaces the default startup program and returns the old one."""
    global _startup
    _require_program(program, "startup_program")
    previous, _startup = _startup, program
    return previous


@contextlib.contextmanager
def program_guard(main_program: Program, startup_program: Program | None = None) -> Iterator[None]:
    """Makes these the default programs inside the `with` block."""
    with contextlib.ExitStack() as restore:
        restore.callback(switch_main_program, switch_main_program(main_program))
        if startup_program is not None:
            restore.callback(switch_startup_program, switch_startup_program(startup_program))
        yield


@contextlib.contextmanager
def mode_guard(static: bool) -> Iterator[None]:
    """Static or eager mode inside the `with` block."""
    refuse_in_trace("it switches between eager and static mode")
    was_static = in_pir_mode()
    _core.set_building(_main if static else None)
    try:
        yield
    finally:
        _core.set_building(_main if was_static else None)


@contextlib.contextmanager
def appending_to(program: Program, role: str | None = None) -> Iterator[None]:
    """Sends ops to `program` whatever the mode, stamped with `role` if one is given."""
    previous_role = program.role
    with program_guard(program), mode_guard(static=True):
        program.role = role or previous_role
        try:
            yield
        finally:
            program.role = previous_role


@contextlib.contextmanager
def in_startup_program(program: Program | None = None) -> Iterator[None]:
    """Sends ops to `program`, or to the default startup program."""
    with appending_to(_startup if program is None else program):
        yield
