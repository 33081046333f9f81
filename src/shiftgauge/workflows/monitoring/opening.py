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
from shiftgauge.methods.effort import Settings
from shiftgauge.metrics.single_score import CERTAIN, association, is_confidence
from shiftgauge.models.unfitted import is_unfitted
from shiftgauge.storage.monitor.baseline import read_baseline, write_baseline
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
        newest = newest_source(deployments)
        since = _since(options, newest)
        can_succeed = since != newest.config.since or newest.config.roles.version is not None
        if not can_succeed:
            _check_options(newest, options)
        options.check_task(newest.monitored.baseline.reference.task)
        following = options.following(newest.config, newest.monitored.baseline.reference.task.name)
        rest = (read := read_source(source, target, following, device)).rest
        if since != newest.config.since or (can_succeed and _is_new_version(read, deployments)):
            check_count(deployments)
            if newest.config.predicted_by == "model" and options.model is None and not read.roles.outputs:
                raise InputError(
                    "The state watches a model of yours. Pass the new one as --model, or name its columns."
                )
            for each in deployments:
                each.monitored = replace(each.monitored, options=replace(options, model=None))
            new = _begin(database, len(deployments), read, following, device, stored=stored)
            new.config.carry_on_from(newest.config, since)
            handover = hand_over(deployments, new)
            deployments.append(new)
        else:
            _check_options(newest, options)
            _check_source(read, deployments)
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


def _since(options: Options, newest: Deployment) -> int | None:
    """When the run's source takes over. Without --since, that is when the newest one did."""
    config = newest.config
    if options.since is None:
        return config.since
    if config.roles.time is None:
        raise InputError(
            "--since needs a state whose rows have a --time. With --version, leave --since out, and give the source "
            "the version column."
        )
    since = moment_of(options.since, "--since", config.zone)
    if config.since is not None and since < config.since:
        raise InputError(f"--since is {options.since}, and the state has a source from a later time on. Leave it out.")
    return since


def _is_new_version(read: Source, deployments: list[Deployment]) -> bool:
    since = newest_source(deployments).config.since
    known = [version for each in deployments if each.config.since == since for version in each.config.source_versions]
    return bool(read.versions) and not any(same_version(a, b) for a in read.versions for b in known)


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
    raise InputError(
        f"The source is not the one that the state has, {newest.config.source_name}. Give new rows as --target and "
        "leave the source out. If it is the source of a new model, say from when on with --since."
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
