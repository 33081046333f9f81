"""Each window's faults, given what the labels of earlier windows have shown of the same columns."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.diagnosis.faults.fault import Fault
from shiftgauge.monitoring.regimes import regimes_of
from shiftgauge.workflows.monitoring.verdicts.timeline import Timeline

# A lasting change in the population or in a definition can look like these. One is taken as the new normal once so
# many of its windows have labels, and for as long as the newest so many are within every threshold on average.
_LIKE_A_CHANGE, _LABELLED_WINDOWS = ("rescaled", "recoded", "new_categories", "frozen"), 3


def standing_faults(timeline: Timeline, allowed: Mapping[str, float]) -> list[tuple[Fault, ...]]:
    """``allowed`` is the drop that each guarded metric may have."""
    excess, shown, found = _excess(timeline, allowed), _as_labels_show(timeline), []
    suspected = [None if each.screening is None else each.screening.suspected for each in timeline.summaries]
    for t, (summary, regime) in enumerate(zip(timeline.summaries, regimes_of(suspected), strict=True)):
        normal = {each.column for each in regime if _does_no_harm(excess[each.start : t])} - {*summary.broken}
        faults = [f for f in shown[t] if not (f.column in normal and f.kind in _LIKE_A_CHANGE)]
        found.append(tuple(faults if timeline.is_current(t) else (replace(each, cost=None) for each in faults)))
    return found


def _excess(timeline: Timeline, allowed: Mapping[str, float]) -> Array:
    """(windows, guards): how far beyond its threshold each is by a window's own labels, or NaN without enough."""
    series, baseline = timeline.series, timeline.baseline
    measured = np.where(series.recorded, series.measured, np.nan)
    places = {name: timeline.config.metrics.index(name) for name in allowed}
    return np.column_stack(
        [
            baseline.metrics[m].worse(measured[:, m], baseline.model.scores.measured[m]) - allowed[name]
            for name, m in places.items()
        ]
    )


def _does_no_harm(excess: Array) -> bool:
    labelled = excess[np.isfinite(excess).all(axis=1)][-_LABELLED_WINDOWS:]
    return len(labelled) == _LABELLED_WINDOWS and bool(np.all(labelled.mean(axis=0) <= 0))


def _as_labels_show(timeline: Timeline) -> list[list[Fault]]:
    """Labels that refuted a suspected fault, or bore out a doubt, hold for as long as its regime lasts.

    A window's own labels overrule them, unless they leave the fault in doubt.
    """
    found: list[list[Fault]] = []
    for t, summary in enumerate(timeline.summaries):
        labelled = timeline.labelled_like(t)
        shown = {} if labelled is None else {each.column: each for each in found[labelled]}
        refuted = set() if labelled is None or summary.labelled else {*summary.suspected} - {*shown, *summary.broken}
        faults = [each for each in summary.faults if each.column not in refuted]
        named = {each.column for each in faults}
        found.append(faults + [shown[each.column] for each in summary.doubts if each.column in shown.keys() - named])
    return found
