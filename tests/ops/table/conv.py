import numpy as np

from ops import references
from ops.table.common import NEEDS_AXES, parameter
from piragua import _C_ops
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


def tap_views(image, kernel, stride, dilation, counts):
    """For each tap, its position and a view of the elements that it meets."""
    for tap in np.ndindex(*kernel):
        steps = zip(tap, stride, dilation, counts, strict=True)
        yield tap, image[(..., *(slice(t * d, t * d + (n - 1) * s + 1, s) for t, s, d, n in steps))]


def transposed(x, weight, bias, stride, dilation, low, size, groups=1):
    """Each element adds its multiple of the filter to the output, of which `size` elements from `low` on are kept."""
    parts, filters = references.split_channels(x, 1, groups), references.split_channels(weight, 0, groups)
    y = np.zeros((len(x), groups, weight.shape[1], *(extent + 8 for extent in size)))
    for tap, met in tap_views(y, weight.shape[2:], stride, dilation, x.shape[2:]):
        met += np.einsum("ngc...,gco->ngo...", parts, filters[(..., *tap)])
    y = y[(..., *(slice(start, start + extent) for start, extent in zip(low, size, strict=True)))]
    return y.reshape(len(x), len(bias), *size) + bias.reshape(-1, *[1] * len(size))


def conv3d(x, weight, bias):
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (0, 0), (1, 1)])
    views = tap_views(padded, weight.shape[2:], (2, 1, 1), (1, 1, 2), (3, 3, 5))
    y = sum(np.einsum("nczyx,oc->nozyx", met, weight[(..., *tap)]) for tap, met in views)
    return y + bias[:, None, None, None]


def filtered(name, function, reference, shape, *parameters, order=1):
    return OpCase(
        name,
        function,
        reference,
        [Input(shape, known_axes=[1]), *map(parameter, parameters)],
        zero_d=NEEDS_AXES,
        empty=[(0, *shape[1:]), *parameters],
        order=order,
    )


BLOCKS = {"kernel_sizes": [2, 3], "strides": [2, 1], "paddings": [1, 0, 0, 2], "dilations": [1, 2]}
BLOCK_TAPS = ((2, 3), (2, 1), (1, 2), (3, 5))


def unfold(x):
    padded = np.pad(x, [(0, 0), (0, 0), (1, 0), (0, 2)])
    return np.stack([met for _, met in tap_views(padded, *BLOCK_TAPS)], 2).reshape(len(x), 18, 15)


def fold(x):
    padded, blocks = np.zeros((len(x), 3, 6, 9)), x.reshape(len(x), 3, 2, 3, 3, 5)
    for (i, j), met in tap_views(padded, *BLOCK_TAPS):
        met += blocks[:, :, i, j]
    return padded[..., 1:, :-2]


ROWS += [
    filtered(
        "depthwise_conv2d with two filters for each channel",
        lambda x, weight: _C_ops.depthwise_conv2d(x, weight, [1, 1], [1, 1], "EXPLICIT", 3, [2, 1], "NCHW"),
        lambda x, weight: references.conv2d(x, weight, dilation=(2, 1), groups=3, **ONE_ALL_ROUND),
        (2, 3, 5, 7),
        (6, 1, 3, 3),
    ),
    filtered(
        "conv3d",
        lambda *tensors: F.conv3d(*tensors, [2, 1, 1], [1, 0, 1], [1, 1, 2]),
        conv3d,
        (2, 3, 5, 4, 5),
        (5, 3, 3, 2, 2),
        (5,),
    ),
    filtered(
        "conv2d_transpose grouped, with output padding",
        lambda *tensors: F.conv2d_transpose(*tensors, [2, 3], [1, 0], [1, 2], [1, 2], 2),
        lambda *arrays: transposed(*arrays, (2, 3), (1, 2), (1, 0), (6, 17), 2),
        (2, 4, 3, 5),
        (4, 3, 3, 2),
        (6,),
        order=2,
    ),
    filtered(
        "depthwise_conv2d_transpose with unit strides",
        lambda x, weight, bias: _C_ops.depthwise_conv2d_transpose(
            x, weight, [1, 1], [1, 0], [1, 0], [], "EXPLICIT", 5, [2, 1], "NCHW", bias
        ),
        lambda *arrays: transposed(*arrays, (1, 1), (2, 1), (1, 0), (6, 6), 5),
        (2, 5, 3, 5),
        (5, 1, 3, 2),
        (5,),
    ),
    filtered(
        "conv3d_transpose whose windows tile two axes",
        lambda *tensors: F.conv3d_transpose(*tensors, 2, [0, 0, 1]),
        lambda *arrays: transposed(*arrays, (2, 2, 2), (1, 1, 1), (0, 0, 1), (6, 7, 8)),
        (2, 3, 3, 3, 5),
        (3, 5, 2, 3, 2),
        (5,),
    ),
    filtered("unfold", lambda x: F.unfold(x, **BLOCKS), unfold, (2, 3, 5, 7)),
    filtered("fold", lambda x: F.fold(x, [5, 7], **BLOCKS), fold, (2, 18, 15)),
]
