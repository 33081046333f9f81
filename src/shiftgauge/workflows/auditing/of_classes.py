"""What a sheet of classes shows, with intervals that are guaranteed."""

from dataclasses import replace
from typing import Any

import numpy as np

from shiftgauge.belief.estimate import with_drop
from shiftgauge.belief.verdict import Verdict, decide
from shiftgauge.core.errors import InputError
from shiftgauge.core.estimate import Estimate
from shiftgauge.core.notes import note, warn
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import counted, listed
from shiftgauge.measures.audit.design import AuditDesign, accuracy_at_one_look
from shiftgauge.measures.audit.strata import Draws, Urn
from shiftgauge.measures.audit.two_strata import Stratum, audit_estimate, audit_interval
from shiftgauge.metrics.classification import undefined_without
from shiftgauge.storage.sheet.key import Design
from shiftgauge.storage.sheet.labels import BLANK, NEW, UNRECOGNISED
from shiftgauge.storage.sheet.plan import ClassificationPlan
from shiftgauge.storage.sheet.sheet import Sheet


def findings(sheet: Sheet, one_look: bool, max_error: float | None) -> dict[str, Any]:
    """The audit's fields that depend on the task."""
    plan, found = sheet.design, dict[str, Any]()
    if max_error is not None:
        raise InputError("--max-error is for a sheet of numbers, and this is one of classes. Leave it out.")
    if isinstance(plan, ClassificationPlan):
        metrics = _estimates(sheet, plan, plan.design.metrics, one_look)
        positive = plan.design.positive
        verdict, reason = _verdict(plan.design, metrics[plan.design.metric])
        if plan.design.metric in _undefined(sheet, plan, metrics["accuracy"]):
            verdict, reason = "unclear", f"The metric {plan.design.metric} is not defined on this target."
        found = {"metric": plan.design.metric, "verdict": verdict, "reason": reason}
        found["positive"] = None if positive is None else plan.classes[positive]
    else:
        assert isinstance(plan, Design)
        metrics, one_look = {"accuracy": _first_format(sheet, plan)}, True
    _tell(sheet, one_look)
    return found | {"accuracy": metrics["accuracy"], "metrics": metrics, "_one_look": one_look}


def is_settled(sheet: Sheet) -> bool:
    """Whether the verdict is clear, by an interval that allows stopping at the first such look."""
    plan = sheet.design
    if (
        not isinstance(plan, ClassificationPlan)
        or not plan.design.ratios(plan.design.metric, plan.strata)
        or (sheet.labels == BLANK).all()
    ):
        return False
    estimate = _estimates(sheet, plan, (plan.design.metric,), one_look=False)[plan.design.metric]
    return _verdict(plan.design, estimate)[0] in ("harmless", "harmful")


def _estimates(sheet: Sheet, plan: ClassificationPlan, names: tuple[str, ...], one_look: bool) -> dict[str, Estimate]:
    """A label that is no class is a mistake for the single figure, and could be anything for the interval."""
    (draws, scores), other = _draws(sheet, plan), len(plan.classes)
    strange = draws.y == UNRECOGNISED
    draws = replace(draws, y=np.where(draws.y == NEW, other, draws.y.clip(-1)))
    found = {name: plan.design.estimate(name, draws, scores) for name in names}
    if one_look:
        if plan.weighted or plan.design.metric != "accuracy":
            raise InputError("--one-look is for a sheet that was drawn for accuracy, without weights. Leave it out.")
        found["accuracy"] = accuracy_at_one_look(draws)
    if strange.any():
        mistaken = replace(draws, y=np.where(strange, other, draws.y))
        found = {name: _about(own, plan.design.estimate(name, mistaken, scores).value) for name, own in found.items()}
    return found


