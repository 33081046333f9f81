"""After the figures: why the metric dropped, and for whom."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from shiftgauge.core.estimate import MetricEstimate
from shiftgauge.data.domain import Study
from shiftgauge.data.notation.words import spelling_key
from shiftgauge.data.parse.literals import literals_in
from shiftgauge.diagnosis.causes.find import find_parts
from shiftgauge.diagnosis.causes.split import Cause, split
from shiftgauge.diagnosis.faults.find import Findings
from shiftgauge.diagnosis.novelty import Novelty
from shiftgauge.diagnosis.readable import names_of
from shiftgauge.diagnosis.review import named, review_queue
from shiftgauge.diagnosis.risk.review import RiskReview, review_risk
from shiftgauge.diagnosis.sample import EvaluationSample
from shiftgauge.diagnosis.segments.by import Group, by_cells, by_feature
from shiftgauge.diagnosis.segments.find import find_segments
from shiftgauge.diagnosis.segments.measure import Segment, SegmentScorer
from shiftgauge.diagnosis.subject import Subject


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """The causes of the drop, the segments that were found, those of the user's column, and the risk review."""

    causes: tuple[Cause, ...]
    segments: tuple[Segment, ...]
    by: tuple[Segment, ...]
    risk: RiskReview


def diagnose(
    sample: EvaluationSample, findings: Findings, novelty: Novelty, metric: MetricEstimate, study: Study
) -> Diagnosis:
    """``metric`` is the subject's."""
    subject = sample.subject
    comparison, evidence = subject.comparison, subject.belief.evidence
    target_units = comparison.units[1] * len(comparison.whole) / len(comparison.target)
    shares = subject.shares is not None
    labels = subject.labelled is not None or (evidence.means is not None and not shares)
    causes = split(
        find_parts(sample, findings), metric, target_units / subject.model.scores.units, labels=labels, shares=shares
    )
    scorer = SegmentScorer.of(subject, novelty)
    segments = find_segments(comparison, scorer, dropped=bool(causes) and metric.drop.value > 0)
    groups = {} if study.by is None else {str(study.by[1].name): _groups(scorer, *study.by)}
    by = tuple(
        scorer.segment(rule, "by", ours, theirs[scorer.draws.positions]).of_rows(theirs, comparison.whole)
        for own in groups.values()
        for rule, ours, theirs in own
    )
    return Diagnosis(causes, segments, by, review_risk(subject, groups, evidence.y))


def review(subject: Subject, novelty: Novelty, segments: tuple[Segment, ...], ids: pd.Series | None) -> pd.DataFrame:
    """The review queue, after each row's position and what else it goes by."""
    whole = subject.comparison.whole
    frame = review_queue(subject.belief, subject.on_source, novelty, segments)
    return named(frame, np.arange(len(whole)), names_of(whole, subject.comparison.reference.schema, ids))


def _groups(scorer: SegmentScorer, source: pd.Series, target: pd.Series) -> list[Group]:
    reference, whole = scorer.subject.comparison.reference, scorer.subject.comparison.whole
    column = next((each for each in reference.columns if each.name == target.name), None)
    # The features may merge values that the target tells apart, to match the source's spelling.
    if column and set(literals_in(target)) <= {*column.literals, *map(spelling_key, column.levels[-1:])}:
        return by_feature(column, scorer.source.X, whole.X)
    return by_cells(source.iloc[reference.rows[reference.held_rows]], target)
