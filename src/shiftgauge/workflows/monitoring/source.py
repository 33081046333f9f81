"""From a source to the monitored model: reading it, fitting the reference, and checking it as ``assess`` does."""

from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.estimate import with_drop
from shiftgauge.belief.outputs import Outputs, inflation_of
from shiftgauge.belief.reference import Reference, fit_reference
from shiftgauge.belief.source import ModelOnSource
from shiftgauge.data.domain import Study, pool
from shiftgauge.data.encode.units import row_hashes
from shiftgauge.data.intake import announce, asked_roles, read_sources, timestamps_in
from shiftgauge.data.parse.hashes import mixed
from shiftgauge.data.parse.kinds import Part
from shiftgauge.data.parse.labels.costs import read_costs
from shiftgauge.data.parse.roles import Roles
from shiftgauge.data.parse.spelling import Spelling
from shiftgauge.data.read.table import Table
from shiftgauge.methods.effort import Settings
from shiftgauge.metrics.predictions import CONFIDENCE
from shiftgauge.models.user import WrappedModel
from shiftgauge.monitoring.baseline import Baseline
from shiftgauge.monitoring.window import ByCells
from shiftgauge.storage.monitor.configuration import Configuration
from shiftgauge.tasks.base import ScorerSettings
from shiftgauge.tasks.registry import task_of
from shiftgauge.workflows.assessment import given_model, measuring
from shiftgauge.workflows.assessment.outputs import outputs_of
from shiftgauge.workflows.monitoring.intake.by_cells import feature_named, read_by_cells
from shiftgauge.workflows.monitoring.intake.routing import version_names
from shiftgauge.workflows.monitoring.monitor import Monitor
from shiftgauge.workflows.monitoring.options import Options

_ROLES = "label", "domain", "group", "prediction", "drop", "score", "weight", "id", "time"


class Source(NamedTuple):
    """A source as it was read. Its domains' ``order`` holds their timestamps.

    Attributes:
        tables: each domain's cells.
        zone: that of its times.
        versions: those in its version column, if it has one.
        rest: with a domain column, the rows that are the log.
    """

    study: Study
    roles: Roles
    tables: list[Table]
    zone: str | None
    versions: list[str]
    rest: Any


def read_source(source: Any, target: Any, options: Options, device: str) -> Source:
    """It need not have the columns of the identifier, the time or the version."""
    given = options.fixed
    asked = replace(asked_roles(*map(given.get, _ROLES)), version=given["version"])
    study, loaded, rest = read_sources(
        source,
        target,
        asked,
        given["score"],
        options.encoders or given["encoder"],
        device,
        options.reading,
        options.task,
    )
    roles, tables = loaded.roles, loaded.tables
    times = [timestamps_in(each, roles.time, options.reading, options.timezone) for each in tables]
    sources = tuple(replace(each, order=own.values) for each, own in zip(study.sources, times, strict=True))
    names = [
        name
        for t in tables
        if roles.version in t.columns
        for name in pd.unique(version_names(t.columns[roles.version]))
    ]
    late = {name: getattr(asked, name) for name in ("id", "time", "version") if getattr(roles, name) is None}
    zone, versions = options.timezone or times[0].zone, list(filter(None, dict.fromkeys(names)))
    return Source(replace(study, sources=sources), replace(roles, **late), tables, zone, versions, rest)


