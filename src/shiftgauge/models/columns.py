"""What a fitted model records of its input columns, and converters that give it rows with those columns."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError, did_you_mean
from shiftgauge.core.libraries import is_a
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import listed, value_key
from shiftgauge.data.parse.cells import Cells
from shiftgauge.data.read.table import match_names
from shiftgauge.models.rows import Converter, Layout, dense, matrix, only, unchanged

# The names that the boosting libraries make up for the columns of an array.
_MADE_UP = re.compile(r"(Column_|f)?\d+")
_SAMPLE = 1000
# The evidence that a column is one of LightGBM's categoricals: it has pandas' categorical type, it holds objects, or
# the booster marks it. Against it: the booster saw a value too large to be a category's code.
_HINT_WEIGHTS = (1, 0.5, 0.25)
_IMPOSSIBLE_PENALTY = 2


@dataclass(frozen=True, eq=False)
class FittedColumns:
    """The columns that a model was fitted on, as far as it tells.

    Attributes:
        levels: for a column's name, the categories that the model saw in it.
        categorical: the names of those that must have pandas' categorical type.
        partial: whether it picks its own columns, and so may do without some.
    """

    names: list[str] | None = None
    width: int | None = None
    levels: dict[str, list[Any]] = field(default_factory=dict)
    categorical: frozenset[str] = frozenset()
    partial: bool = False


def fitted_columns(model: Any, raw: Any) -> FittedColumns:
    """The columns that a model's first step records. The ``raw`` rows show which columns LightGBM's lists are for."""
    layers = list(_layers(model))
    for layer in layers:
        if is_a(layer, "lightgbm", "Booster", "LGBMModel"):
            return _lightgbm(getattr(layer, "booster_", layer), raw)
        if is_a(layer, "xgboost", "Booster", "XGBModel"):
            return _xgboost(layer.get_booster() if hasattr(layer, "get_booster") else layer)
        if is_a(layer, "catboost", "CatBoost"):
            return FittedColumns(list(layer.feature_names_), len(layer.feature_names_))
    names, width = (
        next((found for layer in layers if (found := getattr(layer, key, None)) is not None), None)
        for key in ("feature_names_in_", "n_features_in_")
    )
    names = None if names is None else list(names)
    picks = any(hasattr(layer, "transformers_") for layer in layers)
    return FittedColumns(names, width, {k: v for layer in layers for k, v in _levels(layer, names)}, partial=picks)


def _layers(model: Any) -> Iterator[Any]:
    """A model, and each one inside it that is handed its rows untouched."""
    yield model
    inner = [step for _, step in getattr(model, "steps", ()) if step not in (None, "passthrough")]
    inner += [each.estimator for each in getattr(model, "calibrated_classifiers_", ())]
    inner += [vars(model).get(key) for key in ("best_estimator_", "estimator_")] if hasattr(model, "__dict__") else []
    inner += [model.estimator] if is_a(model, "sklearn", "FrozenEstimator") else []
    # A bagged or boosted ensemble's own ``estimator_`` is an unfitted pattern, and a selector's sees fewer columns.
    if not hasattr(model, "estimators_") and not hasattr(model, "get_support"):
        first = next((each for each in inner if each is not None), None)
        if first is not None:
            yield from _layers(first)


def _levels(step: Any, names: list[Any] | None) -> Iterator[tuple[str, list[Any]]]:
    """The categories of scikit-learn's encoders, where nothing but an imputer comes before them."""
    names = list(getattr(step, "feature_names_in_", names or []))
    for _, part, _ in getattr(step, "transformers_", ()):
        yield from _levels(part, None)
    parts = [part for _, part in getattr(step, "steps", [(None, step)]) if not is_a(part, "sklearn", "SimpleImputer")]
    if parts and len(getattr(parts[0], "categories_", ())) == len(names) > 0:
        yield from zip(names, (levels.tolist() for levels in parts[0].categories_), strict=True)


