"""Whether the model has changed unannounced: its outputs have abruptly stopped following the inputs as they did.

Trees copy the model from the source. What they miss in a window is profiled like a column, and held against the earlier
windows of the log. The source's periods do not count, since the trees know those better.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shiftgauge.belief.broken import one_number
from shiftgauge.belief.source import ModelOnSource
from shiftgauge.core.types import Array, Matrix
from shiftgauge.diagnosis.faults.fault import Fault
from shiftgauge.diagnosis.surrogate import Surrogate, has_one_score, is_copied_by_value
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.monitoring.profiles import LINK, SLICES, WIDTH, as_angle, slice_means
from shiftgauge.monitoring.usual import Profiled, surprises

# It takes this surprise, and this multiple of the greatest that any input has.
_SURE, _BEYOND_INPUTS = 4.5, 1.5
# Few windows show little of the usual variation, so it also takes this surprise over their number.
_WITH_FEW = 40
# The share of the source's rows that set the scale of the misses, and that the trees do not see.
_HELD_OUT = 0.2
# Misses are measured against at least this share of the outputs' spread, as a copy can be all but perfect.
_LEAST_MISS = 0.1
# Rows are alike if the trees' outputs for them spread less than this share of what they do on all rows.
_ALIKE = 0.5


@dataclass(frozen=True, eq=False)
class ModelCopy:
    """Makes the profile, (1, WIDTH), of a model's outputs.

    Attributes:
        outputs: the source's, as one number a row, sorted.
        miss: the trees' mean miss on the source, on the scale of ranks.
        cut: of two classes with scores, the share of the source's rows that are given the first.
    """

    trees: Surrogate
    outputs: Array
    miss: float
    cut: float

    @classmethod
    def of(cls, model: ModelOnSource) -> "ModelCopy | None":
        """None if the rows are no table."""
        reference, predictions = model.reference, model.on_held
        if sparse.issparse(reference.held.X) or not reference.is_table or np.ptp(one_number(predictions)) == 0:
            return None
        held_out = np.arange(len(predictions)) % round(1 / _HELD_OUT) == 0
        trees = Surrogate.of(reference.held.X[~held_out], predictions.take(~held_out), reference.settings.seed)
        found = cls(trees, np.sort(one_number(predictions)), 1.0, float(np.mean(predictions.values == 0)))
        misses = found._misses(reference.held.X[held_out], predictions.take(held_out))
        return cls(trees, found.outputs, max(float(np.abs(misses).mean()), _LEAST_MISS / 4), found.cut)

    def __call__(self, X: Matrix, predictions: Predictions) -> Array:
        misses, profile = self._misses(X, predictions), np.zeros((1, WIDTH), np.float32)
        if is_copied_by_value(predictions):
            profile[0, :SLICES] = slice_means(np.arcsinh(np.sort(misses) / self.miss))
        else:
            profile[0, LINK] = as_angle(np.mean(misses != 0))
        if has_one_score(predictions):  # A new threshold leaves the scores as they were.
            profile[0, LINK] = as_angle(np.mean((self._ranks(predictions) > self.cut) != (predictions.values == 1)))
        return profile

    def explains_ties(self, X: Matrix, outputs: Array, *, of_scores: bool) -> bool:
        """Whether the rows with the commonest of these outputs have it for being alike, and not as it is frozen."""
        values, counts = np.unique(outputs, return_counts=True)
        copied, like = self.trees(X[outputs == values[counts.argmax()]]), self.trees.like
        if of_scores or (is_copied_by_value(like) and like.scores is None):
            return bool(self._ranks(copied).std() < _ALIKE * self._ranks(like).std())
        now, before = (np.mean(each.values != values[counts.argmax()]) for each in (copied, like))
        return bool(now < _ALIKE**2 * before)

    def _misses(self, X: Matrix, predictions: Predictions) -> Array:
        return self._ranks(predictions) - self._ranks(self.trees(X))

    def _ranks(self, predictions: Predictions) -> Array:
        values = one_number(predictions)
        below, up_to = (np.searchsorted(self.outputs, values, side) for side in ("left", "right"))
        return np.asarray((below + up_to) / (2 * len(self.outputs)))


def has_changed(outputs: Profiled, earlier: Sequence[Profiled], of_inputs: Array) -> bool:
    """From the profiles of the outputs, and each input's surprise."""
    if not (windows := sum(each.sound[0] for each in earlier)):
        return False
    needed = max(_SURE, _WITH_FEW / windows, _BEYOND_INPUTS * of_inputs.max(initial=0))
    return bool(surprises(outputs, earlier).max() > needed)


def new_model_fault(column: str) -> Fault:
    """The fault, under the name of the model's output."""
    message = (
        f"The model seems to have changed unannounced: {column!r} no longer follows the inputs as it did. If there is "
        "a new model or threshold, pass its source with --since. If not, the model is not given the rows as they are "
        "logged, or its outputs are joined to other rows."
    )
    return Fault(column, "new_model", True, message)
