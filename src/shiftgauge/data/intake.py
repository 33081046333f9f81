"""The one way in: every command reads its data through ``read_study``."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.notes import warn
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, Given, LabelledDomain, LabelledRows, Study
from shiftgauge.data.encode.arrays import array_features, array_schema, full_width
from shiftgauge.data.encode.tabular import Encoded, encode_tables
from shiftgauge.data.encode.units import find_units
from shiftgauge.data.parse.labels import class_codes, find_classes, is_unlabelled, warn_of_odd_classes
from shiftgauge.data.parse.outputs import read_numbers, read_predictions, read_weights
from shiftgauge.data.parse.roles import Loaded, Roles, load_all
from shiftgauge.data.parse.score_classes import Score, asked_scores, by_class
from shiftgauge.data.read.formats.objects import label_series
from shiftgauge.data.read.options import ReadOptions, checked
from shiftgauge.data.read.table import Table


def read_study(
    sources: Any,
    target: Any,
    *,
    label: str | int | None = None,
    domain: str | int | None = None,
    group: str | int | None = None,
    drop: Iterable[str | int] | str | None = (),
    prediction: str | int | None = None,
    score: Score = None,
    weight: str | int | None = None,
    id: str | int | None = None,
    time: str | int | None = None,
    encoder: str | None = None,
    labelled_target: Any = None,
    device: str = "auto",
    **reading: Unpack[ReadOptions],
) -> Study:
    """Read, match, type and encode every domain of a call together. The target's labels are never read."""
    options = checked(reading)
    drops = (drop,) if isinstance(drop, str | int) else () if drop is None else tuple(drop)
    chosen = labelled_target if isinstance(labelled_target, LabelledRows) else None
    score_classes, score_columns = asked_scores(score)
    asked = Roles(label, domain, group, prediction, drops, score_columns, weight, id, time)
    loaded = load_all(sources, target, None if chosen is not None else labelled_target, asked, options)
    roles, tables, count = loaded.roles, loaded.tables, loaded.sources

    labelled = [table for table in tables if table.labels is not None]
    if chosen is not None:
        positions, answers = _chosen_rows(chosen, len(tables[count]))
        labelled.append(Table("The labelled target", labels=answers))
    assessed = tables[: count + 1]
    guesses = [read_predictions(table, loaded) for table in assessed if roles.prediction is not None]
    classes = find_classes(labelled, guesses, roles.label)
    scores = [read_numbers(table, roles.scores, "--score", loaded, options) for table in assessed if roles.scores]
    order = list(range(len(roles.scores)))
    if score_classes or len(order) > 1:
        classes, order = by_class(scores[0], roles.scores, score_classes, classes, tables[0])
        scores = [values[:, order] for values in scores]
    weights = [read_weights(table, loaded, options) for table in assessed if roles.weight is not None]
    predictions = [_codes(classes, guess) for guess in guesses]

    if tables[0].array is None:
        encoded = encode_tables(loaded, classes, encoder, device, options)
    else:
        encoded = _encode_arrays(loaded, classes, options)
    if roles.group is not None and roles.group not in tables[count].columns:
        warn(f"{tables[count].where} has no column {roles.group!r}, so its rows are taken as independent.")
    units = find_units(encoded.marks, [table.columns.get(roles.group) for table in tables])

    domains: list[Any] = []
    for i, table in enumerate(tables):
        beside = (each[i] if i < len(each) else None for each in (predictions, scores, weights))
        given = Given(table.container, table.untyped, (*roles.apart, *roles.drop), table.partitions)
        rows = Domain(loaded.names[i], given, encoded.X[i], encoded.raw[i], units[i], *beside)
        domains.append(rows if table.labels is None else LabelledDomain(**vars(rows), y=_codes(classes, table)))
    if chosen is not None:
        rows = replace(domains[count].take(positions), name="labelled target")
        domains.append(LabelledDomain(**vars(rows), y=_codes(classes, labelled[-1])))
    warn_of_odd_classes(classes, {source.name: source.y for source in domains[:count]}, roles.label)
    known, columns = next(iter(domains[count + 1 :]), None), tuple(roles.scores[i] for i in order)
    ids = tables[count].columns[roles.id].rename(roles.id) if roles.id in tables[count].columns else None
    return Study(encoded.schema, tuple(domains[:count]), domains[count], known, columns, ids, loaded.unread_labels)


def _codes(classes: Array, table: Table) -> Array:
    assert table.labels is not None
    if (codes := class_codes(classes, table.labels)).min() < 0:
        raise InputError(
            f"{table.where}, {table.place(int(codes.argmin()))}: {table.labels.iloc[codes.argmin()]!r} could be more "
            "than one class. Write it exactly as the source does."
        )
    return codes


def _encode_arrays(loaded: Loaded, classes: Array, options: ReadOptions) -> Encoded:
    if options.get("types"):
        raise InputError("--type applies to tables, and these are arrays. Leave it out, or pass DataFrames.")
    schema = array_schema(loaded.tables, classes, loaded.roles.label)
    X = [array_features(schema, table) for table in loaded.tables]
    raw = [full_width(schema, table) for table in loaded.tables]
    return Encoded(schema, X, raw, X)


def _chosen_rows(chosen: LabelledRows, length: int) -> tuple[Array, pd.Series]:
    positions = np.asarray(chosen.positions)
    labels = label_series(chosen.labels, len(positions), "The labelled target")
    filled = ~is_unlabelled(labels)
    if not filled.any():
        raise InputError("No row of the labelled target has a label. Fill some in.")
    if positions.dtype.kind not in "iu" or positions.min() < 0 or positions.max() >= length:
        raise InputError(
            f"The labelled rows are not all among the target's {length:,}. Pass the target that they were chosen from."
        )
    return positions[filled], labels[filled].reset_index(drop=True)
