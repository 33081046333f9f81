"""The model under assessment, of whatever kind, with its answers on rows that it has not seen."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from shiftgauge.belief.folds import FOLDS
from shiftgauge.core import parallel
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain
from shiftgauge.methods.fitting import fit_all
from shiftgauge.methods.registry import UNADAPTED, learner_class
from shiftgauge.models import user as subject
from shiftgauge.storage.model import Model
from shiftgauge.workflows.adaptation.panel import Panel, ensemble
from shiftgauge.workflows.adaptation.split import Split

_NAMES = {"trees": "boosted trees", "linear": "a linear model", "network": "a network"}


@dataclass(frozen=True, eq=False)
class Assessed:
    """A model and its class codes.

    Attributes:
        on_source, on_target: for the split's held-out rows, each from the copy that was fitted without it.
        right: for those source rows, whether the answer was right, with the choice of model held out too.
        predictions: the model's own, for the whole target.
        family: the panel's candidate that this model is, if it is one.
        fixed: whether it came fitted, so that one model gave every answer.
    """

    name: str
    model: Any
    on_source: Array
    on_target: Array
    right: Array
    predictions: Array
    predict: subject.Predict | None
    family: str | None = None
    fixed: bool = False

    @property
    def reads_raw(self) -> bool:
        """Whether ``predict`` reads a domain's raw rows, and not its features."""
        return self.family is None


def from_column(split: Split, target: Domain, column: object) -> Assessed:
    """Predictions that are already in both files."""
    assert split.source.predictions is not None and target.predictions is not None
    on_source = split.source.predictions[split.held_source]
    return _fixed(split, f"the predictions in {column!r}", None, on_source, target.predictions, None)


def from_user(split: Split, target: Domain, model: Any, role: str = "model") -> Assessed:
    """A fitted model as it is, or an unfitted estimator cross-fitted and then fitted to the whole source."""
    name = "the saved model" if isinstance(model, Model) else type(model).__name__
    if not subject.is_unfitted(model):
        predict = subject.as_is(model, split.schema, role)
        return _fixed(split, name, model, predict(split.source.take(split.held_source)), predict(target), predict)
    parts = [split.source.take(np.flatnonzero(split.source_fold != fold)) for fold in (*split.folds, None)]
    jobs = [partial(subject.fitted_copy, model, part, split.schema, split.settings.seed) for part in parts]
    *copies, (whole, predict) = parallel.run(jobs)
    on_source, on_target = np.zeros(len(split.source), int), np.zeros(len(split.target), int)
    for fold, (_, answer) in zip(split.folds, copies, strict=True):
        for codes, domain, folds in (
            (on_source, split.source, split.source_fold),
            (on_target, split.target, split.target_fold),
        ):
            codes[folds == fold] = answer(domain.take(np.flatnonzero(folds == fold)))
    on_source, y = on_source[split.held_source], split.source.y[split.held_source]
    return Assessed(name, whole, on_source, on_target[split.held_target], on_source == y, predict(target), predict)


def _fixed(split: Split, name: str, model: Any, on_source: Array, predictions: Array, predict: Any) -> Assessed:
    right = on_source == split.source.y[split.held_source]
    on_target = predictions[split.target_rows[split.held_target]]
    return Assessed(name, model, on_source, on_target, right, predictions, predict, fixed=True)


def chosen(panel: Panel, target: Domain) -> Assessed:
    """The best of the unadapted candidates by nested cross-validation.

    Each fold is scored by the kind that wins without that fold. The model is the kind that wins without the
    first, on which the tests run, so no figure comes from rows that helped to choose.
    """
    split = panel.split
    winners = _winners(split)
    folds = split.source_fold[split.held_source]
    right = np.zeros(len(folds), bool)
    for fold, name in winners.items():
        right[folds == fold] = (panel[name].on_source.argmax(axis=1) == panel.labels)[folds == fold]
    return from_candidate(panel, target, winners[0], right)


def from_candidate(panel: Panel, target: Domain, name: str, right: Array | None = None) -> Assessed:
    """One of the panel's unadapted candidates, fitted to the whole source."""
    member = panel[name].with_whole()
    predictor = ensemble({member: 1.0}, None)
    on_source, on_target = member.on_source.argmax(axis=1), member.on_target.argmax(axis=1)

    def predict(domain: Domain) -> Array:
        return predictor(domain.X).argmax(axis=1)

    right = on_source == panel.labels if right is None else right
    title = f"{_NAMES[name]}, chosen by cross-validation"
    return Assessed(
        title,
        Model(panel.split.schema, predictor),
        on_source,
        on_target,
        right,
        predict(target),
        predict,
        name,
    )


def _winners(split: Split) -> dict[int, str]:
    """For each held-out fold, the kind that does best when fitted to one other fold and scored on the third."""
    others = {fold: [other for other in range(FOLDS) if other != fold] for fold in split.folds}
    rows = {fold: split.source_fold == fold for fold in sorted({f for pair in others.values() for f in pair})}
    problems = {fold: split.problem(mask, None) for fold, mask in rows.items()}
    keys = [(name, fold) for name in UNADAPTED for fold in rows]
    size = len(split.source) // FOLDS
    learners = fit_all([(split.settings.learner(learner_class(n), size, "inner", n, f), problems[f]) for n, f in keys])
    fitted = dict(zip(keys, learners, strict=True))

    def hits(name: str, fit: int, score: int) -> int:
        return int(np.sum(fitted[name, fit]._predictor(problems[score].X).argmax(axis=1) == problems[score].y))

    return {fold: max(UNADAPTED, key=lambda n: hits(n, a, b) + hits(n, b, a)) for fold, (a, b) in others.items()}
