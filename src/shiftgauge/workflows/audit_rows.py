"""Drawing the target rows that an audit labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field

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
from shiftgauge.measures.audit.aim import Aim
from shiftgauge.measures.audit.strata import draw, stratify
from shiftgauge.storage.fingerprint import fingerprint
from shiftgauge.storage.sheet import new_sheet, write_sheet
from shiftgauge.storage.sheet_key import Draw, checksum
from shiftgauge.storage.sheet_plan import Plan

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

    aim: Aim
    scores: Array | None = None
    known: Mapping[int, str] = field(default_factory=dict)
    continues: bool = False


def check_budget(budget: int) -> None:
    """Refuse a budget that is no count of rows."""
    if not isinstance(budget, int | np.integer) or budget < 2:
        raise InputError(f"The budget is the number of rows to label: a whole number, 2 or more, not {budget!r}.")


def rows_to_label(scored: ScoredRows, budget: int, path: PathLike | None = None, *, asked: Asked) -> pd.DataFrame:
    """A sheet with ``budget`` rows to label, or with all if there are fewer. A larger budget only adds rows.

    No label has a say in which rows are drawn, so a later sheet of the same audit goes on where this one ends.
    """
    check_budget(budget)
    target, predicted = scored.target, scored.predicted
    weights = np.ones(len(target)) if target.weights is None else target.weights.astype(float)
    kept = np.flatnonzero(weights)
    stratum, strata = stratify(predicted[kept], scored.belief[kept, predicted[kept]], weights[kept])
    # Another model gets another sample, so one trained on a sheet's labels is not audited on those same rows.
    rng = generator(scored.seed, "audit", checksum(predicted.astype("<i8").tobytes()))
    plan = Plan(
        classes=tuple(tidy(as_text(name)) for name in scored.schema.classes.tolist()),
        target=fingerprint(target),
        target_rows=len(target),
        seed=int(rng.integers(2**31)),
        weighted=bool((weights[kept] != 1).any()),
        strata=asked.aim.rated(strata),
        aim=asked.aim,
    )
    rows, blank = [], 0
    for place in draw(plan.strata, stratum, weights[kept], plan.seed, rng):
        rows.append(int(kept[place]))
        if (blank := blank + (rows[-1] not in asked.known)) == budget:
            break
    if asked.continues and (lost := len(asked.known.keys() - rows)):
        warn(
            f"The new sheet starts another audit, and lacks {counted(lost, 'row')} that you have labelled. To continue "
            "the old one, use the options and the seed that it was drawn with."
        )
    values = np.column_stack([weights[rows], *([] if asked.scores is None else [asked.scores[rows]])]).tolist()
    keys = [Draw(number + 1, len(rows), row, plan.checksum, tuple(values[number])) for number, row in enumerate(rows)]
    sheet = new_sheet(plan, keys, readable(target, np.array(rows), scored.schema), asked.known)
    if path is not None:
        write_sheet(sheet, path)
    return sheet
