from collections import Counter
from dataclasses import replace
from itertools import islice, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from benchmarks.audit import SCENARIOS, simulate
from shiftgauge.measures.audit import betting
from shiftgauge.measures.audit.design import AuditDesign
from shiftgauge.measures.audit.strata import Draws, draw, stratify
from shiftgauge.metrics.counts import AveragedClasses

NAMES = ("accuracy", "balanced_accuracy", "precision", "recall", "f1", "cost")


def population(seed, classes, rows, metric="f1"):
    rng, every = np.random.default_rng(seed), np.ones(classes, bool)
    y = rng.permutation(np.arange(rows) % classes)
    said, weights = np.where(rng.random(rows) < 0.7, y, rng.integers(classes, size=rows)), rng.lognormal(size=rows)
    aim = AuditDesign(
        metric, NAMES, 1 if classes == 2 else None, AveragedClasses(every, every), rng.normal(size=(classes, classes))
    )
    stratum, strata = stratify(said, rng.random(rows), weights)
    strata = aim.rated(strata)
    order = np.array(list(draw(strata, stratum, weights, seed, rng)))
    return aim, Draws(strata, stratum[order], weights[order], y[order]), said[order]


@given(st.integers(0, 1000), st.integers(2, 4))
def test_a_census_gives_scikit_learns_metrics_with_no_width(seed, classes):
    aim, draws, said = population(seed, classes, 30)
    weights = {"sample_weight": draws.weight}
    average = {"average": "binary" if classes == 2 else "macro", "zero_division": 0}
    expected = {name: getattr(metrics, f"{name}_score")(draws.y, said, **weights) for name in NAMES[:2]}
    expected |= {name: getattr(metrics, f"{name}_score")(draws.y, said, **weights, **average) for name in NAMES[2:5]}
    expected["cost"] = np.average(aim.costs[draws.y, said], weights=draws.weight)
    for name, value in expected.items():
        found = aim.estimate(name, draws)
        assert (found.low, found.value, found.high) == pytest.approx([value] * 3)


@given(st.integers(0, 1000), st.sampled_from(NAMES), st.integers(2, 3))
def test_more_labels_narrow_and_blanks_only_widen(seed, name, classes):
    aim, draws, _ = population(seed, classes, 120)
    gaps = replace(draws, y=np.where(np.random.default_rng(seed).random(120) < 0.1, -1, draws.y))
    inner = aim.estimate(name, draws.first(60))
    for outer in (aim.estimate(name, draws.first(30)), aim.estimate(name, gaps.first(60))):
        assert outer.low - 1e-9 <= inner.low <= inner.high <= outer.high + 1e-9


def chance_of(order, sizes):
    return np.prod(sizes[order] / np.cumsum(sizes[order][::-1])[::-1])


def test_rows_are_drawn_in_proportion_to_weight_times_rate():
    weights, rng = np.array([1.0, 3, 0.5, 2]), np.random.default_rng(0)
    stratum, strata = stratify(np.array([0, 0, 1, 1]), np.ones(4), weights)
    strata = replace(strata, rate=np.array([0.5, 2]))
    seen = Counter(tuple(draw(strata, stratum, weights, seed, rng)) for seed in range(6000))
    for order in permutations(range(4)):
        expected = 6000 * chance_of(list(order), weights * strata.rate[stratum])
        assert seen[order] == pytest.approx(expected, abs=4 * np.sqrt(expected) + 1)


@pytest.mark.parametrize("name", ["accuracy", "recall", "f1", "cost"])
def test_no_true_value_is_ruled_out_more_often_than_allowed_over_every_order_of_a_small_target(name):
    """At a large alpha, so that six rows can reach it."""
    aim, draws, _ = population(3, 2, 6, name)
    (ratio,), truth, sizes = (
        aim.ratios(name, draws.strata),
        aim.estimate(name, draws).value,
        draws.weight * draws.strata.rate[draws.stratum],
    )
    chances = []
    for each, value in ((ratio, truth), (ratio.negated(), -truth)):
        chances.append(0.0)
        for order in map(list, permutations(range(6))):
            own = Draws(draws.strata, draws.stratum[order], draws.weight[order], draws.y[order])
            ruled_out = betting._rejected_ratios(
                each, own, each.contributions[:, own.stratum, own.y], 0.8, np.array([value])
            )
            chances[-1] += ruled_out[0] * chance_of(order, sizes)
    assert 0.1 < max(chances) <= 0.8


def test_a_rare_class_gets_many_more_draws_for_f1_and_nearly_all_for_precision():
    said, both = (np.arange(2000) < 60).astype(int), np.ones(2, bool)
    stratum, strata = stratify(said, np.where(said, 0.7, 0.995), np.ones(2000))
    flagged = {}
    for metric in ("accuracy", "f1", "precision"):
        rated = AuditDesign(metric, NAMES, 1, AveragedClasses(both, both)).rated(strata)
        flagged[metric] = said[[*islice(draw(rated, stratum, np.ones(2000), 0, np.random.default_rng(0)), 50)]].mean()
    assert flagged["accuracy"] < 0.1 < flagged["f1"] < 0.7 < flagged["precision"]


@pytest.mark.parametrize("scenario", ["... for recall, ten looks", "... rule flipped", "Even classes, for ROC AUC"])
def test_simulated_audits_hold(scenario):
    found = simulate(SCENARIOS[scenario], 30)
    assert (
        min(found[name] for name in ("accuracy", "precision", "recall", "f1", "cost", SCENARIOS[scenario].metric))
        >= 0.9
    )
    assert found["width"] < 0.95
