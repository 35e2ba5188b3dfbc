"""MobileNetV2 (Sandler et al., 2018)."""

import functools
from collections.abc import Callable
from typing import Any

from piragua import nn
from piragua._typing import Tensor
from piragua.vision.models._utils import published, round_channels, with_weights
from piragua.vision.ops import ConvNormActivation

__all__ = ["MobileNetV2", "mobilenet_v2"]

model_urls = {"mobilenetv2_1.0": published("mobilenet_v2_x1.0", "0340af0a901346c8d46f4529882fb63d")}

# Each stage's expansion, output channels, number of blocks, and first stride.
_STAGES = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]

_conv = functools.partial(ConvNormActivation, activation_layer=nn.ReLU6)


class InvertedResidual(nn.Layer):
    """Widens, filters each channel alone, and narrows. It has a shortcut if the shape stays."""

    def __init__(
        self, inp: int, oup: int, stride: int, expand_ratio: float, norm_layer: Callable[..., nn.Layer] = nn.BatchNorm2D
    ) -> None:
        super().__init__()
        self.stride = stride
        self.use_res_connect = (stride, inp) == (1, oup)
        wide = round(inp * expand_ratio)
        self.conv = nn.Sequential(
            *([] if expand_ratio == 1 else [_conv(inp, wide, 1, norm_layer=norm_layer)]),
            _conv(wide, wide, 3, stride, groups=wide, norm_layer=norm_layer),
            nn.Conv2D(wide, oup, 1, bias_attr=False),
            norm_layer(oup),
        )

    def forward(self, x: Tensor) -> Tensor:
        result = self.conv(x)
        return x + result if self.use_res_connect else result


class MobileNetV2(nn.Layer):
    """`scale` multiplies the channels. With no classes it gives the features, which `with_pool` averages."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.num_classes = num_classes
        self.with_pool = with_pool
        self.last_channel = round_channels(1280 * max(scale, 1))
        channels = round_channels(32 * scale)
        layers: list[nn.Layer] = [_conv(3, channels, 3, 2)]
        for expansion, unscaled, blocks, first_stride in _STAGES:
            for stride in [first_stride] + [1] * (blocks - 1):
                inputs, channels = channels, round_channels(unscaled * scale)
                layers.append(InvertedResidual(inputs, channels, stride, expansion))
        self.features = nn.Sequential(*layers, _conv(channels, self.last_channel, 1))
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.classifier = nn.Sequential(nn.Dropout(0.2), nn.Linear(self.last_channel, num_classes))

    def forward(self, x: Tensor) -> Tensor:
        features = self.features(x)
        if self.with_pool:
            features = self.pool2d_avg(features)
        return self.classifier(features.flatten(1)) if self.num_classes > 0 else features


def mobilenet_v2(pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> MobileNetV2:
    """`pretrained` downloads weights trained on ImageNet."""
    return with_weights(MobileNetV2(scale, **kwargs), pretrained, model_urls, f"mobilenetv2_{float(scale)}")
