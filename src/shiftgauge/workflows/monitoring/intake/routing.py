"""Which model each row of a log is of: by its time, and by its version."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.types import Array
from shiftgauge.data.log import Log, Piece
from shiftgauge.data.notation.words import BLANKS, spelling_key, tidy
from shiftgauge.data.parse.cells import Cells
from shiftgauge.data.parse.timestamps import NO_TIME
from shiftgauge.data.read.options import checked
from shiftgauge.workflows.monitoring.deployments import Deployment, add_version, newest_source
from shiftgauge.workflows.monitoring.intake.hashing import timestamps_of


def log_of(rows: Any, deployment: Deployment) -> Log:
    """A log as one model's source would have it read."""
    config, reference = deployment.config, deployment.monitored.baseline.reference
    options, device = checked(config.reading), reference.settings.device
    return Log(rows, reference.schema, config.roles, options, device, literal_ids=config.began_as_format_1)


def version_names(cells: pd.Series) -> Array:
    """Each row's version as it is written, since 1.10 is not 1.1; or an empty text."""
    found = Cells(cells)
    return found.spread(["" if spelling_key(text) in BLANKS else tidy(text) for text in found.texts], object)


def route(rows: Any, deployments: list[Deployment]) -> Array | None:
    """The number of each row's deployment, or None if there is only one. A new version is added to them.

    A row without a time or a version goes to the newest, which leaves it out and says so.
    """
    newest = newest_source(deployments)
    if len(deployments) == 1 and newest.config.roles.version is None:
        return None
    latest = max((s.last for each in deployments for s in each.summaries.values() if s.last is not None), default=None)
    log, found = log_of(rows, newest), [np.empty(0, np.int16)]
    for place, table in enumerate(log.unmatched_tables()):
        piece, times, versions = Piece(log, table), np.full(len(table), NO_TIME), np.full(len(table), "", object)
        if newest.config.roles.time is not None:
            times = timestamps_of(piece, replace(newest.config), latest, is_first=not place)
        if (column := newest.config.roles.version) is not None:
            versions = version_names(table.columns[table.require(column, "--version")])
        starts = np.array(sorted({each.config.since for each in deployments if each.config.since is not None}), int)
        period = np.where(times == NO_TIME, len(starts), np.searchsorted(starts, times, "right"))
        owners = np.zeros(len(table), np.int16)
        # In the order of their first rows, so that a source which names no version is taken for the earliest.
        order = np.argsort(times, kind="stable")
        groups = pd.Series(order).groupby([period[order], versions[order]], sort=False)
        for (number, version), members in groups:
            owners[members] = _owner(deployments, None if not number else int(starts[number - 1]), version).number
        found.append(owners)
    return np.concatenate(found)


def _owner(deployments: list[Deployment], since: int | None, version: str) -> Deployment:
    candidates = [each for each in deployments if each.config.since == since]
    if not version:
        return candidates[-1]
    for each in reversed(candidates):
        if each.config.version is not None and same_version(each.config.version, version):
            return each
    sources = [each for each in candidates if each.number == each.config.reference]
    named = [each for each in sources if any(same_version(version, own) for own in each.config.source_versions)]
    source = (named or sources)[-1]
    version = next((own for own in source.config.source_versions if same_version(version, own)), version)
    if source.config.version is None and (named or not source.config.source_versions):
        source.config.version, source.config.source_versions = version, source.config.source_versions or [version]
        return source
    return add_version(deployments, source, version)


def same_version(first: str, second: str) -> bool:
    """Whether two spellings are of one version. A typed column may hold 2 as 2.0, and a spreadsheet 1.9 as 1,9."""
    return len({spelling_key(each).replace(",", ".").removesuffix(".0") for each in (first, second)}) == 1
