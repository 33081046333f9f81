"""The options of one run, and how they meet those of the state's first."""

import json
import os
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from numbers import Integral
from typing import Any

import numpy as np

from shiftgauge.belief.guards import GivenMetrics, Guard, guards_for, parse_guards
from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.task import AUTO
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.encoders.frozen import Encoder
from shiftgauge.data.notation.words import listed
from shiftgauge.data.parse.periods import Every
from shiftgauge.data.read.options import ReadOptions, checked
from shiftgauge.data.read.table import match_names
from shiftgauge.storage.monitor.configuration import Configuration, read_configuration, write_configuration
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.monitor.migration import migrate
from shiftgauge.tasks.base import Task
from shiftgauge.workflows.assessment import measuring
from shiftgauge.workflows.assessment.question import names_in

_FLAGS = {"target_shares": "--target-share", "types": "--type"}
# No later source can change these, since the models' windows and labels must line up.
_OF_THE_STATE = "every", "time", "timezone", "id", "version"
_OUTPUTS = "prediction", "score"
_OF_A_SOURCE = "threshold", "positive", "weight", "group", "drop", "cost", "target_shares", "target_mean", "types"


@dataclass(frozen=True, eq=False)
class Options:
    """None is an option that was not given.

    Attributes:
        fixed: by keyword, those that the run with a source settles.
        movable: those that any run may change, which then stay so.
        encoders: by kind of column, those that the state has, and that a source is to be read with.
    """

    fixed: Mapping[str, Any]
    movable: Mapping[str, Any]
    model: Any
    transform: Any
    metric: GivenMetrics
    cost: Any
    shares: Mapping[Any, tuple[float, float]]
    reading: ReadOptions
    asked_task: str = AUTO
    since: Any = None
    encoders: Mapping[Any, Encoder] = field(default_factory=dict)

    def __post_init__(self) -> None:
        measuring.asked_task(self.asked_task, target_mean=self.fixed["target_mean"])
        for name in ("label_delay", "keep"):
            if (value := self.movable[name]) is not None and not (isinstance(value, Integral) and int(value) >= 1):
                raise InputError(f"{_flag(name)} is a number of windows, 1 or more, not {value!r}.")

    @property
    def every(self) -> Every | None:
        """The windows' length."""
        return None if self.fixed["every"] is None else Every.of(self.fixed["every"])

    @property
    def positive(self) -> Any:
        """The positive class."""
        return self.fixed["positive"]

    @property
    def threshold(self) -> float | None:
        """The score above which the prediction is positive."""
        return self.fixed["threshold"]

    @property
    def timezone(self) -> str | None:
        """The zone whose calendar cuts the windows."""
        return self.fixed["timezone"]

    @property
    def by(self) -> list[str] | None:
        """The columns to give figures by. An empty name stands for none."""
        return None if self.movable["by"] is None else list(filter(None, dict.fromkeys(names_in(self.movable["by"]))))

    @property
    def task(self) -> str:
        """The task as it was asked for."""
        return measuring.asked_task(self.asked_task, self.metric, self.fixed["target_mean"])

    def check_task(self, task: Task) -> None:
        """Refuse what is for the other task."""
        if self.asked_task not in (AUTO, task.name):
            raise InputError(
                f"--task is {self.asked_task}, and the state's is {task.name}. Leave it out, or start anew."
            )
        measuring.check_task(task, self.metric, {**self.fixed, "cost": self.cost, "target_share": self.shares or None})

    def settled(self) -> dict[str, Any]:
        """The fixed options that were given, as JSON data."""
        given = {**self.fixed, "every": self.every and str(self.every), "types": self.reading.get("types")}
        given |= {"target_shares": {str(name): ends for name, ends in self.shares.items()}}
        if (encoder := given["encoder"]) is not None:
            given["encoder"] = encoder.revision if isinstance(encoder, Encoder) else os.fspath(encoder)
        if isinstance(given["score"], Mapping):
            given["score"] = {str(name): column for name, column in given["score"].items()}
        plain = json.loads(json.dumps(given, default=lambda value: np.asarray(value).tolist()))
        return {name: value for name, value in plain.items() if value not in (None, [], {})}

    def check_against(self, config: Configuration) -> None:
        """Refuse an option that would change what the state's figures mean."""
        self._check_same(config, self.settled())
        if self.model is not None and config.predicted_by != "model":
            raise InputError(
                f"The state watches {config.model_name}. Leave --model out, or pass a source with --since."
            )

    def fit(self, config: Configuration) -> bool:
        """Whether every fixed option that is given is as a configuration has it."""
        return all(_spelled(value) == _spelled(_had(name, config)) for name, value in self.settled().items())

    def _check_same(self, config: Configuration, given: Mapping[str, Any]) -> None:
        for name, value in given.items():
            if _spelled(value) != _spelled(first := _had(name, config)):
                was = f"has {json.dumps(first)}" if first is not None else "has none"
                remedy = "start a new state" if name in _OF_THE_STATE else "pass a source with --since"
                raise InputError(
                    f"{_flag(name)} is {json.dumps(value)}, and the state {was}. Leave it out, or {remedy}."
                )

    def following(self, config: Configuration, schema: Schema) -> "Options":
        """The options for a source that comes after this configuration's. Those that are left out stay as they were."""
        given, before = self.settled(), dict(config.asked)
        self._check_same(config, {name: value for name, value in given.items() if name in _OF_THE_STATE})
        # A new way to name the model's outputs replaces the old one.
        if self.model is not None or (given.keys() & {*_OUTPUTS} and config.predicted_by != "columns"):
            before = {name: value for name, value in before.items() if name not in _OUTPUTS}
        for name, rival in (("prediction", "threshold"), ("threshold", "prediction")):
            if name in given:
                before.pop(rival, None)
        fixed = {name: value if name in given else before.get(name) for name, value in self.fixed.items()}
        # The default encoder, or the way that it makes features, may have changed since the state began.
        is_same = given.get("encoder", before.get("encoder")) == before.get("encoder")
        encoders = {column.kind: column.encoder for column in schema.columns if column.encoder and is_same}
        reading = checked({**config.reading, "types": before.get("types"), **self.reading})
        shares = self.shares or {name: tuple(ends) for name, ends in before.get("target_shares", {}).items()}
        return replace(
            self,
            fixed=fixed,
            movable={**self.movable, "by": config.by if self.by is None else self.by},
            metric=self.metric or [Guard(**each).as_text() for each in config.guards] or None,
            cost=config.costs if self.cost is None else self.cost,
            shares=shares,
            encoders=encoders,
            reading=reading,
            asked_task=schema.task,
        )

    def apply_to(self, config: Configuration, newest: Configuration) -> None:
        """Set the options that can change. An earlier model needs the figures of the leading guard alone."""
        if self.metric is not None:
            for guard, function in parse_guards(self.metric):
                if function is not None and newest.own_metrics.keys().isdisjoint([guard.metric, f"own_{guard.metric}"]):
                    raise InputError("A metric of your own must be there from a state's first run. Start a new state.")
                if function is None and guard.metric not in newest.metrics:
                    raise InputError(
                        f"The state has no figures for {guard.metric}. Its metrics are {listed(newest.metrics, 16)}."
                    )
            newest.guards = [asdict(each) for each in guards_for(newest.metrics, self.metric)]
            newest.metric = newest.guards[0]["metric"]
        if newest.metric not in config.metrics:
            raise InputError(
                f"An earlier model in the state has no figures for {newest.metric}, so that cannot lead. Name one of "
                f"{listed(config.metrics, 12)} as the first --metric."
            )
        config.metric, config.guards = (
            newest.metric,
            [each for each in newest.guards if each["metric"] in config.metrics],
        )
        for name, value in {**self.movable, "by": self.by}.items():
            if value is not None:
                setattr(config, name, int(value) if name in ("label_delay", "keep") else value)
        if any(match_names([name], [str(config.roles.label)]) for name in config.by):
            raise InputError("--by names the label, which the log does not have. Name another column.")
        config.reading |= {name: value for name, value in self.reading.items() if name != "types"}


