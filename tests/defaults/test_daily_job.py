"""A daily job loses and doubles nothing, and one bad row does not stop it."""

import json
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import shiftgauge as sg
from tests.defaults.rows import DAILY, FAST, SCORED, accuracy, carry_on, day, labels, log, rows, total
from tests.logs import figures, lasting_figures

pytestmark = pytest.mark.usefixtures("here")
SOURCE = rows(300, 0)


def counts(history):
    return [window.rows for window in history.windows]


def stray_times(rng, count):
    early, late = pd.Timestamp("2025-01-15"), pd.Timestamp("2025-05-01")
    spread = [
        early - pd.Timedelta(days=int(days)) if days % 2 else late + pd.Timedelta(days=int(days))
        for days in rng.integers(0, 9000, count)
    ]
    return [[when, pd.Timestamp("1970-01-01"), pd.Timestamp("2099-12-31")][rng.choice([0, 0, 1, 2])] for when in spread]


@pytest.mark.parametrize("seed", range(8))
def test_any_splits_replays_corrections_and_stray_times_give_one_call_on_the_final_rows(seed):
    """The last version of each row and label that was passed is the final one. One day is larger than its sample."""
    rng = np.random.default_rng(seed)
    truth = pd.concat([day(n, 700 if n == 2 else 90) for n in range(5)], ignore_index=True)
    truth["t"] += pd.to_timedelta(rng.integers(0, 86_400, len(truth)), "s")
    truth = truth.sample(frac=1, random_state=seed) if seed % 2 else truth
    runs = [truth.iloc[part] for part in np.split(np.arange(len(truth)), np.sort(rng.integers(1, len(truth), 4)))]
    for _ in range(7):
        place = rng.integers(len(runs))
        earlier = runs[place].copy()
        some = earlier.sample(frac=rng.random(), random_state=seed)
        few = some[: rng.integers(1, 40)]
        changed = [
            earlier,
            some.assign(p=1 - some.p),
            some.assign(a=some.a * 10),
            some.assign(y=some.y.map({"yes": "no", "no": "yes"})),
            few.assign(t=few.t.clip("2025-03-01", "2025-03-04") + pd.Timedelta(days=1)),
            few.assign(t=pd.Series(stray_times(rng, len(few)), few.index, few.t.dtype)),
        ][rng.integers(6)]
        runs.insert(rng.integers(place + 1, len(runs) + 1), changed)
    given = [labels(runs[i]).sample(frac=0.7, random_state=seed) for i in rng.permutation(len(runs))]
    sg.monitor(SOURCE, None, keep=6, name="log", **DAILY)
    for new, known in zip(runs, given, strict=True):
        history = carry_on(log(new), labels=known)
    final, final_labels = (pd.concat(parts).drop_duplicates("id", keep="last") for parts in (runs, given))
    once = sg.monitor(SOURCE, log(final), labels=final_labels, name="log", **DAILY | {"state": None})
    assert figures(history) == figures(once)
    regular = final[final.t.between("2025-03-01", "2025-03-06")]
    assert counts(history) == regular.groupby(regular.t.dt.day).size().tolist()
    for window, (_, own) in zip(history.windows, regular.groupby(regular.t.dt.day), strict=True):
        assert window.realised["accuracy"] == pytest.approx(accuracy(log(own).merge(final_labels)))


@pytest.mark.parametrize("timed", [False, True])
def test_in_windows_by_count_a_corrected_row_stays_in_its_window(timed):
    whole = day(0, 300).assign(t=pd.date_range("2025-03-01", periods=300, freq="min"))
    options = {"every": 100, **SCORED} | ({"time": "t"} if timed else {"drop": "t"})
    wrong = whole.assign(p=whole.p.mask(whole.index % 2 == 0, 0.5), c=whole.c + 1)
    sg.monitor(SOURCE.assign(t=0), log(wrong)[:250], labels=labels(whole), state="watch", **options)
    assert figures(carry_on(log(whole))) == figures(
        sg.monitor(SOURCE.assign(t=0), log(whole), labels=labels(whole), **options)
    )


