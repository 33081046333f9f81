"""The start of a run: what it must be given, and the models that it watches, from the state and from any new source."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from shiftgauge.belief.guards import parse_guards
from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.outputs import PathLike
from shiftgauge.data.domain import pool
from shiftgauge.data.encode.stream import encode_all
from shiftgauge.data.encode.units import row_hashes
from shiftgauge.data.parse.labels.costs import read_costs
from shiftgauge.data.parse.periods import DAY
from shiftgauge.methods.effort import Settings
from shiftgauge.metrics.single_score import CERTAIN, association, is_confidence
from shiftgauge.models.unfitted import is_unfitted
from shiftgauge.storage.monitor.baseline import read_baseline, write_baseline
from shiftgauge.storage.monitor.configuration import REPLACED, Configuration
from shiftgauge.storage.monitor.database import FILE, Database
from shiftgauge.storage.monitor.migration import migrate
from shiftgauge.workflows.monitoring.deployments import Deployment, check_count, newest_source, read_deployments
from shiftgauge.workflows.monitoring.intake.routing import same_version
from shiftgauge.workflows.monitoring.intake.windowing import moment_of
from shiftgauge.workflows.monitoring.monitor import Monitor
from shiftgauge.workflows.monitoring.options import Options
from shiftgauge.workflows.monitoring.scoring import restored_scorer
from shiftgauge.workflows.monitoring.source import Source, read_source, source_mark, start
from shiftgauge.workflows.monitoring.succession import Handover, hand_over

_FAR_AHEAD = 31 * DAY


class Opened(NamedTuple):
    """The deployments, and the log: the run's target, or with a domain column the source's rows of that value."""

    deployments: list[Deployment]
    handover: Handover
    rows: Any


def check_state(state: PathLike | None, source: Any, target: Any, options: Options, inputs: Sequence[Path]) -> None:
    """Refuse, before anything is written, a run that cannot begin."""
    if options.since is not None and source is None:
        raise InputError("--since is the time from which a new source holds. Pass that source too.")
    if state is None:
        if source is None or target is None:
            raise InputError("monitor needs a source and a log as --target, or a --state that has them.")
        return _check_first_run(None, source, options)
    folder = Path(state).expanduser().absolute()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--state names a folder, and {state} is a file. Choose another path.")
    if inside := [given for given in inputs if folder.resolve().is_relative_to(given.resolve())]:
        raise InputError(f"The state would be written into {inside[0]}, which this call reads. Choose another folder.")
    if is_unfitted(options.model):
        raise InputError("A state cannot hold the copies of an unfitted estimator. Fit it, and pass it on each run.")
    return None if (folder / FILE).exists() else _check_first_run(state, source, options)


def open_state(database: Database, source: Any, target: Any, options: Options, device: str, *, stored: bool) -> Opened:
    """A source that is new to the state begins a deployment."""
    migrate(database)
    deployments, handover, rest = read_deployments(database, options, device), Handover(), None
    if not deployments:
        _check_first_run("this folder", source, options)
        read = read_source(source, target, options, device)
        deployments, rest = [_begin(database, 0, read, options, device, stored=stored)], read.rest
    elif source is None:
        _check_options(newest_source(deployments), options)
    else:
        handover, rest = _meet_source(database, deployments, source, target, options, device)
    newest = newest_source(deployments)
    for each in deployments:
        options.apply_to(each.config, newest.config)
    if newest.config.began_as_format_1 and target is not None:
        _check_score(newest.monitored)
    return Opened(deployments, handover, target if rest is None else rest)


def _begin(database: Database, number: int, read: Source, options: Options, device: str, *, stored: bool) -> Deployment:
    settings = Settings(options.fixed["effort"] or "standard", options.fixed["seed"] or 0, device)
    monitored, scoring = start(read, options, settings)
    monitored.config.reference, part = number, database.of_model(number)
    if stored:  # The first run goes on from what it stored, as every later one will.
        write_baseline(part, monitored.baseline, scoring, raw=monitored.config.predicted_by == "model")
        baseline = read_baseline(part, partial(restored_scorer, monitored.config, options), device)
        monitored = Monitor(monitored.config, baseline, options)
    return Deployment(number, part, monitored)


def _meet_source(
    database: Database, deployments: list[Deployment], source: Any, target: Any, options: Options, device: str
) -> tuple[Handover, Any]:
    """A source comes again, or takes over from some time on, or is that of a version. Also the ``Source.rest``."""
    newest = newest_source(deployments)
    config, task = newest.config, newest.monitored.baseline.reference.task
    since = config.since if options.since is None else _since(options.since, config)
    if options.since is None and config.roles.version is None:
        _check_options(newest, options)
    options.check_task(task)
    following = options.following(config, newest.monitored.baseline.reference.schema)
    read = read_source(source, target, following, device)
    current = [each for each in deployments if each.config.version != REPLACED and each.config.since == since]
    known = [version for each in current for version in each.config.source_versions]
    is_version = bool(current and read.versions) and not any(same_version(a, b) for a in read.versions for b in known)
    if options.since is None and not is_version:
        _check_options(newest, options)
        _check_source(read, deployments)
        return Handover(), read.rest
    mark = source_mark(read.study)
    if not is_version and any(each.config.source_mark == mark and options.fit(each.config) for each in current):
        return Handover(), read.rest
    check_count(deployments)
    if config.predicted_by == "model" and options.model is None and not read.roles.outputs:
        raise InputError("The state watches a model of yours. Pass the new one as --model, or name its columns.")
    for each in deployments:
        each.monitored = replace(each.monitored, options=replace(options, model=None))
    new = _begin(database, len(deployments), read, following, device, stored=True)
    new.monitored = replace(new.monitored, options=replace(following, movable=options.movable))
    new.config.carry_on_from(config, since)
    handover = hand_over(deployments, new, is_by_time=not is_version)
    deployments.append(new)
    return handover, read.rest


def _since(given: Any, config: Configuration) -> int:
    if config.roles.time is None:
        remedy = "Leave it out, and give the source the version column." if config.roles.version else "Start a new one."
        raise InputError(f"--since needs a state whose rows have a --time. {remedy}")
    since = moment_of(given, "--since", config.zone)
    if since > moment_of("now", "--since", config.zone) + _FAR_AHEAD:
        notes.warn(f"--since {given} is over a month from now. If that is a slip, pass the source again with its time.")
    return since


def _check_options(newest: Deployment, options: Options) -> None:
    reference = newest.monitored.baseline.reference
    options.check_against(newest.config)
    options.check_task(reference.task)
    if options.cost is not None and not np.array_equal(
        read_costs(options.cost, reference.schema.classes, options.reading), newest.config.costs or ()
    ):
        raise InputError("--cost differs from the state's first run. Leave it out, or start a new state.")


def _check_source(read: Source, deployments: list[Deployment]) -> None:
    """A source that comes again must be one of the state's."""
    newest = newest_source(deployments)
    if source_mark(read.study) in {each.config.source_mark for each in deployments}:
        return
    if newest.config.began_as_format_1:  # It may have read the same source's cells in another way.
        reference = newest.monitored.baseline.reference
        with notes.collect():
            X = encode_all(reference.schema, pool(read.study.sources).raw, reference.settings.device)
        if np.isin(row_hashes(reference.source.X), row_hashes(X)).mean() > 0.5:
            return
    remedy = "say from when on with --since" if newest.config.roles.time else "start a new state"
    if newest.config.roles.version is not None:
        remedy = f"give it the column {newest.config.roles.version!r}, with a version that has no source yet"
    raise InputError(
        f"The source is not the one that the state has, {newest.config.source_name}. If it is the source of a new "
        f"model, {remedy}. If it has new rows of the log, give it as --target."
    )


