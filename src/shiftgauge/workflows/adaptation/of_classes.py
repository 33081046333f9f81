"""``adapt`` for classes: the belief, one method by name, or a fine-tuned encoder."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from scipy.special import softmax

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.ranges import rate
from shiftgauge.belief.saved.goal import Goal, answered, threshold_of
from shiftgauge.belief.saved.voices import Voice, blend_of
from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Study
from shiftgauge.data.encoders.pixels import Pixels
from shiftgauge.methods.base import Learner
from shiftgauge.methods.predictors import Ensemble
from shiftgauge.methods.registry import learner_class
from shiftgauge.metrics.classification import METRICS, cost_metric
from shiftgauge.metrics.counts import AveragedClasses
from shiftgauge.results.adaptation import Candidate
from shiftgauge.stats.collapse import has_collapsed
from shiftgauge.workflows.adaptation import explaining
from shiftgauge.workflows.adaptation.auto import Auto
from shiftgauge.workflows.adaptation.candidates import Candidates
from shiftgauge.workflows.adaptation.doubts import doubt_of
from shiftgauge.workflows.adaptation.faults import warn_of_guessing, warn_of_outputs
from shiftgauge.workflows.adaptation.fine_tune import fine_tune
from shiftgauge.workflows.adaptation.outcome import Outcome
from shiftgauge.workflows.adaptation.request import Request
from shiftgauge.workflows.assessment.of_classes import warn_of_inflation


def adapted(study: Study, comparison: Comparison, request: Request) -> Outcome:
    """The model, and what there is to say of it."""
    if request.method == "importance_weighting":
        raise InputError("importance_weighting is for regression. Choose another --method, or pass --task regression.")
    candidates, goal = Candidates(comparison, study.labelled_target, request.network), goal_of(comparison, request)
    if request.fine_tune:
        return _fine_tuned(study, candidates, request)
    if request.method == "auto":
        return _auto(candidates, goal, request)
    return _by_name(candidates, goal, request.method, request.name)


def goal_of(comparison: Comparison, request: Request) -> Goal:
    """The metric, averaged over the source's classes where it is an average."""
    source, classes = comparison.reference.source, len(comparison.reference.schema.classes)
    metric = (
        METRICS[request.metric] if request.costs is None or request.metric != "cost" else cost_metric(request.costs)
    )
    return Goal(metric, request.positive, AveragedClasses.among(source.y, source.y, None, classes), request.costs)


def _auto(candidates: Candidates, goal: Goal, request: Request) -> Outcome:
    if request.own is not None:
        outputs = request.own.outputs
        warn_of_outputs(candidates.comparison, request.own)
        accuracy = rate(outputs.measured.codes == outputs.measured_rows.y, outputs.measured_rows.units, one_model=True)
        warn_of_inflation(candidates.comparison.reference, outputs, accuracy)
    else:
        warn_of_guessing(candidates.comparison, candidates.plain.on_source)
    auto = Auto(candidates, goal, request.own, request.shares)
    if (doubt := doubt_of(auto, drawn=request.drawn)) is not None:
        notes.warn(f"{doubt} The labels{' and the shares' * (request.shares is not None)} were not used.")
        auto = Auto(replace(candidates, labelled=None), goal, request.own, None)
    return explaining.outcome_of(auto)


def _by_name(candidates: Candidates, goal: Goal, method: str | Learner, name: str) -> Outcome:
    comparison, plain, is_adapted = candidates.comparison, candidates.plain, method != "source_only"
    on_source = softmax(plain.on_source, axis=1)
    voice, believed, usual = plain.voice, on_source, goal.gains(on_source, on_source)
    reason, named = "This is the unadapted model that source cross-validation prefers.", []
    if is_adapted:
        given = (type(method), method.get_params(deep=False)) if isinstance(method, Learner) else None
        asked = candidates.fit(name, *given or (learner_class(name), {}))
        if not np.isfinite(believed := asked.predictor(comparison.target.X)).all():
            raise InputError(f"{name} diverged in training. Lower its learning rate, or use --method auto.")
        if candidates.collapsed(asked):
            notes.warn(f"{name} collapsed in training, and is probably worse than no adaptation. Try --method auto.")
        reason = f"{name} was asked for, and is used whether or not it helps."
        voice, named = Voice(name, 1.0, {asked.predictor: 1.0}), [asked]
    elif candidates.labelled is not None:
        notes.warn("source_only does not use the labelled target rows.")
    gains = goal.gains(believed, believed)
    model = blend_of([voice], 0, gains)
    predictions = answered(model(comparison.whole.X), gains)
    found = explaining.unadapted(candidates, predictions.codes[comparison.rows], usual, float(not is_adapted))
    found += [Candidate(name, True, 1.0, False, each.accuracy, 1.0) for each in named]
    history = {each.name: each.history for each in (*candidates.unadapted.values(), *named) if each.history}
    assert predictions.scores is not None

    def predict(rows: Array) -> Array:
        return answered(model(rows), gains).codes

    said = plain.name, tuple(found), history, predictions.codes, predictions.scores
    more = {"threshold": threshold_of(gains, goal.positive)}
    return Outcome(model, None, is_adapted, reason, *said, lambda rows: predict(rows.X), more=more)


def _fine_tuned(study: Study, candidates: Candidates, request: Request) -> Outcome:
    """One method trained through the encoder, beside the unadapted candidates on its frozen features."""
    comparison, method = candidates.comparison, "hda" if request.method == "auto" else request.name
    settings, folder = comparison.reference.settings, None if request.checkpoint is None else Path(request.checkpoint)
    learner, _ = fine_tune(study, method, **asdict(settings), checkpoint=folder, last_stage=request.last_stage)
    model = Ensemble((learner._predictor,), (1.0,))
    assert model.side is not None
    believed = model(Pixels(study.target.raw.iloc[:, 0].tolist(), model.side))
    if not np.isfinite(believed).all():
        raise InputError(
            f"{method} diverged in fine-tuning. Try another --method or --encoder, or keep the encoder frozen."
        )
    frozen, compared = replace(candidates, labelled=None), believed[comparison.rows]
    plain = frozen.plain(comparison.target.X), softmax(frozen.plain.on_source, axis=1)
    if has_collapsed(compared, *plain, comparison.reference.held.y):
        notes.warn(
            "The fine-tuned model answers with too few classes. "
            "Raise --effort, try another --method, or keep the encoder frozen."
        )
    found = explaining.unadapted(frozen, compared.argmax(axis=1), np.eye(believed.shape[1]), 0.0)
    found.append(Candidate(f"{method}, fine-tuned", method != "source_only", 1.0, False, None, 1.0))
    part = "The encoder's last stage" if request.last_stage else "The encoder"
    reason = f"{part} was fine-tuned with {method}, and the last step is used whether or not it helps."
    said = frozen.plain.name, tuple(found), {method: learner.history_}, believed.argmax(axis=1), believed
    return Outcome(model, None, method != "source_only", reason, *said, None)
