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
from shiftgauge.data.notation.words import listed, number
from shiftgauge.diagnosis.faults import find_faults
from shiftgauge.diagnosis.scored import ScoredRows
from shiftgauge.measures.performance.answers import Answers
from shiftgauge.methods.effort import Settings
from shiftgauge.methods.fitting import fit_all
from shiftgauge.methods.predictors import Predictor
from shiftgauge.methods.registry import NUMBER_METHODS, learner_class
from shiftgauge.results.adaptation import Adaptation, Candidate
from shiftgauge.workflows.adaptation.request import Request
from shiftgauge.workflows.assessment.given_evidence import warn_of_unit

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
        committee = None if options is _PLAIN else reference.cross_fitted(options, comparison.target.X)
        settings, rows = reference.settings, len(reference.source)
        learners = [settings.learner(learner_class(n, REGRESSION), rows, n, "None", **o) for n, o in options.items()]
        fitted = dict(zip(options, fit_all([(each, comparison.problem) for each in learners]), strict=True))
        history = {own: each.history_ for own, each in fitted.items() if hasattr(each, "history_")}
        members = {own: each._predictor for own, each in fitted.items()}
        if not all(np.isfinite(each.logits(comparison.target.X)).all() for each in members.values()):
            raise InputError(f"{name} diverged in training. Use --method auto.")
        return cls(name, comparison, Grounds.of(reference, None, committee), members, history)

    @cached_property
    def belief(self) -> NumberBelief:
        return NumberBelief(self.comparison, self.grounds, Answers(np.empty(0)), Answers(np.empty(0)))

    @cached_property
    def model(self) -> FrozenBelief:
        return FrozenBelief.of(self.grounds._replace(footing=self.belief.footing), self.members)

    @cached_property
    def on_target(self) -> Array:
        return self.model(self.comparison.target.X)

    @property
    def source_error(self) -> float:
        return float(np.abs(self.grounds.on_source.centre - self.comparison.reference.held.y).mean())


def adapted(study: Study, settings: Settings, request: Request, log: notes.Log) -> tuple[FrozenBelief, Adaptation]:
    """The model, and what there is to say of it."""
    method, mean, labelled = request.name, request.target_mean, study.labelled_target
    if method not in ("auto", *NUMBER_METHODS):
        raise InputError(f"{method} is for classes. For a number, --method takes auto, {', '.join(NUMBER_METHODS)}.")
    if method == "source_only" and (labelled is not None or mean is not None):
        notes.warn("source_only does not use the labelled target rows, or the target's mean.")
        labelled, mean = None, None
    reference = NumberReference.of(study.schema, study.sources, settings)
    comparison, labels = Comparison.of(reference, study.target), 0 if labelled is None else len(labelled)
    baseline = fitted = _Fitted.of(comparison, _BASELINE, _PLAIN)
    if method not in _UNADAPTED:
        fitted = _Fitted.of(comparison, method, _learners(method, request.network))
    elif request.network is not None:
        fitted = _Fitted.of(comparison, "network", {"network": {"network": request.network}})
    informed = bool(labels) or mean is not None
    moved = method == "auto" and (informed or comparison.domain_test[0] <= SIGNIFICANCE)
    model, voices = corrected(fitted.model, fitted.belief, labelled, mean, explained=moved)
    warn_of_unit(np.empty(0) if labelled is None else labelled.y, mean, reference.source.y, baseline.on_target)
    if moved and not informed:
        _warn_of_faults(comparison, baseline.grounds)
    candidates = _candidates(baseline, fitted, model, voices if moved or informed else [])
    predicted = np.concatenate([model(study.target.X[rows]) for rows in _chunks(len(study.target))])
    shift = float(np.mean(predicted[comparison.rows] - baseline.on_target))
    is_adapted, on_source = moved or method not in _UNADAPTED, fitted.grounds.on_source.centre
    rows = study.schema, reference.source, study.target, predicted, lambda: predicted, lambda each: model(each.X)
    return model, Adaptation(
        method=method if is_adapted else "source_only",
        adapted=is_adapted,
        reason=_reason(method, moved, labels, mean, shift),
        baseline=_BASELINE,
        changed=1 - next(each.agreement for each in candidates if each.name == _BASELINE),
        candidates=candidates,
        source_name=reference.source.name,
        target_name=study.target.name,
        source_rows=len(reference.whole),
        target_rows=len(study.target),
        labelled_target_rows=labels,
        notes=tuple(log.notes),
        warnings=tuple(log.warnings),
        history=fitted.history,
        task=REGRESSION,
        _rows=ScoredRows(*rows, False, settings.seed, on_source),
    )


def _warn_of_faults(comparison: Comparison, grounds: Grounds) -> None:
    faults = find_faults(comparison, Answers(grounds.on_source.centre), None, False)
    if broken := [fault.column for fault in faults if fault.relied_on and fault.kind != "leak"]:
        notes.warn(
            f"Some columns look broken, or else hold new kinds of row: {listed(broken)}. The model takes them as "
            "they are. Mend them, or pass a few labelled rows, which would show which it is."
        )


def _learners(method: str, network: Any) -> dict[str, dict[str, Any]]:
    if method == "importance_weighting":
        return {name: {"weighted": True} for name in _PLAIN}
    return {method: {"network": network} if method == "dann" and network is not None else {}}


def _candidates(baseline: _Fitted, fitted: _Fitted, model: FrozenBelief, voices: list[str]) -> tuple[Candidate, ...]:
    """The learners, what was made of them, and each named voice of the corrected model."""
    X, slight = baseline.comparison.target.X, _SLIGHT * baseline.source_error
    saved = model(X)

    def candidate(name: str, new: bool, weight: float, answers: Array, error: float | None) -> Candidate:
        return Candidate(name, new, weight, False, None, float(np.mean(np.abs(answers - saved) <= slight)), error)

    found = [
        candidate(name, False, 0.0, baseline.members[name].logits(X)[:, 0], -float(fit.log_likelihood.mean()))
        for name, fit in baseline.grounds.committee.members.items()
    ]
    for each in dict.fromkeys([baseline, fitted]):
        new, weight = each.name in NUMBER_METHODS, float(each is fitted and not voices)
        found.append(candidate(each.name, new, weight, each.on_target, each.source_error))
    for name, voice in zip(voices, model.voices, strict=False):
        alone = replace(model, voices=[voice._replace(vote=np.ones(()))])
        found.append(candidate(f"corrected: {name}", True, float(voice.vote), alone(X), None))
    return tuple(found)


def _chunks(rows: int) -> list[slice]:
    return [slice(start, start + 50_000) for start in range(0, rows, 50_000)]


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
        "to gain: pass a few labelled rows as --labelled-target, or --target-mean."
    )
