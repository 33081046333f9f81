import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from shiftgauge.core.errors import InputError
from shiftgauge.measures import accuracy, atc, cot, difference_of_confidences, dis2, seed_disagreement


def calibrated(n, sharpness, seed, classes=3):
    """Probabilities, with labels drawn from them."""
    rng = np.random.default_rng(seed)
    p = softmax(sharpness * rng.normal(size=(n, classes)), axis=1)
    return p, (rng.random((n, 1)) > p.cumsum(axis=1)).sum(axis=1)


def binary(*confidences):
    return np.column_stack([confidences, 1 - np.array(confidences)])


@pytest.mark.parametrize("score", ["confidence", "entropy"])
def test_atc_counts_target_rows_above_the_threshold(score):
    source, labels = binary(0.6, 0.7, 0.8, 0.9), [1, 0, 0, 0]
    assert atc(source, labels, binary(0.55, 0.58, 0.59, 0.75, 0.95), score=score) == pytest.approx(2 / 5)


@pytest.mark.parametrize("estimator", [atc, difference_of_confidences])
@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_the_source_as_its_own_target_gives_source_accuracy_despite_ties(estimator, decimals):
    p, y = calibrated(500, 2.0, 0, classes=2)
    p = binary(*p[:, 0].round(decimals))
    assert estimator(p, y, p) == pytest.approx(np.mean(p.argmax(axis=1) == y))


def test_atc_of_a_model_that_is_always_wrong_or_always_right():
    p = binary(0.6, 0.9)
    assert (atc(p, [1, 1], p), atc(p, [0, 0], p)) == (0.0, 1.0)


def test_difference_of_confidences_is_exact_for_a_calibrated_model():
    source, (target, truth) = calibrated(20_000, 4.0, 0), calibrated(20_000, 1.0, 1)
    actual = np.mean(target.argmax(axis=1) == truth)
    assert difference_of_confidences(*source, target) == pytest.approx(actual, abs=0.015)


def test_cot_is_the_best_assignment_of_the_sources_labels_even_with_a_class_absent():
    (source, labels), (target, _) = calibrated(60, 2.0, 0, classes=4), calibrated(60, 1.0, 1, classes=4)
    labels[labels == 2] = 0
    gains = target[:, labels]
    assert cot(source, labels, target) == pytest.approx(gains[linear_sum_assignment(-gains)].mean())


def test_cot_priced_on_a_sample_is_close_to_the_exact_value(monkeypatch):
    source, (target, _) = calibrated(500, 2.0, 0), calibrated(3000, 2.0, 1)
    target = softmax(np.log(target) + np.array([2, 0, 0]), axis=1)
    exact = cot(*source, target)
    monkeypatch.setattr(accuracy, "_TRANSPORT_ROWS", 500)
    assert cot(*source, target) == pytest.approx(exact, abs=0.003)


def test_seed_disagreement_returns_an_accuracy():
    assert seed_disagreement(list("aabb"), list("aabc")) == 0.75
    with pytest.raises(InputError, match="one label a row"):
        seed_disagreement([1, 2], [1])


def test_dis2_without_shift_is_source_accuracy_less_the_sampling_term():
    (source, labels), (target, _) = calibrated(4000, 5.0, 0), calibrated(4000, 5.0, 1)
    expected = np.mean(source.argmax(axis=1) == labels) - np.sqrt(5 * np.log(100) / (2 * 2000))
    assert dis2(source, labels, target) == pytest.approx(expected, abs=0.025)


def test_dis2_stays_below_the_truth_where_a_confident_model_fails():
    """Half the target lies where the source never was, and there the rule is the opposite."""
    rng = np.random.default_rng(0)
    source, target = rng.normal(size=(2, 3000, 2))
    moved = np.arange(3000) % 2 == 0
    source[:, 1], target[:, 1] = 0.0, moved * np.sign(target[:, 0])
    of_source, of_target = (softmax(x[:, :1] * [-4, 4], axis=1) for x in (source, target))
    bound = dis2(of_source, (source[:, 0] > 0).astype(int), of_target, features=(source, target))
    assert 0.3 < bound < 0.5
    with pytest.raises(InputError, match="features must have a row"):
        dis2(of_source, (source[:, 0] > 0).astype(int), of_target, features=(source, target[:9]))


@pytest.mark.parametrize("estimator", [atc, cot, difference_of_confidences, dis2])
@pytest.mark.parametrize(
    ("labels", "target", "message"),
    [
        (["a", "b"], binary(0.5), "column numbers"),
        ([0, 2], binary(0.5), "column numbers"),
        ([0], binary(0.5), "2 rows"),
        ([0, 1], [[3.0, -1.0]], "softmax"),
        ([0, 1], [[np.nan, 1.0]], "sum to 1"),
        ([0, 1], [0.2, 0.8], "one column a class"),
        ([0, 1], [[0.2, 0.3, 0.5]], "has 3"),
    ],
)
def test_bad_outputs_are_named(estimator, labels, target, message):
    with pytest.raises(InputError, match=message):
        estimator(binary(0.9, 0.2), labels, target)
