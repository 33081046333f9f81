"""The rows that changes are played on, and the metric read there."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.domain import Domain, LabelledDomain, weights_of
from shiftgauge.diagnosis.moved import sample
from shiftgauge.diagnosis.subject import Subject
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.bootstrap import bootstrap_weights

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS, _RESAMPLES = 4000, 1000, 400_000, 16
# A replay is off by about this share of the cost that it finds.
_ROUGHNESS = 0.3
Cost = tuple[float, float]


@dataclass(frozen=True, eq=False)
class EvaluationSample:
    """A bounded sample of each domain, with one row from each unit.

    Attributes:
        predictions: the model's, on the source's rows and then the target's.
        judged: what the reference's learners say of the same rows: log-probabilities, or a number.
    """

    subject: Subject
    source: LabelledDomain
    target: Domain
    predictions: Predictions
    judged: Array
    seed: int
    rng: np.random.Generator

    @classmethod
    def of(cls, subject: Subject) -> "EvaluationSample":
        """Its source rows are held out."""
        comparison, reference = subject.comparison, subject.comparison.reference
        seed, schema, (ours, theirs) = reference.settings.seed, reference.schema, comparison.independent
        most = int(np.clip(_MOST_CELLS // max(schema.width, 10 * len(schema.classes)), _FEWEST_ROWS, _MOST_ROWS))
        rng = generator(seed, "causes")
        sides = (np.flatnonzero(ours[reference.held_rows]), np.flatnonzero(theirs))
        source, target = (rows[sample(len(rows), most, rng)] for rows in sides)
        predictions = subject.on_source.take(source).followed_by(subject.on_target.take(target))
        rows = reference.source.take(reference.held_rows[source])
        judged = np.vstack([reference.ensemble.on_source[source], comparison.on_target[target]])
        return cls(subject, rows, comparison.target.take(target), predictions, judged, seed, rng)

    @cached_property
    def X(self) -> Matrix:
        """The features of the source's rows and then the target's."""
        parts = [self.source.X, self.target.X]
        return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.concatenate(parts)

    @cached_property
    def on_source(self) -> Predictions:
        """The model's predictions for the source's rows."""
        return self.predictions.take(np.arange(len(self.source)))

    def sides(self, values: Array) -> tuple[Array, Array]:
        """The source's, and the target's."""
        return values[: len(self.source)], values[len(self.source) :]

    @cached_property
    def _times(self) -> Array:
        weights = weights_of(self.source) + (0 if self.source.weights is None else 1e-9)
        return np.vstack([weights, bootstrap_weights(self.source.units, _RESAMPLES, self.rng, weights)])

    def read(self, predictions: Predictions, weights: Array | float = 1.0, native: float = 1.0) -> Array:
        """The metric of these predictions for the source's rows: with each row once, and then as a bootstrap has them.

        Only the ``native`` share of each row has its label, and the rest is of a class that the source lacks.
        """
        scorer = self.subject.scorer
        return scorer(predictions, native * scorer.as_expected(self.source.y), self._times * weights)[:, 0]

    def cost(self, after: Array, before: Array) -> Cost:
        """How much worse the first value is than the second, shrunk to 0 by its sampling error, and its variance."""
        drops = np.nan_to_num(self.subject.scorer.metric.worse(after, before))
        size, noise = float(drops[0]), float(drops[1:].var())
        return size**3 / (size**2 + noise + 1e-300), noise + (_ROUGHNESS * size) ** 2
