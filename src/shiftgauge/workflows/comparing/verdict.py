"""The verdict of a comparison, which is about the best of the other models against the first."""

from collections.abc import Sequence

from shiftgauge.core.estimate import Estimate
from shiftgauge.results.comparison import ComparisonVerdict

_ROUNDING = 1e-9


def verdict_of(gains: Sequence[Estimate], allowed: float) -> ComparisonVerdict:
    """As for harm, a gain must be estimated to exceed the tolerance, and have its sign all through its interval.

    >>> verdict_of([Estimate(0, 0, 0, 0.9, "exact"), Estimate(0.03, 0.004, 0.05, 0.9, "empirical")], 0.01)
    'better'
    """
    others = gains[1:]
    if any(_is_better(each, allowed) for each in others):
        return "better"
    allowed += _ROUNDING
    if all(each.value < -allowed and each.high < 0 for each in others):
        return "worse"
    if all(each.high <= allowed for each in others) and any(each.low >= -allowed for each in others):
        return "equivalent"
    return "unclear"


def challenger_of(gains: Sequence[Estimate], deciding: Sequence[Estimate], allowed: float) -> int:
    """The place of the greatest gain, among any that are better by the ``deciding`` intervals."""
    return max(range(1, len(gains)), key=lambda number: (_is_better(deciding[number], allowed), gains[number].value))


def _is_better(gain: Estimate, allowed: float) -> bool:
    return gain.value > allowed + _ROUNDING and gain.low > 0
