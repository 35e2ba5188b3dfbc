"""MobileNet (Howard et al., 2017)."""

from typing import Any

from piragua import nn
from piragua._typing import Tensor
from piragua.vision.models._utils import published, with_weights
from piragua.vision.ops import ConvNormActivation

__all__ = ["MobileNetV1", "mobilenet_v1"]

model_urls = {"mobilenetv1_1.0": published("mobilenetv1_1.0", "3033ab1975b1670bef51545feb65fc45")}

# Each block's name, output channels and stride.
_BLOCKS = [
    ("conv2_1", 64, 1),
    ("conv2_2", 128, 2),
    ("conv3_1", 128, 1),
    ("conv3_2", 256, 2),
    ("conv4_1", 256, 1),
    ("conv4_2", 512, 2),
    *((f"conv5_{number}", 512, 1) for number in range(1, 6)),
    ("conv5_6", 1024, 2),
    ("conv6", 1024, 1),
]


class DepthwiseSeparable(nn.Layer):
    """Filters each channel alone, and then mixes the channels."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self._depthwise_conv = ConvNormActivation(inputs, inputs, 3, stride, groups=inputs)
        self._pointwise_conv = ConvNormActivation(inputs, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self._pointwise_conv(self._depthwise_conv(x))


class MobileNetV1(nn.Layer):
    """`scale` multiplies the channels. With no classes it gives the features, which `with_pool` averages."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.scale = scale
        self.num_classes = num_classes
        self.with_pool = with_pool
        channels = int(32 * scale)
        self.conv1 = ConvNormActivation(3, channels, 3, 2)
        self.dwsl = []
        for name, unscaled, stride in _BLOCKS:
            inputs, channels = channels, int(unscaled * scale)
            self.dwsl.append(self.add_sublayer(name, DepthwiseSeparable(inputs, channels, stride)))
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.fc = nn.Linear(channels, num_classes)

    def forward(self, x: Tensor) -> Tensor:
        features = self.conv1(x)
        for block in self.dwsl:
            features = block(features)
        if self.with_pool:
            features = self.pool2d_avg(features)
        return self.fc(features.flatten(1)) if self.num_classes > 0 else features


def mobilenet_v1(pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> MobileNetV1:
    """`pretrained` downloads weights trained on ImageNet."""
    return with_weights(MobileNetV1(scale, **kwargs), pretrained, model_urls, f"mobilenetv1_{float(scale)}")
