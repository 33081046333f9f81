"""What must agree between commands, and what must hardly matter."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import shiftgauge as sg
from tests.estimator.problems import SHIFTS, TASKS, problem
from tests.estimator.test_calibration import by_assess, by_monitor


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("labels", [0, 50])
def test_one_window_of_a_monitor_is_an_assessment(task, labels):
    problems = [problem(task, shift, seed=7, source_rows=1000, target_rows=500) for shift in SHIFTS]
    gaps = [own.gap(by_monitor(own, labels).value, by_assess(own, labels).value) for own in problems]
    assert np.mean(gaps) <= (0.5 if task == "classification" else 2)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("shift", ["none", "covariate"])
def test_one_label_changes_little(task, shift):
    own = problem(task, shift)
    without, with_one = by_assess(own, 0), by_assess(own, 1)
    width = without.high - without.low
    assert abs(with_one.value - without.value) < width / 5
    assert with_one.high - with_one.low == pytest.approx(width, rel=0.3)


@pytest.mark.parametrize("task", TASKS)
def test_a_segment_of_every_row_is_the_whole_target(task):
    own = problem(task, "covariate")
    result = sg.assess(own.source.assign(site="a"), own.unlabelled.assign(site="a"), by="site", **own.options)
    whole, (segment,) = result.metrics[own.metric].target, result.by
    assert own.gap(segment.metric.value, whole.value) < 0.5


@pytest.mark.parametrize("columns", [20, 64])
def test_a_column_of_noise_changes_little(columns):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(3000, columns + 1))).add_prefix("x")
    rows.loc[2000:, "x0"] += 1
    rows["p"] = expit(1.5 * rows.x0 + rows.x1)
    rows["y"] = rng.random(3000) < rows.p
    found = [
        sg.assess(own[:2000], own[2000:], label="y", score="p", effort="fast", quiet=True).target_accuracy.value
        for own in (rows, rows.drop(columns=f"x{columns}"))
    ]
    assert found[0] == pytest.approx(found[1], abs=0.015)
