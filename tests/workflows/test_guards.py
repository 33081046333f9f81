"""Several guards in ``assess``, and calibration and the label rate among them."""

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import cohen_kappa_score, matthews_corrcoef

import shiftgauge as sg
from tests.command import result as json_of
from tests.command import run
from tests.estimator.problems import problem
from tests.tables import FAST, scored_rows, three_classes

SCORED = {"label": "y", "score": "p", **FAST}
NEW = "calibration_error", "observed_expected", "label_rate"


@pytest.fixture(scope="module")
def same():
    return scored_rows(2000, 0), scored_rows(2000, 1).drop(columns="y")


def with_new_odds(rows, log_odds):
    target = scored_rows(rows, 1)
    return target.assign(y=(np.random.default_rng(0).random(rows) < expit(logit(target.p) + log_odds)).astype(int))


@pytest.mark.parametrize(
    ("source_rows", "target_rows", "labels"),
    [(3000, 3000, 0), (3000, 80, 0), (300, 3000, 0), (3000, 30_000, 0), (3000, 3000, 60)],
)
def test_an_unshifted_target_of_any_size_has_no_drop_in_calibration(source_rows, target_rows, labels):
    source, target = scored_rows(source_rows, 0), scored_rows(target_rows, 1)
    given = target.y[:labels] if labels else None
    result = sg.assess(source, target.drop(columns="y"), labels=given, metric="calibration_error", **SCORED)
    drop = result.metrics["calibration_error"].drop
    assert abs(drop.value) < 0.015 and drop.low < 0 < drop.high
    assert result.verdict in ("no_shift", "harmless")


@pytest.mark.parametrize("seed", range(1, 7))
def test_the_sampling_floor_of_a_small_labelled_target_is_no_harm(seed):
    target, guards = scored_rows(60, seed), ["calibration_error", "calibration_error<=0.07"]
    result = sg.assess(scored_rows(3000, 0), target, labels=target, metric=guards, **SCORED)
    found = result.metrics["calibration_error"]
    assert found.target.value - found.source.value > 0.05 and result.verdict != "harmful"


@pytest.mark.parametrize("name", NEW)
@pytest.mark.parametrize("log_odds", [-1.2, 1.2])
def test_labels_show_new_odds_on_either_side(name, log_odds):
    target = with_new_odds(2000, log_odds)
    result = sg.assess(scored_rows(2000, 0), target.drop(columns="y"), labels=target.y[:500], metric=name, **SCORED)
    gap = target.y.mean() - target.p.mean()
    truth = dict(zip(NEW, (abs(gap), target.y.sum() / target.p.sum(), target.y.mean()), strict=True))[name]
    assert (result.verdict, result.metric) == ("harmful", name)
    assert result.metrics[name].target.value == pytest.approx(truth, rel=0.1, abs=0.03)


def test_by_default_a_sure_loss_of_calibration_is_harmful():
    target = with_new_odds(3000, 0.8)
    result = sg.assess(scored_rows(3000, 0), target, labels=target, **SCORED)
    assert {each.metric: (each.default, each.verdict) for each in result.guards} == {
        "accuracy": (False, "harmless"),
        **dict.fromkeys(["roc_auc", "balanced_accuracy", "brier"], (True, None)),
        "calibration_error": (True, "harmful"),
    }
    assert result.verdict == "harmful" and result.reason.startswith("Calibration error")
    assert "Calibration error (default)" in result.to_text(verbose=True) and "Guard" not in result.to_text()


def test_a_model_under_its_floor_is_not_kept_though_nothing_has_shifted(same):
    result = sg.assess(*same, metric=["f1=0.1", "recall>=0.95"], **SCORED)
    assert [each.verdict for each in result.guards] == ["no_shift", "harmful"]
    assert (result.verdict, result.metric, result.tolerance) == ("harmful", "f1", 0.1)
    assert result.reason.startswith("Recall") and "floor of 95.0%" in result.reason and "tolerance" not in result.reason
    for shown in (result.to_text(), result.to_html()):
        assert "tolerance of 10.0 points" in shown and "under its floor" in shown and "does worse" not in shown


