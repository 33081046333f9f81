"""What a model's own predictions add to the learners', and how far they are still believed on the target."""

from dataclasses import dataclass

import numpy as np

from shiftgauge.belief.numbers.footing import Said
from shiftgauge.core.types import Array

# No row's news counts for more than so many of the source's standard deviations.
_MOST = 4.0


@dataclass(frozen=True, eq=False)
class Testimony:
    """News is the part of a prediction that the learners do not foretell, in the row's own spread.

    Attributes:
        line: foretells the prediction from the learners' numbers.
        size: the news' root mean square on the source.
        weight: how much of it held-out labels bear out.
    """

    line: Array
    size: float
    weight: float
    rows: int

    @classmethod
    def of(cls, predicted: Array, said: Said, errors: Array) -> "Testimony":
        """From held-out source rows, and the ``errors`` that the learners leave there."""
        spread, centre, kept = np.exp(said.log_spread), said.members.mean(axis=1), np.ones(len(errors))
        design = np.vstack([said.members - centre[:, None], spread.mean() * kept]) / spread
        for _ in range(5):  # A model that runs off on a few rows must not tilt the line.
            line = np.linalg.lstsq((design * kept).T, (predicted - predicted.mean()) / spread * kept)[0]
            news = (predicted - predicted.mean()) / spread - line @ design
            kept = np.minimum(_MOST * np.abs(news).mean() / (np.abs(news) + 1e-300), 1)
        news, errors = news * kept, errors / spread
        errors, size = np.clip(errors, *np.quantile(errors, [0.005, 0.995])), float(np.sqrt(np.mean(news**2)))
        weight = float(np.clip(news @ errors / (news @ news + 5 * errors.var() + 1e-300), 0, 1.1))
        intercept = predicted.mean() + line[-1] * spread.mean() - line[:-1] @ centre
        return cls(np.append(line[:-1], intercept), size, weight, len(errors))

    def trust(self, predicted: Array, said: Said) -> tuple[float, float]:
        """The share of the target's news that is like the source's, and the part of its mean that is not.

        A model never vouches for itself: news that has grown, or that leans one way, is more likely its own fault.
        """
        news = self._news(predicted, said)
        lean, noise = float(np.median(news)), self.size**2 * (1 / self.rows + 1 / len(news)) * 4 + 1e-300
        lean = lean**3 / (lean**2 + noise + self.size**2 / 25)
        grown = np.mean(np.clip(news - lean, -_MOST * self.size, _MOST * self.size) ** 2)
        return min(self.size**2 / (grown + 1e-300), 1.0), lean

    def heard(self, predicted: Array, said: Said, trust: tuple[float, float] = (1.0, 0.0)) -> tuple[Array, Array]:
        """What the news adds to each centre, and what more it would if it were believed in full."""
        news, scale = self._news(predicted, said), self.weight * np.exp(said.log_spread)
        believed = trust[0] * np.clip(news - trust[1], -_MOST * self.size, _MOST * self.size)
        return scale * believed, scale * (news - believed)

    def _news(self, predicted: Array, said: Said) -> Array:
        return (predicted - self.line[:-1] @ said.members - self.line[-1]) / np.exp(said.log_spread)
