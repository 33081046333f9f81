"""A comparison's sheet: drawing its rows, and the guaranteed gains that its labels give."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.estimate import Estimate
from shiftgauge.core.outputs import PathLike
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import as_text, counted, listed, tidy
from shiftgauge.diagnosis.readable import readable
from shiftgauge.measures.audit.betting import LEVEL
from shiftgauge.measures.audit.gain_forms import MOST_CLASSES
from shiftgauge.measures.audit.gains import (
    MOST_CONTENDERS,
    ComparisonDesign,
    Drawn,
    draw_order,
    guaranteed_gain,
    rates_check,
)
from shiftgauge.storage.sheet.fingerprint import fingerprint
from shiftgauge.storage.sheet.key import OF_A_COMPARISON, Draw
from shiftgauge.storage.sheet.plan import ComparisonPlan
from shiftgauge.storage.sheet.sheet import Sheet, new_sheet, write_sheet
from shiftgauge.tasks.labels import labelled
from shiftgauge.workflows.audit_rows import check_budget, start_of_draw
from shiftgauge.workflows.comparing.contest import Contest

# A model that is best in no drawn labelling keeps this share of an even weight, as the belief may be wrong.
_EVEN = 0.1
# Rates that differ by less are the same but for a machine's rounding.
_ROUNDING = 1e-4


def new_plan(contest: Contest, chance_best: Array) -> ComparisonPlan:
    """For the rows on which the models that may be best differ. Other outputs get another draw."""
    focus = (1 - _EVEN) * chance_best + _EVEN / len(chance_best)
    focus[np.argsort(-focus, kind="stable")[MOST_CONTENDERS:]] = 0
    design = ComparisonDesign(*_drawn_for(contest), tuple(contest.names), tuple(focus.round(3).tolist()))
    design = replace(
        design, check=float(f"{rates_check(design.rates(contest.models, contest.shares), contest.shares):.6g}")
    )
    study, seed = contest.study, contest.reference.settings.seed
    return ComparisonPlan(
        classes=tuple(tidy(as_text(name)) for name in study.schema.classes.tolist()),
        target=fingerprint(study.target),
        target_rows=len(study.target),
        seed=int(generator(seed, "comparison", f"{design.check:.3g}").integers(2**31)),
        design=design,
    )


def _drawn_for(contest: Contest) -> tuple[str, tuple[int, ...]]:
    """The metric, or if a sheet cannot hold it or it has no guarantee, a like one."""
    metric, classes = contest.scorer.metric, contest.classes
    if contest.forms(1) and metric.name != "cost":
        return metric.name, classes
    if metric.needs == "probabilities":
        return "brier", ()
    if metric.needs == "scores" and len(classes) <= MOST_CLASSES:
        return "roc_auc", classes
    return next(iter(contest.reference.task.metrics())), ()


def rates_under(plan: ComparisonPlan, contest: Contest) -> Array | None:
    """Each row's, if the contest has the models of the plan, with the outputs that they had."""
    design, by_name = plan.design, dict(zip(contest.names, contest.models, strict=True))
    needs = contest.reference.task.metrics()[design.metric].needs
    if set(design.models) != set(by_name) or len(plan.classes) != len(contest.study.schema.classes):
        return None
    if needs != "predictions" and any(each.scores is None for each in contest.models):
        return None
    rates = design.rates([by_name[name] for name in design.models], contest.shares)
    return rates if np.isclose(rates_check(rates, contest.shares), design.check, _ROUNDING, _ROUNDING**2) else None


def rows_to_label(
    contest: Contest, plan: ComparisonPlan, known: Mapping[int, Any], budget: int, path: PathLike | None
) -> pd.DataFrame:
    """The start of the plan's draw that has ``budget`` rows without a label."""
    check_budget(budget)
    rates = rates_under(plan, contest)
    assert rates is not None
    rows = start_of_draw(map(int, draw_order(rates, contest.shares, plan.seed)), budget, known, continues=False)
    if not rows:
        raise InputError("The models agree on every target row, so there is none to label. Leave --to-label out.")
    keys = [
        Draw(number, len(rows), row, plan.checksum, (float(rates[row]),), OF_A_COMPARISON)
        for number, row in enumerate(rows, 1)
    ]
    sheet = new_sheet(plan, keys, readable(contest.study.target, np.array(rows), contest.study.schema), known)
    if path is not None:
        write_sheet(sheet, path)
    return sheet


def continued(sheets: Sequence[Sheet], contest: Contest) -> tuple[Sheet, Array] | None:
    """The longest sheet of the first draw that is this contest's, and the rates. A second draw cannot add to it."""
    for sheet in sheets:
        if not isinstance(plan := sheet.design, ComparisonPlan):
            continue
        rates = rates_under(plan, contest)
        if rates is not None and np.allclose([k.values[0] for k in sheet.keys], rates[_rows(sheet)], _ROUNDING):
            same = [each for each in sheets if getattr(each.design, "checksum", None) == plan.checksum]
            return max(same, key=lambda each: len(each.keys)), rates
        notes.warn(
            f"A sheet was drawn for the models {listed(plan.design.models, 4)}, as their outputs and the rows' weights "
            "were then. Those are not this call's, so its labels are evidence, and give no guarantee."
        )
    return None


def _rows(sheet: Sheet) -> Array:
    return np.array([key.row for key in sheet.keys])


def drawn_in(sheet: Sheet, rates: Array, shares: Array, y: Array) -> Drawn:
    """The sheet's rows up to its last label, or up to a deleted one. ``y`` has an entry for every target row."""
    rows = _rows(sheet)[np.array([key.number for key in sheet.keys]) == np.arange(1, len(sheet.keys) + 1)]
    if ignored := int(labelled(y[_rows(sheet)[len(rows) :]]).sum()):
        notes.warn(
            f"Draw {len(rows) + 1} was deleted from the sheet, so {counted(ignored, 'later label')} cannot count in "
            "the guarantee. Restore it from the blank sheet."
        )
    rows = rows[: np.flatnonzero(labelled(y[rows])).max(initial=-1) + 1]
    return Drawn(rates, shares, rows, y[rows], labelled(y[rows]))


def guaranteed_gains(contest: Contest, drawn: Drawn) -> list[Estimate] | None:
    """Each model's, if the metric has a guarantee."""
    if not contest.forms(1):
        return None
    others = range(1, len(contest.models))
    gains = [guaranteed_gain(contest.forms(number), drawn, len(others)) for number in others]
    return [Estimate(0.0, 0.0, 0.0, LEVEL, "exact"), *gains]
