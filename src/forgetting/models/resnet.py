"""ResNet-18 as the paper uses it for CIFAR: a 3×3 stem and no max-pool."""

from torch import Tensor, nn


def _conv_norm(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.body = nn.Sequential(
            _conv_norm(inputs, outputs, 3, stride),
            nn.ReLU(inplace=True),
            _conv_norm(outputs, outputs, 3),
        )
        self.shortcut = nn.Identity() if stride == 1 else _conv_norm(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x).add_(self.shortcut(x)).relu_()


def resnet18(input_shape: tuple[int, ...], num_classes: int, dropout: float = 0.0) -> nn.Module:
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    return nn.Sequential(
        _conv_norm(input_shape[0], widths[0], 3),
        nn.ReLU(inplace=True),
        *map(Block, widths, widths[1:]),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Dropout(dropout),
        nn.Linear(widths[-1], num_classes),
    )
