"""Bringing a state that an earlier release wrote to the current format, in the transaction of the run that opens it."""

from shiftgauge.storage.monitor.baseline import shed_private_columns
from shiftgauge.storage.monitor.database import VERSION, Database


def migrate(database: Database) -> None:
    """From format 1, which kept the source's identifiers and dropped columns. Its rows stay without their times."""
    if database.version == VERSION:
        return
    if (plan := database.read("plan")) is not None:
        del plan["forgotten"]
        logs = plan.pop("inputs")["rows"]
        database.write("plan", plan | {"logs": logs, "began_as_format_1": True})
        reference = database.read("reference")
        reference["given"].append(reference["schema"]["dayfirst"])
        # That order was seen in the source, or else it was given, and then the plan has it too.
        reference["schema"]["dayfirst"] = None
        database.write("reference", reference)
        shed_private_columns(database)
    database.mark_as_current()
