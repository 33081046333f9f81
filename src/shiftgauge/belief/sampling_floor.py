"""What the target's size alone adds to a metric that has a sampling floor, as the calibration error has.

The floor of each domain is that of its own rows, if their labels follow the model's outputs as they do on the source.
The target's less the source's is no part of a drop.
"""

from collections.abc import Mapping
from dataclasses import replace

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.estimate import MetricPosterior, with_drop
from shiftgauge.belief.source import ModelOnSource
from shiftgauge.core.types import Array
from shiftgauge.metrics.predictions import Predictions


def net_of_sampling_floors(
    posteriors: Mapping[str, MetricPosterior], model: ModelOnSource, source: tuple[Predictions, Array], belief: Belief
) -> dict[str, MetricPosterior]:
    """The same values, with drops that allow for it. ``source`` is the measured rows' predictions and weights."""
    found = dict(posteriors)
    for name, posterior in posteriors.items():
        metric, both = posterior.metric, posterior.estimate
        if metric.sampling_floor is None:
            continue
        scorer = replace(model.scorer, metrics=[replace(metric, of=metric.sampling_floor)])
        before, after = (
            scorer.under(predictions, model.scores.calibrator(predictions), weights).item()
            for predictions, weights in (source, (belief.predictions, belief.weights))
        )
        size_effect = max(after - before, -both.source.value)
        found[name] = replace(posterior, estimate=with_drop(metric, both.source, both.target, both._unit, size_effect))
    return found
