"""What a sheet of numbers shows."""

from typing import Any

import numpy as np

from shiftgauge.belief.estimate import with_drop
from shiftgauge.belief.verdict import decide
from shiftgauge.core.errors import InputError
from shiftgauge.core.estimate import Estimate
from shiftgauge.core.notes import warn
from shiftgauge.core.task import REGRESSION
from shiftgauge.data.notation.words import counted
from shiftgauge.measures.audit.numbers import NumberDraws, believed_errors, number_estimates
from shiftgauge.metrics.regression import ERROR_METRICS
from shiftgauge.storage.sheet.plan import RegressionPlan
from shiftgauge.storage.sheet.sheet import Sheet


def findings(sheet: Sheet, one_look: bool, max_error: float | None) -> dict[str, Any]:
    """The audit's fields that depend on the task."""
    plan, y = sheet.design, np.full(sheet.drawn, np.nan)
    assert isinstance(plan, RegressionPlan) and sheet.numbers is not None
    if one_look:
        raise InputError("--one-look is for a sheet that was drawn for accuracy. Leave it out.")
    design = plan.design
    values = np.ones((sheet.drawn, 4))
    places = np.array([key.number - 1 for key in sheet.keys])
    values[places] = [key.values for key in sheet.keys]
    y[places] = sheet.numbers
    if plan.weighted and (lost := np.setdiff1d(np.arange(sheet.reached), places)).size:
        if not np.isfinite(y[: lost[0]]).any():
            raise InputError(f"Draw {lost[0] + 1} was deleted, and its weight with it, so no label counts. Restore it.")
        ignored = counted(int(np.isfinite(y[lost[0] :]).sum()), "later label")
        y[lost[0] :] = np.nan
        warn(f"Draw {lost[0] + 1} was deleted, and its weight with it, so {ignored} cannot count.")
    weight, predicted, bias, deviation = values.T
    if max_error is not None and len(beyond := np.flatnonzero(np.abs(predicted - y) > max_error)):
        row = next(key.row for key in sheet.keys if key.number == beyond[0] + 1)
        raise InputError(
            f"The model is off by {abs(predicted - y)[beyond[0]]:,.7g} on target row {row}, which --max-error "
            f"{max_error:,.10g} rules out. Check that label. A bound must hold for every row, labelled or not."
        )
    if skipped := sheet.reached - int(np.isfinite(sheet.numbers).sum()):
        how = "leave them out, and mislead if that has to do with their labels"
        how = how if max_error is None else "allow for any error within --max-error, but for R2's"
        warn(
            f"{skipped:,} of the {sheet.reached:,} rows up to the last label are blank or deleted. The intervals {how}."
        )
    metrics = number_estimates(design, NumberDraws(weight, predicted, believed_errors(bias, deviation), y), max_error)
    target = metrics[design.metric]
    found: dict[str, Any] = {"task": REGRESSION, "accuracy": None, "metric": design.metric, "metrics": metrics}
    found["_one_look"] = target.kind != "exact"
    if design.source is None:
        return found
    source = Estimate(design.source, design.source, design.source, 0.95, "approximate")
    verdict, reason = "unclear", f"The labels are too few, or too alike, to give {design.metric}."
    if np.isfinite([target.low, target.high]).all():
        verdict, reason = decide(
            with_drop(ERROR_METRICS[design.metric], source, target, design.unit), design.tolerance, 0.0, 0
        )
    if verdict == "harmless" and skipped and max_error is None:
        verdict = "unclear"
        reason = f"{reason} But {counted(skipped, 'skipped row')} could hold any error."
    return found | {"verdict": verdict, "reason": reason}