def _draws(sheet: Sheet, plan: ClassificationPlan) -> tuple[Draws, Array | None]:
    """The draws replayed, with the sheet's own codes for labels. They end at a deleted row of unknown weight."""
    values = np.ones((sheet.drawn, len(sheet.keys[0].values)))
    y = np.full(sheet.drawn, BLANK)
    places = np.array([key.number - 1 for key in sheet.keys])
    values[places] = [key.values for key in sheet.keys]
    y[places] = sheet.labels
    count = int(np.setdiff1d(np.arange(sheet.drawn + 1), places)[0]) if plan.weighted else sheet.drawn
    if ignored := int((y[count:] != BLANK).sum()):
        warn(
            f"Draw {count + 1} was deleted, and its weight with it, so {counted(ignored, 'later label')} cannot count."
        )
    urn, strata = Urn(plan.strata, plan.seed), []
    for weight, stratum in zip(values[:count, 0], urn, strict=False):
        strata.append(stratum)
        urn.take(stratum, weight)
    scores = values[:count, 1:] if values.shape[1] > 1 else None
    return Draws(plan.strata, np.array(strata, int), values[:count, 0], y[:count]), scores


def _undefined(sheet: Sheet, plan: ClassificationPlan, accuracy: Estimate) -> list[str]:
    """Warn if every row is labelled and some class has none. Returns the metrics that then mean nothing."""
    present = np.bincount(sheet.labels[sheet.labels >= 0], minlength=len(plan.classes)) > 0
    if accuracy.low < accuracy.high or not (absent := plan.design.averaged.labelled & ~present).any():
        return []
    undefined = undefined_without(present, plan.design.positive)
    means = f"the figures for {listed(undefined)} mean nothing" if undefined else "averages over classes count it as 0"
    warn(f"No target row has the class {listed(np.array(plan.classes)[absent].tolist())}, so {means}.")
    return undefined


def _verdict(design: AuditDesign, target: Estimate) -> tuple[Verdict | None, str | None]:
    if design.source is None:
        return None, None
    if np.isnan(target.value):
        return "unclear", f"The labels are too few, or of too few classes, to give {design.metric}."
    source = Estimate(design.source, design.source, design.source, target.level, "approximate")
    return decide(with_drop(design.named(design.metric), source, target), design.tolerance, 0.0, 0)


def _first_format(sheet: Sheet, design: Design) -> Estimate:
    stratum = np.array([key.stratum for key in sheet.keys])
    labels = sheet.labels
    right = labels == [key.predicted for key in sheet.keys]

    def strata(undecided: Array) -> list[Stratum]:
        return [
            Stratum(size, drawn, int(right[stratum == h].sum()), int((~right & ~undecided)[stratum == h].sum()))
            for h, (size, drawn) in enumerate(zip(design.sizes, design.drawn, strict=True))
        ]

    interval = audit_interval(*strata(np.isin(labels, [BLANK, UNRECOGNISED])))
    return _about(interval, audit_estimate(*strata(labels == BLANK)))


def _about(interval: Estimate, value: float) -> Estimate:
    return replace(interval, value=float(np.clip(value, interval.low, interval.high)))


def _tell(sheet: Sheet, one_look: bool) -> None:
    reached = sheet.drawn if one_look else sheet.reached
    if skipped := reached - int((sheet.labels != BLANK).sum()):
        rows = "drawn rows" if reached == sheet.drawn else "rows up to the last label"
        order = "" if one_look else " Work from the top, in the order of audit_key."
        warn(
            f"{skipped:,} of the {reached:,} {rows} are blank or deleted. "
            "The interval allows for each being right or wrong; the single figure leaves them out. "
            f"Label them to narrow the interval.{order}"
        )
    if len(new := sheet.typed[sheet.labels == NEW]):
        note(f"Counted as mistakes: {counted(len(new), 'row')} labelled {listed(dict.fromkeys(new))}.")
    if len(strange := sheet.typed[sheet.labels == UNRECOGNISED]):
        warn(
            f"The model has no class {listed(dict.fromkeys(strange))} ({counted(len(strange), 'row')}). "
            "The single figure counts such rows as mistakes, and the interval allows for either. "
            f"Correct them, or, if the class is real, write {listed([f'new:{strange[0]}'])}."
        )
