"""A window's metric for each value of the ``--by`` columns: estimated on its sample, and realised on every label."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy import sparse

from shiftgauge.core.estimate import LEVEL, Estimate
from shiftgauge.core.types import Array
from shiftgauge.data.encode.schema import Column
from shiftgauge.diagnosis.segments.by import MOST_VALUES, Group
from shiftgauge.diagnosis.segments.conditions import partition
from shiftgauge.diagnosis.segments.measure import Segment, SegmentScorer
from shiftgauge.monitoring.baseline import Baseline
from shiftgauge.monitoring.window import UNRECORDED, ByCells, WindowRows
from shiftgauge.storage.monitor.configuration import Configuration
from shiftgauge.tasks.labels import labelled
from shiftgauge.workflows.monitoring.intake.by_cells import alone, feature_named


def groups_in(rows: WindowRows, baseline: Baseline, config: Configuration) -> dict[str, list[Group]]:
    """By column. Of rows that were taken before a column was named, only the sample's features are known."""
    return {name: list(_groups(name, rows, baseline, config)) for name in config.by}


def by_groups(scorer: SegmentScorer, rows: WindowRows, groups: Mapping[str, list[Group]]) -> tuple[Segment, ...]:
    """A segment for each group."""
    found = []
    for own in groups.values():
        for rule, ours, theirs in own:
            segment = scorer.segment(rule, "by", ours, theirs[scorer.draws.positions])
            found.append(_on_every_row(segment, scorer, rows, theirs) if len(theirs) == len(rows.y) else segment)
    return tuple(found)


def _on_every_row(segment: Segment, scorer: SegmentScorer, rows: WindowRows, own: Array) -> Segment:
    weights = rows.row_weights
    segment = replace(segment, share=float(np.average(own, weights=weights)))
    counting = own & (weights > 0)
    if not (known := counting & labelled(rows.y)).any():
        return segment
    (value,) = scorer.scorer.realised(rows.predictions.take(known), rows.y[known], weights[known])[0].tolist()
    realised = None if np.isnan(value) else value
    if np.array_equal(known, counting):
        segment = replace(segment, metric=None if realised is None else Estimate(value, value, value, LEVEL, "exact"))
    return replace(segment, realised=realised)


def _groups(name: str, rows: WindowRows, baseline: Baseline, config: Configuration) -> Iterator[Group]:
    feature, source = feature_named(baseline.reference, name), baseline.reference.source
    cells = rows.by.get(name, ByCells.unrecorded(len(rows.y)))
    is_recorded = UNRECORDED not in cells.values
    nobody = np.zeros(len(source), bool)
    on_source = baseline.by.get(name)
    before: Array | None
    if feature is not None:
        assert rows.sample is not None
        column, before = alone(feature), _dense(source.X[:, feature.span])
        after = _features(column, cells.values) if is_recorded else _dense(rows.sample[:, feature.span])
    elif is_recorded:
        column, after = Column(name, "number", slice(0, 1)), cells.values[:, None]
        before = None if on_source is None else on_source.values[:, None]
    else:
        return
    places = cells.texts[: len(after)]
    counts = np.bincount(places)
    texts = {place: text for text, place in config.texts_of(name).items() if place < len(counts) and counts[place]}
    for place in sorted(texts, key=lambda each: -counts[each])[:MOST_VALUES]:
        ours = nobody if on_source is None else on_source.texts == place
        yield Group(f"{column.name} = {texts[place]}", ours, places == place)
    without_text = ~nobody if on_source is None else on_source.texts == 0
    for each in partition(column, after[places == 0]) if counts[0] else ():
        yield Group(
            each.text,
            nobody if before is None else each.holds(before) & without_text,
            each.holds(after) & (places == 0),
        )


def _features(column: Column, values: Array) -> Array:
    if column.kind != "category":
        return values[:, None]
    return np.asarray(np.nan_to_num(values, nan=len(column.levels) - 1)[:, None] == np.arange(len(column.levels)))


def _dense(X: Array) -> Array:
    return np.asarray(sparse.csr_matrix(X).toarray()) if sparse.issparse(X) else X
