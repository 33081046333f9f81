"""``adapt`` for a number: the belief, with any evidence, saved as a model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.numbers.belief import Grounds, NumberBelief
from shiftgauge.belief.numbers.correction import corrected
from shiftgauge.belief.numbers.frozen import FrozenBelief
from shiftgauge.belief.numbers.reference import NumberReference
from shiftgauge.belief.verdict import SIGNIFICANCE
from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.task import REGRESSION
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Study
from shiftgauge.data.notation.words import number
from shiftgauge.methods.fitting import fit_all
from shiftgauge.methods.predictors import Predictor
from shiftgauge.methods.registry import NUMBER_METHODS, learner_class
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.results.adaptation import Candidate, Correction
from shiftgauge.storage.model.base_model import BaseModel
from shiftgauge.workflows.adaptation.faults import warn_of_faults, warn_of_outputs
from shiftgauge.workflows.adaptation.number_line import built_on, gain_of
from shiftgauge.workflows.adaptation.outcome import Outcome, in_chunks
from shiftgauge.workflows.adaptation.request import Request
from shiftgauge.workflows.assessment.given_evidence import warn_of_unit
from shiftgauge.workflows.assessment.of_numbers import warn_of_inflation

_BASELINE, _UNADAPTED = "trees and linear", ("auto", "source_only")
_PLAIN: dict[str, dict[str, Any]] = {"trees": {}, "linear": {}}
# Two answers agree if they differ by less than this share of the baseline's MAE on the source.
_SLIGHT = 0.1


@dataclass(frozen=True, eq=False)
class _Fitted:
    """Some learners, cross-fitted and then fitted to the whole source."""

    name: str
    comparison: Comparison
    grounds: Grounds
    members: dict[str, Predictor]
    history: dict[str, dict[str, list[float]]]

    @classmethod
    def of(cls, comparison: Comparison, name: str, options: dict[str, dict[str, Any]]) -> "_Fitted":
        reference = comparison.reference
        assert isinstance(reference, NumberReference)
        ensemble = None if options is _PLAIN else reference.cross_fitted(options, comparison.target.X)
        settings, rows = reference.settings, len(reference.source)
        learners = [settings.learner(learner_class(n, REGRESSION), rows, n, "None", **o) for n, o in options.items()]
        fitted = dict(zip(options, fit_all([(each, comparison.problem) for each in learners]), strict=True))
        history = {own: each.history_ for own, each in fitted.items() if hasattr(each, "history_")}
        members = {own: each._predictor for own, each in fitted.items()}
        if not all(np.isfinite(each.logits(comparison.target.X)).all() for each in members.values()):
            raise InputError(f"{name} diverged in training. Use --method auto.")
        return cls(name, comparison, Grounds.of(reference, None, ensemble), members, history)

    @cached_property
    def belief(self) -> NumberBelief:
        return NumberBelief(self.comparison, self.grounds, Predictions(np.empty(0)), Predictions(np.empty(0)))

    @cached_property
    def model(self) -> FrozenBelief:
        return FrozenBelief.of(self.grounds._replace(footing=self.belief.footing), self.members)

    @cached_property
    def on_target(self) -> Array:
        return self.model(self.comparison.target.X)

    @property
    def source_error(self) -> float:
        return float(np.abs(self.grounds.on_source.centre - self.comparison.reference.held.y).mean())


def adapted(study: Study, comparison: Comparison, request: Request) -> Outcome:
    """The model, and what there is to say of it."""
    method, mean, labelled, own = request.name, request.target_mean, study.labelled_target, request.own
    if method not in ("auto", *NUMBER_METHODS):
        raise InputError(f"{method} is for classes. For a number, --method takes auto, {', '.join(NUMBER_METHODS)}.")
    if method == "source_only" and (labelled is not None or mean is not None):
        notes.warn("source_only does not use the labelled target rows, or the target's mean.")
        labelled, mean = None, None
    reference, labels = comparison.reference, 0 if labelled is None else len(labelled)
    baseline = fitted = _Fitted.of(comparison, _BASELINE, _PLAIN)
    if method not in _UNADAPTED:
        fitted = _Fitted.of(comparison, method, _learners(method, request.network))
    elif request.network is not None:
        fitted = _Fitted.of(comparison, "network", {"network": {"network": request.network}})
    informed, on_source = bool(labels) or mean is not None, fitted.grounds.on_source.centre
    moved = method == "auto" and (informed or comparison.domain_test[0] <= SIGNIFICANCE)
    model, voices = corrected(fitted.model, fitted.belief, labelled, mean, explained=moved)
    warn_of_unit(np.empty(0) if labelled is None else labelled.y, mean, reference.source.y, baseline.on_target)
    if moved and not informed:
        warn_of_faults(comparison, Predictions(baseline.grounds.on_source.centre), "takes them as they are")
    predicted, before, start = (
        in_chunks(lambda rows: model(study.target.X[rows]), len(study.target)),
        baseline.on_target,
        None,
    )
    if own is not None:
        start, before = built_on(own, comparison, model, on_source, labelled, mean), own.outputs.on_target.codes
        predicted = start.on_line(predicted, own.outputs.everywhere.codes, model.footing.floor)
    after = predicted[comparison.rows]
    candidates = _candidates(baseline, fitted, model, voices if moved or informed else [], after, start)
    is_adapted, reason = (
        moved or method not in _UNADAPTED,
        _reason(method, moved, labels, mean, float(np.mean(after - before))),
    )
    width, known = start.width if start else 1.0, (labels, mean is not None)
    more: dict[str, Any] = {
        "labelled_target_rows": labels,
        "gain": gain_of(request.metric, model, comparison.target.X, before, after, width, known)
        if method == "auto"
        else None,
    }
    if own is None or start is None:
        said = _BASELINE, candidates, fitted.history, predicted, predicted
        return Outcome(model, None, is_adapted, reason, *said, lambda rows: model(rows.X), on_source, more=more)
    error = float((errors := np.abs(own.outputs.measured.codes - own.outputs.measured_rows.y)).mean())
    warn_of_inflation(reference, own.outputs, error, error + 2 * errors.std() / np.sqrt(comparison.units[0]))
    warn_of_outputs(comparison, own)
    agreement, (ours, slope, shift) = (
        float(np.mean(np.abs(after - before) <= _SLIGHT * baseline.source_error)),
        start.line,
    )
    candidates = (
        Candidate(start.name, False, 1 - ours, False, None, agreement, error),
        *(replace(each, weight=ours * each.weight) for each in candidates),
    )
    if not (start.keeps or ours):
        more["correction"] = Correction(slope, {"value": shift}, None, float(more["gain"] or 0))
    said = start.name, candidates, fitted.history, predicted, predicted
    return Outcome(model, start, not start.keeps, _own_reason(start, informed), *said, None, on_source, more=more)


def _own_reason(start: BaseModel, informed: bool) -> str:
    if start.keeps and informed:
        return "Adapting does not help here: the evidence bears your model out. It is kept."
    if start.keeps:
        return (
            "Adapting does not help here: no candidate clearly beats your model on the source, and nothing is known of "
            "the target's labels. Your model is kept. Pass a few --labels, or --target-mean."
        )
    ours, slope, shift = start.line
    why = "The evidence moves your model's predictions." if informed else "Other learners improve on your model."
    if not ours:
        return f"{why} They are multiplied by {slope:.3g}, and {number(shift)} is added."
    return f"{why} Your model has {slope:.0%} of the say, and learners that are fitted to the source have the rest."


def _learners(method: str, network: Any) -> dict[str, dict[str, Any]]:
    if method == "importance_weighting":
        return {name: {"weighted": True} for name in _PLAIN}
    return {method: {"network": network} if method == "dann" and network is not None else {}}


def _candidates(
    baseline: _Fitted, fitted: _Fitted, model: FrozenBelief, voices: list[str], saved: Array, start: BaseModel | None
) -> tuple[Candidate, ...]:
    """The learners, what was made of them, and each named voice of the corrected model."""
    X, slight = baseline.comparison.target.X, _SLIGHT * baseline.source_error

    def candidate(name: str, new: bool, weight: float, predictions: Array, error: float | None) -> Candidate:
        return Candidate(name, new, weight, False, None, float(np.mean(np.abs(predictions - saved) <= slight)), error)

    found = [
        candidate(name, False, 0.0, baseline.members[name].logits(X)[:, 0], -float(fit.log_likelihood.mean()))
        for name, fit in baseline.grounds.ensemble.members.items()
    ]
    for each in dict.fromkeys([baseline, fitted]):
        new, weight = each.name in NUMBER_METHODS, float(each is fitted and not voices)
        found.append(candidate(each.name, new, weight, each.on_target, each.source_error))
    shift = start.line[2] if start is not None and start.line[0] else 0.0
    for name, voice in zip(voices, model.voices, strict=False):
        alone = replace(model, voices=[voice._replace(vote=np.ones(()))])
        found.append(candidate(f"corrected: {name}", True, float(voice.vote), alone(X) + shift, None))
    return tuple(found)


def _reason(method: str, moved: bool, labels: int, mean: float | None, shift: float) -> str:
    if method == "source_only":
        return "This is the unadapted model, weighted as source cross-validation prefers."
    if method == "auto" and not moved:
        return "Adapting does not help here: target rows cannot be told from source rows. The unadapted model is kept."
    evidence = [f"{labels:,} labelled target row{'s' * (labels != 1)}"] if labels else []
    evidence += [] if mean is None else [f"a known mean of {mean:,.10g}"]
    moves = f"On average its predictions lie {number(abs(shift))} {'above' if shift >= 0 else 'below'} the baseline's."
    if method != "auto":
        by = f", and corrected by {' and '.join(evidence)}" * bool(evidence)
        return f"{method} was asked for, and is used whether or not it helps{by}. {moves}"
    if evidence:
        return f"The source's learners are corrected by {' and '.join(evidence)}. {moves}"
    return (
        f"The source's learners are corrected for how the rows have moved. {moves} Without evidence there is little "
        "to gain: pass a few labelled rows as --labels, or --target-mean."
    )
