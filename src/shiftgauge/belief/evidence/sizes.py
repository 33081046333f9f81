"""How far the labels may depart from an explanation: a mixture of sizes, which the evidence then weighs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.constants import RULES
from shiftgauge.belief.evidence.departures import Scales
from shiftgauge.belief.worlds import unknown_scales

# The weights and scales of three normals whose mixture is close to the shift's Student t.
_TAILS = ((0.6, 0.85), (0.3, 1.9), (0.1, 5.0))


class Size(NamedTuple):
    """One prior for the unknowns."""

    weight: float
    changed: bool
    scales: Scales


def sizes(belief: Belief) -> Iterator[Size]:
    """The belief's own slope and shift, less of each by region, the source's noise, and a change of rule."""
    centre, slope, shift = (float(each) for each in unknown_scales(belief.signs, belief.constants))
    p = np.exp(belief.comparison.reference.ensemble.on_source)
    noise = (belief.comparison.units[0] * np.mean(p * (1 - p)) + 1) ** -0.5
    slope *= np.exp(centre)
    for share, rule in RULES:
        # Beside a change of rule, the shift's own tails hardly show.
        for weight, tail in ((1.0, _TAILS[1][1]),) if any(rule) else _TAILS:
            own = np.array(Scales(slope, slope / 3, shift * tail, slope / 2, shift / 2))
            sampling = np.array(Scales(0, noise, noise, 0, 0))
            yield Size(share * weight, any(rule), Scales(*np.sqrt(own**2 + sampling**2 + np.square(rule))))
