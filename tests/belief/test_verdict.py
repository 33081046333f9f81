import numpy as np
import pytest

from shiftgauge.belief.verdict import decide
from shiftgauge.core.estimate import Estimate, MetricEstimate
from shiftgauge.metrics.classification import METRICS
from shiftgauge.metrics.counts import AveragedClasses
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.tasks.classification.recalls import collapsed_recalls
from shiftgauge.tasks.classification.scorer import ClassScorer


def metric(drop, source=0.9, absolute=True):
    value = Estimate(source, source, source, 0.95, "exact")
    return MetricEstimate(value, value, Estimate(*drop, 0.9, "empirical"), "Metric", absolute, absolute)


@pytest.mark.parametrize(
    ("p", "rows", "drop", "verdict", "despite_a_fault"),
    [
        (0.3, 300, (0.01, -0.06, 0.08), "no_shift", "unclear"),
        (0.3, 300, (0.2, 0.1, 0.3), "harmful", "harmful"),
        (0.3, 40, (0.0, -0.1, 0.1), "unclear", "unclear"),
        (0.01, 300, (0.02, -0.01, 0.05), "harmless", "unclear"),
        (0.01, 300, (0.08, 0.01, 0.2), "harmful", "harmful"),
        (0.01, 300, (0.08, -0.01, 0.2), "unclear", "unclear"),
        (0.01, 300, (0.04, 0.01, 0.07), "unclear", "unclear"),
    ],
)
def test_the_verdicts(p, rows, drop, verdict, despite_a_fault):
    assert decide(metric(drop), 0.05, p, rows)[0] == verdict
    decision, reason = decide(metric(drop), 0.05, p, rows, ["x0 broke"])
    assert (decision, "x0 broke" in reason) == (despite_a_fault, True)


def test_a_loss_has_a_tolerance_that_is_a_share_of_its_source_value():
    assert decide(metric((3, 1, 4), 100, absolute=False), 0.05, 0, 300)[0] == "harmless"
    assert decide(metric((0.03, 0.01, 0.04), 0.2, absolute=False), 0.05, 0, 300)[0] == "harmful"


def test_the_reason_has_one_sign_for_a_drop():
    assert "drop of 14.1 points (interval 3.0 to 25.0)" in decide(metric((0.141, 0.03, 0.25)), 0.05, 0, 300)[1]


def test_only_a_recall_that_surely_fell_by_half_has_collapsed():
    """The first class falls by a third, and the last has too few rows to be sure."""
    y, predicted = np.repeat([[0, 0, 1, 1, 2], [0, 1, 1, 0, 0]], [600, 400, 20, 180, 3], axis=1)
    averaged = AveragedClasses.among(y, predicted, None, 3)
    scorer = ClassScorer([METRICS["accuracy"]], classes=np.array(list("abc")), averaged=averaged)
    (clause,) = collapsed_recalls(scorer, np.array([0.9, 0.8, 0.4]), Predictions(predicted), y[None], np.ones(len(y)))
    assert "'b' drops from 80% to an estimated 10%" in clause
