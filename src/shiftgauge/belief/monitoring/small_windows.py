"""What a window's size alone does to a metric. With few rows of a class, an unchanged model has a lower F1, say."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shiftgauge.belief.monitoring.baseline import Baseline
from shiftgauge.belief.monitoring.class_baseline import ClassBaseline
from shiftgauge.belief.monitoring.measurement import realise
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import LabelledDomain
from shiftgauge.metrics.classification import METRICS
from shiftgauge.metrics.predictions import Predictions

# States hold a figure for each of these sizes.
SIZES = np.array([30, 60, 150, 400, 1000, 3000, 10_000, 30_000])
# With this many rows of the rarest class, the size no longer matters.
_PLENTY, _DRAWS, _DRAWN_ROWS = 20, (10, 100), 20_000


class SizeEffects(NamedTuple):
    """(windows, metrics): what a metric gains on real labels and on expected ones, and its spread as a share."""

    realised: Array
    expected: Array
    spread: Array


def with_size_effects(baseline: ClassBaseline, rows: LabelledDomain, predictions: Predictions) -> ClassBaseline:
    """Windows of each size are drawn from the source, and their mean is set against all of them as one."""
    rng, counts = generator(baseline.reference.settings.seed, "sizes"), np.bincount(rows.y)
    effects = np.zeros((len(SIZES), 3, len(baseline.metrics)))
    counting = np.arange(len(rows)) if rows.weights is None else np.flatnonzero(rows.weights)
    # A metric that draws its labels is always on real ones, and is slow, so another stands in for it here.
    drawing = [metric.simulated for metric in baseline.metrics]
    quick = replace(baseline, metrics=[METRICS["accuracy"] if m.simulated else m for m in baseline.metrics])

    def figures(own: Array) -> Array:
        said, weights = predictions.take(own), np.ones(len(own)) if rows.weights is None else rows.weights[own]
        realised = realise(baseline, said, rows.y[own], weights)[0]
        expected = quick.figures(said, baseline.calibrated(said)[None], weights)[0]
        return np.array([realised, np.where(drawing, realised, expected)])

    for effect, size in zip(effects, SIZES[SIZES * counts[counts > 0].min() < _PLENTY * len(rows)], strict=False):
        drawn = rng.choice(counting, (np.clip(_DRAWN_ROWS // size, *_DRAWS), size))
        each = np.ma.masked_invalid([figures(own) for own in drawn])
        effect[:2] = np.nan_to_num((each.mean(axis=0) - figures(drawn.ravel())).filled(0))
        effect[2] = np.maximum(each[:, 0].std(axis=0).filled(0) * np.sqrt(size) / baseline.spread - 1, 0)
    return replace(baseline, size_effects=np.where(np.abs(effects) < 1e-9, 0, effects))


def size_effects(baseline: Baseline, rows: Array) -> SizeEffects:
    """Those of windows with so many rows."""
    steps = np.array([np.interp(np.log(np.maximum(rows, 1)), np.log(SIZES), one) for one in np.eye(len(SIZES))])
    return SizeEffects(*np.einsum("sw,skm->kwm", steps, baseline.size_effects))
