"""The domain discriminator of the adversarial methods."""

import math

from torch import nn

from shiftgauge.training.layers import Dropout, Linear


def discriminator(inputs: int, width: int, outputs: int) -> nn.Module:
    """inputs -> width -> width -> outputs, with rectifiers, dropout 0.5 and weights N(0, 2 / fan-in)."""
    return nn.Sequential(
        Linear(inputs, width, math.sqrt(2 / inputs)),
        nn.ReLU(),
        Dropout(0.5),
        Linear(width, width, math.sqrt(2 / width)),
        nn.ReLU(),
        Dropout(0.5),
        Linear(width, outputs, math.sqrt(2 / width)),
    )
