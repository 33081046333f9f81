"""The target's class prevalences for a method to train towards, from the estimator that suits the kind of rows.

A table takes the estimate from column means in ``shares.py``. In wide rows drift moves the means more than label shift
does, so that estimate is mixed with classify-and-count. With a the support for label shift alone:

    prevalences = 0.9 (a * from_means + (1 - a) * counted) + 0.1 * source

A class that looks absent may only have moved. So in dense rows a is high only if the columns' spreads agree with the
new prevalences as their means do, and rows are counted by two learners, of which one expects no class to be absent.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import softmax

from shiftgauge.core.types import Array
from shiftgauge.methods.base import Learner, fit_together
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.scaling import subsample
from shiftgauge.methods.shallow.class_alignment import ClassAlignment
from shiftgauge.methods.shallow.linear import Linear, Standardise
from shiftgauge.methods.shallow.self_training import SelfTraining

# An estimate keeps this much of the source's prevalences, so that no class is ruled out.
_SOURCE_WEIGHT = 0.1
_NEIGHBOURS, _MOST_ROWS = 10, 2000
# A learner whose modularity is lower by this much has e times less weight.
_MODULARITY_STEP = 0.1


def target_shares(problem: Problem) -> Array:
    """The target's prevalences: those that the problem was given, or else an estimate."""
    if problem.shares_given or not (problem.wide or problem.pixels):
        return problem.shares.target
    return shares_under_drift(problem)


def shares_under_drift(problem: Problem, bounds: Array | None = None) -> Array:
    """The formula above. ``bounds`` are the least and the most that each prevalence is known to be."""
    shares, support = problem.shares, problem.shares.accounted
    if problem.pixels:  # No count does better there than the source's prevalences.
        counted = shares.source
    elif sparse.issparse(problem.X):  # Words form no clusters.
        counted = np.mean([_counts(problem, each) for each in _predictions(problem, Standardise(), Linear())], axis=0)
    else:
        predictions = _predictions(problem, SelfTraining(), ClassAlignment())
        counted = _cluster_weights(problem, predictions) @ [_counts(problem, each) for each in predictions]
        support *= _spreads_agree(problem, shares.closest)
    estimate = support * shares.closest + (1 - support) * counted
    estimate = estimate if bounds is None else np.clip(estimate, *bounds)
    kept = (1 - _SOURCE_WEIGHT) * estimate + _SOURCE_WEIGHT * shares.source
    return np.asarray(kept / kept.sum())


def _predictions(problem: Problem, *learners: Learner) -> list[Array]:
    assert problem.target is not None
    fit_together(learners, [problem] * len(learners))
    return [each._predictor.logits(problem.target[subsample(problem.target)]).argmax(axis=1) for each in learners]


def _counts(problem: Problem, predicted: Array) -> Array:
    return np.bincount(predicted, minlength=problem.classes) / len(predicted)


def _cluster_weights(problem: Problem, predictions: Sequence[Array]) -> Array:
    """For each learner, how well its classes follow the target's clusters. The weights sum to one.

    The measure is modularity (Newman and Girvan 2004): how often a row's nearest neighbours are given its class,
    beyond chance. It is low for a learner that crowds several clusters into one class.
    """
    scaler = problem.scalers("per_domain", narrow=True)[1]
    assert scaler is not None and problem.target is not None
    some = subsample(predictions[0], _MOST_ROWS)
    points = scaler(problem.target[subsample(problem.target)[some]])
    distances = np.sum(points * points, axis=1) - 2 * points @ points.T
    np.fill_diagonal(distances, np.inf)
    count = max(min(_NEIGHBOURS, len(points) - 1), 1)
    neighbours = np.argpartition(distances, count - 1, axis=1)[:, :count]
    modularities = [
        np.mean(predicted[neighbours] == predicted[:, None]) - np.sum(_counts(problem, predicted) ** 2)
        for predicted in (each[some] for each in predictions)
    ]
    return softmax(np.array(modularities) / _MODULARITY_STEP)


def _spreads_agree(problem: Problem, prevalences: Array) -> float:
    """From 0 to 1: how near the target's variances are to the source's at these prevalences, beside sampling error."""
    scaler = problem.scalers("source", narrow=False)[0]
    assert scaler is not None and problem.target is not None
    rows, target = subsample(problem.X), scaler(problem.target[subsample(problem.target)])
    y = problem.y[rows]
    sides = (scaler(problem.X[rows]), prevalences[y] / np.bincount(y)[y]), (target, np.ones(len(target)))
    variances, errors = [], []
    for X, given in sides:
        weights = given / given.sum()
        squares = (X - weights @ X) ** 2
        variances.append(weights @ squares)
        errors.append(weights**2 @ (squares - variances[-1]) ** 2)
    excess = np.sum((variances[0] - variances[1]) ** 2) / (np.sum(errors) + 1e-12) - 1
    return float(1 / (1 + max(excess, 0) / 2))