def test_labels_are_asked_for_the_guard_that_is_open(same):
    recall = sg.assess(*same, **SCORED).metrics["recall"].target
    result = sg.assess(*same, metric=["accuracy", f"recall>={(recall.value + recall.low) / 2}"], **SCORED)
    assert [each.verdict for each in result.guards] == ["no_shift", "unclear"]
    assert result.verdict == "unclear" and result.labels_needed > 0


def test_a_question_about_the_leading_metric_does_not_hide_another_guards_harm():
    source, target = scored_rows(3000, 0), scored_rows(2000, 1, shift=0.8).drop(columns="y")
    alone, both = (sg.assess(source, target, metric=m, **SCORED) for m in ("f1", ["f1", "specificity>=0.9"]))
    assert alone.reason.startswith("Either column 'a'") and "--sound" in str(alone)
    assert (both.verdict, [each.verdict for each in both.guards]) == ("harmful", ["unclear", "harmful"])


def test_functions_are_guards_too():
    source, target = scored_rows(300, 0), scored_rows(200, 1)
    result = sg.assess(source, target, labels=target, metric={matthews_corrcoef: 0.5, cohen_kappa_score: 0.4}, **SCORED)
    assert [(each.metric, each.tolerance) for each in result.guards] == [
        ("matthews_corrcoef", 0.5),
        ("cohen_kappa_score", 0.4),
    ]
    assert result.metrics["cohen_kappa_score"].target.value == pytest.approx(
        cohen_kappa_score(target.y, target.p > 0.5)
    )


def test_a_number_has_a_ceiling_and_a_label_mean():
    own = problem("regression", "none")
    result = sg.assess(
        own.source, own.unlabelled, metric=["mae<=0.5", "label_mean=0.5"], target_mean=1.0, **own.options
    )
    assert [each.verdict for each in result.guards] == ["harmful", "harmful"] and "ceiling of 0.5" in result.reason
    assert result.metrics["label_mean"].drop.value == pytest.approx(1 - own.source.y.mean(), abs=1e-6)
    with pytest.raises(sg.InputError, match="Lower is better for mape"):
        sg.assess(own.source.assign(y=own.source.y + 20), own.unlabelled, metric="mape>=0.1", **own.options)


def test_of_many_classes_the_label_rate_needs_a_positive_one():
    source, target = three_classes(0), three_classes(1).drop(columns="y")
    with pytest.raises(sg.InputError, match="Pass --positive"):
        sg.assess(source, target, label="y", metric="label_rate", **FAST)
    result = sg.assess(source, target, label="y", metric="label_rate", positive="b", **FAST)
    assert result.metrics["label_rate"].source.value == pytest.approx(np.mean(source.y == "b"))


@pytest.mark.parametrize("metric", [*NEW, "label_mean", "f1=0.03", "f1>=0.8", ["f1", "accuracy"]])
def test_adapt_refuses_them(same, metric):
    with pytest.raises(sg.InputError, match="are for assess and monitor"):
        sg.adapt(*same, metric=metric, **SCORED)


@pytest.mark.parametrize(
    ("guard", "verdict"), [("accuracy=0.3", "harmless"), ("accuracy>=0.5", "harmless"), ("accuracy>=0.78", "harmful")]
)
def test_an_audit_holds_the_leading_guards_threshold(guard, verdict):
    target = with_new_odds(400, 2.5)
    result = sg.assess(
        scored_rows(2000, 0), target.drop(columns="y"), metric=guard, tolerance=0.9 * (verdict == "harmful"), **SCORED
    )
    sheet = result.rows_to_label(400)
    assert sg.audit(sheet.assign(true_label=target.y)).verdict == verdict


def test_the_command_takes_several(same, here):
    for name, rows in zip(("source.csv", "target.csv"), same, strict=True):
        rows.to_csv(name, index=False)
    command = "assess", "source.csv", "--target", "target.csv", "--label", "y", "--score", "p", "--effort", "fast"
    guards = "--metric", "roc_auc=0.03", "--metric", "recall>=0.95"
    found = [
        [each[key] for key in ("metric", "tolerance", "limit", "side")] for each in json_of(*command, *guards)["guards"]
    ]
    assert found == [["roc_auc", 0.03, None, None], ["recall", None, 0.95, "floor"]]
    assert run(*command, *guards, "--fail-if-harmful").status == 1
    assert "NAME[=TOLERANCE]" in run("assess", "--help").out
