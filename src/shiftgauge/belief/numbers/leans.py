"""Where a model is expected to run high or low: its signed error in segments of one column each."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from shiftgauge.belief.numbers.informed import InformedNumbers
from shiftgauge.belief.ranges import LEVEL
from shiftgauge.core.estimate import Estimate
from shiftgauge.core.types import Array
from shiftgauge.data.encode.features import column_values
from shiftgauge.data.encode.schema import Column

_MOST_COLUMNS, _MOST_LEVELS, _LEAST_SHARE, _FEWEST_ROWS, _SHOWN = 60, 12, 0.03, 20, 12
# A segment's error must stand out of the luck of its labels by so many standard errors, and have one sign in
# this share of the worlds.
_SURE, _AGREEING = 3.0, 0.75


@dataclass(frozen=True)
class SegmentBias:
    """A segment of the target, its share, and the model's mean of prediction less label there."""

    rule: str
    share: float
    bias: Estimate


def find_leans(informed: InformedNumbers, cutoff: float) -> tuple[SegmentBias, ...]:
    """Those that are off by more than ``cutoff``: of each column the highest and the lowest, the weightiest first."""
    weights, predicted = informed.rows.weights, informed.predictions.codes
    assert weights is not None
    segments = [
        (name, rule, rows)
        for name, rule, rows in _segments(informed)
        if np.count_nonzero(weights[rows]) >= _FEWEST_ROWS
        and _LEAST_SHARE <= weights[rows].sum() / weights.sum() < 0.99
    ]
    if not segments:
        return ()
    means = np.array([rows * weights / weights[rows].sum() for _, _, rows in segments]).T
    worlds = []
    for labels in [informed.y[None].copy()] if informed.is_complete else informed.worlds():
        labels[:, informed.known] = informed.y[informed.known]
        worlds.append((predicted - labels) @ means)
    levels = (1 - LEVEL) / 2, 1 - _AGREEING, 0.5, _AGREEING, (1 + LEVEL) / 2
    low, lower, value, upper, high = np.quantile(np.concatenate(worlds), levels, axis=0)
    # The learners' own error is that of as many source rows as the segment's share makes.
    spread, rows = informed.view(0).spread, min(informed.belief.comparison.units[0] + len(informed.known), len(weights))
    luck = np.sqrt(1.6 * spread**2 @ means**2 * len(weights) / rows)
    if not informed.is_complete:  # The worlds lack that.
        arm = ndtri((1 + LEVEL) / 2) * luck * np.sqrt(informed.unlabelled_share)
        low, high = value - np.hypot(value - low, arm), value + np.hypot(high - value, arm)
    kind = "exact" if informed.is_complete and not informed.is_sampled else "empirical"
    found: dict[tuple[str, bool], SegmentBias] = {}
    for k in np.argsort(np.abs(value)).tolist():
        if abs(value[k]) > max(cutoff, _SURE * luck[k]) and lower[k] * upper[k] > 0:
            name, rule, own = segments[k]
            bias = Estimate(float(value[k]), float(low[k]), float(high[k]), LEVEL, kind)  # type: ignore[arg-type]
            found[name, value[k] > 0] = SegmentBias(rule, float(weights[own].sum() / weights.sum()), bias)
    return tuple(sorted(found.values(), key=lambda lean: -abs(lean.bias.value) * lean.share**0.5)[:_SHOWN])


def _segments(informed: InformedNumbers) -> Iterator[tuple[str, str, Array]]:
    reference, X = informed.belief.comparison.reference, informed.rows.X
    yield from _of_column(Column("the prediction", "number", slice(0, 0)), informed.predictions.codes)
    columns = sorted(reference.columns, key=lambda column: -reference.relevance[column.span].sum())
    for column in () if sparse.issparse(X) else columns[:_MOST_COLUMNS]:
        yield from _of_column(column, column_values(column, X))


def _of_column(column: Column, values: Array) -> Iterator[tuple[str, str, Array]]:
    """Its commonest categories, its few values, or its quarters; and its gaps."""
    name, (seen, counts) = column.name, np.unique(values[~np.isnan(values)], return_counts=True)

    def text(value: float) -> str:
        if column.kind == "category":
            return column.levels[int(value)]
        if column.kind == "date":
            return str(np.datetime64(int(value), "D"))
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"

    yield name, f"{name} is missing", np.isnan(values)
    if column.kind == "category" or len(seen) <= 4:
        for value in seen[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]:
            yield name, f"{name} = {text(value)}", values == value
        return
    cuts = np.unique(np.nanquantile(values, [0.25, 0.5, 0.75], method="lower"))
    yield name, f"{name} <= {text(cuts[0])}", values <= cuts[0]
    for low, high in pairwise(cuts):
        yield name, f"{text(low)} < {name} <= {text(high)}", (values > low) & (values <= high)
    yield name, f"{name} > {text(cuts[-1])}", values > cuts[-1]
