"""The review queue of one run's log: a last pass through it, in which each row meets the belief about its window."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from shiftgauge.belief.inference import informed
from shiftgauge.core import notes, progress
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.domain import weights_of
from shiftgauge.data.log import Log
from shiftgauge.diagnosis.causes.find import find_parts
from shiftgauge.diagnosis.faults.find import find_faults
from shiftgauge.diagnosis.novelty import Novelty
from shiftgauge.diagnosis.readable import as_texts
from shiftgauge.diagnosis.review import named, review_queue
from shiftgauge.diagnosis.sample import EvaluationSample
from shiftgauge.diagnosis.segments.measure import SegmentScorer
from shiftgauge.monitoring.estimates import belief_about, by_labels
from shiftgauge.monitoring.summary import WindowSummary
from shiftgauge.monitoring.window import WindowRows, comparison_of
from shiftgauge.storage.monitor.rows import KEYS, matches, read_rows
from shiftgauge.tasks.evidence import Evidence
from shiftgauge.tasks.labels import no_labels
from shiftgauge.workflows.monitoring.deployments import Deployment
from shiftgauge.workflows.monitoring.diagnosing import segments_of
from shiftgauge.workflows.monitoring.intake.deduplication import Survey
from shiftgauge.workflows.monitoring.monitor import Monitor
from shiftgauge.workflows.monitoring.summarising import subject_of
from shiftgauge.workflows.monitoring.windows import regular_windows


def review(shares: Sequence[tuple[Deployment, Log, Survey]]) -> pd.DataFrame:
    """A row for each of the log's that is in a window with estimates, in the log's order.

    Its ``window`` is for now the number of its deployment and of its window there.
    """
    parts = []
    with notes.collect(), progress.task("Reviewing rows", sum(len(each[2].keys) for each in shares)) as advance:
        for deployment, log, found in shares:
            for part, rows in _parts(log, found, deployment):
                parts += part
                advance(rows)
    if not parts:
        notes.warn("No row of the log is in a window that has estimates, so the review queue is empty.")
        return pd.DataFrame(columns=["row", "window", "prediction", "chance_wrong", "unfamiliarity", "unfamiliar"])
    return pd.concat(parts).sort_values("row", ignore_index=True)


def _parts(log: Log, found: Survey, deployment: Deployment) -> Iterator[tuple[list[pd.DataFrame], int]]:
    monitored, database, summaries = deployment.monitored, deployment.database, deployment.summaries
    in_log = np.arange(len(found.keys)) if log.only is None else np.flatnonzero(log.only)
    window = np.zeros(len(found.keys), int)
    place = np.full(len(found.keys), -1)
    regular = regular_windows(monitored.config, summaries)
    sample = monitored.baseline.reference.budget.window_rows
    taken = np.flatnonzero(~found.left_out)
    order = taken[np.argsort(found.keys[taken], kind="stable")]
    for number, rows, places in matches(database, KEYS, found.keys[order]):
        if summaries[number].label_free and regular[0] <= number <= regular[-1]:
            window[order[places]], place[order[places]] = number, rows
    start, role, prediction_column = 0, monitored.config.roles.id, monitored.config.roles.prediction
    for piece in log:
        rows = start + np.flatnonzero(place[start : start + len(piece)] >= 0)
        parts = []
        for number in np.unique(window[rows]).tolist():
            own = rows[window[rows] == number]
            kept = read_rows(database, number, sample)
            frame = _of_rows(monitored, kept, piece.X[own - start], place[own], summaries[number])
            if prediction_column is not None and (new := frame["prediction"].isna().to_numpy()).any():
                frame.loc[new, "prediction"] = piece.table.columns[prediction_column].iloc[own[new] - start].tolist()
            frame.insert(0, "window", [(deployment.number, number)] * len(frame))
            parts.append(
                named(frame, in_log[own], {} if role is None else {str(role): as_texts(piece.ids.iloc[own - start])})
            )
        start += len(piece)
        yield parts, len(piece)


def _of_rows(monitored: Monitor, rows: WindowRows, X: Matrix, places: Array, summary: WindowSummary) -> pd.DataFrame:
    """Of the window's rows at these places. Those beyond its sample are set after that, as more of the same target."""
    baseline = monitored.baseline
    comparison = comparison_of(baseline.reference, rows, one_model=baseline.model.one_model)
    sample, beyond = comparison.whole, places >= len(comparison.whole)
    every = np.append(comparison.rows, places[beyond])
    X = sparse.vstack([sample.X, X[beyond]], format="csr") if sparse.issparse(X) else np.vstack([sample.X, X[beyond]])
    weights = np.append(weights_of(sample), np.zeros(beyond.sum()))
    order = None if rows.order is None else np.unique(rows.order[every], return_inverse=True)[1]
    whole = replace(sample, X=X, units=np.append(sample.units, -1 - places[beyond]), weights=weights, order=order)
    belief = belief_about(
        baseline, replace(comparison, whole=whole, word=summary.word), rows.predictions.take(every), weights
    )
    y = np.where(by_labels(baseline, rows)[1], rows.y, no_labels(1, rows.y))[every]
    subject = subject_of(
        baseline, monitored.config, informed(belief, Evidence(y, baseline.means)), summary.shift_p_value or 0.0
    )[0]
    novelty = Novelty(subject.comparison)
    evaluated = EvaluationSample.of(subject)
    segments = segments_of(SegmentScorer.of(subject, novelty), find_parts(evaluated, find_faults(evaluated)))
    # A label that is no evidence of the other rows still says whether its own is wrong.
    belief = replace(subject.belief, evidence=Evidence(rows.y[every], baseline.means))
    queue = review_queue(belief, baseline.model.on_held, novelty, segments)
    return queue.iloc[np.where(beyond, len(sample) + np.cumsum(beyond) - 1, places)]
