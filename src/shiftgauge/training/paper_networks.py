"""The networks of Lee et al. 2019, appendix B.3, as bodies: each method adds the last layer as its head.

``narrowing`` divides the channels of every convolution. At 1 a network is the paper's.
"""

import math
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import nn

from shiftgauge.core.errors import InputError
from shiftgauge.training.layers import BatchNorm, InTurn, Linear

_WIDTH = 512
_SLOPE = 0.1
_SIDE = 32


def pnu_mlp(shape: tuple[int, ...]) -> tuple[nn.Module, int]:
    """Four layers of 512 rectifiers (B.3.1)."""
    return _dense(shape, lambda: [nn.ReLU()]), _WIDTH


def vat_mlp(shape: tuple[int, ...]) -> tuple[nn.Module, int]:
    """Four layers of 512 batch-normalised leaky rectifiers (B.3.2)."""
    return _dense(shape, lambda: [BatchNorm(_WIDTH), nn.LeakyReLU(_SLOPE)]), _WIDTH


def cnn(shape: tuple[int, ...], narrowing: int = 1) -> tuple[nn.Module, int]:
    """Nine batch-normalised convolutions (B.3.3). The paper gives no dropout rate; this is VAT's 0.5."""

    def convolution(inputs: int, outputs: int, kernel: int = 3, padding: int = 1) -> list[nn.Module]:
        layer = nn.Conv2d(inputs, outputs, kernel, padding=padding, bias=False)
        return [layer, nn.BatchNorm2d(outputs), nn.LeakyReLU(_SLOPE)]

    layers: list[nn.Module] = []
    small, medium, large = (channels // narrowing for channels in (128, 256, 512))
    for inputs, width in pairwise([_channels(shape), small, medium]):
        layers += [*convolution(inputs, width), *convolution(width, width), *convolution(width, width)]
        layers += [nn.MaxPool2d(2), nn.Dropout(0.5)]
    layers += [*convolution(medium, large, 3, 0), *convolution(large, medium, 1, 0), *convolution(medium, small, 1, 0)]
    return _on_images(shape, [*layers, nn.AvgPool2d(2)]), small * 3 * 3


def vgg11(shape: tuple[int, ...], narrowing: int = 1) -> tuple[nn.Module, int]:
    """VGG11's eight convolutions (Simonyan and Zisserman 2015), batch-normalised as is usual at 32 x 32."""
    layers: list[nn.Module] = []
    inputs = _channels(shape)
    for stage in ([64], [128], [256, 256], [512, 512], [512, 512]):
        for outputs in (channels // narrowing for channels in stage):
            layers += [
                nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
                nn.BatchNorm2d(outputs),
                nn.ReLU(),
            ]
            inputs = outputs
        layers.append(nn.MaxPool2d(2))
    return _on_images(shape, layers), inputs


def dcgan(shape: tuple[int, ...], narrowing: int = 1) -> tuple[nn.Module, int]:
    """DCGAN's discriminator (Radford et al. 2015) without batch norm, which a gradient penalty rules out."""
    layers: list[nn.Module] = []
    widths = [channels // narrowing for channels in (64, 128, 256)]
    for inputs, outputs in pairwise([_channels(shape), *widths]):
        layers += [nn.Conv2d(inputs, outputs, 4, stride=2, padding=1), nn.LeakyReLU(0.2)]
    return _on_images(shape, layers), widths[-1] * 4 * 4


def _dense(shape: tuple[int, ...], activation: Callable[[], list[nn.Module]]) -> nn.Module:
    layers: list[nn.Module] = [nn.Flatten(2)]
    for inputs in (math.prod(shape), _WIDTH, _WIDTH, _WIDTH):
        layers += [Linear(inputs, _WIDTH), *activation()]
    return nn.Sequential(*layers)


def _channels(shape: tuple[int, ...]) -> int:
    if len(shape) != 3:
        raise InputError(f"A convolutional network needs rows of shape (channels, height, width), not {shape}.")
    return shape[0]


def _on_images(shape: tuple[int, ...], layers: list[nn.Module]) -> nn.Module:
    resize = [] if tuple(shape[1:]) == (_SIDE, _SIDE) else [nn.Upsample((_SIDE, _SIDE), mode="bilinear")]
    return InTurn(nn.Sequential(*resize, *layers).to(memory_format=torch.channels_last))  # type: ignore[call-overload]
