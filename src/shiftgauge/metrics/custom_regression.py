"""A user's function of labels and predicted numbers as a metric, and MAPE as one such."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import counted
from shiftgauge.metrics.classification import Metric
from shiftgauge.metrics.custom_classification import is_a_loss, name_of
from shiftgauge.metrics.regression import ERROR_METRICS, CustomLoss, own_error_metric

MAPE = "mape"
_NEAR_ZERO = 0.01


def mape(y_true: Array, y_pred: Array, sample_weight: Array | None = None) -> float:
    """The mean of |error / label|, without the rows whose label is at or near 0. With no other row, it is 0."""
    weights = np.where(_near_zero(y_true), 0, 1 if sample_weight is None else sample_weight)
    return float(weights @ np.abs(1 - y_pred / np.where(weights > 0, y_true, 1)) / (weights.sum() or 1))


def _near_zero(y: Array) -> Array:
    return np.abs(y) <= _NEAR_ZERO * np.abs(y).mean()


def own_loss(function: Callable[..., Any], weighted: bool) -> CustomLoss:
    """The function, called by scikit-learn's conventions. Weights that are not the user's count rows."""
    name = name_of(function)
    if weighted and "sample_weight" not in inspect.signature(function).parameters:
        raise InputError(f"The metric {name} has no sample_weight argument, so it cannot heed the weights. Add one.")

    def loss(y: Array, predicted: Array, weights: Array) -> float:
        rows = np.arange(len(y)) if weighted else np.repeat(np.arange(len(y)), weights.astype(int))
        try:
            with warnings.catch_warnings(action="ignore"):
                value = float(function(y[rows], predicted[rows], **{"sample_weight": weights} if weighted else {}))
        except Exception as error:
            raise InputError(f"The metric {name} failed as {name}(true labels, predictions): {error!r}") from error
        if not np.isfinite(value):
            raise InputError(f"The metric {name} gave {value}. If it divides by the label, try metric='mape'.")
        return value

    return loss


def oriented_loss(
    function: Callable[..., Any], y: Array, predicted: Array, weighted: bool
) -> tuple[Metric, CustomLoss]:
    """The metric, as a loss if lower is better."""
    loss, name, ones, zero = own_loss(function, weighted), name_of(function), np.ones(len(y)), _near_zero(y)
    if zero.any() and function is mape:
        notes.warn(
            f"MAPE leaves out the rows whose label is within {_NEAR_ZERO:.0%} of the labels' mean size from 0: "
            f"{counted(int(zero.sum()), 'row')} of the source."
        )
    elif zero.any() and abs(loss(y, predicted, ones)) > 1e6 * abs(loss(y[~zero], predicted[~zero], ones[~zero])) > 0:
        raise InputError(
            f"The metric {name} is swamped by {counted(int(zero.sum()), 'source row')} with a label at or near 0. "
            "Leave those out in the function, as metric='mape' does."
        )
    is_loss = function is mape or is_a_loss(function, lambda rows: loss(y, y[rows], ones), len(y))
    return own_error_metric(f"own_{name}" if name in ERROR_METRICS else name, is_loss), loss
