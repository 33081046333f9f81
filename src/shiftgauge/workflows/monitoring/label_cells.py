"""A table's cells as a monitor's labels. A slip or two are left out, so that they do not stop a daily job."""

import numpy as np
import pandas as pd

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import counted, listed
from shiftgauge.data.parse.cells import Cells
from shiftgauge.data.parse.labels.placeholders import without_sentinels
from shiftgauge.data.parse.labels.quantities import not_numbers, quantities_in
from shiftgauge.data.read.table import Table
from shiftgauge.monitoring.baseline import Baseline
from shiftgauge.storage.monitor.configuration import Configuration
from shiftgauge.storage.sheet.labels import BLANK, UNRECOGNISED, looks_misspelt, meanings, not_classes
from shiftgauge.tasks.labels import UNLABELLED, UNSEEN_CLASS, no_labels
from shiftgauge.workflows.monitoring.monitor import Monitor


def read_label_cells(table: Table, labels: pd.Series, classes: list[str], monitored: Monitor) -> Array:
    """The labels, as in ``tasks.labels``. There are no ``classes`` if they are numbers."""
    if classes:
        return _class_codes(table, labels, classes)
    return _numbers(table, labels, monitored.baseline, monitored.config)


def _numbers(table: Table, labels: pd.Series, baseline: Baseline, config: Configuration) -> Array:
    """For a label that is a number."""
    reference = baseline.reference
    values, unread = quantities_in(table, labels, config.reading.get("decimal", reference.schema.decimal))
    if len(unread):
        _leave_out(len(unread), len(labels), not_numbers(table, labels, unread))
    values = without_sentinels(values, reference.source.y)
    return np.where(np.isnan(values), no_labels(1, values), values + 0.0)


def _class_codes(table: Table, labels: pd.Series, classes: list[str]) -> Array:
    """For a label that is a class."""
    cells = Cells(labels)
    meaning = meanings(cells.texts, classes)
    codes = np.array([meaning[text] for text in cells.texts])
    unknown = np.flatnonzero(codes == UNRECOGNISED).tolist()
    # When so many are unknown, they are another coding of the classes rather than classes of their own.
    recoded = 2 * cells.counts[unknown].sum() >= cells.counts[codes != BLANK].sum() > 2 * _most_slips(len(labels))
    if slips := [i for i in unknown if recoded or looks_misspelt(cells.texts[i], classes)]:
        firsts = np.unique(cells.codes, return_index=True)[1]
        places = {cells.texts[i]: table.place(int(firsts[i])) for i in slips}
        _leave_out(int(cells.counts[slips].sum()), len(labels), not_classes(places, classes, table.where))
        codes[slips] = BLANK
    codes = np.where(codes >= 0, codes, np.where(codes == BLANK, UNLABELLED, UNSEEN_CLASS)).astype(np.int16)
    if unseen := [text for text, code in zip(cells.texts, codes, strict=True) if code == UNSEEN_CLASS]:
        notes.warn(
            f"The source has no class {listed(unseen)}, so the model is taken to be wrong on the rows so labelled. "
            "If that is no class, leave the label blank."
        )
    return codes[cells.codes]


def _most_slips(labels: int) -> float:
    """More than this may be all the labels of a rare class, which would bias every figure by their absence."""
    return max(2, labels / 1000)


def _leave_out(count: int, labels: int, reason: str) -> None:
    if count > _most_slips(labels):
        raise InputError(reason)
    notes.warn(f"Left out {counted(count, 'label')}. {reason}")
