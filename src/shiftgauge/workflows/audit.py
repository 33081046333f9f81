"""From a filled sheet to an accuracy whose range is guaranteed."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shiftgauge.core.notes import collect, note, warn
from shiftgauge.core.outputs import PathLike
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import counted, listed
from shiftgauge.measures.audit.interval import Stratum, audit_estimate, audit_interval
from shiftgauge.results.audit import Audit
from shiftgauge.storage.sheet import Sheet, read_sheet
from shiftgauge.storage.sheet_labels import BLANK, NEW, UNRECOGNISED


def audit(sheet: pd.DataFrame | PathLike, *, separator: str | None = None, encoding: str | None = None) -> Audit:
    """The accuracy on the whole target of the model that a sheet was drawn for.

    The 95% interval holds whatever the shift. Blank and deleted rows count as possibly right and possibly
    wrong, so they widen it.

    Args:
        sheet: what ``Assessment.rows_to_label`` gave, with "true_label" filled in, or its file.
        separator: a text file's separator, if it is not found by itself.
        encoding: a text file's encoding, if it is not UTF-8.
    """
    with collect() as log:
        filled = read_sheet(sheet, separator=separator, encoding=encoding)
        labels, drawn = filled.labels, sum(filled.design.drawn)
        blank, missing = int((labels == BLANK).sum()), drawn - len(labels)
        accuracy = audit_interval(*_strata(filled, undecided=np.isin(labels, [BLANK, UNRECOGNISED])))
        value = audit_estimate(*_strata(filled, undecided=labels == BLANK))
        _tell(filled, blank + missing)
    return Audit(
        accuracy=replace(accuracy, value=float(np.clip(value, accuracy.low, accuracy.high))),
        target_rows=sum(filled.design.sizes),
        drawn_rows=drawn,
        labelled_rows=len(labels) - blank,
        blank_rows=blank,
        missing_rows=missing,
        notes=tuple(log.notes),
        warnings=tuple(log.warnings),
    )


def _strata(sheet: Sheet, undecided: Array) -> list[Stratum]:
    stratum = np.array([key.stratum for key in sheet.keys])
    right = sheet.labels == [key.predicted for key in sheet.keys]
    wrong = ~right & ~undecided
    return [
        Stratum(size, drawn, int(right[stratum == h].sum()), int(wrong[stratum == h].sum()))
        for h, (size, drawn) in enumerate(zip(sheet.design.sizes, sheet.design.drawn, strict=True))
    ]


def _tell(sheet: Sheet, unlabelled: int) -> None:
    if unlabelled:
        warn(
            f"{unlabelled:,} of the {sum(sheet.design.drawn):,} drawn rows are blank or deleted. "
            "The range allows for each being right or wrong; the single figure leaves them out. "
            "Label them to narrow the range."
        )
    if len(new := sheet.typed[sheet.labels == NEW]):
        note(f"Counted as mistakes: {counted(len(new), 'row')} labelled {listed(dict.fromkeys(new))}.")
    if len(strange := sheet.typed[sheet.labels == UNRECOGNISED]):
        warn(
            f"The model has no class {listed(dict.fromkeys(strange))} ({counted(len(strange), 'row')}). "
            "The single figure counts such rows as mistakes, and the range allows for either. "
            f"Correct them, or, if the class is real, write {listed([f'new:{strange[0]}'])}."
        )
