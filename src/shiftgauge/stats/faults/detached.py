"""A column detached from its rows: they have other rows' values, as after a stale join, or their own with noise."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from shiftgauge.core.types import Array
from shiftgauge.stats.faults.base import Candidates, ColumnFault, Kind
from shiftgauge.stats.faults.cells import Cells
from shiftgauge.stats.faults.lines import has_scale, matching_line

# The share of the rows that are struck, with its probability and the chance that a new population weakens a link so.
_SHARES = {1.0: (0.85, 1e-4), 0.75: (0.05, 0.01), 0.5: (0.05, 0.1)}
# The same two for noise, which is tried if a number's standard deviation has grown by a factor in this range.
_NOISE, _LEAST_WIDENING, _MOST_WIDENING = (0.03, 0.001), 1.15, 4.0


@dataclass(frozen=True, eq=False)
class Detached(ColumnFault):
    """A random ``share`` of the rows have another row's value."""

    share: float

    @property
    def kind(self) -> Kind:
        return "detached"

    def describe(self) -> str:
        where = "" if self.share == 1 else f" in about {self.share:.0%} of the target's rows"
        return f"has its usual values, but they no longer go with the other columns{where}, as after a stale join"

    @property
    def keeps_values(self) -> bool:
        return self.share == 1

    def lost(self, X: Array) -> Array:
        return np.full(len(X), self.share)

    def strikes(self, X: Array) -> Array:
        return self.lost(X)


@dataclass(frozen=True, eq=False)
class Noisy(Detached):
    """Noise was added to a number. It leaves about as much of the true values as that ``share`` would."""

    deviation: float

    def describe(self) -> str:
        return f"has noise added, with a standard deviation of about {self.deviation:.2g}"


@dataclass(frozen=True, eq=False)
class Garbled(Detached):
    """The user calls it broken, and no kind of fault fits it."""

    def describe(self) -> str:
        return "is broken in a way that no kind of fault fits"


def candidates(cells: Cells) -> Candidates:
    """Each share, and for a number that has spread out, the noise that would do so."""
    independent = np.outer(cells.expected.sum(axis=1), cells.expected.sum(axis=0))
    faults = [Detached(cells.column, share) for share in _SHARES]
    expected = [share * independent + (1 - share) * cells.expected for share in _SHARES]
    priors = list(_SHARES.values())
    if has_scale(cells.bins):
        source, target = cells.bins.known
        if (
            _LEAST_WIDENING < (widening := target.std() / source.std()) < _MOST_WIDENING
            and matching_line(cells.bins)[0] > 1
        ):
            deviation = float(source.std() * np.sqrt(widening**2 - 1))
            noise = deviation * ndtri((np.arange(32) + 0.5) / 32)
            faults.append(Noisy(cells.column, float(1 - 1 / widening**2), deviation))
            expected.append(cells.under_lines(np.ones(len(noise)), noise).mean(axis=0))
            priors.append(_NOISE)
    return Candidates(faults, np.array(priors)[:, 0], np.array(priors)[:, 1], np.array(expected))
