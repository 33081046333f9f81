"""``adapt`` for classes: the belief, one method by name, or a fine-tuned encoder."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from scipy.special import softmax

from shiftgauge.adaptation.checks import warn_of_guessing, warn_of_outputs, warn_of_selection
from shiftgauge.adaptation.classification import summary
from shiftgauge.adaptation.classification.candidates import Candidates
from shiftgauge.adaptation.classification.checks import doubt_of
from shiftgauge.adaptation.classification.components import ClassComponent, mixture_of
from shiftgauge.adaptation.classification.decision_rule import DecisionRule, decided, threshold_of
from shiftgauge.adaptation.classification.selection import Selection, UsersModel, select
from shiftgauge.adaptation.outcome import Final, Outcome
from shiftgauge.adaptation.request import Request
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.outputs import warn_of_inflation
from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Study
from shiftgauge.data.encoders.pixels import Pixels
from shiftgauge.methods.base import Learner
from shiftgauge.methods.predictors import Ensemble
from shiftgauge.methods.registry import learner_class
from shiftgauge.metrics.counts import AveragedClasses
from shiftgauge.results.adaptation import Candidate
from shiftgauge.stats.collapse import has_collapsed
from shiftgauge.tasks.classification.scorer import ClassScorer


def adapted(study: Study, comparison: Comparison, request: Request) -> Outcome:
    """The model for the target, by the method that was asked for."""
    if request.method == "importance_weighting":
        raise InputError("importance_weighting is for regression. Choose another --method, or pass --task regression.")
    candidates = Candidates(comparison, study.labelled_target, request.network)
    rule = rule_of(comparison, request)
    if request.fine_tune:
        return _fine_tuned(study, candidates, rule, request)
    if request.method == "auto":
        return _auto(candidates, rule, request)
    return _by_name(candidates, rule, request.method, request.name)


def rule_of(comparison: Comparison, request: Request) -> DecisionRule:
    """The metric, averaged over the source's classes where it is an average."""
    source, classes = comparison.reference.source, comparison.reference.schema.classes
    metric = comparison.reference.task.metrics(request.costs)[request.metric]
    averaged = AveragedClasses.among(source.y, source.y, None, len(classes))
    return DecisionRule(
        ClassScorer([metric], request.positive, classes=classes, averaged=averaged, costs=request.costs)
    )


def _auto(candidates: Candidates, rule: DecisionRule, request: Request) -> Outcome:
    own, users = request.own, None
    if own is not None:
        warn_of_outputs(candidates.comparison, own)
        warn_of_inflation(candidates.comparison, own.outputs)
        assert own.start.output_encoder is not None
        users = UsersModel(
            own.outputs.name, own.outputs.on_source, own.outputs.on_target, own.on_labelled, own.start.output_encoder
        )
    else:
        warn_of_guessing(candidates.comparison, candidates.plain.on_source)
    is_chosen = request.labels.is_chosen(len(candidates.labelled or ()))
    selection = select(candidates, rule, users, request.shares)
    if (doubt := doubt_of(selection, is_chosen)) is not None:
        which = "The labels" if is_chosen.all() else "The labels of rows that shiftgauge did not draw"
        notes.warn(f"{doubt} {which}{'' if request.shares is None else ' and the shares'} were not used.")
        selection = _select_with(~is_chosen, candidates, rule, users)
    warn_of_selection(selection.chosen_by)
    return summary.outcome_of(selection, own)


def _select_with(kept: Array, candidates: Candidates, rule: DecisionRule, users: UsersModel | None) -> Selection:
    """``select``, with only the labelled rows that are ``kept``, and no shares."""
    if candidates.labelled is not None and not kept.all():
        rows = np.flatnonzero(kept)
        candidates = candidates.with_labelled(candidates.labelled.take(rows) if len(rows) else None)
        if users is not None and users.on_labelled is not None:
            users = replace(users, on_labelled=users.on_labelled.take(rows))
    return select(candidates, rule, users, None)


