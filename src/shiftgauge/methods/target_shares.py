"""The target's class prevalences for a method to train towards, from the estimator that suits the kind of rows.

A table takes the estimate from column means in ``shares.py``. In wide rows drift moves the means more than label shift
does, so that estimate is mixed with classify-and-count. With a the part of the means' move that label shift explains:

    prevalences = 0.9 (a * from_means + (1 - a) * counted) + 0.1 * source
"""

import numpy as np
from scipy import sparse

from shiftgauge.core.types import Array
from shiftgauge.methods.base import Learner, fit_together
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.scaling import subsample
from shiftgauge.methods.shallow.class_alignment import ClassAlignment
from shiftgauge.methods.shallow.linear import Linear, Standardise

# An estimate keeps this much of the source's prevalences, so that no class is ruled out.
_SOURCE_WEIGHT = 0.1


def target_shares(problem: Problem) -> Array:
    """The target's prevalences: those that the problem was given, or else an estimate."""
    if problem.shares_given or not (problem.wide or problem.pixels):
        return problem.shares.target
    shares = problem.shares
    estimate = shares.accounted * shares.closest + (1 - shares.accounted) * _classify_and_count(problem)
    return (1 - _SOURCE_WEIGHT) * estimate + _SOURCE_WEIGHT * shares.source


def _classify_and_count(problem: Problem) -> Array:
    """The share of target rows that ``ClassAlignment`` predicts for each class.

    Sparse rows form no clusters, so they are counted by two linear models, with and without per-domain scaling. Raw
    pixels keep the source's prevalences, since none of these does better there.
    """
    assert problem.target is not None
    if problem.pixels:
        return problem.shares.source
    classifiers: list[Learner] = [Standardise(), Linear()] if sparse.issparse(problem.X) else [ClassAlignment()]
    fit_together(classifiers, [problem] * len(classifiers))
    rows = problem.target[subsample(problem.target)]
    predictions = np.concatenate([classifier._predictor.logits(rows).argmax(axis=1) for classifier in classifiers])
    return np.bincount(predictions, minlength=problem.classes) / len(predictions)
