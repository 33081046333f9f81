"""The built-in convolutional networks, layer by layer. The graph has no axis for members."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import nn

from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import torch_turn
from shiftgauge.core.types import Array
from shiftgauge.methods.predictors import Net
from shiftgauge.storage.model.export.graph import Tensor
from shiftgauge.training.layers import InTurn, Linear, Noise


def net_scores(net: Net, X: Tensor) -> Tensor:
    """A network's scores for flat rows."""
    with torch_turn(), torch.no_grad():
        for layer in _layers(net.module):
            X = _on_images(layer, X, net.shape) if isinstance(layer, InTurn) else _on_rows(layer, X)
    return X


def _layers(module: nn.Module) -> Iterator[nn.Module]:
    """The layers that do something outside training."""
    if isinstance(module, nn.Sequential):
        for child in module:
            yield from _layers(child)
    elif not isinstance(module, nn.Dropout | Noise):
        yield module


def _on_rows(layer: nn.Module, X: Tensor) -> Tensor:
    match layer:
        case Linear():
            return X @ _array(layer.weight[0]) + _array(layer.bias[0, 0])
        case nn.BatchNorm1d() | nn.BatchNorm2d():
            parts = layer.weight, layer.bias, layer.running_mean, layer.running_var
            return X.op("BatchNormalization", *map(_array, parts), epsilon=layer.eps)
        case nn.ReLU():
            return X.op("Relu")
        case nn.LeakyReLU():
            return X.op("LeakyRelu", alpha=layer.negative_slope)
    raise InputError(f"Cannot export a network with a {type(layer).__name__} layer. Serve it with predict.")


def _on_images(body: InTurn, X: Tensor, shape: tuple[int, ...]) -> Tensor:
    X = X.op("Reshape", [0, *shape])
    image = next(body.parameters()).new_zeros(1, *shape)  # Goes along, to tell each layer's sizes.
    for layer in _layers(body.members[0]):
        before, image = image, layer(image)
        match layer:
            case nn.Conv2d():
                weights = [_array(each) for each in (layer.weight, layer.bias) if each is not None]
                X = X.op("Conv", *weights, strides=layer.stride, pads=layer.padding * 2)
            case nn.MaxPool2d() | nn.AvgPool2d():
                kind = "MaxPool" if isinstance(layer, nn.MaxPool2d) else "AveragePool"
                X = X.op(kind, kernel_shape=[layer.kernel_size] * 2, strides=[layer.stride] * 2)
            case nn.Upsample():
                unused = np.empty(0, np.float32)
                X = X.op("Resize", unused, unused, [*image.shape[2:]], mode="linear", axes=[2, 3])
            case nn.AdaptiveAvgPool2d():  # ONNX has no pooling whose windows differ in size.
                pixels = torch.eye(before[0, 0].numel()).view(-1, *before.shape[2:])
                X = X.op("Reshape", [0, 0, len(pixels)]) @ _array(layer(pixels).flatten(1))
                X = X.op("Reshape", [0, *image.shape[1:]])
            case _:
                X = _on_rows(layer, X)
    return X.op("Flatten")


def _array(tensor: Any) -> Array:
    return np.ascontiguousarray(tensor.detach().float().cpu().numpy())
