"""One run: update the models that have something new, announce what changed, and write the outputs."""

import time
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import quote

from shiftgauge.core import notes, progress
from shiftgauge.core.errors import InputError
from shiftgauge.fleet import outbox, workers
from shiftgauge.fleet.channels import Channel, channels_in
from shiftgauge.fleet.job import attempt
from shiftgauge.fleet.ledger import News, read_shown
from shiftgauge.fleet.outputs.checks import check_outputs
from shiftgauge.fleet.outputs.prometheus import write_metrics
from shiftgauge.fleet.outputs.site import write_site
from shiftgauge.fleet.outputs.tables import write_tables
from shiftgauge.fleet.settings import Fleet, Watched, read_fleet
from shiftgauge.fleet.status import Failure, Standing
from shiftgauge.storage.monitor.database import transaction


@dataclass(frozen=True)
class Run:
    """The models, worst first; the deliveries and outputs that failed; and the outputs that did not."""

    standings: list[Standing]
    problems: list[str]
    written: list[str]


def run_fleet(path: Path, *, jobs: int | None = None, scheduler: str | None = None, quiet: bool = False) -> Run:
    """The working folder is the file's for as long as this lasts."""
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs is a number of models, 1 or more, not {jobs}.")
    fleet = read_fleet(path.expanduser())
    variable, standings, problems, written = fleet.outputs.notify_env, [], [], []
    with chdir(fleet.file.parent):
        check_outputs(fleet)
        channels = channels_in(variable) if variable else []
        if variable and not channels:
            notes.warn(f"The variable {variable} holds no URL, so nothing is sent. Messages wait until it does.")
        with progress.shown(quiet), progress.task("Updating models", len(fleet.models)) as advance:
            for standing in _updated(fleet.models, jobs, scheduler):
                problems += _announce(standing, fleet, channels)
                standings.append(standing)
                advance(1)
        standings.sort(key=lambda each: (each.rank, each.model.name))
        writers = {
            write_site: fleet.outputs.site,
            write_tables: fleet.outputs.tables,
            write_metrics: fleet.outputs.prometheus,
        }
        for write, output in writers.items():
            if output and (failure := attempt(partial(write, standings, Path(output).expanduser(), time.time()))):
                problems.append(failure.message + failure.details)
            elif output:
                written.append(output)
    return Run(standings, list(dict.fromkeys(problems)), written)


def _updated(models: tuple[Watched, ...], jobs: int | None, scheduler: str | None) -> Iterator[Standing]:
    due: list[Watched] = []
    for model in models:
        failure = attempt(partial(_add_if_due, model, due))
        if model not in due:
            yield Standing(model, failure, is_updated=False)
    try:
        for model, failure in workers.on_dask(due, scheduler) if scheduler and due else workers.in_processes(due, jobs):
            due.remove(model)
            yield Standing(model, failure, is_updated=failure is None)
    except InputError as error:  # No cluster answers.
        yield from (Standing(model, Failure(str(error)), is_updated=False) for model in due)


def _add_if_due(model: Watched, due: list[Watched]) -> None:
    with transaction(model.state) as database:
        read_shown(database, shown := Standing(model, None, is_updated=False))
        if shown.status is None or News.of(model, database).is_due(database):
            due.append(model)


def _announce(standing: Standing, fleet: Fleet, channels: list[Channel]) -> list[str]:
    """Returns what went wrong with the deliveries."""
    problems: list[str] = []
    link = fleet.outputs.site_url and f"{fleet.outputs.site_url.rstrip('/')}/{quote(standing.model.page)}"

    def announce() -> None:
        outbox.take_stock(standing, channels if fleet.outputs.notify_env else None)
        problems.extend(outbox.deliver(standing, channels, link))

    failure = attempt(announce)
    standing.failure = standing.failure or failure
    return problems
