"""Soft confusion counts: the sums that metrics of classes are made of, for many labellings of the same rows at once."""

from dataclasses import dataclass

import numpy as np

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.metrics.predictions import Predictions


@dataclass(frozen=True, eq=False)
class AveragedClasses:
    """The classes that an average is over: those that some row has, and those that some row has or is given.

    They are settled once, on the source, so that a metric means the same on both domains.

    Attributes:
        named: whether the user named them, so that no other prediction ever counts as a class.
    """

    labelled: Array
    seen: Array
    named: bool = False

    @classmethod
    def among(cls, y: Array, predictions: Array, weights: Array | None, classes: int) -> "AveragedClasses":
        """The classes of these rows."""
        labelled, predicted = (np.bincount(codes + 1, weights, classes + 1)[1:] > 0 for codes in (y, predictions))
        return cls(labelled, labelled | predicted)


@dataclass(frozen=True, eq=False)
class SoftCounts:
    """Answers against labels. Real labels, a belief's probabilities and a bootstrap all take this form.

    Attributes:
        labels: (labellings, classes, rows): the probability that each row has each label, 0 or 1 if it is known.
        weights: (labellings, rows). Either this or ``labels`` may hold one labelling that serves for all.
        positive: the class that precision and its like are about; None averages them over the classes.
        unseen: in each labelling, the weight of the rows that have none of the classes. Their labels are all 0.
    """

    predictions: Predictions
    labels: Array
    weights: Array
    positive: int | None
    averaged: AveragedClasses
    unseen: Array | float = 0.0

    @cached_property
    def mass(self) -> Array:
        """The weight of each label on each row."""
        return self.labels * self.weights[:, None].astype(self.labels.dtype)

    @cached_property
    def total(self) -> Array:
        """The weight of all rows."""
        return self.support.sum(axis=1) + self.unseen

    @cached_property
    def support(self) -> Array:
        """For each class, the weight of the rows that have it."""
        return self.mass.sum(axis=2).astype(float)

    @cached_property
    def _predicted(self) -> Array:
        return (self.predictions.values == np.arange(self.labels.shape[1])[:, None]).astype(self.labels.dtype)

    @cached_property
    def predicted(self) -> Array:
        """For each class, the weight of the rows that were given it."""
        return np.broadcast_to(self.weights @ self._predicted.T, self.support.shape)

    @cached_property
    def hits(self) -> Array:
        """For each class, the weight of the rows that have it and were given it."""
        return np.einsum("lkn,kn->lk", self.mass, self._predicted).astype(float)

    @cached_property
    def recalls(self) -> Array:
        """For each class, the share of the rows that have it which were given it."""
        return ratio(self.hits, self.support)

    def mean(self, loss: Array) -> Array:
        """The mean of a loss that is given for each class and row. Rows of an unseen class are left out."""
        losses = self.mass.reshape(len(self.mass), -1) @ loss.ravel().astype(self.mass.dtype)
        return ratio(losses, self.support.sum(axis=1))

    @cached_property
    def positive_gains(self) -> tuple[Array, Array]:
        """``gains`` for the positive class."""
        assert self.positive is not None
        return self.gains(self.positive)

    def gains(self, code: int) -> tuple[Array, Array]:
        """From a class's highest score down to each other one: the weight of all rows, and of that class's rows."""
        order, ends = self.predictions.ranking(code)
        found = np.cumsum(np.take(self.mass[:, code], order, axis=1), axis=1)
        return np.cumsum(self.weights[:, order], axis=1)[:, ends], found if len(ends) == len(order) else found[:, ends]

    @cached_property
    def ranked(self) -> tuple[Array, Array]:
        """Each class's area under its ROC curve, and its average precision. Classes that do not count get 0."""
        area, precision = np.zeros(self.support.shape), np.zeros(self.support.shape)
        for code in range(self.labels.shape[1]) if self.positive is None else [self.positive]:
            flagged, found = self.gains(code) if self.positive is None else self.positive_gains
            step = np.diff(found, axis=1, prepend=found.dtype.type(0))
            own = self.support[:, code]
            # The weight of the rows that score less than each run of ties, and half of the run's own.
            below = flagged[:, -1:] - flagged + np.diff(flagged, axis=1, prepend=0) / 2
            area[:, code] = ratio(_dot(step, below) - own**2 / 2, own * (self.total - own))
            precision[:, code] = ratio(_dot(step * found, ratio(1.0, flagged)), own)
        return area, precision

    def over_classes(self, values: Array, averaged: Array) -> Array:
        """The positive class's value, or else the mean over these classes."""
        if self.positive is not None:
            return values[:, self.positive]
        return values[:, averaged].mean(axis=1)


def ratio(above: Array | float, below: Array) -> Array:
    """A quotient that is 0 where it would divide by 0, as scikit-learn's metrics have it."""
    return np.where(below > 0, above, 0) / np.where(below > 0, below, 1)


def one_hot(y: Array, classes: int, dtype: type = float) -> Array:
    """(labellings, classes, rows), from the class codes of one labelling or many. A negative code has no class."""
    return (np.atleast_2d(y)[:, None] == np.arange(classes)[:, None]).astype(dtype)


def draw_classes(probabilities: Array, uniforms: Array, order: Array | None = None) -> Array:
    """Class codes by the inverse of the distribution function.

    Args:
        probabilities: (..., classes, rows). One minus a row's sum is the chance of no class, whose code is -1.
        uniforms: (..., rows), from 0 to 1.
        order: the classes in the order in which they are laid out, so that their names need not matter.
    """
    order = np.arange(probabilities.shape[-2]) if order is None else order
    ends = probabilities[..., order, :]
    for place in range(1, len(order)):  # Along an inner axis, np.cumsum takes several times as long.
        ends[..., place, :] += ends[..., place - 1, :]
    ends[..., -1, :] += 1e-4  # Rounding must not leave a row without a class.
    passed = np.sum(uniforms[..., None, :] >= ends, axis=-2, dtype=np.int16)
    return np.append(order, -1).astype(np.int16).take(passed)


def _dot(left: Array, right: Array) -> Array:
    return np.einsum("...n,...n->...", left, right.astype(left.dtype))
