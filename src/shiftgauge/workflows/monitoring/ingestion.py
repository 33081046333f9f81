"""One run's changes to the state: new rows, then new labels, then the windows that they touch."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.log import Log, held_log
from shiftgauge.data.read.inputs import name_of
from shiftgauge.storage.monitor.configuration import write_configuration
from shiftgauge.workflows.monitoring.deployments import Deployment, newest_source
from shiftgauge.workflows.monitoring.examining import examine
from shiftgauge.workflows.monitoring.intake import late_labels
from shiftgauge.workflows.monitoring.intake.deduplication import Survey, survey
from shiftgauge.workflows.monitoring.intake.forgetting import forget_old_rows
from shiftgauge.workflows.monitoring.intake.label_sets import LogKeys, read_sets
from shiftgauge.workflows.monitoring.intake.routing import log_of, route
from shiftgauge.workflows.monitoring.intake.windowing import close_until, file_rows
from shiftgauge.workflows.monitoring.reviewing import review
from shiftgauge.workflows.monitoring.succession import Handover


class _Share(NamedTuple):
    """The rows of a log that are one model's."""

    deployment: Deployment
    log: Log
    survey: Survey


def take_in(
    deployments: list[Deployment],
    handover: Handover,
    rows: Any,
    target: Any,
    labels: Any,
    until: Any,
    *,
    stored: bool,
    reviewed: bool,
) -> pd.DataFrame | None:
    """Bring every deployment's summaries up to date. Returns the log's review queue, if it is to be ``reviewed``.

    ``rows`` is the log, which the user gave as ``target``.
    """
    shares, owners = ([], None) if rows is None else _surveyed(held_log(rows), deployments)
    if rows is not None:
        name = deployments[0].config.name or (name_of(target, "target") if rows is target else str(target))
        for each in deployments:
            each.config.name = name
    if labels is None and any(each.log.has_labels for each in shares):
        notes.note(
            f"The log has a column {shares[0].deployment.config.roles.label!r}, which was not read. To use its labels, "
            "pass the log again as --labels."
        )
    given = read_sets(labels, target, _keys(shares, owners), deployments)
    grown, taken_out = _filed(shares, deployments, handover)
    shares = shares if reviewed else []  # A survey is as long as the log.
    if not (stored or any(each.summaries for each in deployments)):
        raise InputError("The log has no rows. Check --target.")
    labelled = late_labels.join(deployments, taken_out, given, stored=stored)
    for each in deployments:
        close_until(until, each.config, each.summaries)
        changed = grown.get(each.number, set()), labelled[each.number]
        each.pools = examine(each.database, each.monitored, each.summaries, *changed)
    handover.check(deployments, newest_source(deployments).number)
    handover.move_record(deployments, newest_source(deployments).number)
    queue = review(shares) if reviewed else None
    if stored:
        forget_old_rows(deployments)
    for each in deployments:
        write_configuration(each.database, each.config)
    return queue


def _surveyed(rows: Any, deployments: list[Deployment]) -> tuple[list[_Share], Array | None]:
    owners, shares = route(rows, deployments), []
    numbers = [newest_source(deployments).number] if owners is None or not len(owners) else np.unique(owners).tolist()
    for deployment in (deployments[number] for number in numbers):
        log = log_of(rows, deployment)
        log.only = owners == deployment.number if owners is not None and len(numbers) > 1 else None
        shares.append(
            _Share(deployment, log, survey(log, deployment.database, deployment.monitored, deployment.summaries))
        )
        _share_calendar(deployments, deployment)
    return shares, owners if len(numbers) > 1 else None


def _filed(
    shares: list[_Share], deployments: list[Deployment], handover: Handover
) -> tuple[dict[int, set[int]], list[tuple[Deployment, late_labels.Labels]]]:
    """By deployment, the windows that gained or lost rows; and the labels of the rows that were taken out."""
    grown, taken_out = dict(handover.touched), list(handover.labels)
    for deployment, log, found in shares:
        windows, own = file_rows(log, found, deployment.monitored, deployment.database, deployment.summaries)
        grown[deployment.number] = grown.get(deployment.number, set()) | windows
        taken_out += [(deployment, each) for each in own]
        _share_calendar(deployments, deployment)
    return grown, taken_out


def _share_calendar(deployments: list[Deployment], first: Deployment) -> None:
    """The first rows with a time settle the calendar for every model."""
    for each in (each for each in deployments if each.config.origin is None):
        each.config.zone, each.config.origin = first.config.zone, first.config.origin


def _keys(shares: list[_Share], owners: Array | None) -> LogKeys | None:
    if not shares:
        return None
    parts = [(each.survey.keys, each.survey.hashed.usable, each.survey.doubtful) for each in shares]
    if owners is None:
        return LogKeys(*parts[0], shares[0].log.index)
    places = np.argsort(np.argsort(owners, kind="stable"))
    keys, usable, doubtful = (np.concatenate(each)[places] for each in zip(*parts, strict=True))
    return LogKeys(keys, usable, doubtful, shares[0].log.index)
