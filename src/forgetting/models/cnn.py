"""The paper's network for MNIST."""

from torch import nn

from forgetting.models.conv_pool import ConvPool

SMALLEST = 16  # two layers leave one pixel of this; smaller images are padded to it


def cnn(input_shape: tuple[int, ...], num_classes: int, dropout: float = 0.0) -> nn.Module:
    channels, *sides = input_shape
    below, right = (max(0, SMALLEST - side) for side in sides)
    height, width = (((max(side, SMALLEST) - 4) // 2 - 4) // 2 for side in sides)
    return nn.Sequential(
        *([nn.ZeroPad2d((0, right, 0, below))] if below or right else []),
        ConvPool(channels, 10),
        ConvPool(10, 20),
        # The paper drops channels before the pool and ReLU. Scaling a channel commutes with both.
        *([nn.Dropout2d(dropout)] if dropout else []),
        nn.Flatten(),
        nn.Linear(20 * height * width, 50),
        nn.ReLU(inplace=True),
        *([nn.Dropout(dropout)] if dropout else []),
        nn.Linear(50, num_classes),
    )
