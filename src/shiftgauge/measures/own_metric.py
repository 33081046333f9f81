"""A user's function as a metric."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.measures.metrics import Metric
from shiftgauge.measures.tally import Tally


def own_metric(function: Callable[..., Any], classes: Array, weighted: bool, seed: int) -> Metric:
    """A function of true labels and answers, read by scikit-learn's conventions.

    It gets scores if its second argument is named for them, and is a loss if its own name says so. It needs real
    labels, so each labelling's are drawn from its probabilities.
    """
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__).strip("<>")
    arguments = list(inspect.signature(function).parameters)
    if weighted and "sample_weight" not in arguments:
        raise InputError(f"The metric {name} has no sample_weight argument, so it cannot heed the weights. Add one.")
    second = "".join(arguments[1:2])
    needs: Any = "probabilities" if "prob" in second else "scores" if "score" in second else "classes"
    rng = generator(seed, "own metric")

    def values(tally: Tally) -> Array:
        said, count = classes[tally.answers.codes], max(len(tally.labels), len(tally.weights))
        if needs != "classes" and (scores := tally.answers.scores) is not None:
            said = scores if tally.positive is None else scores[:, tally.positive]
        results = np.empty(count)
        for i in range(count):
            labels, weights = tally.labels[i % len(tally.labels)], tally.weights[i % len(tally.weights)]
            y = classes[np.sum(labels.cumsum(axis=0)[:-1] <= rng.random(len(said)), axis=0)]
            # Without the user's weights, these are a bootstrap's counts.
            rows = slice(None) if weighted else np.repeat(np.arange(len(said)), weights.astype(int))
            try:
                with warnings.catch_warnings(action="ignore"):
                    results[i] = function(y[rows], said[rows], **({"sample_weight": weights} if weighted else {}))
            except Exception as error:
                raise InputError(f"The metric {name} failed: {error!r}. It must give one number.") from error
        if not np.isfinite(results).all():
            raise InputError(f"The metric {name} gave {results[~np.isfinite(results)][0]}. It must give a number.")
        return results

    is_loss = not getattr(function, "greater_is_better", not name.endswith(("loss", "error", "cost")))
    return Metric(name, name, values, needs, is_loss, limits=(-np.inf, np.inf), simulated=True)
