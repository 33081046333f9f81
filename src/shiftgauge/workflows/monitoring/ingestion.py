"""One run's changes to the state: new rows, then new labels, then the windows that they touch."""

from typing import Any

import pandas as pd

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.data.log import Log
from shiftgauge.data.read.inputs import name_of
from shiftgauge.data.read.options import checked
from shiftgauge.storage.monitor.configuration import write_configuration
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.monitor.summaries import Summaries, read_summaries
from shiftgauge.workflows.monitoring.diagnosing import by_column
from shiftgauge.workflows.monitoring.examining import examine
from shiftgauge.workflows.monitoring.intake import late_labels
from shiftgauge.workflows.monitoring.intake.deduplication import survey
from shiftgauge.workflows.monitoring.intake.forgetting import forget_old_rows
from shiftgauge.workflows.monitoring.intake.windowing import close_until, file_rows
from shiftgauge.workflows.monitoring.monitor import Monitor
from shiftgauge.workflows.monitoring.reviewing import review


def take_in(
    database: Database,
    monitored: Monitor,
    rows: Any,
    target: Any,
    labels: Any,
    until: Any,
    *,
    stored: bool,
    reviewed: bool,
) -> tuple[Summaries, pd.DataFrame | None]:
    """Every window's summary, once that is done, and the log's review queue if it is to be ``reviewed``.

    ``rows`` is the log, which the user gave as ``target``.
    """
    by_column(monitored.baseline, monitored.config)
    config, grown, surveyed = monitored.config, set[int](), None
    summaries = read_summaries(database)
    if rows is not None:
        config.name = config.name or (name_of(target, "target") if rows is target else str(target))
        reference = monitored.baseline.reference
        options, device = checked(config.reading), reference.settings.device
        log = Log(rows, reference.schema, config.roles, options, device, literal_ids=config.began_as_format_1)
        surveyed = log, survey(log, database, monitored, summaries)
        if log.has_labels and labels is None:
            notes.note(
                f"The log has a column {config.roles.label!r}, which was not read. To use its labels, pass the log "
                "again as --labels."
            )
    given = late_labels.read_sets(labels, target, surveyed, monitored, database)
    if surveyed is not None:
        grown = file_rows(*surveyed, monitored, database, summaries)
        surveyed = surveyed if reviewed else None  # The survey is as long as the log.
    if not (stored or summaries):
        raise InputError("The log has no rows. Check --target.")
    close_until(until, config, summaries)
    examine(database, monitored, summaries, grown | late_labels.join(database, given, monitored, stored=stored))
    queue = None if surveyed is None else review(*surveyed, monitored, database, summaries)
    if stored and len(summaries) > config.keep:
        forget_old_rows(database, config, summaries)
    write_configuration(database, config)
    return summaries, queue
