"""How far the labels may depart from each explanation, before any of them is seen."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from shiftgauge.belief.constants import (
    DOUBTED_NEWS,
    FITTED,
    LEAST_FOR_NEW_ROWS,
    NUMBER_SIZES,
    SHARE_SPREAD,
    NumberConstants,
)
from shiftgauge.belief.numbers.view import BEYOND, DISSENT, DOUBTED, SHIFT, SLOPE
from shiftgauge.belief.worlds import onset
from shiftgauge.core.types import Array

_LIGHTEST, _LEAST = 1e-3, 0.01


@dataclass(frozen=True)
class Signs:
    """What the inputs show. The first three are those of a belief about classes.

    Attributes:
        moved: how far the mean centre has moved, in spreads.
        retreat: how much of the line's weight goes to the trees.
        ambiguous: whether no column has a fault but a new scale, which new kinds of row would show too.
        unknowns: how many there are.
    """

    support: Mapping[str, Array]
    separation: float
    separation_noise: float
    moved: float
    retreat: float
    ambiguous: bool
    unknowns: int


class Prior(NamedTuple):
    """Independent normals for one explanation's unknowns.

    Attributes:
        changed: whether it departs further than any explanation allows.
    """

    explanation: int
    changed: bool
    weight: float
    centre: Array
    sizes: Array


def priors(signs: Signs, constants: NumberConstants) -> list[Prior]:
    """A mixture with heavy tails. Its departures vanish as the domains become one population."""
    c, apart = constants, float(onset(signs.separation, signs.separation_noise, FITTED))
    factors = vars(FITTED) | {"drift_odds": c.drift_odds, "severity": 1.0}
    odds = np.zeros(1) + sum(values * factors[name] for name, values in signs.support.items())
    weights = np.maximum(softmax(odds + np.log(apart) * (np.arange(len(odds)) > 0)), 1e-12)
    if signs.ambiguous and weights[0] < LEAST_FOR_NEW_ROWS:
        weights = np.append(LEAST_FOR_NEW_ROWS, weights[1:] * (1 - LEAST_FOR_NEW_ROWS) / weights[1:].sum())
    centre, found = np.zeros(signs.unknowns), []
    centre[[DOUBTED, -1]] = DOUBTED_NEWS, apart * c.widening
    for number in np.union1d(0, np.flatnonzero(weights >= _LIGHTEST)).tolist():
        # Whatever moved the columns that a row shows has probably moved those that it does not, the same way.
        centre[SHIFT] = 0 if number else c.carry * apart * np.tanh(signs.moved)
        centre[DISSENT] = 0 if number else apart * signs.retreat
        for share, tail, rule in NUMBER_SIZES:
            sizes = np.full(signs.unknowns, np.hypot(apart * tail * c.slope, rule / 2))
            sizes[[SHIFT, SLOPE]] = np.hypot(apart * tail * np.array([c.shift, c.slope]), rule)
            sizes[[BEYOND, DISSENT, DOUBTED]] = np.hypot(SHARE_SPREAD * np.array([1, apart, 1]), min(rule, 2) / 2)
            # A mean that has hardly moved says nothing of the spread, so that does not share the others' tail.
            sizes[-1] = np.hypot(apart * c.width, np.log1p(rule) / 2)
            found.append(Prior(number, rule > 0, weights[number] * share, centre.copy(), np.hypot(sizes, _LEAST)))
    return found
