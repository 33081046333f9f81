"""For a number: the line through the belief's prediction and the user's model's, and what a saved model gains."""

from dataclasses import replace

import numpy as np

from shiftgauge.adaptation.regression.correction import Corrected
from shiftgauge.adaptation.request import OwnModel
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.estimate import even_normals
from shiftgauge.belief.gains import Change, estimate_change
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import LabelledDomain
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import Scorer
from shiftgauge.storage.model.base_model import BaseModel
from shiftgauge.tasks.constants import SHARE_SPREAD
from shiftgauge.tasks.regression.mixture import NumberMixture

# Without evidence, our learners join the user's model if they lower its error on the source by so many standard errors.
_CLEAR = 2.0
# They do too if faults have left it less trust than this.
_STRUCK = 0.5
# The user's predictions alone, on a line of their own, do if they stay this near, as a share of the error's spread.
_NEAR = 0.1
# Before any label, the standard deviation of how much of a move is true, beside the belief's own doubt.
_MOVE_SPREAD = 0.5
# A normal's standard deviation, in units of its mean absolute error.
_DEVIATION = 1.25


def built_on(
    own: OwnModel,
    comparison: Comparison,
    model: NumberMixture,
    held_out: Array,
    labelled: LabelledDomain | None,
    mean: float | None,
    *,
    stays: bool,
) -> BaseModel:
    """The user's model with its line. ``held_out`` holds our learners' predictions for the held-out source rows."""
    y, theirs = comparison.reference.held.y, own.outputs.on_source.values
    gap, errors = theirs - held_out, y - held_out
    share = float(np.clip(gap @ errors / (gap @ gap + 1e-300), 0, 1))
    saving = np.abs(y - theirs) - np.abs(errors - share * gap)

    def width(share: float) -> float:
        return float(np.abs(errors - share * gap).mean() / (np.abs(errors).mean() + 1e-300))

    is_better = saving.mean() > _CLEAR * saving.std() / np.sqrt(comparison.units[0])
    ours, spread, *_ = model.predictive(comparison.target.X)
    theirs = own.outputs.on_target.values
    # A model that was given broken columns keeps its share as far as it stays as near to our learners as it was.
    trust = min(np.mean(gap**2) / (np.mean((theirs - ours) ** 2) + 1e-300), 1) if comparison.undone else 1
    if stays or (labelled is None and mean is None and not is_better and trust > _STRUCK):
        return replace(own.start, keeps=True, width=width(1))
    share *= trust
    shift = 0.0
    if labelled is not None and own.on_labelled is not None:
        centre, sizes, *_ = model.predictive(labelled.X)
        terms = np.array([own.on_labelled.values - centre, np.ones(len(centre))]) / (sizes := _DEVIATION * sizes)
        prior = np.diag(np.array([SHARE_SPREAD, SHARE_SPREAD * spread.mean() + abs(np.mean(theirs - ours))]) ** -2.0)
        fitted = np.linalg.solve(terms @ terms.T + prior, terms @ ((labelled.y - centre) / sizes) + prior @ [share, 0])
        share = float(np.clip(fitted[0], 0, 1))
        shift = float(np.average(labelled.y - centre - share * (own.on_labelled.values - centre), weights=sizes**-2.0))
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


def change_of(scorer: Scorer, found: Corrected, before: Array, after: Array, width: float) -> Change:
    """Some predictions for the compared rows against others, on the belief's draws about the former.

    The belief lacks the user's model, so its draws are moved to the saved predictions and scaled to their ``width``.
    """
    judged, rng = found.judged, generator(found.belief.comparison.reference.settings.seed, "gain")
    centre, spread, *_ = replace(found.model, additions=()).predictive(judged.rows.X[judged.first])
    before, after = before[judged.sample], after[judged.sample]
    errors = width * (found.belief.sample(rng).labels[:, judged.first] - centre)
    # A label says more of a move, the further that stands out of the row's noise. The source counts as one label.
    clear = np.mean(((after - before) / (_DEVIATION * width * spread + 1e-100)) ** 2)
    unsure = (_MOVE_SPREAD**-2 + (len(judged.labelled) + 1) * clear) ** -0.5
    move = after - before if judged.evidence.means is None else after - before - np.mean(after - before)
    labels = after + errors + unsure * move * even_normals(len(errors), rng)
    return estimate_change(scorer, np.maximum(labels, found.model.model.floor), Predictions(before), Predictions(after))
