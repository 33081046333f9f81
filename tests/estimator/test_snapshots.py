"""Seeded calls give the figures in snapshots.json, so a change that should move no number is shown to move none.

After a change that is meant to move them, and that the benchmarks support: python -m tests.estimator.test_snapshots
"""

import json
import warnings
from functools import partial
from pathlib import Path

import pytest

import shiftgauge as sg
from tests import shifts
from tests.estimator.problems import SHIFTS, TASKS, problem

FILE = Path(__file__).with_name("snapshots.json")


def interval(estimate):
    return [estimate.value, estimate.low, estimate.high]


def assessed(result):
    figures = {name: interval(each.target) for name, each in result.metrics.items()}
    return figures | {"tests": [result.shift_p_value, result.phd.value], "verdict": result.verdict}


def assess(task, shift, labels):
    own = problem(task, shift)
    return assessed(sg.assess(own.source, own.unlabelled, labels=own.labels(labels), **own.options))


def assess_own_model(generate):
    X, y, target, _ = generate()
    return assessed(sg.assess((X, y), target, effort="fast", quiet=True))


def monitor(task, shift, labels):
    own = problem(task, shift)
    history = sg.monitor(own.source, own.unlabelled, every=400, labels=own.labels(labels), **own.options)
    return {f"window {n}": interval(each.metrics[own.metric].target) for n, each in enumerate(history.windows)}


def adapt(task, shift, labels):
    own = problem(task, shift)
    model = sg.adapt(own.source, own.unlabelled, labels=own.labels(labels), **own.options)
    return {"gain": interval(model.summary.gain), "realised": [own.realised(model.predict(own.unlabelled))]}


CALLS = {
    f"{command.__name__} {task} {shift} {labels}": partial(command, task, shift, labels)
    for command, among in ((assess, SHIFTS), (monitor, ["covariate"]), (adapt, ["offset"]))
    for task in TASKS
    for shift in among
    for labels in (0, 40)
}
CALLS["three classes, drift"] = partial(assess_own_model, partial(shifts.drift, shares=(0.3, 0.3, 0.4)))
CALLS["vectors, drift"] = partial(assess_own_model, partial(shifts.drift, width=80, gap=0.3))
CALLS["label shift"] = partial(assess_own_model, shifts.new_shares)


@pytest.mark.parametrize("name", CALLS)
def test_a_seeded_call_gives_its_snapshot(name):
    """The tolerance allows for another processor's rounding, which can turn a drawn label or a tree's split."""
    expected, found = json.loads(FILE.read_text())[name], CALLS[name]()
    assert found.keys() == expected.keys()
    assert found.pop("verdict", None) == expected.pop("verdict", None)
    for key, figures in expected.items():
        assert found[key] == pytest.approx(figures, rel=0.01, abs=0.004), key


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    snapshots = {
        name: json.loads(json.dumps(call()), parse_float=lambda x: round(float(x), 4)) for name, call in CALLS.items()
    }
    lines = (f"{json.dumps(name)}: {json.dumps(figures)}" for name, figures in snapshots.items())
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
