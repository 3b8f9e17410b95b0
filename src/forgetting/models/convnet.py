"""A small batch-norm network that makes colour images practical on a CPU."""

from torch import nn

WIDTHS = (24, 48, 96, 96)


def convnet(input_shape: tuple[int, ...], num_classes: int, dropout: float = 0.0) -> nn.Module:
    channels, side = input_shape[0], min(input_shape[1:])
    layers: list[nn.Module] = []
    for index, width in enumerate(WIDTHS):
        layers.append(nn.Conv2d(channels, width, 3, padding=1, bias=False))
        if index < 3 and side >= 4:  # pooling first leaves batch norm a quarter of the work
            layers.append(nn.MaxPool2d(2))
            side //= 2
        layers += [nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
        channels = width
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(dropout)
    return nn.Sequential(*layers, *head, nn.Linear(channels, num_classes))
