"""An assessment's verdict, the warnings that go with it, and the labels that would settle an unclear one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from shiftgauge.belief.estimate import MetricPosterior
from shiftgauge.belief.outputs import Outputs, warn_of_inflation
from shiftgauge.belief.sample_size import labels_needed
from shiftgauge.belief.shift_test import label_rate_p_value
from shiftgauge.belief.verdict import (
    Verdict,
    allowed_drop,
    chance_from_interval,
    change_text,
    decide,
    drop_text,
    sentences,
    value_text,
)
from shiftgauge.core import notes
from shiftgauge.core.estimate import MetricEstimate, Scenario
from shiftgauge.data.notation.words import counted, listed
from shiftgauge.diagnosis.faults.fault import Fault
from shiftgauge.diagnosis.novelty_bound import NoveltyBound
from shiftgauge.diagnosis.subject import Subject
from shiftgauge.tasks.base import EvidenceContext
from shiftgauge.workflows.assessment.question import Question

# With more weight than this on concept drift, the verdict is not that nothing has moved.
_CONCEPT_DRIFT = 0.25
# Nor is it with a smaller p-value than this for the labels' rate.
_NEW_RATE = 0.01
# So many labels show whether the class shares are far from the source's.
_TO_SEE_A_SURGE = 25


class Judgement(NamedTuple):
    """The verdict, its reason, the chance of a drop beyond the tolerance, and how many more labels would settle it."""

    verdict: Verdict
    reason: str
    chance: float
    labels_needed: int | None = None


def judge(
    subject: Subject,
    posterior: MetricPosterior,
    metric: MetricEstimate,
    bound: NoveltyBound,
    tolerance: float,
    objections: Sequence[str],
    until_labelled: Sequence[str],
) -> Judgement:
    """``metric`` is the ``posterior``'s estimate, widened by the ``bound``. Any labels lift ``until_labelled``."""
    belief = subject.belief
    p_value = subject.shift_p_value
    allowed = allowed_drop(metric, tolerance)
    chance = posterior.chance_of_drop(allowed)
    if metric.drop.high > posterior.estimate.drop.high:
        chance = max(chance, chance_from_interval(metric, tolerance))
    objections = [*objections, *unseen_objections(int(belief.evidence.unseen.sum()))]
    if not belief.evidence.is_empty:
        has_drifted = metric.drop.value > allowed / 2 or belief.concept_drift > _CONCEPT_DRIFT
        p_value = 0.0 if has_drifted or label_rate_p_value(belief, subject.scorer) < _NEW_RATE else p_value
    every = [*objections, *until_labelled, *bound.objections(belief.task.familiar_noun)]
    verdict, reason = decide(metric, tolerance, p_value, min(subject.comparison.units), every, chance)
    if verdict != "unclear":
        return Judgement(verdict, reason, chance)
    unlabelled = int(np.count_nonzero(~belief.evidence.labelled))
    needed = min(max(bound.labels_needed, _TO_SEE_A_SURGE if until_labelled else 0), unlabelled)
    if decide(metric, tolerance, 0.0, 0, chance=chance)[0] == "unclear":
        return Judgement(verdict, reason, chance, max(needed, labels_needed(posterior, allowed, unlabelled)))
    return Judgement(verdict, reason, chance, None if objections else needed or None)


def with_other_metrics(
    judgement: Judgement, others: Sequence[MetricEstimate], tolerance: float, objections: Sequence[str] = ()
) -> Judgement:
    """A loss in one of these is harmful too, if even its interval's best case exceeds the tolerance.

    If it is only as sure as the verdict's own metric has to be, the model is not kept.
    """
    lost = [each for each in others if decide(each, tolerance, 0.0, 0)[0] == "harmful"]
    if judgement.verdict == "harmful" or not lost:
        return judgement
    worst = max(lost, key=lambda each: each.drop.low - (each.source.high - each.source.low) / 2)
    reason = f"{change_text(worst)}, beyond the tolerance of {drop_text(worst, tolerance)}."
    if worst.drop.low > tolerance + (worst.source.high - worst.source.low) / 2:
        return Judgement("harmful", reason + sentences(objections, "Besides,"), judgement.chance)
    return judgement._replace(verdict="unclear", reason=f"{judgement.reason} {reason}")


