"""A ResNet of nine layers, which learns CIFAR-10 in 24 epochs."""

from torch import Tensor, nn

LOGIT_SCALE = 1 / 8  # lets the last layer bear the high learning rate


def _unit(inputs: int, outputs: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    pool = [nn.MaxPool2d(2, ceil_mode=True)] if outputs == 2 * inputs else []
    return nn.Sequential(convolution, *pool, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class ResidualPair(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(_unit(width, width), _unit(width, width))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x)


class Head(nn.Module):
    def __init__(self, width: int, num_classes: int, dropout: float) -> None:
        super().__init__()
        self.dense = nn.Sequential(nn.Dropout(dropout), nn.Linear(width, num_classes, bias=False))

    def forward(self, x: Tensor) -> Tensor:
        return self.dense(x.amax(dim=(2, 3))) * LOGIT_SCALE


def resnet9(input_shape: tuple[int, ...], num_classes: int, dropout: float = 0.0) -> nn.Module:
    return nn.Sequential(
        _unit(input_shape[0], 64),
        _unit(64, 128),
        ResidualPair(128),
        _unit(128, 256),
        _unit(256, 512),
        ResidualPair(512),
        Head(512, num_classes, dropout),
    )
