import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics as sk
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression

import shiftgauge as sg
from tests.contests import FAST, SCORES, accuracy_gain, compare, filled, quantities, rows

TARGET = rows(1)
FEATURES = ["a", "b", "c"]


@pytest.fixture(scope="module")
def plain():
    return compare(TARGET)


def test_a_better_model_is_found_without_labels(plain):
    gain, phd = plain.gains["new"], np.mean((TARGET.p_old > 0.5) != (TARGET.p_new > 0.5))
    assert (plain.verdict, plain.best, plain.settled, plain.guaranteed["new"]) == ("better", "new", False, None)
    assert gain.low < accuracy_gain(TARGET) < gain.high < gain.low + 0.08
    assert plain.phd == pytest.approx({"old": 0, "new": phd})
    assert plain.bounds["new"] == pytest.approx((-phd, phd))
    assert plain.chance_best["new"] > 0.99 and sum(plain.chance_best.values()) == pytest.approx(1)
    assert plain.source_metrics["new"] - plain.source_metrics["old"] == pytest.approx(accuracy_gain(rows(0)))


def test_the_order_of_two_models_only_changes_the_sign(plain):
    turned = compare(TARGET, baseline="new")
    assert (turned.verdict, turned.best, list(turned.gains)) == ("worse", "new", ["new", "old"])
    assert turned.gains["old"].value == pytest.approx(-plain.gains["new"].value, abs=0.003)


def test_the_targets_own_label_column_is_not_read(plain):
    leaked = sg.compare(rows(0), TARGET.assign(y="no"), label="y", id="id", scores=SCORES, **FAST)
    assert leaked.gains == plain.gains


def test_the_new_model_wins_where_the_column_that_it_adds_is_large(plain):
    assert plain.wins and {each.winner for each in plain.wins} == {"new"}
    for each in plain.wins:
        own = TARGET.query(each.rule)
        assert "b" in each.rule and len(own) / len(TARGET) == pytest.approx(each.share, abs=0.01)
        assert accuracy_gain(own) > accuracy_gain(TARGET)


def test_models_that_seldom_differ_are_equivalent_for_certain():
    source, target = (each.assign(p_new=expit(1.7 * each.a + 0.02)) for each in (rows(0), TARGET))
    found = compare(target, source)
    assert (found.verdict, found.settled) == ("equivalent", True)
    assert compare(target, source, tolerance=0.0).verdict == "unclear"
    assert compare(target, source, metric="accuracy=0").tolerance == 0


def test_identical_models_have_no_row_to_label():
    found = compare(TARGET, scores={"old": "p_old", "new": "p_old"}, drop="p_new")
    assert (found.verdict, found.best, found.chance_best["new"]) == ("equivalent", "old", 0.5)
    assert "Equivalent" in found.to_html()
    with pytest.raises(sg.InputError, match="agree on every target row"):
        found.rows_to_label()


@pytest.mark.parametrize(
    ("metric", "peer"),
    [
        ("accuracy", lambda y, p: sk.accuracy_score(y, p > 0.5)),
        ("f1", lambda y, p: sk.f1_score(y, p > 0.5)),
        ("roc_auc", sk.roc_auc_score),
        ("average_precision", sk.average_precision_score),
        ("log_loss", lambda y, p: -sk.log_loss(y, p)),
        (sk.matthews_corrcoef, lambda y, p: sk.matthews_corrcoef(y, p > 0.5)),
    ],
)
def test_each_metrics_gain_is_near_the_truth_and_with_every_label_is_that(metric, peer):
    target = TARGET[:500]
    truth = peer(target.y == "yes", target.p_new) - peer(target.y == "yes", target.p_old)
    found = compare(target, metric=metric)
    assert found.gains["new"].value == pytest.approx(truth, rel=0.4)
    whole = found._with_labels(target.y)
    assert (whole.gains["new"].kind, whole.settled) == ("exact", True)
    assert whole.gains["new"].value == pytest.approx(truth)


def test_weights_count_in_the_gain_and_the_phd():
    source, target = (each.assign(w=np.where(each.b > 1, 10, 1)) for each in (rows(0), TARGET))
    found, differ = compare(target, source, weight="w"), (target.p_old > 0.5) != (target.p_new > 0.5)
    truth = np.average(np.where((target.p_new > 0.5) == (target.y == "yes"), 1, -1) * differ, weights=target.w)
    assert found.phd["new"] == pytest.approx(np.average(differ, weights=target.w))
    assert found.gains["new"].low < truth < found.gains["new"].high


