import numpy as np
import pytest
from sklearn import metrics

from shiftgauge.measures.audit.numbers import NumberDraws, RegressionAuditDesign, believed_errors, number_estimates
from shiftgauge.metrics.custom import mape
from shiftgauge.metrics.regression import ERROR_METRICS, Residuals

PEERS = {"mae": metrics.mean_absolute_error, "rmse": metrics.root_mean_squared_error, "r2": metrics.r2_score}


@pytest.mark.parametrize("name", PEERS)
@pytest.mark.parametrize("origin", [0, 1e9])
def test_metrics_equal_scikit_learns(name, origin):
    rng = np.random.default_rng(0)
    y, predicted, weights = origin + rng.normal(size=(3, 50)), origin + rng.normal(size=50), rng.random(50)
    expected = [PEERS[name](each, predicted, sample_weight=weights) for each in y]
    assert ERROR_METRICS[name].of(Residuals(predicted, y, weights[None])) == pytest.approx(expected)


@pytest.mark.parametrize("predicted", [2.0, 3.0])
def test_r2_of_labels_that_do_not_vary_is_scikit_learns(predicted):
    y, predicted = np.full(4, 2.0), np.full(4, predicted)
    assert ERROR_METRICS["r2"].of(Residuals(predicted, y[None], np.ones((1, 4))))[0] == metrics.r2_score(y, predicted)


def test_mape_is_scikit_learns_without_the_rows_near_zero():
    y, predicted = np.array([10.0, -20, 0, 1e-6]), np.array([11.0, -15, 3, 3])
    assert mape(y, predicted) == pytest.approx(metrics.mean_absolute_percentage_error(y[:2], predicted[:2]))


@pytest.mark.parametrize("weighted", [False, True])
def test_audit_ranges_hold_and_the_estimate_is_unbiased(weighted):
    """Errors are skewed and go with the weights, and the belief about them is wrong."""
    rng, rows, found = np.random.default_rng(0), 150, []
    weights = rng.lognormal(0, 0.7, rows) if weighted else np.ones(rows)
    error = np.clip(rng.exponential(size=rows) * np.sqrt(weights) - 0.5, -6, 6)
    believed = believed_errors(rng.normal(size=rows), rng.random(rows))
    aim = RegressionAuditDesign(
        "mae", 1, 1, 0.05, (0.5, 2), rows, weights.sum(), tuple(np.average(believed, 1, weights))
    )
    true = {"mae": np.average(abs(error), weights=weights), "bias": np.average(error, weights=weights)}
    for _ in range(100):
        drawn = np.argsort(rng.exponential(size=rows) / weights)[:60]
        draws = NumberDraws(weights[drawn], error[drawn] + drawn, believed[:, drawn], drawn.astype(float))
        found.append([number_estimates(aim, draws, bound) for bound in (None, 6.0)])
    for name, value in true.items():
        rough, sure = (np.mean([each[k][name].low <= value <= each[k][name].high for each in found]) for k in (0, 1))
        assert rough >= 0.9 and sure >= 0.95
        assert np.mean([each[0][name].value for each in found]) == pytest.approx(value, abs=0.03)
