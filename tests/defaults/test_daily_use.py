"""Results, files and secrets that daily use must not get wrong, lose or leak."""

import tracemalloc
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shiftgauge as sg
from tests.defaults.rows import DAILY, FAST, SCORED, accuracy, carry_on, day, labels, log, rows, total

pytestmark = pytest.mark.usefixtures("here")


@pytest.mark.parametrize("command", ["assess", "monitor"])
def test_a_fraud_score_is_not_read_upside_down(command):
    source, target = rows(2000, 0, -0.6), rows(2000, 1, -0.6)
    target["p"] = np.random.default_rng(0).permutation(target.p)
    assert accuracy(source) - accuracy(target) > 0.25
    source, target = (
        each.assign(y=each.y.map({"yes": "fraud", "no": "ok"})).rename(columns={"p": "p_fraud"})
        for each in (source, target)
    )
    options = {**SCORED, "score": "p_fraud"} | ({"every": 1000} if command == "monitor" else {})
    assert getattr(sg, command)(source, log(target), labels=labels(target), **options).verdict == "harmful"


@pytest.mark.parametrize("command", ["assess", "monitor"])
def test_a_dash_among_the_labels_is_no_mistake_of_the_model(command):
    source, target = rows(1000, 0), rows(1000, 1)
    given = labels(target).assign(y=target.y.mask(np.random.default_rng(0).random(1000) < 0.25, "-"))
    options = SCORED | ({"every": 500} if command == "monitor" else {})
    assert getattr(sg, command)(source, log(target), labels=given, **options).verdict != "harmful"


def test_a_class_named_na_is_kept():

    def made(seed):
        frame = rows(900, seed).drop(columns="p")
        return frame.assign(y=np.where(frame.a > 0.3, "NA", np.where(frame.b > 0, "EU", "APAC")))

    made(0).to_csv("source.csv", index=False)
    result = sg.assess("source.csv", log(made(1)), id="id", **FAST)
    truth = (np.asarray(result.predictions) == made(1).y).mean()
    assert result.target_accuracy.value == pytest.approx(truth, abs=0.1)


def test_yes_and_capital_yes_are_not_two_classes():
    source = rows(1000, 0).drop(columns="p")
    source.loc[500:, "y"] = source.y[500:].str.title()
    assert sg.assess(source, rows(1000, 1)[["id", *"abcd"]], id="id", **FAST).source_accuracy.value > 0.7


@pytest.mark.parametrize("values", [["none", "", "mild", "severe"], ["-", "--", "+", "++"]], ids=["none", "dashes"])
def test_distinct_categories_are_not_merged(values):
    def made(seed):
        rng = np.random.default_rng(seed)
        kind = rng.choice(values, 600)
        y = np.where((kind == values[0]) ^ (rng.random(600) < 0.1), "yes", "no")
        return pd.DataFrame({"a": rng.normal(size=600), "kind": kind, "y": y})

    model = sg.adapt(made(0), log(made(1)), method="source_only", **FAST)
    assert (model.predict(log(made(1))) == made(1).y).mean() > 0.85


@pytest.mark.parametrize("output", ["report", "rows_out"])
def test_no_output_overwrites_a_filled_audit_sheet(output):
    source, target = rows(300, 0), rows(300, 1)
    sg.assess(source, log(target), to_label="sheet.csv", **SCORED)
    sheet = pd.read_csv("sheet.csv")
    sheet.assign(true_label=target.y.to_numpy()[sheet.target_row]).to_csv("sheet.csv", index=False)
    before = Path("sheet.csv").read_bytes()
    with pytest.raises(sg.InputError, match="may hold labels"):
        sg.assess(source, log(target), **{output: "sheet.csv"}, **SCORED)
    assert Path("sheet.csv").read_bytes() == before


def test_a_saved_model_holds_no_identifier_or_cell_of_a_row():
    source, target = (rows(300, seed).drop(columns="p").astype({"c": object, "id": str}) for seed in (0, 1))
    source.loc[7, "c"] = "private remark 555-0100"
    given = pd.concat([labels(target)[:30], pd.DataFrame({"id": ["someone@example.org"], "y": "yes"})])
    sg.adapt(source, log(target), labels=given, id="id", out="model", **FAST)
    saved = Path("model/model.json").read_text()
    assert not [secret for secret in ("private remark", "someone@example.org") if secret in saved]


def test_a_state_holds_no_dropped_column():
    source, target = (rows(300, seed).drop(columns="p").assign(ssn=[f"SSN-{i}" for i in range(300)]) for seed in (0, 1))

    def model(frame):
        return np.where(frame["a"] > 0, "yes", "no")

    sg.monitor(source, log(target), model=model, drop="ssn", id="id", every=300, state="watch", **FAST)
    assert Path("watch/monitor.sqlite").read_bytes().count(b"SSN-") == 0


