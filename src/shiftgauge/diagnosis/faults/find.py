"""From the belief to the faults that a result names, the causes that they are, and the question that one may raise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri

from shiftgauge.belief.estimate import estimate, with_drop
from shiftgauge.belief.verdict import drop_text
from shiftgauge.core.estimate import LEVEL, Estimate
from shiftgauge.core.seeds import generator
from shiftgauge.data.encode.features import column_values
from shiftgauge.diagnosis.faults.cells import as_written, find_respelled
from shiftgauge.diagnosis.faults.costs import Costs
from shiftgauge.diagnosis.faults.counterfactual import Counterfactuals
from shiftgauge.diagnosis.faults.fault import NAMED, SURE, Doubt, Fault
from shiftgauge.diagnosis.parts import Part
from shiftgauge.diagnosis.sample import EvaluationSample
from shiftgauge.diagnosis.subject import Subject
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.faults.base import ColumnFault
from shiftgauge.stats.faults.detached import Detached
from shiftgauge.stats.faults.filled import Filled, written

_Z = float(ndtri((1 + LEVEL) / 2))
_DRAWS = 64
_UNTOLD = "Beside another fault, the outputs do not show whether the model uses that."


@dataclass(frozen=True, eq=False)
class Findings:
    """The faults of the feature columns.

    Attributes:
        faults: those that are named, the costliest first.
        named: what the belief holds of each of those, but for leaks.
        parts: each fault as a cause, be it named or in doubt.
        repaired: the model's predictions for the sample's drawn rows once the named faults are repaired, if any can be.
    """

    faults: Sequence[Fault] = ()
    named: Sequence[ColumnFault] = ()
    parts: Sequence[Part] = ()
    doubts: Sequence[Doubt] = ()
    repaired: Predictions | None = field(default=None, repr=False)

    def beside(self, of_outputs: Sequence[Fault]) -> list[Fault]:
        """The faults of the model's outputs, and then these. A broken feature can itself freeze an output."""
        is_explained = any(each.relied_on and each.kind != "leak" for each in self.faults)
        return [*(each for each in of_outputs if not (is_explained and each.kind == "frozen")), *self.faults]


def find_faults(sample: EvaluationSample, unread: Mapping[str, str] | None = None) -> Findings:
    """``unread`` says what became of each column that the target lacks, or has as words."""
    subject, comparison = sample.subject, sample.subject.comparison
    chances = {each: chance for each, chance in subject.belief.faults.items() if chance >= 1 - SURE}
    taken = {*comparison.word.sound, *(column.name for each in chances for column in each.columns)}
    respelled = [each for each in find_respelled(comparison) if each.column.name not in taken and subject.reads_cells]
    chances |= dict.fromkeys(respelled, 1.0)
    costs = Costs(Counterfactuals.of(sample, list(chances)))
    rivals = {each.fault: each.rival for each in comparison.suspects}

    faults, named, parts, doubts = [], [], [], []
    for fault, chance in chances.items():
        (value, variance), is_relied_on = costs.of(fault), costs.is_relied_on(fault)
        cost = Estimate(value, value - _Z * variance**0.5, value + _Z * variance**0.5, LEVEL, "empirical")
        # Beside another fault, trees that copy the model cannot tell which of the two moved its outputs.
        can_tell = costs.predicted.asks or len(chances) == 1
        seems_idle = fault in respelled and not is_relied_on and cost.low <= 0
        if seems_idle and can_tell:
            continue  # The model takes both spellings alike.
        name, clause = fault.column.name, (unread or {}).get(fault.column.name) or fault.describe()
        seen = _what_happened(name, clause, chance, rivals.get(fault))
        share = 1.0 if chance >= SURE else chance
        spread = share * variance + share * (1 - share) * value**2
        parts.append(Part("column", seen, share * value, spread, columns=[each.name for each in fault.columns]))
        if chance < SURE:
            if_broken, if_sound = (_metric_given(subject, fault, holds) for holds in (True, False))
            doubts.append(Doubt(name, clause, if_broken, if_sound, rivals.get(fault)))
        if round(chance, 6) >= NAMED:
            message = f"{seen} {_UNTOLD if seems_idle else _what_it_costs(costs, fault, cost, is_relied_on, chance)}"
            faults.append(
                Fault(name, fault.kind, is_relied_on, message, cost, as_written(fault, comparison), min(chance, 1.0))
            )
            named.append(fault)
    faults.sort(key=lambda fault: (not fault.relied_on, -float(fault.cost or 0)))
    faults = sorted([*faults, *_leaks(sample)], key=lambda fault: not fault.relied_on)
    repairable = [each for each in named if each.repair is not None and costs.is_relied_on(each)]
    return Findings(faults, named, parts, doubts, costs.predicted.on_target(repairable) if repairable else None)


