"""What a report draws of a fault: the column in the source, in the target, and in the target once it is repaired."""

from dataclasses import dataclass

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.data.encode.features import column_values
from shiftgauge.data.encode.repairs import mended
from shiftgauge.data.encode.schema import Column
from shiftgauge.diagnosis.faults.cells import cells_of
from shiftgauge.diagnosis.faults.fault import Fault
from shiftgauge.diagnosis.scored import ScoredRows
from shiftgauge.methods.scaling import subsample
from shiftgauge.stats.faults.cells import last_place
from shiftgauge.stats.faults.context import Scores, leading_axis, regularised_gram

_ROWS, _BINS, _LEVELS, _MOST_COLUMNS, _BANDS = 5000, 30, 8, 64, 5
# The domains share an axis unless that would be so many times as long as the narrower one needs.
_MOST_STRETCH = 6


@dataclass(frozen=True, eq=False)
class Histogram:
    """The share of a domain's rows in each bin, and of those that have no value."""

    edges: Array
    shares: Array
    missing: float


@dataclass(frozen=True, eq=False)
class FaultPicture:
    """Each part has the source, the target and, if there is a repair, the repaired target.

    Attributes:
        histograms: of a number.
        levels: of a category, each one's share of the rows.
        links: of a detached column, its mean score in each fifth of what the other columns predict for it.
    """

    histograms: tuple[Histogram, ...] = ()
    levels: tuple[tuple[str, tuple[float, ...]], ...] = ()
    links: tuple[Array, ...] = ()


def picture_of(fault: Fault, rows: ScoredRows) -> FaultPicture | None:
    """None for a leak, and for a model's outputs."""
    column = next((each for each in rows.schema.columns if each.name == fault.column), None)
    if column is None or fault.cost is None:
        return None
    source, target = (each.take(subsample(each.X, _ROWS)) for each in (rows.source, rows.target))
    X = [source.X, target.X, *([mended(target.X, rows.schema.columns, [fault.repair])] if fault.repair else [])]
    if fault.kind == "detached" and (links := _links(column, rows, X)):
        return FaultPicture(links=links)
    values = [column_values(column, each) for each in X]
    if column.kind != "category":
        return FaultPicture(histograms=_histograms(values))
    names = [np.array(column.levels, object)[np.nan_to_num(each, nan=-1).astype(int)] for each in values]
    if fault.kind == "recoded" and np.array_equal(values[1], values[2], equal_nan=True):  # Only the spelling differs.
        names[:2] = [
            cells_of(each, column).astype(object).fillna(column.levels[-1]).map(str).to_numpy()
            for each in (source, target)
        ]
        usual = dict(zip(values[0].tolist(), names[0], strict=True))
        names[2] = np.array(
            [usual.get(code, name) for code, name in zip(values[1].tolist(), names[1], strict=True)], object
        )
    shares = {name: tuple(float(np.mean(each == name)) for each in names) for name in np.unique(np.concatenate(names))}
    return FaultPicture(levels=tuple(sorted(shares.items(), key=lambda level: -max(level[1]))[:_LEVELS]))


def _histograms(values: list[Array]) -> tuple[Histogram, ...]:
    known = [each[~np.isnan(each)] for each in values]
    ends = np.array([np.quantile(each, [0.01, 0.95]) if len(each) else [np.nan] * 2 for each in known])
    if np.isnan(ends).all():
        ends[:] = 0, 1
    ends = np.where(np.isnan(ends), ends[np.isfinite(ends[:, 0]).argmax()], ends)
    together, lengths = np.array([ends.min(), ends.max()]), np.ptp(ends, axis=1)
    is_shared = np.ptp(together) <= _MOST_STRETCH * lengths[lengths > 0].min(initial=np.inf)
    found = []
    for place, (own, every) in enumerate(zip(known, values, strict=True)):
        low, high = together if is_shared else ends[place % 2]
        edges = _edges(low, high, last_place(known[0 if is_shared else place % 2]))
        found.append(Histogram(edges, np.histogram(own, edges)[0] / len(every), 1 - len(own) / len(every)))
    return tuple(found)


def _edges(low: float, high: float, step: float) -> Array:
    """Values that end at one decimal place, the ``step``, fall evenly only into bins that are so many steps wide."""
    width = (high - low) / _BINS or 1.0
    if step:
        low, width = (np.floor(low / step) - 0.5) * step, np.ceil(width / step) * step
    return np.asarray(low + width * np.arange(-1, (high - low) // width + 3))


def _links(column: Column, rows: ScoredRows, X: list[Array]) -> tuple[Array, ...]:
    others = [each for each in rows.schema.columns if each.name != column.name and each.kind in ("number", "category")]
    if not others:
        return ()

    def features(own: Column) -> Array:
        values = [column_values(own, each) for each in X]
        return Scores.of(own, values[0])(np.concatenate(values))

    own, known, count = features(column), np.hstack([features(each) for each in others[:_MOST_COLUMNS]]), len(X[0])
    predicted = known @ np.linalg.solve(regularised_gram(known[:count]), known[:count].T @ own[:count])
    axis = leading_axis(predicted[:count])
    context, score = predicted @ axis, own @ axis
    bands = np.searchsorted(np.quantile(context, np.arange(1, _BANDS) / _BANDS), context)
    sides = zip(np.split(bands, [count]), np.split(score / (score[:count].std() or 1), [count]), strict=True)
    return tuple(np.array([s[b == band].mean() if band in b else np.nan for band in range(_BANDS)]) for b, s in sides)