def restore_defaults(database: Database, names: Collection[str]) -> None:
    """Undo options that an earlier run gave a state, as far as they can change."""
    if lasting := [name for name in sorted(names) if name in (*_OF_THE_STATE, *_OF_A_SOURCE)]:
        notes.warn(f"The state keeps {listed(lasting)} as it had. Another value takes a new source or a new state.")
    if names:
        migrate(database)
    for part in map(database.of_model, count() if names else ()):
        if (config := read_configuration(part)) is None:
            return
        for name in {"tolerance", "label_delay", "keep", "until"} & {*names}:
            setattr(config, name, getattr(Configuration, name))
        if "by" in names:
            config.by = []
        if "metric" in names:
            config.metric, config.guards = config.metrics[0], []
        config.reading = {name: value for name, value in config.reading.items() if name not in names}
        write_configuration(part, config)


def _had(name: str, config: Configuration) -> Any:
    implied = {"effort": "standard", "seed": 0, "timezone": config.zone, "threshold": config.threshold}
    return config.asked.get(name, implied.get(name))


def _spelled(value: Any) -> Any:
    """What Python and the command line have in common: 1 and "1", and one column and a list of one."""
    if isinstance(value, dict):
        return {name: _spelled(each) for name, each in value.items()}
    return sorted(str(each).casefold() for each in (value if isinstance(value, list) else [value]))


def _flag(name: str) -> str:
    return _FLAGS.get(name, f"--{name.replace('_', '-')}")