def _what_happened(name: str, clause: str, chance: float, rival: str | None) -> str:
    if chance >= SURE:
        return f"Column {name!r} {clause}."
    other = "the rows are of a new population" if rival is None else f"{rival!r}, which went with it, is the broken one"
    return f"Either column {name!r} {clause}, or {other}."


def _what_it_costs(costs: Costs, fault: ColumnFault, cost: Estimate, is_relied_on: bool, chance: float) -> str:
    if fault in costs.only_in_the_log:
        return "The model's outputs vary as if it had the true values, so perhaps only the log has lost them."
    subject = costs.sample.subject
    source = subject.model.scores.interval(subject.scorer.metric)
    if not is_relied_on and cost.low <= 0 and cost.high <= (source.high - source.low) / 2:
        return f"The model {'' if costs.predicted.asks else 'probably '}makes little use of it."
    metric = with_drop(subject.scorer.metric, source, source, subject.model.scores.unit)

    def size(value: float) -> str:
        return drop_text(metric, value) + (" points" if metric._percent else "")

    ends = f"{drop_text(metric, cost.low)} to {drop_text(metric, cost.high)}"
    price = f"{'That' if chance >= SURE else 'The fault'} costs {size(cost.value)} ({ends})"
    if fault.repair is not None:
        return f"{price}, which its repair should regain." if cost.value > 0 else f"{price}: a repair may gain nothing."
    row = costs.predicted.typical_row(fault.column)
    typical = float(column_values(fault.column, row.X)[0])
    if np.isnan(typical) or (isinstance(fault, Filled) and typical in fault.values):
        return f"{price}, and cannot be undone."
    what = "the source's commonest value" if fault.column.kind == "category" else "a typical value"
    gain = costs.of_filling_in(fault)
    regains = size(gain) if gain > 0.02 * abs(cost.value) else "nothing"
    filling = f"Filling in {what}, {written(fault.column, typical)}, would regain {regains}."
    return f"{price}, and cannot be undone. {filling}"


def _metric_given(subject: Subject, fault: ColumnFault, holds: bool) -> float:
    rng = generator(subject.comparison.reference.settings.seed, "doubt")
    draws = subject.belief.given(fault, holds=holds).sample(rng, _DRAWS)
    return estimate(subject.scorer, draws, subject.model.scores, rng)[subject.metric].estimate.target.value


def _leaks(sample: EvaluationSample) -> list[Fault]:
    """Our learners leave a leak out. So a model that cannot be asked is taken to use one if it errs half as often."""
    subject, reference = sample.subject, sample.subject.comparison.reference
    shuffled = [Detached(column, 1.0) for column in reference.columns if column.name in reference.leaks]
    if not shuffled:
        return []
    costs, ensemble, faults = Costs(Counterfactuals.of(sample, shuffled)), reference.ensemble, []
    own = ensemble.vote([ensemble.on_source])
    errors = [reference.task.losses(each, reference.held.y).sum() for each in (subject.on_source.values, own)]
    for each in shuffled:
        name, asks = each.column.name, costs.predicted.asks
        is_relied_on = costs.is_relied_on(each) if asks else bool(errors[0] <= errors[1] / 2)
        message = (
            f"Column {name!r} gives the label away in {reference.leaks[name]:.1%} of the source's rows. If it is "
            f"filled in once the label is known, drop it. The model {'' if asks else 'probably '}"
            f"{'relies on it' if is_relied_on else 'makes little use of it'}."
        )
        faults.append(Fault(name, "leak", is_relied_on, message))
    return faults
