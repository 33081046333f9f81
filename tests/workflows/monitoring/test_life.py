"""A model's life in one state: a new source, versions, a change that nobody announced, and the record."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import shiftgauge as sg
from tests.logs import figures, stream, verdicts, watch

DAILY = {"label": "y", "score": "p", "id": "id", "time": "at", "every": "1d", "effort": "fast", "quiet": True}
SINCE = "2025-03-04"
pytestmark = pytest.mark.filterwarnings("ignore::shiftgauge.ShiftgaugeWarning")


def table(days, seed, first=0):
    """200 rows a day. The old model knows `a` alone, and the new one `b` too."""
    rng, count = np.random.default_rng(seed), 200 * days
    rows = pd.DataFrame(rng.normal(size=(count, 3)), columns=list("abc"), index=200 * first + np.arange(count))
    at = pd.Timestamp("2025-03-01") + pd.to_timedelta(rows.index / 200, "D")
    return rows.assign(y=1 * (rng.random(count) < expit(2 * rows["a"] + 2 * rows["b"])), id=rows.index, at=at)


def old(rows):
    return rows.drop(columns="b").assign(p=expit(1.3 * rows["a"]))


def new(rows):
    return rows.assign(p=expit(2 * rows["a"] + 2 * rows["b"]))


def accuracies(rows, threshold=0.5):
    return ((rows["p"] > threshold) == rows["y"]).groupby(rows.index // 200).mean().tolist()


def realised(history):
    return [window.realised.get("accuracy") for window in history.windows]


def later(**given):
    return sg.monitor(state="state", quiet=True, **given)


SOURCE, BEFORE, AFTER = table(6, 0, -6), old(table(3, 1)), new(table(3, 2, 3))
LABELS = pd.concat([BEFORE, AFTER])[["id", "y"]]


def test_a_new_source_takes_over_and_earlier_rows_still_take_their_labels(here):
    first = sg.monitor(old(SOURCE), BEFORE.drop(columns="y"), state="state", **DAILY)
    sg.monitor(new(SOURCE), AFTER.drop(columns="y"), since=SINCE, state="state", quiet=True)
    history = later(labels=LABELS)
    assert realised(history) == pytest.approx(accuracies(BEFORE) + accuracies(AFTER))
    assert [window.model_number for window in history.windows] == [0, 0, 0, 1, 1, 1] and not history.incidents
    assert [(each.since, each.first_window) for each in history.models] == [(None, 0), (pd.Timestamp(SINCE), 3)]
    sources = [np.mean(accuracies(model(SOURCE))) for model in (old, new)]
    assert [each.source_metrics["accuracy"].value for each in history.models] == pytest.approx(sources)
    assert history.windows[0].said[0].verdict == first.windows[0].verdict
    assert history.to_html().count('class="change"') >= 1 and "Model 2, from 2025-03-04" in str(history)


def test_one_log_may_hold_both_models_and_the_call_may_be_repeated(here):
    log = pd.concat([BEFORE, AFTER]).sample(frac=1, random_state=0)
    sg.monitor(old(SOURCE), state="state", **DAILY)
    first, again = (sg.monitor(new(SOURCE), log, labels=log, since=SINCE, state="state", quiet=True) for _ in range(2))
    assert realised(first) == pytest.approx(accuracies(BEFORE) + accuracies(AFTER)) and not first.warnings
    assert figures(again) == figures(first)
    later(target=log, rows_out="queue.csv")
    queue = pd.read_csv("queue.csv")
    assert queue["window"].tolist() == (log.index // 200).tolist() and queue["id"].tolist() == log["id"].tolist()


def test_a_new_threshold_keeps_the_other_options(here):
    after = old(table(3, 2, 3))
    sg.monitor(old(SOURCE), BEFORE, state="state", metric=["accuracy=0.1", "recall>=0.2"], **DAILY)
    history = sg.monitor(old(SOURCE), after, since=SINCE, threshold=0.7, labels=after, state="state", quiet=True)
    assert realised(history)[3:] == pytest.approx(accuracies(after, 0.7)) and history.tolerance == 0.1
    assert [each.metric for each in history.windows[-1].guards] == ["accuracy", "recall"]


def test_a_change_that_is_announced_late_takes_its_rows_and_their_labels(here):
    sg.monitor(old(SOURCE), pd.concat([BEFORE, AFTER]), labels=LABELS, state="state", **DAILY)
    before = figures(later())
    with pytest.raises(sg.InputError, match="600 rows of the new model already"):
        sg.monitor(new(SOURCE), since=SINCE, state="state", quiet=True)
    assert figures(later()) == before
    history = sg.monitor(new(SOURCE), AFTER.drop(columns="y"), since=SINCE, state="state", quiet=True)
    assert realised(history) == pytest.approx(accuracies(BEFORE) + accuracies(AFTER))
    assert history.target_rows == 1200 and history.windows[-1].model_number == 1


def test_what_was_said_of_rows_follows_them_to_their_model(here):
    log = pd.concat([BEFORE, AFTER.assign(p=1 - AFTER["p"])])
    first = sg.monitor(old(SOURCE), log, labels=LABELS, state="state", **DAILY)
    history = sg.monitor(new(SOURCE), AFTER, since=SINCE, state="state", quiet=True)
    assert [window.said[0] for window in history.windows] == [window.said[0] for window in first.windows]
    assert verdicts(first)[3:] == ["harmful"] * 3 and not history.incidents
    assert [(each.id, each.start) for each in history.withdrawn] == [(1, pd.Timestamp(SINCE))]


@pytest.mark.parametrize("slip", [{"since": "2071-03-04"}, {"source": old(SOURCE)}, {"threshold": 0.9}])
def test_a_wrong_time_source_or_threshold_can_be_corrected(here, slip):
    sg.monitor(old(SOURCE), BEFORE, state="state", **DAILY)
    right = {"source": new(SOURCE), "target": AFTER, "since": SINCE, "threshold": 0.5, "labels": LABELS}
    later(**right | slip)
    history = later(**right)
    assert realised(history) == pytest.approx(accuracies(BEFORE) + accuracies(AFTER)) and len(history.models) == 2
    assert history.source_metrics["accuracy"].value == pytest.approx(np.mean(accuracies(new(SOURCE))))
    assert figures(later(target=pd.concat([BEFORE, AFTER]))) == figures(history)


def test_a_by_column_that_leaves_the_log_does_not_stop_the_job(here):
    sg.monitor(old(SOURCE), BEFORE.assign(shop="north"), by="shop", state="state", **DAILY)
    history = sg.monitor(new(SOURCE), AFTER, since=SINCE, state="state", quiet=True)
    assert [len(window.by) for window in history.windows] == [1, 1, 1, 0, 0, 0] and "--by ''" in history.warnings[0]
    assert not later(target=new(table(1, 3, 6)), by="").warnings


def test_a_change_within_a_period_splits_it(here):
    log = old(table(2, 1))
    sg.monitor(old(SOURCE), log, state="state", **DAILY)
    history = sg.monitor(old(SOURCE), log, since="2025-03-02T06:00", threshold=0.6, state="state", quiet=True)
    assert [window.rows for window in history.windows] == [200, 50, 150]
    assert history.windows[1].end == history.windows[2].start == pd.Timestamp("2025-03-02 06:00")


def test_the_new_source_may_have_another_class(here):
    names = np.array(["no", "yes"])
    before, after, sources = (
        each.assign(y=names[each["y"]], said=names[1 * (each["p"] > 0.5)]).drop(columns="p")
        for each in (BEFORE, AFTER, new(SOURCE))
    )
    more = [each.assign(y=each["y"].mask(each["c"] > 1, "maybe")) for each in (sources, after)]
    sg.monitor(sources.drop(columns="b"), before, state="state", **DAILY | {"score": None, "prediction": "said"})
    later(labels=more[1][["id", "y"]][more[1]["y"] != "maybe"])  # They wait for their rows.
    sg.monitor(more[0], more[1].drop(columns="y"), since=SINCE, state="state", quiet=True)
    history = later(labels=[before[["id", "y"]], more[1][["id", "y"]][more[1]["y"] == "maybe"]])
    rows = pd.concat([before, more[1]])
    assert realised(history) == pytest.approx((rows["said"] == rows["y"]).groupby(rows.index // 200).mean().tolist())


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"since": SINCE}, "Pass that source too"),
        ({"source": new(SOURCE)}, "say from when on with --since"),
        ({"source": new(SOURCE), "since": "next week"}, "--since takes a time"),
        ({"source": new(SOURCE), "since": SINCE, "every": "1w"}, "start a new state"),
        ({"source": new(SOURCE), "since": SINCE, "task": "regression"}, "the state's is classification"),
    ],
)
def test_what_cannot_follow_is_refused(here, given, message):
    sg.monitor(old(SOURCE), state="state", **DAILY)
    with pytest.raises(sg.InputError, match=message):
        later(**given)


def test_only_the_newest_windows_of_all_the_models_keep_their_rows(here):
    sg.monitor(old(SOURCE), BEFORE, state="state", keep=4, **DAILY)
    sg.monitor(new(SOURCE), AFTER, since=SINCE, state="state", quiet=True)
    assert [window.labelled_rows for window in later(labels=LABELS).windows] == [0, 0, 200, 200, 200, 200]


def test_versions_are_watched_apart_and_each_may_get_a_source(here):
    log = pd.concat([BEFORE.assign(release="1.1"), AFTER.assign(release="1.10")])
    history = sg.monitor(old(SOURCE), log.drop(columns="y"), version="release", state="state", **DAILY)
    assert [(each.version, each.has_source) for each in history.models] == [("1.1", True), ("1.10", False)]
    assert history.verdict == "unclear" and "has no source of its own" in " ".join(history.warnings)
    history = sg.monitor(new(SOURCE).assign(release="1.10"), log, labels=LABELS, state="state", quiet=True)
    assert [(each.version, each.has_source) for each in history.models] == [("1.1", True), ("1.10", True)]
    assert realised(history) == pytest.approx(accuracies(BEFORE) + accuracies(AFTER)) and not history.warnings
    assert history.to_frame().groupby("window")["version"].first().tolist() == ["1.1"] * 3 + ["1.10"] * 3


@pytest.mark.parametrize(("own", "saved"), [("1.9", "1,9"), ("2", 2.0)])
def test_a_version_that_a_spreadsheet_saved_is_the_sources(own, saved):
    history = sg.monitor(old(SOURCE).assign(release=own), BEFORE.assign(release=saved), version="release", **DAILY)
    assert [(each.version, each.has_source) for each in history.models] == [(own, True)]


def test_of_two_versions_side_by_side_the_worse_has_the_verdict():
    log = old(table(12, 1))
    log = log.assign(at=log["at"].min() + (log["at"] - log["at"].min()) / 4, release=np.tile(["main", "trial"], 1200))
    log["p"] = log["p"].mask(log["release"] == "main", 1 - log["p"])
    history = sg.monitor(old(SOURCE).assign(release="main"), log, labels=log, version="release", **DAILY)
    assert verdicts(history)[::2] == ["harmful"] * 3 and "harmful" not in verdicts(history)[1::2]
    assert history.verdict == "harmful" and [each.model_number for each in history.incidents] == [0]


@pytest.mark.parametrize("change", ["weights", "threshold"])
def test_a_model_that_changed_unannounced_is_named(change):
    source, log = new(table(15, 0, -15)), new(table(36, 1))
    is_new = log.index >= 8 * 600
    if change == "weights":
        log["p"] = log["p"].mask(is_new, expit(2.5 * log["a"] + log["b"] + log["c"]))
    source["said"], log["said"] = source["p"] > 0.5, log["p"] > np.where(is_new & (change == "threshold"), 0.8, 0.5)
    history = watch(source, log.drop(columns="y"), score="p", prediction="said", drop="at", every=600)
    assert [[each.kind for each in window.faults] for window in history.windows] == [[]] * 8 + [["new_model"]] * 4
    assert [each.first_window for each in history.incidents] == [8] and "unannounced" in " ".join(history.warnings)
    assert not watch(source, log, score="p", prediction="said", drop="at", every=600, sound="p").windows[-1].faults


def test_an_incident_keeps_its_identifier_and_what_was_said_stays(here):
    source, log, labels = stream([0] * 3 + [1.5] * 3 + [0] * 4 + [1.5] * 2, "flipped labels", every=500)
    sg.monitor(source, state="state", label="y", score="score", id="id", every=500, effort="fast", quiet=True)
    assert not later(target=log, labels=labels[:1500]).incidents
    (first,) = later(labels=labels[5000:]).incidents
    assert (first.id, first.first_window) == (1, 10) and abs(pd.Timestamp.now("UTC") - first.raised_at).seconds < 600
    history = later(labels=labels)
    assert [(each.id, each.first_window) for each in history.incidents] == [(2, 3), (1, 10)]
    assert history.incidents[1].raised_at == first.raised_at
    said = history.windows[4].said
    assert said[0].verdict in ("no_shift", "harmless") and (said[-1].verdict, said[-1].labelled_rows) == (
        "harmful",
        500,
    )
    frame = history.to_frame().groupby("window").first()
    assert (frame["first_verdict"][4], frame["incident_id"][4], frame["incident"][4]) == (said[0].verdict, 2, 0)
    assert later().windows[4].said == said


def test_an_alert_that_labels_take_back_stays_on_record(here):
    source, log, labels = stream([0, 1.5, 1.5], "harder rows", every=500)
    (raised,) = watch(source, log, every=500, state="state").incidents
    history = later(labels=labels.assign(y=1 * (log["score"] > 0.5)), metric="accuracy")
    assert not history.incidents and [(each.id, each.message) for each in history.withdrawn] == [(1, raised.message)]
    assert "no longer stands" in " ".join(str(history).split()) and "Withdrawn" in history.to_html()
    assert [each.id for each in later(labels=labels).incidents] == [1]
