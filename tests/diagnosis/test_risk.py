"""The figures of a model-risk review, against scikit-learn, SciPy and fairlearn."""

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import entropy, ks_2samp
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

import shiftgauge as sg
from shiftgauge.metrics.classification import METRICS
from shiftgauge.metrics.counts import AveragedClasses, SoftCounts, one_hot
from shiftgauge.metrics.predictions import in_columns
from shiftgauge.stats.stability import binned, decile_edges, stability_index
from tests.tables import FAST

COLUMNS = {"label": "y", "score": "score", "by": "group", "drop": "group", **FAST}


def applicants(seed, rows=2000, moved=0.0):
    """The score overrates group c, which is no feature."""
    rng = np.random.default_rng(seed)
    group = rng.choice(["a", "b", "c"], rows, p=[0.5, 0.3, 0.2])
    frame = pd.DataFrame({"income": rng.normal(moved + 0.5 * (group == "b"), 1, rows), "debt": rng.normal(size=rows)})
    odds = 1.5 * frame.income - frame.debt - 0.5
    return frame.assign(group=group, score=expit(odds), y=(rng.random(rows) < expit(odds - 2 * (group == "c"))) * 1)


def fairlearns(rows, weights=None):
    return {
        f"{name}_{form}": getattr(fairlearn, f"{name}_{form}")(
            rows.y, (rows.score > 0.5) * 1, sensitive_features=rows.group, sample_weight=weights
        )
        for name in ("demographic_parity", "equal_opportunity", "equalized_odds")
        for form in ("difference", "ratio")
    }


def band_rates(bands, rows):
    return (
        rows.groupby(pd.cut(rows.score, [-1, *(each.up_to for each in bands[:-1]), 2]), observed=False)
        .y.mean()
        .tolist()
    )


@given(st.integers(0, 10_000), st.integers(20, 200), st.sampled_from([1, 2, 8]))
def test_gini_ks_and_lift_with_ties_and_weights(seed, rows, digits):
    rng = np.random.default_rng(seed)
    score, weights = rng.random(rows).round(digits), rng.integers(1, 4, rows)
    y = np.append([0, 1], rng.random(rows - 2) < score[2:]).astype(int)
    every = AveragedClasses(np.ones(2, bool), np.ones(2, bool))
    counts = SoftCounts(in_columns(None, score[:, None], 2, 1), one_hot(y, 2), 1.0 * weights[None], 1, every)
    score, y = score.repeat(weights), y.repeat(weights)
    # Each row has the mean label of its ties, and the top tenth may end within a row.
    ranked = pd.Series(y).groupby(score).transform("mean").to_numpy()[np.argsort(-score)]
    lift = np.average(ranked, weights=np.clip(len(y) / 10 - np.arange(len(y)), 0, 1)) / y.mean()
    expected = [2 * roc_auc_score(y, score) - 1, ks_2samp(score[y == 1], score[y == 0], method="asymp").statistic, lift]
    assert [METRICS[name].of(counts)[0] for name in ("gini", "ks", "lift")] == pytest.approx(expected)


def test_psi_is_the_sum_of_both_divergences_over_the_sources_tenths():
    source, target = applicants(0, 1000), applicants(1, 1000, moved=0.6)
    target.loc[:99, "debt"] = source.loc[:9, "debt"] = np.nan
    risk = sg.assess(source, target, **COLUMNS).risk
    for name, found in (risk.psi | {"score": risk.score_psi}).items():
        edges = [-np.inf, *source[name].quantile(np.arange(1, 10) / 10, interpolation="lower"), np.inf]
        p, q = (pd.cut(each[name], edges).value_counts(sort=False, dropna=False) for each in (source, target))
        assert found == pytest.approx(entropy(p, q) + entropy(q, p), abs=2e-3)
    assert list(risk.psi) == ["income", "debt"]


@pytest.mark.parametrize("values", [[0] * 95 + [1] * 5, [*range(20), *[99] * 400], [*range(1, 20), *[0] * 400]])
def test_a_common_value_has_a_bin_of_its_own(values):
    source = np.array(values, float)
    common = np.full(50, np.median(source))
    rare = np.resize(source[source != common[0]], 50)
    assert stability_index(*(binned(each, decile_edges(source)) for each in (source, rare))) > 5


