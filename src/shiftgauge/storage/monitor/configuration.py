"""The configuration of one model in a state: what its first run settles for all later ones, and how far it has come."""

from dataclasses import dataclass, field
from typing import Any

from shiftgauge.data.parse.roles import Roles
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.records.monitor import configuration_record

# The version of a model that another has taken every row from. No row has it.
REPLACED = ""


@dataclass
class Configuration:
    """A monitor's configuration and progress. Every attribute is JSON data.

    Attributes:
        asked: the options that cannot change, as the user gave them.
        predicted_by: "columns", "model" for the user's, "copies" of an unfitted one, or the name of a learner of ours.
        temperature: what calibrates such a learner.
        threshold: the score above which the prediction is positive, if the classes come from one.
        metrics: the metrics' names. ``own_metrics`` says of each that is a function whether it is a loss.
        objections: clauses that forbid a verdict to keep the model.
        source_mark: a hash of the source's rows.
        zone, origin: the calendar's, once a row with a time has come.
        logs: the length and hash of each log that was taken, and of each of its files.
        unfinished: of each log whose last line had no line break: how many rows came before, their hash, and the
            key and the hash of that row.
        dayfirst: the order of day and month that the last log showed, if it showed one.
        by_literals: each ``by`` column and text that no feature stands for, such as a version 1.10.
        by_numbers: for each ``by`` column that is no feature, whether it holds numbers.
        guards: the fields of each ``Guard`` that the user named.
        reference: the number of the model whose source this one is held against, which is usually its own.
        since, version: its rows are those from this moment on that have this in the version column.
        source_versions: the versions that the source is of.
        inflation, memorised: as ``inflation_of`` gives them.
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
    own_metrics: dict[str, bool]
    costs: list[list[float]] | None
    objections: list[str]
    model_name: str
    source_name: str
    source_rows: int
    source_mark: int
    metric: str
    tolerance: float = 0.05
    label_delay: int | None = None
    keep: int = 400
    name: str | None = None
    by: list[str] = field(default_factory=list)
    zone: str | None = None
    origin: int | None = None
    until: int | None = None
    logs: list[list[int]] = field(default_factory=list)
    unfinished: list[list[int]] = field(default_factory=list)
    dayfirst: bool | None = None
    by_literals: list[list[str]] = field(default_factory=list)
    confidence: bool = False
    began_as_format_1: bool = False
    by_numbers: dict[str, bool] = field(default_factory=dict)
    guards: list[dict[str, Any]] = field(default_factory=list)
    reference: int = 0
    since: int | None = None
    version: str | None = None
    source_versions: list[str] = field(default_factory=list)
    inflation: str | None = None
    memorised: bool = False

    def carry_on_from(self, earlier: "Configuration", since: int | None) -> None:
        """Take what all the models of a state have in common."""
        self.since = since
        for name in ("tolerance", "label_delay", "keep", "name", "by", "zone", "origin", "until", "dayfirst"):
            setattr(self, name, getattr(earlier, name))
        self.began_as_format_1 = earlier.began_as_format_1

    @property
    def output_name(self) -> str | None:
        """The column that best shows what the model does, if it is known only by its columns."""
        return next((str(name) for name in (*self.roles.scores[-1:], self.roles.prediction) if name is not None), None)

    @property
    def has_source(self) -> bool:
        """False for a version that is held against another version's source."""
        return self.version is None or self.version in self.source_versions

    def texts_of(self, column: str) -> dict[str, int]:
        """The place in ``by_literals`` of each of a column's texts, counted from 1."""
        return {text: place for place, (name, text) in enumerate(self.by_literals, 1) if name == column}

    def add_text(self, column: str, text: str) -> int:
        """Returns its place."""
        self.by_literals.append([column, text])
        return len(self.by_literals)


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
