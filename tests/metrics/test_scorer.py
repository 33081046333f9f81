import numpy as np
import pytest
from sklearn import metrics

from shiftgauge.metrics.classification import METRICS
from shiftgauge.metrics.counts import AveragedClasses
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.tasks.classification.scorer import ClassScorer


@pytest.mark.parametrize("name", ["accuracy", "precision", "recall", "f1"])
def test_on_any_rows_the_losses_give_the_metric(name):
    rng = np.random.default_rng(0)
    (y, predicted), weights = rng.integers(2, size=(2, 200)), rng.random(200) * (rng.random(200) < 0.5)
    scorer = ClassScorer(
        [METRICS[name]], 1, classes=np.arange(2), averaged=AveragedClasses.among(y, predicted, None, 2)
    )
    loss, counts = scorer.row_losses(Predictions(predicted), scorer.as_expected(y))
    expected = getattr(metrics, f"{name}_score")(y, predicted, sample_weight=weights)
    assert 1 - loss @ weights / (counts @ weights) == pytest.approx(expected)
    assert scorer.under(Predictions(predicted), scorer.as_expected(y), weights) == pytest.approx([expected])


def test_an_average_is_over_the_classes_that_the_rows_have():
    y, predicted = np.array([0, 0, 1, 1]), np.array([0, 2, 1, 1])
    scorer = ClassScorer(
        [METRICS["balanced_accuracy"]], classes=np.arange(3), averaged=AveragedClasses(*np.ones((2, 3), bool))
    )
    assert scorer.under(Predictions(predicted), scorer.as_expected(y), np.ones(4)) == pytest.approx([0.75])
