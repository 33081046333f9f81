"""Which columns moved between the domains, and how much the model leans on each."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from shiftgauge.core.errors import InputError
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.domain import Domain
from shiftgauge.data.encode.features import column_values
from shiftgauge.data.encode.schema import Column, Schema
from shiftgauge.diagnosis.scored import ScoredRows
from shiftgauge.stats import two_sample as tests
from shiftgauge.tasks.registry import task_of

MOST_LISTED = 20
_MOST_ROWS, _MOST_CELLS, _MOST_TESTED = 5000, 4_000_000, 2000
_SHOWN, _ROWS_SWAPPED, _ROWS_EMBEDDED = 12, 300, 50


@dataclass(frozen=True)
class MovedColumn:
    """One column that moved.

    Attributes:
        source, target: its typical value in each domain, in words.
        reliance: the share of target predictions that change when it takes source rows' values, if measured.
    """

    name: str
    effect: float
    source: str
    target: str
    reliance: float | None


@dataclass(frozen=True)
class Movement:
    """The columns that moved most, and how many moved, were tested, and exist."""

    columns: tuple[MovedColumn, ...]
    moved: int
    tested: int
    total: int


def moved_columns(scored: ScoredRows) -> dict[str, float]:
    """By name, how far the columns that moved most did so."""
    found = _tested(scored, generator(scored.seed, "moved columns"))[0]
    return {column.name: effect for column, effect in found[:MOST_LISTED]}


def _most_rows(schema: Schema) -> int:
    return _MOST_ROWS if schema.form == "sparse" else int(np.clip(_MOST_CELLS // schema.width, 200, _MOST_ROWS))


def _tested(scored: ScoredRows, rng: np.random.Generator) -> tuple[list[tuple[Column, float]], int, int]:
    """On a bounded sample of independent rows: the columns that moved, and how many were tested and exist."""
    schema, limit = scored.schema, _most_rows(scored.schema)
    independent = tests.one_row_per_unit(scored.source.units, scored.target.units, rng)
    source, target = scored.source.X[independent[0][:limit]], scored.target.X[independent[1][:limit]]
    columns, total = _columns(schema, source, target)
    if not (source.shape[0] and target.shape[0]):
        return [], 0, total
    if sparse.issparse(source):
        source, target = source.tocsc(), target.tocsc()
    differences = [tests.difference(c.kind, column_values(c, source), column_values(c, target)) for c in columns]
    return [(columns[i], differences[i].effect) for i in tests.moved(differences)], len(columns), total


def find_moved(scored: ScoredRows) -> Movement:
    """Describe the columns that moved most."""
    rng = generator(scored.seed, "moved columns")
    limit = _most_rows(scored.schema)
    found, tested, total = _tested(scored, rng)
    # Descriptions are of all rows alike, copies included, as the user would compute them.
    samples = [d.X[sample(len(d), limit, rng)] for d in (scored.source, scored.target)]
    shown = [column for column, _ in found[:_SHOWN]]
    reliances = _reliances(scored, shown, rng) if scored.predict and total > 1 else [None] * len(shown)
    described = [
        MovedColumn(c.name, effect, *typical(c, column_values(c, samples[0]), column_values(c, samples[1])), reliance)
        for (c, effect), reliance in zip(found, reliances, strict=False)
    ]
    return Movement(tuple(described), len(found), tested, total)


def sample(rows: int, most: int, rng: np.random.Generator) -> Array:
    """Up to ``most`` positions, at random."""
    return rng.choice(rows, min(rows, most), replace=False)


def most_varied(source: Matrix, target: Matrix, most: int) -> Array:
    """The features that are most often not zero, in order. Pooled, so that the choice biases no test."""
    used = sum(np.asarray((X != 0).sum(axis=0)).ravel() for X in (source, target))
    return np.sort(np.argsort(-used, kind="stable")[:most])


def _columns(schema: Schema, source: Matrix, target: Matrix) -> tuple[list[Column], int]:
    """The columns to test, and how many there are. An array's features are columns; an image is one."""
    if schema.form == "table" or schema.image_shape is not None:
        return list(schema.columns), len(schema.columns)
    origins = {column.span.start: column.origin for column in schema.columns}
    features = most_varied(source, target, _MOST_TESTED).tolist()
    names: Any = schema.kept or range(schema.width)
    if schema.window_shape:
        names = [list(place) for place in np.ndindex(schema.window_shape)]
    return [Column(str(names[j]), "number", slice(j, j + 1), origin=origins.get(j, 0)) for j in features], len(names)


