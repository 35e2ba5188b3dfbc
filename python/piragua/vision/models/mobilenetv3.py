"""MobileNetV3 (Howard et al., 2019)."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from piragua import nn
from piragua._typing import Tensor
from piragua.vision.models._utils import published, round_channels, with_weights
from piragua.vision.ops import ConvNormActivation

__all__ = ["MobileNetV3Large", "MobileNetV3Small", "mobilenet_v3_large", "mobilenet_v3_small"]

model_urls = {
    "mobilenet_v3_small_x1.0": published("mobilenet_v3_small_x1.0", "34fe0e7c1f8b00b2b056ad6788d0590c"),
    "mobilenet_v3_large_x1.0": published("mobilenet_v3_large_x1.0", "118db5792b4e183b925d8e8e334db3df"),
}


class _Block(NamedTuple):
    kernel: int
    wide: int
    outputs: int
    stride: int
    activation: type[nn.Layer]
    excites: bool


_SMALL = [
    _Block(3, 16, 16, 2, nn.ReLU, True),
    _Block(3, 72, 24, 2, nn.ReLU, False),
    _Block(3, 88, 24, 1, nn.ReLU, False),
    _Block(5, 96, 40, 2, nn.Hardswish, True),
    *[_Block(5, 240, 40, 1, nn.Hardswish, True)] * 2,
    _Block(5, 120, 48, 1, nn.Hardswish, True),
    _Block(5, 144, 48, 1, nn.Hardswish, True),
    _Block(5, 288, 96, 2, nn.Hardswish, True),
    *[_Block(5, 576, 96, 1, nn.Hardswish, True)] * 2,
]
_LARGE = [
    _Block(3, 16, 16, 1, nn.ReLU, False),
    _Block(3, 64, 24, 2, nn.ReLU, False),
    _Block(3, 72, 24, 1, nn.ReLU, False),
    _Block(5, 72, 40, 2, nn.ReLU, True),
    *[_Block(5, 120, 40, 1, nn.ReLU, True)] * 2,
    _Block(3, 240, 80, 2, nn.Hardswish, False),
    _Block(3, 200, 80, 1, nn.Hardswish, False),
    *[_Block(3, 184, 80, 1, nn.Hardswish, False)] * 2,
    _Block(3, 480, 112, 1, nn.Hardswish, True),
    _Block(3, 672, 112, 1, nn.Hardswish, True),
    _Block(5, 672, 160, 2, nn.Hardswish, True),
    *[_Block(5, 960, 160, 1, nn.Hardswish, True)] * 2,
]

_conv = functools.partial(
    ConvNormActivation,
    norm_layer=functools.partial(nn.BatchNorm2D, epsilon=0.001, momentum=0.99),
    activation_layer=nn.Hardswish,
)


class SqueezeExcitation(nn.Layer):
    """Scales each channel by a gate that is computed from the means of all channels."""

    def __init__(
        self,
        input_channels: int,
        squeeze_channels: int,
        activation: type[nn.Layer] = nn.ReLU,
        scale_activation: type[nn.Layer] = nn.Sigmoid,
    ) -> None:
        super().__init__()
        self.avgpool = nn.AdaptiveAvgPool2D(1)
        self.fc1 = nn.Conv2D(input_channels, squeeze_channels, 1)
        self.fc2 = nn.Conv2D(squeeze_channels, input_channels, 1)
        self.activation, self.scale_activation = activation(), scale_activation()

    def forward(self, input: Tensor) -> Tensor:
        return input * self.scale_activation(self.fc2(self.activation(self.fc1(self.avgpool(input)))))


class InvertedResidual(nn.Layer):
    """Widens, filters each channel alone, gates, and narrows. It has a shortcut if the shape stays."""

    def __init__(self, inputs: int, block: _Block) -> None:
        super().__init__()
        kernel, wide, outputs, stride, activation, self.use_se = block
        self.expand = wide != inputs
        self.use_res_connect = (stride, inputs) == (1, outputs)
        if self.expand:
            self.expand_conv = _conv(inputs, wide, 1, activation_layer=activation)
        self.bottleneck_conv = _conv(wide, wide, kernel, stride, groups=wide, activation_layer=activation)
        if self.use_se:
            self.mid_se = SqueezeExcitation(wide, round_channels(wide // 4), scale_activation=nn.Hardsigmoid)
        self.linear_conv = _conv(wide, outputs, 1, activation_layer=None)

    def forward(self, x: Tensor) -> Tensor:
        wide = self.bottleneck_conv(self.expand_conv(x) if self.expand else x)
        result = self.linear_conv(self.mid_se(wide) if self.use_se else wide)
        return x + result if self.use_res_connect else result


class MobileNetV3(nn.Layer):
    """`scale` multiplies the channels. With no classes it gives the features, which `with_pool` averages."""

    def __init__(self, plan: Sequence[_Block], hidden: int, scale: float, num_classes: int, with_pool: bool) -> None:
        super().__init__()
        self.scale = scale
        self.num_classes = num_classes
        self.with_pool = with_pool
        self.last_channel = round_channels(hidden * scale)
        channels = round_channels(16 * scale)
        self.conv = _conv(3, channels, 3, 2)
        blocks = []
        for block in plan:
            inputs, channels = channels, round_channels(block.outputs * scale)
            scaled = block._replace(wide=round_channels(block.wide * scale), outputs=channels)
            blocks.append(InvertedResidual(inputs, scaled))
        self.blocks = nn.Sequential(*blocks)
        self.lastconv_out_channels = 6 * channels
        self.lastconv = _conv(channels, self.lastconv_out_channels, 1)
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            widening = [nn.Linear(6 * channels, self.last_channel), nn.Hardswish(), nn.Dropout(0.2)]
            self.classifier = nn.Sequential(*widening, nn.Linear(self.last_channel, num_classes))

    def forward(self, x: Tensor) -> Tensor:
        features = self.lastconv(self.blocks(self.conv(x)))
        if self.with_pool:
            features = self.avgpool(features)
        return self.classifier(features.flatten(1)) if self.num_classes > 0 else features


class MobileNetV3Small(MobileNetV3):
    """Of 11 blocks."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(_SMALL, 1024, scale, num_classes, with_pool)


class MobileNetV3Large(MobileNetV3):
    """Of 15 blocks."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(_LARGE, 1280, scale, num_classes, with_pool)


def mobilenet_v3_small(pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> MobileNetV3Small:
    """`pretrained` downloads weights trained on ImageNet."""
    return with_weights(
        MobileNetV3Small(scale, **kwargs), pretrained, model_urls, f"mobilenet_v3_small_x{float(scale)}"
    )


def mobilenet_v3_large(pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> MobileNetV3Large:
    """`pretrained` downloads weights trained on ImageNet."""
    return with_weights(
        MobileNetV3Large(scale, **kwargs), pretrained, model_urls, f"mobilenet_v3_large_x{float(scale)}"
    )
