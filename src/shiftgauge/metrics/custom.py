"""A user's function of labels and predictions as a metric, called by scikit-learn's conventions; and MAPE as one."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.metrics.counts import SoftCounts
from shiftgauge.metrics.metric import Metric, Needs
from shiftgauge.metrics.regression import Residuals

Function = Callable[..., Any]
MAPE = "mape"
# MAPE leaves out the labels that lie within this share of the labels' mean size from 0.
NEAR_ZERO = 0.01
_SHUFFLES = 8
_GOLDEN_RATIO = 0.618034


def mape(y_true: Array, y_pred: Array, sample_weight: Array | None = None) -> float:
    """The mean of |error / label|, without the rows whose label is at or near 0. With no other row, it is 0."""
    weights = np.where(near_zero(y_true), 0, 1 if sample_weight is None else sample_weight)
    return float(weights @ np.abs(1 - y_pred / np.where(weights > 0, y_true, 1)) / (weights.sum() or 1))


def near_zero(y: Array) -> Array:
    """Which labels MAPE leaves out."""
    return np.abs(y) <= NEAR_ZERO * np.abs(y).mean()


def name_of(function: Function) -> str:
    """What a user's function goes by."""
    return str(getattr(getattr(function, "func", function), "__name__", type(function).__name__)).strip("<>")


def class_metric(function: Function, classes: Array, positive: int | None, *, weighted: bool) -> Metric:
    """A function of true classes and of predicted classes or scores. It leaves out rows that have no class."""
    name = name_of(function)
    arguments = list(inspect.signature(function).parameters)
    _check_weights(function, weighted)
    second = "".join(arguments[1:2])
    needs: Needs = "probabilities" if "prob" in second else "scores" if "score" in second else "predictions"
    # Of two classes a score is the last one's, unless the function can be told which is positive.
    scored, options = classes[-1], {}
    if len(classes) == 2 and "pos_label" in arguments:
        scored = getattr(function, "keywords", {}).get("pos_label", classes[positive or 0])
        options = {"pos_label": scored}

    def values(counts: SoftCounts) -> Array:
        codes, scores, results = counts.predictions.values, counts.predictions.scores, []
        for number in range(max(len(counts.labels), len(counts.weights))):
            labels, weights = counts.labels[number % len(counts.labels)], counts.weights[number % len(counts.weights)]
            y = labels.argmax(axis=0)
            if needs == "predictions" or scores is None:
                predicted = classes[np.where(codes < 0, y - 1, codes)]  # One that is no class is given as a wrong one.
            else:
                predicted = scores[:, int(classes[1] == scored)] if len(classes) == 2 else scores
            has_class = labels.any(axis=0)
            results.append(_call(function, classes[y], predicted, weights * has_class, weighted, options))
            if not np.isfinite(results[-1]):
                raise InputError(f"The metric {name} gave {results[-1]} for some drawn labels.")
        return np.array(results)

    return Metric(name, name, values, needs, limits=(-np.inf, np.inf), custom=True)


def number_metric(function: Function, *, weighted: bool) -> Metric:
    """A function of true and predicted numbers."""
    name = name_of(function)
    _check_weights(function, weighted)

    def values(residuals: Residuals) -> Array:
        results = []
        for y, weights in zip(*np.broadcast_arrays(residuals.labels, residuals.weights), strict=True):
            results.append(_call(function, y, residuals.predicted, weights, weighted, {}))
            if not np.isfinite(results[-1]):
                raise InputError(
                    f"The metric {name} gave {results[-1]}. If it divides by the label, try metric='mape'."
                )
        return np.array(results)

    return Metric(name, "MAPE" if name == MAPE else name, values, limits=(-np.inf, np.inf), custom=True)


def _check_weights(function: Function, weighted: bool) -> None:
    if weighted and "sample_weight" not in inspect.signature(function).parameters:
        raise InputError(
            f"The metric {name_of(function)} has no sample_weight argument, so it cannot use the weights. Add one."
        )


def _call(
    function: Function, y: Array, predicted: Array, weights: Array, weighted: bool, options: dict[str, Any]
) -> float:
    """Weights that are not the user's, such as a bootstrap's, are met by giving each row a whole number of times."""
    if weighted:
        rows = np.flatnonzero(weights)
        options = options | {"sample_weight": weights[rows]}
    else:
        if np.any(weights % 1):
            weights = weights / weights.mean(where=weights > 0) + np.arange(len(y)) * _GOLDEN_RATIO % 1
        rows = np.repeat(np.arange(len(y)), weights.astype(int))
    try:
        with warnings.catch_warnings(action="ignore"):
            return float(function(y[rows], predicted[rows], **options))
    except Exception as error:
        name = name_of(function)
        raise InputError(f"The metric {name} failed as {name}(true labels, predictions): {error!r}") from error


def stated_as_loss(function: Function) -> bool | None:
    """Whether lower is better, if the function says so by its attribute ``greater_is_better``."""
    stated = getattr(function, "greater_is_better", getattr(getattr(function, "func", None), "greater_is_better", None))
    return None if stated is None else not stated


def is_a_loss(function: Function, value_in_order: Callable[[Array], float], rows: int) -> bool:
    """As stated, or else whether right predictions score lower than the same ones do in each of some other orders.

    Args:
        value_in_order: the metric of the right predictions, given in this order of the rows.
    """
    if function is mape:
        return True
    if (stated := stated_as_loss(function)) is not None:
        return stated
    rng = generator(0, "oriented")
    right = value_in_order(np.arange(rows))
    shuffled = np.array([value_in_order(rng.permutation(rows)) for _ in range(_SHUFFLES)])
    # A rare class may stay in its place by chance, which ties.
    sides = set(np.sign(shuffled - right)[~np.isclose(shuffled, right, rtol=1e-6, atol=1e-9)].tolist())
    if len(sides) != 1:
        name = name_of(function)
        raise InputError(
            f"Right predictions and shuffled ones do not show whether a higher {name} is better or worse. Say which "
            f"before the call: {name}.greater_is_better = True, or False."
        )
    return sides.pop() > 0
