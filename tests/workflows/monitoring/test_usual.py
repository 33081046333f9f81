"""A window is held against the usual variation between windows, and a fault's labels teach about that fault alone."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import shiftgauge as sg
from tests.logs import figures, verdicts

OPTIONS = {"label": "y", "score": "p", "id": "id", "metric": "roc_auc", "effort": "fast", "quiet": True}
DAILY = {"time": "at", "every": "1d", **OPTIONS}
pytestmark = pytest.mark.filterwarnings("ignore::shiftgauge.ShiftgaugeWarning")


def scored(rows):
    return rows.assign(p=expit(3 * rows["a"] + 0.3 * rows["c"] - 1))


def table(count, seed):
    """`a` carries most of the signal, and `b` goes with it."""
    rng = np.random.default_rng(seed)
    rows = scored(pd.DataFrame(rng.normal(size=(count, 4)), columns=list("abcd")))
    return rows.assign(b=0.7 * rows["a"] + 0.7 * rows["b"], y=1 * (rng.random(count) < rows["p"]), id=np.arange(count))


def days(first, count, seed, rows=300):
    """With the weekday, the hour, and a temperature that follows the seasons."""
    day = first + np.arange(count * rows) / rows
    at = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    found = table(count * rows, seed)
    return found.assign(at=at, weekday=at.dayofweek, hour=at.hour, temperature=(day // 1 / 3 + found["d"]).round(1))


def stale(rows, where):
    shuffled = rows["a"].mask(where, pd.Series(np.random.default_rng(9).permutation(rows["a"]), rows.index))
    return scored(rows.assign(a=shuffled))


def broken(history):
    return [[fault.column for fault in window.faults] for window in history.windows]


def test_weekdays_hours_and_seasons_are_no_faults():
    log = days(14, 15, 1)[:-130]  # The last day has had only its morning.
    history = sg.monitor(days(0, 14, 0), log.drop(columns="y"), **DAILY)
    assert history.windows[-1].partial and history.windows[-1].verdict is not None
    assert broken(history) == [[]] * 15 and not history.incidents


def test_a_new_unit_in_a_seasonal_column_is_one():
    log = days(14, 6, 1)
    log["temperature"] *= np.where(log.index >= 4 * 300, 10, 1)
    assert broken(sg.monitor(days(0, 14, 0), log.drop(columns="y"), **DAILY)) == [[]] * 4 + [["temperature"]] * 2


def test_a_weekday_that_a_shuffled_source_hides_is_learnt_from_the_log():
    source = days(0, 14, 0).drop(columns=["at", "temperature"]).sample(frac=1, random_state=0)
    assert broken(sg.monitor(source, days(14, 9, 1).drop(columns="y"), **DAILY))[1:] == [[]] * 8


def test_a_clear_day_is_no_frozen_column():
    """The column is 10 all day on 86% of the source's days."""
    rng = np.random.default_rng(0)
    source = table(4000, 0).assign(visibility=np.repeat(np.where(np.arange(50) < 43, 10, rng.integers(1, 9, 50)), 80))
    source["at"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.repeat(rng.permutation(50), 80), "D")
    log = table(600, 1).assign(visibility=10, at=pd.Timestamp("2024-03-01"))
    assert broken(sg.monitor(source, log.drop(columns="y"), until="2024-03-02", **DAILY)) == [[]]


def test_labels_show_that_a_steady_drift_does_no_harm():
    source, log = days(0, 14, 0, 500), days(14, 14, 1, 500)
    blind = sg.monitor(source, log.drop(columns="y"), **DAILY)
    late = sg.monitor(source, log.drop(columns="y"), labels=log[["id", "y"]][: 12 * 500], **DAILY)
    widths = [each.windows[-1].metrics["roc_auc"].drop for each in (blind, late)]
    assert late.verdict == "harmless" and widths[1].high - widths[1].low < (widths[0].high - widths[0].low) / 2


def test_a_late_row_is_screened_as_if_it_had_come_in_time(here):
    source, log = days(0, 14, 0), days(14, 5, 1).drop(columns="y")
    log = scored(log.assign(a=log["a"].mask(log.index >= 900, 0)))
    sg.monitor(source, log.drop(index=range(300, 600)), state="state", **DAILY)
    split = sg.monitor(target=log[300:600], state="state", quiet=True)
    assert figures(split) == figures(sg.monitor(source, log, **DAILY)) and broken(split)[3:] == [["a"], ["a"]]


def test_a_mended_feed_is_not_harmful_when_the_bugs_labels_come():
    log = table(14 * 600, 1)
    log = stale(log, log["id"].between(6 * 600, 10 * 600 - 1))
    history = sg.monitor(table(4000, 0), log.drop(columns="y"), every=600, labels=log[:6000][["id", "y"]], **OPTIONS)
    assert verdicts(history)[6:10] == ["harmful"] * 4 and set(verdicts(history)[10:]) <= {"no_shift", "harmless"}
    (incident,) = history.incidents
    assert (incident.kind, incident.columns, incident.start, incident.end) == ("harmful", ("a",), 3600, 6000)
    truth = roc_auc_score(log["y"][-600:], log["p"][-600:])
    assert history.windows[-1].metrics["roc_auc"].target.value == pytest.approx(truth, abs=0.03)


