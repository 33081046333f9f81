"""An exact interval for the share of right predictions in a finite population, from a sample of two strata.

Stratum h has N_h rows, of which K_h are right; n_h are drawn without replacement and x_h of those are right,
so the x_h are independent and hypergeometric. Outcomes are ordered by their distance from the share
t = (K_1 + K_2) / N under test, on either side of it:

    S(x) = |sum_h (N_h / N) (x_h / n_h) - centre(t)| / sqrt(design effect estimated from x)

A pair (K_1, K_2) is rejected if P(S >= S(observed)) is at most 5%, and the interval spans the totals of the
pairs that are left. The true pair is rejected at most 5% of the time, whatever S is: S only sets the width.
Every shortcut below can only raise a p-value, and so can only widen the interval.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln

from shiftgauge.core.estimate import Estimate
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array

LEVEL = 0.95
# Each K_h is first confined to its own interval, whose tails are paid for out of the 5%.
_TAIL = 5e-5
# Outcomes in a tail this small are not enumerated. The margin pays for them, and for rounding.
_NEGLIGIBLE = 1e-8
_MARGIN = 1e-6
_ALPHA = 1 - LEVEL - 4 * _TAIL - _MARGIN
# The search for an end of the interval stops at a stride of the largest standard error over this.
_STRIDES_PER_STANDARD_ERROR = 300
# Each stratum's variance is estimated with this many more rows, at the overall share: a stratum that looks pure by
# chance must not look free of error.
_PSEUDO_ROWS = 4


@dataclass(frozen=True)
class Stratum:
    """One stratum's counts. Drawn rows that are neither ``right`` nor ``wrong`` could be either."""

    size: int
    drawn: int
    right: int
    wrong: int


def audit_interval(first: Stratum, second: Stratum) -> Estimate:
    """The population's share of right predictions, with an interval that covers it at least 95% of the time.

    The interval holds that of every way in which the undecided rows could have come out.
    """
    strata = (first, second)
    rows = first.size + second.size
    mirrored = [replace(s, right=s.wrong, wrong=s.right) for s in strata]
    low = _fewest_right(*map(_Urn, strata))
    high = rows - _fewest_right(*map(_Urn, mirrored))
    return Estimate(
        float(np.clip(audit_estimate(*strata), low / rows, high / rows)),
        low / rows,
        high / rows,
        LEVEL,
        "exact",
    )


def audit_estimate(*strata: Stratum) -> float:
    """The strata's shares, weighted by size. A stratum with no decided row is left out."""
    decided = [s for s in strata if s.right + s.wrong]
    right = sum(s.size * s.right / (s.right + s.wrong) for s in decided)
    return right / sum(s.size for s in decided) if decided else 0.5


class _Urn:
    """The sampling distribution of one stratum, and what its own sample says about it."""

    def __init__(self, stratum: Stratum) -> None:
        self.size, self.drawn = stratum.size, stratum.drawn
        self.observed = (stratum.right, stratum.drawn - stratum.wrong)
        self.correction = (self.size - self.drawn) / max(self.size - 1, 1)
        self._log_factorial = gammaln(np.arange(self.size + 1) + 1.0)

    def pmf(self, x: Array, right: Array | int) -> Array:
        """P(x right rows are drawn | the stratum holds ``right``).

        With SciPy's ``hypergeom`` an audit takes far longer: see benchmarks/library_versions.py.
        """
        log = self._log_choose(right, x) + self._log_choose(self.size - right, self.drawn - x)
        return np.exp(log - self._log_choose(self.size, self.drawn))

    def _log_choose(self, n: Array | int, k: Array | int) -> Array:
        table = self._log_factorial
        return np.where(k <= n, table[n] - table[k] - table[np.maximum(n - k, 0)], -np.inf)

    @cached_property
    def plausible(self) -> tuple[int, int]:
        """The fewest and most right rows that the stratum's own sample leaves possible."""
        x, counts = np.arange(self.drawn + 1), range(self.size + 1)
        fewest = bisect_left(counts, True, key=lambda k: self.pmf(x[self.observed[0] :], k).sum() > _TAIL)
        too_many = bisect_left(counts, True, key=lambda k: self.pmf(x[: self.observed[1] + 1], k).sum() <= _TAIL)
        return fewest, too_many - 1

    def envelope(self, fewest: Array, most: Array) -> tuple[Array, Array]:
        """The outcomes that matter, and the highest probability of each within each range of counts."""
        x = np.arange(self.drawn + 1)
        x = x[
            (self.pmf(x, fewest.min()).cumsum() > _NEGLIGIBLE)
            & (self.pmf(x, most.max())[::-1].cumsum()[::-1] > _NEGLIGIBLE)
        ]
        mode = x * (self.size + 1) // max(self.drawn, 1)  # The likelihood has this one peak.
        return x, self.pmf(x, np.clip(mode, fewest[:, None], most[:, None]))


