"""One belief from the outputs of several models.

The models are stacked on held-out source rows into one, which then stands where a single model does in ``infer``.
A shift can change which of them is right where they differ, so the belief gains parameters for that:

    logits, or the centre  +=  sum over models m of  theta_m * sqrt(w_m) * (output_m - sum over j of w_j output_j)

The thetas are independent normals. Near copies share one weight w, so that together they count as one model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from shiftgauge.belief.belief import Belief, Designs
from shiftgauge.belief.broken import followed
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.components import Component, prior_for
from shiftgauge.belief.inference import CrossFittedDesigns, TargetOutputs, infer
from shiftgauge.belief.outputs import Outputs
from shiftgauge.belief.reference import Reference
from shiftgauge.core.types import Array
from shiftgauge.methods.scaling import subsample
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.laplace import Gaussian
from shiftgauge.tasks.base import Task
from shiftgauge.tasks.label_model import Design, Hypothesis

_COMPARED_ROWS, _MOST_AXES = 3000, 16
# Two models are near copies if they are closer than this share of the usual distance between two.
_NEAR = 0.1
# The thetas' standard deviation: by the source's sampling error, and by the domains' separation.
_BY_SAMPLING, _BY_SEPARATION = 4.0, 0.3
# A component whose other parameters are wider than its hypothesis's narrowest has wider thetas, up to so many times.
_WIDEST = 8.0


def distances(task: Task, models: Sequence[Predictions], *, by_chance: bool = False) -> Array:
    """(models, models): the PHD between every two. ``by_chance``, it is what it would be if they were unrelated."""
    values = np.array([each.values[subsample(each.values, _COMPARED_ROWS)] for each in models])
    others = values[:, np.random.default_rng(0).permutation(values.shape[1])] if by_chance else values
    return np.array([task.losses(own, others).mean(axis=1) for own in values])


def independence_weights(apart: Array) -> Array:
    """From the ``distances``, weights that sum to one, of which each model has one over its number of near copies.

    >>> independence_weights(np.array([[0, 0, 0.2], [0, 0, 0.2], [0.2, 0.2, 0]])).tolist()
    [0.25, 0.25, 0.5]
    """
    weights, usual = np.full(len(apart), 1 / len(apart)), apart.max()
    for _ in range(3 if usual else 0):  # The usual distance must not be that between the copies.
        weights = 1 / np.exp(-((apart / (_NEAR * usual)) ** 2)).sum(axis=1)
        weights /= weights.sum()
        usual = weights @ apart @ weights / (1 - weights @ weights)
    return weights


def joint_prior(comparison: Comparison, trusted: Sequence[Outputs]) -> Belief:
    """The prior of ``infer``, for the stack of these models."""
    reference = comparison.reference
    task, held = reference.task, reference.held
    combine = task.stack_models(reference.schema, [each.on_source for each in trusted], held.y)
    on_source = task.predictions_of(_out_of_fold(reference, [each.on_source for each in trusted]))
    compared = task.predictions_of(combine([each.on_target for each in trusted]))
    everywhere = task.predictions_of(combine([each.everywhere for each in trusted]))
    return infer(comparison, task.fit_stacker(reference, on_source), TargetOutputs(everywhere, compared, on_source))


def _out_of_fold(reference: Reference, on_source: Sequence[Predictions]) -> Array:
    """The stack's logits for the held-out rows, each from a stack that was fitted without it."""
    place, y = reference.place[reference.held_rows], reference.held.y
    part = np.unique(place, return_inverse=True)[1] % 5
    found = []
    for each in np.unique(part):
        own, others = np.flatnonzero(part == each), np.flatnonzero(part != each)
        combine = reference.task.stack_models(reference.schema, [one.take(others) for one in on_source], y[others])
        found.append(combine([one.take(own) for one in on_source]))
    return np.concatenate(found)[np.argsort(np.argsort(part, kind="stable"))]


def faults_followed(prior: Belief, outputs: Sequence[Outputs]) -> Array:
    """For each hypothesis of ``joint_prior``, from 0 to 1, how far some model's outputs follow its faults."""
    assert isinstance(prior.designs, CrossFittedDesigns)
    sets = prior.designs.sets
    by_set = {
        own: max(followed(prior.comparison, own.comparison, each.on_target) for each in outputs)
        for own in set(sets.values())
        if own.comparison.undone
    }
    return np.array([by_set.get(sets[each.explanation], 0.0) for each in prior.hypotheses])


def departure_scales(comparison: Comparison, following: Array) -> Array:
    """For each hypothesis, the thetas' standard deviation. What a fault makes a model say can hardly be right."""
    sampling = _BY_SAMPLING / np.sqrt(len(comparison.reference.held_rows))
    return np.hypot(sampling, _BY_SEPARATION * max(comparison.statistics.separation, 0)) * (1 - following)


@dataclass(frozen=True, eq=False)
class _WithModelTerms:
    """Designs whose first parameters are the thetas, along the principal axes of the models' differences.

    Attributes:
        loadings: for each of ``Task.output_views``, (axes, models).
    """

    designs: Designs
    reference: Reference
    models: Sequence[Predictions]
    loadings: Sequence[Array]

    @property
    def hypotheses(self) -> Sequence[Hypothesis]:
        return self.designs.hypotheses

    def __call__(self, positions: Array, wanted: Sequence[int]) -> list[Design]:
        views = _views(self.reference, self.models, positions)
        terms = np.concatenate([np.tensordot(own, view, 1) for own, view in zip(self.loadings, views, strict=True)])
        return [each.with_terms(terms) for each in self.designs(positions, wanted)]


def with_model_terms(belief: Belief, models: Sequence[Predictions], weights: Array, scales: Array) -> Belief:
    """The belief before its evidence, with the thetas of the formula above. Each hypothesis has its scale."""
    reference, loadings = belief.comparison.reference, []
    centring = np.sqrt(weights)[:, None] * (np.eye(len(models)) - weights)
    for view in _views(reference, models, belief.sampled[subsample(belief.sampled, _COMPARED_ROWS)]):
        differences = centring.astype(view.dtype) @ view.reshape(len(models), -1)
        axes = np.linalg.eigh(differences @ differences.T)[1][:, ::-1][:, : min(len(models) - 1, _MOST_AXES)]
        loadings.append((axes.T @ centring).astype(view.dtype))
    count = sum(map(len, loadings))

    def extended(component: Component) -> Component:
        mean, root = component.parameters
        own = [_width(each) for each in belief.prior if each.hypothesis == component.hypothesis]
        deviation = scales[component.hypothesis] * min(_width(component) / min(own), _WIDEST)
        return component._replace(
            parameters=Gaussian(np.append(np.zeros(count), mean), block_diag(deviation * np.eye(count), root))
        )

    prior = [extended(each) for each in belief.prior]
    designs = _WithModelTerms(belief.designs, reference, models, loadings)
    return replace(belief, designs=designs, prior=prior, components=prior_for(belief.evidence, prior))


def _width(component: Component) -> float:
    return float(np.linalg.norm(component.parameters.root))


def _views(reference: Reference, models: Sequence[Predictions], positions: Array) -> Array:
    """(views, models, width, rows)."""
    return np.stack([reference.task.output_views(reference.schema, each, positions) for each in models], axis=1)
