"""One run's changes to the state: new rows, then new labels, then the windows that they touch."""

from typing import Any

import pandas as pd

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.data.log import Log
from shiftgauge.data.read.inputs import name_of
from shiftgauge.data.read.options import checked
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.monitor.plan import write_plan
from shiftgauge.workflows.monitoring.diagnosing import by_column
from shiftgauge.workflows.monitoring.examining import examine
from shiftgauge.workflows.monitoring.intake import late_labels
from shiftgauge.workflows.monitoring.intake.filing import close_until, file_rows
from shiftgauge.workflows.monitoring.intake.forgetting import forget_old_rows
from shiftgauge.workflows.monitoring.intake.survey import survey
from shiftgauge.workflows.monitoring.reviewing import review
from shiftgauge.workflows.monitoring.watch import Watch
from shiftgauge.workflows.monitoring.windows import Summaries


def take_in(
    database: Database, watch: Watch, rows: Any, target: Any, labels: Any, until: Any, *, stored: bool, reviewed: bool
) -> tuple[Summaries, pd.DataFrame | None]:
    """Every window's summary, once that is done, and the log's review queue if it is to be ``reviewed``.

    ``rows`` is the log, which the user gave as ``target``.
    """
    by_column(watch.baseline, watch.plan)
    plan, grown, surveyed = watch.plan, set[int](), None
    summaries = {number: database.read("summary", number) for number in database.windows("summary")}
    if rows is not None:
        plan.name = plan.name or (name_of(target, "target") if rows is target else str(target))
        reference = watch.baseline.reference
        options, device = checked(plan.reading), reference.settings.device
        log = Log(rows, reference.schema, plan.roles, options, device, literal_ids=plan.began_as_format_1)
        surveyed = log, survey(log, database, watch, summaries)
        if log.has_labels and labels is None:
            notes.note(
                f"The log has a column {plan.roles.label!r}, which was not read. To use its labels, pass the log "
                "again as --labels."
            )
    given = late_labels.read_sets(labels, target, surveyed, watch, database)
    if surveyed is not None:
        grown = file_rows(*surveyed, watch, database, summaries)
        surveyed = surveyed if reviewed else None  # The survey is as long as the log.
    if not (stored or summaries):
        raise InputError("The log has no rows. Check --target.")
    close_until(until, plan, summaries)
    examine(database, watch, summaries, grown | late_labels.join(database, given, watch, stored=stored))
    queue = None if surveyed is None else review(*surveyed, watch, database, summaries)
    if stored and len(summaries) > plan.keep:
        forget_old_rows(database, plan, summaries)
    write_plan(database, plan)
    return summaries, queue
