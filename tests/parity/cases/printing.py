import numpy as np

from parity.harness import case, normal

ARRAYS = {
    "scalar": np.array(1.5, "float32"),
    "whole_floats": np.array([1, 20, -3], "float32"),
    "fractions": normal(2, 3),
    "doubles": normal(3, dtype="float64") * 1000,
    "halves": np.array([0.1, 2], "float16"),
    "special": np.array([np.nan, np.inf, -np.inf, 1e-9, 1e12], "float32"),
    "integers": np.array([[1, -200], [30, 4]], "int64"),
    "booleans": np.array([True, False]),
    "complex": np.array([1 + 2j, -0.5j], "complex64"),
    "three_axes": np.arange(12, dtype="int32").reshape(2, 2, 3),
    "long_row": np.arange(40, dtype="int64"),
    "abridged": np.arange(2000, dtype="int64").reshape(40, 50),
    "empty": np.zeros((0, 3), "float32"),
}


@case("eager", variants=ARRAYS)
def tensor(paddle, array):
    return [str(paddle.to_tensor(array)), repr(paddle.to_tensor(array))]


@case("eager")
def tensor_that_needs_a_gradient(paddle):
    return str(paddle.to_tensor([0.25], stop_gradient=False))


@case("eager")
def bfloat16(paddle):
    return str(paddle.to_tensor([1.0, -2.5]).astype("bfloat16"))


@case("eager")
def dtypes_and_formats(paddle):
    return [str(paddle.float32), str(paddle.int64), str(paddle.CPUPlace()), f"{paddle.to_tensor(1.23456):.2f}"]
