"""ResNet (He et al., 2015), with grouped convolutions (ResNeXt) or wider ones."""

from collections.abc import Callable
from typing import Any

from piragua import nn
from piragua._typing import Tensor
from piragua.vision.models._utils import published, with_weights

__all__ = [
    "ResNet",
    "resnet18",
    "resnet34",
    "resnet50",
    "resnet101",
    "resnet152",
    "resnext50_32x4d",
    "resnext50_64x4d",
    "resnext101_32x4d",
    "resnext101_64x4d",
    "resnext152_32x4d",
    "resnext152_64x4d",
    "wide_resnet50_2",
    "wide_resnet101_2",
]

_CHECKSUMS = {
    "resnet18": "cf548f46534aa3560945be4b95cd11c4",
    "resnet34": "8d2275cf8706028345f78ac0e1d31969",
    "resnet50": "ca6f485ee1ab0492d38f323885b0ad80",
    "resnet101": "02f35f034ca3858e1e54d4036443c92d",
    "resnet152": "7ad16a2f1e7333859ff986138630fd7a",
    "resnext50_32x4d": "dc47483169be7d6f018fcbb7baf8775d",
    "resnext50_64x4d": "063d4b483e12b06388529450ad7576db",
    "resnext101_32x4d": "967b090039f9de2c8d06fe994fb9095f",
    "resnext101_64x4d": "98e04e7ca616a066699230d769d03008",
    "resnext152_32x4d": "18ff0beee21f2efc99c4b31786107121",
    "resnext152_64x4d": "77c4af00ca42c405fa7f841841959379",
    "wide_resnet50_2": "0282f804d73debdab289bd9fea3fa6dc",
    "wide_resnet101_2": "d4360a2d23657f059216f5d5a1a9ac93",
}
model_urls = {name: published(name, checksum) for name, checksum in _CHECKSUMS.items()}

_BLOCKS_OF_STAGES = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}


def _conv(inputs: int, outputs: int, size: int, stride: int = 1, dilation: int = 1, groups: int = 1) -> nn.Conv2D:
    return nn.Conv2D(inputs, outputs, size, stride, size // 2 * dilation, dilation, groups, bias_attr=False)


class BasicBlock(nn.Layer):
    """Two 3x3 convolutions beside a shortcut. `groups` and `base_width` shape only a bottleneck."""

    expansion = 1

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Layer | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: Callable[..., nn.Layer] | None = None,
    ) -> None:
        super().__init__()
        if dilation > 1:
            raise NotImplementedError("a BasicBlock cannot be dilated; use a BottleneckBlock")
        norm = norm_layer or nn.BatchNorm2D
        self.conv1, self.bn1 = _conv(inplanes, planes, 3, stride), norm(planes)
        self.relu = nn.ReLU()
        self.conv2, self.bn2 = _conv(planes, planes, 3), norm(planes)
        self.downsample = downsample
        self.stride = stride

    def forward(self, x: Tensor) -> Tensor:
        residual = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))
        return self.relu(residual + (x if self.downsample is None else self.downsample(x)))


class BottleneckBlock(nn.Layer):
    """A 3x3 convolution between a narrowing and a widening one, beside a shortcut."""

    expansion = 4

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Layer | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: Callable[..., nn.Layer] | None = None,
    ) -> None:
        super().__init__()
        norm = norm_layer or nn.BatchNorm2D
        inner, outputs = planes * base_width // 64 * groups, planes * self.expansion
        self.conv1, self.bn1 = _conv(inplanes, inner, 1), norm(inner)
        self.conv2, self.bn2 = _conv(inner, inner, 3, stride, dilation, groups), norm(inner)
        self.conv3, self.bn3 = _conv(inner, outputs, 1), norm(outputs)
        self.relu = nn.ReLU()
        self.downsample = downsample
        self.stride = stride

    def forward(self, x: Tensor) -> Tensor:
        narrow = self.relu(self.bn1(self.conv1(x)))
        residual = self.bn3(self.conv3(self.relu(self.bn2(self.conv2(narrow)))))
        return self.relu(residual + (x if self.downsample is None else self.downsample(x)))


