"""Inputs of the kinds that public bug reports against other tools describe. All are made up here."""

import uuid

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_score, roc_auc_score

import shiftgauge as sg

FAST = {"effort": "fast", "quiet": True}


def scored(rows, seed):
    """Two features, a calibrated score `p`, and a label `y` drawn from it."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"a": rng.normal(size=rows), "b": rng.normal(size=rows)})
    table["p"] = 1 / (1 + np.exp(-2 * table.a - table.b))
    table["y"] = (rng.random(rows) < table.p).astype(int)
    return table


def accuracy(table):
    return ((table.p > 0.5) == table.y).mean()


def test_a_score_that_is_the_confidence_in_the_predicted_class():
    source, target = scored(400, 0), scored(400, 1)

    def as_logged(table):
        return table.assign(answer=(table.p > 0.5).astype(int), confidence=np.maximum(table.p, 1 - table.p)).drop(
            columns="p"
        )

    result = sg.assess(
        as_logged(source),
        as_logged(target).drop(columns="y"),
        label="y",
        prediction="answer",
        score="confidence",
        **FAST,
    )
    assert result.metrics["roc_auc"].source.value == pytest.approx(roc_auc_score(source.y, source.p), abs=1e-6)


def test_a_float32_score_equal_to_the_threshold_is_not_above_it():
    source, target = (table.assign(p=table.p.round(1).astype("float32")) for table in (scored(400, 0), scored(400, 1)))
    result = sg.assess(source, target.drop(columns="y"), label="y", score="p", threshold=0.3, **FAST)
    assert result.metrics["precision"].source.value == pytest.approx(precision_score(source.y, source.p > 0.3))


@pytest.mark.parametrize("form", ["%Y%m%d%H", "%Y%m%d%H%M"])
def test_hours_written_as_digits_are_not_unix_time(form):
    hours = pd.date_range("2024-03-11", periods=72, freq="h")
    log = scored(72, 1).drop(columns="y").assign(ts=hours.strftime(form).astype("int64"))
    history = sg.monitor(scored(300, 0), log, label="y", score="p", time="ts", every="1d", **FAST)
    got = [(str(window.start)[:10], window.rows) for window in history.windows]
    assert got == [("2024-03-11", 24), ("2024-03-12", 24), ("2024-03-13", 24)]


@pytest.mark.parametrize("values", [["1.1", "1.10", "1.2"], ["NA", "EU", None]], ids=["versions", "north_america"])
def test_by_keeps_distinct_text_values_apart(values):
    rng = np.random.default_rng(3)
    source, target = (scored(600, seed).assign(part=pd.Categorical(rng.choice(values, 600))) for seed in (0, 1))
    result = sg.assess(source, target.drop(columns="y"), label="y", score="p", by="part", labels=target.y, **FAST)
    right = ((target.p > 0.5) == target.y).groupby(target.part, dropna=False, observed=True).mean()
    assert sorted(segment.metric.value for segment in result.by) == pytest.approx(sorted(right))


def uuid_log(folder):
    """A log with a UUID column, as DuckDB writes it."""
    rng = np.random.default_rng(0)
    target = scored(120, 1).assign(id=[str(uuid.UUID(bytes=rng.bytes(16), version=4)) for _ in range(120)])
    duckdb.from_df(target).select("a, b, p, id::uuid as id").write_parquet(str(folder / "log.parquet"))
    return folder / "log.parquet", target


def test_monitor_joins_labels_to_uuids_from_parquet(tmp_path):
    log, target = uuid_log(tmp_path)
    history = sg.monitor(
        scored(300, 0), log, label="y", score="p", id="id", every=120, labels=target[["id", "y"]], **FAST
    )
    assert history.windows[0].realised["accuracy"] == pytest.approx(accuracy(target))


def test_labels_that_are_lists_are_refused_cleanly():
    source = scored(300, 0).drop(columns="p").assign(y=[["red"], ["red", "big"], ["big"]] * 100)
    with pytest.raises(sg.InputError):
        sg.assess(source, scored(300, 1)[["a", "b"]], label="y", **FAST)


def test_one_failed_request_does_not_stop_a_monitor():
    log = scored(400, 1).drop(columns="y").assign(ts=pd.date_range("2024-01-01", periods=400, freq="min"))
    log.loc[5, "p"] = np.nan
    history = sg.monitor(scored(300, 0), log, label="y", score="p", time="ts", every="1d", **FAST)
    assert history.windows[0].rows == 399 and history.warnings


def test_a_monitor_counts_a_newly_predicted_class_as_assess_does():
    source, target = (
        table.assign(y=np.where(table.y, "cat", "dog"), answer=np.where(table.p > 0.5, "cat", "dog")).drop(columns="p")
        for table in (scored(300, 0), scored(300, 1))
    )
    target.loc[7, "answer"] = "owl"
    history = sg.monitor(
        source, target.drop(columns="y"), label="y", prediction="answer", labels=target.y, every=300, **FAST
    )
    assert history.windows[0].realised["accuracy"] == pytest.approx((target.answer == target.y).mean())


@pytest.mark.parametrize("stray", ["1970-01-01", "2019-01-01"])
def test_one_stale_time_is_set_aside_as_a_far_future_one_is(stray):
    log = scored(288, 1).drop(columns="y").assign(ts=pd.date_range("2024-03-11", periods=288, freq="15min"))
    log.loc[3, "ts"] = pd.Timestamp(stray)
    history = sg.monitor(scored(300, 0), log, label="y", score="p", time="ts", every="1d", **FAST)
    assert len(history.windows) == 3


def test_labels_from_postgres_match_boolean_classes(tmp_path):
    source, target = scored(300, 0).astype({"y": bool}), scored(300, 1).assign(id=range(300))
    pd.DataFrame({"id": target.id, "y": np.where(target.y, "t", "f")}).to_csv(tmp_path / "labels.csv", index=False)
    history = sg.monitor(
        source,
        target.drop(columns="y"),
        label="y",
        score="p",
        id="id",
        every=300,
        labels=tmp_path / "labels.csv",
        **FAST,
    )
    assert history.windows[0].realised["accuracy"] == pytest.approx(accuracy(target))


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M:%S +0000 UTC",
        "%Y-%m-%dT%H:%M:%SZ[UTC]",
        "%d/%b/%Y:%H:%M:%S +0000",
        "%a %b %d %H:%M:%S %Y",
        "%Y%m%d_%H%M%S",
    ],
    ids=["go", "java", "apache", "ctime", "compact"],
)
def test_times_as_servers_write_them(form):
    log = scored(72, 1).drop(columns="y").assign(ts=pd.date_range("2024-03-11", periods=72, freq="h").strftime(form))
    history = sg.monitor(scored(300, 0), log, label="y", score="p", time="ts", time_format=form, every="1d", **FAST)
    assert [window.rows for window in history.windows] == [24, 24, 24]
