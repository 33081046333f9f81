"""Bringing a state that an earlier release wrote to the current format, in the transaction of the run that opens it."""

import numpy as np

from shiftgauge.monitoring.size_effects import size_effects_at
from shiftgauge.storage.monitor.baseline import shed_private_columns
from shiftgauge.storage.monitor.database import VERSION, Database


def migrate(database: Database) -> None:
    """One format at a time."""
    if database.version == VERSION:
        return
    if database.read("plan") is not None:
        for step in (_from_format_1, _from_format_2)[database.version - 1 :]:
            step(database)
    database.mark_as_current()


def _from_format_1(database: Database) -> None:
    """It kept the source's identifiers and dropped columns. Its rows stay without their times."""
    config = database.read("plan")
    del config["forgotten"]
    logs = config.pop("inputs")["rows"]
    database.write("plan", config | {"logs": logs, "began_as_format_1": True})
    reference = database.read("reference")
    reference["given"].append(reference["schema"]["dayfirst"])
    # That order was seen in the source, or else it was given, and then the plan has it too.
    reference["schema"]["dayfirst"] = None
    database.write("reference", reference)
    shed_private_columns(database)


def _from_format_2(database: Database) -> None:
    """It kept the baseline's figures in another form for each task. Its windows' estimates were worked out on
    probabilities, and so lack a part of the size effect that drawn labels have."""
    old = database.read_arrays("reference arrays")
    if "missed" in old:
        prevalence = np.bincount(old["y"], old.get("weights"), len(old["recalls"]))
        new = {"expected": old["measured"] - old["missed"], "means": old.get("shares")}
        new["class figures"] = np.array([prevalence / prevalence.sum(), old["recalls"]])
    else:
        absolute, squared, variance, signed, custom = old["believed"][:, 0]
        expected = [absolute, np.sqrt(squared), 1 - squared / (variance or 1), signed, custom]
        new = {"expected": np.array(expected[: len(old["measured"])]), "class figures": np.empty((2, 0))}
        new |= {"influence": old["largest"], "means": np.tile(old["mean"], (2, 1)) if "mean" in old else None}
    dropped = "missed", "recalls", "shares", "calibration/weights", "calibration/intercepts"
    dropped_of_numbers = "edges", "by_prediction", "exact", "believed", "largest", "mean"
    kept = {name: array for name, array in old.items() if name not in (*dropped, *dropped_of_numbers)}
    database.write_arrays("reference arrays", kept | new)
    for window in database.windows("summary"):
        summary = database.read("summary", window)
        if summary.get("glance") is not None:
            effects = size_effects_at(old["size_effects"], np.array([summary["rows"]]))
            for name in ("value", "low", "high", "same_shares"):
                moved = np.array(summary["glance"][name], float) + effects.realised[0] - effects.expected[0]
                summary["glance"][name] = moved.tolist()
            database.write("summary", summary, window)
