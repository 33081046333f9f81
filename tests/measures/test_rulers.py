import numpy as np
import pytest
from sklearn import metrics

from shiftgauge.metrics.classification import METRICS
from shiftgauge.metrics.counts import AveragedClasses
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import ClassRuler


@pytest.mark.parametrize("name", ["accuracy", "precision", "recall", "f1"])
def test_on_any_rows_the_losses_give_the_metric(name):
    rng = np.random.default_rng(0)
    (y, said), weights = rng.integers(2, size=(2, 200)), rng.random(200) * (rng.random(200) < 0.5)
    ruler = ClassRuler(METRICS[name], 1, AveragedClasses.among(y, said, None, 2))
    loss, counts = ruler.losses(Predictions(said), ruler.known(y))
    expected = getattr(metrics, f"{name}_score")(y, said, sample_weight=weights)
    assert 1 - loss @ weights / (counts @ weights) == pytest.approx(expected)
    assert ruler.of(Predictions(said), ruler.known(y), weights) == pytest.approx([expected])


def test_an_average_is_over_the_classes_that_the_rows_have():
    y, said = np.array([0, 0, 1, 1]), np.array([0, 2, 1, 1])
    ruler = ClassRuler(METRICS["balanced_accuracy"], None, AveragedClasses(np.ones(3, bool), np.ones(3, bool)))
    assert ruler.of(Predictions(said), ruler.known(y), np.ones(4)) == pytest.approx([0.75])
