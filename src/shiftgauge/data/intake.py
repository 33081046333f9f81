"""The one way in: every command reads its data through ``read_study``, or its sources through ``read_sources``."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError, require_choice
from shiftgauge.core.notes import warn
from shiftgauge.core.task import AUTO, CLASSIFICATION, REGRESSION
from shiftgauge.core.types import Array
from shiftgauge.data.domain import ColumnOutputs, Domain, Given, LabelledDomain, Study
from shiftgauge.data.encode.arrays import array_features, array_schema, full_width
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.encode.tabular import Encoded, encode_tables
from shiftgauge.data.encode.units import find_units
from shiftgauge.data.encode.unread import with_unread_as_empty
from shiftgauge.data.encoders.frozen import GivenEncoder
from shiftgauge.data.model_columns import ModelColumns, WrittenOutputs, encoded_labels, spelling_of
from shiftgauge.data.parse.kinds import Part
from shiftgauge.data.parse.labels.classes import class_codes, warn_of_odd_classes
from shiftgauge.data.parse.labels.quantities import require_variety
from shiftgauge.data.parse.labels.score_classes import Score, asked_scores
from shiftgauge.data.parse.labels.task import NO_CLASSES, note_regression, settle_classes
from shiftgauge.data.parse.outputs import read_weights
from shiftgauge.data.parse.roles import Loaded, Roles, declares_classes, load_all, load_sources, load_target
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
    encoder: GivenEncoder = None,
    labelled_target: Any = None,
    device: str = "auto",
    task: str = AUTO,
    provisional: bool = False,
    ordered: bool = False,
    lenient: bool = False,
    compared: Sequence[ModelColumns] = (),
    **reading: Unpack[ReadOptions],
) -> Study:
    """Read, match, type and encode every domain of a call together. The target's labels are never read.

    Args:
        provisional: whether a model may yet change the task. Then the caller must ``announce`` it.
        ordered: whether the target needs its ``order``.
        lenient: whether the target may lack a column, or have words for its numbers, as no model is to read it.
        compared: in place of ``prediction`` and ``score``, the columns of several models.
    """
    options = checked(reading)
    asked = asked_roles(label, domain, group, prediction, drop, score, weight, id, time)
    asked = replace(asked, compared=tuple(name for each in compared for name in each.names))
    loaded = load_all(sources, target, labelled_target, asked, options, has_encoder=_names_encoder(encoder))
    roles, count = loaded.roles, loaded.sources
    unlabelled = loaded.tables[count]
    named = None if by is None else _by(loaded, by)
    loaded = with_unread_as_empty(loaded, options) if lenient else loaded
    models = [ModelColumns(prediction, score), *compared]
    schema, domains, (own, *others) = _domains(loaded, models, encoder, device, options, task)
    if roles.group is not None and roles.group not in unlabelled.columns:
        warn(f"{unlabelled.where} has no column {roles.group!r}, so its rows are taken as independent.")
    ids = unlabelled.columns[roles.id].rename(roles.id) if roles.id in unlabelled.columns else None
    labelled_domain = next(iter(domains[count + 1 :]), None)
    study = Study(
        schema,
        tuple(domains[:count]),
        replace(domains[count], order=_order(unlabelled, roles.time, options)) if ordered else domains[count],
        labelled_domain,
        own.score_columns,
        ids,
        loaded.unread_labels,
        named,
        roles.prediction,
        loaded.unread,
        others,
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


def among_classes(study: Study, classes: Array) -> Study:
    """The study with its labels and any predicted classes as codes of ``classes``, which include its own."""
    codes = class_codes(classes, study.schema.classes)

    def recoded(rows: Any) -> Any:
        parts = {
            name: np.where(own < 0, own, codes[own])
            for name in ("y", "predictions")
            if (own := getattr(rows, name, None)) is not None
        }
        return replace(rows, **parts)

    return replace(
        study,
        schema=replace(study.schema, classes=classes),
        sources=tuple(map(recoded, study.sources)),
        target=recoded(study.target),
        labelled_target=study.labelled_target and recoded(study.labelled_target),
    )


def read_sources(
    sources: Any,
    value: Any,
    asked: Roles,
    score: Score,
    encoder: GivenEncoder,
    device: str,
    options: ReadOptions,
    task: str,
) -> tuple[Study, Loaded, Table | None]:
    """The sources typed by themselves, so that no log can change how another is read.

    A few of their own rows stand for the target, and the task is provisional. The rest is as ``load_sources`` gives it.
    """
    loaded, rest = load_sources(sources, value, asked, options, has_encoder=_names_encoder(encoder))
    schema, domains, (own,) = _domains(loaded, [ModelColumns(asked.prediction, score)], encoder, device, options, task)
    study = Study(schema, tuple(domains), domains[0].take(np.arange(min(len(domains[0]), MIN_ROWS))))
    return study, replace(loaded, roles=replace(loaded.roles, scores=own.score_columns)), rest


def read_target(target: Any, asked: Roles, options: ReadOptions) -> tuple[Study, Loaded]:
    """A target that has no source. No learner is to read it, so no text or image is embedded. It has no classes yet."""
    loaded = load_target(target, asked, options)
    (table,), roles = loaded.tables, loaded.roles
    if table.array is None:
        encoded = encode_tables(loaded, NO_CLASSES, None, "cpu", options, for_learners=False)
    else:
        encoded = _encode_arrays(loaded, NO_CLASSES, options)
    (units,) = find_units(encoded.signatures, [table.columns.get(roles.group)])
    rows = _domain(loaded, encoded, 0, units, _weights(table, loaded, options))
    rows = replace(rows, order=_order(table, roles.time, options))
    ids = table.columns[roles.id].rename(roles.id) if roles.id in table.columns else None
    return Study(encoded.schema, (), rows, target_ids=ids, unread_labels=loaded.unread_labels), loaded


def asked_roles(
    label: Any, domain: Any, group: Any, prediction: Any, drop: Any, score: Score, weight: Any, id: Any, time: Any
) -> Roles:
    """The roles as the user named them."""
    drops = (drop,) if isinstance(drop, str | int) else () if drop is None else tuple(drop)
    return Roles(label, domain, group, prediction, drops, asked_scores(score)[1], weight, id, time)


def _names_encoder(encoder: GivenEncoder) -> bool:
    return "image" in encoder if isinstance(encoder, Mapping) else encoder is not None


def _domains(
    loaded: Loaded,
    models: Sequence[ModelColumns],
    encoder: GivenEncoder,
    device: str,
    options: ReadOptions,
    task: str,
) -> tuple[Schema, list[Any], list[ColumnOutputs]]:
    """The schema, each table as a domain, and each model's outputs. The domains hold those of the first."""
    require_choice("task", task, (AUTO, CLASSIFICATION, REGRESSION))
    roles, tables = loaded.roles, loaded.tables
    labelled = [table for table in tables if table.labels is not None]
    written = [WrittenOutputs.of(each, loaded, options) for each in models]
    predicted = [table for each in written for table in each.predictions]
    classes = settle_classes(task, labelled, predicted, roles.label, declared=declares_classes(roles.label, options))
    for each in written:
        classes = each.by_class(classes, tables[0])[0]
    labels = [None if table.labels is None else encoded_labels(classes, table, options) for table in tables]
    if not len(classes):
        require_variety(np.concatenate([y for y in labels[: loaded.sources] if y is not None]), tables[0].where)
    weights = [_weights(table, loaded, options) for table in tables]
    outputs = [each.decoded(classes, tables[0], options) for each in written]

    if tables[0].array is None:
        encoded = encode_tables(loaded, classes, encoder, device, options)
    else:
        encoded = _encode_arrays(loaded, classes, options)
    units = find_units(encoded.signatures, [table.columns.get(roles.group) for table in tables])

    domains: list[Any] = []
    for i, y in enumerate(labels):
        rows = replace(_domain(loaded, encoded, i, units[i], weights[i]), **outputs[0].of_domain(i))
        domains.append(rows if y is None else LabelledDomain(**vars(rows), y=y))
    return encoded.schema, domains, outputs