def _check_score(monitored: Monitor) -> None:
    """A state of format 1 took any lone score for the positive class's. If its verdicts are wrong, it stops."""
    config, baseline, kept = monitored.config, monitored.baseline, monitored.baseline.model.on_held
    if len(config.roles.scores) != 1 or kept.scores is None or baseline.model.scorer.positive is None:
        return
    score, y = kept.scores[:, baseline.model.scorer.positive], baseline.reference.held.y
    confident = config.roles.prediction is not None and is_confidence(score, kept.values, y, 2)
    if confident or association(score, y == baseline.model.scorer.positive) < -CERTAIN:
        meant = "the confidence in the prediction" if confident else "the other class's"
        message = (
            f"The state reads {config.roles.scores[0]!r} as the positive class's score, and the source shows it to be "
            f"{meant}. Every figure that rests on it is wrong. Start a new state, which reads it rightly."
        )
        if (
            config.roles.prediction is None
            or baseline.metrics[config.metrics.index(config.metric)].needs != "predictions"
        ):
            raise InputError(message)
        notes.warn(message)


def _check_first_run(state: PathLike | None, source: Any, options: Options) -> None:
    if source is None:
        raise InputError(f"There is no state in {state}. Its first run needs a source.")
    if options.since is not None:
        raise InputError("--since is for a second source, in a --state that has one already. Leave it out.")
    if any(each.guard.metric == "cost" for each in parse_guards(options.metric)) and options.cost is None:
        raise InputError("--metric cost needs --cost, a table of what each outcome costs.")
    if options.every is None:
        raise InputError("Say how long a window is with --every: a period such as 7d or 1mo, or a number of rows.")
    if options.every.unit and options.fixed["time"] is None:
        raise InputError(f"--every {options.every} needs --time, the column that says when each row came.")