@pytest.mark.parametrize("timed", [False, True])
def test_identifiers_that_start_again_replace_nothing(timed):
    options = DAILY if timed else {**SCORED, "every": 100, "state": "watch"}
    sg.monitor(SOURCE, log(day(0)), **options)
    with pytest.raises(sg.InputError, match="tells all rows apart, in all runs"):
        carry_on(log(day(1)).assign(id=day(0).id))


def test_a_whole_day_may_get_its_right_time():
    sg.monitor(SOURCE, pd.concat([log(day(0)), log(day(1)).assign(t=day(2).t)]), labels=labels(day(1)), **DAILY)
    history = carry_on(log(day(1)))
    assert counts(history) == [100, 100] and history.windows[1].labelled_rows == 100


def test_without_identifiers_a_correction_is_refused_and_not_counted_twice():
    today, options = log(day(0)).drop(columns="id"), DAILY | {"id": None}
    sg.monitor(SOURCE.drop(columns="id"), today, **options)
    with pytest.raises(sg.InputError, match="began with --id"):
        carry_on(today.assign(p=1 - today.p))


@pytest.mark.parametrize("overlap", [1, 3, 40])
@pytest.mark.parametrize("coarse", [False, True])
def test_without_identifiers_an_overlap_counts_once(overlap, coarse):
    source, whole = (each.drop(columns="id") for each in (SOURCE, log(rows(600, 1))))
    if coarse:  # Equal rows are then common, and only the order of several shows an overlap.
        source, whole, overlap = source.round(0), whole.round(0), overlap + 3
    sg.monitor(source, whole[:300], score="p", every=300, state="watch", **FAST)
    assert total(carry_on(whole[300 - overlap :])) == 600


@pytest.mark.parametrize("when", ["1970-01-01", "2019-06-01", "2035-01-01", "9999-12-31"])
@pytest.mark.parametrize("every", ["1d", "2d", 100])
def test_many_rows_with_one_stray_time_cost_the_state_nothing(when, every):
    def as_text(frame):
        return log(frame).assign(t=frame.t.dt.strftime("%Y-%m-%d"))

    days, options = [day(n) for n in range(4)], DAILY | {"every": every, "name": "log"}
    strays = as_text(day(9, 45)).assign(t=when)
    history = sg.monitor(SOURCE, pd.concat([strays, as_text(days[0])]), keep=2, **options)
    assert history.warnings
    for today in days[1:]:
        history = carry_on(as_text(today), labels=labels(today))
    clean = sg.monitor(
        SOURCE, as_text(pd.concat(days)), labels=labels(pd.concat(days[1:])), **options | {"state": None}
    )
    assert lasting_figures(history) == lasting_figures(clean)


def test_a_state_that_began_with_strays_alone_takes_the_real_rows():
    strays = log(day(9, 20)).assign(t=pd.date_range("2026-03-01", periods=20))
    sg.monitor(SOURCE, strays, keep=3, **DAILY)
    assert counts(carry_on(log(pd.concat([day(0), day(1)])))) == [100, 100]


def test_strays_just_ahead_do_not_push_real_windows_out():
    sg.monitor(SOURCE, log(day(0)), keep=2, **DAILY)
    carry_on(log(day(9, 5)).assign(t=pd.date_range("2025-03-03", periods=5)))
    assert carry_on(labels=labels(day(0))).windows[0].labelled_rows == 100


def test_a_log_goes_on_after_a_long_outage():
    sg.monitor(SOURCE, log(day(0)), **DAILY)
    assert counts(carry_on(log(day(200)))) == [100, *[0] * 199, 100]


