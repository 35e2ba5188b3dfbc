"""LeNet (LeCun et al., 1998)."""

from piragua import nn
from piragua._typing import Tensor

__all__ = ["LeNet"]


class LeNet(nn.Layer):
    """For gray images of 28 by 28. With no classes it gives the feature maps."""

    def __init__(self, num_classes: int = 10) -> None:
        super().__init__()
        self.num_classes = num_classes
        convolutions = nn.Conv2D(1, 6, 3, padding=1), nn.Conv2D(6, 16, 5)
        self.features = nn.Sequential(*(part for conv in convolutions for part in (conv, nn.ReLU(), nn.MaxPool2D(2))))
        if num_classes > 0:
            self.fc = nn.Sequential(nn.Linear(16 * 5 * 5, 120), nn.Linear(120, 84), nn.Linear(84, num_classes))

    def forward(self, inputs: Tensor) -> Tensor:
        features = self.features(inputs)
        return self.fc(features.flatten(1)) if self.num_classes > 0 else features
