"""A user's function as a metric."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.metrics.classification import Metric
from shiftgauge.metrics.counts import AveragedClasses, SoftCounts, known_labels
from shiftgauge.metrics.predictions import Predictions

_SHUFFLES = 8


def name_of(function: Callable[..., Any]) -> str:
    """What a user's function goes by."""
    return str(getattr(getattr(function, "func", function), "__name__", type(function).__name__)).strip("<>")


def own_metric(function: Callable[..., Any], classes: Array, positive: int | None, weighted: bool, seed: int) -> Metric:
    """A function of true labels and answers, called by scikit-learn's conventions.

    It needs real labels, so each labelling's are drawn from its probabilities.
    """
    name = name_of(function)
    arguments = list(inspect.signature(function).parameters)
    if weighted and "sample_weight" not in arguments:
        raise InputError(f"The metric {name} has no sample_weight argument, so it cannot heed the weights. Add one.")
    second = "".join(arguments[1:2])
    needs: Any = "probabilities" if "prob" in second else "scores" if "score" in second else "classes"
    # Of two classes a score is the last one's, unless the function can be told which is positive.
    told = len(classes) == 2 and "pos_label" in arguments
    label = getattr(function, "keywords", {}).get("pos_label", classes[positive or 0]) if told else classes[-1]
    options, rng = {"pos_label": label} if told else {}, generator(seed, "own metric")

    def values(counts: SoftCounts) -> Array:
        said, count = classes[counts.predictions.codes], max(len(counts.labels), len(counts.weights))
        if needs != "classes" and (scores := counts.predictions.scores) is not None:
            said = scores[:, int(classes[1] == label)] if len(classes) == 2 else scores
        results, unknown = np.empty(count), np.flatnonzero(counts.predictions.codes < 0)
        for i in range(count):
            labels, weights = counts.labels[i % len(counts.labels)], counts.weights[i % len(counts.weights)]
            drawn = np.sum(labels.cumsum(axis=0)[:-1] <= rng.random(len(said)), axis=0)
            y = classes[drawn]
            if needs == "classes":  # An answer that is no class is given as a wrong one.
                said[unknown] = classes[drawn[unknown] - 1]
            # Without the user's weights, these are a bootstrap's counts.
            rows = slice(None) if weighted else np.repeat(np.arange(len(said)), weights.astype(int))
            try:
                with warnings.catch_warnings(action="ignore"):
                    results[i] = function(
                        y[rows], said[rows], **options | ({"sample_weight": weights} if weighted else {})
                    )
            except Exception as error:
                raise InputError(f"The metric {name} failed as {name}(true labels, answers): {error!r}") from error
        if not np.isfinite(results).all():
            raise InputError(f"The metric {name} gave {results[~np.isfinite(results)][0]} for some drawn labels.")
        return results

    return Metric(name, name, values, needs, limits=(-np.inf, np.inf), simulated=True)


def stated_as_loss(function: Callable[..., Any]) -> bool | None:
    """Whether lower is better, if the function says so by its attribute ``greater_is_better``."""
    stated = getattr(function, "greater_is_better", getattr(getattr(function, "func", None), "greater_is_better", None))
    return None if stated is None else not stated


def is_a_loss(function: Callable[..., Any], value_in_order: Callable[[Array], float], rows: int) -> bool:
    """As stated, or else whether right answers score lower than the same ones do in each of some other orders.

    Args:
        value_in_order: the metric of the right answers, given in this order of the rows.
    """
    if (stated := stated_as_loss(function)) is not None:
        return stated
    rng, right = generator(0, "oriented"), value_in_order(np.arange(rows))
    shuffled = np.array([value_in_order(rng.permutation(rows)) for _ in range(_SHUFFLES)])
    # A rare class may stay in its place by chance, which ties.
    sides = set(np.sign(shuffled - right)[~np.isclose(shuffled, right, rtol=1e-6, atol=1e-9)].tolist())
    if len(sides) != 1:
        name = name_of(function)
        raise InputError(
            f"Right answers and shuffled ones do not show whether a higher {name} is better or worse. Say which "
            f"before the call: {name}.greater_is_better = True, or False."
        )
    return sides.pop() > 0


def oriented(metric: Metric, function: Callable[..., Any], y: Array, classes: int, positive: int | None) -> Metric:
    """The metric of this function, as a loss if lower is better."""
    labels, right = (
        known_labels(y, classes),
        Predictions(y, 0.9 * np.eye(classes)[y] + 0.1 / classes, probabilities=True),
    )
    weights, counted = np.ones((1, len(y))), AveragedClasses.among(y, y, None, classes)

    def value_in_order(rows: Array) -> float:
        return float(metric.of(SoftCounts(right.take(rows), labels, weights, positive, counted))[0])

    return replace(metric, is_loss=is_a_loss(function, value_in_order, len(y)))
