"""Empirical risk minimisation over a class of binary hypotheses, which approximates the suprema in ``suprema.py``.

    h* = argmin_h sum_i w_i [h(x_i) != y_i],  with h(x) = [score(x) > threshold] or its negation

The 0-1 loss cannot be minimised directly, so the score is fitted by the logistic loss. Only the threshold and the
sign are chosen under the 0-1 loss, by trying them all.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from shiftgauge.core.errors import InputError, require_choice
from shiftgauge.core.libraries import require_torch
from shiftgauge.core.types import Array, Matrix

Score = Callable[[Matrix], Array]


@dataclass(frozen=True, eq=False)
class BinaryProblem:
    """Rows with a boolean label each. Every ``group`` has the same total weight, whatever its size."""

    X: Matrix
    labels: Array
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


def fit_hypotheses(problems: Sequence[BinaryProblem], hypotheses: Any, device: str) -> list[Hypothesis]:
    """For each problem, a hypothesis of low weighted 0-1 error. Networks train as one stack.

    A score is fitted by the logistic loss, and its threshold and sign are then the best possible under the
    0-1 loss. With one column and the linear class, that is the exact minimiser.
    """
    if isinstance(hypotheses, str) and hypotheses == "linear":
        scores = [_linear_score(problem) for problem in problems]
    else:
        scores = _network_scores(problems, hypotheses, device)
    return [_best_threshold(score, problem) for score, problem in zip(scores, problems, strict=True)]


def _best_threshold(score: Score, problem: BinaryProblem) -> Hypothesis:
    """The threshold and sign on ``score`` that have the least weighted 0-1 error."""
    values, ranks = np.unique(score(problem.X).astype(float), return_inverse=True)
    signed_weights = np.bincount(ranks, np.where(problem.labels, 1, -1) * problem.weights())
    # The weighted agreement of "above the threshold" with the labels, for a threshold below each value.
    agreement = signed_weights.sum() - 2 * (np.cumsum(signed_weights) - signed_weights)
    best = int(np.abs(agreement).argmax())
    threshold = (values[best - 1] + values[best]) / 2 if best else -np.inf
    return Hypothesis(score, threshold, bool(agreement[best] < 0))


def _linear_score(problem: BinaryProblem) -> Score:
    from sklearn.preprocessing import StandardScaler

    from shiftgauge.methods.shallow.linear import fit_affine

    with np.errstate(invalid="ignore", divide="ignore"):  # A column may be missing throughout.
        scaler = StandardScaler(with_mean=not sparse.issparse(problem.X)).set_output(transform="default").fit(problem.X)

    def scaled(X: Matrix) -> Matrix:
        X = scaler.transform(X)
        np.nan_to_num(X.data if sparse.issparse(X) else X, copy=False)
        return X

    if problem.X.shape[1] == 1:
        return lambda X: scaled(X) @ np.ones(1)
    fitted = fit_affine(scaled(problem.X), problem.labels.astype(int), 2, problem.weights() * len(problem.labels))
    return lambda X: scaled(X) @ (fitted.weight[:, 1] - fitted.weight[:, 0])


def _network_scores(problems: Sequence[BinaryProblem], hypotheses: Any, device: str) -> list[Score]:
    require_torch("A network as the hypothesis class")
    from torch import nn

    from shiftgauge.methods.base import fit_together
    from shiftgauge.methods.neural.source_only import SourceOnly, UntilConverged
    from shiftgauge.methods.problem import Problem
    from shiftgauge.training.networks import BUILDERS

    if isinstance(hypotheses, str):
        require_choice("hypotheses", hypotheses, ["linear", *BUILDERS])
    elif not isinstance(hypotheses, nn.Module | SourceOnly):
        raise InputError(
            "hypotheses must be 'linear', a network's name, a torch module or a methods.SourceOnly, "
            f"not {type(hypotheses).__name__}."
        )
    template = hypotheses if isinstance(hypotheses, SourceOnly) else SourceOnly(network=hypotheses)
    if isinstance(hypotheses, nn.Module):  # How long it needs is not known, and too short a run understates a supremum.
        template = UntilConverged(network=hypotheses)
    template = replace(template, device=device) if template.device == "auto" else template

    def cast(X: Matrix) -> Matrix:
        X = X.astype(np.float32, copy=False)
        if template.scaling == "none" and np.isnan(X.data if sparse.issparse(X) else X).any():
            raise InputError("The rows have missing values, which scaling='none' leaves unfilled.")
        return X

    def score_of(learner: SourceOnly) -> Score:
        return lambda X: np.diff(learner._predictor.logits(cast(X)))[:, 0]

    learners = [replace(template, seed=problem.seed, random_state=None) for problem in problems]
    fit_together(learners, [Problem(cast(s.X), s.labels.astype(int), 2, s.shape, domain=s.group) for s in problems])
    return [score_of(learner) for learner in learners]
