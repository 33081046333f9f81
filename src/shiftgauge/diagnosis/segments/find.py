"""The segments where the model does worst or lost most. Half of the rows find them, and the others measure them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import islice

import numpy as np
import pandas as pd

from shiftgauge.belief.comparison import Comparison
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import weights_of
from shiftgauge.data.encode.schema import Column
from shiftgauge.diagnosis.segments.clusters import Clusters
from shiftgauge.diagnosis.segments.conditions import Condition, both, conditions
from shiftgauge.diagnosis.segments.measure import Kind, Segment, SegmentScorer
from shiftgauge.diagnosis.segments.search import FEWEST_ROWS, best_rules

MOST_COLUMNS, _SEARCHED_ROWS, _WORST, _LOST, _EXAMPLES = 30, 3000, 3, 2, 6
# On the rows that measure it, a segment's loss must exceed the usual by so many standard errors.
_SURE = 2.0
# Two segments are one if this share of the smaller lies in the other.
_SAME = 0.7


def find_segments(
    comparison: Comparison, segments: SegmentScorer, *, dropped: bool, clustered: bool = True
) -> tuple[Segment, ...]:
    """The worst first. Those that lost most are sought only if the metric has ``dropped``."""
    draws, scorer = segments.draws, segments.scorer
    unit, finding = pd.factorize(draws.rows.units)[0], finding_half(draws.rows.units, segments.seed)
    if min(np.count_nonzero(draws.weights[part]) for part in (finding, ~finding)) < 2 * FEWEST_ROWS:
        return ()
    X = draws.rows.X[finding]
    clusters = Clusters(comparison.reference, X) if clustered and not comparison.reference.is_table else None
    every = [each for column in searched_columns(comparison) for each in conditions(column, X)]
    every += clusters.conditions() if clusters else ()
    if not every:
        return ()
    meets = np.array([each.holds(X) for each in every])
    alone = np.array([each.is_cluster for each in every])
    loss, counts = (weights_of(draws.rows) * each for each in scorer.row_losses(draws.predictions, segments.expected))
    goals: list[tuple[Kind, Array, int]] = [("worst", loss, _WORST)]
    if dropped:
        goals.append(("lost", loss - counts * _as_on_the_source(segments), _LOST))
    found: list[tuple[Segment, Array]] = []
    for kind, own, most in goals:
        for rule in islice(best_rules(meets, own[finding], counts[finding], alone), most):
            condition = reduce(both, [every[number] for number in rule])
            rows = condition.holds(draws.rows.X)
            repeats = any(np.sum(rows & other) > _SAME * min(rows.sum(), other.sum()) for _, other in found)
            if repeats or not _stands_out(own[~finding], counts[~finding], rows[~finding], unit[~finding]):
                continue
            segment = segments.segment(condition.text, kind, condition.holds(segments.source.X), rows, ~finding)
            if _is_worse(segment, segments):
                found.append((_completed(segment, condition, comparison, segments, clusters), rows))
    return tuple(sorted((each for each, _ in found), key=lambda each: -scorer.metric.worse(float(each.metric or 0), 0)))


def finding_half(units: Array, seed: int) -> Array:
    """The mask of the rows that segments are found on, which leaves at least half of the units to measure them."""
    unit = pd.factorize(units)[0]
    finding = (generator(seed, "segments").permutation(unit.max() + 1) % 2 == 0)[unit]
    return np.asarray(finding & (np.cumsum(finding) <= _SEARCHED_ROWS))


def searched_columns(comparison: Comparison) -> Iterator[Column]:
    """Those that bear most on the label or moved most. The features of a long vector make no rule to read."""
    reference = comparison.reference
    if reference.is_table or len(reference.columns) < len(reference.schema.columns):
        use = [
            reference.ensemble.relevance[c.span].sum() + 10 * comparison.differences[c.name].effect
            for c in reference.columns
        ]
        yield from (reference.columns[j] for j in np.sort(np.argsort(np.negative(use), kind="stable")[:MOST_COLUMNS]))


def _as_on_the_source(segments: SegmentScorer) -> Array:
    """For each row of the draws, the loss of the source rows that got a like prediction."""
    scorer = segments.scorer
    predictions = segments.on_source.followed_by(segments.draws.predictions)
    is_source = np.arange(len(predictions)) < len(segments.source)
    strata = segments.subject.belief.task.prediction_strata(predictions, is_source)
    ours, theirs = strata[is_source], strata[~is_source]
    loss, counts = (
        weights_of(segments.source) * each
        for each in scorer.row_losses(segments.on_source, scorer.as_expected(segments.source.y))
    )
    size = max(ours.max(), theirs.max()) + 1
    pull = 10 * counts.mean() + 1e-300
    usual = loss.sum() / (counts.sum() or 1)
    return ((np.bincount(ours, loss, size) + pull * usual) / (np.bincount(ours, counts, size) + pull))[theirs]


def _stands_out(loss: Array, counts: Array, rows: Array, unit: Array) -> bool:
    excess = (loss - counts * loss.sum() / (counts.sum() or 1)) * (rows - rows.mean())
    return bool(rows.sum() >= FEWEST_ROWS / 2 and excess.sum() > _SURE * np.linalg.norm(np.bincount(unit, excess)))


def _is_worse(segment: Segment, segments: SegmentScorer) -> bool:
    """Than the whole target, or than it was on the source."""
    than = segment.source_metric if segment.kind == "lost" else segments.whole
    return (
        segment.metric is not None and than is not None and segments.scorer.metric.worse(segment.metric.value, than) > 0
    )


def _completed(
    segment: Segment, condition: Condition, comparison: Comparison, segments: SegmentScorer, clusters: Clusters | None
) -> Segment:
    """With its rows among all of the target's, and for a cluster its examples."""
    rows = condition.holds(comparison.whole.X)
    segment = segment.of_rows(rows, comparison.whole)
    if clusters is None or not condition.is_cluster:
        return segment
    own = segments.draws.positions[rows[segments.draws.positions]]
    examples = own[clusters.central(comparison.whole.X[own])[:_EXAMPLES]].tolist()
    return replace(segment, rule=f"like rows {', '.join(map(str, examples[:3]))}", examples=tuple(examples))
