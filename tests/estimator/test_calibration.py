"""A quick check that intervals hold and estimates are near, for each task and command. Benchmarks judge finely."""

import numpy as np
import pytest

import shiftgauge as sg
from tests.estimator.problems import SHIFTS, TASKS, problem

SEEDS = range(3)


def by_assess(own, labels):
    return sg.assess(own.source, own.unlabelled, labels=own.labels(labels), **own.options).metrics[own.metric].target


def by_monitor(own, labels):
    rows = len(own.target)
    history = sg.monitor(own.source, own.unlabelled, labels=own.labels(labels), every=rows, **own.options)
    return history.windows[0].metrics[own.metric].target


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("command", [by_assess, by_monitor])
@pytest.mark.parametrize("labels", [0, 60])
def test_intervals_hold_and_beat_quoting_the_source(task, command, labels):
    problems = [problem(task, shift, seed) for shift in SHIFTS for seed in SEEDS]
    found = [(own, command(own, labels)) for own in problems]
    held = [each.low <= own.truth <= each.high for own, each in found]
    errors = [own.gap(each.value, own.truth) for own, each in found]
    quoted = [own.gap(own.on_source, own.truth) for own in problems]
    # A 90% interval misses four times or more in twelve with a chance of 2.6%.
    assert sum(held) >= 9
    assert np.mean(errors) < np.mean(quoted) / 2
    unshifted = [own.gap(each.high, each.low) for own, each in found[: len(SEEDS)]]
    assert max(unshifted) < (12 if task == "classification" else 30)


@pytest.mark.parametrize("task", TASKS)
def test_the_interval_of_a_gain_holds(task):
    held = []
    for own in (problem(task, shift, seed) for shift in ("covariate", "offset", "frozen") for seed in SEEDS):
        model = sg.adapt(own.source, own.unlabelled, labels=own.labels(60), **own.options)
        change = own.realised(model.predict(own.unlabelled)) - own.truth
        gain = change if task == "classification" else -change
        held.append(model.summary.gain.low - 1e-6 <= gain <= model.summary.gain.high + 1e-6)
    assert sum(held) >= 7
