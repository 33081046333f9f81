"""Shifts and faults on which a verdict or a ranking could mislead."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

import shiftgauge as sg
from tests.command import run

FAST = {"label": "y", "effort": "fast", "quiet": True}
KEPT = ("no_shift", "harmless")


def table(rows, seed):
    frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 4))).add_prefix("x")
    return frame.assign(y=(frame.x0 + frame.x1 > 0).astype(int))


def pair(rows):
    return table(rows, 0), table(rows, 1)


def faults(result):
    return {fault.column: (fault.kind, fault.relied_on) for fault in result.faults}


def holds_the_truth(result, target):
    return result.target_accuracy.low <= np.mean(result.predictions == target.y) <= result.target_accuracy.high


def test_predictions_that_turn_into_a_coin_flip_are_harmful():
    source, target = pair(600)
    source["guess"], target["guess"] = source.y, np.random.default_rng(2).integers(0, 2, 600)
    result = sg.assess(source, target, prediction="guess", **FAST)
    assert (result.verdict, result.shift_p_value < 0.001, holds_the_truth(result, target)) == ("harmful", True, True)


def test_shuffled_scores_of_a_rare_class_are_harmful_to_roc_auc():
    source, target = pair(2000)
    for frame in (source, target):
        frame["y"], frame["p"] = (frame.x0 + frame.x3 / 2 > 1.8).astype(int), 1 / (1 + np.exp(5 - frame.x0))
    target["p"] = target.p.to_numpy()[::-1]
    result = sg.assess(source, target, score="p", metric="roc_auc", **FAST)
    assert (result.verdict, result.metrics["roc_auc"].target.value) == ("harmful", pytest.approx(0.5, abs=0.1))


def test_constant_predictions_fail_the_gate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, target = pair(600)
    source.assign(guess=source.y).to_csv("source.csv", index=False)
    target.assign(guess=0).drop(columns="y").to_csv("target.csv", index=False)
    options = "--label", "y", "--prediction", "guess", "--effort", "fast", "--fail-if-harmful"
    done = run("assess", "source.csv", "--target", "target.csv", *options)
    assert (done.status, "'guess' is frozen" in done.out) == (1, True)


def test_frozen_columns_behind_a_steady_accuracy_are_named_and_not_kept():
    source, target = pair(1500)
    for frame in (source, target):
        frame["y"] = (frame.x0 + frame.x1 + frame.x2 > 2.5).astype(int)
    target[["x0", "x1"]] = 0.0
    result = sg.assess(source, target, **FAST)
    assert f1_score(target.y, result.predictions) < 0.5
    assert result.verdict not in KEPT
    assert faults(result) == {"x0": ("frozen", True), "x1": ("frozen", True)}


def test_a_sensors_offset_is_not_kept():
    y = np.resize([0, 1], 800)
    source, target = (frame.assign(y=y, x0=frame.x0 + 4 * y) for frame in pair(800))
    target["x0"] += 4
    result = sg.assess(source, target, **FAST)
    assert result.verdict not in KEPT
    assert (faults(result), holds_the_truth(result, target)) == ({"x0": ("rescaled", True)}, True)


def test_a_changed_unit_is_not_kept():
    source, target = pair(1000)
    target["x0"] *= 100
    result = sg.assess(source, target, **FAST)
    assert result.verdict not in KEPT
    assert (faults(result), holds_the_truth(result, target)) == ({"x0": ("rescaled", True)}, True)


def test_the_surge_of_a_weakly_marked_rare_class_is_not_kept():
    def rows(share, seed):
        frame = table(1500, seed).assign(y=(np.arange(1500) < 1500 * share).astype(int))
        return frame.assign(x0=frame.x0 + 0.7 * frame.y)

    assert sg.assess(rows(0.01, 0), rows(0.5, 1), **FAST).verdict not in KEPT


def test_a_surge_that_weak_learners_cannot_confirm_asks_for_labels():
    def rows(share, seed):
        rng = np.random.default_rng(seed)
        y = rng.random(3000) < share
        return pd.DataFrame(rng.normal(size=(3000, 4)) + 0.15 * y[:, None]).add_prefix("x").assign(y=1 * y, p=0.02)

    result = sg.assess(rows(0.02, 0), rows(0.6, 1), score="p", **FAST)
    assert (result.verdict, "too weak" in result.reason, result.labels_needed) == ("unclear", True, 25)


@pytest.mark.parametrize("form", ["model", "prediction"])
def test_a_fault_in_a_column_that_the_model_does_not_use_is_named_and_no_objection(form):
    source, target = pair(2000)
    target["x3"] = np.nan
    model = LogisticRegression().fit(table(500, 2)[["x0", "x1"]], table(500, 2).y)
    if form == "prediction":
        source, target = (frame.assign(guess=model.predict(frame[["x0", "x1"]])) for frame in (source, target))
    result = sg.assess(source, target, **{form: model if form == "model" else "guess"}, **FAST)
    assert (result.verdict, faults(result)) == ("harmless", {"x3": ("emptied", False)})


def test_a_renamed_category_is_a_fault():
    sites = (frame.assign(site=np.where(frame.y ^ (frame.x3 > 1), "north", "south")) for frame in pair(600))
    source, target = (frame.drop(columns="x0") for frame in sites)
    result = sg.assess(source, target.replace("north", "N"), **FAST)
    assert [(each.column, each.kind) for each in result.faults] == [("site", "recoded")]
    assert "'N' for 'north'" in result.faults[0].message


def leak_case():
    def rows(seed, leaks):
        frame, rng = table(600, seed), np.random.default_rng(seed + 10)
        frame["y"] = (frame.x0 + frame.x1 + rng.normal(size=600) > 0).astype(int)
        return frame.assign(refund=frame.y if leaks else rng.integers(0, 2, 600))

    return rows(0, True), rows(1, False), rows(2, False)


@pytest.mark.parametrize("form", ["model", "prediction"])
@pytest.mark.parametrize("columns", [["x0", "x1"], ["x0", "x1", "refund"]])
def test_a_column_that_copies_the_label_is_named_and_counts_only_if_the_model_uses_it(form, columns):
    leaky, _, target = leak_case()
    model, used = LogisticRegression().fit(leaky[:100][columns], leaky.y[:100]), "refund" in columns
    if form == "prediction":
        leaky, target = (frame.assign(guess=model.predict(frame[columns])) for frame in (leaky, target))
    result = sg.assess(leaky[100:], target, **{form: model if form == "model" else "guess"}, **FAST)
    assert (faults(result), result.verdict == "harmful") == ({"refund": ("leak", used)}, used)
    assert holds_the_truth(result, target)


def test_the_chosen_model_leaves_a_leak_out():
    leaky, _, target = leak_case()
    result = sg.assess(leaky, target, **FAST)
    assert ("refund" in " ".join(result.warnings), holds_the_truth(result, target)) == (True, True)
    assert np.mean(result.predictions == target.y) > 0.75


def test_a_model_that_memorised_the_source_is_not_kept():
    _, source, target = leak_case()
    model = RandomForestClassifier(30, random_state=0).fit(source.drop(columns="y"), source.y)
    result = sg.assess(source, target, model=model, **FAST)
    assert (result.verdict in KEPT, holds_the_truth(result, target)) == (False, True)


def test_a_source_gains_nothing_in_a_ranking_by_a_leak():
    leaky, sound, target = leak_case()
    ranking = sg.rank({"leaky": leaky, "sound": sound}, target, **FAST)
    assert (ranking.order, ranking.pool) == (["sound", "leaky"], ["sound"])
    ranked = {each.name: each for each in ranking.sources}
    assert (ranked["leaky"].flags, ranked["sound"].flags) == (("leak",), ())
    assert "refund" in ranked["leaky"].remarks[0]
    assert ranked["leaky"].source_accuracy.value < 0.85
    assert ranked["leaky"].score.value == pytest.approx(ranked["sound"].score.value, abs=0.03)


def test_a_far_cluster_is_warned_of():
    source, target = pair(900)
    target.loc[:299, ["x2", "x3"]] += 8
    result = sg.assess(source, target, **FAST)
    assert not any(each.repair for each in result.faults)
    assert result.unfamiliar_share == pytest.approx(1 / 3, abs=0.05)
    assert result.verdict not in ("no_shift", "harmless")


def median_cut(moved):
    frame = table(1600, 0).sort_values("x0", ignore_index=True)
    stray = list(range(1200, 1200 + moved))
    return pd.concat([frame[:800], frame.loc[stray]]), frame[800:].drop(index=stray)


def test_a_perfect_model_across_a_cut_is_not_harmful():
    source, target = (frame.assign(guess=frame.y) for frame in median_cut(0))
    assert sg.assess(source, target, prediction="guess", **FAST).verdict != "harmful"


def test_a_few_rows_across_a_cut_do_not_flip_adapt():
    cuts = [median_cut(moved) for moved in (0, 1, 2, 3)]
    assert np.ptp([np.mean(sg.adapt(s, t, **FAST).predict(t) == t.y) for s, t in cuts]) <= 0.05


def test_a_vote_of_unadapted_learners_is_a_candidate_of_its_own(tmp_path):
    source, target = median_cut(0)
    summary = sg.adapt(source, target, method="source_only", out=tmp_path / "model", **FAST).summary
    weights = {each.name: each.weight for each in summary.candidates}
    assert weights == {"trees": 0, "linear": 0, summary.baseline: 1} and " and " in summary.baseline
    assert f"part of '{summary.baseline}'" in " ".join(str(summary).split())
    assert summary.changed == 0 and sg.load(tmp_path / "model").summary.baseline == summary.baseline


def test_one_row_across_a_cut_flips_nothing():
    first, second = (sg.assess(*median_cut(moved), **FAST) for moved in (0, 1))
    assert first.verdict == second.verdict
    assert first.target_accuracy.value == pytest.approx(second.target_accuracy.value, abs=0.02)


def test_a_collapsed_recall_is_harmful_unless_the_metric_is_named():
    source, target = pair(4000)
    for frame in (source, target):
        frame["y"] = frame["guess"] = (frame.x0 > 2).astype(int)
    target["guess"] *= target.x1 > 0.9
    default, named = (sg.assess(source, target, prediction="guess", metric=m, **FAST) for m in (None, "accuracy"))
    assert (default.verdict, named.verdict) == ("harmful", "harmless")
    assert "Balanced accuracy" in default.reason and "recall of class 1" in default.reason
