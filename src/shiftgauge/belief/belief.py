"""The belief: a weighted set of worlds, each of which gives every target row a distribution over labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.constants import FITTED, Constants
from shiftgauge.belief.explanations import clusters
from shiftgauge.belief.explanations.explanation import Explanation
from shiftgauge.belief.testimony import Testimony
from shiftgauge.belief.worlds import Signs, unknowns, world_weights
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.stacking import normalised

Views = dict[tuple[int, int], Array]
_CHUNK_CELLS, _CHUNK_ROWS = 500_000, 50_000


@dataclass(frozen=True, eq=False)
class Belief:
    """What the target's labels probably are, given its rows and a model's outputs on both domains.

    Attributes:
        on_source, on_target: those outputs, for the reference's held-out rows and the comparison's target rows.
        known: the testimony beside the reference's committee, where many targets share it.
    """

    comparison: Comparison
    explanations: Sequence[Explanation]
    on_source: Predictions
    on_target: Predictions
    constants: Constants = FITTED
    known: Testimony | None = None

    @cached_property
    def testimonies(self) -> list[Testimony]:
        """For each explanation, what the model's outputs add to its committee."""
        y, committees = self.comparison.reference.held.y, [each.ensemble for each in self.explanations]
        heard = {} if self.known is None else {self.comparison.reference.ensemble: self.known}
        heard |= {c: Testimony.of(self.on_source, c.on_source, y) for c in dict.fromkeys(committees) if c not in heard}
        return [heard[each] for each in committees]

    @cached_property
    def signs(self) -> Signs:
        """All that the weights depend on."""
        comparison, found = self.comparison, self.explanations
        reference, names = comparison.reference, dict.fromkeys(name for each in found for name in each.support)
        rises = [
            _gap(each.on_target, found[0].on_target) - _gap(each.ensemble.on_source, reference.ensemble.on_source)
            for each in found
            if each.name == clusters.NAME
        ]
        return Signs(
            support={name: np.array([each.support.get(name, 0.0) for each in found]) for name in names},
            lost=np.array([t.lost(e.on_target, self.on_target) for t, e in zip(self.testimonies, found, strict=True)]),
            separation=2 * comparison.domain_test[1] - 1,
            separation_noise=np.sqrt(sum(2 / count for count in comparison.units) / 3),
            distance=comparison.distance_as_they_are,
            moved=np.abs(np.exp(comparison.as_they_are).mean(axis=0) - reference.class_shares).sum() / 2,
            dissent=max([0.0, *rises]),
            table=float(reference.is_table),
        )

    @cached_property
    def weights(self) -> Array:
        """(explanations, 2, unknowns): the weight of each world."""
        return world_weights(self.signs, self.constants)

    @property
    def explanation_weights(self) -> dict[str, float]:
        """Each explanation's weight by name, the heaviest first."""
        weights = zip(self.explanations, self.weights.sum(axis=(1, 2)).tolist(), strict=True)
        return {each.name: weight for each, weight in sorted(weights, key=lambda pair: -pair[1])}

    @property
    def learners(self) -> tuple[str, ...]:
        """The names of the learners behind the explanations."""
        return tuple(dict.fromkeys(name for each in self.explanations for name in each.ensemble.members))

    @cached_property
    def class_order(self) -> Array:
        """The classes as the source first shows them. Chance is dealt in this order, so that names do not matter."""
        reference = self.comparison.reference
        seen = np.concatenate([reference.source.y, np.arange(len(reference.schema.classes))])
        return np.unique(seen, return_index=True)[1].argsort()

    @cached_property
    def _unknowns(self) -> tuple[Array, Array]:
        return unknowns(self.class_order.argsort())

    def worlds(self, rows: Array, wanted: Array) -> Iterator[tuple[tuple[int, int, Array], Array]]:
        """The ``wanted`` worlds, a few at a time: their index, and their labels as (worlds, classes, rows)."""
        slopes, shifts = (part.astype(np.float32) for part in self._unknowns)
        predictions, step = self.on_target.take(rows), max(1, _CHUNK_CELLS // (len(rows) * shifts.shape[1]))
        for number, heard in np.argwhere(wanted.any(axis=2)).tolist():
            logs = self._view(number, heard, self.explanations[number].on_target[rows], predictions).T.astype(
                np.float32
            )
            for chunk in np.split(own := np.flatnonzero(wanted[number, heard]), range(step, len(own), step)):
                labels = slopes[chunk, None, None] * logs
                labels += shifts[chunk, :, None]
                np.exp(labels, out=labels)
                labels /= labels.sum(axis=1, keepdims=True)
                yield (number, heard, chunk), labels

    def drawn(self, views: Views, count: int, rng: np.random.Generator) -> Array:
        """(worlds, classes, rows): the labels in some worlds drawn by their weight, for the rows of ``views``."""
        slopes, shifts = (part.astype(np.float32) for part in self._unknowns)
        places = np.searchsorted(np.cumsum(self.weights), (np.arange(count) + 0.5) / count)
        worlds = zip(*np.unravel_index(rng.permutation(places), self.weights.shape), strict=True)
        logits = [slopes[u] * views[int(e), int(h)].T.astype(np.float32) + shifts[u, :, None] for e, h, u in worlds]
        return softmax(logits, axis=1)

    def probabilities(self, predictions: Predictions, positions: Array) -> Array:
        """Each class's probability for the rows at these positions in the whole target, given the model's outputs.

        It is the explanations' weighted mean, at the expected slope.
        """
        weights, total = self.weights.sum(axis=2), np.zeros((len(predictions), self._unknowns[1].shape[1]), np.float32)
        slope = self.weights.sum(axis=(0, 1)) @ self._unknowns[0]
        for start in range(0, len(predictions), _CHUNK_ROWS):
            rows = np.arange(start, min(start + _CHUNK_ROWS, len(predictions)))
            for index, view in self.views(predictions.take(rows), positions[rows]).items():
                total[rows] += weights[index] * np.exp(normalised(slope * view))
        return total

    def views(self, predictions: Predictions, positions: Array) -> Views:
        """Those rows' log-probabilities under each explanation, without the model's outputs and with them."""
        X, fold = self.comparison.whole.X[positions], self.comparison.fold_of_every_row[positions]
        found: Views = {}
        compared = np.array_equal(positions, self.comparison.rows)
        for number, each in enumerate(self.explanations):
            judged = each.on_target if compared else each.on_rows(X, fold)
            found |= {(number, heard): self._view(number, heard, judged, predictions) for heard in (0, 1)}
        return found

    def _view(self, number: int, heard: int, judged: Array, predictions: Predictions) -> Array:
        return self.explanations[number].shifted(
            self.testimonies[number].heard(judged, predictions) if heard else judged
        )


def _gap(first: Array, second: Array) -> float:
    """The mean total variation between two sets of log-probabilities."""
    return float(np.abs(np.exp(first) - np.exp(second)).sum(axis=1).mean() / 2)
