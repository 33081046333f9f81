"""The one way in: every command reads its data through ``read_study``, or its sources through ``read_sources``."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError, require_choice
from shiftgauge.core.notes import warn
from shiftgauge.core.task import AUTO, CLASSIFICATION, REGRESSION
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, Given, LabelledDomain, Study
from shiftgauge.data.encode.arrays import array_features, array_schema, full_width
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.encode.tabular import Encoded, encode_tables
from shiftgauge.data.encode.units import find_units
from shiftgauge.data.encode.unread import with_unread_as_empty
from shiftgauge.data.parse.kinds import Part
from shiftgauge.data.parse.labels.classes import class_codes, warn_of_odd_classes
from shiftgauge.data.parse.labels.quantities import read_quantities, require_variety
from shiftgauge.data.parse.labels.score_classes import Score, asked_scores, by_class
from shiftgauge.data.parse.labels.task import NO_CLASSES, note_regression, settle_classes
from shiftgauge.data.parse.outputs import read_predictions, read_scores, read_weights
from shiftgauge.data.parse.roles import Loaded, Roles, declares_classes, load_all, load_sources
from shiftgauge.data.parse.spelling import Spelling
from shiftgauge.data.parse.timestamps import NO_TIME, Timestamps, read_timestamps
from shiftgauge.data.read.formats.objects import as_columns
from shiftgauge.data.read.limits import MIN_ROWS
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
    by: str | int | None = None,
    encoder: str | None = None,
    labelled_target: Any = None,
    device: str = "auto",
    task: str = AUTO,
    provisional: bool = False,
    ordered: bool = False,
    lenient: bool = False,
    **reading: Unpack[ReadOptions],
) -> Study:
    """Read, match, type and encode every domain of a call together. The target's labels are never read.

    Args:
        provisional: whether a model may yet change the task. Then the caller must ``announce`` it.
        ordered: whether the target needs its ``order``.
        lenient: whether the target may lack a column, or have words for its numbers, as no model is to read it.
    """
    options = checked(reading)
    asked = asked_roles(label, domain, group, prediction, drop, score, weight, id, time)
    loaded = load_all(sources, target, labelled_target, asked, options)
    roles, count = loaded.roles, loaded.sources
    unlabelled = loaded.tables[count]
    named = None if by is None else _by(loaded, by)
    loaded = with_unread_as_empty(loaded, options) if lenient else loaded
    schema, domains, columns = _domains(loaded, score, encoder, device, options, task)
    if roles.group is not None and roles.group not in unlabelled.columns:
        warn(f"{unlabelled.where} has no column {roles.group!r}, so its rows are taken as independent.")
    ids = unlabelled.columns[roles.id].rename(roles.id) if roles.id in unlabelled.columns else None
    labelled_domain = next(iter(domains[count + 1 :]), None)
    study = Study(
        schema,
        tuple(domains[:count]),
        replace(domains[count], order=_order(unlabelled, roles.time, options)) if ordered else domains[count],
        labelled_domain,
        columns,
        ids,
        loaded.unread_labels,
        named,
        roles.prediction,
        loaded.unread,
    )
    if not provisional:
        announce(study, task)
    return study


def announce(study: Study, task: str) -> None:
    """Give the notes and warnings about the labels, once the task is settled. ``task`` is what the user asked for."""
    schema = study.schema
    if schema.task == CLASSIFICATION:
        codes = {source.name: source.y for source in study.sources}
        warn_of_odd_classes(schema.classes, codes, schema.label, asked=task != AUTO)
    elif task == AUTO:
        note_regression(schema.label)


def as_regression(study: Study) -> Study:
    """A study whose classes are numbers, with those as its labels."""
    values = study.schema.classes.astype(float)
    sources = tuple(replace(source, y=values[source.y]) for source in study.sources)
    labelled_domain = study.labelled_target and replace(study.labelled_target, y=values[study.labelled_target.y])
    return replace(
        study, schema=replace(study.schema, classes=NO_CLASSES), sources=sources, labelled_target=labelled_domain
    )


def read_sources(
    sources: Any,
    value: Any,
    asked: Roles,
    score: Score,
    encoder: str | None,
    device: str,
    options: ReadOptions,
    task: str,
) -> tuple[Study, Loaded, Table | None]:
    """The sources typed by themselves, so that no log can change how another is read.

    A few of their own rows stand for the target, and the task is provisional. The rest is as ``load_sources`` gives it.
    """
    loaded, rest = load_sources(sources, value, asked, options)
    schema, domains, columns = _domains(loaded, score, encoder, device, options, task)
    study = Study(schema, tuple(domains), domains[0].take(np.arange(min(len(domains[0]), MIN_ROWS))))
    return study, replace(loaded, roles=replace(loaded.roles, scores=columns)), rest


def asked_roles(
    label: Any, domain: Any, group: Any, prediction: Any, drop: Any, score: Score, weight: Any, id: Any, time: Any
) -> Roles:
    """The roles as the user named them."""
    drops = (drop,) if isinstance(drop, str | int) else () if drop is None else tuple(drop)
    return Roles(label, domain, group, prediction, drops, asked_scores(score)[1], weight, id, time)


def _domains(
    loaded: Loaded,
    score: Score,
    encoder: str | None,
    device: str,
    options: ReadOptions,
    task: str,
) -> tuple[Schema, list[Any], tuple[str, ...]]:
    """The schema, each table as a domain, and the score columns in the classes' order."""
    require_choice("task", task, (AUTO, CLASSIFICATION, REGRESSION))
    roles, tables, header = loaded.roles, loaded.tables, loaded.header
    labelled = [table for table in tables if table.labels is not None]
    assessed = [(table, _spelling(table, options)) for table in tables]
    prediction_tables = [
        read_predictions(t, roles.prediction, header, loaded.placeholder_classes)
        for t, _ in assessed
        if roles.prediction is not None
    ]
    classes = settle_classes(
        task, labelled, prediction_tables, roles.label, declared=declares_classes(roles.label, options)
    )
    if roles.scores and not len(classes):
        raise InputError("--score is for classes, and the label is a number. Name the predictions with --prediction.")
    scores = [read_scores(t, roles.scores, header, spelling) for t, spelling in assessed if roles.scores]
    order = list(range(len(roles.scores)))
    score_classes = asked_scores(score)[0]
    if score_classes or len(order) > 1:
        classes, order = by_class(scores[0], roles.scores, score_classes, classes, tables[0])
        scores = [values[:, order] for values in scores]
    labels = [None if table.labels is None else _labels(classes, table, options) for table in tables]
    if not len(classes):
        require_variety(np.concatenate([y for y in labels[: loaded.sources] if y is not None]), tables[0].where)
    weights = [read_weights(t, roles.weight, header, spelling) for t, spelling in assessed if roles.weight is not None]
    for table, own in zip(tables, weights, strict=False):
        if not own.any():
            raise InputError(f"{table.where}: every weight in the column {roles.weight!r} is 0, so no row counts.")
    predictions = [_labels(classes, table, options, "prediction") for table in prediction_tables]

    if tables[0].array is None:
        encoded = encode_tables(loaded, classes, encoder, device, options)
    else:
        encoded = _encode_arrays(loaded, classes, options)
    units = find_units(encoded.signatures, [table.columns.get(roles.group) for table in tables])

    domains: list[Any] = []
    for i, table in enumerate(tables):
        beside = (each[i] if i < len(each) else None for each in (predictions, scores, weights))
        given = Given(
            table.container, table.untyped, (*roles.apart, *roles.drop), table.partitions, encoded.dayfirst[i]
        )
        rows = Domain(loaded.names[i], given, encoded.X[i], encoded.raw[i], units[i], *beside)
        y = labels[i]
        domains.append(rows if y is None else LabelledDomain(**vars(rows), y=y))
    return encoded.schema, domains, tuple(roles.scores[i] for i in order)


