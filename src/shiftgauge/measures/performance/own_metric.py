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
from shiftgauge.measures.performance.answers import Answers
from shiftgauge.measures.performance.metrics import Metric
from shiftgauge.measures.performance.tally import Counted, Tally, known_labels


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

    def values(tally: Tally) -> Array:
        said, count = classes[tally.answers.codes], max(len(tally.labels), len(tally.weights))
        if needs != "classes" and (scores := tally.answers.scores) is not None:
            said = scores[:, int(classes[1] == label)] if len(classes) == 2 else scores
        results = np.empty(count)
        for i in range(count):
            labels, weights = tally.labels[i % len(tally.labels)], tally.weights[i % len(tally.weights)]
            y = classes[np.sum(labels.cumsum(axis=0)[:-1] <= rng.random(len(said)), axis=0)]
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


def oriented(metric: Metric, y: Array, classes: int, positive: int | None) -> Metric:
    """The metric as a loss if it is lower for right answers than for the same answers in another order."""
    labels, right = known_labels(y, classes), Answers(y, 0.9 * np.eye(classes)[y] + 0.1 / classes, probabilities=True)
    good, bad = (
        metric.of(Tally(answers, labels, np.ones((1, len(y))), positive, Counted.among(y, y, None, classes)))[0]
        for answers in (right, right.take(generator(0, "oriented").permutation(len(y))))
    )
    return replace(metric, is_loss=bool(good < bad))
