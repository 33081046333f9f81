"""The unknowns given labels and a known mean, by Laplace's approximation."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shiftgauge.belief.constants import LABEL_POWER
from shiftgauge.belief.numbers.view import TAIL, View
from shiftgauge.core.types import Array

_STEPS = 40
# Labels that sit on the floor would otherwise be likeliest with no spread at all.
_NARROWEST = 0.15


class Normal(NamedTuple):
    """A distribution of the unknowns, and the logarithm of the evidence's chance under its prior.

    Attributes:
        root: times its own transpose, the covariance.
    """

    mean: Array
    root: Array
    log_evidence: float


@dataclass(frozen=True, eq=False)
class Likelihood:
    """What is known of the target's labels under one view.

    Attributes:
        labelled, y, counts: the labelled rows, their labels, and how much each counts.
        others, shares: rows that stand for those without a label, and their weights, which sum to one.
        mean: those labels' mean, if it is known; ``units`` says how many independent ones it is over.
    """

    labelled: View
    y: Array
    counts: Array
    others: View | None = None
    shares: Array | None = None
    mean: float = 0.0
    units: int = 1

    def posterior(self, centre: Array, sizes: Array) -> Normal:
        """Fisher scoring from a prior of independent normals. A step that does not help is halved."""
        at, (value, gradient, information) = np.zeros(len(centre)), self.local(centre)
        for _ in range(_STEPS):
            step = np.linalg.solve(np.outer(sizes, sizes) * information + np.eye(len(at)), sizes * gradient - at)
            if step @ (sizes * gradient - at) < 1e-4:
                break
            for trial in (at + step / 2**halved for halved in range(12)):
                if (found := self.local(centre + sizes * trial))[0] - trial @ trial / 2 > value - at @ at / 2:
                    at, (value, gradient, information) = trial, found
                    break
            else:
                break
        learnt, axes = np.linalg.eigh(np.outer(sizes, sizes) * information)
        left = (1 + np.maximum(learnt, 0)) ** -0.5
        log_evidence = value - at @ at / 2 + np.log(left).sum()
        return Normal(centre + sizes * at, sizes[:, None] * (axes * left) @ axes.T, float(log_evidence))

    def local(self, unknowns: Array) -> tuple[float, Array, Array]:
        """The log-likelihood, its gradient, and Fisher's information."""
        view, counts = self.labelled, LABEL_POWER * self.counts
        (centre, spread), (place, scale) = view.moved(unknowns), view.fit[:, view.band]
        free, spread = spread, np.hypot(spread, _NARROWEST * view.spread)
        z = ((self.y - centre) / spread - place) / scale
        value, pull = -counts @ ((TAIL + 1) / 2 * np.log1p(z * z / TAIL) + np.log(spread * scale)), z / (TAIL + z * z)
        # A centre on the floor stays there, unless its label draws it off.
        terms = view.terms * ((centre > view.floor) | (self.y > centre))
        by_width = np.vstack([terms * view.widening(centre), np.ones(len(z))]) * (free / spread) ** 2
        by_place = (np.vstack([terms / spread, np.zeros(len(z))]) + place * by_width) / scale
        gradient = by_place @ (counts * (TAIL + 1) * pull) + by_width @ (counts * ((TAIL + 1) * pull * z - 1))
        information = ((TAIL + 1) * counts * by_place @ by_place.T + 2 * TAIL * counts * by_width @ by_width.T) / (
            TAIL + 3
        )
        if (others := self.others) is not None and self.shares is not None:
            centre = others.moved(unknowns)[0]
            noise = self.shares @ others.spread**2 * (others.shapes.var() + 0.1) / min(self.units, 10_000)
            slope = np.append(others.terms @ (self.shares * np.where(centre > others.floor, 1, 0.01)), 0)
            gap = self.mean - self.shares @ (centre + others.spread * others.shapes.mean(axis=1)[others.band])
            value, gradient = value - (gap**2 / noise + np.log(noise)) / 2, gradient + slope * gap / noise
            information = information + np.outer(slope, slope) / noise
        return float(value), gradient, information
