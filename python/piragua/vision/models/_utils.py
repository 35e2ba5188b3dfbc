"""What the models share."""

from collections.abc import Mapping
from typing import TypeVar

import piragua
from piragua import nn
from piragua.utils import download

Model = TypeVar("Model", bound=nn.Layer)
Published = Mapping[str, tuple[str, str]]


def published(file: str, md5sum: str) -> tuple[str, str]:
    """Where Paddle keeps a model's weights, and their checksum."""
    return f"https://paddle-hapi.bj.bcebos.com/models/{file}.pdparams", md5sum


def with_weights(model: Model, pretrained: bool, model_urls: Published, name: str) -> Model:
    if pretrained:
        if name not in model_urls:
            raise AssertionError(f"there are no pretrained weights for {name}, only for {', '.join(model_urls)}")
        model.set_state_dict(piragua.load(download.get_weights_path_from_url(*model_urls[name])))
    return model


def round_channels(channels: float) -> int:
    """The nearest multiple of 8, or the next one if that would lose more than a tenth."""
    nearest = max(int(channels + 4) // 8 * 8, 8)
    return nearest if nearest >= 0.9 * channels else nearest + 8
