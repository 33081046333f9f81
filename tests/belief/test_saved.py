"""The parts of a saved belief, against brute force and closed forms."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import expit, softmax

from shiftgauge.adaptation.classification.decision_rule import DecisionRule, decided, threshold_of
from shiftgauge.adaptation.classification.interpolation import Interpolation
from shiftgauge.methods.predictors import Affine, Predictor
from shiftgauge.methods.scaling import fit_scaler
from shiftgauge.methods.transform import ColumnTransform
from shiftgauge.metrics.classification import METRICS, cost_metric
from shiftgauge.metrics.counts import AveragedClasses
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.stacking import votes_of
from shiftgauge.tasks.classification.scorer import ClassScorer


def rule_for(name, classes, positive=None, costs=None):
    averaged = AveragedClasses(np.ones(classes, bool), np.ones(classes, bool))
    metric = METRICS[name] if costs is None else cost_metric(costs)
    return DecisionRule(ClassScorer([metric], positive, classes=np.arange(classes), averaged=averaged, costs=costs))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "rule",
    [
        rule_for("f1", 2, 1),
        rule_for("f1", 2, 0),
        rule_for("cost", 3, costs=np.array([[0, 1, 4], [9, 0, 1], [2, 3, 0.0]])),
    ],
    ids=["f1", "f1 of the first", "cost"],
)
def test_the_predictions_are_the_best_of_all_that_could_be_given(rule, seed):
    classes = len(rule.scorer.classes)
    p = softmax(np.random.default_rng(seed).normal(size=(6, classes)) * 1.5, axis=1)
    best = max(rule.utility(Predictions(np.array(codes)), p.T[None])[0] for codes in product(range(classes), repeat=6))
    assert rule.utility(decided(p, rule.gains(p, p)), p.T[None])[0] == pytest.approx(best)


def test_the_threshold_is_the_positive_classes():
    gains = -np.array([[0, 1], [3, 0.0]])
    assert (threshold_of(gains, 1), threshold_of(gains, 0)) == (0.25, 0.75)


def test_a_predictor_undoes_its_transform_exactly_and_a_lost_column_is_missing():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=500), rng.exponential(size=500) ** 2, rng.normal(size=(500, 2))])
    predictor = Predictor(fit_scaler(X), Affine(rng.normal(size=(4, 2)), np.zeros(2)), np.zeros(2))
    given = X * [2, 100, 1, 0] + [5, 0, 0, 7]
    assert predictor.scaler.rooted.tolist() == [False, True, False, False]
    transform = ColumnTransform(np.array([0.5, 0.1, 1, 1]), np.array([-2.5, 0, 0, np.nan]), predictor.scaler.rooted)
    np.testing.assert_allclose(
        replace(predictor, transform=transform)(given), predictor(X * [1, 1, 1, np.nan]), atol=1e-4
    )


@pytest.mark.parametrize(("weight", "moves"), [(0.05, True), (0.15, True), (0.2, False), (0.6, False)])
def test_an_explanation_that_expects_a_loss_forbids_the_move_once_it_has_weight(weight, moves):
    same, other = np.tile([0.9, 0.1], (50, 1)), np.tile([0.1, 0.9], (50, 1))
    found = Interpolation(
        rule_for("accuracy", 2), decided(same, np.eye(2)), same, np.array([same, other]), np.r_[weight, 1 - weight]
    )
    assert (found.best() is not None) == moves
    assert moves or found.forgone(None) == (1, pytest.approx(0.8), pytest.approx(0.8))


def views(*log_odds):
    return np.array([np.log(expit(np.column_stack([-each, each]))) for each in log_odds])


def test_learners_that_mirror_each_other_share_the_vote_and_a_worse_one_gets_none():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 500))
    y = np.tile(rng.random(500) < expit(a + b), 2).astype(int)
    first, second = np.append(a, b), np.append(b, a)
    np.testing.assert_allclose(votes_of(views(first, second, -first), y, np.arange(1000)), [0.5, 0.5, 0], atol=1e-3)
    assert votes_of(views(first, first + second), y, np.arange(1000)).tolist() == [0, 1]


def test_copies_of_a_unit_do_not_make_a_lead_clear():
    rng = np.random.default_rng(1)
    a, b = rng.normal(size=(2, 200))
    y = (rng.random(200) < expit(a + b)).astype(int)
    once, copied = votes_of(views(a, b), y, np.arange(200)), (views(np.tile(a, 50), np.tile(b, 50)), np.tile(y, 50))
    assert once.all() and not votes_of(*copied, np.arange(10_000)).all()
    np.testing.assert_allclose(votes_of(*copied, np.tile(np.arange(200), 50)), once, atol=0.05)
