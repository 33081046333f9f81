"""The verdict of a comparison, which is about the best of the other models against the first."""

from collections.abc import Sequence

from shiftgauge.core.estimate import Estimate
from shiftgauge.results.comparison import ComparisonVerdict

# The default gain within which two models are equivalent.
TOLERANCE = 0.01
_ROUNDING = 1e-9


def verdict_of(gains: Sequence[Estimate], allowed: float) -> ComparisonVerdict:
    """From every model's gain, the first's included.

    >>> verdict_of([Estimate(0, 0, 0, 0.9, "exact"), Estimate(0.03, 0.004, 0.05, 0.9, "empirical")], 0.01)
    'better'
    """
    others = gains[1:]
    if any(is_better(each, allowed) for each in others):
        return "better"
    allowed += _ROUNDING
    if all(each.value < -allowed and each.high < 0 for each in others):
        return "worse"
    if all(each.high <= allowed for each in others) and any(each.low >= -allowed for each in others):
        return "equivalent"
    return "unclear"


def challenger_of(gains: Sequence[Estimate], deciding: Sequence[Estimate], allowed: float) -> int:
    """The place of the greatest gain, among any that are better by the ``deciding`` intervals."""
    return max(range(1, len(gains)), key=lambda number: (is_better(deciding[number], allowed), gains[number].value))


def is_better(gain: Estimate, allowed: float) -> bool:
    """Whether one gain is estimated to exceed the tolerance, and is a gain all through its interval."""
    return gain.value > allowed + _ROUNDING and gain.low > 0
