"""The expected texts are what Paddle 3.3.1 prints."""

import numpy as np
import pytest

import piragua as paddle

NAN, INF = float("nan"), float("inf")


def contents(tensor):
    """What follows the first line, without the margin and the closing bracket."""
    return "\n".join(line[7:] for line in str(tensor)[:-1].split("\n")[1:])


@pytest.fixture
def restore_options():
    yield
    paddle.set_printoptions(8, 1000, 3, False, 80)


def test_whole_form():
    x = paddle.to_tensor([[1.0, 2.5]], stop_gradient=False)
    header = "Tensor(shape=[1, 2], dtype=float32, place=Place(cpu), stop_gradient=False,"
    assert str(x) == repr(x) == header + "\n       [[1.        , 2.50000000]])"


@pytest.mark.parametrize(
    ("data", "dtype", "expected"),
    [
        (1.5, "float32", "1.50000000"),
        (3, "int64", "3"),
        ([1.5, -20.25, 1e-10, 300.0], "float32", "[ 1.50000000 , -20.25000000,  0.00000000 ,  300.       ]"),
        ([[1, 200], [-3, 4]], "int32", "[[ 1 , 200],\n [-3 ,  4 ]]"),
        ([1, 2, 3, -400, 5, 6, 7], "int64", "[1, 2, 3, -400, 5, 6, 7]"),
        ([True, False], "bool", "[True , False]"),
        ([1 + 2j, -3.5 - 1j], "complex64", "[ (1.00000000+2.00000000j), (-3.50000000-1.00000000j)]"),
        ([1.0, 2.5, NAN, INF], "float64", "[1.        , 2.50000000, nan       , inf.      ]"),
        ([0.0, -0.0, 1.0, 10.0], "float32", "[0. , -0., 1. , 10.]"),
        ([0.1, 2], "float16", "[0.09997559, 2.        ]"),
        ([0.1, 2], "bfloat16", "[0.10009766, 2.        ]"),
        (np.zeros([0, 3]), "float32", "[]"),
        (np.zeros([2, 0]), "float32", "[[],\n []]"),
        (np.arange(4).reshape(2, 1, 2), "int64", "[[[0, 1]],\n\n [[2, 3]]]"),
        (np.arange(2000), "float32", "[0.   , 1.   , 2.   , ..., 1997., 1998., 1999.]"),
    ],
)
def test_contents(data, dtype, expected):
    assert contents(paddle.to_tensor(data, dtype=dtype)) == expected


def test_long_rows_wrap():
    assert contents(paddle.arange(20)).split("\n") == [
        "[0 , 1 , 2 , 3 , 4 , 5 , 6 , 7 , 8 , 9 , 10, 11, 12, 13, 14, 15, 16, 17,",
        " 18, 19]",
    ]


def test_options(restore_options):
    paddle.set_printoptions(precision=2, threshold=5, edgeitems=1)
    assert contents(paddle.to_tensor([1.5, 100.123456])) == "[1.50  , 100.12]"
    assert contents(paddle.arange(12).reshape([4, 3])) == "[[0 , ..., 2 ],\n ...,\n [9 , ..., 11]]"
    paddle.set_printoptions(sci_mode=True)
    assert contents(paddle.to_tensor([1.5, 100.0])) == "[1.50e+00, 1.00e+02]"


def test_a_scalar_formats_as_its_number():
    x = paddle.to_tensor(1.5)
    assert f"{x} {x:.3f}" == "1.5 1.500"


def test_a_parameter_says_that_it_is_one():
    assert str(paddle.nn.Linear(1, 1).bias).startswith("Parameter containing:\nTensor(shape=[1], dtype=float32")


def test_value(static_mode):
    x = paddle.static.data("x", [None, 2])
    assert repr(x) == "Value(define_op_name=pd_op.data, index=0, dtype=tensor<-1x2xf32>, stop_gradient=True)"


def test_layers():
    nn = paddle.nn
    model = nn.Sequential(
        nn.Conv2D(2, 4, 3, stride=2, padding=1), nn.Sequential(nn.BatchNorm2D(4), nn.Hardtanh()), nn.Linear(2, 3)
    )
    assert repr(model).split("\n") == [
        "Sequential(",
        "  (0): Conv2D(2, 4, kernel_size=[3, 3], stride=[2, 2], padding=1, data_format=NCHW)",
        "  (1): Sequential(",
        "    (0): BatchNorm2D(num_features=4, momentum=0.9, epsilon=1e-05)",
        "    (1): Hardtanh(min=-1.0, max=1.0)",
        "  )",
        "  (2): Linear(in_features=2, out_features=3, dtype=float32)",
        ")",
    ]
