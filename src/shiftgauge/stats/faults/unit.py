"""A new unit or sign: a number was multiplied by a constant, and perhaps given a new zero too."""

from dataclasses import replace

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.stats.faults.base import Candidates, ColumnFault
from shiftgauge.stats.faults.cells import Bins, Cells
from shiftgauge.stats.faults.lines import (
    RESOLUTION,
    Line,
    candidates_of,
    has_scale,
    landmarks,
    matching_line,
    round_numbers,
)

_POWERS_OF_TEN = 10, 100, 1e3, 1e4, 1e5, 1e6, 1e9
_TIME = 7, 12, 24, 30, 52, 60, 365, 1440, 3600, 86_400
# Inches, feet, miles, nautical miles, pounds, ounces, gallons, speeds, calories, pressures, glucose, bytes and angles.
_MEASURES = 2.54, 25.4, 0.3048, 1.609344, 1.852, 0.45359237, 28.349523125, 3.785411784, 3.6, 4.184, 6.894757, 18, 1024
_FAHRENHEIT = (1.8, 32.0), (1 / 1.8, -32 / 1.8)
# The chance of each sort of change: a new sign, a reversed scale, a customary factor, a round one, and any line.
_SIGN, _REVERSED, _TEN, _CUSTOMARY, _ROUND, _ANY = 0.2, 0.03, 0.3, 0.2, 0.22, 0.05
# The logarithm of any line's factor, and its offset in units of the column's spread, each range over about this much.
_RANGE = 10
# A scale is reversed within its own range, unless the means lie so many spreads apart.
_APART = 20
# So many distinct values show a grid. Its factor may differ from the quantiles' by this much in the logarithm.
_ON_A_GRID, _MOST_GROWTH = 15, 1.1


def candidates(cells: Cells) -> Candidates | None:
    """The customary factors near the ratios of the domains' quantiles, and those ratios rounded, or their inverses."""
    if not has_scale(cells.bins):
        return None
    source, target = landmarks(cells.bins)
    factor, offset, spread = matching_line(cells.bins)
    usable = source * target != 0
    ratios = np.append(np.abs(target[usable] / source[usable]), factor)
    low, high = np.quantile(ratios, [0.1, 0.9]) * [0.7, 1.4]

    factors = {each: _ROUND * chance for each, chance in round_numbers(ratios).items()}
    for each, chance in round_numbers(1 / ratios).items():
        factors[1 / each] = factors.get(1 / each, 0.0) + _ROUND * chance
    for group, chance in ((_POWERS_OF_TEN, _TEN), ((*_TIME, *_MEASURES, 180 / np.pi), _CUSTOMARY)):
        factors |= {each: chance / (2 * len(group)) for one in group for each in (one, 1 / one) if low <= each <= high}
    lines = {(float(each), 0.0): chance for each, chance in factors.items()}
    if np.sign(source[-2]) != np.sign(target[-2]):
        lines |= {(-each, 0.0): _SIGN * chance for (each, _), chance in lines.items()}
    lines |= dict.fromkeys(_FAHRENHEIT, _CUSTOMARY / 20)
    lines[float(f"{factor:.3g}"), float(f"{offset:.4g}")] = _ANY * (RESOLUTION / _RANGE) ** 2
    if abs(target[-2] - source[-2]) > _APART * spread:  # Such as an age in place of a year of birth.
        sums = target[:-2] + source[-3::-1]
        lines |= {(-1.0, each): _REVERSED * chance for each, chance in round_numbers(sums[2:-2]).items()}
    if (ends := source[0] + source[-3]) == float(f"{ends:.2g}"):
        lines[-1.0, float(ends)] = _REVERSED
    lines[-1.0, 0.0] = _SIGN
    found, exact = candidates_of(cells, lines), _by_grid(cells.bins)
    return found._replace(faults=[_made_exact(each, exact) for each in found.faults]) if found and exact else found


def _made_exact(line: ColumnFault, exact: float) -> ColumnFault:
    """The quantiles show the product of the fault's factor and any growth of the population. This leaves the first."""
    assert isinstance(line, Line)
    if line.factor < 0 or line.offset or abs(np.log(line.factor / exact)) > min(abs(np.log(line.factor)), _MOST_GROWTH):
        return line
    return replace(line, factor=exact)


def _by_grid(bins: Bins) -> float:
    """The factor that the values' spacing shows, as when whole days have become multiples of 24. Else 0.

    A spacing that rounding could give shows nothing.
    """
    before, after = map(_spacing, bins.known)
    if not (before and after) or np.isclose(after, 10 ** np.round(np.log10(after))) or np.isclose(before, after):
        return 0.0
    factor, inverse = f"{after / before:.6g}", f"{before / after:.6g}"
    return float(factor) if len(factor) <= len(inverse) else 1 / float(inverse)


def _spacing(values: Array) -> float:
    """The least gap between the values, if they are all multiples of it. Else 0."""
    gaps = np.diff(distinct := np.unique(values))
    if len(distinct) < _ON_A_GRID:
        return 0.0
    multiples = distinct / gaps[np.argmax(gaps < 1.01 * gaps.min())]
    whole = np.round(multiples)
    return float(distinct @ whole / (whole @ whole)) if np.abs(multiples - whole).max() < 0.01 else 0.0