class ResNet(nn.Layer):
    """A stem and four stages of blocks. With no classes it gives the features, which `with_pool` averages."""

    def __init__(
        self,
        block: type[BasicBlock] | type[BottleneckBlock],
        depth: int = 50,
        width: int = 64,
        num_classes: int = 1000,
        with_pool: bool = True,
        groups: int = 1,
    ) -> None:
        super().__init__()
        if depth not in _BLOCKS_OF_STAGES:
            raise KeyError(f"the depth of a ResNet is one of {list(_BLOCKS_OF_STAGES)}, not {depth}")
        self.groups = groups
        self.base_width = width
        self.num_classes = num_classes
        self.with_pool = with_pool
        self.inplanes = 64
        self.conv1, self.bn1 = _conv(3, self.inplanes, 7, 2), nn.BatchNorm2D(self.inplanes)
        self.relu = nn.ReLU()
        self.maxpool = nn.MaxPool2D(3, 2, 1)
        for stage, blocks in enumerate(_BLOCKS_OF_STAGES[depth]):
            self.add_sublayer(f"layer{stage + 1}", self._make_layer(block, 64 << stage, blocks, 2 if stage else 1))
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D((1, 1))
        if num_classes > 0:
            self.fc = nn.Linear(self.inplanes, num_classes)

    def _make_layer(self, block: Any, planes: int, blocks: int, stride: int = 1) -> nn.Sequential:
        inputs, outputs = self.inplanes, planes * block.expansion
        self.inplanes = outputs
        keeps_shape = stride == 1 and inputs == outputs
        shortcut = None if keeps_shape else nn.Sequential(_conv(inputs, outputs, 1, stride), nn.BatchNorm2D(outputs))
        steps = [(inputs, planes, stride, shortcut)] + [(outputs, planes, 1, None)] * (blocks - 1)
        return nn.Sequential(*(block(*step, self.groups, self.base_width) for step in steps))

    def forward(self, x: Tensor) -> Tensor:
        stem = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        features = self.layer4(self.layer3(self.layer2(self.layer1(stem))))
        if self.with_pool:
            features = self.avgpool(features)
        return self.fc(features.flatten(1)) if self.num_classes > 0 else features


def _variant(name: str, depth: int, **fixed: Any) -> Callable[..., ResNet]:
    def build(pretrained: bool = False, **kwargs: Any) -> ResNet:
        model = ResNet(BasicBlock if depth < 50 else BottleneckBlock, depth, **kwargs, **fixed)
        return with_weights(model, pretrained, model_urls, name)

    build.__name__ = build.__qualname__ = name
    build.__doc__ = f"A ResNet of {depth} layers; `pretrained` downloads weights trained on ImageNet."
    return build


resnet18 = _variant("resnet18", 18)
resnet34 = _variant("resnet34", 34)
resnet50 = _variant("resnet50", 50)
resnet101 = _variant("resnet101", 101)
resnet152 = _variant("resnet152", 152)
resnext50_32x4d = _variant("resnext50_32x4d", 50, groups=32, width=4)
resnext50_64x4d = _variant("resnext50_64x4d", 50, groups=64, width=4)
resnext101_32x4d = _variant("resnext101_32x4d", 101, groups=32, width=4)
resnext101_64x4d = _variant("resnext101_64x4d", 101, groups=64, width=4)
resnext152_32x4d = _variant("resnext152_32x4d", 152, groups=32, width=4)
resnext152_64x4d = _variant("resnext152_64x4d", 152, groups=64, width=4)
wide_resnet50_2 = _variant("wide_resnet50_2", 50, width=128)
wide_resnet101_2 = _variant("wide_resnet101_2", 101, width=128)
