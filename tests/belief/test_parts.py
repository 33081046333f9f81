"""The belief's parts, each against an answer from elsewhere."""

from dataclasses import fields, replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression

from shiftgauge.belief import testimony
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.constants import FITTED
from shiftgauge.belief.explanations.registry import explanations_of
from shiftgauge.belief.explanations.shares import likeliest_shares
from shiftgauge.belief.ranges import Outlook
from shiftgauge.belief.reference import Reference
from shiftgauge.belief.worlds import Signs, unknowns, world_weights
from shiftgauge.data.intake import read_study
from shiftgauge.methods.effort import Settings
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.stacking import fit_stack
from tests import shifts

SIGNS = Signs({"drift_odds": np.array([0.0, 1.0])}, np.zeros(2), 0.3, 0.02, 0.1, 0.05, 0.0, 1.0)


def compared(X, y, target, *_):
    study = read_study((X, y), target)
    return Comparison.of(Reference.of(study.schema, study.sources, Settings("fast", 0, "auto")), study.target)


def test_there_are_at_most_fifteen_fitted_constants():
    assert len(fields(FITTED)) <= 15


def test_a_stack_of_two_classes_is_a_logistic_regression():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 2))
    y = (X @ [1.5, 0.5] - 1 + rng.logistic(size=len(X)) > 0).astype(int)
    stack = fit_stack([np.column_stack([0 * x, x]) for x in X.T], y, [1, 1])
    peer = LogisticRegression(C=1e6).fit(X, y)
    assert stack.weights == pytest.approx(peer.coef_[0], abs=0.01)
    assert np.diff(stack.intercepts) == pytest.approx(peer.intercept_, abs=0.01)


def test_the_likeliest_shares_are_the_true_ones_under_true_probabilities():
    rng, old = np.random.default_rng(0), np.array([0.5, 0.3, 0.2])
    x = rng.choice(3, 50_000, p=[0.1, 0.2, 0.7]) * 2 + rng.normal(size=50_000)
    probabilities = softmax(stats.norm.logpdf(x[:, None], [0, 2, 4]) + np.log(old), axis=1)
    assert likeliest_shares(probabilities, old, 0.0) == pytest.approx([0.1, 0.2, 0.7], abs=0.01)


def test_a_range_is_the_quantiles_of_worlds_and_noise():
    rng, worlds, weights = np.random.default_rng(0), np.array([0.5, 0.8, 0.9]), np.array([0.1, 0.6, 0.3])
    draws = rng.choice(worlds, 400_000, p=weights) + rng.normal(0, 0.02, 400_000)
    outlook = Outlook(np.array(0.9), worlds, np.array(0.01), np.array(0.02))
    ends = [outlook.quantile(weights, share) for share in (0.05, 0.95)]
    assert ends == pytest.approx(np.quantile(draws, [0.05, 0.95]), abs=1e-3)


def test_the_unknowns_vanish_between_large_samples_of_one_population():
    same = replace(SIGNS, separation=0.0, separation_noise=1e-4, distance=0.0, moved=0.0)
    slopes, moves = unknowns(np.arange(3))
    plain = (slopes == 1) & ~moves.any(axis=1)
    assert world_weights(same, FITTED)[..., plain].sum() > 0.9 > world_weights(SIGNS, FITTED)[..., plain].sum()


@pytest.mark.parametrize("name", ["separation", "distance", "moved", "dissent", "lost"])
def test_weights_move_smoothly_with_every_sign(name):
    path = [replace(SIGNS, **{name: 0 * getattr(SIGNS, name) + value}) for value in np.linspace(0, 1, 1001)]
    steps = np.diff([world_weights(signs, FITTED) for signs in path], axis=0)
    assert np.abs(steps).sum(axis=(1, 2, 3)).max() / 2 < 0.05


def test_a_model_counts_as_far_as_labels_bear_it_out_and_loses_its_say_when_it_changes():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, 4000))
    y = (2 * x + rng.logistic(size=x.shape) > 0).astype(int)
    judged = [log_softmax(np.column_stack([0 * each, 2 * each]), axis=1) for each in x]
    coin = Predictions(rng.integers(2, size=4000))
    useless, right = (testimony.Testimony.of(answers, judged[0], y[0]) for answers in (coin, Predictions(y[0])))
    assert np.abs(useless.heard(judged[1], coin) - judged[1]).mean() < 0.1
    assert np.exp(right.heard(judged[1], Predictions(y[1])))[np.arange(4000), y[1]].mean() > 0.98
    assert right.lost(judged[1], Predictions(y[1])) < 0.05
    assert right.lost(judged[1], coin) > 0.9


def test_one_reference_serves_many_targets_and_keeps_nothing_of_them():
    X, y, drifted, _ = shifts.drift()
    first, other = compared(X, y, shifts.same(seed=1)[2]), compared(X, y, drifted)
    explanations_of(first)
    again = Comparison.of(first.reference, other.whole)
    for ours, fresh in zip(explanations_of(again), explanations_of(other), strict=True):
        np.testing.assert_array_equal(ours.on_target, fresh.on_target)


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
        (shifts.drift(1000), "drifted measurements"),
        (shifts.new_shares(1000), "other class shares"),
        (shifts.moved_noise(1000), "other rows, same rule"),
    ],
)
def test_each_explanation_is_right_about_its_own_kind_of_shift(data, name):
    (own,) = (each for each in explanations_of(compared(*data)) if each.name == name)
    believed = np.exp(own.shifted(own.on_target))
    assert believed.mean(axis=0) == pytest.approx(np.bincount(data[3]) / len(data[3]), abs=0.06)
    assert np.mean(believed.argmax(axis=1) == data[3]) > 0.9