@pytest.mark.parametrize(("keep", "strays"), [(None, 400), (7, 7)])
def test_rows_that_are_set_aside_do_not_make_the_state_forget_the_real_ones(keep, strays):
    sg.monitor(rows(400, 0), log(day(0)), keep=keep, **DAILY)
    second = log(day(1, 100 + strays))
    second.loc[: strays - 1, "t"] = pd.date_range("2026-03-01", periods=strays)
    carry_on(second)
    history = carry_on(log(day(2)), labels=labels(day(0)))
    assert [(w.rows, w.labelled_rows) for w in history.windows] == [(100, 100), (100, 0), (100, 0)], history.warnings


def test_one_row_with_an_old_time_does_not_doom_the_state():

    def hour(number):
        start = pd.Timestamp("2025-03-01") + pd.Timedelta(hours=number)
        return log(rows(40, number + 1, start=number * 100)).assign(t=start)

    first = hour(0)
    first.loc[0, "t"] = pd.Timestamp("2024-03-01")
    sg.monitor(rows(400, 0), first, **DAILY | {"every": "1h"})
    assert carry_on(hour(24 * 52)).windows[-1].rows == 40


def test_the_right_labels_can_be_passed_again_after_a_bad_export():
    today = day(0, 300)
    sg.monitor(rows(800, 0), log(today), labels=labels(today), **DAILY)
    carry_on(labels=labels(today).assign(y=today.y.map({"yes": "no", "no": "yes"})))
    history = carry_on(labels=labels(today))
    assert history.windows[0].realised["accuracy"] == pytest.approx(accuracy(today))


def test_corrected_rows_are_taken():
    today = day(0, 300)
    sg.monitor(rows(800, 0), log(today).assign(p=1 - today.p), labels=labels(today), **DAILY)
    history = carry_on(log(today))
    assert history.windows[0].realised["accuracy"] == pytest.approx(accuracy(today))


@pytest.mark.parametrize("timed", [False, True])
def test_a_small_overlap_is_not_counted_twice(timed):
    whole = pd.concat([day(0, 300), day(1, 300)], ignore_index=True).drop(columns=["id", "y"] + ["t"] * (not timed))
    if timed:
        whole.iloc[5] = whole.iloc[4]  # One pair of equal rows in the state is enough.
    windows = {"time": "t", "every": "1d"} if timed else {"every": 300}
    sg.monitor(rows(400, 0).drop(columns="id"), whole[:300], score="p", state="watch", **windows, **FAST)
    history = carry_on(whole[290:])
    assert total(history) == 600


def test_a_half_written_last_line_is_not_a_row_for_ever():
    text = log(day(10, 200))[["t", *"abcd", "p", "id"]].to_csv(index=False)
    Path("log.csv").write_text(text[:-2])  # The writer is in the middle of the last identifier.
    sg.monitor(rows(400, 0), "log.csv", **DAILY)
    Path("log.csv").write_text(text)
    assert total(sg.monitor(rows(400, 0), "log.csv", **DAILY)) == 200


@pytest.mark.parametrize("role", ["target", "labels"])
def test_an_empty_json_lines_file_is_a_day_without_rows(role):
    sg.monitor(rows(400, 0), log(day(0)), **DAILY)
    Path("today.jsonl").touch()
    assert total(carry_on(**{role: "today.jsonl"}, until="2025-03-03")) == 100


def test_one_new_predicted_class_does_not_stop_a_monitor():
    source, target = (
        each.assign(said=np.where(each.p > 0.5, "yes", "no")).drop(columns="p") for each in (rows(400, 0), rows(400, 1))
    )
    target.loc[3, "said"] = "maybe"
    assert total(sg.monitor(source, log(target), prediction="said", id="id", every=200, **FAST)) == 400


@pytest.mark.parametrize("where", ["labels", "source"])
def test_one_long_label_does_not_cost_its_length_for_every_row(where):
    source, target = (rows(5000, seed).astype({"y": object}) for seed in (0, 1))
    (source if where == "source" else target).loc[5, "y"] = "z" * 20_000
    source, target = (each.assign(said=np.where(each.p > 0.5, "yes", "no")) for each in (source, target))
    given = labels(target) if where == "labels" else None
    tracemalloc.start()
    try:
        with suppress(sg.InputError):
            sg.assess(source, log(target), labels=given, prediction="said", drop="p", id="id", **FAST)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 200e6
