"""A metric under each explanation by itself."""

from dataclasses import replace

import numpy as np

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.estimate import estimate
from shiftgauge.belief.source import SourceScores
from shiftgauge.core.estimate import Estimate, Scenario
from shiftgauge.metrics.scorer import Scorer

_LEAST_WEIGHT, _DRAWS = 0.05, 64


def scenarios_of(
    belief: Belief, scorer: Scorer, source: SourceScores, whole: Estimate, rng: np.random.Generator
) -> tuple[Scenario, ...]:
    """For a single metric, whose estimate under the ``whole`` belief is known. The heaviest comes first."""
    weights = {name: weight for name, weight in belief.explanation_weights.items() if weight >= _LEAST_WEIGHT}
    if len(weights) == 1:
        return tuple(Scenario(name, weight, whole) for name, weight in weights.items())
    found = []
    for name, weight in weights.items():
        own = [each._replace(weight=each.weight / weight) for each in belief.components_of(name)]
        draws = replace(belief, components=own).sample(rng, _DRAWS)
        found.append(Scenario(name, weight, estimate(scorer, draws, source, rng)[scorer.metric.name].estimate.target))
    return tuple(found)
