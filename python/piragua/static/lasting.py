"""Tensors that outlast a run, as other programs than their own reach them."""

from collections.abc import Callable
from typing import Any

from piragua import _C_ops
from piragua._core import Program, Tensor
from piragua.framework import mode
from piragua.static.inputs import declare_state


def in_current_program(kept: Any) -> Any:
    """A parameter or other persistable value, as the program that is being built can read it."""
    if isinstance(kept, Tensor):
        return kept
    declared = mode.default_main_program().find(kept.name)
    if declared is not None:
        return declared
    return (_C_ops.parameter if kept.is_parameter else declare_state)(kept.name, kept.shape, kept.dtype)


def program_of(build: Callable[[], None]) -> Program:
    """A new program with the ops that `build` calls."""
    program = Program()
    with mode.appending_to(program):
        build()
    return program


def overwrite(target: Any, contents: Any) -> None:
    _C_ops.assign_out_(contents.astype(target.dtype), target)
