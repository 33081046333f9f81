"""A confidence sequence for a ratio of two totals, by betting against each value (Waudby-Smith and Ramdas 2024).

The ratio is at most m just if the total of f = numerator - m * denominator is at most 0. Draw t gives Des Raj's
estimate Z_t of that total, whose mean is the total whatever came before. So if the ratio is at most m, the wealth

    W_t = prod_{s <= t} (1 + bet_s * Z_s)

is a non-negative supermartingale, and by Ville's inequality it ever reaches 1 / alpha with probability at most alpha.
Values whose wealth gets there are rejected, unless later draws have lost all that it gained. That can only widen the
interval, and keeps an unlucky start from closing it on a wrong value. The belief only sizes the bets and serves as Z's
control variate, so a wrong one costs width and never coverage.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.measures.audit.ratios import Ratio
from shiftgauge.measures.audit.strata import Draws

LEVEL = 0.95
# The number of steps in the grid of values that are tested.
_GRID_STEPS = 1000
# Values are tested in blocks, and draws read in chunks, so that both loops can stop early.
_BLOCK_VALUES = 250
_CHUNK_DRAWS = 25
# The initial wealth is split among bets that each suit an audit of one length.
_AUDIT_LENGTHS = np.array([20, 60, 180, 540, 1600, 5000])
_INITIAL_WEALTH = np.array([0.25, 0.35, 0.2, 0.1, 0.06, 0.04])
# No bet may lose more than this share of its wealth on one row.
_MAX_LOSS = 0.95
# A wealth this great is not followed further.
_DECISIVE = 1e6


def betting_interval(ratios: list[Ratio], draws: Draws) -> tuple[float, float]:
    """An interval for the mean of the ratios, valid at any number of draws. All the bounds share the 5% equally."""
    alpha = (1 - LEVEL) / 2 / len(ratios)
    last_labelled = np.flatnonzero(draws.y >= 0).max(initial=-1)
    draws = draws.first(last_labelled + 1)
    bounds = [[_lower_bound(ratio, draws, alpha), -_lower_bound(ratio.negated(), draws, alpha)] for ratio in ratios]
    low, high = np.mean(bounds, axis=0)
    return float(min(low, high)), float(max(low, high)) + 0.0  # Adding 0 turns -0.0 into 0.0.


def _lower_bound(ratio: Ratio, draws: Draws, alpha: float) -> float:
    """The ratio's lower bound. A row without a label is taken at its worst, which can only lower a wealth."""
    worst = ratio.extremes()[0]
    observed = ratio.contributions[:, draws.stratum, draws.y]
    unknown = (draws.y < 0) | np.isnan(observed[0])
    observed = np.where(unknown, worst[:, draws.stratum], observed)
    remaining = draws.remaining_weight(np.ones(len(draws.stratum), bool))
    # The ratio cannot be lower than it would be if every undrawn row had the worst label.
    numerator, denominator = worst @ remaining + observed @ draws.weight
    certain = numerator / denominator if denominator > 0 else 0.0
    if not (remaining.any() or unknown.any()):
        return float(certain)
    return least_kept(ratio.limits, certain, partial(_rejected_ratios, ratio, draws, observed, alpha))


def least_kept(limits: tuple[float, float], certain: float, are_rejected: Callable[[Array], Array]) -> float:
    """On a grid between the limits, the value before the first one above the ``certain`` bound that is not rejected."""
    values = np.linspace(*limits, _GRID_STEPS + 1)
    values = values[values > certain]
    for start in range(0, len(values), _BLOCK_VALUES):
        kept = np.flatnonzero(~are_rejected(values[start : start + _BLOCK_VALUES]))
        if len(kept):
            first_kept = start + kept[0]
            return float(values[first_kept - 1] if first_kept > 0 else certain)
    return float(max([certain, *values[-1:]]))


