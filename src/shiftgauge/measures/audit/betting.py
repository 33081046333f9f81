"""Guaranteed bounds on a ratio, by betting against each of its values (Waudby-Smith and Ramdas 2024).

The ratio is at most m just if the total of f = above - m * below is at most 0. Draw t gives Des Raj's estimate Z_t
of that total, whose mean is the total whatever came before. So if the ratio is at most m, the wealth

    W_t = prod_{s <= t} (1 + bet_s * Z_s)

cannot grow on average, and by Ville's inequality it ever reaches 1 / alpha with probability at most alpha. Values whose
wealth gets there are ruled out. The belief only sizes the bets and steadies Z, so a wrong one costs width alone.
"""

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.measures.audit.ratios import Ratio
from shiftgauge.measures.audit.strata import Draws

LEVEL = 0.95
_VALUES, _BLOCK, _CHUNK = 1000, 250, 25
# The wealth is split among bets that each suit an audit of one length.
_LENGTHS, _STAKES = np.array([20, 60, 180, 540, 1600, 5000]), np.array([0.25, 0.35, 0.2, 0.1, 0.06, 0.04])
# No bet may lose more than this share of its wealth on one row.
_BOLDEST = 0.95


def guaranteed(ratios: list[Ratio], draws: Draws) -> tuple[float, float]:
    """An interval for the mean of the ratios, which share the chance of a miss."""
    alpha, draws = (1 - LEVEL) / 2 / len(ratios), draws.first(np.flatnonzero(draws.y >= 0).max(initial=-1) + 1)
    low, high = np.mean([[_lowest(each, draws, alpha), -_lowest(each.negated(), draws, alpha)] for each in ratios], 0)
    return float(min(low, high)), float(max(low, high)) + 0.0


def _lowest(ratio: Ratio, draws: Draws, alpha: float) -> float:
    """The ratio's lower bound. A row without a label is taken at its worst, which can only lower a wealth."""
    own, worst = draws.stratum, ratio.extremes()[0]
    seen = ratio.adds[:, own, draws.y]
    unknown = (draws.y < 0) | np.isnan(seen[0])
    seen = np.where(unknown, worst[:, own], seen)
    left = draws.left(np.ones(len(own), bool))
    above, below = worst @ left + seen @ draws.weight
    certain = above / below if below > 0 else 0.0
    if not (left.any() or unknown.any()):
        return float(certain)
    values = np.linspace(*ratio.limits, _VALUES + 1)
    values = values[values > certain]
    for start in range(0, len(values), _BLOCK):
        kept = np.flatnonzero(~_ruled_out(ratio, draws, seen, values[start : start + _BLOCK], alpha))
        if len(kept):
            return float(values[start + kept[0] - 1] if start + kept[0] else certain)
    return float(max([certain, *values[-1:]]))


def _ruled_out(ratio: Ratio, draws: Draws, seen: Array, values: Array, alpha: float) -> Array:
    """Whether the wealth against each value reached 1 / alpha at some draw."""
    strata, own, expected = draws.strata, draws.stratum, ratio.expected(draws.strata)
    share, weight = (each / strata.weight.sum() for each in (strata.weight, draws.weight))
    rate, surprise = strata.rate / (strata.rate @ share), seen - expected[:, own]
    # Z_t is a part that is known before the draw, and the row's surprise scaled up to the rows that are left.
    known = (expected @ share)[:, None] + np.cumsum(surprise * weight, axis=1) - surprise * weight
    left = np.maximum(1 - np.cumsum(rate[own] * weight) + rate[own] * weight, 1e-12)
    estimate = known + left * surprise / rate[own]
    above, below = (expected - ratio.extremes()[0]) / rate
    risk = np.max(above - values[:, None] * below, axis=1, keepdims=True)
    deviation = np.sqrt(ratio.variance(strata, values) @ (share / rate))[:, None] + 1e-12

    goal, alive = -np.log(alpha), np.arange(len(values))
    sizes = np.sqrt(2 * goal / _LENGTHS, dtype=np.float32)[:, None, None]
    wealth = np.repeat(np.log(_STAKES, dtype=np.float32)[:, None, None], len(alive), axis=1)
    for start in range(0, len(own), _CHUNK):
        t, m = slice(start, start + _CHUNK), values[alive, None]
        worst_loss = np.maximum(left[t] * risk[alive] - known[0, t] + m * known[1, t], 1e-12)
        z = estimate[0, t] - m * estimate[1, t]
        # Single precision halves the time, and its rounding is far below the step between two values.
        in_spreads, boldest = np.array([z / (deviation[alive] * left[t]), _BOLDEST * z / worst_loss], np.float32)
        gains = sizes * in_spreads
        gains = np.clip(gains, np.clip(boldest, -_BOLDEST, 0), np.maximum(boldest, 0), out=gains)
        wealth = wealth[..., -1:] + np.cumsum(np.log(1 + gains), axis=2)
        short = np.exp(np.clip(wealth, -20, 20)).sum(axis=0).max(axis=1) < 1 / alpha
        alive, wealth = alive[short], wealth[:, short]
        if not len(alive):
            break
    return ~np.isin(np.arange(len(values)), alive)
