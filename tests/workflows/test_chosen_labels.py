"""Labels whose rows were chosen by time, position or class."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

import shiftgauge as sg
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.tasks.classification.task import Classification
from tests.tables import FAST, accuracy_of_score, scored_rows

SCORED = {"label": "y", "score": "p", **FAST}
HOURS = pd.date_range("2025-01", periods=2000, freq="h")


def blind(frame):
    return frame.drop(columns="y")


def width(result):
    return result.target_accuracy.high - result.target_accuracy.low


def says_order(warnings):
    return any("not a random sample" in each and "order" in each for each in warnings)


@pytest.mark.parametrize("by", ["time", "position"])
def test_labels_of_the_earliest_rows_do_not_vouch_for_the_later_ones(by):
    source, target = scored_rows(2000, 0), scored_rows(2000, 1, shift=0.5)
    options = SCORED
    if by == "time":
        source["t"], target["t"] = HOURS - pd.Timedelta(days=365), HOURS
        target, options = target.sample(frac=1, random_state=0), SCORED | {"time": "t"}
    early, drawn = (
        sg.assess(source, blind(target), labels=each, **options)
        for each in (target.y.sort_index()[:500], target.y.sample(500, random_state=1))
    )
    assert says_order(early.warnings) and not drawn.warnings
    assert width(early) > 2 * width(drawn)


def test_adapt_says_so_too():
    source, target = (scored_rows(1000, seed).drop(columns="p") for seed in (0, 1))
    assert says_order(sg.adapt(source, blind(target), label="y", labels=target.y[:100], **FAST).summary.warnings)


@pytest.mark.parametrize("by", ["time", "position"])
def test_a_window_whose_first_rows_have_labels_is_less_sure_than_one_with_random_labels(by):
    source, log, windows = scored_rows(2000, 0), scored_rows(900, 1, shift=0.5), {"every": 900}
    if by == "time":
        source["t"], log["t"] = HOURS - pd.Timedelta(days=365), pd.date_range("2025-01-01", periods=900, freq="min")
        windows = {"time": "t", "every": "1d"}
    early, drawn = (
        sg.monitor(source, blind(log), labels=each, **windows, **SCORED).windows[0].metrics["accuracy"].target
        for each in (log.y[:300], log.y.sample(300, random_state=1))
    )
    assert early.high - early.low > 1.5 * (drawn.high - drawn.low)


def test_positions_carry_on_from_one_run_to_the_next(tmp_path):
    source, log = scored_rows(2000, 0), scored_rows(900, 1, shift=0.5).assign(key=range(900))
    options, labels = {"every": 900, "id": "key", **SCORED}, log[["key", "y"]][:300]
    sg.monitor(source, blind(log[:300]), state=tmp_path, **options)
    in_parts = sg.monitor(target=blind(log[300:]), labels=labels, state=tmp_path, quiet=True)
    at_once = sg.monitor(source, blind(log), labels=labels, **options)
    assert in_parts.windows[0].metrics["accuracy"] == at_once.windows[0].metrics["accuracy"]


def test_a_new_level_among_the_reviewed_rows_is_not_spread_to_the_others():
    rng = np.random.default_rng(0)
    source, target = (pd.DataFrame({"x": rng.normal(size=2000), "z": rng.normal(mean, size=2000)}) for mean in (0, 2))
    for each in (source, target):
        each["p"], each["y"] = each.x / 2, each.x / 2 + rng.normal(size=2000)
    target.loc[target.x > 0.5, "y"] += 2.2
    labels = target.y[target.x > 0.5].sample(50, random_state=0)
    found = sg.assess(source, blind(target), label="y", prediction="p", labels=labels, **FAST).metrics["mae"].target
    assert found.value == pytest.approx((target.y - target.p).abs().mean(), rel=0.2)


def test_labels_that_favour_one_class_are_left_out():
    source, target = scored_rows(2000, 0, slope=1), scored_rows(2000, 1, slope=1)
    chosen = np.random.default_rng(2).random(2000) < np.where(target.y, 0.1, 0.02)
    result = sg.assess(source, blind(target), labels=target.y[chosen], **SCORED)
    assert (result.verdict, result.labelled_rows) == ("unclear", 0)
    assert result.target_accuracy.value == pytest.approx(accuracy_of_score(target), abs=0.03)


def test_adapt_does_not_believe_twenty_labels_of_one_class():
    source, target = (scored_rows(2000, seed, slope=1).drop(columns="p") for seed in (12, 22))
    model = sg.adapt(source, blind(target), label="y", labels=target.y[target.y == 1][:20], **FAST)
    assert np.mean(model.predict(target) == target.y) > 0.65


@pytest.mark.parametrize(
    ("rate", "new_base_rate", "least", "most"),
    [
        (lambda p, y: np.where(y, 0.1, 0.02), 0, 0.85, 1),
        (lambda p, y: np.where(y, 0.12, 0.003), 0, 0.95, 1),
        (lambda p, y: 0.06, 0, 0, 0.02),
        (lambda p, y: 0.1, 4, 0, 0.15),
        (lambda p, y: 0.06, 1.6, 0, 0.1),
        (lambda p, y: 0.12 * (p > 0.5), 1.6, 0, 0.1),
    ],
    ids=[
        "by class",
        "nearly all of one class",
        "at random",
        "at random, where one class has nearly all rows",
        "at random, with a new base rate",
        "by the score, with a new base rate",
    ],
)
def test_how_often_labels_are_taken_to_be_chosen_by_class(rate, new_base_rate, least, most):
    rng, found = np.random.default_rng(0), []
    for _ in range(100):
        p = expit(1.2 * rng.normal(size=2000))
        y = (rng.random(2000) < expit(logit(p) + new_base_rate)).astype(int)
        scores = np.column_stack([1 - p, p])
        predictions, known = Predictions(scores.argmax(axis=1), scores, True), rng.random(2000) < rate(p, y)
        found.append(Classification().selected_by_label(predictions, y, known, scores.T[None]).any())
    assert least <= np.mean(found) <= most


def flagged_and_missed(seed):
    """A rare class, a score that flags few rows, and labels for those and for every positive that it missed."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=2000)
    frame = pd.DataFrame({"x": x, "z": rng.normal(size=2000), "p": expit(x - 2.3)})
    frame["y"] = (rng.random(2000) < frame.p).astype(int)
    return frame, frame.y[(frame.p > 0.5) | (frame.y == 1)]