def test_costs_are_the_metric_unless_another_is_named():
    found = compare(TARGET, cost=[[0, 1], [5, 0]], labels=TARGET.y)
    cost = {p: np.mean(np.where(TARGET.y == "yes", 5 * (TARGET[p] <= 0.5), TARGET[p] > 0.5)) for p in SCORES.values()}
    assert (found.metric, found.gains["new"].value) == ("cost", pytest.approx(cost["p_old"] - cost["p_new"]))


def test_numbers_are_compared_by_mae_with_a_guarantee_that_needs_no_bound():
    target = quantities(1)
    options = {"label": "y", "predictions": ["old", "new"], **FAST}
    truth = (target.old - target.y).abs().mean() - (target.new - target.y).abs().mean()
    found = sg.compare(quantities(0), target.drop(columns="y"), **options)
    assert (found.task, found.metric, found.verdict) == ("regression", "mae", "better")
    assert found.gains["new"].value == pytest.approx(truth, rel=0.1)
    assert found.phd["new"] == pytest.approx((target.old - target.new).abs().mean())
    sheet = filled(found.rows_to_label(40), target.y)
    after = sg.compare(quantities(0), target.drop(columns="y"), labels=sheet, **options)
    assert after.settled and 0 < after.guaranteed["new"].low < truth < after.guaranteed["new"].high
    squared = sg.compare(quantities(0), target.drop(columns="y"), labels=sheet, metric="rmse", **options)
    assert squared.guaranteed["new"] is None and any("no guaranteed interval" in each for each in squared.notes)


def test_every_form_of_a_model_can_be_mixed_and_the_first_written_is_the_baseline():
    training, source = rows(2), rows(0).drop(columns="p_new")
    fitted = LogisticRegression().fit(training[FEATURES], training.y)
    models = {"fitted": fitted, "unfitted": LogisticRegression(), "rule": lambda X: np.where(X.b > 0, "yes", "no")}
    target = TARGET.drop(columns=["y", "p_new"])
    found = sg.compare(source, target, label="y", id="id", scores={"old": "p_old"}, models=models, **FAST)
    assert list(found.gains) == ["old", *models] and found.best in ("fitted", "unfitted")
    truth = np.mean(fitted.predict(TARGET[FEATURES]) == TARGET.y) - np.mean((TARGET.p_old > 0.5) == (TARGET.y == "yes"))
    assert found.gains["fitted"].value == pytest.approx(truth, abs=0.03) and found.gains["rule"].value < 0
    with pytest.raises(sg.InputError, match=r"Model 'rule': The metric roc_auc needs a score"):
        sg.compare(source, target, label="y", id="id", scores={"old": "p_old"}, models=models, metric="roc_auc", **FAST)


@pytest.mark.parametrize("has_source", [True, False])
def test_a_model_that_was_adapted_from_a_column_is_compared_with_it(has_source):
    training, source, target = (rows(seed).drop(columns=["p_new", "id"]) for seed in (2, 0, 1))
    unlabelled = target.drop(columns="y")
    adapted = sg.adapt(training, unlabelled, label="y", score="p_old", labels=target.y[::4], **FAST)
    options = {"label": "y", "scores": {"old": "p_old"}, "models": {"new": adapted}, **FAST}
    found = sg.compare(source if has_source else None, unlabelled, **options)
    assert found.phd["new"] == pytest.approx(np.mean((adapted.predict(unlabelled) == "yes") != (target.p_old > 0.5)))
    assert "p_old" not in found.rows_to_label() and "p_old" not in found.to_html()


def test_a_regressor_beside_a_column_of_few_numbers_makes_the_task_regression():
    source, target = (
        each.assign(old=each.a.round().clip(-1, 1), y=(each.a + each.b).round().clip(-2, 2))[["a", "b", "old", "y"]]
        for each in (quantities(0), quantities(1))
    )
    line = LinearRegression().fit(source[["a", "b"]][:200], source.y[:200])
    found = sg.compare(
        source[200:], target.drop(columns="y"), label="y", predictions=["old"], models={"new": line}, **FAST
    )
    assert found.task == "regression"
    assert found.phd["new"] == pytest.approx(np.abs(line.predict(target[["a", "b"]]) - target.old).mean())


