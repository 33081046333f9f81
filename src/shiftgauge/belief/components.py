"""The Gaussian components of a belief: which of them count, conditioning on known means, and drawing parameters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from shiftgauge.core.types import Array
from shiftgauge.stats.laplace import Gaussian, bounded_by
from shiftgauge.tasks.constants import FIRST_LABELS
from shiftgauge.tasks.evidence import Evidence
from shiftgauge.tasks.label_model import Design

# Known means are linearised anew so many times at most, until the parameters move by less than this.
_LINEARISATIONS, _SETTLED = 12, 0.01


class Component(NamedTuple):
    """One Gaussian of the mixture. See ``Prior``."""

    hypothesis: int
    weight: float
    concept_drift: bool
    parameters: Gaussian


def _evidence_share(evidence: Evidence) -> float:
    """From 0 without evidence towards 1 with some, so that what holds only without any fades with the first labels."""
    labels = int(evidence.labelled.sum())
    ruled_out = 0.0 if evidence.means is None else 1 - float(np.ptp(evidence.means, axis=0).min())
    return max(labels / (labels + FIRST_LABELS), ruled_out)


def prior_for(evidence: Evidence, prior: Sequence[Component]) -> list[Component]:
    """Nothing but evidence can show concept drift, so it is left out without any, and comes in with the first labels.

    Its full weight would widen every interval, and say no more than that the labelling rule can change.
    """
    if not (share := _evidence_share(evidence)):
        return without_drift(prior)
    return normalised([each._replace(weight=each.weight * share) if each.concept_drift else each for each in prior])


def without_drift(prior: Sequence[Component]) -> list[Component]:
    """The mixture given that the labelling rule has not changed."""
    return normalised([each for each in prior if not each.concept_drift])


def at_modes(components: Sequence[Component]) -> list[Component]:
    """The same mixture without any doubt about each component's parameters."""
    return [each._replace(parameters=each.parameters._replace(root=0 * each.parameters.root)) for each in components]


def with_departures(posterior: Sequence[Component], prior: Sequence[Component]) -> list[Component]:
    """The posterior of the parameters plus an independent departure, which varies as the prior does about its mean."""
    found = []
    for each in posterior:
        mean, root = each.parameters
        for departure in (own for own in prior if own.hypothesis == each.hypothesis):
            both = np.linalg.qr(np.hstack([root, departure.parameters.root]).T).R.T
            share = departure.weight / sum(own.weight for own in prior if own.hypothesis == each.hypothesis)
            found.append(each._replace(weight=each.weight * share, parameters=Gaussian(mean, both)))
    return found


def surprise_of(posterior: Sequence[Component], prior: Sequence[Component]) -> float:
    """From 0 to 1, the weight that evidence has moved between the narrow and the wide components of each hypothesis."""
    moved = 0.0
    for number in {each.hypothesis for each in posterior}:
        after, before = (np.array([c.weight for c in own if c.hypothesis == number]) for own in (posterior, prior))
        moved += np.maximum(after - after.sum() * before / before.sum(), 0).sum()
    return float(moved)


def normalised(components: Sequence[Component]) -> list[Component]:
    """The same with weights that sum to one."""
    total = sum(each.weight for each in components)
    return [each._replace(weight=each.weight / total) for each in components]


def given_means(prior: Gaussian, design: Design, means: Array, weights: Array, units: int) -> tuple[Gaussian, float]:
    """The parameters given known means of the labels, and the log-probability of those."""
    at = prior.mean
    for step in range(_LINEARISATIONS):
        posterior, log_mass = prior, 0.0
        for bound in design.bounds(at, means, weights, units):
            posterior, more = bounded_by(posterior, bound)
            log_mass += more
        if np.abs(posterior.mean - at).max() < _SETTLED:
            break
        at = at + (posterior.mean - at) * (1 if step < 2 else 0.5)  # Whole steps could go back and forth.
    return posterior, log_mass


def draw_parameters(gaussians: Sequence[Gaussian], weights: Array, count: int) -> list[Array]:
    """Each Gaussian's share of the draws. They are spread evenly by a Sobol sequence, in pairs on opposite sides."""
    size = len(gaussians[0].mean)
    if not count:
        return [np.empty((0, size))] * len(gaussians)
    normals = ndtri(qmc.Sobol(size, rng=0).random(count // 2).clip(1e-4, 1 - 1e-4))
    normals = np.stack([normals, -normals], axis=1).reshape(count, size)
    parts = np.split(normals, np.round(np.cumsum(weights)[:-1] * count).astype(int))
    return [mean + own @ root.T for (mean, root), own in zip(gaussians, parts, strict=True)]
