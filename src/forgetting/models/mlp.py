"""Dense networks, for vectors."""

import math

from torch import nn


def mlp(input_shape: tuple[int, ...], num_classes: int, dropout: float = 0.0) -> nn.Module:
    """Dropout on the inputs would hide a table's telling column, and look like forgetting."""
    hidden = nn.Flatten(), nn.Linear(math.prod(input_shape), 256), nn.ReLU(inplace=True)
    return nn.Sequential(*hidden, nn.Dropout(dropout), nn.Linear(256, num_classes))


def linear(input_shape: tuple[int, ...], num_classes: int, dropout: float = 0.0) -> nn.Sequential:
    return nn.Sequential(
        nn.Flatten(), nn.Dropout(dropout), nn.Linear(math.prod(input_shape), num_classes)
    )