def with_scenarios(
    judgement: Judgement, scenarios: Sequence[Scenario], posterior: MetricPosterior, tolerance: float
) -> Judgement:
    """Where one explanation means harm and another does not, an unclear verdict's reason has the figure under each."""
    metric = posterior.estimate
    drops = [posterior.metric.worse(each.metric.value, metric.source.value) for each in scenarios]
    if judgement.verdict != "unclear" or len({drop > allowed_drop(metric, tolerance) for drop in drops}) < 2:
        return judgement
    figures = [f"{value_text(metric, each.metric.value)} under {each.name}" for each in scenarios]
    sentence = f"It turns on what happened: {', '.join(figures[:-1])}, and {figures[-1]}."
    return judgement._replace(reason=f"{judgement.reason} {sentence}")


def with_question(judgement: Judgement, question: Question | None) -> Judgement:
    """Where harm turns on whether one column is broken, the verdict is unclear, with the figure for each answer."""
    return judgement if question is None else Judgement("unclear", question.reason, judgement.chance)


def fault_objections(faults: Sequence[Fault]) -> list[str]:
    """A clause for the faults that the model relies on, if there are any."""
    relied = [fault.column for fault in faults if fault.relied_on]
    has = "which has a fault" if len(relied) == 1 else "which have faults"
    return [f"the model relies on {listed(relied, 3)}, {has}"] if relied else []


def inflation_objections(subject: Subject, outputs: Outputs) -> list[str]:
    """A clause, and a warning, if the model seems to have seen the source."""
    if outputs.decides and outputs.measured_rows.weights is None and warn_of_inflation(subject.comparison, outputs):
        return ["the model seems to have been trained on the source, so pass rows that it has not seen"]
    return []


def unseen_objections(rows: int) -> list[str]:
    """A clause for so many rows that are labelled with a class that the source lacks, if there are any."""
    return [f"the source lacks the class of {counted(rows, 'labelled row')}"] if rows else []


def check_evidence(subject: Subject, outputs: Outputs) -> str | None:
    """Warn of all that is doubtful in the evidence. If there can be no verdict, this says why."""
    belief, selection = subject.belief, subject.belief.selection
    if belief.evidence.is_empty:
        return None
    if belief.evidence.chosen and selection.by is not None:
        unreached = np.mean(selection.unreached * ~subject.draws.known)
        notes.warn(
            f"The labelled rows are not a random sample: they differ from the others in {selection.by}. The estimates "
            f"allow for that. No label speaks for {unreached:.0%} of the target, where a changed labelling rule stays "
            "invisible. If rows were chosen by something that is not in the data, the estimates can be biased. "
            "Rows that --to-label draws speak for all."
        )
    context = EvidenceContext(
        evidence=belief.evidence,
        predictions=belief.predictions,
        weights=belief.target.weights,
        is_random=not selection.by_kind,
        source=outputs.measured_rows,
        on_source=outputs.measured,
        classes=subject.comparison.reference.schema.classes,
    )
    return belief.task.check_evidence(context, subject.metric, subject.scorer.positive)


def warn_of_model(
    subject: Subject, outputs: Outputs, faults: Sequence[Fault], metrics: Mapping[str, MetricEstimate], named: bool
) -> None:
    """Say if columns look broken, or if the model knows no more than a constant."""
    if faults:
        notes.warn(f"Some columns look broken: {listed([fault.column for fault in faults])}. See the faults.")
    if outputs.decides and outputs.measured_rows.weights is None:
        subject.belief.task.warn_of_no_skill(outputs.measured_rows, metrics, named)
