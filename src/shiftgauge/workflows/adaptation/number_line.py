"""For a number: the line through the belief's prediction and the user's model's, and what a saved model gains."""

from dataclasses import replace

import numpy as np

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.constants import SHARE_SPREAD
from shiftgauge.belief.numbers.frozen import FrozenBelief
from shiftgauge.belief.ranges import LEVEL
from shiftgauge.core.estimate import Estimate
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.domain import LabelledDomain
from shiftgauge.methods.scaling import subsample
from shiftgauge.metrics.regression import ERROR_METRICS, Errors
from shiftgauge.storage.model.base_model import BaseModel
from shiftgauge.workflows.adaptation.own_model import OwnModel

_WORLDS, _ROWS = 200, 2000
# Without evidence, our learners join the user's model if they lower its error on the source by so many standard errors.
_CLEAR = 2.0
# The user's predictions alone, on a line of their own, do if they stay this near, as a share of the error's spread.
_NEAR = 0.1
# Before any label, the standard deviation of how much of a move is true, beside the belief's own doubt.
_MOVE_SPREAD = 0.5
# A normal's standard deviation, in units of its mean absolute error.
_DEVIATION = 1.25


def built_on(
    own: OwnModel,
    comparison: Comparison,
    model: FrozenBelief,
    held_out: Array,
    labelled: LabelledDomain | None,
    mean: float | None,
) -> BaseModel:
    """The user's model with its line. ``held_out`` holds our learners' predictions for the held-out source rows."""
    y, theirs = comparison.reference.held.y, own.outputs.on_source.codes
    gap, errors = theirs - held_out, y - held_out
    share = float(np.clip(gap @ errors / (gap @ gap + 1e-300), 0, 1))
    saving = np.abs(y - theirs) - np.abs(errors - share * gap)

    def width(share: float) -> float:
        return float(np.abs(errors - share * gap).mean() / (np.abs(errors).mean() + 1e-300))

    if labelled is None and mean is None and not saving.mean() > _CLEAR * saving.std() / np.sqrt(comparison.units[0]):
        return replace(own.start, keeps=True, width=width(1))
    (ours, spread, *_), theirs, shift = model.described(comparison.target.X), own.outputs.on_target.codes, 0.0
    if labelled is not None and own.on_labelled is not None:
        centre, sizes, *_ = model.described(labelled.X)
        terms = np.array([own.on_labelled.codes - centre, np.ones(len(centre))]) / (sizes := _DEVIATION * sizes)
        prior = np.diag(np.array([SHARE_SPREAD, SHARE_SPREAD * spread.mean() + abs(np.mean(theirs - ours))]) ** -2.0)
        fitted = np.linalg.solve(terms @ terms.T + prior, terms @ ((labelled.y - centre) / sizes) + prior @ [share, 0])
        share = float(np.clip(fitted[0], 0, 1))
        shift = float(np.average(labelled.y - centre - share * (own.on_labelled.codes - centre), weights=sizes**-2.0))
        shift *= float(terms[1] @ terms[1] / (terms[1] @ terms[1] + prior[1, 1]))
    joined = ours + share * (theirs - ours)
    shift = shift if mean is None else mean - float(joined.mean())
    if np.allclose(joined + shift, theirs, rtol=0, atol=1e-6 * spread.mean()):
        return replace(own.start, keeps=True, width=width(1))
    slope = float(np.cov(joined, theirs)[0, 1] / (theirs.var(ddof=1) + 1e-300))
    if np.std(joined - slope * theirs) < _NEAR * spread.mean():
        return replace(
            own.start, line=(0.0, slope, float(np.mean(joined - slope * theirs)) + shift), width=width(share)
        )
    return replace(own.start, line=(1 - share, share, shift), width=width(share))


def gain_of(
    metric: str, model: FrozenBelief, X: Matrix, before: Array, after: Array, width: float, known: tuple[int, bool]
) -> Estimate:
    """What these predictions for the rows ``X`` gain over those, under the model's own distribution about them.

    Args:
        known: how many labels there are, and whether the mean is known. Both leave less doubt of the move.
    """
    if np.array_equal(before, after):
        return Estimate(0.0, 0.0, 0.0, LEVEL, "exact")
    rows, rng = subsample(before, _ROWS), generator(0, "gain")
    (_, spread, doubt, band), before, after = model.described(X[rows]), before[rows], after[rows]
    shapes, luck = model.footing.shapes, rng.normal(size=(3, _WORLDS, 1))
    # A label says more of a move, the further that stands out of the row's noise. The source counts as one label.
    clear = np.mean(((after - before) / (_DEVIATION * width * spread + 1e-100)) ** 2)
    unsure = (_MOVE_SPREAD**-2 + (known[0] + 1) * clear) ** -0.5
    labels = width * doubt * luck[0] + unsure * (after - before) * luck[1]
    labels += after - known[1] * labels.mean(axis=1, keepdims=True)
    widening = np.sqrt(sum(voice.weight * voice.covariance[-1, -1] for voice in model.voices))
    labels += (
        np.exp(widening * luck[2]) * width * spread * shapes[band, rng.integers(shapes.shape[1], size=labels.shape)]
    )
    labels, measure = np.maximum(labels, model.footing.floor), ERROR_METRICS[metric]
    gains = measure.worse(*(measure.of(Errors(each).against(labels)) for each in (before, after)))
    value, (low, high) = float(gains.mean()), np.quantile(gains, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
    return Estimate(value, min(low, value), max(high, value), LEVEL, "empirical")
