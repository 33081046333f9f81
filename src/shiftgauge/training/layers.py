"""Layers whose inputs, outputs and parameters all lead with a member axis: (members, rows, ...).

A layer is built for one member. ``stack`` joins several into one module that runs them all in a single
batched product, so nothing here or in an objective may assume how many members there are.
"""

import copy
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

Module = TypeVar("Module", bound=nn.Module)


class Linear(nn.Module):
    """An affine map per member. Weights are uniform as in ``nn.Linear``, or normal with a given ``std``."""

    def __init__(self, inputs: int, outputs: int, std: float | None = None) -> None:
        super().__init__()
        weight = torch.empty(1, inputs, outputs)
        bound = 1 / math.sqrt(inputs)
        self.weight = nn.Parameter(weight.uniform_(-bound, bound) if std is None else weight.normal_(0, std))
        self.bias = nn.Parameter(torch.zeros(1, 1, outputs))

    def forward(self, x: Tensor) -> Tensor:
        if torch.compiler.is_compiling():  # The bias then fuses into the next elementwise kernel.
            product = torch.bmm(x, self.weight)
            return product + self.bias.to(product.dtype)
        return torch.baddbmm(self.bias, x, self.weight)


class BatchNorm(nn.BatchNorm1d):
    """Batch normalisation per member. Training leaves the running statistics to ``freeze_statistics``."""

    def forward(self, x: Tensor) -> Tensor:
        members, rows, width = x.shape
        if torch.compiler.is_compiling() and self.training:
            variance, mean = torch.var_mean(x.float(), dim=1, correction=0, keepdim=True)
            gain = self.weight.view(members, 1, width) * torch.rsqrt(variance + self.eps)
            return ((x - mean) * gain + self.bias.view(members, 1, width)).to(x.dtype)
        flat = x.transpose(0, 1).reshape(rows, members * width)
        if self.training and self.momentum is not None:
            flat = functional.batch_norm(flat, None, None, self.weight, self.bias, True, eps=self.eps)
        else:
            flat = super().forward(flat)
        return flat.view(rows, members, width).transpose(0, 1)


class Dropout(nn.Dropout):
    """Dropout with one mask for all members, so that a member's noise is the same in any stack."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.p == 0:
            return x
        keep = torch.rand(x.shape[1:], device=x.device) >= self.p
        return x * (keep / (1 - self.p)).to(x.dtype)


class InTurn(nn.Module):
    """Ordinary modules, which know no member axis, run one after another. Outputs are flattened per row."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.members = nn.ModuleList([module])

    def forward(self, x: Tensor) -> Tensor:
        return torch.stack([member(rows).flatten(1) for member, rows in zip(self.members, x, strict=True)])


def runs_in_turn(module: nn.Module) -> bool:
    """Whether the module holds an ``InTurn``, as it does for convolutions, an encoder or the user's own module."""
    return any(isinstance(layer, InTurn) for layer in module.modules())


class Noise(nn.Module):
    """Base of the layers that perturb their input in training, such as image augmentation."""


def stack(members: Sequence[Module]) -> Module:
    """One module that holds all the members. They share its memory, so training it trains them."""
    if len(members) == 1:
        return members[0]
    joined = copy.deepcopy(members[0])
    _join(joined, members)
    return joined


def _join(joined: nn.Module, members: Sequence[nn.Module]) -> None:
    if isinstance(joined, InTurn):
        joined.members = nn.ModuleList(member.get_submodule("members.0") for member in members)
        return
    for name, tensor in (*joined.named_parameters(recurse=False), *joined.named_buffers(recurse=False)):
        if tensor.ndim > 0:
            tensor.data = torch.cat([getattr(member, name).data for member in members])
            for member, part in zip(members, tensor.data.chunk(len(members)), strict=True):
                getattr(member, name).data = part
    for name, child in joined.named_children():
        _join(child, [member.get_submodule(name) for member in members])


@contextmanager
def noiseless(module: nn.Module) -> Iterator[None]:
    """Turn dropout and augmentation off, and leave batch normalisation as it is."""
    kinds = (nn.Dropout, nn.Dropout1d, nn.Dropout2d, nn.Dropout3d, nn.AlphaDropout, Noise)
    noisy = [layer for layer in module.modules() if isinstance(layer, kinds) and layer.training]
    for layer in noisy:
        layer.eval()
    try:
        yield
    finally:
        for layer in noisy:
            layer.train()


@contextmanager
def batch_statistics(module: nn.Module) -> Iterator[None]:
    """Evaluate in mid-training: without noise, and by each batch's statistics, as no others are set yet."""
    with noiseless(module.train()):
        yield
    module.eval()


def has_statistics(module: nn.Module) -> bool:
    """Whether the module normalises by batch statistics."""
    return any(isinstance(layer, nn.modules.batchnorm._BatchNorm) for layer in module.modules())


def freeze_statistics(module: nn.Module, batches: Iterable[Tensor]) -> None:
    """Set every batch-norm layer's statistics to those of these batches, and leave the module in eval mode."""
    with noiseless(module.train()):
        layers = [layer for layer in module.modules() if isinstance(layer, nn.modules.batchnorm._BatchNorm)]
        momenta = [layer.momentum for layer in layers]
        for layer in layers:
            layer.reset_running_stats()
            layer.momentum = None  # A plain average over the batches.
        with torch.no_grad():
            if layers:
                for batch in batches:
                    module(batch)
        for layer, momentum in zip(layers, momenta, strict=True):
            layer.momentum = momentum
    module.eval()


def reverse_gradient(x: Tensor, strength: Tensor | float) -> Tensor:
    """The gradient reversal layer (Ganin et al. 2016): the identity, with its gradient times -``strength``."""
    return x.detach() - strength * (x - x.detach())
