"""The product's own estimate of a model's drop in accuracy, from its PHD with a panel of partners.

The constants are fitted by ``python -m benchmarks.estimate --calibrate``; docs/how-it-works.md explains them.
"""

from dataclasses import dataclass

import numpy as np

from shiftgauge.core.estimate import Estimate

LEVEL = 0.9
Z = 1.645
# The standard deviation of what no signal shows, such as the gap between the folds' models and the final one.
UNSEEN = 0.015
# Beyond this separation, more distance adds no doubt.
_FAR = 0.25


@dataclass(frozen=True)
class Signals:
    """Label-free signs of a drop. Each is zero in expectation when the domains are one population.

    Attributes:
        soft: how much lower the panel's probability of the model's answer is on the target than on the source.
        hard: how much more often its members disagree with the model there: the rise in PHD.
        spread: the standard deviation of ``soft`` between the members.
        separation: how little the domains overlap on the columns that predict the label, from 0 to 1.
        noise: the standard error of ``soft``.
        wide: whether the rows are long vectors or pictures, and not a table.
    """

    soft: float
    hard: float
    spread: float
    separation: float
    noise: float
    wide: bool

    @property
    def rise(self) -> float:
        """What the drop is a multiple of. Labels in tables are noisy, and soft PHD allows for that."""
        return self.hard if self.wide else self.soft

    @property
    def unease(self) -> float:
        """What each arm of the range is a multiple of. On tables it needs both dissent and distance."""
        return abs(self.hard) if self.wide else float(np.sqrt(self.spread * min(self.separation, _FAR)))


@dataclass(frozen=True)
class Calibration:
    """The multiples for the drop, and for the range's arms towards a smaller and a larger one."""

    drop: float
    below: float
    above: float


TABLE = Calibration(drop=0.96, below=0.92, above=1.23)
WIDE = Calibration(drop=1.04, below=0.24, above=1.04)


def estimate_drop(signals: Signals, accuracy: float, calibration: Calibration | None = None) -> Estimate:
    """The drop from a source ``accuracy``, with its empirical range. A gain is a negative drop."""
    calibration = calibration or (WIDE if signals.wide else TABLE)
    drop = float(np.clip(calibration.drop * signals.rise, accuracy - 1, accuracy))
    below, above = np.hypot(signals.unease * np.array([calibration.below, calibration.above]), Z * signals.noise)
    low, high = float(max(drop - below, accuracy - 1)), float(min(drop + above, accuracy))
    return Estimate(drop, low, high, LEVEL, "empirical")


def accuracy_after(drop: Estimate, accuracy: float, source_rows: int, target_rows: int) -> Estimate:
    """The accuracy on the target's own rows. Its range adds both domains' sampling noise to the drop's."""
    value = accuracy - drop.value
    variance = sum(
        _smoothed(p, n) * (1 - _smoothed(p, n)) / n for p, n in ((accuracy, source_rows), (value, target_rows))
    )
    below, above = (
        np.hypot(arm, Z * np.sqrt(variance + UNSEEN**2)) for arm in (drop.high - drop.value, drop.value - drop.low)
    )
    return Estimate(value, float(max(value - below, 0)), float(min(value + above, 1)), LEVEL, "empirical")


def _smoothed(share: float, rows: int) -> float:
    return (share * rows + 1) / (rows + 2)