class Estimates(NamedTuple):
    """Des Raj's estimates: a part that is known before the draw, plus the row's residual scaled up to the rest.

    Attributes:
        estimate, predictable: (2, draws): Z_t of the numerator and of the denominator, and that first part.
        remaining: the rate times the weight of the rows that had not been drawn.
    """

    estimate: Array
    predictable: Array
    remaining: Array

    @classmethod
    def of(cls, expected: Array, residual: Array, weight: Array, rate: Array) -> "Estimates":
        """From the two expected totals, and each draw's figures. Over all rows, weight times rate sums to one."""
        predictable = expected[:, None] + np.cumsum(residual * weight, axis=1) - residual * weight
        remaining = np.maximum(1 - np.cumsum(rate * weight) + rate * weight, 1e-12)
        return cls(predictable + remaining * residual / rate, predictable, remaining)


def _rejected_ratios(ratio: Ratio, draws: Draws, observed: Array, alpha: float, values: Array) -> Array:
    """``observed`` is (2, draws): each draw's contribution to the numerator and to the denominator."""
    strata, stratum = draws.strata, draws.stratum
    expected = ratio.expected(strata)
    share = strata.weight / strata.weight.sum()
    rate = strata.rate / (strata.rate @ share)
    residual = observed - expected[:, stratum]
    estimates = Estimates.of(expected @ share, residual, draws.weight / strata.weight.sum(), rate[stratum])
    numerator_shortfall, denominator_shortfall = (expected - ratio.extremes()[0]) / rate
    shortfall = np.max(numerator_shortfall - values[:, None] * denominator_shortfall, axis=1)
    return rejected(estimates, shortfall, np.sqrt(ratio.variance(strata, values) @ (share / rate)), alpha, values)


def rejected(
    estimates: Estimates, shortfall: Array | float, deviation: Array | float, alpha: float, values: Array
) -> Array:
    """Whether the wealth against each of ``values`` reached 1 / alpha at some draw, and is still above its start.

    Args:
        shortfall: for each value, the most by which any row's residual over its rate can lie below 0.
        deviation: a guess at the standard deviation of that quotient.
    """
    estimate, predictable, remaining = estimates
    worst_shortfall, std = (np.broadcast_to(each, len(values))[:, None] for each in (shortfall, deviation + 1e-12))
    # For an audit of n draws, the bet on a standardised Z is sqrt(2 ln(1 / alpha) / n).
    bets = np.sqrt(2 * -np.log(alpha) / _AUDIT_LENGTHS, dtype=np.float32)[:, None, None]
    active, (highest, last) = np.arange(len(values)), np.ones((2, len(values)))
    # Its axes are bets, values and draws.
    log_wealth = np.repeat(np.log(_INITIAL_WEALTH, dtype=np.float32)[:, None, None], len(active), axis=1)
    for start in range(0, len(remaining), _CHUNK_DRAWS):
        t = slice(start, start + _CHUNK_DRAWS)
        m = values[active, None]
        worst_loss = remaining[t] * worst_shortfall[active] - predictable[0, t] + m * predictable[1, t]
        z = estimate[0, t] - m * estimate[1, t]
        # Single precision halves the time, and its rounding is far below the step between two values.
        standardised = (z / (std[active] * remaining[t])).astype(np.float32)
        gain_limit = (_MAX_LOSS * z / np.maximum(worst_loss, 1e-12)).astype(np.float32)
        gains = bets * standardised
        gains = np.clip(gains, np.clip(gain_limit, -_MAX_LOSS, 0), np.maximum(gain_limit, 0), out=gains)
        log_wealth = log_wealth[..., -1:] + np.cumsum(np.log(1 + gains), axis=2)
        wealth = np.exp(np.clip(log_wealth, -20, 20)).sum(axis=0)
        highest[active], last[active] = np.maximum(highest[active], wealth.max(axis=1)), wealth[:, -1]
        survives = highest[active] < _DECISIVE
        active = active[survives]
        log_wealth = log_wealth[:, survives]
        if not len(active):
            break
    return np.asarray((highest >= 1 / alpha) & ((last > 1) | (highest >= _DECISIVE)))
