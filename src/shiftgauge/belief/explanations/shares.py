"""Other class shares: each class looks as it did, and some are commoner."""

import numpy as np

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.explanations.explanation import Explanation
from shiftgauge.core.types import Array

NAME = "other class shares"
_ROUNDS = 100


def explain(comparison: Comparison) -> Explanation:
    """Its support is how far new shares account for the whole move in the columns' means.

    As far as they do, they are the shares that do so. Beyond that they come from the learners' probabilities, which
    drift misleads less, but which hardly see a class that the source has few rows of.
    """
    reference, rows, means = comparison.reference, comparison.as_they_are, comparison.problem.shares
    old, fit = reference.class_shares, means.accounted
    likeliest = likeliest_shares(np.exp(rows), old, pull=sum(1 / count for count in comparison.units) ** 0.5)
    new = likeliest + fit * (0.95 * means.closest + 0.05 * old - likeliest)
    offset = np.log(np.divide(new, old, out=np.ones(len(old)), where=old > 0))
    return Explanation(NAME, {"shares_odds": 1.0, "shares_fit": fit}, reference.ensemble, rows, offset=offset)


def likeliest_shares(probabilities: Array, shares: Array, pull: float) -> Array:
    """The new class shares by expectation-maximisation (Saerens et al. 2002), from probabilities under the old.

    ``pull`` holds them towards the old ones, as that many old rows for each new one would.
    """
    new, by_class = shares, np.ascontiguousarray(probabilities.T)
    for _ in range(_ROUNDS):
        ratio = np.divide(new, shares, out=np.ones(len(shares)), where=shares > 0)
        new = (ratio * (by_class @ (1 / (ratio @ by_class))) / len(probabilities) + pull * shares) / (1 + pull)
    return new
