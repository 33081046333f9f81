"""The chance of harm, and the verdicts that follow from it."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit

import shiftgauge as sg
from shiftgauge.belief.estimate import with_drop
from shiftgauge.belief.verdict import chance_from_interval, decide
from shiftgauge.core.estimate import Estimate
from shiftgauge.metrics.classification import METRICS
from tests.tables import FAST, scored_rows

SCORED = {"label": "y", "score": "p", **FAST}


def normal(mean, deviation):
    source = Estimate(0.8, 0.8, 0.8, 0.95, "exact")
    return with_drop(
        METRICS["accuracy"], source, Estimate(mean, *stats.norm(mean, deviation).interval(0.9), 0.9, "empirical")
    )


@pytest.mark.parametrize(("mean", "verdict"), [(0.793, "harmless"), (0.785, "unclear"), (0.74, "harmful")])
def test_a_model_is_kept_at_a_risk_of_a_tenth(mean, verdict):
    metric = normal(mean, 0.03)
    chance = chance_from_interval(metric, 0.05)
    assert chance == pytest.approx(stats.norm.cdf(0.75, mean, 0.03))
    assert decide(metric, 0.05, 0.0, 1000, chance=chance)[0] == verdict


def test_an_audit_keeps_a_model_only_if_its_whole_interval_allows():
    assert decide(normal(0.793, 0.03), 0.05, 0.0, 0)[0] == "unclear"


def test_the_chance_is_a_twentieth_where_the_tolerance_is_the_intervals_end():
    source, target = scored_rows(2000, 0), scored_rows(2000, 1, shift=0.5).drop(columns="y")
    worst = sg.assess(source, target, **SCORED).accuracy_drop.high
    assert sg.assess(source, target, tolerance=worst, **SCORED).chance_harmful == pytest.approx(0.05, abs=0.005)


@pytest.mark.parametrize(("lost", "title"), [("order", "ROC AUC"), ("calibration", "Brier score")])
def test_a_sure_and_large_loss_in_another_metric_is_harmful_unless_one_is_named(lost, title):
    source, target = (scored_rows(3000, seed, shift=-3.5 * (lost == "order"), slope=1) for seed in (0, 1))
    if lost == "order":
        target.loc[target.p < 0.5, "p"] = np.random.default_rng(0).permutation(target.p[target.p < 0.5])
    else:
        target["p"] = expit(40 * logit(target.p))
    plain, named = (sg.assess(source, target, labels=target, metric=m, **SCORED) for m in (None, "accuracy"))
    assert (plain.verdict, named.verdict != "harmful", plain.chance_harmful) == ("harmful", True, 0)
    assert plain.reason.startswith(title)


def test_a_new_rate_of_the_labels_is_a_shift():
    source, target = scored_rows(3000, 0), scored_rows(3000, 1)
    target["y"] = (np.random.default_rng(0).random(3000) < expit(logit(target.p) + 0.4)).astype(int)
    assert sg.assess(source, target, labels=target, **SCORED).verdict == "harmless"
