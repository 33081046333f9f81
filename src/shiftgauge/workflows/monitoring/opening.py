"""The start of a run: what it must be given, and the monitor from the source or from the state."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.outputs import PathLike
from shiftgauge.data.domain import Study, pool
from shiftgauge.data.encode.stream import encode_all
from shiftgauge.data.encode.units import row_hashes
from shiftgauge.data.intake import asked_roles, read_sources
from shiftgauge.data.parse.labels.costs import read_costs
from shiftgauge.data.parse.roles import Roles
from shiftgauge.data.read.options import checked
from shiftgauge.methods.effort import Settings
from shiftgauge.metrics.single_score import CERTAIN, association, is_confidence
from shiftgauge.models.unfitted import is_unfitted
from shiftgauge.storage.monitor.baseline import write_baseline
from shiftgauge.storage.monitor.configuration import read_configuration
from shiftgauge.storage.monitor.database import FILE, Database
from shiftgauge.storage.monitor.migration import migrate
from shiftgauge.workflows.monitoring.monitor import Monitor, resume, source_mark, start
from shiftgauge.workflows.monitoring.options import Options

_ROLES = "label", "domain", "group", "prediction", "drop", "score", "weight", "id", "time"


def check_state(state: PathLike | None, source: Any, target: Any, options: Options, inputs: Sequence[Path]) -> None:
    """Refuse, before anything is written, a run that cannot begin."""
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


def open_monitor(
    database: Database, source: Any, target: Any, options: Options, device: str, *, stored: bool
) -> tuple[Monitor, Any]:
    """The monitor, and the log: ``target``, or with a domain column the source's rows of that value."""
    migrate(database)
    if (config := read_configuration(database)) is None:
        _check_first_run("this folder", source, options)
        settings = Settings(options.fixed["effort"] or "standard", options.fixed["seed"] or 0, device)
        study, roles, rest = _read(source, target, dict(options.fixed), options, device, options.task)
        monitored, scoring = start(study, roles, options, settings)
        if stored:  # The first run goes on from what it stored, as every later one will.
            write_baseline(database, monitored.baseline, scoring, raw=monitored.config.predicted_by == "model")
            monitored = resume(database, monitored.config, options, device)
    else:
        options.check_against(config)
        monitored, rest = resume(database, config, options, device), None
        classes, task = monitored.baseline.reference.schema.classes, monitored.baseline.reference.task
        options.check_task(task)
        if options.cost is not None and not np.array_equal(
            read_costs(options.cost, classes, options.reading), config.costs or ()
        ):
            raise InputError("--cost differs from the state's first run. Leave it out, or start a new state.")
        if source is not None:
            reading = checked({**config.reading, "types": config.asked.get("types"), **options.reading})
            study, _, rest = _read(source, target, config.asked, replace(options, reading=reading), device, task.name)
            # A state of format 1 may have read the same source's cells in another way.
            if source_mark(study) != config.source_mark and not (
                config.began_as_format_1 and _holds_kept(study, monitored)
            ):
                raise InputError(
                    f"The source is not the one that the state began with, {config.source_name}. Give new rows as "
                    "--target and leave the source out, or start a new state."
                )
    options.apply_to(monitored.config)
    if monitored.config.began_as_format_1 and target is not None:
        _check_score(monitored)
    return monitored, target if rest is None else rest


def _holds_kept(study: Study, monitored: Monitor) -> bool:
    """Whether a source has most of the rows that the state keeps of its own, under the state's columns."""
    reference = monitored.baseline.reference
    with notes.collect():
        X = encode_all(reference.schema, pool(study.sources).raw, reference.settings.device)
    return bool(np.isin(row_hashes(reference.source.X), row_hashes(X)).mean() > 0.5)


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
    if options.metric == "cost" and options.cost is None:
        raise InputError("--metric cost needs --cost, a table of what each outcome costs.")
    if options.every is None:
        raise InputError("Say how long a window is with --every: a period such as 7d or 1mo, or a number of rows.")
    if options.every.unit and options.fixed["time"] is None:
        raise InputError(f"--every {options.every} needs --time, the column that says when each row came.")


def _read(
    source: Any, target: Any, given: dict[str, Any], options: Options, device: str, task: str
) -> tuple[Study, Roles, Any]:
    asked = asked_roles(*map(given.get, _ROLES))
    study, roles, rest = read_sources(
        source, target, asked, given.get("score"), given.get("encoder"), device, options.reading, task
    )
    # The source need not have these two.
    late = {name: getattr(asked, name) for name in ("id", "time") if getattr(roles, name) is None}
    return study, replace(roles, **late), rest