@pytest.mark.parametrize("weighted", [False, True])
def test_with_every_label_the_figures_are_the_peers(weighted):
    source, target = (applicants(seed).assign(w=np.arange(2000) % 3 + 1.0) for seed in (0, 1))
    options = {"weight": "w"} if weighted else {"drop": ["group", "w"]}
    risk = sg.assess(source, target.drop(columns="y"), labels=target.y, **COLUMNS | options).risk
    for side, rows in (("source", source), ("realised", target)):
        expected = fairlearns(rows, rows.w if weighted else None)
        assert {each.name: getattr(each, side) for each in risk.gaps} == pytest.approx(expected)
    assert all(
        each.estimate.kind == "exact" and each.estimate.value == pytest.approx(each.realised) for each in risk.gaps
    )
    repeated = target.loc[target.index.repeat(target.w if weighted else 1)]
    assert [each.realised for each in risk.bands] == pytest.approx(band_rates(risk.bands, repeated))
    rates, _ = calibration_curve(source.y, source.score, n_bins=10, strategy="quantile")
    assert weighted or [each.source_rate for each in risk.bands] == pytest.approx(rates)


def test_without_labels_the_intervals_hold_what_labels_then_show():
    held = []
    for seed in range(0, 12, 2):
        source, target = applicants(seed), applicants(seed + 1, moved=0.4)
        risk = sg.assess(source, target.drop(columns="y"), **COLUMNS).risk
        truth = [*band_rates(risk.bands, target), *fairlearns(target).values()]
        estimates = [*(each.rate for each in risk.bands), *(each.estimate for each in risk.gaps)]
        held += [each.low - 1e-9 <= true <= each.high + 1e-9 for each, true in zip(estimates, truth, strict=True)]
        assert np.mean(np.abs(np.subtract([each.value for each in estimates], truth))) < 0.06
        assert [each.realised is None for each in risk.gaps] == [False] * 2 + [True] * 4
    assert np.mean(held) > 0.8


def test_a_window_keeps_its_estimates_beside_what_every_row_realises(here):
    source, log = applicants(0), applicants(1, 3000).assign(id=range(3000))
    before = sg.monitor(source, log.drop(columns="y"), every=3000, id="id", state="state", **COLUMNS).windows[0].risk
    history = sg.monitor(labels=log[["id", "y"]], state="state", quiet=True)
    after = history.windows[0].risk
    assert [each.estimate for each in after.gaps] == [each.estimate for each in before.gaps]
    assert {each.name: each.realised for each in after.gaps} == pytest.approx(fairlearns(log))
    assert history.to_frame("bands").realised.tolist() == pytest.approx(band_rates(after.bands, log))
    assert history.windows[0].realised["gini"] == pytest.approx(2 * roc_auc_score(log.y, log.score) - 1)
    assert "Equalised odds ratio" in history.to_html()


def test_a_windows_bands_follow_what_earlier_labels_show():
    source, log = applicants(0), applicants(1, 6000)
    log["y"] |= np.random.default_rng(0).random(len(log)) < 0.3
    window = sg.monitor(source, log.drop(columns="y"), every=1000, labels=log.y[:5000], **COLUMNS).windows[-1]
    rate = sum(each.share * each.rate.value for each in window.risk.bands)
    assert rate == pytest.approx(window.forecast["label_rate"].value, abs=0.01) and rate > source.y.mean() + 0.12


def test_a_small_group_or_one_without_positive_rows_sets_no_gap():
    source, target = applicants(0), applicants(1)
    target.loc[:9, "group"] = "tiny"
    target.loc[target.group == "c", "y"] = 0
    gaps = {each.name: each for each in sg.assess(source, target, labels=target.y, **COLUMNS).risk.gaps}
    name = "equal_opportunity_difference"
    assert gaps[name].realised == pytest.approx(fairlearns(target[target.group.isin(["a", "b"])])[name])


def test_a_number_has_stability_indices_alone():
    source, target = (applicants(seed, 600, seed).assign(y=lambda f: f.income + f.debt**2) for seed in (0, 1))
    risk = sg.assess(source, target, **COLUMNS | {"score": None, "prediction": "score"}).risk
    assert (risk.bands, risk.gaps) == ((), ()) and min(risk.score_psi, risk.psi["income"]) > 0.25 > risk.psi["debt"]
