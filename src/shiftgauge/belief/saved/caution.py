"""How far to leave the baseline's answers, where the explanations do not agree on what that would bring."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shiftgauge.belief.constants import CAUTION, LEAST_FOR_NEW_ROWS, TOLERATED, VETO
from shiftgauge.belief.saved.goal import Goal, answered
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.metrics.predictions import Predictions

_SHARES = np.linspace(0, 1, 11)
# A gain under this much, in points or as a share of a loss, is not worth a change of model.
SLIGHT = 0.002
# Nor is one under this share of what going all the way is expected to bring.
_SLIVER = 0.1
# A lighter voice, or one that stands to gain less, is not worth telling the user of.
_WEIGHTY, _NOTABLE = 0.05, 0.01


class Move(NamedTuple):
    """A way to answer: the belief's share of the vote, the blend's gains, and what each voice expects of it."""

    share: float
    gains: Array
    predictions: Predictions
    expected: Array


@dataclass(frozen=True, eq=False)
class Moves:
    """The ways from a baseline to a belief, on a sample of the target.

    Attributes:
        start: the baseline's probabilities.
        voices: (voices, rows, classes): each one's.
    """

    goal: Goal
    baseline: Predictions
    start: Array
    voices: Array
    weights: Array

    @cached_property
    def believed(self) -> Array:
        """The voices as one."""
        return np.tensordot(self.weights, self.voices, 1)

    @cached_property
    def _labels(self) -> Array:
        return np.ascontiguousarray(self.voices.transpose(0, 2, 1))

    @cached_property
    def _before(self) -> Array:
        return self.goal.merit(self.baseline, self._labels)

    @property
    def unit(self) -> float:
        """What ``SLIGHT`` is a share of."""
        return 1.0 if self.goal.metric.in_points else abs(float(self.weights @ self._before))

    def by(self, probabilities: Array, share: float = 1.0, believed: Array | None = None) -> Move:
        """Answering from these probabilities."""
        gains = self.goal.gains(probabilities, self.believed if believed is None else believed)
        predictions = answered(probabilities, gains)
        return Move(share, gains, predictions, self.goal.merit(predictions, self._labels) - self._before)

    @cached_property
    def path(self) -> list[Move]:
        """From the baseline's probabilities to the belief's."""
        return [self.by((1 - share) * self.start + share * self.believed, share) for share in _SHARES.tolist()]

    def worth(self, move: Move, caution: float = CAUTION) -> float:
        """Its expected gain, with a loss under any voice counted so many times. A weighty voice can forbid it."""
        say = np.interp(self.weights, (LEAST_FOR_NEW_ROWS, VETO), (0, 1))
        if np.max(-move.expected * say) > TOLERATED * self.unit:
            return -np.inf
        return float(self.weights @ np.where(move.expected < 0, caution * move.expected, move.expected))

    def is_worthwhile(self, move: Move, caution: float = CAUTION) -> bool:
        """Whether it is better than staying put. A sliver of what is at stake is not: labels should decide that."""
        least = max(SLIGHT * self.unit, _SLIVER * float(self.weights @ self.path[-1].expected))
        return self.worth(move, caution) > 0 and float(self.weights @ move.expected) > least

    def best(self, caution: float = CAUTION) -> Move | None:
        """The move along the path that is worth most, or None to stay put."""
        move = max(self.path, key=lambda each: self.worth(each, caution))
        return move if self.is_worthwhile(move, caution) else None

    def forgone(self, chosen: Move | None) -> tuple[int, float, float] | None:
        """The voice that has most to gain beyond the chosen move, and what following it could gain and lose."""
        weighty, kept = np.flatnonzero(self.weights >= _WEIGHTY), 0.0 if chosen is None else chosen.expected
        own = {voice: self.by(self.voices[voice], believed=self.voices[voice]) for voice in weighty.tolist()}
        more = {voice: move.expected - kept for voice, move in own.items()}
        voice = max(own, key=lambda each: self.weights[each] * more[each][each])
        gain, loss = float(more[voice][voice]), -float(more[voice][weighty].min())
        return (voice, gain, loss) if gain > _NOTABLE * self.unit and loss > 0 else None

    def disputed(self, rng: np.random.Generator) -> Array:
        """The rows on which the voices or the baseline answer differently, those that would tell most tending first."""
        weighty = self.voices[self.weights >= min(_WEIGHTY, self.weights.max())]
        predictions = np.array(
            [self.baseline.codes, *(self.by(own, believed=own).predictions.codes for own in weighty)]
        )
        rows = np.flatnonzero(np.ptp(predictions, axis=0))
        voices, believed = self.voices[:, rows] + 1e-12, self.believed[rows] + 1e-12
        information = self.weights @ np.sum(voices * np.log(voices / believed), axis=2)
        return rows[np.argsort(rng.exponential(size=len(rows)) / np.maximum(information, 1e-6))]