def _by_name(candidates: Candidates, rule: DecisionRule, method: str | Learner, name: str) -> Outcome:
    comparison = candidates.comparison
    plain = candidates.plain
    is_adapted = method != "source_only"
    on_source = softmax(plain.on_source, axis=1)
    component = plain.component
    believed = on_source
    usual = rule.gains(on_source, on_source)
    reason, named = "This is the unadapted model that source cross-validation prefers.", []
    if is_adapted:
        given = (type(method), method.get_params(deep=False)) if isinstance(method, Learner) else None
        asked = candidates.fit(name, *given or (learner_class(name), {}))
        if not np.isfinite(believed := asked.predictor(comparison.target.X)).all():
            raise InputError(f"{name} diverged in training. Lower its learning rate, or use --method auto.")
        if candidates.collapsed(asked):
            notes.warn(f"{name} collapsed in training, and is probably worse than no adaptation. Try --method auto.")
        reason = f"{name} was asked for, and is used whether or not it helps."
        component = ClassComponent(name, 1.0, {asked.predictor: 1.0})
        named = [asked]
    elif candidates.labelled is not None:
        notes.warn("source_only does not use the labelled target rows.")
    gains = rule.gains(believed, believed)
    model = mixture_of([component], 0, gains)
    predictions = decided(model(comparison.whole.X), gains)
    found = summary.unadapted(candidates, predictions.values[comparison.rows], usual, float(not is_adapted))
    found += [Candidate(name, True, 1.0, False, each.accuracy, 1.0) for each in named]
    history = {each.name: each.history for each in (*candidates.unadapted.values(), *named) if each.history}
    assert predictions.scores is not None
    return Outcome(
        model=model,
        adapted=is_adapted,
        reason=reason,
        baseline=plain.name,
        candidates=tuple(found),
        history=history,
        predicted=predictions.values,
        believed=predictions.scores,
        predict=lambda rows: decided(model(rows.X), gains).values,
        final=Final(rule.scorer, predictions.take(comparison.rows), lambda X: decided(plain(X), usual)),
        more={"threshold": threshold_of(gains, rule.scorer.positive)}
        | ({} if is_adapted else {"labelled_target_rows": 0}),
    )


def _fine_tuned(study: Study, candidates: Candidates, rule: DecisionRule, request: Request) -> Outcome:
    """One method trained through the encoder, beside the unadapted candidates on its frozen features."""
    from shiftgauge.adaptation.classification.fine_tune import fine_tune, images_of  # It brings in torch.

    comparison = candidates.comparison
    method = "hda" if request.method == "auto" else request.name
    settings = comparison.reference.settings
    folder = None if request.checkpoint is None else Path(request.checkpoint)
    learner, _ = fine_tune(study, method, **asdict(settings), checkpoint=folder, last_stage=request.last_stage)
    model = Ensemble((learner._predictor,), (1.0,))
    assert model.side is not None
    believed = model(Pixels(images_of(study, study.target), model.side))
    if not np.isfinite(believed).all():
        raise InputError(
            f"{method} diverged in fine-tuning. Try another --method or --encoder, or keep the encoder frozen."
        )
    frozen = candidates.with_labelled(None)
    compared = believed[comparison.rows]
    plain = frozen.plain(comparison.target.X), softmax(frozen.plain.on_source, axis=1)
    if has_collapsed(compared, *plain, comparison.reference.held.y):
        notes.warn(
            "The fine-tuned model predicts too few classes. "
            "Raise --effort, try another --method, or keep the encoder frozen."
        )
    likeliest = np.eye(believed.shape[1])
    found = summary.unadapted(frozen, compared.argmax(axis=1), likeliest, 0.0)
    found.append(Candidate(f"{method}, fine-tuned", method != "source_only", 1.0, False, None, 1.0))
    part = "The encoder's last stage" if request.last_stage else "The encoder"
    reason = f"{part} was fine-tuned with {method}, and the last step is used whether or not it helps."
    return Outcome(
        model=model,
        adapted=method != "source_only",
        reason=reason,
        baseline=frozen.plain.name,
        candidates=tuple(found),
        history={method: learner.history_},
        predicted=believed.argmax(axis=1),
        believed=believed,
        final=Final(rule.scorer, decided(compared, likeliest), lambda X: decided(frozen.plain(X), likeliest)),
    )
