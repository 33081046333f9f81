"""Searching a class of binary hypotheses for the one that best fits given signs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from shiftgauge.core.errors import InputError, require_choice
from shiftgauge.core.types import Array, Matrix

Score = Callable[[Matrix], Array]


@dataclass(frozen=True, eq=False)
class Search:
    """Rows with a wanted sign each, as booleans. Every ``group`` weighs the same, whatever its size."""

    X: Matrix
    wanted: Array
    group: Array
    shape: tuple[int, ...]
    seed: int

    def weights(self) -> Array:
        """Each row's weight; they sum to 1."""
        sizes = np.bincount(self.group)
        return 1 / (sizes[self.group] * len(sizes))


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """Whether a row's score lies above a threshold, or, if ``flipped``, not above it."""

    score: Score
    threshold: float
    flipped: bool

    def __call__(self, X: Matrix) -> Array:
        return (self.score(X) > self.threshold) != self.flipped


def best_fits(searches: Sequence[Search], hypotheses: Any, device: str) -> list[Hypothesis]:
    """For each search, a hypothesis of low weighted 0-1 error. Networks train as one stack.

    A score is fitted by the logistic loss, and its threshold and sign are then the best possible under the
    0-1 loss. With one column and the linear class, that is the exact minimiser.
    """
    if isinstance(hypotheses, str) and hypotheses == "linear":
        scores = [_linear_score(search) for search in searches]
    else:
        scores = _network_scores(searches, hypotheses, device)
    return [_best_threshold(score, search) for score, search in zip(scores, searches, strict=True)]


def _best_threshold(score: Score, search: Search) -> Hypothesis:
    values, ranks = np.unique(score(search.X).astype(float), return_inverse=True)
    votes = np.bincount(ranks, np.where(search.wanted, 1, -1) * search.weights())
    # The weighted agreement of "above the threshold" with the wanted signs, for a threshold below each value.
    agreement = votes.sum() - 2 * (np.cumsum(votes) - votes)
    best = int(np.abs(agreement).argmax())
    threshold = (values[best - 1] + values[best]) / 2 if best else -np.inf
    return Hypothesis(score, threshold, bool(agreement[best] < 0))


def _linear_score(search: Search) -> Score:
    from sklearn.preprocessing import StandardScaler

    from shiftgauge.methods.shallow.linear import fit_affine

    with np.errstate(invalid="ignore", divide="ignore"):  # A column may be missing throughout.
        scaler = StandardScaler(with_mean=not sparse.issparse(search.X)).set_output(transform="default").fit(search.X)

    def scaled(X: Matrix) -> Matrix:
        X = scaler.transform(X)
        np.nan_to_num(X.data if sparse.issparse(X) else X, copy=False)
        return X

    if search.X.shape[1] == 1:
        return lambda X: scaled(X) @ np.ones(1)
    fitted = fit_affine(scaled(search.X), search.wanted.astype(int), 2, search.weights() * len(search.wanted))
    return lambda X: scaled(X) @ (fitted.weight[:, 1] - fitted.weight[:, 0])


def _network_scores(searches: Sequence[Search], hypotheses: Any, device: str) -> list[Score]:
    from torch import nn

    from shiftgauge.methods.base import fit_together
    from shiftgauge.methods.neural.source_only import SourceOnly
    from shiftgauge.methods.problem import Problem
    from shiftgauge.training.networks import BUILDERS

    if isinstance(hypotheses, str):
        require_choice("hypotheses", hypotheses, ["linear", *BUILDERS])
    elif not isinstance(hypotheses, nn.Module | SourceOnly):
        raise InputError(
            "hypotheses must be 'linear', a network's name, a torch module or a methods.SourceOnly, "
            f"not {type(hypotheses).__name__}."
        )
    recipe = hypotheses if isinstance(hypotheses, SourceOnly) else SourceOnly(network=hypotheses)
    recipe = replace(recipe, device=device) if recipe.device == "auto" else recipe

    def cast(X: Matrix) -> Matrix:
        X = X.astype(np.float32, copy=False)
        if recipe.scaling == "none" and np.isnan(X.data if sparse.issparse(X) else X).any():
            raise InputError("The rows have missing values, which scaling='none' leaves unfilled.")
        return X

    def score_of(learner: SourceOnly) -> Score:
        return lambda X: np.diff(learner._predictor.logits(cast(X)))[:, 0]

    learners = [replace(recipe, seed=search.seed) for search in searches]
    fit_together(learners, [Problem(cast(s.X), s.wanted.astype(int), 2, s.shape, domain=s.group) for s in searches])
    return [score_of(learner) for learner in learners]
