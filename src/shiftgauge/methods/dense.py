"""A trained network of fully connected layers, which predicts with NumPy alone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array, Matrix

# The architectures that have only such layers, each with its rectifiers' slope below zero unless an option sets it.
DENSE_SLOPES = {"mlp": 0.0, "pnu_mlp": 0.0, "vat_mlp": 0.1}
# What batch normalisation adds to a variance.
_EPSILON = 1e-5


class Layer(NamedTuple):
    """``z = row @ weight + bias``, and then ``max(z, slope * z)``. The last layer has no slope, and gives ``z``."""

    weight: Array
    bias: Array
    slope: float | None


@dataclass(frozen=True, eq=False)
class Dense:
    """A body and then a head with ``hidden`` layers, as ``training.networks`` builds them.

    Attributes:
        name, options: those of its ``Architecture``.
        state: the arrays of its module, under torch's names, such as "0.1.weight" for the body's second layer.
    """

    name: str
    options: dict[str, Any]
    shape: tuple[int, ...]
    hidden: tuple[int, ...]
    state: Mapping[str, Array]

    @cached_property
    def layers(self) -> list[Layer]:
        """In order. A batch normalisation is affine once its statistics are fixed, so it joins the layer before it."""
        found: list[Layer] = []
        for part, number in sorted({tuple(map(int, name.split(".")[:2])) for name in self.state}):
            weight, bias = (self.state[f"{part}.{number}.{each}"] for each in ("weight", "bias"))
            if weight.ndim == 1:
                mean, variance = (self.state[f"{part}.{number}.running_{each}"] for each in ("mean", "var"))
                gain, last = weight / np.sqrt(variance + _EPSILON), found[-1]
                found[-1] = last._replace(weight=last.weight * gain, bias=(last.bias - mean) * gain + bias)
            else:
                slope = self.options.get("slope", DENSE_SLOPES[self.name]) if part == 0 else 0.0
                found.append(Layer(weight[0], bias[0, 0], slope))
        return [*found[:-1], found[-1]._replace(slope=None)]

    def has_outputs(self, count: int) -> bool:
        """Whether each layer takes what the one before gives, from a row of its shape to so many outputs."""
        given = [math.prod(self.shape), *(len(layer.bias) for layer in self.layers)]
        taken = [layer.weight.shape for layer in self.layers]
        return taken == list(pairwise(given)) and given[-1] == count

    def __call__(self, X: Matrix) -> Array:
        rows = np.asarray(X.toarray() if sparse.issparse(X) else X, float).reshape(-1, math.prod(self.shape))
        for weight, bias, slope in self.layers:
            rows = rows @ weight + bias
            if slope is not None:
                rows = np.maximum(rows, slope * rows)
        return rows.astype(np.float32)  # Rounded last, so that a row's result does not depend on its neighbours.
