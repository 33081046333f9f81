"""Self-training of a ridge classifier, in closed form."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve

from shiftgauge.core.errors import require_choice
from shiftgauge.core.types import Array
from shiftgauge.methods.base import Learner
from shiftgauge.methods.calibration import fit_temperature
from shiftgauge.methods.predictors import Affine, Kernel, Predictor, absent_offset
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.scaling import subsample

_NEIGHBOURS, _GRAPH_ROWS, _LANDMARKS = 10, 3000, 200


def roughness(X: Array) -> Array:
    """R such that w'Rw is the mean squared difference of the score x.w between neighbouring rows."""
    X = X[subsample(X, _GRAPH_ROWS)]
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


def gaussian_features(source: Array, target: Array) -> Kernel:
    """Nystrom features of a Gaussian kernel as wide as the rows are, on landmarks from both domains."""
    marks = np.concatenate([X[subsample(X, _LANDMARKS)] for X in (source, target)]).astype(float)
    kernel = Kernel(marks, np.array(1 / (2 * marks.var(axis=0).sum() + 1e-9)), np.eye(len(marks)))
    values, vectors = np.linalg.eigh(kernel(marks))
    return replace(kernel, weight=vectors * np.sqrt(source.shape[1] / np.maximum(values, 1e-4)))


def class_gaps(X: Array, y: Array, target: Array, guesses: Array) -> Array:
    """G such that w'Gw sums, over the classes, the squared gap between the domains' mean scores, each by its rows."""
    gaps = [
        (X[y == k].mean(axis=0) - target[guesses == k].mean(axis=0))
        / np.sqrt(1 / np.sum(y == k) + 1 / np.sum(guesses == k))
        for k in np.intersect1d(y, guesses)
    ]
    return np.transpose(gaps) @ gaps


@dataclass(kw_only=True, eq=False, repr=False)
class SelfTraining(Learner):
    """A linear classifier refitted on its own surest guesses about the target, a growing share each round.

    A row's next guess comes from the fit without that row, so that a wrong guess cannot confirm itself.
    Neighbouring target rows are also pulled towards one score.

    Args:
        rounds: how many steps it takes to use the whole target.
        scaling: as for the network methods, without "none".
        kernel: fit a Gaussian kernel's features, and pull each class's mean scores in the two domains together.
    """

    rounds: int = 6
    scaling: str = "per_domain"
    kernel: bool = False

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
        strength, features = 2 * width, gaussian_features(X, unlabelled) if self.kernel else None
        if features is not None:  # A kernel is smooth by itself, and needs less of both penalties.
            X, unlabelled, strength, smooth = features(X), features(unlabelled), strength / 4, smooth / 5
        penalty = strength * np.eye(X.shape[1]) + smooth * roughness(unlabelled)

        coefficients, held_out = ridge(X, codes[y], weights, penalty)
        scores = unlabelled @ coefficients + absent
        for done in range(1, self.rounds + 1):
            rows = surest(scores, done / self.rounds)
            guesses = scores[rows].argmax(axis=1)
            both = np.concatenate([X, unlabelled[rows]]), codes[np.append(y, guesses)]
            gaps = class_gaps(X, y, unlabelled[rows], guesses) if self.kernel else 0
            coefficients, held_out = ridge(*both, np.append(weights, np.ones(len(rows))), penalty + gaps)
            scores = unlabelled @ coefficients + absent
            scores[rows] = held_out[len(y) :] + absent

        sharpness = 1 / fit_temperature(held_out[: len(y)] + absent, y, lowest=0.02)
        scorer: Affine | Kernel = Affine((sharpness * coefficients).astype(np.float32), np.zeros_like(absent))
        if features is not None:
            scorer = replace(features, weight=features.weight @ coefficients * sharpness)
        return Predictor(source, scorer, absent), Predictor(target, scorer, absent)