def typical(column: Column, source: Array, target: Array) -> tuple[str, str]:
    """Each domain's typical value, in words."""
    if source.ndim > 1:
        what = column.plural
        return what, what
    if column.kind == "category":
        codes = (np.nan_to_num(x, nan=len(column.levels) - 1).astype(int) for x in (source, target))
        before, after = (np.bincount(x, minlength=len(column.levels)) / len(x) for x in codes)
        level = int(np.abs(after - before).round(6).argmax())
        return f"{before[level]:.0%} {column.levels[level]}", f"{after[level]:.0%} {column.levels[level]}"
    for statistic in ("median", "mean"):  # The median of a column that is mostly zeros shows nothing.
        first, second = (_summary(column, values, statistic) for values in (source, target))
        if first != second:
            break
    return first, second


def _summary(column: Column, values: Array, statistic: str) -> str:
    known = values[~np.isnan(values)]
    if not len(known):
        return "all missing"
    centre = float(getattr(np, statistic)(known))
    if column.kind == "date":
        text = str(np.datetime64(int(centre // 1), "D"))
    else:
        text = f"{centre:,.0f}" if 1e4 <= abs(centre) < 1e15 else f"{centre:.4g}"
    missing = 1 - len(known) / len(values)
    return f"{statistic} {text}" + (f", {missing:.0%} missing" if missing > 0.005 else "")


def _reliances(scored: ScoredRows, columns: list[Column], rng: np.random.Generator) -> list[float | None]:
    """Values come from the source: shuffling within the target would miss a column that is constant there."""
    assert scored.predict is not None
    slow = scored.reads_raw and any(column.encoder for column in scored.schema.columns)
    rows = scored.target.take(sample(len(scored.target), _ROWS_EMBEDDED if slow else _ROWS_SWAPPED, rng))
    donors = scored.source.take(rng.integers(len(scored.source), size=len(rows)))
    predict = scored.predict
    before = scored.predict(rows) if columns else None

    slight = task_of(scored.schema).slight_loss(scored.source.y)

    def reliance(column: Column) -> float:
        try:
            return float(np.mean(np.abs(predict(swapped(rows, donors, column, scored.reads_raw)) - before) > slight))
        except InputError:  # It cannot even take the altered rows.
            return 1.0

    return [reliance(column) for column in columns]


def swapped(rows: Domain, donors: Domain, column: Column, reads_raw: bool) -> Domain:
    """The rows with one column taken from as many other rows."""
    if not reads_raw:
        return replace(rows, X=_spliced(rows.X, donors.X, column.span))
    if not isinstance(rows.raw, pd.DataFrame):
        # Features are named by their place in the array, where some may have been left out.
        span = slice(int(column.name), int(column.name) + 1) if column.name.isdigit() else column.span
        own, given = (each.raw.reshape(len(rows), -1) for each in (rows, donors))
        return replace(rows, raw=_spliced(own, given, span).reshape(rows.raw.shape))
    raw = rows.raw.copy()
    position = [str(name) for name in rows.raw.columns].index(column.name)
    raw.isetitem(position, donors.raw.iloc[:, position].array)
    return replace(rows, raw=raw)


def _spliced(own: Matrix, given: Matrix, span: slice) -> Matrix:
    if sparse.issparse(own):
        parts = [own[:, : span.start], sparse.csr_matrix(given)[:, span], own[:, span.stop :]]
        return sparse.hstack(parts, format="csr")
    taken = given[:, span].toarray() if sparse.issparse(given) else given[:, span]
    return np.concatenate([own[:, : span.start], taken, own[:, span.stop :]], axis=1)
