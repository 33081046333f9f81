"""A trained network as an ordinary torch module, which has no axis for members and takes unscaled rows."""

import copy
from collections import OrderedDict

import torch
from torch import Tensor, nn

from shiftgauge.methods.predictors import Predictor
from shiftgauge.methods.scaling import CLIP, Scaler
from shiftgauge.training.layers import BatchNorm, InTurn, Linear, Noise


class Scale(nn.Module):
    """A ``Scaler`` in torch, so that gradients reach the rows. Rows that were ``sparse`` come with their zeros."""

    def __init__(self, scaler: Scaler | None, shape: tuple[int, ...], sparse: bool) -> None:
        super().__init__()
        self.shape, self.sparse, self.scales = shape, sparse, scaler is not None
        for name, array in (vars(scaler) if scaler else {}).items():
            self.register_buffer(name, None if array is None else torch.tensor(array))

    def forward(self, x: Tensor) -> Tensor:
        x, part = x.flatten(1).float(), self._buffers
        if self.scales:
            x = torch.where(self.get_buffer("rooted"), x.sign() * (x.abs() + 1e-30).sqrt(), x)
            x = ((x - self.get_buffer("centre")) * self.get_buffer("gain")).nan_to_num(0.0)
            x = _unit(x) if self.sparse else x.clamp(-CLIP, CLIP)
            if part["basis"] is not None:
                x = _unit(x @ part["basis"] - self.get_buffer("origin"))
        return x.reshape(len(x), *self.shape)


def _unit(x: Tensor) -> Tensor:
    return x / (x.square().mean(1, keepdim=True).sqrt() + 1e-12)


def as_module(trained: nn.Module, predictor: Predictor, shape: tuple[int, ...], sparse: bool) -> nn.Sequential:
    """A copy with the parts ``scale``, ``body``, ``flatten`` and ``head``, which gives the predictor's logits."""
    body, head = map(_plain, copy.deepcopy(trained).children())
    last = [layer for layer in head.modules() if isinstance(layer, nn.Linear)][-1]
    last.bias.data += torch.tensor(predictor.offset)
    parts = OrderedDict(scale=Scale(predictor.scaler, shape, sparse), body=body, flatten=nn.Flatten(), head=head)
    return nn.Sequential(parts).eval()


def _plain(layer: nn.Module) -> nn.Module:
    """One member's layer as torch's own."""
    match layer:
        case InTurn():
            return layer.members[0]
        case nn.Sequential():
            parts = [
                nn.Sequential(_plain(each), nn.Flatten()) if isinstance(each, InTurn) else _plain(each)
                for each in layer
            ]
            return parts[0] if len(parts) == 1 else nn.Sequential(*parts)
        case Linear():
            inputs, outputs = layer.weight.shape[1:]
            linear = nn.Linear(inputs, outputs, device="meta")
            linear.weight, linear.bias = nn.Parameter(layer.weight[0].T.contiguous()), nn.Parameter(layer.bias[0, 0])
            return linear
        case BatchNorm():
            norm = nn.BatchNorm1d(layer.num_features)
            norm.load_state_dict(layer.state_dict())
            return norm
        case nn.Flatten():
            return nn.Flatten()
        case nn.Dropout():
            return nn.Dropout(layer.p)
        case Noise():
            return nn.Identity()
    return layer