def test_a_score_of_the_other_class_and_a_threshold_for_each_model(plain):
    source, target = (each.assign(p_new=1 - each.p_new) for each in (rows(0), TARGET))
    assert compare(target, source).gains["new"].value == pytest.approx(plain.gains["new"].value, abs=0.003)
    cut = compare(TARGET, scores={"old": "p_new", "new": "p_new"}, threshold={"old": 0.9}, drop="p_old")
    assert cut.phd["new"] == pytest.approx(TARGET.p_new.between(0.5, 0.9).mean()) and cut.verdict == "better"


def test_near_copies_of_a_poor_model_do_not_outvote_the_good_one(plain):
    rng, copies = np.random.default_rng(0), [f"copy {k}" for k in range(15)]
    source, target = (
        each.assign(**{name: expit(1.7 * each.a + rng.normal(0, 0.02, len(each))) for name in copies})
        for each in (rows(0), TARGET)
    )
    found = compare(target, source, scores=SCORES | dict(zip(copies, copies, strict=True)))
    assert found.best == "new" and found.gains["new"].value == pytest.approx(plain.gains["new"].value, abs=0.01)


@pytest.mark.parametrize("broken", [lambda b: 100 * b, lambda b: 0 * b + 2])
def test_a_fault_in_a_column_that_only_the_first_reads_turns_the_verdict(broken):
    target = TARGET.assign(b=broken(TARGET.b))
    target = target.assign(p_new=expit(2.5 * target.a + 2 * target.b))
    with pytest.warns(sg.ShiftgaugeWarning, match="fault in 'b'"):
        found = compare(target, baseline="new")
    assert accuracy_gain(target) < -0.02 and found.best == "old"


def test_a_model_that_memorised_the_source_is_not_called_better():
    source, target = (each[[*FEATURES, "p_new", "y"]] for each in (rows(0), TARGET))
    forest = RandomForestClassifier(30, random_state=0).fit(source[FEATURES], source.y)
    with pytest.warns(sg.ShiftgaugeWarning, match="Model 'forest': .* looks inflated"):
        found = sg.compare(
            source, target.drop(columns="y"), label="y", scores={"old": "p_new"}, models={"forest": forest}, **FAST
        )
    assert (found.verdict, found.best) == ("unclear", "old") and "trained on the source" in found.reason


def test_a_few_drawn_labels_overrule_the_source_where_the_rule_has_changed():
    """On the target, ``b`` counts the other way."""
    target = TARGET.assign(y=np.where(2.5 * TARGET.a - 2 * TARGET.b > 0, "yes", "no"))
    before = compare(target)
    after = compare(target, labels=filled(before.rows_to_label(25), target.y))
    assert (before.verdict, after.verdict, after.settled) == ("better", "worse", True)
    assert accuracy_gain(target) <= after.gains["new"].value < 2 / 3 * accuracy_gain(target)


def test_a_large_target_is_sampled_and_its_labels_still_count():
    target = rows(3, 30_000)
    found = compare(target)
    after = found._with_labels(filled(found.rows_to_label(60), target.y))
    assert after.gains["new"].value == pytest.approx(accuracy_gain(target), abs=0.02) and after.drawn_rows == 60
    assert found._with_labels(target.y).gains["new"].value == pytest.approx(accuracy_gain(target))


def test_its_views_keep_users_text_as_text(plain):
    name = "<script>[bold]\x1b"
    found = compare(TARGET, scores={"old": "p_old", name: "p_new"})
    assert "<script>" not in found.to_html() and "&lt;script&gt;" in found.to_html()
    assert "<script>[bold]" in str(found) and "\x1b" not in str(found)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["best"] == name
    assert "Rows on which they differ" in replace(plain, wins=()).to_html()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scores": {"old": "p_old"}}, "two models or more"),
        ({"scores": {str(k): "p_old" for k in range(201)}}, "the limit is 200"),
        ({"scores": {"old": "p_old", "new": "p_nwe"}}, "no column 'p_nwe'.*p_new"),
        ({"scores": {"old": "p_old", "new": "y"}}, "both name the column"),
        ({"scores": "p_old"}, "takes a dict"),
        ({"predictions": {"third": pd.Series([1, 0])}}, "names of columns"),
        ({"models": {"old": len}}, "a model and to a column"),
        ({"baseline": "olf"}, "baseline.*old"),
        ({"threshold": {"newer": 0.3}}, "threshold"),
        ({"metric": ["f1", "accuracy"]}, "one metric"),
        ({"metric": "recall>=0.8"}, "one metric"),
        ({"metric": "label_rate"}, "same for every model"),
        ({"classes": ["no", "yes"]}, "without a source"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(sg.InputError, match=message):
        compare(TARGET, **options)
