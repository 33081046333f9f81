"""Drawing the target rows that an audit labels."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.notes import warn
from shiftgauge.core.outputs import PathLike
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import as_text, counted, tidy
from shiftgauge.diagnosis.readable import readable
from shiftgauge.diagnosis.scored import ScoredRows
from shiftgauge.measures.audit.design import AuditDesign
from shiftgauge.measures.audit.numbers import RegressionAuditDesign, believed_errors
from shiftgauge.measures.audit.strata import draw, stratify
from shiftgauge.storage.sheet.fingerprint import fingerprint
from shiftgauge.storage.sheet.key import Draw, checksum
from shiftgauge.storage.sheet.plan import ClassificationPlan, RegressionPlan
from shiftgauge.storage.sheet.sheet import new_sheet, write_sheet

# The scores of more classes than this would not fit in a spreadsheet's cell.
MOST_SCORES = 1500


@dataclass(frozen=True, eq=False)
class Asked:
    """What a sheet is drawn for.

    Attributes:
        scores: the model's, for every target row, if a metric needs them.
        known: the labels that rows already have, by position.
        continues: whether those came from sheets, which this one should then start with.
    """

    design: AuditDesign
    scores: Array | None = None
    known: Mapping[int, str] = field(default_factory=dict)
    continues: bool = False


def check_budget(budget: int) -> None:
    """Refuse a budget that is no count of rows."""
    if not isinstance(budget, int | np.integer) or budget < 2:
        raise InputError(f"The budget is the number of rows to label: a whole number, 2 or more, not {budget!r}.")


def rows_to_label(scored: ScoredRows, budget: int, path: PathLike | None = None, *, asked: Asked) -> pd.DataFrame:
    """A sheet with ``budget`` rows to label, or with all if there are fewer. A larger budget only adds rows.

    No label affects which rows are drawn, so a later sheet of the same audit goes on where this one ends.
    """
    check_budget(budget)
    target, predicted = scored.target, scored.predicted
    weights = np.ones(len(target)) if target.weights is None else target.weights.astype(float)
    kept = np.flatnonzero(weights)
    stratum, strata = stratify(predicted[kept], scored.belief[kept, predicted[kept]], weights[kept])
    # Another model gets another sample, so one trained on a sheet's labels is not audited on those same rows.
    rng = generator(scored.seed, "audit", checksum(predicted.astype("<i8").tobytes()))
    plan = ClassificationPlan(
        classes=tuple(tidy(as_text(name)) for name in scored.schema.classes.tolist()),
        target=fingerprint(target),
        target_rows=len(target),
        seed=int(rng.integers(2**31)),
        weighted=bool((weights[kept] != 1).any()),
        strata=asked.design.rated(strata),
        design=asked.design,
    )
    order = (int(kept[place]) for place in draw(plan.strata, stratum, weights[kept], plan.seed, rng))
    values = [weights[:, None], *([] if asked.scores is None else [asked.scores])]
    return _sheet(scored, plan, start_of_draw(order, budget, asked.known, asked.continues), values, asked.known, path)


def numbers_to_label(
    scored: ScoredRows,
    budget: int,
    path: PathLike | None = None,
    *,
    design: tuple[str, float | None, float | None, float, tuple[float, float]],
    known: Mapping[int, Any],
    continues: bool,
) -> pd.DataFrame:
    """The same for a number. ``design`` is the first five fields of a ``RegressionAuditDesign``."""
    check_budget(budget)
    target, predicted = scored.target, scored.predicted
    weights = np.ones(len(target)) if target.weights is None else target.weights.astype(float)
    # Rounded, so that another machine's last digits give the same plan.
    bias, deviation = (
        np.float32(each).astype(float) for each in (predicted - scored.belief[:, 0], scored.belief[:, 1])
    )
    believed = tuple(float(f"{each:.6g}") for each in np.average(believed_errors(bias, deviation), 1, weights))
    kept = np.flatnonzero(weights)
    rng = generator(scored.seed, "audit", checksum(predicted.astype("<f4").tobytes()))
    whole = RegressionAuditDesign(*design, len(kept), float(weights.sum()), believed)
    plan = RegressionPlan(fingerprint(target), len(target), bool((weights[kept] != 1).any()), whole)
    order = kept[np.argsort(rng.exponential(size=len(kept)) / weights[kept])]
    values = [each[:, None] for each in (weights, predicted, bias, deviation)]
    return _sheet(scored, plan, start_of_draw(map(int, order), budget, known, continues), values, known, path)


def start_of_draw(order: Iterable[int], budget: int, known: Mapping[int, Any], continues: bool) -> list[int]:
    """The start of the draw that holds ``budget`` rows without a label."""
    rows, blank = [], 0
    for row in order:
        rows.append(row)
        if (blank := blank + (row not in known)) == budget:
            break
    if continues and (lost := len(known.keys() - rows)):
        warn(
            f"The new sheet starts another audit, and lacks {counted(lost, 'row')} that you have labelled. To continue "
            "the old one, use the options and the seed that it was drawn with."
        )
    return rows


def _sheet(
    scored: ScoredRows,
    plan: ClassificationPlan | RegressionPlan,
    rows: list[int],
    values: list[Array],
    known: Mapping[int, Any],
    path: PathLike | None,
) -> pd.DataFrame:
    hidden = np.hstack([each[rows] for each in values]).tolist()
    keys = [Draw(number + 1, len(rows), row, plan.checksum, tuple(hidden[number])) for number, row in enumerate(rows)]
    sheet = new_sheet(plan, keys, readable(scored.target, np.array(rows), scored.schema), known)
    if path is not None:
        write_sheet(sheet, path)
    return sheet
