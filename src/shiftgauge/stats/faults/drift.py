"""A drift is no fault: a new population's numbers are higher or wider, as with prices and seasons.

A fault moves every row by just the same amount, and so keeps each edge and common value sharp. A drift moves some rows
more than others.
"""

import numpy as np
from scipy.special import ndtri

from shiftgauge.stats.faults.base import Candidates
from shiftgauge.stats.faults.cells import Cells
from shiftgauge.stats.faults.lines import RESOLUTION, Line, has_scale, matching_line

# The chance of a drift. Its move in spreads and its factor's logarithm are Student's t with these scales.
_CHANCE, _MOVE, _STRETCH, _DEGREES = 0.15, 0.5, 0.2, 4
# Each row drifts by one of these multiples of the whole's.
_MULTIPLES = 1 + 0.3 * ndtri((np.arange(9) + 0.5) / 9)


def candidates(cells: Cells) -> Candidates | None:
    """A move, a stretch from zero, and a move with a stretch."""
    if not has_scale(cells.bins):
        return None
    factor, offset, spread = matching_line(cells.bins)
    before, after = (float(each.mean()) for each in cells.bins.known)
    move, stretch = (after - before) / (spread * np.sqrt(factor)), np.log(factor)
    centre = offset / (1 - factor) if factor != 1 else before
    drifts = [(np.ones(len(_MULTIPLES)), (after - before) * _MULTIPLES, _chance(move, _MOVE))]
    drifts.append((factor**_MULTIPLES, centre * (1 - factor**_MULTIPLES), drifts[0][2] * _chance(stretch, _STRETCH)))
    if before * after > 0:
        drifts.append(
            (
                (after / before) ** _MULTIPLES,
                0 * _MULTIPLES,
                min(_chance(np.log(after / before), _STRETCH), _chance(move, 2 * _MOVE)),
            )
        )
    expected = np.array([cells.under_lines(factors, offsets).mean(axis=0) for factors, offsets, _ in drifts])
    chances = _CHANCE * np.array([chance for *_, chance in drifts])
    return Candidates([Line(cells.column, factor, offset)] * len(drifts), 0 * chances, chances, expected)


def _chance(size: float, scale: float) -> float:
    """Of a size as close to this one as can be told."""
    return float(0.375 * (1 + (size / scale) ** 2 / _DEGREES) ** (-(_DEGREES + 1) / 2) * RESOLUTION / scale)
