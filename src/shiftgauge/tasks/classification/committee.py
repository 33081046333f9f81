"""Several classifiers as one: stacked on labelled rows, or without any by their votes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.laplace import Gaussian
from shiftgauge.stats.stacking import fit_stack
from shiftgauge.tasks.base import Combiner
from shiftgauge.tasks.classification.design import Layout, LogitDesign
from shiftgauge.tasks.classification.ensemble import ClassEnsemble
from shiftgauge.tasks.classification.output_encoder import OutputEncoder
from shiftgauge.tasks.explanation import agreement
from shiftgauge.tasks.label_model import ExplainedRows, Hypothesis, Prior

# Added to a probability before its logarithm. Forests and neighbours often give exactly 0.
_SMOOTHING = 0.01
# A unit of a model's log-probabilities may sway the labels this much, beside its predicted class.
_SCORES_BESIDE_CLASS = 0.6
# Without a source, the log-odds that all the votes give a class, and the standard deviations of the parameters.
_ALL_VOTES = 3.0
_DEVIATIONS = {"slope": 0.5, "shift": 0.5}


def stack_models(on_source: Sequence[Predictions], y: Array, classes: int) -> Combiner:
    """A logistic regression on each model's scores, or its classes if it has none. Copies share one weight."""
    encoders = [OutputEncoder.of(each, classes) for each in on_source]

    def views(predictions: Sequence[Predictions]) -> list[Array]:
        return [encode(each, _SMOOTHING)[-1] for encode, each in zip(encoders, predictions, strict=True)]

    stack = fit_stack(views(on_source), y, [1 / len(on_source)] * len(on_source))
    return lambda predictions: stack(views(predictions))


def output_views(predictions: Predictions, rows: Array, classes: int) -> Array:
    """The predicted class, and the scores. A model without scores has its class in their place."""
    views = OutputEncoder.of(predictions, classes)(predictions.take(rows), _SMOOTHING)
    both = np.array([views[0].T, _SCORES_BESIDE_CLASS * views[-1].T], np.float32)
    return both - both.mean(axis=1, keepdims=True)


def votes(predictions: Predictions, classes: int) -> Array:
    """(rows, classes): one vote a row, which probabilities share out."""
    if predictions.probabilities and predictions.scores is not None:
        return predictions.scores
    return (predictions.values[:, None] == np.arange(classes)).astype(float)


@dataclass(frozen=True, eq=False)
class VoteHypothesis(Hypothesis):
    """Its rows' features are weighted ``votes``, and a class's logit is in proportion to them."""

    layout: Layout

    @classmethod
    def of(cls, consensus: Array) -> "VoteHypothesis":
        """From all the models' weighted votes for some rows."""
        classes = consensus.shape[1]
        layout = Layout.of(np.argsort(-consensus.mean(axis=0), kind="stable"), np.full(classes, 1 / classes))
        deviations = np.array([_DEVIATIONS.get(kind, 0.0) for kind in layout.kinds])
        prior = Prior(1.0, False, Gaussian.independent(0 * deviations, deviations))
        return cls(agreement(ClassEnsemble({})), False, [prior], layout)

    def design(self, rows: ExplainedRows) -> LogitDesign:
        # Among many classes it takes larger logits to make one as likely.
        scale = _ALL_VOTES + np.log(rows.features.shape[1] - 1)
        return LogitDesign.of(self.layout, scale * rows.features, rows.predictions.values, rows.basis)
