"""A pretrained image encoder as a network's body, made ready for the published SGD recipe."""

import hashlib
from collections import Counter
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from shiftgauge.data.encoders import own_modules
from shiftgauge.data.encoders.towers import ModuleTower, fresh_tower, width_of
from shiftgauge.training.layers import InTurn, Noise, has_statistics

_FILTER_NORM = 1.0


class CropAndFlip(Noise):
    """In training, a random square of each image, mirrored half the time. Otherwise the whole image."""

    def __init__(self, crop: int) -> None:
        super().__init__()
        self.crop = crop

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        rows, channels, _, side = x.shape
        top, left = torch.randint(side - self.crop + 1, (2, rows, 1, 1, 1), device=x.device)
        along = torch.arange(self.crop, device=x.device)
        across = torch.where(torch.rand(rows, 1, 1, 1, device=x.device) < 0.5, along, along.flip(0))
        x = x.gather(2, (top + along[:, None]).expand(rows, channels, self.crop, side))
        return x.gather(3, (left + across).expand(rows, channels, self.crop, self.crop))


class Backbone(nn.Module):
    """Maps square images with values from 0 to 255 to the encoder's features, times ``gain``.

    transformers renames layers between versions, so the state dict names each tensor after a digest of its
    pretrained value instead. A saved model then outlives an upgrade.
    """

    def __init__(self, tower: Any, gain: float) -> None:
        super().__init__()
        self.augment = CropAndFlip(tower.framing.crop)
        self.tower = tower
        self.gain = gain
        self.stable_names: dict[str, str] = {}
        seen: Counter[str] = Counter()
        for name, tensor in self.state_dict().items():
            digest = hashlib.sha256(tensor.numpy().tobytes()).hexdigest()[:16]
            seen[digest] += 1
            self.stable_names[name] = f"{digest}-{seen[digest]}"
        self.register_state_dict_post_hook(_to_stable_names)
        self.register_load_state_dict_pre_hook(_from_stable_names)

    def forward(self, x: Tensor) -> Tensor:
        return self.gain * self.tower(self.augment(x))


def _to_stable_names(module: Backbone, state: dict[str, Tensor], prefix: str, *_: object) -> None:
    for name, stable in module.stable_names.items():
        state[prefix + stable] = state.pop(prefix + name)


def _from_stable_names(module: Backbone, state: dict[str, Tensor], prefix: str, *_: object) -> None:
    for name, stable in module.stable_names.items():
        if prefix + stable in state:
            state[prefix + name] = state.pop(prefix + stable)


def backbone(
    shape: tuple[int, ...], encoder: str, revision: str, gain: float = 1.0, version: int = 1
) -> tuple[nn.Module, int]:
    """The image encoder of this name, revision and version, with its pretrained weights, and its features' width."""
    tower: Any = fresh_tower(encoder, revision, "image", version, bare=True)
    body = Backbone(tower, gain)
    if not revision.startswith(
        own_modules.PREFIX
    ):  # In the user's module, layers that are listed in turn may not run in turn.
        _normalise_filters(tower)
    if not has_statistics(tower) and hasattr(tower.model, "embeddings"):
        # A transformer's first layer has by far the largest gradients, and plain SGD would wreck it.
        tower.model.embeddings.requires_grad_(False)
    if not isinstance(tower, ModuleTower):  # Others may view a tensor in a way that this layout forbids.
        body.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return InTurn(body), width_of(tower)


@torch.no_grad()
def _normalise_filters(module: nn.Module) -> None:
    """Bring each convolution that feeds a batch norm to one scale, without changing what the pair computes.

    Such a filter's effective learning rate is SGD's over its squared norm. Recent checkpoints have filters
    with norms up to 13, which the published rate would hardly move.
    """
    for parent in module.modules():
        for conv, norm in pairwise(parent.children()):
            if isinstance(conv, nn.Conv2d) and conv.bias is None and isinstance(norm, nn.BatchNorm2d):
                factor = min(1.0, _FILTER_NORM / float(conv.weight.flatten(1).norm(dim=1).mean()))
                conv.weight.mul_(factor)
                norm.get_buffer("running_mean").mul_(factor)
                norm.get_buffer("running_var").mul_(factor**2)
