"""The cells of a ``--by`` column, in the few bytes a row that a state keeps of them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shiftgauge.belief.reference import Reference
from shiftgauge.core.types import Array
from shiftgauge.data.encode.features import column_values, write_features
from shiftgauge.data.encode.schema import Column
from shiftgauge.data.notation.words import spelling_key, tidy
from shiftgauge.data.parse.cells import Cells, category_key, holds_numbers
from shiftgauge.data.parse.kinds import Part
from shiftgauge.data.parse.literals import literals_in
from shiftgauge.data.read.table import match_names
from shiftgauge.diagnosis.segments.by import MOST_VALUES
from shiftgauge.monitoring.window import ByCells
from shiftgauge.storage.monitor.configuration import Configuration

# Beyond so many texts in one column, the rest are one group.
_MOST_TEXTS, _OTHER = 1000, "(other)"


def feature_named(reference: Reference, name: str) -> Column | None:
    """The feature that a ``--by`` column is, if it is a number, a date or a category."""
    columns = {column.name: column for column in reference.columns}
    return columns.get(match_names([name], columns).get(name) or "")


def alone(column: Column) -> Column:
    """The column as the only one of some features."""
    return replace(column, span=slice(0, column.span.stop - column.span.start))


def read_by_cells(part: Part, name: str, feature: Column | None, config: Configuration) -> ByCells:
    """New texts are added to the configuration, which also records whether a column that is no feature has numbers."""
    series, nothing = part.cells.series, np.zeros(len(part.table), np.int16)
    if feature is not None:
        X = np.zeros((len(series), alone(feature).span.stop), np.float32)
        write_features(alone(feature), part, X, "cpu")
        values = (column_values(alone(feature), X) - feature.origin).astype(np.float32)
        return ByCells(values, nothing if holds_numbers(series) else _literals(part.cells, name, feature, config))
    if name not in config.by_numbers and series.count():
        config.by_numbers[name] = _is_measured(part)
    if config.by_numbers.get(name):
        return ByCells(part.numbers.values.astype(np.float32), nothing)
    if (
        series.dtype.kind == "f" and series.dropna().between(-1e15, 1e15).all() and not (series.dropna() % 1).any()
    ):  # Whole codes, of which some are missing.
        series = series.astype("Int64")
    literals = literals_in(series)
    cells = Cells(series, literals)
    texts = dict(zip(reversed(cells.keys), reversed(cells.texts), strict=True))
    known = {category_key(text, literals): place for text, place in config.texts_of(name).items()}
    for key in (key for key in dict.fromkeys(cells.keys) if key and key not in known):
        text = tidy(texts[key]) if len(known) < _MOST_TEXTS else _OTHER
        known[key] = config.texts_of(name).get(text) or config.add_text(name, text)
    return ByCells(
        np.full(len(series), np.nan, np.float32), cells.spread([known.get(k, 0) for k in cells.keys], np.int16)
    )


def _is_measured(part: Part) -> bool:
    """Whether it has numbers with fractions, or too many whole ones to be categories."""
    if part.cells.series.dtype.kind == "M" or part.numbers.words or literals_in(part.cells.series):
        return False
    values = pd.Series(part.numbers.values).dropna()
    return bool((values % 1).any() or values.nunique() > MOST_VALUES)


def _literals(cells: Cells, name: str, feature: Column, config: Configuration) -> Array:
    """The features are typed by the source, which may lack a version such as 1.10."""
    known = {*feature.literals, *map(spelling_key, [*feature.levels[:-2], *config.texts_of(name)])}
    new = set(literals_in(cells.series)) - known
    for text in {key: tidy(text) for text in cells.texts if (key := spelling_key(text)) in new}.values():
        config.add_text(name, text)
    places = {spelling_key(text): place for text, place in config.texts_of(name).items()}
    return cells.spread([places.get(spelling_key(text), 0) for text in cells.texts], np.int16)
