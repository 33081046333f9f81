"""The target's class shares for a method to train towards, from the estimator that suits the kind of rows."""

import numpy as np
from scipy import sparse

from shiftgauge.core.types import Array
from shiftgauge.methods.base import Learner, fit_together
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.scaling import thinned
from shiftgauge.methods.shallow.class_alignment import ClassAlignment
from shiftgauge.methods.shallow.linear import Linear, Standardise

# Counted answers keep this much of the source's shares, so that no class is ruled out.
_KEPT = 0.1


def target_shares(problem: Problem) -> Array:
    """The shares that the problem was given, or else an estimate.

    A table's column means tell them. In wide rows a drift moves the means more than the shares do, so a model's
    answers are counted: class alignment's or, as sparse rows form no clouds, those of a linear model with the
    drift taken out and with it left in. Raw pixels keep the source's shares, since none of these does better there.
    """
    assert problem.target is not None
    before = np.bincount(problem.y, minlength=problem.classes) / len(problem.y)
    if problem.pixels and not problem.shares_given:
        return before
    if problem.shares_given or not problem.wide:
        return problem.shares.target
    counters: list[Learner] = [Standardise(), Linear()] if sparse.issparse(problem.X) else [ClassAlignment()]
    fit_together(counters, [problem] * len(counters))
    rows = problem.target[thinned(problem.target)]
    answers = np.concatenate([counter._predictor.logits(rows).argmax(axis=1) for counter in counters])
    return (1 - _KEPT) * np.bincount(answers, minlength=problem.classes) / len(answers) + _KEPT * before
