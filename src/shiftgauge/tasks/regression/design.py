"""How the target's numbers may depart from an explanation: a location-scale model, linear in its parameters.

    y = max(centre(x) + theta . terms(x) + exp(widening) * spread(x) * e, floor)

The error e has the shape that the source's errors have at that level of the centre. The terms are a shift, a slope,
how far a line has run beyond the source's rows, the learners' disagreement, the part of the user's model that is in
doubt, and a slope for each of the columns that bear most on the label. Labels are weighed by a Student t, so that
one wild label moves little.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.stats.laplace import Bound, Expansion
from shiftgauge.tasks.constants import LABEL_POWER
from shiftgauge.tasks.evidence import Evidence

DEGREES_OF_FREEDOM = 4
# The first terms. Those of single columns follow, and the last parameter is the widening.
SHIFT, SLOPE, BEYOND, DISAGREEMENT, DOUBTED = range(5)
# Labels that sit on the floor would otherwise be likeliest with no spread at all.
_NARROWEST = 0.15
# A known mean is held to no more exactly than that of so many rows.
_MOST_UNITS = 10_000


@dataclass(frozen=True, eq=False)
class LocationScaleDesign:
    """Each row's centre and spread where every parameter is 0.

    Attributes:
        terms: (parameters - 1, rows): what one unit of each adds to the centre.
        band: each row's place in ``shapes`` and ``student``.
        shapes, student, floor, power, lowest: as in ``LocationScale``.
        pad: a centre this near the floor still has some spread.
    """

    centre: Array
    spread: Array
    terms: Array
    band: Array
    shapes: Array
    student: Array
    floor: float
    power: float
    pad: float
    lowest: float

    def take(self, rows: Array) -> "LocationScaleDesign":
        parts = {name: getattr(self, name)[..., rows] for name in ("centre", "spread", "terms", "band")}
        return replace(self, **parts)

    def with_terms(self, terms: Array) -> "LocationScaleDesign":
        return replace(self, terms=np.vstack([terms[:, 0], self.terms]))

    def supporting(self, evidence: Evidence) -> "LocationScaleDesign":
        return replace(self, floor=-np.inf, power=0.0) if shows_no_floor(evidence) else self

    def moved(self, theta: Array) -> tuple[Array, Array]:
        """The centres and the spreads, from (parameters,) or (draws, parameters)."""
        centre = np.maximum(self.centre + theta[..., :-1] @ self.terms, self.floor)
        spread = self.spread * np.exp(np.clip(theta[..., -1:], -30, 30))
        if self.power:  # Prices that double, and counts, vary more too.
            spread *= (self._level(centre) / self._level(self.centre)) ** self.power
        return centre, spread

    def draw(self, thetas: Array, rng: np.random.Generator, unit: Array | None = None) -> Array:
        """(draws, rows): one label for each row.

        Above a floor of 0, none lies far below the source's lowest label, so that a metric may divide by them.
        """
        centre, spread = self.moved(thetas)
        atoms = rng.integers(self.shapes.shape[1], size=centre.shape, dtype=np.int16)
        atoms = (atoms if unit is None else atoms[:, unit]) + self.band * self.shapes.shape[1]
        least = np.clip(centre / 2, self.lowest / 10, self.lowest) if self.floor == 0 else self.floor
        return np.maximum(centre + spread * self.shapes.ravel()[atoms], least)

    def log_likelihood(self, theta: Array, y: Array, weights: Array) -> Expansion:
        dof, weights = DEGREES_OF_FREEDOM, LABEL_POWER * weights
        centre, free_spread = self.moved(theta)
        spread = np.hypot(free_spread, _NARROWEST * self.spread)
        location, scale = self.student[:, self.band]
        z = ((y - centre) / spread - location) / scale
        value = -weights @ ((dof + 1) / 2 * np.log1p(z * z / dof) + np.log(spread * scale))
        # A centre on the floor stays there, unless its label draws it off.
        terms = self.terms * ((centre > self.floor) | (y > centre))
        growth = self.power / self._level(centre) if self.power else 0.0
        # How each parameter moves the logarithm of the scale, and the location in units of the scale.
        by_width = np.vstack([terms * growth, np.ones(len(z))]) * (free_spread / spread) ** 2
        by_place = (np.vstack([terms / spread, np.zeros(len(z))]) + location * by_width) / scale
        pull = (dof + 1) * z / (dof + z * z)
        gradient = by_place @ (weights * pull) + by_width @ (weights * (pull * z - 1))
        information = (dof + 1) * weights * by_place @ by_place.T + 2 * dof * weights * by_width @ by_width.T
        return Expansion(float(value), gradient, information / (dof + 3))

    def bounds(self, theta: Array, means: Array, weights: Array, units: int) -> Iterator[Bound]:
        centre = self.moved(theta)[0]
        # A centre on the floor does not move at first, but it can.
        slope = np.append(self.terms @ (weights * np.where(centre > self.floor, 1, 0.01)), 0)
        expected = weights @ (centre + self.spread * self.shapes.mean(axis=1)[self.band])
        variance = weights @ self.spread**2 * (self.shapes.var() + 0.1) / min(units, _MOST_UNITS)
        low, high = means[:, 0] - expected + slope @ theta
        yield Bound(slope, low, high, variance)

    def _level(self, centre: Array) -> Array:
        return centre + self.pad + self.spread / 4


def shows_no_floor(evidence: Evidence) -> bool:
    """Whether a label, or their known mean, is negative."""
    return bool(
        evidence.y[evidence.positions].min(initial=0) < 0 or (evidence.means is not None and evidence.means.min() < 0)
    )
