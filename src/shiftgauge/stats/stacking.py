"""Combining several views of a row's class into log-probabilities that held-out labels bear out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from shiftgauge.core.types import Array

# The precision of the normal prior on a weight that starts above 0, on one that starts at 0, and on an intercept.
_PRECISIONS = 2.0, 0.2, 0.02
# No view may rule a class out by more than this in log-probability, so that one wild row cannot set its weight.
_FLOOR = -9.0


@dataclass(frozen=True, eq=False)
class Stack:
    """A weight for each view, and an intercept for each class."""

    weights: Array
    intercepts: Array

    def __call__(self, views: Sequence[Array]) -> Array:
        return normalised(np.tensordot(self.weights, views, 1) + self.intercepts)


def fit_stack(views: Sequence[Array], y: Array, start: Sequence[float]) -> Stack:
    """The stack that gives these labels the greatest likelihood. Each view is (rows, classes), and weighs 0 or more.

    The labels are codes, or (rows, classes) of probabilities.
    """
    features = np.array([view.T for view in views], dtype=float)
    count, classes, rows = features.shape
    if y.ndim == 1:
        observed = features[:, y, np.arange(rows)].sum(axis=1), np.bincount(y, minlength=classes)
    else:
        observed = np.tensordot(features, y.T), y.sum(axis=0)
    features = features.reshape(count, -1)
    first = np.concatenate([start, np.zeros(classes)])
    sums = np.concatenate(observed)
    penalty = np.append(np.where(np.greater(start, 0), *_PRECISIONS[:2]), np.full(classes, _PRECISIONS[2]))

    def loss(values: Array) -> tuple[float, Array]:
        logits = (values[:count] @ features).reshape(classes, rows) + values[count:, None]
        top = logits.max(axis=0)
        p = np.exp(logits - top)
        p /= (total := p.sum(axis=0))
        value = np.sum(top + np.log(total)) - values @ sums + penalty @ (values - first) ** 2 / 2
        expected = np.concatenate([features @ p.ravel(), p.sum(axis=1)])
        return value / rows, (expected - sums + penalty * (values - first)) / rows

    bounds = [(0, None)] * count + [(None, None)] * classes
    best = minimize(loss, first, jac=True, method="L-BFGS-B", bounds=bounds).x
    return Stack(best[:count], best[count:])


def votes_of(views: Array, y: Array, units: Array) -> Array:
    """Weights that sum to one: the stack of those views whose log loss is within a standard error of the least.

    A view that is clearly worse gets none, since a small weight can still decide rows that lie far from these.
    """
    unit = np.unique(units, return_inverse=True)[1]
    losses = np.array([np.bincount(unit, -view[np.arange(len(y)), y]) for view in views])
    behind = losses - losses[losses.sum(axis=1).argmin()]
    close = behind.mean(axis=1) <= behind.std(axis=1) / np.sqrt(behind.shape[1])
    votes = close / close.sum()
    if close.sum() > 1 and (weights := fit_stack(list(views[close]), y, votes[close].tolist()).weights).any():
        votes[close] = weights / weights.sum()
    return votes


def fit_intercepts(log_probabilities: Array, y: Array, weights: Array) -> Array:
    """What to add to each class so that, under these weights, the probabilities sum to the labels' shares."""
    classes, weights = log_probabilities.shape[1], weights / weights.mean()
    intercepts = np.zeros(classes)
    wanted = np.bincount(y, weights, classes) + 0.5
    for _ in range(50):
        intercepts += np.log(wanted / (weights @ np.exp(normalised(log_probabilities + intercepts)) + 0.5))
    return intercepts


def normalised(logits: Array) -> Array:
    """Log-probabilities. Classes lead in memory, as reducing over a short last axis is slow."""
    logits = np.array(logits.T, order="C")
    logits -= logits.max(axis=0)
    return (logits - np.log(np.exp(logits).sum(axis=0))).T


def bounded(logits: Array) -> Array:
    """Logits as a view: log-probabilities with a floor."""
    return np.maximum(normalised(logits), _FLOOR)