def _by(loaded: Loaded, wanted: str | int) -> tuple[pd.Series, pd.Series]:
    """The ``--by`` column on the pooled sources and on the target. A source that lacks it has missing values there."""
    *sources, target = map(as_columns, loaded.tables[: loaded.sources + 1])
    wanted = re.sub(r"^\[(\d+)\]$", r"\1", str(wanted))  # As a rule writes an array's feature.
    name = Table("", dict.fromkeys(loaded.header, pd.Series())).find(wanted) or target.require(wanted, "--by")
    if name == loaded.roles.label:
        raise InputError("--by names the label, which the target does not have. The result's classes give each recall.")
    cells = target.columns[target.require(name, "--by")].rename(name)
    return pd.concat([each.columns.get(name, pd.Series(index=range(len(each)))) for each in sources]), cells


def _order(table: Table, time: str | None, options: ReadOptions) -> Array:
    """Each row's rank in time. If there is no time to be read, its position."""
    times = timestamps_in(table, time, options).values
    return np.unique(times, return_inverse=True)[1] if np.any(times != NO_TIME) else np.arange(len(table))


def timestamps_in(table: Table, time: str | None, options: ReadOptions, zone: str | None = None) -> Timestamps:
    """Those of a table that does not need any, and so has ``NO_TIME`` if they cannot be read."""
    if time in table.columns:
        with suppress(InputError):
            spelling = Spelling(
                lambda: [table], options.get("decimal"), options.get("dayfirst"), options.get("time_format")
            )
            return read_timestamps(Part(table, time, spelling), zone, settled=False)
    return Timestamps(np.full(len(table), NO_TIME), None)


def _spelling(table: Table, options: ReadOptions) -> Spelling:
    return Spelling(lambda: [table], options.get("decimal"), None)


def _labels(classes: Array, table: Table, options: ReadOptions, what: str = "label") -> Array:
    assert table.labels is not None
    if not len(classes):
        return read_quantities(table, table.labels, options.get("decimal"), what)
    codes = class_codes(classes, table.labels)
    if codes.min() < 0:
        raise InputError(
            f"{table.where}, {table.place(int(codes.argmin()))}: {table.labels.iloc[codes.argmin()]!r} could be more "
            "than one class. Write it exactly as the source does."
        )
    return codes


def _encode_arrays(loaded: Loaded, classes: Array, options: ReadOptions) -> Encoded:
    if (options.get("types") or {}).keys() - {loaded.roles.label or "y"}:
        raise InputError("--type applies to tables, and these are arrays. Leave it out, or pass DataFrames.")
    schema = array_schema(loaded.tables, classes, loaded.roles.label)
    X = [array_features(schema, table) for table in loaded.tables]
    raw = [full_width(schema, table) for table in loaded.tables]
    return Encoded(schema, X, raw, X, [None] * len(X))
