"""Bringing one model's state up to date: one call of ``monitor``, with the files that it has not read."""

from dataclasses import replace
from typing import Any

import numpy as np

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.data.parse.periods import stamps
from shiftgauge.data.read.locations import Location
from shiftgauge.fleet.describing import seconds, status_of, tables_of
from shiftgauge.fleet.ledger import News, record
from shiftgauge.fleet.settings import Watched, in_keys
from shiftgauge.storage.monitor.configuration import read_configuration
from shiftgauge.storage.monitor.database import Database, transaction
from shiftgauge.workflows.monitor import monitor
from shiftgauge.workflows.monitoring.intake.windowing import moment_of
from shiftgauge.workflows.monitoring.options import restore_defaults
from shiftgauge.workflows.monitoring.windows import calendar_of


def update(model: Watched) -> None:
    """The rows, the list of files read and what there is to show change together or not at all."""
    with transaction(model.state) as database, notes.collect() as log:
        news = News.of(model, database)
        restore_defaults(database, {*news.ledger.keys} - {*model.keywords})
        history = monitor(**_keywords(news, has_source=read_configuration(database) is not None))
        if (config := read_configuration(database)) and config.predicted_by not in ("columns", "model"):
            notes.warn("No score, prediction or model is named, so this watches a model that shiftgauge has fitted.")
        history = replace(history, warnings=tuple(dict.fromkeys(map(in_keys, [*log.warnings, *history.warnings]))))
        ledger = news.as_ledger()
        until = _end_of_period(database) if model.keywords.get("until") == "now" else None
        shown = status_of(history, ledger.read_at), history.to_html(), tables_of(history, model.name)
        record(database, ledger, *shown, until)


def _keywords(news: News, *, has_source: bool) -> dict[str, Any]:
    """A source is passed again only if it or a setting has changed, and ``since`` only in the run that first has it."""
    keywords, sources = news.model.keywords | {"quiet": True}, news.locations["source"]
    if not has_source and not sources:
        raise InputError("Its first run needs a source. Give source in its table, or in [defaults].")
    if "since" in keywords and not has_source:
        notes.warn("The state begins with this source, so rows from before its since are held against it too.")
    if not has_source or keywords.get("since") == news.ledger.since:
        keywords.pop("since", None)
    is_changed = news.has_unread("source") or news.settings != news.ledger.settings
    is_whole = len(sources) == len(news.model.places("source"))
    keywords["source"] = None
    if sources and is_whole and (is_changed or not has_source):
        keywords["source"] = sources if len(sources) > 1 else sources[0]

    # A state keeps too little of a row to hand it to another model, so a new model's source needs the log again.
    again = "since" in keywords or ("version" in keywords and news.has_unread("source"))
    due: dict[Location, set[str]] = {}
    for role in ("target", "labels"):
        for each in news.locations[role]:
            is_read_again = again and role == "target"
            due[each] = due.get(each, set()) | ({*each.contents.files} if is_read_again else news.unread(role, each))
    parts = {location: location.only(names) for location, names in due.items() if names}
    keywords["labels"] = [parts[each] for each in news.locations["labels"] if each in parts] or None
    if "domain" not in keywords:
        keywords["target"] = parts.get(news.locations["target"][0])
    elif keywords["source"] is None:
        keywords["target"] = None
    if keywords["target"] is None:
        keywords.pop("rows_out", None)
    return keywords


def _end_of_period(database: Database) -> float | None:
    """When the present one ends. Time alone changes nothing before that."""
    config = read_configuration(database)
    if config is None or (calendar := calendar_of(config)) is None:
        return None
    present = calendar.numbers(np.array([config.until or moment_of("now", "until", config.zone)]))
    return seconds(stamps(calendar.starts(present + 1), config.zone)[0])