def _weights(table: Table, loaded: Loaded, options: ReadOptions) -> Array | None:
    if (name := loaded.roles.weight) is None:
        return None
    weights = read_weights(table, name, loaded.header, spelling_of(table, options))
    if not weights.any():
        raise InputError(f"{table.where}: every weight in the column {name!r} is 0, so no row counts.")
    return weights


def _domain(loaded: Loaded, encoded: Encoded, i: int, units: Array, weights: Array | None) -> Domain:
    table, apart = loaded.tables[i], (*loaded.roles.apart, *loaded.roles.drop)
    given = Given(table.container, table.untyped, apart, table.partitions, encoded.dayfirst[i])
    return Domain(loaded.names[i], given, encoded.X[i], encoded.raw[i], units, None, None, weights)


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


def _encode_arrays(loaded: Loaded, classes: Array, options: ReadOptions) -> Encoded:
    if (options.get("types") or {}).keys() - {loaded.roles.label or "y"}:
        raise InputError("--type applies to tables, and these are arrays. Leave it out, or pass DataFrames.")
    schema = array_schema(loaded.tables, classes, loaded.roles.label)
    X = [array_features(schema, table) for table in loaded.tables]
    raw = [full_width(schema, table) for table in loaded.tables]
    return Encoded(schema, X, raw, X, [None] * len(X))
