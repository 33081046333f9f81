"""Self-training of a ridge classifier with a graph penalty, in closed form.

Each round fits centred one-hot labels Y, on the source and on the target rows with the most confident pseudo-labels:

    minimise  sum_i w_i |Y_i - x_i B|^2 + trace B'(a I + b R) B

R is the graph Laplacian penalty of the target's nearest neighbours. A row's next pseudo-label comes from its
leave-one-out score, (score_i - h_ii Y_i) / (1 - h_ii), with h the hat matrix. The combination is this library's own.
"""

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

_NEIGHBOURS = 10
_GRAPH_ROWS = 3000
_LANDMARKS = 200


def graph_penalty(X: Array) -> Array:
    """R such that w'Rw is the mean squared difference of the score x.w between neighbouring rows."""
    X = X[subsample(X, _GRAPH_ROWS)]
    k = min(_NEIGHBOURS, len(X) - 1)
    distances = np.sum(X * X, axis=1) - 2 * X @ X.T
    differences = (X[:, None] - X[np.argpartition(distances, k, axis=1)[:, : k + 1]]).reshape(-1, X.shape[1])
    return differences.T @ differences / max(k * len(X), 1)


def ridge(X: Array, Y: Array, weights: Array, penalty: Array) -> tuple[Array, Array]:
    """Weighted ridge coefficients, and each row's scores from the fit that leaves it out."""
    weighted = X * weights[:, None]
    inverse = solve(weighted.T @ X + penalty, weighted.T, assume_a="pos")
    coefficients = inverse @ Y
    leverage = np.sum(X * inverse.T, axis=1, keepdims=True)
    return coefficients, (X @ coefficients - leverage * Y) / (1 - leverage)


def most_confident(scores: Array, share: float) -> Array:
    """The positions of the given share of each predicted class, taking the widest margins first."""
    top = np.sort(scores, axis=1)
    order = np.argsort(top[:, -2] - top[:, -1], kind="stable")
    predicted = scores.argmax(axis=1)
    by_class = [order[predicted[order] == label] for label in np.unique(predicted)]
    return np.concatenate([rows[: int(np.ceil(share * len(rows)))] for rows in by_class])


def gaussian_features(source: Array, target: Array) -> Kernel:
    """Nystrom features of a Gaussian kernel as wide as the rows are, on landmarks from both domains."""
    landmarks = np.concatenate([X[subsample(X, _LANDMARKS)] for X in (source, target)]).astype(float)
    kernel = Kernel(landmarks, np.array(1 / (2 * landmarks.var(axis=0).sum() + 1e-9)), np.eye(len(landmarks)))
    values, vectors = np.linalg.eigh(kernel(landmarks))
    return replace(kernel, weight=vectors * np.sqrt(source.shape[1] / np.maximum(values, 1e-4)))


def class_mean_penalty(X: Array, y: Array, target: Array, pseudo_labels: Array) -> Array:
    """G such that w'Gw sums, over the classes, (difference of the domains' mean scores)^2 / (1 / n_S + 1 / n_T)."""
    gaps = [
        (X[y == k].mean(axis=0) - target[pseudo_labels == k].mean(axis=0))
        / np.sqrt(1 / np.sum(y == k) + 1 / np.sum(pseudo_labels == k))
        for k in np.intersect1d(y, pseudo_labels)
    ]
    return np.transpose(gaps) @ gaps


@dataclass(kw_only=True, eq=False, repr=False)
class SelfTraining(Learner):
    """A linear classifier refitted on its most confident pseudo-labels of the target, a growing share each round.

    A row's next pseudo-label comes from the fit without that row, so that a wrong one cannot confirm itself.
    Neighbouring target rows are also pulled towards one score.

    Args:
        rounds: how many steps it takes to use the whole target.
        scaling: as for the network methods, without "none".
        kernel: fit a Gaussian kernel's features, and pull each class's mean scores in the two domains together.

    Examples:
        >>> import numpy as np
        >>> from shiftgauge.methods import SelfTraining
        >>> y = np.arange(100) % 2
        >>> X = np.random.default_rng(0).normal(size=(100, 2)) + 6 * y[:, None]
        >>> X_target = X + 10  # Both columns have drifted.
        >>> model = SelfTraining().fit(X, y, X_target)
        >>> model.score(X_target, y) > 0.9
        True
    """

    rounds: int = 6
    scaling: str = "per_domain"
    kernel: bool = False

    def _solve(self, problem: Problem) -> tuple[Predictor, Predictor]:
        require_choice("scaling", self.scaling, ("source", "per_domain", "shares"))
        source, target = problem.scalers(self.scaling, narrow=True)
        assert target is not None
        X, y, weights = problem.labelled_rows(source, target)
        weights = np.ones(len(y)) if weights is None else weights
        unlabelled = target(problem.target)
        one_hot = np.eye(problem.classes)
        one_hot -= one_hot[y].mean(axis=0)
        absent = absent_offset(y, problem.classes)
        ridge_weight: float = 2 * X.shape[1]
        graph_weight = (len(y) + len(unlabelled)) / 4
        features = gaussian_features(X, unlabelled) if self.kernel else None
        if features is not None:
            X, unlabelled = features(X), features(unlabelled)
            # A kernel is smooth by itself, and needs less of both penalties.
            ridge_weight /= 4
            graph_weight /= 5
        penalty = ridge_weight * np.eye(X.shape[1]) + graph_weight * graph_penalty(unlabelled)

        coefficients, leave_one_out = ridge(X, one_hot[y], weights, penalty)
        scores = unlabelled @ coefficients + absent
        for done in range(1, self.rounds + 1):
            rows = most_confident(scores, done / self.rounds)
            pseudo_labels = scores[rows].argmax(axis=1)
            alignment = class_mean_penalty(X, y, unlabelled[rows], pseudo_labels) if self.kernel else 0
            coefficients, leave_one_out = ridge(
                np.concatenate([X, unlabelled[rows]]),
                one_hot[np.append(y, pseudo_labels)],
                np.append(weights, np.ones(len(rows))),
                penalty + alignment,
            )
            scores = unlabelled @ coefficients + absent
            scores[rows] = leave_one_out[len(y) :] + absent

        inverse_temperature = 1 / fit_temperature(leave_one_out[: len(y)] + absent, y, lowest=0.02)
        scorer: Affine | Kernel = Affine((inverse_temperature * coefficients).astype(np.float32), np.zeros_like(absent))
        if features is not None:
            scorer = replace(features, weight=features.weight @ coefficients * inverse_temperature)
        return Predictor(source, scorer, absent), Predictor(target, scorer, absent)
