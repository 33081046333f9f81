"""Drawing the target rows that an audit labels."""

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.outputs import PathLike
from shiftgauge.core.seeds import generator
from shiftgauge.data.notation.words import as_text, tidy
from shiftgauge.diagnosis.readable import readable
from shiftgauge.diagnosis.scored import ScoredRows
from shiftgauge.measures.audit.design import allocate, stratify
from shiftgauge.storage.fingerprint import fingerprint
from shiftgauge.storage.sheet import blank_sheet, write_sheet
from shiftgauge.storage.sheet_key import Design, Key, checksum


def check_budget(budget: int) -> None:
    """Refuse a budget that cannot reach both strata."""
    if not isinstance(budget, int | np.integer) or budget < 2:
        raise InputError(f"The budget is the number of rows to label: a whole number, 2 or more, not {budget!r}.")


def rows_to_label(scored: ScoredRows, budget: int, path: PathLike | None = None) -> pd.DataFrame:
    """A blank sheet of ``budget`` rows, or of all if there are fewer. A larger budget only adds rows."""
    check_budget(budget)
    target, predicted = scored.target, scored.predicted
    belief = scored.belief[np.arange(len(target)), predicted]
    # Another model gets another sample, so one trained on a sheet's labels is not audited on those same rows.
    rng = generator(scored.seed, "audit", checksum(predicted.astype("<i8").tobytes()))
    doubtful, confident = strata = stratify(belief, rng)
    drawn = allocate(belief, strata, int(budget))
    rows = np.sort(np.concatenate([doubtful[: drawn[0]], confident[: drawn[1]]]))
    stratum = np.isin(rows, confident[: drawn[1]])

    entries = np.column_stack([rows, stratum, predicted[rows]]).astype("<i8")
    design = Design(
        classes=tuple(tidy(as_text(name)) for name in scored.schema.classes.tolist()),
        sizes=(len(doubtful), len(confident)),
        drawn=drawn,
        target=fingerprint(target),
        draw=checksum(entries.tobytes()),
    )
    keys = [Key(design, *entry) for entry in entries.tolist()]
    sheet = blank_sheet(keys, readable(target, rows, scored.schema))
    if path is not None:
        write_sheet(sheet, path)
    return sheet
