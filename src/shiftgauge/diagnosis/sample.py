"""The rows that changes are made or undone on, and the metric read there."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from shiftgauge.belief.broken import one_number
from shiftgauge.belief.draws import Draws
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.domain import Domain, LabelledDomain, weights_of
from shiftgauge.data.encode.schema import Column
from shiftgauge.diagnosis.moved import sample
from shiftgauge.diagnosis.subject import Subject
from shiftgauge.diagnosis.surrogate import Surrogate
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.bootstrap import bootstrap_weights
from shiftgauge.stats.faults.base import ColumnFault

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS, _RESAMPLES = 4000, 1000, 400_000, 16
_LABELLINGS = 64
# A reweighting is off by about this share of the cost that it finds.
_ROUGHNESS = 0.3
# Below this chance of a fault, its cost needs draws of its own.
_CERTAIN = 0.99
# A column is idle up to this share of the trees' gain, beyond that of noise. Outputs that keep less than this share of
# their variance have collapsed.
_IDLE, _COLLAPSED, _FITTED_ROWS, _NOISE_COLUMNS = 0.01, 0.25, 1500, 3
Cost = tuple[float, float]


@dataclass(frozen=True, eq=False)
class EvaluationSample:
    """A bounded sample of each domain, with one row from each unit.

    Attributes:
        predictions: the model's, on the source's rows and then the target's.
        judged: what the reference's learners say of the same rows: log-probabilities, or a number.
        drawn: the places of some of the rows that the subject's labels are drawn for.
    """

    subject: Subject
    source: LabelledDomain
    target: Domain
    predictions: Predictions
    judged: Array
    drawn: Array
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
        counting = np.flatnonzero(subject.draws.weights)
        drawn = np.sort(counting[sample(len(counting), most, rng)])
        return cls(subject, rows, comparison.target.take(target), predictions, judged, drawn, seed, rng)

    @cached_property
    def draws(self) -> Draws:
        """The subject's draws, for those rows."""
        return self.subject.draws.take(self.drawn)

    def draws_given(self, fault: ColumnFault) -> Draws:
        """The same, if a fault is real."""
        belief = self.subject.belief
        if belief.faults.get(fault, 1.0) >= _CERTAIN:
            return self.draws
        return belief.given(fault).sample(generator(self.seed, "given"), _LABELLINGS).take(self.drawn)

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

    def read_draws(
        self, draws: Draws, predictions: Predictions, weights: Array | float = 1.0, by_class: Array | None = None
    ) -> Array:
        """The metric of these predictions for the drawn rows: over the labellings, and then as a bootstrap has them.

        Args:
            by_class: a further factor on each row's weight, by its label.
        """
        scorer, labels = self.subject.scorer, _some(draws.labels)
        weights = np.atleast_2d(weights * (1.0 if by_class is None else self.by_label(by_class)))
        value = scorer.centre(scorer(predictions, labels, weights * self.draws.weights))
        some = np.arange(len(self._target_times)) * len(labels) // len(self._target_times)
        resampled = scorer(predictions, labels[some], weights[some % len(weights)] * self._target_times)
        return np.append(value, resampled[:, 0])

    def by_label(self, by_class: Array) -> Array:
        """(labellings, rows): each class's number, by the drawn labels. A class that the source lacks has 1."""
        labels = _some(self.draws.labels)
        return np.where(labels < 0, 1.0, by_class[labels.clip(min=0)])

    @cached_property
    def _target_times(self) -> Array:
        return bootstrap_weights(
            self.draws.rows.units, 2 * _RESAMPLES, generator(self.seed, "resamples"), self.draws.weights
        )

    def is_idle(self, column: Column) -> bool:
        """Whether a column says hardly more of the model's outputs than noise does, within each domain.

        If it sets the domains apart, trees that copy the model on both would take it for the cause of whatever else
        differs between them. Outputs that have all but stopped varying show nothing either way.
        """
        before, after = self.sides(one_number(self.predictions))
        if after.var() < _COLLAPSED * before.var():
            return False
        return all(
            gains[column.span].sum() <= _IDLE + gains[-_NOISE_COLUMNS:].max() for gains in map(self._gains, (0, 1))
        )

    def _gains(self, side: int) -> Array:
        if side not in self._known_gains:
            rows = self.sides(np.arange(len(self.predictions)))[side][:_FITTED_ROWS]
            X = np.column_stack([self.X[rows], generator(self.seed, "idle").random((len(rows), _NOISE_COLUMNS))])
            self._known_gains[side] = Surrogate.of(X, self.predictions.take(rows), self.seed).gains
        return self._known_gains[side]

    @cached_property
    def _known_gains(self) -> dict[int, Array]:
        return {}

    def cost(self, after: Array, before: Array, *, shrunk: bool = True) -> Cost:
        """How much worse the first value is than the second, and its variance. ``shrunk`` allows for chance."""
        drops = np.nan_to_num(self.subject.scorer.metric.worse(after, before))
        size, noise = float(drops[0]), variance_of(drops[1:])
        return size**3 / (size**2 + noise + 1e-300) if shrunk else size, noise + (_ROUGHNESS * size) ** 2


def variance_of(replicates: Array) -> float:
    """That of a normal with the same central 80%, since the belief's draws have heavy tails."""
    return float(np.ptp(np.quantile(replicates, [0.1, 0.9])) / (2 * ndtri(0.9))) ** 2


def _some(labels: Array) -> Array:
    return labels[:: -(-len(labels) // _LABELLINGS)]
