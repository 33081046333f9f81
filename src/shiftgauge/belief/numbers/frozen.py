"""The belief about a number as a model: it gives any row a prediction and an interval, whatever the other rows are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from shiftgauge.belief.numbers.belief import Grounds
from shiftgauge.belief.numbers.footing import Footing, Questions
from shiftgauge.belief.numbers.reference import SPREAD
from shiftgauge.belief.numbers.view import View
from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.predictors import Predictor


class Voice(NamedTuple):
    """One explanation's part in the model. Saved models hold these arrays.

    Attributes:
        vote, weight: its say in the prediction, and in how far off that may be.
        reading: (2, features): a gain and an offset that put rows back into the source's terms; empty for neither.
        unknowns, covariance: their mean, and how unsure that is.
    """

    vote: Array
    weight: Array
    reading: Array
    unknowns: Array
    covariance: Array


class Described(NamedTuple):
    """Each row's centre and spread, the standard deviation of that centre, and its band."""

    centre: Array
    spread: Array
    doubt: Array
    band: Array


@dataclass(frozen=True, eq=False)
class FrozenBelief:
    """Fitted learners, and what turns their numbers into a distribution.

    Attributes:
        predictors: by name, those that ``questions`` asks.
        additions: learners of what the rest missed on labelled target rows. Their answers add to the centre.
    """

    predictors: Mapping[str, Predictor]
    questions: Questions
    footing: Footing
    voices: Sequence[Voice]
    additions: Sequence[Predictor] = ()
    # No encoder is fine-tuned for a number.
    side = None

    @classmethod
    def of(cls, grounds: Grounds, members: Mapping[str, Predictor]) -> "FrozenBelief":
        """The learners as they are, with the source's own errors for its intervals."""
        count = len(grounds.on_source.terms) + 1
        plain = Voice(np.ones(()), np.ones(()), np.empty(0), np.zeros(count), np.zeros((count, count)))
        return cls(
            {**members, SPREAD: grounds.reference.spread.for_source[0]}, grounds.questions, grounds.footing, [plain]
        )

    def view(self, reading: Array, X: Matrix) -> View:
        """The rows under one voice's reading of them."""
        X = (X * reading[0] + reading[1]).astype(np.float32) if reading.size else X
        return self.footing.view(self.questions(lambda name, rows: self.predictors[name].logits(rows)[:, 0], X))

    def described(self, X: Matrix) -> Described:
        """The voices as one."""
        votes, parts, bands = np.array([voice.vote for voice in self.voices]), [], []
        for voice in self.voices:
            view = self.view(voice.reading, X)
            centre, spread = view.moved(voice.unknowns)
            variance = np.einsum("tn,tn->n", voice.covariance[:-1, :-1] @ view.terms, view.terms)
            parts.append((centre, spread * np.exp(voice.covariance[-1, -1] / 2), variance))
            bands.append(view.band)
        (centre, spread, _), (centres, _, variances) = np.tensordot(votes, parts, 1), np.swapaxes(parts, 0, 1)
        variance = np.array([voice.weight for voice in self.voices]) @ (variances + (centres - centre) ** 2)
        centre = np.maximum(centre + sum(each.logits(X)[:, 0] for each in self.additions), self.footing.floor)
        return Described(centre, spread, np.sqrt(np.maximum(variance, 0)), bands[int(votes.argmax())])

    def __call__(self, X: Matrix) -> Array:
        # A voice without a vote only widens the intervals, and costs as much time as any other.
        return replace(self, voices=[voice for voice in self.voices if voice.vote]).described(X).centre

    def with_interval(self, X: Matrix, level: float) -> Array:
        """(rows, 3): the prediction, and the ends between which the label lies with this probability."""
        centre, spread, doubt, band = self.described(X)
        ends = np.quantile(self.footing.shapes, [(1 - level) / 2, 0.5, (1 + level) / 2], axis=1)[:, band] * spread
        arms = np.hypot(ends[[0, 2]] - ends[1], ndtri((1 + level) / 2) * doubt)
        low, high = np.minimum(ends[1] - arms[0], 0), np.maximum(ends[1] + arms[1], 0)
        return np.column_stack([centre, np.maximum(centre + low, self.footing.floor), centre + high])

    def without_floor(self) -> "FrozenBelief":
        """The same for labels that turn out to be negative at times."""
        return replace(
            self,
            predictors={name: replace(each, floor=None) for name, each in self.predictors.items()},
            footing=replace(self.footing, floor=np.array(-np.inf), power=np.zeros(())),
        )
