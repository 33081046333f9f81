"""The benchmarks use the workflows' inner steps, so they must give what the public calls give."""

import numpy as np
import pytest

import shiftgauge as sg
from benchmarks import estimate, panels
from benchmarks.suite import Task


@pytest.mark.usefixtures("brief")
def test_the_benchmarks_figures_are_those_of_assess_and_adapt(datasets):
    task = Task("heart", "Hungary", "Switzerland")
    source, (X, truth), _ = task.load()
    measured = panels.run_panel(task, "fast")
    model = sg.adapt(source, X, effort="fast")
    assert measured["accuracy"]["auto"][0] == pytest.approx(100 * np.mean(model.predict(X) == truth))
    result = sg.assess(source, X, effort="fast")
    (kind,) = measured["cases"].keys() - set(result.panel)
    case = estimate.judge(measured["cases"][kind] | {"accuracy": result.source_accuracy.value}, None)
    assert case["truth"] == np.mean(result.predictions == truth)
    assert (case["shiftgauge"], case["verdict"]) == (pytest.approx(result.target_accuracy.value), result.verdict)
