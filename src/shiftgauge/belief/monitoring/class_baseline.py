"""A monitor's baseline where the label is a class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.belief.monitoring.baseline import Baseline, sample_size
from shiftgauge.belief.ranges import Outlook, recall_objections
from shiftgauge.belief.reference import Reference
from shiftgauge.belief.scoring import Scoring
from shiftgauge.belief.testimony import Testimony, views_of
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import LabelledDomain
from shiftgauge.metrics.classification import Metric, class_recalls
from shiftgauge.metrics.counts import AveragedClasses, SoftCounts, known_labels
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.folds import count_units
from shiftgauge.stats.stacking import Stack, fit_intercepts, fit_stack, normalised

_CALIBRATED_CELLS, _RESAMPLED_CELLS, _MOST_CELLS, _DRAWS = 60_000, 10_000, 100_000, 60
_WORST_LOG_LOSS = 9.0  # Of a class that was given one chance in 8,000.


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassBaseline(Baseline):
    """It can give labels to any of the model's answers.

    Attributes:
        calibration: from answers alone to labels.
        missed: what the belief, where it heeds the model, misses of ``measured``.
        recalls: each class's, on the source.
        shares: the least and the most of each class in every window, if the user knows them.
    """

    counted: AveragedClasses
    calibration: Stack
    missed: Array
    recalls: Array
    shares: Array | None = None

    @classmethod
    def of(
        cls,
        reference: Reference,
        on_held: Predictions,
        measured: tuple[LabelledDomain, Predictions],
        one_model: bool,
        metrics: Sequence[Metric],
        positive: int | None,
        shares: Array | None,
    ) -> "ClassBaseline":
        """From the model's answers for the reference's held-out rows, and for the rows that it is measured on."""
        (rows, predictions), classes = measured, len(reference.schema.classes)
        subsample, kept = reference.subsample(2 * sample_size(reference.settings.effort))
        on_source, rng = on_held.take(kept), generator(reference.settings.seed, "baseline")
        order, counted = (
            rng.permutation(len(rows)),
            AveragedClasses.among(rows.y, predictions.codes, rows.weights, classes),
        )

        some = order[: max(_CALIBRATED_CELLS // classes, 5000)]
        views = views_of(np.zeros((len(some), classes)), predictions.take(some), on_source)
        stack = fit_stack(views, rows.y[some], [0.0] * len(views))
        if rows.weights is not None and rows.weights[some].any():
            more = fit_intercepts(stack(views), rows.y[some], rows.weights[some])
            stack = replace(stack, intercepts=stack.intercepts + more)

        # Whole units are resampled, and enough of them to hold the rarest class.
        scarce = min(50 * len(rows) // np.bincount(rows.y)[np.unique(rows.y)].min(), max(_MOST_CELLS // classes, 2000))
        some = np.flatnonzero(np.isin(rows.units, rows.units[order[: max(_RESAMPLED_CELLS // classes, scarce)]]))
        light = replace(rows, X=rows.y, raw=None).take(some)
        scoring = Scoring(metrics, positive, counted, light, predictions.take(some))
        labels = known_labels(light.y, classes)[0]
        noise = np.array(list(scoring.noise(labels, np.arange(classes), rng, resampled=True, count=200).values()))
        units, unset = count_units(rows.units), np.empty(0)
        # A sample without one mistake shows no spread, and is no proof that there are none.
        least = [units**-0.5 if m.in_points else 1e-9 for m in metrics]
        spread = np.maximum(noise * np.sqrt(count_units(light.units)), least)

        base = cls(
            reference=subsample,
            on_source=on_source,
            one_model=one_model,
            metrics=metrics,
            positive=positive,
            counted=counted,
            calibration=stack,
            units=units,
            measured=unset,
            spread=spread,
            missed=unset,
            recalls=unset,
            shares=shares,
        )
        labellings = np.stack([known_labels(rows.y, classes)[0], base.calibrated(predictions)])
        exact, calibrated = base.figures(predictions, labellings, rows.weights)
        heard = base.testimony.heard(base.testimony.judged, on_source) + subsample.reweighting
        labellings = np.stack([np.exp(normalised(heard)).T, base.calibrated(on_source)])
        believed, plain = base.figures(on_source, labellings, subsample.source.weights)
        recalls = class_recalls(base.counts(predictions, known_labels(rows.y, classes), rows.weights))[0]
        return replace(base, measured=exact, missed=exact - calibrated - (believed - plain), recalls=recalls)

    @cached_property
    def testimony(self) -> Testimony:
        """What the model's outputs add to the reference's committee."""
        return Testimony.of(self.on_source, self.reference.ensemble.on_source, self.reference.held.y)

    @cached_property
    def influence(self) -> Array:
        """Within a rare class, one row moves a lot."""
        shares = np.maximum(self.reference.class_shares, 1 / len(self.on_source))[self.counted.labelled]
        rare = 1 / (shares.min() * (len(shares) if self.positive is None else 1))
        plain = {"accuracy": 1.0, "brier": 1.0, "log_loss": _WORST_LOG_LOSS}
        scales = np.maximum(np.abs(self.measured), 1)
        ranges = [np.ptp(m.limits) if m.name == "cost" else rare * s for m, s in zip(self.metrics, scales, strict=True)]
        return np.array([plain.get(m.name, size) for m, size in zip(self.metrics, ranges, strict=True)])

    def spread_at(self, values: Array) -> Array:
        """A share varies more towards a half, a loss as it grows."""
        share = np.array([m.in_points and not m.simulated for m in self.metrics])
        sizes = [np.where(share, np.sqrt(np.abs(v * (1 - v))), np.abs(v)) for v in (values, self.measured)]
        return self.spread * np.fmin(np.fmax(sizes[0] / np.maximum(sizes[1], self.units**-0.5), 1), 10)

    def plain(self, predictions: Predictions) -> Predictions:
        """Answers of the source's kind: scores that should be probabilities are kept from 0 to 1."""
        if predictions.scores is None or not self.on_source.probabilities:
            return replace(predictions, probabilities=False)
        return Predictions(predictions.codes, np.clip(predictions.scores, 0, 1), probabilities=True)

    def calibrated(self, predictions: Predictions) -> Array:
        """(classes, rows): the labels to expect from these answers alone, if they mean what they did."""
        nothing = np.zeros((len(predictions), len(self.calibration.intercepts)))
        return np.exp(self.calibration(views_of(nothing, self.plain(predictions), self.on_source))).T

    def figures(
        self, predictions: Predictions, labels: Array, weights: Array | None, counted: AveragedClasses | None = None
    ) -> Array:
        """(labellings, metrics)."""
        counts = self.counts(predictions, labels, weights, counted)
        return np.column_stack([_drawn(m, counts) if m.simulated else m.of(counts) for m in self.metrics])

    def counts(
        self, predictions: Predictions, labels: Array, weights: Array | None, counted: AveragedClasses | None = None
    ) -> SoftCounts:
        """What a row's labels lack of 1 is a class that the source does not have."""
        weights = np.ones(len(predictions)) if weights is None else weights
        foreign = np.maximum((1 - labels.sum(axis=1, dtype=float)) @ weights, 0)
        foreign[foreign < 1e-6 * weights.sum()] = 0
        return SoftCounts(predictions, labels, weights[None], self.positive, counted or self.counted, foreign)

    def collapsed(self, counts: SoftCounts) -> list[str]:
        """A clause for each class whose recall has collapsed, by labellings that are equally likely."""
        rows = counts.support.mean(axis=0) / counts.weights.mean()
        before, noise = self.recalls * (rows >= 1), np.sqrt(0.5 / np.maximum(rows, 1))
        weights = np.full(len(counts.labels), 1 / len(counts.labels))
        outlook = Outlook(before, class_recalls(counts), noise, noise)
        return recall_objections(outlook, weights, self.reference.schema.classes)


def _drawn(metric: Metric, counts: SoftCounts) -> Array:
    """A metric that needs real labels, as a mean over draws of them. It leaves out rows that have none."""
    found = []
    for labels in counts.labels:
        rows, sure = np.flatnonzero(labels.sum(axis=0) > 0.5), np.isin(labels, (0, 1)).all()
        count = 1 if sure else -(-_DRAWS // len(counts.labels))
        draws = np.broadcast_to(labels[:, rows], (count, len(labels), len(rows)))
        own = replace(counts, predictions=counts.predictions.take(rows), labels=draws, weights=counts.weights[:, rows])
        found.append(metric.of(own).mean())
    return np.array(found)
