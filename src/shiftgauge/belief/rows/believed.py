"""A sample of the target with the labels that it may have, for figures about any part of it."""

from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.evidence.informed import Informed
from shiftgauge.belief.numbers.informed import InformedNumbers
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain
from shiftgauge.metrics.counts import known_labels
from shiftgauge.metrics.predictions import Predictions

WORLDS = 64
_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 10_000, 2000, 100_000


@dataclass(frozen=True, eq=False)
class Believed:
    """Labels have the rows last, as a ``Ruler`` takes them.

    Attributes:
        positions: the rows' places in the whole target.
        worlds: equally likely labellings.
        expected: for classes, each one's probability; for a number, the worlds again.
        known: which rows have a real label.
        unseen: like ``expected``, but without any row's own label.
    """

    positions: Array
    rows: Domain
    predictions: Predictions
    worlds: Array
    expected: Array
    known: Array
    unseen: Array

    @classmethod
    def of_belief(cls, belief: Belief) -> "Believed":
        """Of classes, without evidence."""
        comparison, rng = belief.comparison, generator(belief.comparison.reference.settings.seed, "believed")
        kept = _some(comparison, np.arange(len(comparison.rows)))
        positions, predictions = comparison.rows[kept], belief.on_target.take(kept)
        chances = belief.drawn(belief.views(predictions, positions), WORLDS, rng)
        rows, known = comparison.whole.take(positions), np.zeros(len(positions), bool)
        expected = chances.mean(axis=0)[None]
        return cls(positions, rows, predictions, _drawn(chances, belief, rng), expected, known, expected)

    @classmethod
    def of_informed(cls, informed: Informed) -> "Believed":
        """Of classes, with evidence. A row of a class that the source lacks has no label at all."""
        comparison, rng = informed.comparison, generator(informed.seed, "believed")
        foreign, weights = np.isin(informed.positions, informed.evidence.foreign), informed.rows.weights
        kept = _some(comparison, np.flatnonzero(foreign | (weights != 0)))
        if informed.is_complete:
            worlds = expected = known_labels(informed.y[kept], len(informed.belief.class_order)).astype(np.float32)
        else:
            chances = np.concatenate([labels[..., kept] for _, labels in informed.worlds()])
            worlds = _drawn(chances[:: len(chances) // WORLDS], informed.belief, rng)
            expected = informed.expected[None, :, kept]
        positions, native = informed.positions[kept], ~foreign[kept]
        rows, known = comparison.whole.take(positions), ~native | (informed.y[kept] >= 0)
        predictions, partly = informed.predictions.take(kept), known.any() and not known.all()
        unseen = informed.belief.probabilities(predictions, positions).T[None] if partly else expected
        return cls(positions, rows, predictions, worlds * native, expected * native, known, unseen)

    @classmethod
    def of_numbers(cls, informed: InformedNumbers) -> "Believed":
        """With evidence or without."""
        kept = _some(informed.comparison, np.flatnonzero(informed.rows.weights != 0))
        y, positions = informed.y[kept], informed.positions[kept]
        worlds = y[None] if informed.is_complete else np.concatenate([each[:, kept] for each in informed.worlds()])
        unseen = worlds[:: -(-len(worlds) // WORLDS)]
        worlds = np.where(np.isnan(y), unseen, y)
        rows = informed.comparison.whole.take(positions)
        return cls(positions, rows, informed.predictions.take(kept), worlds, worlds, np.isfinite(y), unseen)

    def knowing(self, known: Array, labels: Array) -> "Believed":
        """The same, with these rows given their part of one labelling."""
        worlds, expected = (np.where(known, labels, each) for each in (self.worlds, self.expected))
        return replace(self, worlds=worlds, expected=expected, known=known)


def _some(comparison: Comparison, rows: Array) -> Array:
    reference = comparison.reference
    most = int(np.clip(_MOST_CELLS // max(len(reference.schema.classes), 1), _FEWEST_ROWS, _MOST_ROWS))
    return np.sort(generator(reference.settings.seed, "believed", "rows").permutation(rows)[:most])


def _drawn(chances: Array, belief: Belief, rng: np.random.Generator) -> Array:
    """One label for each row in each world."""
    above = np.cumsum(chances[:, belief.class_order], axis=1)[:, :-1]
    drawn = np.sum(rng.random((len(chances), 1, chances.shape[2]), np.float32) >= above, axis=1, keepdims=True)
    return (drawn == belief.class_order.argsort()[:, None]).astype(np.float32)
