import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from shiftgauge.metrics.classification import METRICS, cost_metric
from shiftgauge.metrics.counts import AveragedClasses, SoftCounts, one_hot
from shiftgauge.metrics.predictions import Predictions


def band_by_band(y, scores, weights, positive):
    gaps = np.zeros(10)
    for label, row, weight in zip(y, scores, weights, strict=True):
        judged = row.argmax() if positive is None else positive
        band = sum(row[judged] > edge for edge in np.linspace(0, 1, 11)[1:-1])
        gaps[band] += weight * ((label == judged) - row[judged])
    return np.abs(gaps).sum() / weights.sum()


def by_roc_curve(is_positive, scores, weights):
    """Gini, KS and the lift."""
    false, found, _ = sk.roc_curve(is_positive, scores, sample_weight=weights)
    rate = np.average(is_positive, weights=weights)
    lift = 10 * np.interp(0.1, rate * found + (1 - rate) * false, found)
    return {"gini": 2 * sk.auc(false, found) - 1, "ks": np.abs(found - false).max(), "lift": lift}


def by_scikit_learn(y, predictions, weights, positive, costs):
    classes, codes, scores = np.arange(len(costs)), predictions.values, predictions.scores
    given = {"sample_weight": weights}
    average = given | {"average": "macro", "labels": None if positive is None else [positive], "zero_division": 0}
    judged = np.unique(y) if positive is None else [positive]
    seen = np.union1d(y, codes) if positive is None else [positive]
    of_positive = {}
    if positive is not None:
        observed = weights @ (y == positive)
        expected = weights @ scores[:, positive]
        of_positive = {"label_rate": observed / weights.sum(), "observed_expected": expected and observed / expected}
        of_positive |= by_roc_curve(y == positive, scores[:, positive], weights)
    return of_positive | {
        "calibration_error": band_by_band(y, scores, weights, positive),
        "accuracy": sk.accuracy_score(y, codes, **given),
        "balanced_accuracy": sk.balanced_accuracy_score(y, codes, **given),
        "precision": sk.precision_score(y, codes, **average),
        "recall": sk.recall_score(y, codes, **average),
        "f1": sk.f1_score(y, codes, **average),
        "specificity": np.mean([sk.recall_score(y != k, codes != k, **given) for k in seen]),
        "roc_auc": np.mean([sk.roc_auc_score(y == k, scores[:, k], **given) for k in judged]),
        "average_precision": np.mean([sk.average_precision_score(y == k, scores[:, k], **given) for k in judged]),
        "log_loss": sk.log_loss(y, scores, labels=classes, **given),
        "brier": sum(sk.brier_score_loss(y == k, scores[:, k], **given) for k in classes) / (1 + (len(classes) == 2)),
        "cost": np.sum(sk.confusion_matrix(y, codes, labels=classes, **given) * costs) / weights.sum(),
    }


def ours(predictions, labels, weights, positive, costs):
    averaged = AveragedClasses.among(labels[0].argmax(axis=0), predictions.values, weights, len(costs))
    counts = SoftCounts(predictions, labels, weights[None], positive, averaged)
    metrics = [
        each for each in (*METRICS.values(), cost_metric(costs)) if positive is not None or not each.needs_positive
    ]
    return {metric.name: metric.of(counts) for metric in metrics}


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(4, 60), st.booleans(), st.booleans(), st.booleans())
def test_on_real_labels_each_equals_scikit_learns(seed, classes, rows, ties, weighted, one_class):
    rng = np.random.default_rng(seed)
    y = np.append([0, 1], rng.integers(classes, size=rows))
    counts = rng.integers(0, 3 if ties else 10**6, (len(y), classes))
    counts[counts.sum(axis=1) == 0] = 1
    codes = rng.integers(rng.integers(1, classes + 1), size=len(y))
    predictions = Predictions(codes, counts / counts.sum(axis=1, keepdims=True), True)
    weights = rng.exponential(size=len(y)) if weighted else np.ones(len(y))
    options = weights, int(rng.integers(2)) if one_class or classes == 2 else None, rng.normal(size=(classes, classes))
    found = ours(predictions, one_hot(y[None], classes), *options)
    assert {name: values[0] for name, values in found.items()} == pytest.approx(
        by_scikit_learn(y, predictions, *options)
    )


@given(st.integers(0, 10**6), st.integers(2, 4), st.booleans())
def test_under_probabilities_each_is_its_mean_over_simulated_labels(seed, classes, weighted):
    rng, rows, draws = np.random.default_rng(seed), 1500, 60
    logits = rng.normal(size=(rows, classes)) * rng.uniform(0.5, 3) + rng.normal(size=classes) / 2
    truth, scores = softmax(logits, axis=1), softmax(logits.round() + rng.integers(2, size=logits.shape), axis=1)
    predictions = Predictions(scores.argmax(axis=1), scores, True)
    weights = rng.uniform(0.2, 2, rows) if weighted else np.ones(rows)
    options = weights, 1 if classes == 2 else None, rng.random((classes, classes))
    labels = rng.multinomial(1, truth, (draws, rows)).transpose(0, 2, 1).astype(float)
    believed, simulated = ours(predictions, truth.T[None], *options), ours(predictions, labels, *options)
    for name, values in simulated.items():
        assert believed[name][0] == pytest.approx(values.mean(), abs=0.004 + 4 * values.std() / draws**0.5), name


def test_the_calibration_error_is_that_of_scikit_learns_curve_and_a_weight_repeats_a_row():
    rng = np.random.default_rng(0)
    p, times = rng.random(500), rng.integers(4, size=500)
    y = (rng.random(500) < p**2).astype(int)
    observed, expected = calibration_curve(y.repeat(times), p.repeat(times), n_bins=10)
    shares = np.histogram(p, 10, (0, 1), weights=times)[0] / times.sum()
    predictions = Predictions((p > 0.5) * 1, np.column_stack([1 - p, p]), True)
    for unit, dtype in ((1.0, float), (1e25, np.float32)):
        counts = SoftCounts(predictions, one_hot(y[None], 2, dtype), unit * times[None], 1, None)
        assert METRICS["calibration_error"].of(counts) == pytest.approx([shares @ np.abs(observed - expected)], 1e-5)


@pytest.mark.parametrize("rows", [100, 1000])
def test_under_a_calibrated_models_probabilities_the_calibration_error_is_all_sampling_floor(rows):
    rng, metric = np.random.default_rng(0), METRICS["calibration_error"]
    p, weights = rng.random(rows), rng.uniform(0.2, 2, (1, rows))
    predictions = Predictions((p > 0.5) * 1, np.column_stack([1 - p, p]), True)
    drawn = SoftCounts(predictions, one_hot((rng.random((2000, rows)) < p) * 1, 2), weights, 1, None)
    believed = SoftCounts(predictions, predictions.scores.T[None], weights, 1, None)
    assert metric.of(believed) == pytest.approx([metric.of(drawn).mean()], rel=0.03)
    assert metric.sampling_floor(believed) == pytest.approx(metric.of(believed))


def test_no_positive_rows_and_no_positive_predictions_divide_by_nothing():
    predictions = Predictions(np.zeros(5, int), np.tile([0.9, 0.1], (5, 1)), True)
    with np.errstate(all="raise"):
        found = ours(predictions, one_hot(np.zeros((1, 5), int), 2), np.ones(5), 1, np.eye(2))
    assert (found["f1"][0], found["precision"][0], found["accuracy"][0]) == (0, 0, 1)