def _fewest_right(first: _Urn, second: _Urn) -> int:
    """A total such that every smaller one is rejected. It steps upwards, and halves the stride if it cannot reject."""
    rows = first.size + second.size
    largest_standard_error = math.sqrt(sum(s.size**2 * s.correction / max(s.drawn, 1) for s in (first, second))) / 2
    finest = max(1, int(largest_standard_error / _STRIDES_PER_STANDARD_ERROR))
    total = first.plausible[0] + second.plausible[0]
    stride = finest * 128
    while stride >= finest:
        if total + stride <= rows and _p_value_bound(first, second, total, stride) <= _ALPHA:
            total += stride
        else:
            stride //= 2
    return total


def _p_value_bound(first: _Urn, second: _Urn, total: int, stride: int) -> float:
    """No less than the p-value of any plausible pair with a total in [total, total + stride)."""
    last = total + stride - 1
    (low1, high1), (low2, high2) = first.plausible, second.plausible
    low1, high1 = max(low1, total - high2), min(high1, last - low2)
    if low1 > high1:
        return 1.0  # Beyond every plausible total.
    starts = np.arange(low1, high1 + 1, stride)
    ends = np.minimum(starts + stride - 1, high1)
    x1, p1 = first.envelope(starts, ends)
    x2, p2 = second.envelope(np.maximum(total - ends, low2), np.minimum(last - starts, high2))

    estimate, scale = _ordering(first, second, x1[:, None], x2)
    below = estimate - _centre(first, second, last)
    above = _centre(first, second, total) - estimate
    nearest = np.maximum(np.maximum(below, above), 0) / scale
    farthest = np.maximum(-below, -above) / scale
    possible = np.ix_(*((x >= s.observed[0]) & (x <= s.observed[1]) for x, s in ((x1, first), (x2, second))))
    as_extreme = farthest >= nearest[possible].min(initial=np.inf) * (1 - 1e-9)
    return float(((p1 @ as_extreme) * p2).sum(axis=1).max())


def _centre(first: _Urn, second: _Urn, total: int) -> float:
    """The total, pulled a little towards one half: this offsets the skew of accuracies near 0 and 1."""
    rows, drawn = first.size + second.size, first.drawn + second.drawn
    return total + (rows / 2 - total) * 0.5 / (drawn + 1) * (1 - drawn / rows)


def _ordering(first: _Urn, second: _Urn, x1: Array, x2: Array) -> tuple[Array, Array]:
    """Each outcome's estimate of the total, and the root of its design effect, up to a constant."""
    rows = first.size + second.size
    estimate = first.size * x1 / max(first.drawn, 1) + second.size * x2 / max(second.drawn, 1)
    prior = np.clip(estimate / rows, 0.003, 0.997)
    shares = [
        (stratum, (x + _PSEUDO_ROWS * prior) / (stratum.drawn + _PSEUDO_ROWS))
        for stratum, x in ((first, x1), (second, x2))
    ]
    overall = sum(stratum.size * share for stratum, share in shares) / rows
    variance = sum(s.size**2 * s.correction * p * (1 - p) / max(s.drawn, 1) for s, p in shares)
    return estimate, np.sqrt(variance / (overall * (1 - overall)) + 1e-9)