def _lightgbm(booster: Any, raw: Any) -> FittedColumns:
    """A LightGBM booster's columns. It lists each pandas categorical's categories in order, but not their columns.

    Its categorical features are no sure guide: they lack ordered categories, and include columns of whole numbers.
    """
    names, lists = booster.feature_name(), booster.pandas_categorical or []
    if not lists or not isinstance(raw, pd.DataFrame):
        return FittedColumns(names, len(names))
    marked = booster.params.get("categorical_column") or booster.params.get("categorical_feature") or []
    ranges = booster.dump_model(num_iteration=1)["feature_infos"]
    own = own_names(FittedColumns(names), raw)
    sample = raw.iloc[:: len(raw) // _SAMPLE + 1]
    keys = [set(map(value_key, levels)) for levels in lists]
    fit = np.zeros((len(lists), len(names)))
    for place, name in enumerate(names):
        column = sample[own[name]] if name in own else pd.Series()
        values = set(Cells(column).value_counts)
        highest = ranges.get(name, {}).get("max_value", 0)
        hints = (isinstance(column.dtype, pd.CategoricalDtype), column.dtype.kind == "O", place in marked)
        prior = sum(weight for weight, holds in zip(_HINT_WEIGHTS, hints, strict=True) if holds)
        # The model saw a categorical's codes, which stay under the number of its categories.
        for row, categories in enumerate(keys):
            jaccard = len(values & categories) / len(values | categories | {""})
            penalty = _IMPOSSIBLE_PENALTY if highest >= len(categories) else 0
            fit[row, place] = prior + jaccard - penalty
    levels = {names[place]: each for place, each in zip(_best_in_order(fit), lists, strict=True)}
    return FittedColumns(names, len(names), levels, frozenset(levels))


def _best_in_order(fit: Array) -> list[int]:
    """A column of ``fit`` for each of its rows, in rising order, with the greatest sum."""
    best = [fit[0]]
    for row in fit[1:]:
        best.append(row + np.append(-np.inf, np.maximum.accumulate(best[-1])[:-1]))
    places = [fit.shape[1]]
    for sums in reversed(best):
        places.insert(0, int(sums[: places[0]].argmax()))
    return places[:-1]


def _xgboost(booster: Any) -> FittedColumns:
    names, kinds = booster.feature_names, booster.feature_types
    marked = frozenset(name for name, kind in zip(names or (), kinds or (), strict=False) if kind == "c")
    kept = booster.get_categories(export_to_arrow=True) if marked and hasattr(booster, "get_categories") else None
    levels = {name: each.to_pylist() for name, each in (kept and kept.to_arrow()) or () if each is not None}
    return FittedColumns(names, booster.num_features(), levels, marked)


def forms(fitted: FittedColumns, layout: Layout) -> list[Converter]:
    """The forms in which to offer rows to a model that remembers its columns, or at least their number."""
    raw, names = layout.source.raw, fitted.names
    if names is None or layout.of_kind("image") or not isinstance(raw, pd.DataFrame):
        named = [partial(pd.DataFrame, columns=names)] if names and not all(map(_MADE_UP.fullmatch, names)) else []
        return _by_position(fitted, layout, [*named, matrix, layout.as_given, unchanged, dense])
    own = own_names(fitted, raw)
    if not own and all(map(_MADE_UP.fullmatch, names)):
        return _by_position(fitted, layout, [matrix, unchanged])
    if not own and all(isinstance(name, int) for name in raw.columns):
        return _by_position(fitted, layout, [lambda rows: rows.set_axis(names, axis=1)])
    if (missing := [name for name in names if name not in own]) and not (own and fitted.partial):
        spare = [name for name in raw.columns if name not in own.values()]
        raise InputError(
            f"The model was fitted on {listed(missing)}, which the source and the target do not both have."
            f"{did_you_mean(missing[0], spare)} Add or rename those columns."
        )

    def chosen(rows: pd.DataFrame) -> pd.DataFrame:
        return only(tuple(own.values()), rows).set_axis(list(own), axis=1)

    if layout.source.given.container == "polars":
        return [lambda rows: layout.as_given(chosen(rows)), chosen]
    return [chosen]


def own_names(fitted: FittedColumns, raw: pd.DataFrame) -> dict[str, Hashable]:
    """The rows' name for each of the model's columns that they have, in the model's order."""
    names = fitted.names or []
    written = {str(name): name for name in raw.columns}
    found = match_names(names, written)
    return {name: written[found[name]] for name in names if name in found}


def _by_position(fitted: FittedColumns, layout: Layout, containers: list[Converter]) -> list[Converter]:
    def form(choice: Converter, container: Converter) -> Converter:
        return lambda rows: container(choice(rows))

    choices = layout.choices()
    if isinstance(layout.source.raw, pd.DataFrame) and not layout.of_kind("image"):
        first = layout.source.raw.iloc[:1]
        choices = [choice for choice in choices if matrix(choice(first)).size == fitted.width] or choices
    return [form(choice, container) for choice in choices for container in containers]
