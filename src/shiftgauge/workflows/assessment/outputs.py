"""The assessed model's outputs on rows that it has not seen, whatever kind of model it is."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.outputs import Outputs
from shiftgauge.core import notes, parallel
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, LabelledDomain
from shiftgauge.data.notation.words import listed
from shiftgauge.methods.fitting import fit_all
from shiftgauge.methods.registry import learner_class
from shiftgauge.metrics.predictions import Predictions, in_columns
from shiftgauge.models import unfitted, user
from shiftgauge.stats.cross_fit import CrossFit
from shiftgauge.storage.model.model import Model

_TITLES = {
    "trees": "boosted trees",
    "linear": "a linear model",
    "network": "a network",
    "zero_shot": "the classes' names",
}


def outputs_of(
    comparison: Comparison,
    model: Any,
    prediction: object,
    scores: tuple[object, ...],
    positive: int | None,
    threshold: float | None,
    columns: tuple[LabelledDomain, Domain] | None = None,
) -> Outputs:
    """The outputs in the named columns, or those of the model, or without either those of one that we choose.

    Args:
        columns: the whole source and target with those outputs, if the comparison's own domains do not have them.
    """
    if prediction is not None or scores:
        given = {"predictions": [] if prediction is None else [prediction], "scores": scores}
        name = " and ".join(f"the {what} in {listed(names, 3)}" for what, names in given.items() if names)
        outputs = from_columns(comparison, name, positive, threshold, columns)
    else:
        outputs = chosen(comparison) if model is None else from_model(comparison, model)
        if isinstance(model, user.WrappedModel) and not model.decides and threshold is None and positive is not None:
            return _order_only(outputs, positive)
    return outputs if threshold is None or positive is None else outputs.at_threshold(threshold, positive)


def from_columns(
    comparison: Comparison,
    name: str,
    positive: int | None,
    threshold: float | None,
    columns: tuple[LabelledDomain, Domain] | None = None,
) -> Outputs:
    """Predictions or scores that are already in both files."""
    source, target = columns or (comparison.reference.whole, comparison.whole)
    classes = comparison.reference.schema.classes
    single = source.scores is not None and source.scores.shape[1] == 1
    scored = comparison.reference.task.check_columns(comparison.reference.schema, source, positive)
    on_source, on_target = (
        in_columns(each.predictions, each.scores, len(classes), scored) for each in (source, target)
    )
    outputs = replace(_fixed(comparison, name, None, on_source, on_target, None), scored=scored)
    if not single or source.predictions is not None or threshold is not None:
        return outputs
    assert positive is not None
    if on_source.probabilities:
        return outputs.at_threshold(0.5, positive)
    return _order_only(outputs, positive)


def _order_only(outputs: Outputs, positive: int) -> Outputs:
    """A score that has no threshold, cut at a stand-in."""
    assert outputs.measured.scores is not None
    cut = float(np.quantile(outputs.measured.scores[:, positive], np.mean(outputs.measured_rows.y != positive)))
    notes.warn(
        "The score is no probability, so it gives ROC AUC and average precision alone. For the other metrics, pass "
        f"--threshold or --prediction. Meanwhile PHD, the classes' figures and the accuracy fields cut it at "
        f"{cut:.4g}, which flags as many source rows as are positive."
    )
    return replace(outputs.at_threshold(cut, positive), decides=False)


def from_model(comparison: Comparison, model: Any, role: str = "model") -> Outputs:
    """A fitted model as it is, or an unfitted estimator cross-fitted and then fitted to the whole source."""
    reference, name = comparison.reference, type(model).__name__
    if not unfitted.is_unfitted(model):
        if not isinstance(model, user.WrappedModel):
            model = user.wrap_model(model, reference.schema, reference.whole, comparison.whole, role=role)
        asked = model.among(reference.schema.classes)
        return _fixed(comparison, asked.name, asked.model, asked.on_source, asked.on_target, asked.respond)
    parts = [reference.source.take(np.flatnonzero(reference.fold != fold)) for fold in (*reference.problems, None)]
    jobs = [partial(unfitted.fitted_copy, model, part, reference.schema, reference.settings.seed) for part in parts]
    *copies, (whole, respond) = parallel.run(jobs)
    held = reference.source.take(reference.held_rows)
    responders = [each for _, each in copies]
    on_source = _by_fold(responders, held, reference.held.fold)
    on_target = _by_fold(responders, comparison.target, comparison.fold)
    outputs = Outputs(name, whole, on_source, on_target, held, on_source, respond(comparison.whole), respond)
    return replace(outputs, by_fold=partial(_by_fold, responders)).alike()


def chosen(comparison: Comparison) -> Outputs:
    """The reference's learner with the least log loss, which chance sways less than it does accuracy, or the least MAE.

    Each fold is measured by the kind that wins on the other folds, and the model is the kind that wins without the
    first, on which the tests run. Where one fold is held out, its halves stand for the folds.
    """
    reference = comparison.reference
    fits, place = reference.ensemble.members, reference.place[reference.held_rows]
    part = reference.held.fold if len(reference.problems) > 1 else (place > np.median(place)).astype(int)
    winners = [
        max(fits, key=lambda name: reference.ensemble.log_likelihoods(name)[part != each].sum())
        for each in range(part.max() + 1)
    ]
    outputs = from_learner(comparison, winners[0], fits[winners[0]])
    calibrated = np.array([fits[name].on_source / fits[name].temperature for name in winners])
    return replace(outputs, measured=reference.task.predictions_of(calibrated[part, np.arange(len(part))]))


def from_learner(comparison: Comparison, name: str, fit: CrossFit) -> Outputs:
    """A cross-fitted learner of ours, calibrated, and fitted again to the whole source."""
    reference, temperature = comparison.reference, fit.temperature
    learner = reference.settings.learner(
        learner_class(name, reference.schema.task), len(reference.source), name, "None"
    )
    (learner,) = fit_all([(learner, reference.problem(slice(None)))])
    predictor = replace(learner._predictor, temperature=learner._predictor.temperature * temperature)

    def respond(domain: Domain) -> Predictions:
        return reference.task.predictions_of(predictor.logits(domain.X))

    logits = comparison.logits[name] if name in comparison.logits else fit.logits(comparison.target.X, comparison.fold)
    on_source = reference.task.predictions_of(fit.on_source / temperature)
    return Outputs(
        f"{_TITLES[name]}, chosen by cross-validation",
        Model(reference.schema, reference.task.lone_model(reference, name, fit, predictor)),
        on_source,
        reference.task.predictions_of(logits / temperature),
        reference.source.take(reference.held_rows),
        on_source,
        respond(comparison.whole),
        respond,
        name,
        copies=lambda rows, fold: softmax(fit.logits(rows.X, fold) / temperature, axis=1),
    )


def _fixed(
    comparison: Comparison,
    name: str,
    model: Any,
    source: Predictions,
    target: Predictions,
    respond: user.Respond | None,
) -> Outputs:
    reference = comparison.reference
    on_source = source.take(reference.rows[reference.held_rows])
    on_target = target.take(comparison.rows)
    return Outputs(name, model, on_source, on_target, reference.whole, source, target, respond, fixed=True).alike()


def _by_fold(responders: Sequence[user.Respond], domain: Domain, fold: Array) -> Predictions:
    fold = fold % len(responders)
    parts = [responders[each](domain.take(np.flatnonzero(fold == each))) for each in np.unique(fold).tolist()]
    scores = [part.scores for part in parts if part.scores is not None]
    return Predictions(
        np.concatenate([part.values for part in parts]),
        np.concatenate(scores) if len(scores) == len(parts) else None,
        all(part.probabilities for part in parts),
    ).take(np.argsort(np.argsort(fold, kind="stable")))
