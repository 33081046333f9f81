"""A model of classes in the graph."""

from collections.abc import Sequence

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.methods.predictors import Ensemble
from shiftgauge.stats.stacking import _FLOOR
from shiftgauge.storage.model.export.graph import Tensor, weighted
from shiftgauge.storage.model.export.predictors import Rows, logits
from shiftgauge.tasks.classification.mixture import ClassMixture


def probabilities(ensemble: Ensemble | ClassMixture, rows: Rows, given: Sequence[Tensor] = ()) -> Tensor:
    """(rows, classes). ``given`` holds a blend's views of the user's model, each (rows, classes)."""
    if isinstance(ensemble, ClassMixture):
        total = _blended(ensemble, [*(bounded(logits(each, rows)) for each in ensemble.predictors), *given])
    else:
        total = weighted(ensemble.weights, (logits(each, rows).op("Softmax") for each in ensemble.predictors))
    return total / total.op("ReduceSum", [1])


def label(utilities: Tensor, classes: Array) -> Tensor:
    """(rows,): the class of the greatest merit, in the type of the user's labels."""
    best = utilities.op("ArgMax", dtype=np.int64, axis=1, keepdims=0)
    return utilities.graph.constant(classes.tolist()).take(best, axis=0)


def bounded(scores: Tensor) -> Tensor:
    """Logits as a view."""
    return scores.op("LogSoftmax").at_least(_FLOOR)


def _blended(blend: ClassMixture, views: Sequence[Tensor]) -> Tensor:
    parts = zip(blend.weights, blend.intercepts, strict=True)
    return weighted(blend.votes, ((weighted(weights, views) + shift).op("Softmax") for weights, shift in parts))
