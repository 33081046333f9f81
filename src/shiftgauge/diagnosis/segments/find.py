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
from shiftgauge.data.encode.schema import Column
from shiftgauge.diagnosis.segments.clusters import Clusters
from shiftgauge.diagnosis.segments.conditions import Condition, both, conditions
from shiftgauge.diagnosis.segments.measure import Kind, Meter, Segment, weights_of
from shiftgauge.diagnosis.segments.search import FEWEST_ROWS, best_rules

_MOST_COLUMNS, _SEARCHED_ROWS, _WORST, _LOST, _EXAMPLES, _STRATA = 30, 3000, 3, 2, 6, 10
# On the rows that measure it, a segment's loss must exceed the usual by so many standard errors.
_SURE = 2.0
# Two segments are one if this share of the smaller lies in the other.
_SAME = 0.7


def find_segments(
    comparison: Comparison, meter: Meter, *, dropped: bool, clustered: bool = True
) -> tuple[Segment, ...]:
    """The worst first. Those that lost most are sought only if the metric has ``dropped``."""
    believed, ruler = meter.believed, meter.ruler
    unit = pd.factorize(believed.rows.units)[0]
    finding = (generator(meter.seed, "segments").permutation(unit.max() + 1) % 2 == 0)[unit]
    finding &= np.cumsum(finding) <= _SEARCHED_ROWS
    if min(finding.sum(), (~finding).sum()) < 2 * FEWEST_ROWS:
        return ()
    X = believed.rows.X[finding]
    clusters = Clusters(comparison.reference, X) if clustered and not comparison.reference.is_table else None
    every = [each for column in _columns(comparison) for each in conditions(column, X)]
    every += clusters.conditions() if clusters else ()
    if not every:
        return ()
    meets, alone = np.array([each.holds(X) for each in every]), np.array([each.is_cluster for each in every])
    loss, counts = (weights_of(believed.rows) * each for each in ruler.losses(believed.predictions, believed.expected))
    goals: list[tuple[Kind, Array, int]] = [("worst", loss, _WORST)]
    if dropped:
        goals.append(("lost", loss - counts * _as_on_the_source(meter), _LOST))
    found: list[tuple[Segment, Array]] = []
    for kind, own, most in goals:
        for rule in islice(best_rules(meets, own[finding], counts[finding], alone), most):
            condition = reduce(both, [every[number] for number in rule])
            rows = condition.holds(believed.rows.X)
            repeats = any(np.sum(rows & other) > _SAME * min(rows.sum(), other.sum()) for _, other in found)
            if repeats or not _stands_out(own[~finding], counts[~finding], rows[~finding], unit[~finding]):
                continue
            segment = meter.segment(condition.text, kind, condition.holds(meter.source.X), rows, ~finding)
            if _is_worse(segment, meter):
                found.append((_completed(segment, condition, comparison, meter, clusters), rows))
    return tuple(sorted((each for each, _ in found), key=lambda each: -ruler.metric.worse(float(each.metric or 0), 0)))


def _columns(comparison: Comparison) -> Iterator[Column]:
    """Those that bear most on the label or moved most. The features of a long vector make no rule to read."""
    reference = comparison.reference
    if reference.is_table or len(reference.columns) < len(reference.schema.columns):
        use = [
            reference.relevance[c.span].sum() + 10 * comparison.differences[c.name].effect for c in reference.columns
        ]
        yield from (reference.columns[j] for j in np.sort(np.argsort(np.negative(use), kind="stable")[:_MOST_COLUMNS]))


def _as_on_the_source(meter: Meter) -> Array:
    """For each believed row, the loss of the source rows that got a like answer."""
    ruler, predictions = meter.ruler, meter.on_source.followed_by(meter.believed.predictions)
    order = predictions.codes if predictions.scores is None else predictions.scores.max(axis=1)
    strata = np.searchsorted(np.quantile(order[: len(meter.source)], np.arange(1, _STRATA) / _STRATA), order)
    ours, theirs = np.split(
        strata + _STRATA * np.maximum(predictions.codes, 0) * (predictions.kind != "number"), [len(meter.source)]
    )
    ours, theirs = ours.astype(int), theirs.astype(int)
    loss, counts = (
        weights_of(meter.source) * each for each in ruler.losses(meter.on_source, ruler.known(meter.source.y))
    )
    size, pull = max(ours.max(), theirs.max()) + 1, 10 * counts.mean() + 1e-300
    usual = loss.sum() / (counts.sum() or 1)
    return ((np.bincount(ours, loss, size) + pull * usual) / (np.bincount(ours, counts, size) + pull))[theirs]


def _stands_out(loss: Array, counts: Array, rows: Array, unit: Array) -> bool:
    excess = (loss - counts * loss.sum() / (counts.sum() or 1)) * (rows - rows.mean())
    return bool(rows.sum() >= FEWEST_ROWS / 2 and excess.sum() > _SURE * np.linalg.norm(np.bincount(unit, excess)))


def _is_worse(segment: Segment, meter: Meter) -> bool:
    """Than the whole target, or than it was on the source."""
    than = segment.source_metric if segment.kind == "lost" else meter.whole
    return segment.metric is not None and than is not None and meter.ruler.metric.worse(segment.metric.value, than) > 0


def _completed(
    segment: Segment, condition: Condition, comparison: Comparison, meter: Meter, clusters: Clusters | None
) -> Segment:
    """With its rows among all of the target's, and for a cluster its examples."""
    rows = condition.holds(comparison.whole.X)
    segment = segment.of_rows(rows, comparison.whole)
    if clusters is None or not condition.is_cluster:
        return segment
    own = meter.believed.positions[rows[meter.believed.positions]]
    examples = own[clusters.central(comparison.whole.X[own])[:_EXAMPLES]].tolist()
    return replace(segment, rule=f"like rows {', '.join(map(str, examples[:3]))}", examples=tuple(examples))
