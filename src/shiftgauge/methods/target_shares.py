"""The target's class shares for a method to train towards, from the estimator that suits the kind of rows."""

import numpy as np
from scipy import sparse

from shiftgauge.core.types import Array
from shiftgauge.methods.base import Learner, fit_together
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.scaling import subsample
from shiftgauge.methods.shallow.class_alignment import ClassAlignment
from shiftgauge.methods.shallow.linear import Linear, Standardise

# An estimate keeps this much of the source's shares, so that no class is ruled out.
_KEPT = 0.1


def target_shares(problem: Problem) -> Array:
    """The shares that the problem was given, or else an estimate.

    A table's column means tell them. Those of wide rows do so only as far as new shares account for their whole
    move. Beyond that there is drift, which moves them more than the shares do, and a model's answers are counted.
    """
    if problem.shares_given or not (problem.wide or problem.pixels):
        return problem.shares.target
    shares = problem.shares
    found = shares.accounted * shares.closest + (1 - shares.accounted) * _under_drift(problem)
    return (1 - _KEPT) * found + _KEPT * shares.source


def _under_drift(problem: Problem) -> Array:
    """The shares of class alignment's answers.

    Sparse rows form no clouds, and take a linear model's, with the drift taken out and with it left in. Raw pixels
    keep the source's shares, since none of these does better there.
    """
    assert problem.target is not None
    if problem.pixels:
        return problem.shares.source
    counters: list[Learner] = [Standardise(), Linear()] if sparse.issparse(problem.X) else [ClassAlignment()]
    fit_together(counters, [problem] * len(counters))
    rows = problem.target[subsample(problem.target)]
    predictions = np.concatenate([counter._predictor.logits(rows).argmax(axis=1) for counter in counters])
    return np.bincount(predictions, minlength=problem.classes) / len(predictions)
