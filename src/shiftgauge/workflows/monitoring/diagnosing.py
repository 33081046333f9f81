"""Why a window's metric dropped, and for whom: worked out with the window, and shown beside its final estimate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from shiftgauge.core.estimate import Estimate, MetricEstimate
from shiftgauge.diagnosis.causes.find import find_parts
from shiftgauge.diagnosis.causes.split import split
from shiftgauge.diagnosis.faults.find import Findings
from shiftgauge.diagnosis.novelty import Novelty
from shiftgauge.diagnosis.novelty_bound import NO_NOVELTY, NoveltyBound
from shiftgauge.diagnosis.parts import Part
from shiftgauge.diagnosis.risk.review import review_risk
from shiftgauge.diagnosis.sample import EvaluationSample
from shiftgauge.diagnosis.segments.find import find_segments
from shiftgauge.diagnosis.segments.measure import Segment, SegmentScorer
from shiftgauge.diagnosis.subject import Subject
from shiftgauge.metrics.metric import Metric
from shiftgauge.monitoring.baseline import Baseline
from shiftgauge.monitoring.summary import WindowDiagnosis, WindowSummary
from shiftgauge.monitoring.window import WindowRows
from shiftgauge.storage.monitor.configuration import Configuration
from shiftgauge.workflows.monitoring.grouping import by_groups, groups_in


def asked_for(config: Configuration) -> tuple[str, list[str]]:
    """What a diagnosis depends on, among the options that can change."""
    return config.metric, config.by


def diagnose(
    sample: EvaluationSample,
    unlabelled: Subject,
    findings: Findings,
    baseline: Baseline,
    config: Configuration,
    rows: WindowRows,
) -> WindowDiagnosis:
    """For the leading metric. The risk review is of the ``unlabelled`` subject, to stand beside what labels show."""
    subject, groups = sample.subject, groups_in(rows, baseline, config)
    on_every_row = {name: own for name, own in groups.items() if own and len(own[0].target) == len(rows.y)}
    risk = review_risk(unlabelled, on_every_row, rows.y)
    novelty, parts = Novelty(subject.comparison), find_parts(sample, findings)
    scorer = SegmentScorer.of(subject, novelty)
    bound, by = NoveltyBound.of(subject, novelty), by_groups(scorer, rows, groups)
    return WindowDiagnosis(asked_for(config), parts, bound, scorer.whole, segments_of(scorer, parts), by, risk)


def segments_of(scorer: SegmentScorer, parts: Sequence[Part]) -> tuple[Segment, ...]:
    """A window's drop is not known until the other windows are, so any sign of one will do."""
    dropped = any(part.cost > 0 or part.claim for part in parts) or bool(scorer.subject.belief.evidence.labelled.any())
    return find_segments(scorer.subject.comparison, scorer, dropped=dropped, clustered=False)


def novelty_of(summary: WindowSummary) -> NoveltyBound:
    """The bound of a window, if it has been diagnosed."""
    return NO_NOVELTY if summary.diagnosis is None else summary.diagnosis.novelty


def window_fields(
    summary: WindowSummary,
    baseline: Baseline,
    config: Configuration,
    found: MetricEstimate | None,
    forecast: Mapping[str, Estimate],
    *,
    labels: bool,
) -> dict[str, Any]:
    """A ``Window``'s fields, given its estimate of the verdict's metric and whether that rests on ``labels``."""
    if found is None or (kept := summary.diagnosis) is None:
        return {}
    fields: dict[str, Any] = {"unfamiliar_share": kept.novelty.share, "risk": kept.risk}
    if kept.risk is not None and summary.label_free is not None and "label_rate" in forecast:
        before = summary.label_free.value[config.metrics.index("label_rate")]
        fields["risk"] = kept.risk.at_label_rate(before, forecast["label_rate"].value)
    if kept.asked[0] != config.metric:  # Its rows were gone when the metric was changed.
        return fields
    metric = baseline.model.scorer.only(config.metric).metric
    rows = summary.units / baseline.model.scores.units
    labels = labels or "target_mean" in config.asked
    shares = "target_shares" in config.asked
    fields["causes"] = split(kept.parts, found, rows, labels=labels, shares=shares)
    fields["segments"] = _with_the_whole(kept.segments, metric, kept.whole, found.target.value)
    if kept.asked == asked_for(config):
        fields["by"] = _with_the_whole(kept.by, metric, kept.whole, found.target.value)
    return fields


def _with_the_whole(segments: Sequence[Segment], metric: Metric, before: float, after: float) -> tuple[Segment, ...]:
    """Segments moved as the other windows' labels moved the whole window. One whose rows all have labels stays.

    An error is moved in proportion.
    """
    best = np.inf if metric.signed else metric.best

    def moved(own: Estimate | None) -> Estimate | None:
        if own is None or own.kind != "empirical" or not np.isfinite(after - before):
            return own
        step = (after - before) * ((own.value - best) / (before - best) if np.isfinite(best) and before != best else 1)
        value, low, high = np.clip(np.array([own.value, own.low, own.high]) + step, *metric.limits).tolist()
        return replace(own, value=value, low=low, high=high)

    return tuple(replace(each, metric=moved(each.metric)) for each in segments)
