"""Scores, thresholds, costs, weights and the choice of metric, through ``assess``."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import shiftgauge as sg
from tests import shifts
from tests.command import run
from tests.metrics.test_classification import by_roc_curve

FAST = {"label": "y", "effort": "fast", "quiet": True}
FEATURES = [f"x{i}" for i in range(6)]
BY_CLASS = {"accuracy", "balanced_accuracy", "precision", "recall", "specificity", "f1"}
BY_ORDER = {"roc_auc", "average_precision", "gini", "ks", "lift"}
BY_LABELS = {"label_rate"}


def scored(classes=("no", "yes")):
    """Two tables with a column of probabilities for each class, and the model that gave them."""
    shares = np.ones(len(classes)) / len(classes)
    source, target, _ = shifts.frames(*shifts.same(500, shares=shares, gap=0.5), classes)
    target["x0"] += 0.5
    seen = shifts.frames(*shifts.same(200, 1, shares=shares, gap=0.5), classes)[0]
    model = LogisticRegression().fit(seen[FEATURES].astype(float), seen.y)
    for frame in (source, target):
        frame[[f"p_{name}" for name in model.classes_]] = model.predict_proba(frame[FEATURES])
    return source, target, model


@pytest.fixture(scope="module")
def two():
    source, target, model = scored()
    return source.drop(columns="p_no"), target.drop(columns="p_no"), model


def on_source(result):
    return {name: metric.source.value for name, metric in result.metrics.items()}


def test_source_metrics_equal_scikit_learns_with_weights_and_ties(two):
    source, target = (f.assign(p_yes=f.p_yes.round(1), w=np.arange(500) % 4 / 3) for f in two[:2])
    result = sg.assess(source, target, score="p_yes", threshold=0.671, weight="w", metric="f1", **FAST)
    y, p, given = source.y == "yes", source.p_yes, {"sample_weight": source.w}
    expected = {name: getattr(sk, f"{name}_score")(y, p > 0.671, **given) for name in BY_CLASS - {"specificity"}}
    expected |= {name: getattr(sk, f"{name}_score")(y, p, **given) for name in ("roc_auc", "average_precision")}
    expected |= by_roc_curve(y, p, source.w)
    expected |= {"log_loss": sk.log_loss(y, p, **given), "brier": sk.brier_score_loss(y, p, **given)}
    gaps = (source.w * (y - p)).groupby(pd.cut(p, np.linspace(0, 1, 11), include_lowest=True), observed=True).sum()
    expected |= {"calibration_error": gaps.abs().sum() / source.w.sum(), "label_rate": np.average(y, weights=source.w)}
    expected |= {"observed_expected": (source.w @ y) / (source.w @ p)}
    assert on_source(result) == pytest.approx(expected | {"specificity": sk.recall_score(~y, p <= 0.671, **given)})
    assert (result.metric, result.positive, result.reason.startswith("F1")) == ("f1", "yes", True)
    assert result.predictions.tolist() == np.where(target.p_yes > 0.671, "yes", "no").tolist()


def test_figures_agree_and_a_positive_drop_is_worse(two):
    result = sg.assess(*two[:2], score="p_yes", **FAST)
    for name in BY_CLASS | BY_ORDER | {"log_loss", "brier"}:
        metric = result.metrics[name]
        sign = -1 if name in ("log_loss", "brier") else 1
        ends = sorted(sign * (metric.source.value - end) for end in (metric.target.low, metric.target.high))
        assert (metric.drop.value, metric.drop.low, metric.drop.high) == pytest.approx(
            (sign * (metric.source.value - metric.target.value), *ends)
        )
    assert result.target_accuracy == result.metrics["accuracy"].target
    recalls = [result.metrics[name].target.value for name in ("specificity", "recall")]
    assert [each.target_recall for each in result.classes] == pytest.approx(recalls, abs=1e-4)
    assert result.target_balanced_accuracy == pytest.approx(np.mean(recalls), abs=1e-4)
    assert json.loads(json.dumps(result.to_dict()))["metrics"]["f1"].keys() == {"source", "target", "drop"}


def test_a_fitted_models_probabilities_are_its_scores(two):
    source, target, model = two
    column = sg.assess(source, target, score="p_yes", threshold=0.3, **FAST)
    fitted = sg.assess(source, target, model=model, drop="p_yes", threshold=0.3, **FAST)
    for name, metric in column.metrics.items():
        assert fitted.metrics[name].target.value == pytest.approx(metric.target.value, abs=1e-4)


def test_the_positive_class_may_be_either(two):
    source, target = (f.assign(p_no=1 - f.p_yes).drop(columns="p_yes") for f in two[:2])
    no, yes = sg.assess(source, target, score="p_no", positive="no", **FAST), sg.assess(*two[:2], score="p_yes", **FAST)
    assert no.metrics["recall"].target.value == pytest.approx(yes.metrics["specificity"].target.value, abs=1e-4)
    assert "positive class is 'no'" in " ".join(str(no).split())


def test_a_score_that_contradicts_the_named_positive_class_is_refused(two):
    with pytest.raises(sg.InputError, match="Leave --positive out"):
        sg.assess(*two[:2], score="p_yes", positive="no", **FAST)


def test_given_classes_set_f1_and_scores_set_roc_auc(two):
    source, target = (f.assign(guess=np.where(f.x1 > 0, "yes", "no")) for f in two[:2])
    found = on_source(sg.assess(source, target, score="p_yes", prediction="guess", **FAST))
    assert found["f1"] == pytest.approx(sk.f1_score(source.y, source.guess, pos_label="yes"))
    assert found["roc_auc"] == pytest.approx(sk.roc_auc_score(source.y, source.p_yes))


def test_each_kind_of_output_gives_the_metrics_that_it_can_and_says_so(two):
    source, target = (f.assign(p_yes=300 + 550 * f.p_yes) for f in two[:2])
    order = sg.assess(source, target, score="p_yes", **FAST)
    assert set(order.metrics) == BY_ORDER | BY_LABELS
    assert (order.metric, "no probability" in order.warnings[0]) == ("roc_auc", True)
    assert order.metrics["roc_auc"].source.value == pytest.approx(sk.roc_auc_score(source.y, source.p_yes))
    cut = sg.assess(source, target, score="p_yes", threshold=575, **FAST)
    margins = sg.assess(source, target, model=LinearSVC(), drop="p_yes", **FAST)
    for result in (cut, margins):
        assert set(result.metrics) == BY_CLASS | BY_ORDER | BY_LABELS
        assert "not probabilities" in " ".join(result.notes)
    frames = (f.assign(p_yes=np.where(f.p_yes > 575, "yes", "no")) for f in (source, target))
    classes = sg.assess(*frames, prediction="p_yes", **FAST)
    assert (set(classes.metrics), "--score" in " ".join(classes.notes)) == (BY_CLASS | BY_LABELS, True)


def test_probabilities_that_become_percentages_are_a_fault(two):
    result = sg.assess(two[0], two[1].assign(p_yes=100 * two[1].p_yes), score="p_yes", **FAST)
    assert (result.verdict, result.faults[0].column, result.faults[0].kind) == ("harmful", "p_yes", "rescaled")


@pytest.mark.parametrize("classes", [("b", "a"), ("b", "c", "a")])
def test_score_columns_are_matched_by_class_and_never_by_order(classes):
    source, target, _ = scored(classes)
    columns, odd = [f"p_{name}" for name in classes], dict(zip(classes, ("third", "first", "second"), strict=False))
    renamed = [f.rename(columns={f"p_{name}": other for name, other in odd.items()}) for f in (source, target)]
    first, *others = (
        sg.assess(source, target, score=columns, **FAST),
        sg.assess(source, target, score=columns[::-1], **FAST),
        sg.assess(*renamed, score=odd, **FAST),
        sg.assess(*renamed, score=sorted(odd.values()), **FAST),
    )
    assert all(other.metrics == first.metrics for other in others)
    assert on_source(first)["log_loss"] == pytest.approx(sk.log_loss(source.y, source[sorted(columns)]))
    assert "by the source's labels" in " ".join(others[-1].notes)


@pytest.mark.parametrize("count", [2, 3])
def test_renaming_the_classes_changes_no_figure(count):
    results = []
    for classes in ("abc"[:count], "zxy"[:count]):
        source, target, _ = scored(list(classes))
        positive = classes[0] if count == 2 else None
        results.append(sg.assess(source, target, score=[f"p_{name}" for name in classes], positive=positive, **FAST))
    for name, metric in results[0].metrics.items():
        other = results[1].metrics[name]
        assert other.source.value == pytest.approx(metric.source.value, abs=1e-4)
        assert (other.target.value, other.target.low) == pytest.approx(
            (metric.target.value, metric.target.low), abs=1e-3
        )


def test_many_classes_are_averaged_and_a_class_that_is_never_predicted_or_never_seen_stays():
    source, target, _ = scored(("a", "b", "c"))
    columns = ["p_a", "p_b", "p_c"]
    for frame in (source, target):
        frame[columns] = softmax(np.log(frame[columns]) - [0, 50, 0], axis=1)
    result, answers = sg.assess(source, target, score=columns, **FAST), source[columns].idxmax(axis=1).str[2:]
    assert on_source(result)["f1"] == pytest.approx(sk.f1_score(source.y, answers, average="macro"))
    assert on_source(result)["roc_auc"] == pytest.approx(sk.roc_auc_score(source.y, source[columns], multi_class="ovr"))
    assert (result.positive, result.classes[1].source_recall, result.classes[1].target_recall) == (None, 0, 0)
    fewer = source[source.y != "c"]
    result = sg.assess(fewer, target, score=columns, **FAST)
    aucs = [sk.roc_auc_score(fewer.y == name, fewer[f"p_{name}"]) for name in "ab"]
    assert (on_source(result)["roc_auc"], result.classes[2].source_recall) == (pytest.approx(np.mean(aucs)), None)


@pytest.mark.parametrize("form", ["dict", "frame", "read", "array", "file", "saved by a spreadsheet"])
def test_a_cost_is_the_mean_for_a_row_with_true_classes_as_rows(two, form, tmp_path):
    costs = {"yes": {"yes": -1, "no": 10.5}, "no": {"yes": 2, "no": 0}}
    (tmp_path / "a.csv").write_text(",yes,no\nyes,-1,10.5\nno,2,0\n")
    (tmp_path / "b.csv").write_bytes(b"\xef\xbb\xbftrue;No;Yes\r\nNo;0;2\r\nYes;10,5;-1\r\n;;\r\n")
    given = {"dict": costs, "frame": pd.DataFrame(costs).T, "array": [[0, 2], [10.5, -1]], "file": tmp_path / "a.csv"}
    given["read"] = pd.read_csv(tmp_path / "a.csv").rename(columns={"Unnamed: 0": "true"})
    result = sg.assess(*two[:2], score="p_yes", cost=given.get(form, tmp_path / "b.csv"), metric="cost", **FAST)
    by_hand = np.mean([costs[y]["yes" if p > 0.5 else "no"] for y, p in zip(two[0].y, two[0].p_yes, strict=True)])
    cost = result.metrics["cost"]
    assert (cost.source.value, cost.drop.value) == pytest.approx((by_hand, cost.target.value - by_hand))


@pytest.mark.parametrize(
    ("function", "twin"),
    [
        (sk.f1_score, "f1"),
        (sk.roc_auc_score, "roc_auc"),
        (sk.average_precision_score, "average_precision"),
        (lambda y, answers: np.mean(y != answers), "accuracy"),
    ],
)
def test_a_users_function_gives_what_its_built_in_twin_does(two, function, twin):
    source, target = (f.assign(p_no=1 - f.p_yes).drop(columns="p_yes") for f in two[:2])
    result = sg.assess(source, target, score="p_no", positive="no", metric=function, **FAST)
    own, ours = result.metrics[result.metric].drop, result.metrics[twin].drop
    assert result.metric == function.__name__.strip("<>")
    assert (own.value, own.low, own.high) == pytest.approx((ours.value, ours.low, ours.high), abs=0.015)


def test_weights_count_on_the_target_too(two):
    source, target = (f.assign(w=np.where(abs(f.p_yes - 0.5) > 0.4, 9, 1)) for f in two[:2])
    weighted, plain = (sg.assess(source, target, score="p_yes", **{role: "w"}, **FAST) for role in ("weight", "drop"))
    assert weighted.target_accuracy.value > plain.target_accuracy.value + 0.08


def test_weights_undo_a_class_that_was_sampled_thinly():
    rng = np.random.default_rng(0)
    x = rng.normal(size=16_000)
    p = 1 / (1 + np.exp(3 - 2 * x))
    rows = pd.DataFrame({"x": x, "p": p, "y": rng.random(len(x)) < p, "w": 1})
    source, target = rows[:12_000].query("y or index % 10 == 0"), rows[12_000:]
    result = sg.assess(source.assign(w=np.where(source.y, 1, 10)), target, score="p", weight="w", **FAST)
    assert result.classes[1].target_share == pytest.approx(target.y.mean(), abs=0.03)
    assert result.target_accuracy.value == pytest.approx(np.mean((target.p > 0.5) == target.y), abs=0.02)


def test_a_stray_prediction_or_a_rounding_error_changes_no_metrics_meaning(two):
    source, target = (f.assign(guess=np.where(f.p_yes > 0.5, "yes", "no")) for f in two[:2])
    clean = sg.assess(source, target, prediction="guess", drop="p_yes", **FAST)
    target.loc[0, ["guess", "p_yes"]] = "ERROR", 1.0000001
    stray = sg.assess(source, target, prediction="guess", drop="p_yes", **FAST)
    assert (stray.positive, on_source(stray)) == ("yes", pytest.approx(on_source(clean)))
    assert stray.metrics["f1"].target.value == pytest.approx(clean.metrics["f1"].target.value, abs=0.02)
    assert "log_loss" in sg.assess(source, target, score="p_yes", drop="guess", **FAST).metrics


@pytest.mark.parametrize("command", ["assess", "rank", "adapt"])
@pytest.mark.usefixtures("brief")
def test_id_and_time_are_not_features(command):
    source, target, _ = shifts.frames(*shifts.same(200))
    frames = source.assign(ref=0.5, at=np.linspace(0, 1, 200)), target.assign(ref=1.5, at=np.linspace(1, 2, 200))
    results = [getattr(sg, command)(*frames, id="ref", time="at", **FAST), getattr(sg, command)(source, target, **FAST)]
    named, plain = (getattr(result, "summary", result).to_dict() for result in results)
    assert named == plain


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "f2"}, "Unknown metric"),
        ({"metric": "cost"}, "needs --cost"),
        ({"metric": lambda y, answers: 1 / 0}, "failed"),
        ({"metric": lambda y, answers: 1, "weight": "p_yes"}, "sample_weight"),
        ({"positive": "yse"}, "Did you mean 'yes'"),
        ({"score": "x0", "metric": "f1"}, "--threshold"),
        ({"score": "x0", "threshold": 0, "metric": "brier"}, "probabilities"),
        ({"score": ["x3", "x4", "x5"]}, "do not say which is which"),
        ({"score": {"yes": "x0", "mo": "x1"}}, "no column for the class 'no'"),
        ({"score": "y"}, "both name"),
        ({"score": np.ones(500)}, "names of columns"),
        ({"score": "gappy"}, "row 3: --score needs a number"),
        ({"weight": "x0"}, "negative"),
        ({"cost": {"no": {"no": 0, "yes": 1}}}, "a row for each true class"),
        ({"cost": {"no": {"no": 0, "yes": 1}, "yes": {"no": 1}}}, "no number for predicting 'yes'"),
        ({"cost": pd.DataFrame({"predicted": ["no", "yes"], "no": [0, 1], "yes": [5, 0]})}, "Turn it"),
        ({"score": None, "model": LinearSVC}, "Pass an instance"),
        ({"threshold": 0.3, "prediction": "x0"}, "already gives"),
        ({"model": LinearSVC()}, "not both"),
    ],
)
def test_bad_options_are_named(two, options, message):
    source, target = (f.assign(gappy=f.p_yes.mask(f.index == 2)) for f in two[:2])
    with pytest.raises(sg.InputError, match=message):
        sg.assess(source, target, **{"score": "p_yes"} | options, **FAST)


def test_the_command_line_gives_what_python_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, target = (f.assign(w=np.arange(500) % 3) for f in scored()[:2])
    source.to_csv("source.csv", index=False)
    target.to_csv("target.csv", index=False)
    (tmp_path / "cost.csv").write_text("true,no,yes\nno,0,1\nyes,5,0\n")
    options = {"positive": "no", "threshold": 0.4, "metric": "cost", "cost": "cost.csv", "weight": "w", "label": "y"}
    flags = [str(part) for name, value in options.items() for part in (f"--{name}", value)]
    done = run(
        "assess", "source.csv", "--target", "target.csv", "--score=yes=p_yes", "--score=no=p_no", *flags, "--json"
    )
    assert json.loads(done.out) == sg.assess("source.csv", "target.csv", score=["p_yes", "p_no"], **options).to_dict()


def test_a_tables_way_through_assess_monitor_and_predict_imports_no_torch(tmp_path):
    code = """
import sys, numpy as np, pandas as pd, shiftgauge as sg
for width in (5, 100):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(400, width))).add_prefix("x")
    result = sg.assess(X[:200].assign(y=X.x0 > 0), X[200:] + 1, label="y", report="a.html", to_label="a.csv")
    result.model.save("model")
    sg.load("model").predict_to_file(X, "out.csv")
    sg.monitor(X[:200].assign(y=X.x0 > 0), X[200:], label="y", every=100, state=f"{width}", report="m.html")
print("torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-W", "ignore", "-c", code], cwd=tmp_path, text=True) == "False\n"
