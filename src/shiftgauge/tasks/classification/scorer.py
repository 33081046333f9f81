"""The scorer of classes. Expected labels are (labellings, classes, rows) of probabilities.

One minus the sum of a row's probabilities is the chance of a class that the source lacks, on which the model is wrong.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import gammainc

from shiftgauge.core.estimate import LEVEL
from shiftgauge.core.types import Array
from shiftgauge.metrics.calibration import row_gaps
from shiftgauge.metrics.classification import costs_of, undefined_without
from shiftgauge.metrics.counts import AveragedClasses, SoftCounts, draw_classes, one_hot
from shiftgauge.metrics.metric import Metric
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import CHUNK_CELLS, LabelledResiduals, Scorer

_BY_MISTAKES = "accuracy", "cost", "log_loss", "brier"
# With this many labels of the rarest class, a metric is stable enough to be worked out on the weighted labels.
_STABLE_LABELS = 30
_SMALLEST_STEP = 1e-3
# A custom metric needs real labels, so under probabilities it is a mean over so many draws, or over so many rows.
_CUSTOM_DRAWS, _CUSTOM_ROWS = 48, 500_000


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassScorer(Scorer):
    """Averages are over the classes that both the source and the scored rows have.

    Attributes:
        averaged: the source's classes.
    """

    classes: Array
    averaged: AveragedClasses
    costs: Array | None = None

    def as_expected(self, y: Array) -> Array:
        return one_hot(y, len(self.classes), np.float32)

    def centre(self, values: Array) -> Array:
        return values.mean(axis=0)

    def draw(self, expected: Array, count: int, rng: np.random.Generator) -> Array:
        return draw_classes(expected.mean(axis=0), rng.random((count, expected.shape[-1])))

    def counts(self, predictions: Predictions, labels: Array, weights: Array) -> Iterator[SoftCounts]:
        """The counts of a few labellings at a time. One real labelling is counted exactly."""
        averaged = self._averaged(predictions, labels, weights)
        classes = len(self.classes)
        step = max(1, CHUNK_CELLS // (classes * len(predictions)))
        count = max(len(labels), len(weights))
        for start in range(0, count, step):
            own, own_weights = (each[start : start + step] if len(each) > 1 else each for each in (labels, weights))
            if own.ndim == 2:
                unseen = (own < 0).astype(np.float32)
                own = one_hot(own, classes, float if count == 1 else np.float32)
            else:
                unseen = 1 - own.sum(axis=1)
                unseen[unseen < 1e-4] = 0
            unseen_weight = np.sum(unseen * own_weights, axis=1) if unseen.any() else 0.0
            yield SoftCounts(predictions, own, own_weights, self.positive, averaged, unseen_weight)

    def _score(self, predictions: Predictions, labels: Array, weights: Array) -> Array:
        def values(metric: Metric, counts: SoftCounts) -> Array:
            return self._of_draws(metric, counts) if metric.custom and labels.ndim == 3 else metric.of(counts)

        parts = self.counts(predictions, labels, weights)
        return np.concatenate([np.column_stack([values(metric, part) for metric in self.metrics]) for part in parts])

    def _of_draws(self, metric: Metric, counts: SoftCounts) -> Array:
        """Each row's draws are spread evenly over its classes, so a mean over rows has hardly any noise."""
        rows, found = counts.labels.shape[-1], []
        is_certain = np.isin(counts.labels, (0, 1)).all()
        draws = 1 if is_certain else int(np.clip(_CUSTOM_ROWS // rows, 1, _CUSTOM_DRAWS))
        rng = np.random.default_rng(0)
        uniforms = (rng.permuted(np.tile(np.arange(draws), (rows, 1)), axis=1).T + rng.random(rows)) / draws
        for number in range(max(len(counts.labels), len(counts.weights))):
            labels = draw_classes(counts.labels[number % len(counts.labels)], uniforms)
            weights = counts.weights[number % len(counts.weights)]
            found.append(self.only(metric.name)(counts.predictions, labels, weights).mean())
        return np.array(found)

    def _averaged(self, predictions: Predictions, labels: Array, weights: Array) -> AveragedClasses:
        """On one real labelling they are scikit-learn's: the classes that those rows have, or are given."""
        counting, classes = weights.any(axis=0), len(self.classes)
        if labels.ndim == 2:
            counted = labels if counting.all() else labels[:, counting]
            rows = np.array([np.count_nonzero(counted == code) for code in range(classes)]) / len(labels)
        else:
            rows = labels.mean(axis=0) @ counting.astype(labels.dtype)
        present = rows >= 0.5
        predicted = np.bincount(predictions.values + 1, counting, classes + 1)[1:] > 0
        predicted &= self.averaged.seen | (not self.averaged.named)
        if labels.ndim == 2 and len(labels) == 1 and present.any():
            return AveragedClasses(present, present | predicted)
        if not (self.averaged.labelled & present).any():
            return self.averaged
        return AveragedClasses(self.averaged.labelled & present, self.averaged.seen & (present | predicted))

    def corrected(
        self, predictions: Predictions, expected: Array, weights: Array, labelled: LabelledResiduals
    ) -> Array:
        """The labelled rows are added once with their labels, and taken off once with their expected ones.

        A metric is close to linear in a small step of that, whose result is then scaled up. A custom one stays.
        That fails if a class that was expected to be rare is not: a ratio's slope near an empty denominator says
        nothing of its value far from there. The whole step is then taken, which gives the weighted labels' metric.
        A metric with a sampling floor never takes it, as that would bring in the floor of so few rows.
        """
        expected = expected.mean(axis=0, dtype=float)
        unknown = labelled.expected.mean(axis=0, dtype=float)
        values = np.tile(self.under(predictions, expected[None], weights), (len(labelled.y), 1))
        if all(metric.custom for metric in self.metrics):
            return values
        expected_counts = unknown.sum(axis=1)[self.averaged.labelled]
        real_counts = one_hot(labelled.y[0], len(self.classes))[0].sum(axis=1)[self.averaged.labelled]
        is_exceeded = _exceeds(real_counts, expected_counts)
        step = 1.0 if is_exceeded else np.clip(expected_counts.min() / _STABLE_LABELS, _SMALLEST_STEP, 1)
        by_step: dict[float, list[int]] = {}
        for place, metric in enumerate(self.metrics):
            if not metric.custom:
                by_step.setdefault(_SMALLEST_STEP if metric.sampling_floor else float(step), []).append(place)
        every = predictions.followed_by(labelled.predictions).followed_by(labelled.predictions)
        averaged = self._averaged(predictions, expected[None], weights[None])
        chunk = max(1, CHUNK_CELLS // (len(self.classes) * len(every)))
        for start in range(0, len(labelled.y), chunk):
            rows = slice(start, start + chunk)
            real = one_hot(labelled.y[rows], len(self.classes))
            labels = np.concatenate([np.broadcast_to(expected, (len(real), *expected.shape)), real], axis=2)
            labels = np.concatenate([labels, np.broadcast_to(unknown, real.shape)], axis=2)
            lacking = 1 - labels.sum(axis=1)
            for size, places in by_step.items():
                added = size * labelled.weights[rows]
                signed = np.hstack([np.broadcast_to(weights, (len(real), len(weights))), added, -added])
                unseen = np.sum(np.where(lacking < 1e-4, 0, lacking) * signed, axis=1)
                counts = SoftCounts(every, labels, signed, self.positive, averaged, unseen)
                after = np.column_stack([self.metrics[place].of(counts) for place in places])
                values[rows, places] += (after - values[rows, places]) / size
        return self.clipped(values) if is_exceeded else values

    def row_losses(self, predictions: Predictions, expected: Array) -> tuple[Array, Array]:
        chances = expected.mean(axis=0, dtype=float)
        name = self.metric.name
        ones = np.ones(len(predictions))
        predicted = predictions.values == np.arange(len(chances))[:, None]
        if name == "cost" and self.costs is not None:
            return np.sum(chances * costs_of(self.costs - self.costs.min(), predictions.values), axis=0), ones
        if name == "calibration_error":
            return row_gaps(predictions, chances, self.positive), ones
        if name == "observed_expected" and predictions.scores is not None:
            scores = predictions.scores[:, self.positive]
            gaps = chances[self.positive] - scores
            return gaps * np.sign(gaps.sum()), scores
        if self.metric.ideal == "source":  # No row is worse than another for its label.
            return 0 * ones, ones
        if name in _BY_MISTAKES or self.metric.custom:
            return 1 - np.sum(chances * predicted, axis=0), ones
        if self.positive is not None and name in ("precision", "recall", "specificity", "f1"):
            real = chances[self.positive]
            flagged = predicted[self.positive].astype(float)
            false, missed = flagged * (1 - real), real * (1 - flagged)
            return {
                "precision": (false, flagged),
                "recall": (missed, real),
                "specificity": (false, 1 - real),
                "f1": (false + missed, real + flagged),
            }[name]
        balanced = chances / (chances.mean(axis=1, keepdims=True) + 1 / len(predictions))
        if self.metric.needs == "scores" and predictions.scores is not None:
            below = (predictions.scores.argsort(axis=0).argsort(axis=0).T + 0.5) / len(predictions)
            return np.sum(balanced * (1 - below), axis=0), balanced.sum(axis=0)
        return np.sum(balanced * ~predicted, axis=0), balanced.sum(axis=0)

    def is_defined(self, predictions: Predictions, expected: Array, weights: Array) -> bool:
        if self.metric.needs != "scores":
            return super().is_defined(predictions, expected, weights)
        present = expected.mean(axis=0) @ (weights > 0) >= 0.5
        return bool(present.sum() > 1 and (self.positive is None or present[self.positive]))

    def undefined(self, predictions: Predictions, y: Array) -> dict[str, str]:
        classes, positive = self.classes.tolist(), self.positive
        present = np.bincount(y[y >= 0], minlength=len(classes)) > 0
        absent = positive is not None and not present[positive]
        why = "the labelled rows are of one class"
        if positive is not None and absent:
            why = f"no labelled row is of class {classes[positive]!r}"
        found = dict.fromkeys(undefined_without(present, positive), why)
        if positive is not None and positive not in predictions.values:
            names = ["precision", "f1"] if absent else ["precision"]
            found |= dict.fromkeys(names, f"the model predicts {classes[positive]!r} for no labelled row")
        if positive is not None and predictions.scores is not None and not predictions.scores[:, positive].any():
            found["observed_expected"] = f"every labelled row has a score of 0 for {classes[positive]!r}"
        return {name: found[name] for name in self.names if name in found}

    def deviations_at(self, values: Array, source: Array, units: int) -> Array:
        """A share varies more towards a half, and a loss as it grows."""
        is_share = np.array([metric.in_points and np.isfinite(metric.limits).all() for metric in self.metrics])
        now, before = (np.where(is_share, np.sqrt(np.abs(v * (1 - v))), np.abs(v)) for v in (values, source))
        return np.fmin(np.fmax(now / np.maximum(before, units**-0.5), 1), 10)


def _exceeds(real: Array, expected: Array) -> bool:
    """Whether a class with few expected labels has more real ones than Poisson counts would give by chance."""
    tails = gammainc(real, expected)[(real > expected) & (expected < _STABLE_LABELS)]
    return bool(np.any(tails < (1 - LEVEL) / len(real)))
