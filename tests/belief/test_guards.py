import json
from dataclasses import asdict

import pytest
from sklearn.metrics import matthews_corrcoef

from shiftgauge.belief.estimate import with_drop
from shiftgauge.belief.guards import Guard, combine, guards_for, judge_guard
from shiftgauge.core.errors import InputError
from shiftgauge.core.estimate import Estimate
from shiftgauge.metrics.classification import METRICS
from shiftgauge.metrics.regression import ERROR_METRICS
from shiftgauge.workflows.assessment.measuring import check_options

EVERY = METRICS | ERROR_METRICS
SHIFTED, UNSHIFTED = 0.0, 0.5


def estimated(name, source, target, half=0.01):
    measured = Estimate(source, source - 0.01, source + 0.01, 0.95, "approximate")
    return with_drop(EVERY[name], measured, Estimate(target, target - half, target + half, 0.9, "empirical"))


def judged(text, source, target, half=0.01, p_value=SHIFTED):
    guard = text if isinstance(text, Guard) else guards_for(list(EVERY), text)[0]
    return judge_guard(guard, estimated(guard.metric, source, target, half), 0.05, p_value, 1000)


def test_every_form_that_users_give():
    def f1(y, predicted):
        return 0

    available = [*EVERY, "matthews_corrcoef", "own_f1"]
    guards = guards_for(available, ["f1", "roc_auc=0.03", "recall >= 80%", "mae<=12", matthews_corrcoef, f1])
    assert guards == (
        Guard("f1"),
        Guard("roc_auc", 0.03),
        Guard("recall", limit=0.8, side="floor"),
        Guard("mae", limit=12, side="ceiling"),
        Guard("matthews_corrcoef"),
        Guard("own_f1"),
    )
    assert tuple(Guard(**json.loads(json.dumps(asdict(each)))) for each in guards) == guards
    assert guards_for(available, {"f1": None, "roc_auc": 0.03, "recall>=0.8": None}) == guards[:3]
    assert guards_for(available, {matthews_corrcoef: 0.1}) == (Guard("matthews_corrcoef", 0.1),)


def test_the_default_guards_are_those_that_are_available():
    found = [(each.metric, each.default) for each in guards_for(["accuracy", "balanced_accuracy", "f1"], None)]
    assert found == [("accuracy", False), ("balanced_accuracy", True)]
    assert guards_for(["roc_auc", "average_precision"], None) == (Guard("roc_auc"),)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("recall<=0.8", "Higher is better for recall, so it takes a floor"),
        ("mae>=12", "Lower is better for mae, so it takes a ceiling"),
        ("observed_expected>=0.8", "worse on either side"),
        ("recall>=80", "runs from 0 to 1"),
        ("mae=12", "mae<=12"),
        ({"f1": "0.03"}, "share from 0 to 1"),
        ({"f1=0.1": 0.2}, "in its key already"),
        ("recall>0.8", "NAME>=FLOOR"),
        ("recall>=nan", "NAME>=FLOOR"),
        ("f1=", "NAME=TOLERANCE"),
        (["f1", "f1=0.1"], "names f1 twice"),
        (["f1", "recal=0.1"], "Did you mean 'recall'"),
        (["f1", "cost"], "needs --cost"),
        ([], "is empty"),
        ([3], "Unknown metric 3"),
    ],
)
def test_what_is_refused_before_any_data_is_read(given, message):
    with pytest.raises(InputError, match=message):
        check_options(given, None, None, None, 0.05)


@pytest.mark.parametrize(
    ("text", "source", "allowed"),
    [
        ("f1", 0.9, 0.05),
        ("f1=0.02", 0.9, 0.02),
        ("mae=0.1", 20, 2),
        ("recall>=0.8", 0.9, 0.1),
        ("recall>=0.8", 0.7, -0.1),
        ("mae<=12", 10, 2),
        ("mae<=12", 15, -3),
    ],
)
def test_the_allowed_drop_is_in_the_metrics_unit(text, source, allowed):
    (guard,) = guards_for(list(EVERY), text)
    assert guard.allowed_drop(estimated(guard.metric, source, source), 0.05) == pytest.approx(allowed)


@pytest.mark.parametrize(
    ("source", "target", "half", "p_value", "verdict"),
    [
        (0.7, 0.7, 0.01, UNSHIFTED, "harmful"),
        (0.6, 0.7, 0.01, SHIFTED, "harmful"),
        (0.79, 0.79, 0.05, UNSHIFTED, "unclear"),
        (0.81, 0.81, 0.05, UNSHIFTED, "unclear"),
        (0.9, 0.78, 0.05, SHIFTED, "harmful"),
        (0.95, 0.85, 0.01, SHIFTED, "harmless"),
        (0.7, 0.85, 0.01, SHIFTED, "harmless"),
        (0.9, 0.9, 0.01, UNSHIFTED, "no_shift"),
    ],
)
def test_a_floor_is_about_the_level_and_not_the_drop(source, target, half, p_value, verdict):
    found = judged("recall>=0.8", source, target, half, p_value)
    assert (found.verdict, found.tolerance) == (verdict, None)
    assert ("the floor of 80.0%" in found.reason) == (verdict != "no_shift")
    assert "tolerance" not in found.reason and "could hide" not in found.reason


def test_a_ceiling():
    assert "over the ceiling of 12" in judged("mae<=12", 10, 13).reason
    assert judged("mae<=12", 10, 11.5).verdict == "harmless"


def test_any_harm_decides_and_a_model_is_kept_only_by_all():
    same, kept = judged("accuracy", 0.9, 0.9, p_value=UNSHIFTED), judged("f1", 0.9, 0.88)
    open_, harmed = judged("recall", 0.9, 0.86, half=0.1), judged("roc_auc=0.01", 0.9, 0.87)
    assert combine([same]) == ("no_shift", same.reason)
    assert combine([same, kept]) == ("harmless", kept.reason)
    assert combine([same, kept, open_]) == ("unclear", open_.reason)
    assert combine([same, open_, harmed]) == ("harmful", harmed.reason)


@pytest.mark.parametrize(
    ("target", "half", "own", "verdict"),
    [(0.84, 0.1, None, "harmless"), (0.84, 0.02, "unclear", "unclear"), (0.8, 0.02, "harmful", "harmful")],
)
def test_a_default_guard_speaks_only_of_a_sure_loss(target, half, own, verdict):
    default = judged(Guard("roc_auc", default=True), 0.9, target, half)
    found, reason = combine([judged("accuracy", 0.9, 0.9), default])
    assert (default.verdict, found, "ROC AUC" in reason) == (own, verdict, own is not None)
