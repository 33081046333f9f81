"""The belief's parts, each against a prediction from elsewhere."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.explanations.registry import explanations_of
from shiftgauge.belief.reference import fit_reference
from shiftgauge.data.intake import read_study
from shiftgauge.methods.effort import Settings
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.stacking import fit_stack
from shiftgauge.tasks.classification.output_stack import OutputStack
from shiftgauge.tasks.classification.prior import ClassShift, hypothesis_weights, model_trust, parameter_scales
from shiftgauge.tasks.constants import FITTED
from tests import shifts

SHIFT = ClassShift({"measurement_drift_odds": np.array([0.0, 1.0])}, *np.zeros((5, 2)), 0.3, 0.02, 0.1, 0.3, 0.02, 0.0)


def compared(X, y, target, *_):
    study = read_study((X, y), target)
    return Comparison.of(fit_reference(study.schema, study.sources, Settings("fast", 0, "auto")), study.target)


def log_probabilities(comparison, explanation):
    return explanation.ensemble.combined(comparison.logits_under(explanation)) + explanation.log_prior_ratio


def test_a_stack_of_two_classes_is_a_logistic_regression():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 2))
    y = (X @ [1.5, 0.5] - 1 + rng.logistic(size=len(X)) > 0).astype(int)
    stack = fit_stack([np.column_stack([0 * x, x]) for x in X.T], y, [1, 1])
    peer = LogisticRegression(C=1e6).fit(X, y)
    assert stack.weights == pytest.approx(peer.coef_[0], abs=0.01)
    assert np.diff(stack.intercepts) == pytest.approx(peer.intercept_, abs=0.01)


def test_no_explanation_has_much_weight_without_support():
    support = {"label_shift_odds": np.eye(3)[1], "measurement_drift_odds": np.eye(3)[2]}
    shift = ClassShift(support, *np.zeros((5, 3)), 1.0, 0.02, 0.0, 0.3, 0.0, 0.0)
    assert hypothesis_weights(shift, FITTED).sum(axis=1)[1:].max() < 0.05


def test_learners_overrule_a_model_only_if_they_are_as_good_or_no_agreement_is_left_or_nothing_moved():
    def trust(lost, deficit, **more):
        return model_trust(replace(SHIFT, lost=np.full(2, lost), deficit=np.full(2, deficit), **more), FITTED)[0]

    assert trust(0.4, 0.5, separation=1.0) > 0.95
    assert max(trust(0.4, -0.1), trust(0.99, 0.5), trust(0.4, 0.5, separation=0.0, separation_error=1e-3)) < 0.15


def test_the_prior_vanishes_between_large_samples_of_one_population():
    same = replace(SHIFT, separation=0.0, separation_error=1e-4, distance=0.0, change=0.0)
    assert np.abs(parameter_scales(same, FITTED)).max() < 0.03 < np.min(parameter_scales(SHIFT, FITTED)[1:3])
    assert hypothesis_weights(same, FITTED)[0].sum() > 0.99 > hypothesis_weights(SHIFT, FITTED)[0].sum()


@pytest.mark.parametrize("name", ["separation", "distance", "change", "skill", "lost", "gained", "deficit"])
def test_the_prior_moves_smoothly_with_every_statistic(name):
    path = [replace(SHIFT, **{name: 0 * getattr(SHIFT, name) + value}) for value in np.linspace(0, 1, 1001)]
    for part in (hypothesis_weights, parameter_scales):
        steps = np.diff([np.ravel(part(shift, FITTED)) for shift in path], axis=0)
        assert np.abs(steps).sum(axis=1).max() < 0.05


def test_a_model_counts_as_far_as_labels_bear_it_out_and_loses_its_weight_when_it_changes():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, 4000))
    y = (2 * x + rng.logistic(size=x.shape) > 0).astype(int)
    judged = [log_softmax(np.column_stack([0 * each, 2 * each]), axis=1) for each in x]
    coin = Predictions(rng.integers(2, size=4000))
    useless, right = (OutputStack.of(judged[0], outputs, y[0]) for outputs in (coin, Predictions(y[0])))
    assert np.abs(useless(judged[1], coin) - judged[1]).mean() < 0.1
    assert np.exp(right(judged[1], Predictions(y[1])))[np.arange(4000), y[1]].mean() > 0.98
    assert max(right.agreement_change(judged[1], Predictions(y[1]))) < 0.05
    assert right.agreement_change(judged[1], coin).lost > 0.9


def test_one_reference_serves_many_targets_and_keeps_nothing_of_them():
    X, y, drifted, _ = shifts.drift()
    first, other = compared(X, y, shifts.same(seed=1)[2]), compared(X, y, drifted)
    explanations_of(first)
    again = Comparison.of(first.reference, other.whole)
    for ours, fresh in zip(explanations_of(again), explanations_of(other), strict=True):
        np.testing.assert_array_equal(log_probabilities(again, ours), log_probabilities(other, fresh))


def test_a_row_that_leaves_moves_hardly_any_other_between_folds():
    X, y, target, _ = shifts.same(600)
    whole, less = (compared(X[start:], y[start:], target).reference.fold for start in (0, 1))
    assert np.bincount(whole).tolist() == [200, 200, 200]
    assert np.sum(whole[1:] != less) <= 2


def test_rows_of_a_few_kinds_do_not_make_one_population_look_like_two():
    samples = (np.random.default_rng(seed).integers(4, size=(2, 400, 3)) for seed in range(40))
    aucs = [compared(source, np.arange(400) % 2, target).domain_test[1] for source, target in samples]
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.015)


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (shifts.drift(1000), "measurement drift"),
        (shifts.new_shares(1000), "label shift"),
        (shifts.moved_noise(1000), "covariate shift"),
    ],
)
def test_each_explanation_is_right_about_its_own_kind_of_shift(data, name):
    comparison = compared(*data)
    (own,) = (each for each in explanations_of(comparison) if each.name == name)
    believed = softmax(log_probabilities(comparison, own), axis=1)
    assert believed.mean(axis=0) == pytest.approx(np.bincount(data[3]) / len(data[3]), abs=0.06)
    assert np.mean(believed.argmax(axis=1) == data[3]) > 0.9
