"""Network bodies by name. A body maps (members, rows, *shape) to (members, rows, width) features.

Saved models rebuild their bodies from an ``Architecture``, so a released builder must keep its layers.
"""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from shiftgauge.core.errors import InputError, require_choice
from shiftgauge.training.backbone import backbone
from shiftgauge.training.last_stage import last_stage
from shiftgauge.training.layers import BatchNorm, Dropout, InTurn, Linear, Noise
from shiftgauge.training.paper_networks import cnn, pnu_mlp, vat_mlp, vgg11
from shiftgauge.training.tokens import TokenReader, reads_tokens

Shape = tuple[int, ...]
Body = tuple[nn.Module, int]
OWN = "own"
# The largest augmentations of ``Jitter``: three logarithms of factors, radians, and a share of half the side.
_ZOOM = 0.3
_STRETCH = 0.2
_CONTRAST = 0.3
_ROTATION = 0.25
_SHIFT = 0.12


def mlp(
    shape: Shape,
    hidden: Sequence[int] = (128, 128),
    dropout: float = 0.2,
    slope: float = 0.0,
    batch_norm: bool = False,
) -> Body:
    """Fully connected layers with rectifiers of the given negative ``slope``."""
    widths = [math.prod(shape), *hidden]
    layers: list[nn.Module] = [nn.Flatten(2)]
    for inputs, outputs in pairwise(widths):
        layers.append(Linear(inputs, outputs))
        if batch_norm:
            layers.append(BatchNorm(outputs))
        layers += [nn.LeakyReLU(slope) if slope else nn.ReLU(), Dropout(dropout)]
    return nn.Sequential(*layers), widths[-1]


class Jitter(Noise):
    """A small random zoom, rotation and shift of each image in training, and a random contrast."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        members, rows = x.shape[:2]
        zoom, stretch, rotation, right, down, contrast = torch.rand(6, rows, device=x.device) * 2 - 1
        height = torch.exp(_ZOOM * zoom)
        width = torch.exp(_ZOOM * zoom + _STRETCH * stretch)
        cos, sin = torch.cos(_ROTATION * rotation), torch.sin(_ROTATION * rotation)
        warp = torch.stack([width * cos, -width * sin, _SHIFT * right, height * sin, height * cos, _SHIFT * down], 1)
        with torch.autocast(x.device.type, enabled=False):
            images = x.transpose(0, 1).flatten(1, 2).float()
            grid = functional.affine_grid(warp.view(rows, 2, 3), list(images.shape), align_corners=False)
            images = functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
        images = images * torch.exp(_CONTRAST * contrast).view(rows, 1, 1, 1)
        return images.unflatten(1, (members, -1)).transpose(0, 1)


def small_cnn(shape: Shape, channels: Sequence[int] = (16, 32, 64), width: int = 128) -> Body:
    """A few convolutions for small images of shape (channels, height, width), with augmentation."""
    if len(shape) != 3:
        raise InputError(f"A convolutional network needs rows of shape (channels, height, width), not {shape}.")
    layers: list[nn.Module] = []
    side = min(shape[1:])
    for depth, (inputs, outputs) in enumerate(pairwise([shape[0], *channels])):
        if depth == 0:  # The first layer brings any image down to a side of about 14.
            stride = max(1, side // 14)
            kernel = 2 * stride + 1
        else:
            stride = 2 if side > 4 else 1
            kernel = 3
        layers += [nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)]
        layers += [nn.BatchNorm2d(outputs), nn.ReLU()]
        side = math.ceil(side / stride)
    convolutions = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(4))
    convolutions.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    dense = [Linear(16 * channels[-1], width), BatchNorm(width), nn.ReLU(), Dropout(0.2)]
    return nn.Sequential(Jitter(), InTurn(convolutions), *dense), width


def own(shape: Shape, module: nn.Module) -> Body:
    """A copy of the user's module, whose output is taken as features."""
    copied = copy.deepcopy(module).float().cpu()
    body = InTurn(TokenReader(copied) if reads_tokens(module) else copied).eval()
    try:
        with torch.no_grad():
            return body, body(torch.zeros(1, 2, *shape)).shape[-1]
    except Exception as error:  # The user's own code runs here.
        raise InputError(
            f"The torch module must map float32 rows of shape {shape} to one tensor, but it failed: {error}"
        ) from error


BUILDERS: dict[str, Callable[..., Body]] = {
    "mlp": mlp,
    "small_cnn": small_cnn,
    "backbone": backbone,
    "last_stage": last_stage,
    "pnu_mlp": pnu_mlp,
    "vat_mlp": vat_mlp,
    "cnn": cnn,
    "vgg11": vgg11,
}


@dataclass(frozen=True)
class Architecture:
    """A builder's name with its options, which are plain JSON; or ``OWN`` with the user's module."""

    name: str
    options: dict[str, Any] = field(default_factory=dict)
    module: nn.Module | None = None

    @classmethod
    def of(cls, network: "str | nn.Module | Architecture", shape: Shape) -> "Architecture":
        """What an estimator's ``network`` argument stands for; "auto" goes by the shape of a row."""
        if isinstance(network, Architecture):
            return network
        if isinstance(network, nn.Module):
            return cls(OWN, module=network)
        require_choice("network", network, ["auto", *BUILDERS])
        return cls(("small_cnn" if len(shape) == 3 else "mlp") if network == "auto" else network)

    def shape_taken(self, shape: Shape) -> Shape:
        """A row's shape for this network. Two axes may be a sequence, or an image of one channel."""
        other: Shape
        if len(shape) == 2:
            other = (1, *shape)
        elif len(shape) == 3 and shape[0] == 1:
            other = shape[1:]
        else:
            return shape
        if not self._takes(shape) and self._takes(other):
            return other
        return shape

    def _takes(self, shape: Shape) -> bool:
        try:
            with torch.random.fork_rng([]):
                self.build(shape)
        except InputError:
            return False
        return True

    def build(self, shape: Shape) -> Body:
        """A fresh body for one member, and the width of its features."""
        return own(shape, self.module) if self.module is not None else BUILDERS[self.name](shape, **self.options)


def head(width: int, classes: int, hidden: Sequence[int] = ()) -> nn.Sequential:
    """A head that maps features to class logits. Its first and last layers are always ``Linear``."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise([width, *hidden, classes]):
        layers += [Linear(inputs, outputs), nn.ReLU()]
    return nn.Sequential(*layers[:-1])
