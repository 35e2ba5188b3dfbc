"""The argument checks that model code borrows. As in Paddle, they check only in static mode."""

from collections.abc import Container
from typing import Any

from piragua import _core
from piragua._core import Value
from piragua._missing import missing_name_hook
from piragua.framework.dtype import numpy_dtype
from piragua.framework.mode import in_pir_mode

__all__ = ["check_dtype", "check_shape", "check_type", "check_variable_and_dtype", "convert_dtype"]
__getattr__ = missing_name_hook(__name__)


def convert_dtype(dtype: Any) -> str:
    """NumPy's name for a dtype; "uint16" for bfloat16."""
    return numpy_dtype(_core.to_dtype(dtype)).name


def check_type(input: Any, input_name: str, expected_type: Any, op_name: str, extra_message: str = "") -> None:
    if in_pir_mode() and not isinstance(input, expected_type):
        raise TypeError(f"{op_name}: {input_name} must be {expected_type}, not {type(input)}. {extra_message}".strip())


def check_dtype(
    input_dtype: Any, input_name: str, expected_dtype: Container[str], op_name: str, extra_message: str = ""
) -> None:
    if in_pir_mode() and (name := convert_dtype(input_dtype)) not in expected_dtype:
        raise TypeError(
            f"{op_name}: {input_name} must hold one of {expected_dtype}, not {name}. {extra_message}".strip()
        )


def check_variable_and_dtype(
    input: Any, input_name: str, expected_dtype: Container[str], op_name: str, extra_message: str = ""
) -> None:
    if in_pir_mode():
        check_type(input, input_name, Value, op_name, extra_message)
        check_dtype(input.dtype, input_name, expected_dtype, op_name, extra_message)


def check_shape(
    shape: Any,
    op_name: str,
    expected_shape_type: Any = (list, tuple, Value),
    expected_element_type: Any = (int, Value),
    expected_tensor_dtype: Container[str] | None = ("int32", "int64"),
) -> None:
    check_type(shape, "shape", expected_shape_type, op_name)
    is_list = isinstance(shape, list | tuple)
    for part in shape if is_list else [shape]:
        if is_list and expected_element_type is not None:
            check_type(part, "an entry of shape", expected_element_type, op_name)
        if isinstance(part, Value) and expected_tensor_dtype is not None:
            check_dtype(part.dtype, "shape", expected_tensor_dtype, op_name)
