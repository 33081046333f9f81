"""Metrics, as pure functions of a tally. On real labels each equals scikit-learn's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.metrics.counts import SoftCounts, ratio

COST_TITLE = "Cost per row"


@dataclass(frozen=True)
class Metric:
    """A function that gives one value for each labelling, and how to read that value.

    Attributes:
        of: takes a ``SoftCounts`` for classes, and ``Moments`` for a number.
        needs: the least that the model must give.
        is_loss: whether lower is better.
        in_points: whether it runs from 0 to 1, so that a tolerance is in its own points.
        simulated: whether it draws one set of labels from their probabilities, and so varies as real labels would.
        percent: whether a score in points reads as a percentage.
        signed: whether it is best at 0, and worse on either side.
    """

    name: str
    title: str
    of: Callable[[Any], Array]
    needs: Literal["classes", "scores", "probabilities"] = "classes"
    is_loss: bool = False
    in_points: bool = True
    limits: tuple[float, float] = (0.0, 1.0)
    simulated: bool = False
    percent: bool = True
    signed: bool = False

    def worse(self, values: Any, source: Any) -> Any:
        """How much worse these values are than the source's."""
        if self.signed:
            return np.abs(values) - np.abs(source)
        return values - source if self.is_loss else source - values


def class_shares(counts: SoftCounts) -> Array:
    """Each class's share of the rows."""
    return ratio(counts.support, counts.total[:, None])


def class_recalls(counts: SoftCounts) -> Array:
    """Each class's share of rows that are answered right."""
    return ratio(counts.hits, counts.support)


def _accuracy(counts: SoftCounts) -> Array:
    return ratio(counts.hits.sum(axis=1), counts.total)


def _balanced_accuracy(counts: SoftCounts) -> Array:
    return class_recalls(counts)[:, counts.counted.labelled].mean(axis=1)


def _macro(counts: SoftCounts, values: Array) -> Array:
    return counts.over_classes(values, counts.counted.seen)


def _precision(counts: SoftCounts) -> Array:
    return _macro(counts, ratio(counts.hits, counts.predicted))


def _recall(counts: SoftCounts) -> Array:
    return _macro(counts, class_recalls(counts))


def _specificity(counts: SoftCounts) -> Array:
    others = counts.total[:, None] - counts.support
    return _macro(counts, ratio(others - counts.predicted + counts.hits, others))


def _f1(counts: SoftCounts) -> Array:
    return _macro(counts, ratio(2 * counts.hits, counts.support + counts.predicted))


def _roc_auc(counts: SoftCounts) -> Array:
    """One class against the rest. With no rows on one side, a ranking is as good as any other."""
    both = np.minimum(counts.support, counts.total[:, None] - counts.support) > 0
    return counts.over_classes(np.where(both, counts.ranked[0], 0.5), counts.counted.labelled)


def _average_precision(counts: SoftCounts) -> Array:
    return counts.over_classes(counts.ranked[1], counts.counted.labelled)


def _log_loss(counts: SoftCounts) -> Array:
    scores = counts.predictions.scores
    assert scores is not None
    least = np.finfo(scores.dtype).eps
    return counts.mean(-np.log(np.clip(scores.T, least, 1 - least)))


def _brier(counts: SoftCounts) -> Array:
    """The squared error summed over the classes, and halved for two."""
    scores = counts.predictions.scores
    assert scores is not None
    return counts.mean(np.sum(scores**2, axis=1) - 2 * scores.T + 1) / (2 if scores.shape[1] == 2 else 1)


def costs_of(costs: Array, predictions: Array) -> Array:
    """(classes, rows): what each answer costs under each label. One that is no class, -1, costs as the worst does."""
    return np.column_stack([costs, costs.max(axis=1)])[:, predictions]


def cost_metric(costs: Array) -> Metric:
    """The mean cost of a row, where ``costs[true, predicted]`` is that of each outcome."""

    def cost(counts: SoftCounts) -> Array:
        return counts.mean(costs_of(costs, counts.predictions.codes))

    return Metric("cost", COST_TITLE, cost, is_loss=True, in_points=False, limits=(costs.min(), costs.max()))


def undefined_without(present: Array, positive: int | None) -> list[str]:
    """The metrics that mean nothing on rows which have only the ``present`` classes."""
    names = ["balanced_accuracy", "roc_auc"] * int(present.sum() < 2)
    if positive is not None and not present[positive]:
        names += ["recall", "roc_auc", "average_precision"]
    elif present.sum() < 2:
        names += ["specificity"]
    return list(dict.fromkeys(names))


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", "Accuracy", _accuracy),
        Metric("balanced_accuracy", "Balanced accuracy", _balanced_accuracy),
        Metric("precision", "Precision", _precision),
        Metric("recall", "Recall", _recall),
        Metric("specificity", "Specificity", _specificity),
        Metric("f1", "F1", _f1),
        Metric("roc_auc", "ROC AUC", _roc_auc, "scores"),
        Metric("average_precision", "Average precision", _average_precision, "scores"),
        Metric("log_loss", "Log loss", _log_loss, "probabilities", True, in_points=False, limits=(0.0, np.inf)),
        Metric("brier", "Brier score", _brier, "probabilities", True, limits=(0.0, 2.0)),
    )
}