def test_adapt_leaves_out_the_labels_that_assess_does():
    source, (target, labels) = flagged_and_missed(0)[0], flagged_and_missed(1)
    result = sg.assess(source, blind(target), labels=labels, **SCORED)
    model = sg.adapt(source, blind(target), labels=labels, **SCORED)
    assert model.summary.labelled_target_rows == result.labelled_rows <= np.sum(target.p > 0.5)
    assert result.target_accuracy.value == pytest.approx(accuracy_of_score(target), abs=0.03)
    assert np.mean(model.predict(target) == target.y) > accuracy_of_score(target) - 0.01


def test_adapt_judges_how_labels_were_chosen_before_it_repairs_a_column():
    source, target = (flagged_and_missed(seed)[0].drop(columns="p") for seed in (0, 1))
    model = LogisticRegression().fit(source[["x", "z"]], source.y)
    broken = blind(target).assign(x=target.x + 2)
    labels = target.y[(model.predict(broken) == 1) | (target.y == 1)]
    options = {"label": "y", "model": model, "labels": labels, "broken": ["x"], **FAST}
    adapted = sg.adapt(source, broken, **options)
    assert adapted.summary.labelled_target_rows == sg.assess(source, broken, **options).labelled_rows < len(labels)
    assert np.mean(adapted.predict(broken) == target.y) > np.mean(model.predict(blind(target)) == target.y) - 0.01


@pytest.mark.parametrize("own", [{}, {"score": "p"}])
def test_adapt_leaves_out_labelled_rows_of_their_own_that_are_of_one_class(own):
    source, target, other = (flagged_and_missed(seed)[0] for seed in range(3))
    model = sg.adapt(source, blind(target), label="y", labelled_target=other[other.y == 1], **own, **FAST)
    assert model.summary.labelled_target_rows == 0 and np.mean(model.predict(target) == target.y) > 0.85


def test_drawn_rows_do_not_vouch_for_a_list_of_one_class_beside_them():
    source, target = (flagged_and_missed(seed)[0] for seed in range(2))
    rows = sg.adapt(source, blind(target), method="source_only", label="y", **FAST).summary.rows_to_label(20)
    rows["y"] = target.y[rows.shiftgauge_row.astype(int)].to_numpy()
    model = sg.adapt(source, blind(target), labels=[rows, target.y[target.y == 1]], **SCORED)
    assert model.summary.labelled_target_rows == 20


def test_right_labels_are_not_doubted_because_the_model_predicts_one_class():
    source, target = (flagged_and_missed(seed)[0] for seed in range(2))
    target["y"] = (np.random.default_rng(2).random(2000) < expit(target.x - 0.7)).astype(int)
    labels = target.y.sample(300, random_state=0)
    assert not any("by chance" in each for each in sg.assess(source, blind(target), labels=labels, **SCORED).warnings)
    summary = sg.adapt(source, blind(target), labels=labels, **SCORED).summary
    assert summary.labelled_target_rows == 300
    assert any(f"{labels.mean():.0%} of the labels are '1'" in each for each in summary.warnings)


def test_a_sheet_keeps_its_labels_that_a_list_of_one_class_has_too():
    source, target = (flagged_and_missed(seed)[0] for seed in range(2))
    sheet = sg.assess(source, blind(target), **SCORED).rows_to_label(60)
    sheet["true_label"] = target.y[sheet.index]
    alone, both = (
        sg.assess(source, blind(target), labels=each, **SCORED) for each in (sheet, [sheet, target.y[target.y == 1]])
    )
    assert sheet.true_label.any() and (both.labelled_rows, both.target_accuracy) == (60, alone.target_accuracy)


def test_drawn_rows_do_not_vouch_for_mismatched_labels_beside_them():
    source, target = (scored_rows(1500, seed) for seed in range(2))
    sheet = sg.assess(source, blind(target), **SCORED).rows_to_label(10)
    sheet["true_label"] = target.y[sheet.index]
    shuffled = target.y.shift().dropna().drop(sheet.index, errors="ignore").sample(300, random_state=0)
    summary = sg.adapt(source, blind(target), labels=[sheet, shuffled], **SCORED).summary
    assert summary.labelled_target_rows == 10 and any("by chance" in each for each in summary.warnings)


def test_random_rows_that_bring_a_common_new_class_are_not_taken_as_chosen_by_class():
    def rows(seed, count, classes):
        rng = np.random.default_rng(seed)
        y = rng.integers(classes, size=count)
        return pd.DataFrame(rng.normal(size=(count, 3)) + 3 * np.eye(3)[y]).add_prefix("x").assign(y=y)

    target = rows(1, 900, 3)
    for seed in (2, 3):
        model = sg.adapt(rows(0, 900, 2), blind(target), label="y", labelled_target=rows(seed, 60, 3), **FAST)
        assert model.summary.labelled_target_rows == 60 and np.mean(model.predict(target) == target.y) > 0.85
