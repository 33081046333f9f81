"""The outputs of the model that is assessed, on both domains."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.inference import TargetOutputs
from shiftgauge.belief.reference import Reference
from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, LabelledDomain
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.models import user

# A share of the learners' loss that only a model which has seen the labels gets under, and a p-value.
_MEMORISED, _CLOSER = 0.1, 0.01
TRAINED_ON_SOURCE = "the model seems to have been trained on the source, so pass rows that it has not seen"


@dataclass(frozen=True, eq=False)
class Outputs:
    """A model, and its predictions.

    Attributes:
        on_source, on_target: for the reference's held-out rows and the compared target rows. Where the model is
            cross-fitted, each row's is from the copy that was fitted without its fold.
        measured_rows, measured: the source rows that its metrics are measured on, and its predictions there.
        everywhere: the model's own, for the whole target.
        respond: its predictions for any rows, or None for columns.
        learner: the reference's learner that this model is, if it is one.
        fixed: whether it came fitted, so that one model gave every prediction.
        decides: False if it gave only an order, and its classes come from a stand-in threshold.
        copies: if it is a learner of ours, the probabilities of its cross-fitted copies for any rows and their folds.
        threshold: the score above which it predicts the positive class, if its classes come from one.
        by_fold: if it is cross-fitted, the predictions of its copies for any rows and their folds.
        scored: the class that a lone score column is for, or ``CONFIDENCE``.
    """

    name: str
    model: Any
    on_source: Predictions
    on_target: Predictions
    measured_rows: LabelledDomain
    measured: Predictions
    everywhere: Predictions
    respond: user.Respond | None
    learner: str | None = None
    fixed: bool = False
    decides: bool = True
    copies: Callable[[Domain, Array], Array] | None = None
    threshold: float | None = None
    by_fold: Callable[[Domain, Array], Predictions] | None = None
    scored: int | None = None

    @property
    def reads_raw(self) -> bool:
        """Whether ``respond`` reads a domain's raw rows, and not its features."""
        return self.learner is None

    @property
    def for_belief(self) -> TargetOutputs:
        """Those on the target, as ``infer`` takes them."""
        return TargetOutputs(self.everywhere, self.on_target, self.on_source, copies=self.copies)

    def changed(self, change: Callable[[Predictions], Predictions]) -> "Outputs":
        """The same with every set of predictions changed alike."""
        parts: Any = {
            name: change(getattr(self, name)) for name in ("on_source", "on_target", "measured", "everywhere")
        }
        respond = self.respond
        return replace(self, **parts, respond=respond and (lambda rows: change(respond(rows))))

    def at_threshold(self, threshold: float, positive: int) -> "Outputs":
        """Of two classes, the positive one is predicted where its score is above the threshold."""
        if self.measured.scores is None:
            raise InputError(f"--threshold needs scores, and {self.name} gives only classes. Leave it out.")

        outputs = replace(self.changed(lambda predictions: predictions.cut(threshold, positive)), threshold=threshold)
        if np.ptp(outputs.measured.values) == 0:
            notes.warn(f"Every source row's score lies on one side of the threshold of {threshold:g}.")
        return outputs

    def alike(self) -> "Outputs":
        """Scores, and probabilities, only if there are such on both domains."""
        every = self.on_source, self.on_target, self.measured, self.everywhere
        if any(predictions.scores is None for predictions in every):
            return self.changed(lambda predictions: Predictions(predictions.values))
        probabilities = all(predictions.probabilities for predictions in every)
        return self.changed(lambda predictions: replace(predictions, probabilities=probabilities))


def warn_of_inflation(comparison: Comparison, outputs: Outputs, *, or_memorised: bool = False) -> bool:
    """Say if a fitted model seems to have been trained on the source's rows. Returns whether the target shows so too.

    To beat our learners there is no sign of that. But a model that had memorised the labels all but never errs, or
    parts from the learners where they err, and so follows them more closely on the target.

    Args:
        or_memorised: return True for the first of those too.
    """
    warning, is_memorised = inflation_of(comparison.reference, outputs)
    is_closer = warning is not None and is_closer_to_learners(comparison, outputs.on_source, outputs.on_target)
    if warning is not None and (is_closer or is_memorised):
        notes.warn(warning)
    return is_closer or (or_memorised and is_memorised and warning is not None)


def inflation_of(reference: Reference, outputs: Outputs) -> tuple[str | None, bool]:
    """The warning to give if a fitted model does far better on the source than our learners, and if it hardly errs."""
    if not outputs.fixed:
        return None, False
    task, ensemble, rows = reference.task, reference.ensemble, outputs.measured_rows
    loss = task.mean_loss(task.losses(outputs.measured.values, rows.y), rows.units, one_model=True)
    learners = task.losses(ensemble.vote([ensemble.on_source]), reference.held.y).mean()
    return task.inflation_warning(reference, loss), bool(loss.value < _MEMORISED * learners)


def is_closer_to_learners(comparison: Comparison, on_source: Predictions, on_target: Predictions) -> bool:
    """Whether a model follows our learners more closely on the compared rows than on the held-out source rows."""
    task, ensemble = comparison.reference.task, comparison.reference.ensemble
    before = task.losses(on_source.values, ensemble.vote([ensemble.on_source]))
    after = task.losses(on_target.values, ensemble.vote([comparison.on_target]))
    return bool(task.loss_test(after, before) < _CLOSER)
