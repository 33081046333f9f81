"""A monitor's configuration: what its first run settles for all later ones, and how far it has come."""

from dataclasses import dataclass, field
from typing import Any

from shiftgauge.data.parse.roles import Roles
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.records.monitor import configuration_record


@dataclass
class Configuration:
    """A monitor's configuration and progress. Every attribute is JSON data.

    Attributes:
        asked: the options that cannot change, as the user gave them.
        answered_by: "columns", "model" for the user's, "copies" of an unfitted one, or the name of a learner of ours.
        temperature: what calibrates such a learner.
        threshold: the score above which the prediction is positive, if the classes come from one.
        metrics: the metrics' names. ``own_metric`` is that of the user's function, and whether it is a loss.
        objections: clauses that forbid a verdict to keep the model.
        source_mark: a hash of the source's rows.
        zone, origin: the calendar's, once a row with a time has come.
        logs: the length and hash of each log that was taken.
        unfinished: of each log whose last line had no line break: how many rows came before, their hash, and the
            key and the hash of that row.
        dayfirst: the order of day and month that the last log showed, if it showed one.
        by_literals: each column and spelling, such as 1.10, that a log told apart in ``by`` and the features do not.
        confidence: whether a lone score is the confidence in the prediction.
        began_as_format_1: whether its keys are of identifiers as they are printed, and its row hashes omit groups.
        until: the moment up to which the log is known to be whole.
    """

    asked: dict[str, Any]
    roles: Roles
    reading: dict[str, Any]
    every: str
    predicted_by: str
    temperature: float
    threshold: float | None
    metrics: list[str]
    own_metric: tuple[str, bool] | None
    costs: list[list[float]] | None
    objections: list[str]
    model_name: str
    source_name: str
    source_rows: int
    source_mark: int
    metric: str
    metric_named: bool = False
    tolerance: float = 0.05
    label_delay: int | None = None
    keep: int = 400
    name: str | None = None
    by: str | int | None = None
    zone: str | None = None
    origin: int | None = None
    until: int | None = None
    logs: list[list[int]] = field(default_factory=list)
    unfinished: list[list[int]] = field(default_factory=list)
    dayfirst: bool | None = None
    by_literals: list[list[str]] = field(default_factory=list)
    confidence: bool = False
    began_as_format_1: bool = False


CONFIGURATION = configuration_record(Configuration)


def write_configuration(database: Database, config: Configuration) -> None:
    """Store the configuration, unless the state has the same one already."""
    saved = CONFIGURATION.dump(config)
    if read_configuration(database) != CONFIGURATION.load(saved):
        database.write("plan", saved)


def read_configuration(database: Database) -> Configuration | None:
    """The stored configuration, or None before the first run has ended."""
    saved = database.read("plan")
    return None if saved is None else CONFIGURATION.load(saved)