def start(source: Source, options: Options, settings: Settings) -> tuple[Monitor, ScorerSettings]:
    """Fit the reference, and measure the model on the source."""
    given, roles, task = source.study, source.roles, options.task
    study, model = given_model.consulted(given, options.model, options.transform, task)
    announce(study, task)
    options.check_task(task_of(study.schema))
    # Later runs read the source for the task that is settled here, and without the classes that only the model knows.
    mark = source_mark(given if given.schema.task == study.schema.task else study)
    reference = fit_reference(study.schema, study.sources, settings)
    classes = study.schema.classes
    costs = None if options.cost is None else read_costs(options.cost, classes, options.reading)
    positive = reference.task.positive_class(options.positive, options.threshold, study.schema, reference.whole, model)
    few = np.arange(len(study.target))
    comparison = Comparison(reference, study.target, study.target, few, (few + 0.5) / len(few))
    outputs = outputs_of(comparison, model, roles.prediction, roles.scores, positive, options.threshold)
    measures = measuring.choose_metrics(reference, outputs, options.metric, positive, costs)
    scorer = measures.scorer.only(*measures.allowed)
    config = Configuration(
        asked=options.settled(),
        roles=roles,
        reading={name: value for name, value in options.reading.items() if name != "types"},
        every=str(options.every),
        predicted_by="columns" if roles.outputs else outputs.learner or ("model" if outputs.fixed else "copies"),
        temperature=reference.ensemble.members[outputs.learner].temperature if outputs.learner else 1.0,
        threshold=outputs.threshold,
        metrics=measures.allowed,
        own_metrics={each.name: each.is_loss for each in scorer.metrics if each.custom},
        costs=None if costs is None else costs.tolist(),
        objections=list(model.objections) if isinstance(model, WrappedModel) else [],
        model_name=outputs.name,
        source_name=reference.source.name,
        source_rows=len(reference.whole),
        source_mark=mark,
        metric=measures.main.name,
        guards=[asdict(each) for each in measures.guards if measures.named],
        zone=options.timezone,
        confidence=outputs.scored == CONFIDENCE,
        source_versions=source.versions,
    )
    # Copies of a learner score the log, so it is they that are measured.
    measured = outputs.measured_rows, outputs.measured if outputs.fixed else outputs.on_source
    means = reference.task.known_means(study.schema, options.shares, options.fixed["target_mean"])
    assert options.every is not None
    by, calendar = _by_cells(source, reference, options, config), (options.every, source.zone)
    baseline = Baseline.of(reference, scorer, outputs.on_source, measured, means, calendar, by, one_model=outputs.fixed)
    _check(baseline.model, reference, outputs, config)
    respond = outputs.respond
    monitored = Monitor(config, baseline, options, outputs.by_fold or (respond and (lambda rows, _: respond(rows))))
    return monitored, measures.settings


def _check(model: ModelOnSource, reference: Reference, outputs: Outputs, config: Configuration) -> None:
    """Whether the model knows more than a constant, and whether it seems to have seen the source."""
    if not outputs.decides or outputs.measured_rows.weights is not None:
        return
    on_source = {each.name: model.scores.interval(each) for each in model.scorer.metrics}
    metrics = {each.name: with_drop(each, on_source[each.name], on_source[each.name]) for each in model.scorer.metrics}
    reference.task.warn_of_no_skill(outputs.measured_rows, metrics, bool(config.guards))
    config.inflation, config.memorised = inflation_of(reference, outputs)


def _by_cells(source: Source, reference: Reference, options: Options, config: Configuration) -> dict[str, ByCells]:
    """The source's cells in each --by column that it has, and that is no feature."""
    found = {}
    for name in (each for each in options.by or () if feature_named(reference, each) is None):
        columns = [table.find(name, position=False) for table in source.tables]
        if all(columns):
            cells = pd.concat(
                [t.columns[str(c)] for t, c in zip(source.tables, columns, strict=True)], ignore_index=True
            )
            table = replace(source.tables[0], columns={name: cells}, padded={}, lines=None)
            spelling = Spelling(lambda table=table: [table], options.reading.get("decimal"), None)  # type: ignore[misc]
            found[name] = read_by_cells(Part(table, name, spelling), name, None, config)
    return found


def source_mark(study: Study) -> int:
    """A hash of the source's features, labels and outputs, in any order."""
    rows = pool(study.sources)
    beside = np.column_stack([each for each in (rows.y, rows.predictions, rows.scores) if each is not None])
    return int(mixed(row_hashes(rows.X), row_hashes(beside.astype(np.float32))).sum())
