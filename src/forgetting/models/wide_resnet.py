"""Wide ResNet 28-10 (Zagoruyko and Komodakis 2016)."""

from torch import Tensor, nn


def _conv(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
    return layer


def _activation(channels: int) -> nn.Sequential:
    return nn.Sequential(nn.BatchNorm2d(channels), nn.ReLU(inplace=True))


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, dropout: float) -> None:
        super().__init__()
        self.activation = _activation(inputs)
        self.body = nn.Sequential(
            _conv(inputs, outputs, 3, stride),
            _activation(outputs),
            nn.Dropout(dropout),
            _conv(outputs, outputs, 3),
        )
        self.projection = None if inputs == outputs else _conv(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        activated = self.activation(x)
        return self.body(activated) + (self.projection(activated) if self.projection else x)


def wrn28_10(input_shape: tuple[int, ...], num_classes: int, dropout: float = 0.0) -> nn.Module:
    layers: list[nn.Module] = [_conv(input_shape[0], 16, 3)]
    for inputs, outputs, stride in [(16, 160, 1), (160, 320, 2), (320, 640, 2)]:
        layers.append(Block(inputs, outputs, stride, dropout))
        layers += [Block(outputs, outputs, 1, dropout) for _ in range(3)]
    head = _activation(640), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(640, num_classes)
    return nn.Sequential(*layers, *head)
