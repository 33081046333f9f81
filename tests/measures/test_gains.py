"""The forms of a gain against scikit-learn, and its guarantee against every order of a small target."""

from itertools import permutations, product

import numpy as np
import pytest
from sklearn import metrics as sk

from shiftgauge.measures.audit import betting, gains
from shiftgauge.measures.audit.gain_forms import gain_forms
from shiftgauge.measures.audit.gains import ComparisonDesign, Drawn, certain_gain, draw_order, guaranteed_gain
from shiftgauge.metrics.predictions import Predictions

COSTS = np.array([[0.0, 1.0], [5.0, 0.0]])
PEERS = {
    "accuracy": lambda y, m, w: sk.accuracy_score(y, m.values, sample_weight=w),
    "balanced_accuracy": lambda y, m, w: sk.balanced_accuracy_score(y, m.values, sample_weight=w),
    "precision": lambda y, m, w: sk.precision_score(y, m.values, sample_weight=w),
    "recall": lambda y, m, w: sk.recall_score(y, m.values, sample_weight=w),
    "specificity": lambda y, m, w: sk.recall_score(y, m.values, pos_label=0, sample_weight=w),
    "f1": lambda y, m, w: sk.f1_score(y, m.values, sample_weight=w),
    "roc_auc": lambda y, m, w: sk.roc_auc_score(y, m.scores[:, 1], sample_weight=w),
    "brier": lambda y, m, w: -sk.brier_score_loss(y, m.scores[:, 1], sample_weight=w),
    "log_loss": lambda y, m, w: -sk.log_loss(y, m.scores, sample_weight=w),
    "cost": lambda y, m, w: -np.average(COSTS[y, m.values], weights=w),
    "mae": lambda y, m, w: -sk.mean_absolute_error(y, m.values, sample_weight=w),
}


def target(metric, rows, seed=0):
    """Scores have ties."""
    rng = np.random.default_rng(seed)
    y, weights = rng.permutation(rows) % 3 // 2, rng.lognormal(0, 0.5, rows)
    scores = [np.clip(0.3 + 0.3 * y + rng.normal(0, noise, rows), 0.1, 0.9).round(1) for noise in (0.3, 0.2)]
    models = [Predictions(p if metric == "mae" else 1 * (p > 0.5), np.column_stack([1 - p, p]), True) for p in scores]
    shares = weights / weights.sum()
    forms = gain_forms(metric, *models, shares, [0, 1] if metric == "balanced_accuracy" else [1], COSTS)
    return models, y, shares, forms


def true_gain(metric, models, y, shares):
    return PEERS[metric](y, models[1], shares) - PEERS[metric](y, models[0], shares)


@pytest.mark.parametrize("metric", PEERS)
def test_with_every_label_a_form_is_scikit_learns_difference(metric):
    models, y, shares, forms = target(metric, 200)
    assert certain_gain(forms, shares, np.arange(200), y) == pytest.approx((true_gain(metric, models, y, shares),) * 2)


@pytest.mark.parametrize("metric", PEERS)
def test_the_bounds_hold_for_every_labelling_of_the_other_rows(metric):
    models, y, shares, forms = target(metric, 12)
    low, high = certain_gain(forms, shares, np.arange(6), y[:6])
    every = [true_gain(metric, models, np.append(y[:6], rest), shares) for rest in product((0, 1), repeat=6)]
    assert low - 1e-9 <= min(every) < max(every) <= high + 1e-9
    if len(forms) == len(forms[0].totals) == 1 and metric != "mae":
        assert (low, high) == pytest.approx((min(every), max(every)))


@pytest.mark.parametrize("metric", ["accuracy", "mae"])
def test_without_labels_the_phd_is_the_bound(metric):
    (a, b), y, shares, forms = target(metric, 200)
    phd = shares @ np.abs(a.values - b.values)
    assert certain_gain(forms, shares, y[:0], y[:0]) == pytest.approx((-phd, phd))


