"""Alerts: on streams, and the tests behind them against simulated counts."""

import numpy as np
import pandas as pd
import pytest

from shiftgauge.monitoring.alerts import Drops, harmful_runs
from shiftgauge.monitoring.regimes import SOUND
from tests.logs import stream, verdicts, watch

STEP = [0] * 4 + [1.5] * 4 + [0] * 3


def counted(true_drops, rows, rng, accuracy=0.85, tolerance=0.05, source_rows=2000):
    """The incidents in labelled windows whose accuracy is binomial, as the source's is."""
    source = rng.binomial(source_rows, accuracy) / source_rows
    drop, spread = source - rng.binomial(rows, accuracy - true_drops) / rows, np.sqrt(source * (1 - source))
    ones, nothing = np.ones(len(drop)), np.full(len(drop), np.nan)
    noise = ones * spread / np.sqrt(rows)
    tests = drop[:, None], noise, ones / rows, nothing[:, None], noise, nothing
    drops = Drops(*tests, ones < 0, ones > 0, drop, 0 * ones, [SOUND] * len(drop))
    return harmful_runs(drops, tolerance, spread / np.sqrt(source_rows))


@pytest.mark.parametrize(("rows", "accuracy", "tolerance"), [(50, 0.85, 0), (30, 0.98, 0.01), (50_000, 0.85, 0)])
def test_a_steady_model_seldom_ever_alerts_in_many_windows(rows, accuracy, tolerance):
    rng = np.random.default_rng(0)
    assert np.mean([bool(counted(np.zeros(400), rows, rng, accuracy, tolerance)) for _ in range(120)]) <= 0.05


def test_evidence_accumulates_where_no_window_is_enough():
    rng = np.random.default_rng(0)
    found = [counted(np.repeat([0, 0.09], [50, 100]), 50, rng) for _ in range(30)]
    assert np.mean([len(runs) == 1 and not runs[0].ended for runs in found]) >= 0.85
    assert np.median([abs(runs[0].first - 50) for runs in found]) <= 2
    assert np.median([runs[0].alert - 50 for runs in found]) > 3


@pytest.mark.parametrize("change", ["harder rows", "frozen column", "shuffled scores"])
def test_a_drop_that_the_inputs_show_is_one_incident_without_labels(change):
    history = watch(*stream(STEP, change, every=500, source_rows=3000)[:2], every=500, effort="standard")
    (incident,) = history.incidents
    assert (incident.kind, incident.start, incident.end) == ("harmful", 2000, 4000) and incident.alert_window <= 5
    assert verdicts(history)[5:8] == ["harmful"] * 3 and history.verdict != "harmful"
    faults = {(fault.column, fault.kind) for fault in history.windows[5].faults}
    assert faults == {"frozen column": {("a", "frozen")}, "shuffled scores": {("score", "new_model")}}.get(
        change, set()
    )
    assert history.to_frame().groupby("window")["incident"].first().notna().tolist() == [bool(s) for s in STEP]


def test_a_drop_that_only_labels_show_alerts_in_the_newest_window():
    source, log, labels = stream(STEP[:8], "flipped labels", every=500)
    assert "harmful" not in verdicts(watch(source, log, labels=labels[:2000], every=500))
    history = watch(source, log, labels=labels[:3000], every=500)
    assert history.verdict == "harmful" and [(each.start, each.end) for each in history.incidents] == [(2000, None)]
    assert not watch(source, log, labels=labels[:3000], every=500, tolerance=0.25).incidents


def test_small_windows_that_dip_by_chance_are_unclear():
    source, log, labels = stream(30, every=40)
    history = watch(source, log, labels=labels, every=40)
    dips = [window for window in history.windows if window.metrics["accuracy"].drop.value > 0.05]
    assert dips and all(window.verdict == "unclear" and "chance" in window.reason for window in dips)
    assert not history.incidents


def test_labels_withdraw_an_alert_that_the_inputs_raised():
    source, log, labels = stream([0, 1.5, 1.5], "harder rows", every=500)
    assert watch(source, log, every=500).verdict == "harmful"
    history = watch(source, log, every=500, labels=labels.assign(y=(log["score"] > 0.5).astype(int)), metric="accuracy")
    assert history.verdict == "harmless" and not history.incidents


def test_a_rare_class_that_is_no_longer_found_is_not_hidden_by_accuracy():
    source, log, labels = stream(1, every=2000, source_rows=3000, bias=-4.5)
    log = log.assign(score=log["score"] * 0.55)
    history = watch(source, log, labels=labels, every=2000)
    assert history.windows[0].metrics["accuracy"].drop.value < 0.05
    assert history.verdict == "harmful" and "the recall of class 1 drops" in history.reason
    assert watch(source, log, labels=labels, every=2000, metric="accuracy").verdict == "harmless"


@pytest.mark.parametrize(("classes", "skew", "every"), [(30, 0, 50), (20, 1.5, 200)])
def test_small_windows_of_many_classes_are_held_against_as_few_source_rows(classes, skew, every):
    rng, shares = np.random.default_rng(0), 1 / np.arange(1, classes + 1) ** skew
    y, wrong = rng.choice(classes, (2, 6000 + 20 * every), p=shares / shares.sum())
    said = np.where(rng.random(len(y)) < 0.85, y, wrong)
    table = pd.DataFrame({"a": said + rng.normal(size=len(y)), "said": said, "y": y, "id": range(len(y))})
    log, options = table[6000:], {"score": None, "prediction": "said", "metric": "f1", "every": every}
    history = watch(table[:6000], log, labels=log, **options)
    realised = np.mean([window.realised["f1"] for window in history.windows])
    assert realised < history.source_metrics["f1"].value - 0.03 and not history.incidents
    assert history.windows[0].metrics["f1"].source.value == pytest.approx(realised, abs=0.03)
    assert history.track_record.held >= 15 and not watch(table[:6000], log, **options).incidents
