"""Metrics of classes, as functions of soft confusion counts. On real labels each equals scikit-learn's.

A new one is an entry in ``METRICS``.
"""

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.metrics.calibration import calibration_error, sampling_floor
from shiftgauge.metrics.counts import SoftCounts, ratio
from shiftgauge.metrics.metric import Metric

COST_TITLE = "Cost per row"
# The share of the rows, from the highest score down, that the lift is of.
TOP_SHARE = 0.1


def class_shares(counts: SoftCounts) -> Array:
    """Each class's share of the rows."""
    return ratio(counts.support, counts.total[:, None])


def class_recall(code: int) -> Metric:
    """One class's recall, as a metric that no option names."""
    return Metric(f"recall of class {code}", "Recall", lambda counts: counts.recalls[:, code])


def _accuracy(counts: SoftCounts) -> Array:
    return ratio(counts.hits.sum(axis=1), counts.total)


def _balanced_accuracy(counts: SoftCounts) -> Array:
    return counts.recalls[:, counts.averaged.labelled].mean(axis=1)


def _macro(counts: SoftCounts, values: Array) -> Array:
    return counts.over_classes(values, counts.averaged.seen)


def _precision(counts: SoftCounts) -> Array:
    return _macro(counts, ratio(counts.hits, counts.predicted))


def _recall(counts: SoftCounts) -> Array:
    return _macro(counts, counts.recalls)


def _specificity(counts: SoftCounts) -> Array:
    others = counts.total[:, None] - counts.support
    return _macro(counts, ratio(others - counts.predicted + counts.hits, others))


def _f1(counts: SoftCounts) -> Array:
    return _macro(counts, ratio(2 * counts.hits, counts.support + counts.predicted))


def _roc_auc(counts: SoftCounts) -> Array:
    """One class against the rest. With no rows on one side, a ranking is as good as any other."""
    both = np.minimum(counts.support, counts.total[:, None] - counts.support) > 0
    return counts.over_classes(np.where(both, counts.ranked[0], 0.5), counts.averaged.labelled)


def _average_precision(counts: SoftCounts) -> Array:
    return counts.over_classes(counts.ranked[1], counts.averaged.labelled)


def _gini(counts: SoftCounts) -> Array:
    return 2 * _roc_auc(counts) - 1


def _ks(counts: SoftCounts) -> Array:
    """The largest gap between the distribution functions of the positive rows' scores and of the others'."""
    flagged, found = counts.positive_gains
    own = counts.support[:, counts.positive]
    share = ratio(own, counts.total)
    beyond_chance = found - share[:, None].astype(found.dtype) * flagged.astype(found.dtype)
    return ratio(np.abs(beyond_chance).max(axis=1), own * (1 - share))


def _lift(counts: SoftCounts) -> Array:
    """The label rate of the top rows over that of all. Rows that tie at the cut count in part."""
    flagged, found = counts.positive_gains
    top, labellings = TOP_SHARE * flagged[:, -1], np.arange(max(len(flagged), len(found)))
    last = np.argmax(flagged >= top[:, None], axis=1)
    (rows_before, rows), (found_before, found_to) = (
        (np.where(last > 0, each[labellings % len(each), last - 1], 0), each[labellings % len(each), last])
        for each in (flagged, found)
    )
    in_top = found_before + (found_to - found_before) * ratio(top - rows_before, rows - rows_before)
    return ratio(in_top, TOP_SHARE * counts.support[:, counts.positive])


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


def _label_rate(counts: SoftCounts) -> Array:
    """Rows of an unseen class are left out."""
    return ratio(counts.support[:, counts.positive], counts.support.sum(axis=1))


def _observed_expected(counts: SoftCounts) -> Array:
    scores = counts.predictions.scores
    assert scores is not None
    return ratio(_label_rate(counts), counts.mean(np.broadcast_to(scores[:, counts.positive], scores.T.shape)))


def costs_of(costs: Array, predictions: Array) -> Array:
    """(classes, rows): what each prediction costs under each label. One that is no class, -1, costs the most."""
    return np.column_stack([costs, costs.max(axis=1)])[:, predictions]


def cost_metric(costs: Array) -> Metric:
    """The mean cost of a row, where ``costs[true, predicted]`` is that of each outcome."""

    def cost(counts: SoftCounts) -> Array:
        return counts.mean(costs_of(costs, counts.predictions.values))

    return Metric("cost", COST_TITLE, cost, is_loss=True, in_points=False, limits=(costs.min(), costs.max()))


def undefined_without(present: Array, positive: int | None) -> list[str]:
    """The metrics that mean nothing on rows which have only the ``present`` classes."""
    names = ["balanced_accuracy", "roc_auc", "gini", "ks"] if present.sum() < 2 else []
    if positive is not None and not present[positive]:
        names += ["recall", "roc_auc", "average_precision", "gini", "ks", "lift"]
    elif present.sum() < 2:
        names += ["specificity"]
    return list(dict.fromkeys(names))


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", "Accuracy", _accuracy, is_proportion=True),
        Metric("balanced_accuracy", "Balanced accuracy", _balanced_accuracy),
        Metric("precision", "Precision", _precision),
        Metric("recall", "Recall", _recall),
        Metric("specificity", "Specificity", _specificity),
        Metric("f1", "F1", _f1),
        Metric("roc_auc", "ROC AUC", _roc_auc, "scores"),
        Metric("average_precision", "Average precision", _average_precision, "scores"),
        Metric("log_loss", "Log loss", _log_loss, "probabilities", True, in_points=False, limits=(0.0, np.inf)),
        Metric("brier", "Brier score", _brier, "probabilities", True, limits=(0.0, 2.0)),
        Metric(
            "calibration_error",
            "Calibration error",
            calibration_error,
            "probabilities",
            True,
            sampling_floor=sampling_floor,
        ),
        Metric(
            "observed_expected",
            "Observed / expected",
            _observed_expected,
            "probabilities",
            limits=(0.0, np.inf),
            percent=False,
            ideal=1.0,
            needs_positive=True,
        ),
        Metric(
            "label_rate", "Label rate", _label_rate, "nothing", ideal="source", is_proportion=True, needs_positive=True
        ),
        Metric("gini", "Gini", _gini, "scores", limits=(-1.0, 1.0), needs_positive=True),
        Metric("ks", "KS", _ks, "scores", needs_positive=True),
        Metric(
            "lift",
            f"Lift in the top {TOP_SHARE:.0%}",
            _lift,
            "scores",
            in_points=False,
            limits=(0.0, 1 / TOP_SHARE),
            needs_positive=True,
        ),
    )
}
