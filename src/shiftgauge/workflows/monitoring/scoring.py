"""The scorer of a state's metrics. A user's function is in no state, and comes again with each run."""

from dataclasses import replace

import numpy as np

from shiftgauge.belief.guards import parse_guards
from shiftgauge.core.errors import InputError
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.notation.words import listed
from shiftgauge.metrics.custom import Function, name_of, stated_as_loss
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
    for name, is_loss in config.own_metrics.items():
        function = _own_function(name, is_loss, options, task.named_functions.get(name))
        known[name] = task.oriented(replace(task.custom_metric(function, settings), name=name), is_loss)
    return task.scorer([known[name] for name in config.metrics], settings)


def _own_function(name: str, is_loss: bool, options: Options, built_in: Function | None) -> Function:
    given = {
        name_of(each.function): each.function for each in parse_guards(options.metric) if each.function is not None
    }
    if (function := given.get(name) or given.get(name.removeprefix("own_")) or built_in) is None:
        if not given:
            raise InputError(
                f"The state watches your own metric, {name}, and cannot hold it. Pass it as metric= again."
            )
        raise InputError(f"The state watches the metric {name}, not {listed(given)}. Pass that, or start a new state.")
    if stated_as_loss(function) not in (None, is_loss):
        raise InputError(
            f"The state began with {'lower' if is_loss else 'higher'} as better for {name}. Start a new one."
        )
    return function
