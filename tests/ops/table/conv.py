from ops import references
from ops.table.common import NEEDS_AXES, parameter
from piragua.nn import functional as F
from piragua.testing import Input, OpCase


def row(title, channels, weight, geometry, has_bias=False, **attributes):
    """`geometry` is what the reference needs to match the `attributes` of conv2d."""
    layout = attributes.get("data_format", "NCHW")
    axes, back = ["NCHW".index(letter) for letter in layout], [layout.index(letter) for letter in "NCHW"]
    shape = tuple((2, channels, 7, 9)[axis] for axis in axes)

    def reference(x, weight, bias=None):
        y = references.conv2d(x.transpose(back), weight, groups=attributes.get("groups", 1), **geometry)
        return (y if bias is None else y + bias[:, None, None]).transpose(axes)

    inputs = [Input(shape, known_axes=[layout.index("C")]), parameter(weight), *[parameter(weight[:1])] * has_bias]
    return OpCase(
        f"conv2d {title}",
        lambda *tensors: F.conv2d(*tensors, **attributes),
        reference,
        inputs,
        zero_d=NEEDS_AXES,
        empty=[(0, *shape[1:]), *(spec.shape for spec in inputs[1:])],
    )


ONE_ALL_ROUND = {"padding": [(1, 1), (1, 1)]}

ROWS = [
    row("plain", 3, (5, 3, 3, 3), {}),
    row("padded, with a bias", 3, (5, 3, 3, 3), ONE_ALL_ROUND, has_bias=True, padding=1),
    row("pointwise", 5, (19, 5, 1, 1), {}),
    row(
        "strided", 3, (5, 3, 3, 2), {"stride": (2, 3), "padding": [(0, 1), (2, 0)]}, stride=[2, 3], padding=[0, 1, 2, 0]
    ),
    row("dilated", 3, (5, 3, 2, 3), {"dilation": (3, 2), "padding": [(1, 1), (2, 2)]}, dilation=[3, 2], padding=[1, 2]),
    row("grouped", 6, (9, 2, 3, 3), {}, groups=3),
    row("depthwise", 5, (5, 1, 3, 3), ONE_ALL_ROUND, groups=5, padding=1),
    row("same", 3, (5, 3, 2, 4), {"stride": (2, 2), "padding": [(0, 1), (1, 2)]}, stride=2, padding="SAME"),
    row("valid", 1, (3, 1, 5, 5), {}, padding="VALID"),
    row("channels last", 3, (5, 3, 3, 3), ONE_ALL_ROUND, has_bias=True, padding=1, data_format="NHWC"),
]