def test_a_faults_labels_teach_what_it_costs_while_it_lasts():
    log = table(8 * 600, 1)
    log = stale(log, log["id"] >= 2 * 600)
    history = sg.monitor(table(4000, 0), log.drop(columns="y"), every=600, labels=log[:3600][["id", "y"]], **OPTIONS)
    assert history.windows[-1].metrics["roc_auc"].target.value == pytest.approx(0.5, abs=0.04)


def test_a_fault_that_does_no_sure_harm_is_an_incident_of_its_own_kind():
    log = table(6 * 600, 1)
    log = scored(log.assign(a=log["a"] * np.where(log["id"].between(1800, 2999), 2.54, 1)))  # The order stays.
    history = sg.monitor(table(4000, 0), log.drop(columns="y"), every=600, **OPTIONS)
    (incident,) = history.incidents
    assert (incident.kind, incident.first_window, incident.last_window, incident.end) == ("fault", 3, 4, 3000)
    assert verdicts(history)[3:5] == ["unclear"] * 2 and "Column 'a'" in incident.message


def test_a_harmless_move_of_one_column_does_not_alert():
    log = table(1500, 2)
    log = scored(log.assign(a=log["a"] + 1.5).drop(columns=["b", "y"]))
    history = sg.monitor(table(2000, 0).drop(columns="b"), log, every=500, **OPTIONS | {"metric": None})
    assert "harmful" not in verdicts(history)


def test_a_lasting_change_that_labels_show_to_be_harmless_becomes_usual():
    log = table(8 * 600, 1)
    log = scored(log.assign(a=log["a"] * np.where(log["id"] >= 1200, 2.54, 1)))
    blind, late = (
        sg.monitor(table(4000, 0), log.drop(columns="y"), every=600, labels=labels, **OPTIONS)
        for labels in (None, log[: 6 * 600][["id", "y"]])
    )
    assert broken(blind) == [[]] * 2 + [["a"]] * 6 and blind.verdict == "unclear"
    assert broken(late) == [[]] * 2 + [["a"]] * 3 + [[]] * 3 and late.verdict == "harmless"
    assert [(each.kind, each.end, "taken as usual" in each.message) for each in late.incidents] == [
        ("fault", 3000, True)
    ]


def test_a_new_mix_of_a_few_categories_is_no_fault_however_abrupt():
    source, log = (table(count, seed) for seed, count in enumerate((4000, 3600)))
    rng = np.random.default_rng(0)
    source["site"] = np.where(rng.random(4000) < 0.2, "north", "south")
    log["site"] = np.where(rng.random(3600) < np.where(log.index < 2400, 0.2, 0.8), "north", "south")
    assert broken(sg.monitor(source, log.drop(columns="y"), every=600, **OPTIONS)) == [[]] * 6


def test_a_quiet_night_is_no_frozen_prediction():
    source, log = (
        table(count, seed).assign(said=lambda rows: 1 * (rows["p"] > 0.5)) for seed, count in enumerate((4000, 3000))
    )
    options = OPTIONS | {"prediction": "said", "every": 600, "sound": ["a", "b"]}
    night, stuck = log[log["a"] < -0.5][:600], log[:600].assign(said=0)
    assert [broken(sg.monitor(source, each.drop(columns="y"), **options)) for each in (night, stuck)] == [
        [[]],
        [["said"]],
    ]


def test_a_column_that_leaps_out_of_its_range_is_broken_whatever_fits():
    log = days(14, 3, 1)
    log["hour"] = log["hour"].mask(log.index >= 600, -(log["hour"] ** 2) - 1)
    assert broken(sg.monitor(days(0, 14, 0), log.drop(columns="y"), **DAILY)) == [[], [], ["hour"]]


def test_a_fault_that_the_inputs_leave_in_doubt_lasts_until_its_column_goes_back(datasets):
    columns = ["lead_time", "deposit_type", "market_segment", "customer_type", "total_of_special_requests", "adr"]
    rows = pd.read_parquet(datasets / "deployments/hotel_cancellations.parquet").sample(frac=1, random_state=0)
    rows = rows[[*columns, "arrival", "is_canceled"]].astype(dict.fromkeys(columns[1:4], "category"))
    before, log = rows[rows.arrival < "2016-07"], rows[rows.arrival.between("2016-07", "2017-02-28")][:5000].copy()
    model = LGBMClassifier(n_estimators=80, verbose=-1).fit(before[columns][:8000], before.is_canceled[:8000])
    log.loc[log.arrival.between("2016-11", "2016-12-31"), "deposit_type"] = "No Deposit"
    source, log = (each.assign(p=model.predict_proba(each[columns])[:, 1]) for each in (before[8000:12000], log))
    history = sg.monitor(source, log, label="is_canceled", score="p", time="arrival", every="1mo", quiet=True)
    assert broken(history) == [[]] * 4 + [["deposit_type"]] * 2 + [[]] * 2
