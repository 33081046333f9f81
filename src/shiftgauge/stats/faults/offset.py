"""An offset: a constant was added to a number, as by a new zero or another time zone."""

import numpy as np

from shiftgauge.stats.faults.base import Candidates
from shiftgauge.stats.faults.cells import Cells
from shiftgauge.stats.faults.lines import candidates_of, has_scale, landmarks, round_numbers

_CUSTOMARY, _EACH = (273.15, -273.15), 0.001
# Where the whole population is far from the source, a move of the mean by up to so many standard deviations is common.
_IF_FAR, _NEAR = 0.02, 2.5


def candidates(cells: Cells) -> Candidates | None:
    """The gaps between the domains' quantiles and some values between those, rounded."""
    if not has_scale(cells.bins):
        return None
    source, target = landmarks(cells.bins)
    gaps = target - source
    low, high = np.quantile(gaps, [0.1, 0.9]).tolist()
    gaps = np.append(gaps, np.linspace(low, high, 9))
    offsets = round_numbers(gaps) | dict.fromkeys(_CUSTOMARY, _EACH)
    found = candidates_of(cells, {(1.0, offset): chance for offset, chance in offsets.items()})
    is_near = abs(target[-2] - source[-2]) < _NEAR * cells.bins.known[0].std()
    return found and found._replace(if_far=_IF_FAR * is_near)
