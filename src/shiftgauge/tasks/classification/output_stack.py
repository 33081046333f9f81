"""A classifier's own outputs as features beside our learners', in a logistic regression on held-out source rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.stacking import Stack, fit_intercepts, fit_stack
from shiftgauge.tasks.classification.output_encoder import OutputEncoder

# Added to a probability before its logarithm, so that a model's overconfidence on a few rows cannot set its weight.
SMOOTHING = 1e-4
# In nats. It keeps a deficit small where neither the model nor the learners know much.
_LEAST_INFORMATION = 0.03


class AgreementChange(NamedTuple):
    """The share of a model's agreement with the learners that is lost on a target, and that which is gained."""

    lost: float
    gained: float


@dataclass(frozen=True, eq=False)
class OutputStack:
    """What a model's outputs add to one ensemble's log-probabilities.

    Attributes:
        learners, on_source, y: the ensemble's log-probabilities, the model's outputs and the labels, of held-out rows.
    """

    learners: Array
    on_source: Predictions
    y: Array
    encoder: OutputEncoder
    stack: Stack

    @classmethod
    def of(cls, learners: Array, on_source: Predictions, y: Array, weights: Array | None = None) -> "OutputStack":
        """Fitted to the source's labels. With ``weights``, its probabilities add up to the weighted prevalence."""
        encoder = OutputEncoder.of(on_source, learners.shape[1])
        features = [learners, *encoder(on_source, SMOOTHING)]
        stack = fit_stack(features, y, np.eye(len(features))[0].tolist())
        if weights is not None and weights.any():
            stack = Stack(stack.weights, stack.intercepts + fit_intercepts(stack(features), y, weights))
        return cls(learners, on_source, y, encoder, stack)

    def __call__(self, learners: Array, predictions: Predictions) -> Array:
        """(rows, classes): the stacked log-probabilities."""
        return self.stack([learners, *self.encoder(predictions, SMOOTHING)])

    def alone(self, predictions: Predictions) -> Array:
        """The same, for a stack that was fitted without any learners: the model's calibrated scores."""
        return self(np.zeros((len(predictions), self.learners.shape[1])), predictions)

    def calibrated(self, predictions: Predictions) -> Array:
        """``alone``, as expected labels."""
        return np.exp(self.alone(predictions)).T[None]

    def deficit(self, calibrated: Array, certainty_change: float) -> float:
        """How much less the learners know than the model's ``calibrated`` scores, as a share of what the better do.

        A model whose certainty has changed on a target is itself struck by the shift, so twice that change is taken
        from its lead.
        """
        model, learners = _information(calibrated, self.y), _information(self.learners, self.y)
        return (model - learners - 2 * certainty_change) / (max(model, learners, 0) + _LEAST_INFORMATION)

    def agreement_change(self, learners: Array, predictions: Predictions) -> AgreementChange:
        """On these rows, beyond chance, in the predicted class or in the scores.

        A broken model follows the learners less. One that had memorised the source's labels follows them more.
        """
        before, after = self.encoder(self.on_source, SMOOTHING), self.encoder(predictions, SMOOTHING)
        if self.encoder.scores == "probabilities":
            before[1], after[1] = np.exp(before[1]), np.exp(after[1])
        pairs = zip(before, after, strict=True)
        changes = [_agreement_change(np.exp(self.learners), old, np.exp(learners), new) for old, new in pairs]
        return AgreementChange(*np.max(changes, axis=0).tolist())


def skill_of(logs: Array, y: Array) -> float:
    """The share of the labels' entropy that these log-probabilities explain."""
    return _information(logs, y) / (_entropy(y) + 1e-9)


def _information(logs: Array, y: Array) -> float:
    """By how many nats these log-probabilities predict the labels better than the prevalence does."""
    return _entropy(y) + float(logs[np.arange(len(y)), y].mean())


def _entropy(y: Array) -> float:
    return float(-np.log(np.bincount(y)[y] / len(y)).mean())


def _agreement_change(learners: Array, output: Array, new_learners: Array, new_output: Array) -> AgreementChange:
    """Both are standardised on the source. Their mean squared gap is then 2 if they are unrelated, and 0 if alike."""
    if not (learners.std(axis=0).any() and output.std(axis=0).any() and len(new_output)):
        return AgreementChange(0.0, 0.0)

    def standardised(values: Array, like: Array) -> Array:
        return (values - like.mean(axis=0)) / np.sqrt(like.var(axis=0).sum())

    old_gaps = np.sum((standardised(learners, learners) - standardised(output, output)) ** 2, axis=1)
    u, v = standardised(new_learners, learners), standardised(new_output, output)
    new_gaps = np.sum((u - v) ** 2, axis=1)
    before, after = old_gaps.mean(), new_gaps.mean()
    noise = np.sqrt(old_gaps.var() / len(old_gaps) + new_gaps.var() / len(new_gaps))
    # Rows that vary more widen every gap, and rows that vary less narrow it. Neither is a change of behaviour, so the
    # new gap is also taken as a share of what unrelated outputs would have on these rows.
    unrelated = u.var(axis=0).sum() + v.var(axis=0).sum() + np.sum((u.mean(axis=0) - v.mean(axis=0)) ** 2)
    rescaled = after * 2 / max(unrelated, 1e-9)
    wider, narrower = min(after, rescaled) - before, before - max(after, rescaled)
    agreement = max(2 - before, noise, 1e-9)
    return AgreementChange(*np.clip((np.array([wider, narrower]) - noise) / agreement, 0, 1).tolist())
