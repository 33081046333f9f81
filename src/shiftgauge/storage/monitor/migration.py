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
        for step in (_from_format_1, _from_format_2, _from_format_3)[database.version - 1 :]:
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


def _from_format_3(database: Database) -> None:
    """It had one metric for the verdict, one function of the user's, and one --by column, which was a feature.

    Its windows are screened by the run that opens it, and keep their figures until they get rows or labels.
    """
    config = database.read("plan")
    own, is_named = config.pop("own_metric"), config.pop("metric_named", False)
    config["own_metrics"] = dict([own] if own else [])
    config["guards"] = [{"metric": config["metric"]}] if is_named or own else []
    config["by"] = [] if config.get("by") is None else [str(config["by"])]
    database.write("plan", config)
    for window in database.windows("summary"):
        summary = database.read("summary", window)
        if diagnosis := summary.get("diagnosis"):
            metric, by = diagnosis["asked"]
            diagnosis["asked"] = [metric, [] if by is None else [str(by)]]
            database.write("summary", summary, window)
    columns = np.array([None, *(name for name, _ in config.get("by_literals", []))])
    for window in database.windows("answers") if len(columns) > 1 else ():
        arrays = database.read_arrays("answers", window)
        if (places := arrays.pop("by_literals", None)) is not None:
            for name in set(columns[places]) - {None}:
                arrays[f"by value/{name}"] = np.full(len(places), np.inf, np.float32)
                arrays[f"by text/{name}"] = places * (columns[places] == name)
            database.write_arrays("answers", arrays, window)
