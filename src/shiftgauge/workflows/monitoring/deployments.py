"""A state watches one model after another. Each has its own configuration and windows, in its own part of the state."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import as_text
from shiftgauge.storage.monitor.baseline import read_baseline
from shiftgauge.storage.monitor.configuration import Configuration, read_configuration
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.monitor.summaries import Pools, Summaries, read_summaries
from shiftgauge.workflows.monitoring.monitor import Monitor
from shiftgauge.workflows.monitoring.options import Options
from shiftgauge.workflows.monitoring.scoring import restored_scorer

MOST_MODELS = 500


@dataclass(eq=False)
class Deployment:
    """One model: from some time on, or under one name in the version column."""

    number: int
    database: Database
    monitored: Monitor
    summaries: Summaries = field(default_factory=dict)
    pools: Pools = field(default_factory=dict)

    @property
    def config(self) -> Configuration:
        """Its configuration."""
        return self.monitored.config


def read_deployments(database: Database, options: Options, device: str) -> list[Deployment]:
    """Those that a state has, oldest first. The run's model, if it has one, is that of the newest source."""
    configs = list[Configuration]()
    while (config := read_configuration(database.of_model(len(configs)))) is not None:
        configs.append(config)
    baselines = {
        number: read_baseline(database.of_model(number), partial(restored_scorer, configs[number], options), device)
        for number in {each.reference for each in configs}
    }
    newest, found = max(baselines, default=0), []
    for number, config in enumerate(configs):
        own = options if config.reference == newest else replace(options, model=None)
        part = database.of_model(number)
        found.append(Deployment(number, part, Monitor(config, baselines[config.reference], own), read_summaries(part)))
    return found


def newest_source(deployments: Sequence[Deployment]) -> Deployment:
    """The one whose source came last."""
    return deployments[max(each.config.reference for each in deployments)]


def add_version(deployments: list[Deployment], like: Deployment, version: str) -> Deployment:
    """A further one, for a version that is held against the source of another."""
    check_count(deployments)
    config = replace(deepcopy(like.config), version=version, logs=[], unfinished=[])
    number = len(deployments)
    deployments.append(Deployment(number, like.database.of_model(number), replace(like.monitored, config=config)))
    return deployments[-1]


def check_count(deployments: Sequence[Deployment]) -> None:
    """Refuse one model too many."""
    if len(deployments) >= MOST_MODELS:
        raise InputError(
            f"A state can watch {MOST_MODELS} models or versions, and this would be one more. Check that --version "
            "names the model's version, or start a new state."
        )


def all_classes(deployments: Sequence[Deployment]) -> Array:
    """Those of every source, as text, in the order in which they came. Labels wait for their rows as codes of these."""
    sources = sorted({each.config.reference for each in deployments})
    own = (deployments[number].monitored.baseline.reference.schema.classes.tolist() for number in sources)
    return np.array(list(dict.fromkeys(as_text(name) for classes in own for name in classes)), object)
