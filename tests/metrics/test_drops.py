import numpy as np
import pytest

from shiftgauge.metrics.classification import METRICS
from shiftgauge.metrics.regression import ERROR_METRICS, Residuals

EVERY = METRICS | ERROR_METRICS


@pytest.mark.parametrize(
    ("name", "source", "target", "drop"),
    [
        ("bias", 1, -3, 2),
        ("observed_expected", 0.9, 1.3, 0.2),
        ("observed_expected", 0.8, 1.1, -0.1),
        ("label_rate", 0.3, 0.2, 0.1),
        ("label_rate", 0.3, 0.4, 0.1),
        ("label_mean", -5, -7, 2),
    ],
)
def test_some_metrics_are_worse_on_either_side(name, source, target, drop):
    assert EVERY[name].signed and EVERY[name].worse(target, source) == pytest.approx(drop)


@pytest.mark.parametrize("name", EVERY)
def test_the_range_of_drops_is_that_of_every_value_in_the_interval(name):
    metric, (low, high) = EVERY[name], np.sort(np.random.default_rng(0).uniform(-1, 2, (2, 40)), axis=0)
    drops = metric.worse(np.linspace(low, high, 5001), 0.4)
    np.testing.assert_allclose(metric.drop_range(low, high, 0.4), [drops.min(axis=0), drops.max(axis=0)], atol=1e-3)


def test_the_label_mean_is_weighted():
    residuals = Residuals(np.zeros(3), np.array([[1.0, 2, 7]]), np.array([[2.0, 1, 1]]))
    assert ERROR_METRICS["label_mean"].of(residuals) == pytest.approx([2.75])
