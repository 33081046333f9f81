"""The result of a fit: a frozen map from rows to class probabilities, or to a number.

Every method ends in one of six kinds of scorer, so saving a model needs to know nothing of methods.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from scipy import sparse
from scipy.special import softmax

from shiftgauge.core import devices
from shiftgauge.core.libraries import lightgbm_threads, openmp_clashes, torch_turn
from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.scaling import Scaler
from shiftgauge.methods.transform import ColumnTransform

if TYPE_CHECKING:
    from torch import nn

    from shiftgauge.training.networks import Architecture

# The logit of a class that the fit never saw.
ABSENT = -30.0
_CHUNK_CELLS = 4_000_000


class Scorer(Protocol):
    """Scaled rows to one logit a class."""

    def __call__(self, X: Matrix) -> Array: ...


@dataclass(frozen=True, eq=False)
class Affine:
    """A linear model: ``row @ weight + bias``."""

    weight: Array
    bias: Array

    def __call__(self, X: Matrix) -> Array:
        return np.asarray(X @ self.weight + self.bias)


@dataclass(frozen=True, eq=False)
class Clouds:
    """A multivariate Student t for each class. The logit of class k is, up to a constant for each row,

    ``levels[k] - power * log(1 + |row @ axes @ roots[k] - centres[k]|^2)``
    """

    axes: Array
    roots: Array
    centres: Array
    levels: Array
    power: Array

    def __call__(self, X: Matrix) -> Array:
        rows = np.asarray(X @ self.axes, float)
        whitened = (rows @ root - centre for root, centre in zip(self.roots, self.centres, strict=True))
        squared_distances = np.column_stack([np.einsum("nd,nd->n", z, z) for z in whitened])
        log_densities = self.levels - self.power * np.log1p(squared_distances)
        return log_densities - log_densities.max(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Kernel:
    """A linear model on a Gaussian kernel to landmarks: ``exp(-width * |row - landmark|^2) @ weight``."""

    landmarks: Array
    width: Array
    weight: Array

    def __call__(self, X: Matrix) -> Array:
        X = np.asarray(X, float)
        squared_norms = np.sum(X * X, axis=1, keepdims=True) + np.sum(self.landmarks**2, axis=1)
        squared_distances = squared_norms - 2 * X @ self.landmarks.T
        return np.exp(-self.width * squared_distances) @ self.weight


@dataclass(frozen=True, eq=False)
class Forest:
    """Boosted trees, with one output for two classes or for a number, and otherwise one a class."""

    booster: Any
    number: bool = False

    def __call__(self, X: Matrix) -> Array:
        with lightgbm_threads() as threads:
            scores = self.booster.predict(X, raw_score=True, **({"num_threads": threads} if threads else {}))
        if self.number:
            return scores[:, None]
        return np.column_stack([np.zeros_like(scores), scores]) if scores.ndim == 1 else scores


@dataclass(frozen=True, eq=False)
class Net:
    """A network that is not ``Dense``, in eval mode: ``module`` is a body and then a head with ``hidden`` layers.

    It is kept on the CPU, and predicts by a temporary copy on ``device``.
    """

    architecture: Architecture
    shape: tuple[int, ...]
    hidden: tuple[int, ...]
    module: nn.Module
    device: str = "cpu"

    def __call__(self, X: Matrix) -> Array:
        import torch

        from shiftgauge.training.batches import chunks

        device = devices.resolve(self.device)
        module = self.module if device.type == "cpu" else copy.deepcopy(self.module)
        needs_lock = self.architecture.module is not None or openmp_clashes()
        with (
            torch_turn() if needs_lock or device.type != "cpu" else nullcontext(),
            torch.no_grad(),
            torch.autocast(device.type, enabled=False),
            devices.lent(module, device),
        ):
            parts = [module(chunk)[0].float().cpu() for chunk in chunks(shaped(X, self.shape), device)]
        return torch.cat(parts).numpy()


def shaped(X: Matrix, shape: tuple[int, ...]) -> Any:
    """Flat rows in the shape that a network takes. Rows that load on demand have that shape already."""
    if sparse.issparse(X):
        X = X.toarray()
    return X.reshape(-1, *shape) if isinstance(X, np.ndarray) and X.shape[1:] != shape else X


@dataclass(frozen=True, eq=False)
class Predictor:
    """``softmax(scorer(scaler(transform(rows))) / temperature + offset)``, for each row by itself.

    For a number there is one logit, which is the prediction, and is never under ``floor``.
    """

    scaler: Scaler | None
    scorer: Scorer
    offset: Array
    temperature: float = 1.0
    floor: float | None = None
    transform: ColumnTransform | None = None

    def logits(self, X: Matrix) -> Array:
        """The argument of the softmax, computed in chunks of bounded size."""
        size = max(64, _CHUNK_CELLS // int(np.prod(X.shape[1:])))
        parts: Iterable[Matrix] = (
            [X] if X.shape[0] <= size else (X[start : start + size] for start in range(0, X.shape[0], size))
        )
        parts = parts if self.transform is None else map(self.transform, parts)
        scores = [self.scorer(part if self.scaler is None else self.scaler(part)) for part in parts]
        if len(self.offset) > 1:
            return (np.concatenate(scores) / self.temperature + self.offset).astype(np.float32)
        values = np.concatenate(scores, dtype=float) / self.temperature + self.offset
        return values if self.floor is None else np.maximum(values, self.floor)

    def __call__(self, X: Matrix) -> Array:
        return softmax(self.logits(X), axis=1)


def absent_offset(y: Array, classes: int) -> Array:
    """An offset that rules out the classes missing from ``y``."""
    if classes == 1:
        return np.zeros(1)
    return np.where(np.bincount(y, minlength=classes) > 0, 0.0, ABSENT).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A weighted mean of predictors' probabilities. The weights sum to one."""

    predictors: tuple[Predictor, ...]
    weights: tuple[float, ...]

    @property
    def side(self) -> int | None:
        """The side of the images that a fine-tuned encoder reads; None if the rows are features."""
        scorer = self.predictors[0].scorer
        return scorer.shape[-1] if isinstance(scorer, Net) and scorer.architecture.name == "backbone" else None

    def __call__(self, X: Matrix) -> Array:
        total = self.weights[0] * self.predictors[0](X)
        for predictor, weight in zip(self.predictors[1:], self.weights[1:], strict=True):
            total += weight * predictor(X)
        return total
