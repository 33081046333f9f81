"""The scorer of a state's metrics. A user's function is in no state, and comes again with each run."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.data.encode.schema import Schema
from shiftgauge.metrics.custom import name_of, stated_as_loss
from shiftgauge.metrics.scorer import Scorer
from shiftgauge.storage.monitor.configuration import Configuration
from shiftgauge.tasks.base import ScorerSettings
from shiftgauge.tasks.registry import task_of
from shiftgauge.workflows.monitoring.options import Options


def restored_scorer(config: Configuration, options: Options, schema: Schema, settings: ScorerSettings) -> Scorer:
    """The scorer that the state's first run had."""
    task = task_of(schema)
    settings = replace(settings, costs=None if config.costs is None else np.array(config.costs))
    known = task.metrics(settings.costs)
    if config.own_metric is not None:
        name, is_loss = config.own_metric
        function = None if callable(options.metric) else task.named_functions.get(name)
        metric = task.custom_metric(function or _own_function(name, is_loss, options), settings)
        known[name] = task.oriented(replace(metric, name=name), is_loss)
    return task.scorer([known[name] for name in config.metrics], settings)


def _own_function(name: str, is_loss: bool, options: Options) -> Callable[..., float]:
    if not callable(options.metric):
        raise InputError(f"The state watches your own metric, {name}, and cannot hold it. Pass it as metric= again.")
    if name not in (given := name_of(options.metric), f"own_{given}"):
        raise InputError(f"The state watches the metric {name}, not {given}. Pass that, or start a new state.")
    if stated_as_loss(options.metric) not in (None, is_loss):
        raise InputError(
            f"The state began with {'lower' if is_loss else 'higher'} as better for {name}. Start a new one."
        )
    return options.metric
