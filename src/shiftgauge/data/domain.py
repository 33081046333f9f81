"""What the intake hands on. A target is a ``Domain``, which has no place for labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.encode.schema import Schema


@dataclass(frozen=True)
class Given:
    """How a domain's rows came: in what ``container``, whether as text, and which columns the user set apart.

    Attributes:
        partitions: as in ``Table``.
        dayfirst: how its file writes dates, which a few of its rows may leave open.
    """

    container: str
    as_text: bool
    apart: tuple[str, ...]
    partitions: tuple[str, ...] = ()
    dayfirst: bool | None = None


@dataclass(frozen=True, eq=False)
class Domain:
    """Rows of one population, in the order given.

    Attributes:
        X: float32 features, dense with NaN for missing values, or CSR. Nothing is scaled or imputed.
        raw: the same rows as the user gave them, under the first source's column names.
        units: rows that are not independent (one group, or copies) share a number, across domains too.
        predictions: class codes or numbers from a prediction column, if one was named.
        scores: the score columns, if any were named: the only one, or one for each class in order.
        weights: how much each row counts in a metric, if a column says so.
        order: each row's time, or else its position, for a target whose labels may have been chosen by that.
    """

    name: str
    given: Given
    X: Matrix
    raw: Any
    units: Array
    predictions: Array | None
    scores: Array | None
    weights: Array | None
    order: Array | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.units)

    def take(self, rows: Array) -> Self:
        """The domain cut down to the rows at these positions."""
        parts = {f.name: getattr(self, f.name) for f in fields(self)[2:]}
        taken = {name: getattr(part, "iloc", part)[rows] for name, part in parts.items() if part is not None}
        return replace(self, **taken)


@dataclass(frozen=True, eq=False)
class LabelledDomain(Domain):
    """A domain with labels ``y``: positions in ``Schema.classes``, or floats for regression."""

    y: Array


class ColumnOutputs(NamedTuple):
    """What one model's columns hold, with an entry for each domain, or none if it has no such column."""

    predictions: list[Array]
    scores: list[Array]
    score_columns: tuple[str, ...]

    def of_domain(self, number: int) -> dict[str, Any]:
        """The fields of a ``Domain``."""
        own = {"predictions": self.predictions, "scores": self.scores}
        return {name: each[number] if each else None for name, each in own.items()}


@dataclass(frozen=True, eq=False)
class Study:
    """Every domain of one call, typed and encoded together.

    Attributes:
        score_columns, prediction_column: name those of ``Domain.scores`` and ``Domain.predictions``.
        target_ids: the target's identifiers as they are written, if a column was named for that.
        unread_labels: whether the target came with a label column.
        by: the column that the user wants figures by, on the pooled source and on the target.
        unread: what became of each column that the target lacks or has as words, and that is taken as empty there.
        compared: the columns of each model in a comparison.
    """

    schema: Schema
    sources: tuple[LabelledDomain, ...]
    target: Domain
    labelled_target: LabelledDomain | None = None
    score_columns: tuple[str, ...] = ()
    target_ids: pd.Series | None = None
    unread_labels: bool = False
    by: tuple[pd.Series, pd.Series] | None = None
    prediction_column: str | None = None
    unread: Mapping[str, str] = field(default_factory=dict)
    compared: Sequence[ColumnOutputs] = ()


def pool(sources: Sequence[LabelledDomain]) -> LabelledDomain:
    """Several domains as one, in the order given."""
    if len(sources) == 1:
        return sources[0]
    parts = {f.name: _stack([getattr(source, f.name) for source in sources]) for f in fields(LabelledDomain)[2:]}
    if parts["raw"] is None:  # Images of different sizes have only their features in common.
        parts["raw"] = parts["X"]
    return LabelledDomain(" + ".join(source.name for source in sources), sources[0].given, **parts)


def joined(first: Domain, second: Domain) -> Domain:
    """The features and units of one domain's rows and then another's, each of which counts once."""
    X, units = (_stack([getattr(each, name) for each in (first, second)]) for name in ("X", "units"))
    return Domain(first.name, first.given, X, None, units, None, None, None)


def _stack(parts: list[Any]) -> Any:
    if any(part is None for part in parts) or len({part.shape[1:] for part in parts}) > 1:
        return None
    if isinstance(parts[0], pd.DataFrame):
        return pd.concat(parts)
    return sparse.vstack(parts, format="csr") if any(map(sparse.issparse, parts)) else np.concatenate(parts)


def weights_of(rows: Domain) -> Array:
    """How much each row counts."""
    return np.ones(len(rows)) if rows.weights is None else rows.weights.astype(float)
