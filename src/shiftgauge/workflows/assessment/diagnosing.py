"""After the figures: why the metric dropped, and for whom."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.belief.evidence.facts import Evidence
from shiftgauge.belief.rows.fear import feared
from shiftgauge.data.domain import Study
from shiftgauge.data.notation.words import spelling_key
from shiftgauge.data.parse.literals import literals_in
from shiftgauge.diagnosis.causes.find import find_parts
from shiftgauge.diagnosis.causes.split import split
from shiftgauge.diagnosis.moved import moved_columns
from shiftgauge.diagnosis.readable import names_of
from shiftgauge.diagnosis.review import named, queue
from shiftgauge.diagnosis.segments.by import by_cells, by_feature
from shiftgauge.diagnosis.segments.find import find_segments
from shiftgauge.diagnosis.segments.measure import Meter, Segment, tied
from shiftgauge.diagnosis.subject import Subject
from shiftgauge.workflows.assessment.findings import Findings


def diagnose(found: Findings, study: Study) -> dict[str, Any]:
    """The assessment's fields."""
    comparison, outputs, evidence = found.comparison, found.outputs, found.evidence or Evidence()
    reference, metric = comparison.reference, found.metrics[found.measures.main.name]
    subject = Subject(
        comparison,
        found.ruler,
        outputs.on_source,
        outputs.on_target,
        outputs.respond if outputs.fixed else None,
        written=outputs.respond is None,
        shift_p_value=found.shift_p_value,
        labelled=(evidence.positions, evidence.y) if len(evidence.y) else None,
        shares=found.known_shares,
        foreign=len(evidence.foreign) / max(found.labelled.sum(), 1),
    )
    labels, rows = subject.labelled is not None or evidence.mean is not None, comparison.units[1] / comparison.units[0]
    rows *= len(comparison.whole) / len(comparison.target) * len(reference.source) / len(outputs.measured_rows)
    causes = split(find_parts(subject), metric, rows, labels=labels, shares=evidence.shares is not None)
    held, sample = reference.source.take(reference.held_rows), found.sample
    fear = feared(sample, found.familiarity, found.labelled)[1] if found.fear.feared else None
    is_whole = len(sample.rows) == len(study.target)
    meter = Meter(found.ruler, sample, held, outputs.on_source, is_whole, reference.settings.seed, fear)
    segments = find_segments(comparison, meter, dropped=bool(causes) and metric.drop.value > 0)
    by = () if study.by is None else _by(found, meter, *study.by)
    return {
        "causes": causes,
        "segments": tied(segments, found.measures.main, meter.whole, metric),
        "by": tied(by, found.measures.main, meter.whole, metric),
        "moved": moved_columns(found.rows),
        "unfamiliar_share": found.familiarity.share,
        "unfamiliar_rows": np.flatnonzero(found.familiarity.unfamiliar),
        "_review": partial(_review, found, study.target_ids, segments),
    }


def _review(found: Findings, ids: pd.Series | None, segments: tuple[Segment, ...]) -> pd.DataFrame:
    whole, frame = (
        found.comparison.whole,
        queue(found.outputs.everywhere.codes, found.doubts(), found.familiarity, segments),
    )
    return named(frame, np.arange(len(whole)), names_of(whole, found.comparison.reference.schema, ids))


def _by(found: Findings, meter: Meter, source: pd.Series, target: pd.Series) -> tuple[Segment, ...]:
    reference, whole = found.comparison.reference, found.comparison.whole
    column = next((each for each in reference.columns if each.name == target.name), None)
    # The features may merge values that the target tells apart, to match the source's spelling.
    if column and set(literals_in(target)) <= {*column.literals, *map(spelling_key, column.levels[-1:])}:
        return by_feature(column, meter, whole)
    return by_cells(source.iloc[reference.rows[reference.held_rows]], target, meter, whole)
