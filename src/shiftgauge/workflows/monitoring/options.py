"""The options of one run, and how they meet those of the state's first."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.core.task import AUTO
from shiftgauge.data.notation.words import listed
from shiftgauge.data.parse.periods import Every
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.storage.monitor.configuration import Configuration
from shiftgauge.tasks.base import Task
from shiftgauge.workflows.assessment import measuring

_FLAGS = {"target_shares": "--target-share", "types": "--type"}


@dataclass(frozen=True, eq=False)
class Options:
    """None is an option that was not given.

    Attributes:
        fixed: by keyword, those that the first run settles.
        movable: those that any run may change, which then stay so.
    """

    fixed: Mapping[str, Any]
    movable: Mapping[str, Any]
    model: Any
    transform: Any
    metric: str | Callable[..., float] | None
    cost: Any
    shares: Mapping[Any, tuple[float, float]]
    reading: ReadOptions
    asked_task: str = AUTO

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
        if isinstance(given["score"], Mapping):
            given["score"] = {str(name): column for name, column in given["score"].items()}
        plain = json.loads(json.dumps(given, default=lambda value: np.asarray(value).tolist()))
        return {name: value for name, value in plain.items() if value not in (None, [], {})}

    def check_against(self, config: Configuration) -> None:
        """Refuse an option that would change what the state's figures mean."""
        for name, value in self.settled().items():
            if _spelled(value) != _spelled(first := config.asked.get(name, _implied(name, config))):
                was = f"had {json.dumps(first)}" if first is not None else "had none"
                raise InputError(
                    f"{_flag(name)} is {json.dumps(value)}, and the state's first run {was}. Leave it out, or start "
                    "a new state."
                )
        if self.model is not None and config.predicted_by != "model":
            raise InputError(f"The state watches {config.model_name}. Leave --model out, or start a new state.")
        if callable(self.metric) and config.own_metric is None:
            raise InputError("A metric of your own must be there from a state's first run. Start a new state.")

    def apply_to(self, config: Configuration) -> None:
        """Set the options that can change."""
        if isinstance(self.metric, str):
            if self.metric not in config.metrics:
                raise InputError(
                    f"The state has no figures for {self.metric}. Its metrics are {listed(config.metrics, 12)}."
                )
            config.metric, config.metric_named = self.metric, True
        for name, value in self.movable.items():
            if value is not None:
                setattr(config, name, int(value) if name in ("label_delay", "keep") else value)
        config.reading |= {name: value for name, value in self.reading.items() if name != "types"}


def _implied(name: str, config: Configuration) -> Any:
    return {"effort": "standard", "seed": 0, "timezone": config.zone, "threshold": config.threshold}.get(name)


def _spelled(value: Any) -> Any:
    """What Python and the command line have in common: 1 and "1", and one column and a list of one."""
    if isinstance(value, dict):
        return {name: _spelled(each) for name, each in value.items()}
    return sorted(str(each).casefold() for each in (value if isinstance(value, list) else [value]))


def _flag(name: str) -> str:
    return _FLAGS.get(name, f"--{name.replace('_', '-')}")