@pytest.mark.parametrize("columns", [["t", *"abcd", "p", "id"], ["id", *"abcd", "p", "t"], ["t", *"abcd", "p"]])
@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_a_log_that_is_read_at_any_moment_of_its_writing(columns, suffix):
    whole = day(0, 120).assign(id=np.arange(120), t="2025-03-12T10:11:12")[columns]
    text = whole.to_csv(index=False) if suffix == "csv" else whole.to_json(orient="records", lines=True)
    source, options = (SOURCE, DAILY) if "id" in columns else (SOURCE.drop(columns="id"), DAILY | {"id": None})
    ends = np.flatnonzero([mark == "\n" for mark in text])
    for end in [*(ends[50 + 5 * back] - back for back in (0, 1, 2, 3, 10, 11, 12)), len(text)]:
        Path(f"log.{suffix}").write_text(text[:end])
        history = sg.monitor(source, f"log.{suffix}", **options)
        assert total(history) <= text[:end].count("\n") + (suffix == "jsonl")
    assert figures(history) == figures(sg.monitor(source, f"log.{suffix}", **options | {"state": None}))


def test_a_whole_file_needs_no_last_line_break():
    for number in range(2):
        Path("today.csv").write_text(log(day(number)).to_csv(index=False).rstrip())
        history = sg.monitor(SOURCE, "today.csv", **DAILY)
    assert counts(history) == [100, 100] and not history.warnings


@pytest.mark.parametrize("line", ["1,2,3,4,5,6,7,8,9", "Traceback", "id,a,b,c,d,p,t", '7,"a"b,1,1,1,0.5,2025-03-01'])
def test_a_line_that_cannot_be_read_is_left_out_and_named(line):
    lines = log(day(0)).to_csv(index=False).splitlines()
    Path("log.csv").write_text("\n".join([*lines[:40], line, *lines[40:], ""]))
    history = sg.monitor(SOURCE, "log.csv", **DAILY)
    assert counts(history) == [100] and "line 41" in history.warnings[0]


@pytest.mark.parametrize(("column", "cell"), [("p", None), ("p", "error"), ("id", None), ("w", -1), ("t", "soon")])
def test_a_row_that_lacks_what_every_row_needs_is_left_out_until_it_is_mended(column, cell):
    today = day(0).assign(w=1.0)
    broken = log(today).astype({column: object})
    broken.loc[5, column] = cell
    history = sg.monitor(SOURCE.assign(w=1.0), broken, labels=labels(today), weight="w", **DAILY)
    assert counts(history) == [99] and f"in {column!r} (first: row 6" in history.warnings[0]
    assert carry_on(log(today)).windows[0].realised["accuracy"] == pytest.approx(accuracy(today))


def test_a_row_that_the_model_cannot_answer_is_left_out():
    model, today = LogisticRegression().fit(rows(300, 5)[list("abcd")], rows(300, 5).y), day(0)
    today.loc[[5, 77], "a"] = np.nan
    options = DAILY | {"score": None, "drop": "p", "model": model}
    history, kept = sg.monitor(SOURCE, log(today), labels=labels(today), **options), today.dropna()
    assert counts(history) == [98] and any("2 rows that the model fails on" in each for each in history.warnings)
    assert history.windows[0].realised["accuracy"] == pytest.approx(model.score(kept[list("abcd")], kept.y))


def test_one_misspelt_label_is_left_out_and_many_are_refused():
    given = labels(day(0))
    sg.monitor(SOURCE, log(day(0)), **DAILY)
    history = carry_on(labels=given.assign(y=given.y.mask(given.index == 3, "yse")))
    assert history.windows[0].labelled_rows == 99 and "'yse' (row 4)" in history.warnings[0]
    with pytest.raises(sg.InputError, match="Did you mean 'yes'"):
        carry_on(labels=given.replace("yes", "yse"))


@pytest.mark.parametrize("role", ["target", "labels"])
def test_every_way_to_say_that_nothing_came(role):
    before = figures(sg.monitor(SOURCE, log(day(0)), **DAILY))
    Path("folder").mkdir()
    for name, text in {"a.csv": "", "b.csv": "\n", "c.csv": "id,y\n", "f.xlsx": "", "d.json": json.dumps([])}.items():
        Path(name).write_text(text)
    day(0)[:0].to_parquet("e.parquet")
    query = duckdb.connect().execute("select 1 as id where false")
    for nothing in ("a.csv", "b.csv", "c.csv", "d.json", "e.parquet", "f.xlsx", "folder", pd.DataFrame(), [], query):
        assert figures(carry_on(**{role: nothing})) == before


