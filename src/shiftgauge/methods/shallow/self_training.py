"""Self-training of a ridge classifier, in closed form."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve

from shiftgauge.core.errors import require_choice
from shiftgauge.core.types import Array
from shiftgauge.methods.base import Learner
from shiftgauge.methods.calibration import fit_temperature
from shiftgauge.methods.predictors import Affine, Predictor, absent_offset
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.scaling import thinned

_NEIGHBOURS, _GRAPH_ROWS = 10, 3000


def roughness(X: Array) -> Array:
    """R such that w'Rw is the mean squared difference of the score x.w between neighbouring rows."""
    X = X[thinned(X, _GRAPH_ROWS)]
    k = min(_NEIGHBOURS, len(X) - 1)
    distances = np.sum(X * X, axis=1) - 2 * X @ X.T
    steps = (X[:, None] - X[np.argpartition(distances, k, axis=1)[:, : k + 1]]).reshape(-1, X.shape[1])
    return steps.T @ steps / max(k * len(X), 1)


def ridge(X: Array, Y: Array, weights: Array, penalty: Array) -> tuple[Array, Array]:
    """Weighted ridge coefficients, and each row's scores from the fit that leaves it out."""
    weighted = X * weights[:, None]
    inverse = solve(weighted.T @ X + penalty, weighted.T, assume_a="pos")
    coefficients, leverage = inverse @ Y, np.sum(X * inverse.T, axis=1, keepdims=True)
    return coefficients, (X @ coefficients - leverage * Y) / (1 - leverage)


def surest(scores: Array, share: float) -> Array:
    """The positions of the given share of each predicted class, taking the widest margins first."""
    top = np.sort(scores, axis=1)
    order, guess = np.argsort(top[:, -2] - top[:, -1], kind="stable"), scores.argmax(axis=1)
    by_class = [order[guess[order] == label] for label in np.unique(guess)]
    return np.concatenate([rows[: int(np.ceil(share * len(rows)))] for rows in by_class])


@dataclass(kw_only=True, eq=False, repr=False)
class SelfTraining(Learner):
    """A linear classifier refitted on its own surest guesses about the target, a growing share each round.

    A row's next guess comes from the fit without that row, so that a wrong guess cannot confirm itself.
    Neighbouring target rows are also pulled towards one score.

    Args:
        rounds: how many steps it takes to use the whole target.
        scaling: as for the network methods, without "none".
    """

    rounds: int = 6
    scaling: str = "per_domain"

    def _solve(self, problem: Problem) -> tuple[Predictor, Predictor]:
        require_choice("scaling", self.scaling, ("source", "per_domain", "shares"))
        source, target = problem.scalers(self.scaling, narrow=True)
        assert target is not None
        X, y, weights = problem.known(source, target)
        weights, unlabelled = np.ones(len(y)) if weights is None else weights, target(problem.target)
        codes = np.eye(problem.classes)
        codes -= codes[y].mean(axis=0)
        absent = absent_offset(y, problem.classes)
        width, smooth = X.shape[1], (len(y) + len(unlabelled)) / 4
        penalty = 2 * width * np.eye(width) + smooth * roughness(unlabelled)

        coefficients, held_out = ridge(X, codes[y], weights, penalty)
        scores = unlabelled @ coefficients + absent
        for done in range(1, self.rounds + 1):
            rows = surest(scores, done / self.rounds)
            both = np.concatenate([X, unlabelled[rows]]), codes[np.append(y, scores[rows].argmax(axis=1))]
            coefficients, held_out = ridge(*both, np.append(weights, np.ones(len(rows))), penalty)
            scores = unlabelled @ coefficients + absent
            scores[rows] = held_out[len(y) :] + absent

        sharpness = 1 / fit_temperature(held_out[: len(y)] + absent, y, lowest=0.02)
        scorer = Affine((sharpness * coefficients).astype(np.float32), np.zeros(problem.classes, np.float32))
        return Predictor(source, scorer, absent), Predictor(target, scorer, absent)