@pytest.mark.parametrize("metric", ["accuracy", "mae", "brier"])
def test_over_every_order_of_a_small_target_no_bound_fails_more_often_than_allowed(metric, monkeypatch):
    """At a large alpha and bold bets, so that five draws can reach it."""
    monkeypatch.setattr(betting, "_AUDIT_LENGTHS", np.full(6, 0.5))
    _, y, shares, (((total,), _),) = target(metric, 6, seed=4)
    rates = np.linspace(0.5, 2, 6)
    rates /= rates @ shares
    truth, chances = shares @ total.at(np.arange(6), y), [0.0, 0.0]
    for order in map(np.array, permutations(range(6), 4)):
        mass = (rates * shares)[order]
        chance = np.prod(mass / (1 - np.cumsum(mass) + mass))
        drawn = Drawn(rates, shares, order, y[order], np.ones(4, bool))
        for side, (own, value) in enumerate(((total, truth), (total.negated(), -truth))):
            chances[side] += chance * (gains._lower_bound(own, drawn, 0.6) > value + 1e-9)
    assert 0.05 < max(chances) <= 0.6


@pytest.mark.parametrize("metric", PEERS)
def test_drawn_labels_narrow_the_interval_round_the_truth(metric):
    models, y, shares, forms = target(metric, 3000)
    rates = ComparisonDesign("accuracy" if metric == "cost" else metric, (1,), (), (0.5, 0.5)).rates(models, shares)
    truth, widths = true_gain(metric, models, y, shares), []
    for count in (30, 600):
        rows = draw_order(rates, shares, 0)[:count]
        found = guaranteed_gain(forms, Drawn(rates, shares, rows, y[rows], np.ones(count, bool)))
        assert found.low <= truth <= found.high
        widths.append(found.high - found.low)
    assert widths[1] < widths[0] / 2
    assert found.value == pytest.approx(truth, abs=widths[1] / 3)


def test_skipped_rows_and_more_models_widen_it_and_rows_that_cannot_be_drawn_count_at_their_worst():
    models, y, shares, forms = target("accuracy", 3000)
    rates = ComparisonDesign("accuracy", (), (), (0.5, 0.5)).rates(models, shares)
    rows, known = draw_order(rates, shares, 0)[:200], np.ones(200, bool)
    plain = guaranteed_gain(forms, Drawn(rates, shares, rows, y[rows], known))
    many = guaranteed_gain(forms, Drawn(rates, shares, rows, y[rows], known), gains=50)
    skipping = guaranteed_gain(forms, Drawn(rates, shares, rows, y[rows], models[1].values[rows] == y[rows]))
    assert many.low < plain.low and many.high > plain.high
    assert skipping.low == pytest.approx(plain.low, abs=0.01) and skipping.high > plain.high
    half = rates * (np.arange(3000) < 1500)
    half /= half @ shares
    rows = draw_order(half, shares, 0)[:200]
    partly = guaranteed_gain(forms, Drawn(half, shares, rows, y[rows], known))
    assert partly.high - partly.low > 2 * shares[1500:] @ (rates[1500:] > 0)


def test_rows_are_drawn_in_proportion_to_rate_times_weight():
    rates, shares = np.array([0, 1, 2, 1.0]), np.array([0.1, 0.2, 0.3, 0.4])
    firsts = np.bincount([draw_order(rates, shares, seed)[0] for seed in range(3000)], minlength=4) / 3000
    assert firsts == pytest.approx(rates * shares / (rates @ shares), abs=0.03)


def test_later_labels_reopen_an_interval_that_an_unlucky_start_had_closed():
    models, y, shares, forms = target("accuracy", 4000)
    rates = ComparisonDesign("accuracy", (1,), (), (0.5, 0.5)).rates(models, shares)
    order, truth = draw_order(rates, shares, 0), true_gain("accuracy", models, y, shares)
    wins = order[models[1].values[order] == y[order]][:25]
    order = np.append(wins, order[~np.isin(order, wins)])
    early, late = (
        guaranteed_gain(forms, Drawn(rates, shares, order[:n], y[order[:n]], np.ones(n, bool))) for n in (25, 600)
    )
    assert late.low < truth < min(early.low, late.high)