@pytest.mark.parametrize("labelled", [0, 150, 300])
@pytest.mark.parametrize("score", [None, "p"])
def test_a_new_predicted_class_is_a_mistake_in_every_figure(labelled, score):
    source, target = (each.assign(said=np.where(each.p > 0.5, "yes", "no")) for each in (SOURCE, rows(300, 1, 1)))
    target.loc[:29, "said"] = "maybe"
    options = {"prediction": "said", "cost": [[0, 1], [5, 0]], "rows_out": "queue.csv", "by": "a", "every": 300}
    history = sg.monitor(source, log(target), labels=labels(target)[:labelled], **options, **SCORED | {"score": score})
    window, known = history.windows[0], target[:labelled]
    assert window.rows == 300 and "'maybe'" in history.warnings[0]
    assert window.metrics["accuracy"].target.value == pytest.approx(np.mean(target.said == target.y), abs=0.1)
    queue = pd.read_csv("queue.csv")
    assert list(queue.prediction) == list(target.said) and (queue.chance_wrong[:30] == 1).all()
    if labelled:
        assert window.realised["f1"] == pytest.approx(metrics.f1_score(known.y == "yes", known.said == "yes"))
        wrong = known.said != known.y
        assert window.realised["cost"] == pytest.approx(np.mean(wrong * np.where(known.y == "yes", 5, 1)))


def test_in_windows_by_count_a_thin_early_year_is_no_stray():
    years = log(rows(600, 1)).assign(t=np.repeat([2016, 2017, 2018, 2019, 2020], [3, 7, 40, 150, 400]))
    history = sg.monitor(SOURCE, years, time="t", every=200, **SCORED)
    assert counts(history) == [200] * 3 and history.windows[0].start.year == 2016


@pytest.mark.parametrize("grown", [False, True])
def test_forgotten_windows_by_count_are_not_taken_again_where_rows_share_a_time(grown):
    days, options = [log(day(n, 90)) for n in range(5)], DAILY | {"every": 50, "keep": 3}
    for n in range(5):
        history = sg.monitor(SOURCE, pd.concat(days[0 if grown else max(n - 2, 0) : n + 1]), **options)
        assert total(history) == 90 * (n + 1)


def test_a_half_written_identifier_changes_no_other_rows_label():
    today = day(0, 130).assign(id=range(130))
    today.loc[[12, 126], "y"] = "yes", "no"
    sg.monitor(SOURCE, log(today), labels=labels(today)[:100], **DAILY)
    text = today[["y", "id"]][100:].to_csv(index=False)
    for written in (text[: text.index("126") + 2], text):
        Path("labels.csv").write_text(written)
        history = carry_on(labels="labels.csv")
    assert history.windows[0].realised["accuracy"] == pytest.approx(accuracy(today))


def test_a_stray_score_among_probabilities_is_a_bad_row():
    today = day(0)
    broken = log(today).assign(p=today.p.mask(today.index == 5, -1))
    window = sg.monitor(SOURCE, broken, labels=labels(today), **DAILY).windows[0]
    assert window.realised["log_loss"] == pytest.approx(metrics.log_loss(today.y.drop(5), today.p.drop(5)))


def test_a_delta_table_that_has_lost_its_order_settles_no_correction():
    deltalake, today = pytest.importorskip("deltalake"), day(0)
    deltalake.write_deltalake("delta", log(today).assign(p=today.p.mask(today.index < 5, 0.5)))
    deltalake.write_deltalake("delta", log(today)[:5], mode="append")
    history = sg.monitor(SOURCE, "delta", labels=labels(today), **DAILY)
    assert history.windows[0].realised["brier"] == pytest.approx(np.mean((today.p - (today.y == "yes")) ** 2))
    deltalake.DeltaTable("delta").delete("id = 50")
    with pytest.raises(sg.InputError, match="nothing shows which came last"):
        carry_on("delta")
