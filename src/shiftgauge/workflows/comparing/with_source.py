"""The contest where there is a labelled source, on which the models are stacked."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.committee import (
    departure_scales,
    distances,
    faults_followed,
    independence_weights,
    joint_prior,
    with_model_terms,
)
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.gains import carry_over_chance, metric_values, share_struck
from shiftgauge.belief.outputs import Outputs, warn_of_inflation
from shiftgauge.core import notes
from shiftgauge.core.types import Array
from shiftgauge.data.domain import ColumnOutputs, Domain, LabelledDomain, Study, weights_of
from shiftgauge.data.model_columns import hidden
from shiftgauge.data.notation.words import listed
from shiftgauge.data.parse.labels.score_classes import asked_scores
from shiftgauge.models.user import WrappedModel
from shiftgauge.tasks.registry import task_of
from shiftgauge.workflows.assessment import given_model
from shiftgauge.workflows.assessment.given_model import Entry
from shiftgauge.workflows.assessment.measuring import Measures
from shiftgauge.workflows.assessment.outputs import outputs_of
from shiftgauge.workflows.comparing.contest import Contest

# Where a model has seen the source's labels, the source says so many times less of who is right in a dispute.
_IF_SEEN = 4.0
# A fault is named if some model follows it by this much.
_NOTICED = 0.1


def consulted(study: Study, entries: Sequence[Entry], transform: Any, task: str) -> tuple[Study, list[Entry]]:
    """Every fitted model with its predictions, and the study with any class that only a model knows."""
    before, found = study.schema, []
    for entry in entries:
        model = None
        if not entry.columns.names:
            with notes.about(entry.title):
                study, model = given_model.consulted(study, entry.model, transform, task)
        found.append(replace(entry, model=model))
    study = hidden(study, [each.columns for each in entries])
    if len(study.schema.classes) == len(before.classes):
        return study, found
    codes = task_of(study.schema).encode_labels(study.schema, before.classes.tolist())
    return replace(study, compared=[_recoded(each, codes, len(study.schema.classes)) for each in study.compared]), found


def _recoded(columns: ColumnOutputs, codes: Array, classes: int) -> ColumnOutputs:
    places = codes[:, None] == np.arange(classes)
    scores = [each @ places if each.shape[1] > 1 else each for each in columns.scores]
    return columns._replace(predictions=[codes[each] for each in columns.predictions], scores=scores)


def outputs_on_both(
    comparison: Comparison, study: Study, entries: Sequence[Entry], positive: Any
) -> tuple[list[Outputs], int | None]:
    """Each model's, and the positive class. By default a lone score is for its own class, and the first's is that."""
    reference, found, positives = comparison.reference, [], []
    for entry, columns in zip(entries, study.compared, strict=True):
        source, target = _with_columns(comparison, columns)
        with notes.about(entry.title):
            own = reference.task.positive_class(positive, entry.threshold, study.schema, source, entry.model)
            names = entry.columns.prediction, asked_scores(entry.columns.score)[1]
            found.append(outputs_of(comparison, entry.model, *names, own, entry.threshold, (source, target)))
        positives.append(own)
    return found, positives[0]


def _with_columns(comparison: Comparison, columns: ColumnOutputs) -> tuple[LabelledDomain, Domain]:
    *on_sources, _ = range(max(len(columns.predictions), len(columns.scores), 1))
    own = {"predictions": columns.predictions, "scores": columns.scores}
    pooled: Any = {name: np.concatenate([each[i] for i in on_sources]) if each else None for name, each in own.items()}
    return replace(comparison.reference.whole, **pooled), replace(comparison.whole, **columns.of_domain(-1))


def contest_of(
    comparison: Comparison, study: Study, entries: Sequence[Entry], outputs: Sequence[Outputs], measures: Measures
) -> Contest:
    """A model that seems to have been trained on the source has no say in the belief, unless all do."""
    reference, seen = comparison.reference, []
    objections = [
        clause for each in entries if isinstance(each.model, WrappedModel) for clause in each.model.objections
    ]
    for entry, own in zip(entries, outputs, strict=True):
        with notes.about(entry.title):
            if warn_of_inflation(comparison, own, or_memorised=True):
                seen.append(entry.name)
    if seen:
        objections.append(f"{listed(seen, 3)} may have been trained on the source, so pass other rows, or some labels")
    trusted = [own for entry, own in zip(entries, outputs, strict=True) if entry.name not in seen]
    prior = joint_prior(comparison, trusted or outputs)
    models = [each.everywhere for each in outputs]
    weights = independence_weights(distances(reference.task, models))
    following = faults_followed(prior, outputs)
    if share_struck(prior, following) > _NOTICED:
        _warn_of_faults(prior)
    belief = with_model_terms(
        prior, models, weights, departure_scales(comparison, following) * (_IF_SEEN if seen else 1)
    )

    rows, measured = reference.whole, [each.measured for each in outputs]
    if not all(each.fixed for each in outputs):
        rows, measured = reference.source.take(reference.held_rows), [each.on_source for each in outputs]
    on_source = metric_values(measures.scorer, measured, rows.y[None], weights_of(rows))[0]
    carry_over = 0.0 if seen else carry_over_chance(prior, following)
    names = [each.name for each in entries]
    return Contest(names, models, study, belief, measures.scorer, measures.settings, on_source, carry_over, objections)


def _warn_of_faults(prior: Belief) -> None:
    if broken := [column.name for fault, chance in prior.faults.items() if chance > 0.5 for column in fault.columns]:
        notes.warn(
            f"The target seems to have a fault in {listed(dict.fromkeys(broken))}, and the models are compared with "
            "it as it is. shiftgauge assess gives its cost and its repair."
        )
