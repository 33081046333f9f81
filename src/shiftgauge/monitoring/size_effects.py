"""What a window's size alone does to a metric. With few rows of a class, an unchanged model has a lower F1, say.

Windows of each size are drawn from the source, and their mean is set against all of them as one.
"""

from typing import NamedTuple

import numpy as np

from shiftgauge.belief.source import ModelOnSource
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import LabelledDomain, weights_of
from shiftgauge.metrics.predictions import Predictions

# States hold a figure for each of these sizes.
SIZES = np.array([30, 60, 150, 400, 1000, 3000, 10_000, 30_000])
# The size no longer matters with this many rows of the rarest class, or where errors have no bound, beyond this size.
_PLENTY, _LARGEST_WITHOUT_BOUND = 20, 3000
_WINDOWS, _DRAWN_ROWS = (15, 150), 30_000


class SizeEffects(NamedTuple):
    """(windows, metrics): what a metric gains on real labels and under expected ones, and its deviation as a share."""

    realised: Array
    expected: Array
    deviation: Array


def measure_size_effects(model: ModelOnSource, rows: LabelledDomain, predictions: Predictions) -> Array:
    """(sizes, 3, metrics): the fields of ``SizeEffects`` at each of ``SIZES``."""
    task = model.reference.task
    scorer = model.scorer
    weights = weights_of(rows)
    rng = generator(model.reference.settings.seed, "sizes")
    effects = np.zeros((len(SIZES), 3, len(scorer.metrics)))
    # Under drawn labels, as a custom metric and a number have them, the effect is that on real ones.
    by_probabilities = np.array([task.has_bounded_errors and not metric.custom for metric in scorer.metrics])

    def values(own: Array, chosen: Array) -> Array:
        predicted, names = predictions.take(own), np.array(scorer.names)
        realised = scorer.only(*names[chosen]).realised(predicted, rows.y[own], weights[own])[0]
        expected = realised.copy()
        if (soft := by_probabilities[chosen]).any():
            built_in = scorer.only(*names[chosen][soft])
            expected[soft] = built_in.under(predicted, model.scores.calibrator(predicted), weights[own])
        return np.array([realised, expected])

    matters = SIZES * np.bincount(task.groups(rows.y)).min() < _PLENTY * len(rows)
    if not task.has_bounded_errors:
        matters = SIZES <= _LARGEST_WITHOUT_BOUND
    # Chance alone keeps some losses above 0, on any number of rows.
    has_floor = np.array([metric.sampling_floor is not None for metric in scorer.metrics])
    is_measured = matters[:, None] | np.outer(SIZES <= _LARGEST_WITHOUT_BOUND, has_floor)
    for effect, size, chosen in zip(effects, SIZES, is_measured, strict=True):
        if not chosen.any():
            continue
        windows = rng.choice(np.flatnonzero(weights), (np.clip(_DRAWN_ROWS // size, *_WINDOWS), size))
        each = np.ma.masked_invalid([values(own, chosen) for own in windows])
        effect[:2, chosen] = np.nan_to_num((each.mean(axis=0) - values(windows.ravel(), chosen)).filled(0))
        spread = each[:, 0].std(axis=0).filled(0) * np.sqrt(size)
        effect[2, chosen] = np.maximum(spread / model.scores.deviation[chosen] - 1, 0)
    for place in np.flatnonzero(~matters & (SIZES > _LARGEST_WITHOUT_BOUND)):  # A floor falls with the size's root.
        effects[place, :2, has_floor] = effects[place - 1, :2, has_floor] * np.sqrt(SIZES[place - 1] / SIZES[place])
    return np.where(np.abs(effects) < 1e-9 * model.scores.deviation, 0, effects)


def size_effects_at(measured: Array, rows: Array) -> SizeEffects:
    """The effects on windows of so many rows, from those that were ``measured``."""
    steps = np.array([np.interp(np.log(np.maximum(rows, 1)), np.log(SIZES), one) for one in np.eye(len(SIZES))])
    return SizeEffects(*np.einsum("sw,skm->kwm", steps, measured))
