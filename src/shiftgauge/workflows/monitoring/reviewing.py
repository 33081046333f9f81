"""The review queue of one run's log: a last pass through it, in which each row meets the belief about its window."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from shiftgauge.belief.monitoring.baseline import sample_size
from shiftgauge.belief.monitoring.glance import comparison_of
from shiftgauge.belief.monitoring.rows import WindowRows
from shiftgauge.core import notes, progress
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.log import Log
from shiftgauge.diagnosis.readable import as_texts
from shiftgauge.diagnosis.review import named
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.monitor.rows import KEYS, matches, read_rows
from shiftgauge.workflows.monitoring.diagnosing import Diagnosis
from shiftgauge.workflows.monitoring.intake.survey import Survey
from shiftgauge.workflows.monitoring.tasks import steps_of
from shiftgauge.workflows.monitoring.watch import Watch
from shiftgauge.workflows.monitoring.windows import Summaries, regular_windows


def review(log: Log, found: Survey, watch: Watch, database: Database, summaries: Summaries) -> pd.DataFrame:
    """A row for each of the log's that is in a window with estimates, in the log's order."""
    with notes.collect(), progress.task("Reviewing rows", len(found.keys)) as advance:
        parts = []
        for part, rows in _parts(log, found, watch, database, summaries):
            parts += part
            advance(rows)
    if not parts:
        notes.warn("No row of the log is in a window that has estimates, so the review queue is empty.")
        return pd.DataFrame(columns=["row", "window", "prediction", "chance_wrong", "unfamiliarity", "unfamiliar"])
    return pd.concat(parts).sort_values("row", ignore_index=True)


def _parts(
    log: Log, found: Survey, watch: Watch, database: Database, summaries: Summaries
) -> Iterator[tuple[list[pd.DataFrame], int]]:
    window, place = np.zeros(len(found.keys), int), np.full(len(found.keys), -1)
    regular, sample = regular_windows(watch.plan, summaries), sample_size(watch.baseline.reference.settings.effort)
    taken = np.flatnonzero(~found.left_out)
    order = taken[np.argsort(found.keys[taken], kind="stable")]
    for number, rows, places in matches(database, KEYS, found.keys[order]):
        if "glance" in summaries[number] and regular[0] <= number <= regular[-1]:
            window[order[places]], place[order[places]] = number, rows
    start, role, role_of_answers = 0, watch.plan.roles.id, watch.plan.roles.prediction
    for piece in log:
        rows, parts = start + np.flatnonzero(place[start : start + len(piece)] >= 0), []
        for number in np.unique(window[rows]).tolist():
            own = rows[window[rows] == number]
            kept, p_value = read_rows(database, number, sample), summaries[number]["shift_p_value"]
            frame = _of_rows(watch, kept, piece.X[own - start], place[own], p_value)
            if role_of_answers is not None and (new := frame["prediction"].isna().to_numpy()).any():
                frame.loc[new, "prediction"] = piece.table.columns[role_of_answers].iloc[own[new] - start].tolist()
            frame.insert(0, "window", number - regular[0])
            parts.append(named(frame, own, {} if role is None else {str(role): as_texts(piece.ids.iloc[own - start])}))
        start += len(piece)
        yield parts, len(piece)


def _of_rows(watch: Watch, rows: WindowRows, X: Matrix, places: Array, p_value: float) -> pd.DataFrame:
    """Of the window's rows at these places. Those beyond its sample are set after that, as more of the same target."""
    baseline, steps = watch.for_one_window(), steps_of(watch.baseline)
    comparison = comparison_of(baseline, rows)
    sample, beyond = comparison.whole, places >= len(comparison.whole)
    every = np.append(comparison.rows, places[beyond])
    X = sparse.vstack([sample.X, X[beyond]], format="csr") if sparse.issparse(X) else np.vstack([sample.X, X[beyond]])
    whole = replace(sample, X=X, units=np.append(sample.units, -1 - places[beyond]), weights=None)
    if sample.weights is not None:
        whole = replace(whole, weights=np.append(sample.weights, np.zeros(beyond.sum())))
    belief = steps.belief_about(baseline, rows, replace(comparison, whole=whole))
    found = Diagnosis(baseline, watch.plan, belief, rows.predictions.take(every), rows.y[every], len(rows.y), p_value)
    return found.review().iloc[np.where(beyond, len(sample) + np.cumsum(beyond) - 1, places)]
