"""Figures by any column of the log, and verdicts for windows of a few rows."""

import numpy as np
import pandas as pd
import pytest

import shiftgauge as sg
from tests.command import run
from tests.logs import figures, stream, timed, verdicts, watch

SOURCE, LOG, LABELS = stream(1, every=4000, source_rows=2000)
SOURCE = SOURCE.assign(shop=np.where(SOURCE.index % 5, "south", "north"), sex=np.where(SOURCE.index % 2, "f", "m"))
LOG = LOG.assign(shop=np.where(LOG.index % 25, "south", "north"), sex=np.where(LOG.index % 3, "f", "m"))
LOG = LOG.assign(
    channel=np.select([LOG.index % 400 == 0, LOG.index % 7 == 0], ["phone", None], "web"), fee=LOG["a"] + 9
)
RIGHT = (LOG["score"] > 0.5) == LABELS["y"]


def by_rule(history):
    return {each.rule: each for each in history.windows[0].by}


def test_any_columns_are_exact_on_labelled_rows():
    found = by_rule(watch(SOURCE, LOG, labels=LABELS, every=4000, drop="sex", by=["shop", "sex", "channel"]))
    rules = [f"{name} = " + LOG[name] for name in ("shop", "sex")] + [
        ("channel = " + LOG["channel"]).fillna("channel is missing")
    ]
    expected = pd.concat([RIGHT.groupby(each).agg(["mean", "size"]) for each in rules])
    assert {rule: each.metric.value for rule, each in found.items()} == pytest.approx(expected["mean"].to_dict())
    assert {rule: each.share for rule, each in found.items()} == pytest.approx((expected["size"] / 4000).to_dict())
    assert {each.metric.kind for each in found.values()} == {"exact"}
    assert found["sex = f"].source_share == pytest.approx(0.5, abs=0.05) and found["sex = f"].source_metric > 0.8
    assert (found["channel = web"].source_share, found["channel = web"].source_metric) == (0, None)


def test_with_some_labels_a_group_has_its_realised_value_beside_the_estimate():
    known = (LOG["shop"] == "north") | (LOG.index % 2 == 0)
    north, south = (
        by_rule(watch(SOURCE, LOG, labels=LABELS[known], every=4000, by="shop"))[f"shop = {s}"]
        for s in ("north", "south")
    )
    assert (north.metric.kind, north.metric.value) == ("exact", pytest.approx(RIGHT[LOG["shop"] == "north"].mean()))
    assert south.metric.kind == "empirical"
    assert south.realised == pytest.approx(RIGHT[known & (LOG["shop"] == "south")].mean())


def test_a_number_that_is_no_feature_is_cut_into_fifths_from_a_file_too(here):
    SOURCE.to_csv("source.csv", index=False)
    LOG.assign(y=LABELS["y"]).to_csv("log.csv", index=False)
    options = "--label y --score score --id id --every 4000 --effort fast --by fee --by channel --labels log.csv"
    assert (
        "channel = phone" in run("monitor", "source.csv", "--target", "log.csv", *options.split(), "--state", "s").out
    )
    fifths = [each for rule, each in by_rule(sg.monitor(state="s", quiet=True)).items() if rule.startswith("fee")]
    assert len(fifths) == 5
    for each in fifths:
        assert each.metric.value == pytest.approx(RIGHT[LOG.eval(each.rule)].mean())


def test_a_column_that_the_log_lacks_is_refused():
    with pytest.raises(sg.InputError, match=r"no column 'chanel' for --by.*'channel'"):
        watch(SOURCE, LOG, by="chanel")
    with pytest.raises(sg.InputError, match="--by names the label"):
        watch(SOURCE, LOG, by="y")


def series(days, seed, start, error=1.0):
    rng = np.random.default_rng(seed)
    rows = timed(pd.DataFrame(rng.normal(size=(days, 2)), columns=["a", "b"]), start, "1D")
    return rows.assign(forecast=3 * rows["a"], y=3 * rows["a"] + error * rng.normal(size=days), id=rows.index)


DAILY = {"score": None, "prediction": "forecast", "time": "at", "every": "1d", "tolerance": 0.3}


def test_one_row_a_day_gets_verdicts_by_pooling():
    log = series(160, 1, "2024-01-01", np.where(np.arange(160) < 90, 1, 4))
    history = watch(series(700, 0, "2022-01-01"), log, labels=log, **DAILY)
    errors = (log["forecast"] - log["y"]).abs()
    assert [window.pooled_rows for window in history.windows] == [30] * 120 + [40] * 40 and not history.warnings
    assert [window.realised["mae"] for window in history.windows] == pytest.approx(errors.tolist(), abs=1e-5)
    assert history.windows[-1].metrics["mae"].target.value == pytest.approx(errors[120:].mean())
    assert "harmful" not in verdicts(history)[:90] and set(verdicts(history)[120:]) == {"harmful"}
    assert [(each.first_window, each.end) for each in history.incidents] == [(90, None)]
    assert "over 70 windows" in history.incidents[0].message


def test_pools_are_the_same_however_the_days_came(here):
    source, log = series(300, 0, "2023-01-01"), series(75, 1, "2024-01-01")
    assert watch(source, log[:20], state="state", keep=45, **DAILY).verdict is None
    for start, end in ((20, 31), (31, 59), (59, 61), (61, 75)):
        split = sg.monitor(target=log[start:end], labels=log[:start][-30:][["id", "y"]], state="state", quiet=True)
    assert figures(split) == figures(watch(source, log, labels=log[:61][["id", "y"]], **DAILY))


def test_a_small_window_between_large_ones_is_not_pooled_with_them():
    source, log, _ = stream(3)
    log = log.assign(at=pd.Timestamp("2025-01-01") + pd.to_timedelta(np.repeat([0, 1, 2], [300, 10, 290]), "D"))
    history = watch(source, log, time="at", every="1d")
    assert [window.verdict is not None for window in history.windows] == [True, False, True]
