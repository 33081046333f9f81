from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics
from sklearn.datasets import make_classification

import shiftgauge as sg
from shiftgauge.belief.budget import BUDGETS
from tests import shifts
from tests.tables import FAST


def loans(seed, rows=1500, shift=0.0, move=0.0):
    """A score that was right in the source. ``shift`` changes the labelling rule, and ``move`` the rows."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    frame["c"] += move
    odds = 3 * frame.a + 2 * frame.b
    return frame.assign(p=expit(odds), y=(rng.random(rows) < expit(odds + shift)).astype(int))


def assess(target, **options):
    return sg.assess(loans(0), target.drop(columns="y"), label="y", score="p", **FAST, **options)


def accuracy(target):
    return np.mean((target.p > 0.5) == target.y)


def some(labels, count):
    return labels.sample(count, random_state=0)


def shuffled(frame):
    return frame.sample(frac=1, random_state=0)


def weight_of(result, name):
    return sum(each.weight for each in result.scenarios if each.name == name)


def holds(estimate, value):
    return estimate.low <= value <= estimate.high


def width(estimate):
    return estimate.high - estimate.low


def test_a_known_share_reveals_a_change_that_the_inputs_hide():
    target = loans(1, shift=3)
    blind, told = assess(target), assess(target, target_shares={1: target.y.mean()})
    assert (blind.verdict, told.verdict) == ("no_shift", "harmful")
    assert told.target_accuracy.value == pytest.approx(accuracy(target), abs=0.02)
    assert told.metrics["recall"].target.value == pytest.approx(
        metrics.recall_score(target.y, target.p > 0.5), abs=0.02
    )
    assert told.classes[1].target_share == pytest.approx(target.y.mean(), abs=0.003)
    assert told.scenarios[0].name == "concept drift"


def test_a_range_of_shares_bounds_the_share_and_a_loose_one_changes_little():
    target = loans(1, move=1)
    assert 0.6 <= assess(target, target_shares={1: (0.6, 0.7)}).classes[1].target_share <= 0.66
    loose = assess(target, target_shares={1: (0.05, 0.95)})
    assert loose.target_accuracy.value == pytest.approx(assess(target).target_accuracy.value, abs=0.015)


@pytest.mark.parametrize("known", [["no"], ["no", "yes", "maybe"]])
def test_shares_of_many_classes(known):
    rng = np.random.default_rng(0)
    source, target, truth = shifts.frames(
        *shifts.blobs(rng, 900, [1 / 3] * 3, gap=0.5), *shifts.blobs(rng, 900, [0.7, 0.2, 0.1], gap=0.5)
    )
    shares = {name: np.mean(truth == name) for name in known}
    result = sg.assess(source, target, label="y", target_shares=shares, **FAST)
    assert {c.label: c.target_share for c in result.classes if c.label in known} == pytest.approx(shares, abs=0.003)
    assert holds(result.target_accuracy, np.mean(result.predictions == truth))


def test_labels_that_agree_leave_no_shift_standing():
    target = loans(1)
    result = assess(target, labels=some(target.y, 50))
    assert (result.verdict, result.labelled_rows, result.labels_needed, result.warnings) == ("no_shift", 50, None, ())


def test_more_labels_narrow_the_range_down_to_the_exact_metrics():
    target = loans(1, shift=1.5, move=2)
    results = [assess(target, labels=some(target.y, count)) for count in (10, 100, 1000, 1490, 1500)]
    assert all(
        abs(each.target_accuracy.value - accuracy(target)) <= width(each.target_accuracy) + 1e-9 for each in results
    )
    widths = [width(each.target_accuracy) for each in results]
    assert widths == sorted(widths, reverse=True) and widths[3] < 0.005
    exact = {
        "f1": metrics.f1_score(target.y, target.p > 0.5),
        "roc_auc": metrics.roc_auc_score(target.y, target.p),
        "log_loss": metrics.log_loss(target.y, target.p),
    }
    for name, value in exact.items():
        found = results[-1].metrics[name].target
        assert (found.low, found.high, found.kind) == (pytest.approx(value), found.low, "exact")
    assert "Every target row has a label" in " ".join(str(results[-1]).split())
    assert "No target row's label" not in results[-1].to_html()


def test_with_every_label_a_chosen_model_weights_and_an_own_metric_are_exact_too():
    source, target = (loans(seed, 300).drop(columns="p").assign(w=np.arange(300) % 4) for seed in (0, 1))
    options = {"label": "y", "weight": "w", "metric": metrics.matthews_corrcoef}
    result = sg.assess(source, target, labels=target, **options, **FAST)
    found = result.metrics[result.metric].target
    expected = metrics.matthews_corrcoef(target.y, result.predictions, sample_weight=target.w)
    assert (found.low, found.high) == pytest.approx((expected, expected))


def test_fifty_labels_nearly_always_catch_a_rule_that_flipped_on_a_third_of_the_rows():
    target = loans(1)
    target["y"] ^= target.c > 0.43
    verdicts = [assess(target, labels=target.y.sample(50, random_state=seed)).verdict for seed in range(10)]
    assert verdicts.count("harmful") >= 9


def test_enough_labels_learn_where_the_rule_flipped():
    """Labels alone would leave the interval as wide as a binomial's, and cannot tell the unlabelled rows apart."""
    target = loans(1)
    target["y"] ^= target.a > 0.43
    result = assess(shuffled(target), labels=target.y[:400])
    alone = 2 * 1.645 * np.sqrt(accuracy(target) * (1 - accuracy(target)) / 400 * (1 - 400 / 1500))
    assert holds(result.target_accuracy, accuracy(target)) and width(result.target_accuracy) < 0.85 * alone
    assert weight_of(result, "concept drift") > 0.99


def test_labels_settle_whether_a_column_drifted_or_the_people_changed():
    people = loans(1)
    people["a"] += 0.8
    people["p"] = expit(3 * people.a + 2 * people.b)
    drifted, people = people, people.assign(y=(np.random.default_rng(0).random(1500) < people.p).astype(int))
    weights = [weight_of(assess(shuffled(each), labels=each.y[:200]), "covariate shift") for each in (drifted, people)]
    assert weights[0] < 0.1 and weights[1] > 0.5


@pytest.mark.parametrize(("chosen", "by"), [(lambda t: t.p > 0.5, "the model's"), (lambda t: t.c > 2, "'c'")])
def test_labels_for_one_kind_of_row_are_noticed_and_leave_the_others_open(chosen, by):
    target = loans(1, move=2)
    target["y"] = np.where(chosen(target), target.y, loans(1, shift=0.6).y)
    result = assess(target, labels=target.y[chosen(target)])
    assert any(f"not a random sample: they differ from the others in {by}" in each for each in result.warnings)
    assert holds(result.target_accuracy, accuracy(target))
    assert width(result.target_accuracy) > 1.3 * width(assess(target, labels=some(target.y, 750)).target_accuracy)


def test_labels_of_one_class_alone_never_keep_the_model():
    target = loans(1)
    result = assess(target, labels=target.y[target.y == 1])
    assert result.verdict == "unclear"
    assert any("chosen by their class" in each for each in result.warnings)
    assert (result.labelled_rows, result.target_accuracy.value) == (0, pytest.approx(accuracy(target), abs=0.02))


def test_a_large_target_is_sampled_and_labels_outside_the_sample_count(monkeypatch):
    target = loans(1, 6000, shift=3)
    monkeypatch.setitem(BUDGETS, "fast", replace(BUDGETS["fast"], rows=1000))
    result = assess(target, labels=target.y[-300:])
    assert holds(result.target_accuracy, accuracy(target)) and result.verdict == "harmful"


def test_an_unclear_verdict_names_the_labels_and_a_sheet_of_them_is_evidence(tmp_path):
    target = loans(1, shift=3, move=3)
    blind = assess(target)
    assert blind.verdict == "unclear"
    assert f"--to-label sheet.csv --budget {blind.labels_needed}," in " ".join(str(blind).split())
    rows = blind.rows_to_label(100)
    rows.assign(true_label=target.y[rows.index]).to_csv(tmp_path / "sheet.csv")
    result = assess(target, labels=tmp_path / "sheet.csv")
    assert (result.verdict, result.labelled_rows) == ("harmful", 100)
    assert holds(result.target_accuracy, accuracy(target))
    with pytest.raises(sg.InputError, match="another target"):
        assess(loans(2), labels=tmp_path / "sheet.csv")
    with pytest.raises(sg.InputError, match=r"sheet\.csv"):
        assess(target, labels=tmp_path / "sheet.csv", report=tmp_path / "sheet.csv")


def test_the_names_of_the_classes_do_not_matter():
    source, target = (loans(seed, 400, move=seed).drop(columns="p") for seed in (0, 1))
    found = []
    for names in ({0: "a", 1: "b"}, {0: "z", 1: "b"}):
        evidence = {"labels": target.y[:30].map(names), "target_shares": {"b": (0.3, 0.45)}}
        result = sg.assess(
            source.assign(y=source.y.map(names)), target.drop(columns="y"), label="y", **evidence, **FAST
        )
        found.append((result.target_accuracy.low, result.target_accuracy.value, result.target_accuracy.high))
    assert found[0] == pytest.approx(found[1], abs=0.002)


def test_a_class_that_only_the_model_has_does_not_renumber_the_labels():
    def model(rows):
        return np.where(rows.c > 2, "a third", np.where(rows.a > 0, "yes", "no"))

    source, target = (loans(seed, 300).drop(columns="p").replace({"y": {0: "no", 1: "yes"}}) for seed in (0, 1))
    result = sg.assess(source, target.drop(columns="y"), label="y", model=model, labels=target.y, **FAST)
    assert result.target_accuracy.value == pytest.approx(np.mean(model(target) == target.y))


def test_a_perfect_model_with_right_labels_is_surer_than_the_labels_alone_and_any_share_is_met():
    X, y, target, truth = shifts.same(500, gap=6)
    assert sg.assess((X, y), target, labels=some(pd.Series(truth), 100), **FAST).target_accuracy.low > 0.05 ** (1 / 100)
    found = sg.assess((X, y), target, target_shares={0: 0}, **FAST)
    assert found.target_accuracy.value == pytest.approx(np.mean(found.predictions == 1), abs=0.01)


def test_rows_that_no_label_speaks_for_keep_their_share_of_the_range():
    target = loans(1, move=2)
    blind, result = assess(target, sound="c"), assess(target, sound="c", labels=target.y[target.c > 2])
    assert width(result.target_accuracy) > 0.4 * width(blind.target_accuracy)
    assert any("No label speaks for 5" in each or "No label speaks for 4" in each for each in result.warnings)


@pytest.mark.parametrize(
    ("evidence", "reason"),
    [
        (lambda y: {"labels": some(y, 300), "target_shares": {1: 0.2}}, "contradict each other"),
        (lambda y: {"target_shares": {1: 0}, "metric": "recall"}, "recall is not defined"),
    ],
)
def test_evidence_that_cannot_be_trusted_gives_no_verdict(evidence, reason):
    result = assess(target := loans(1), **evidence(target.y))
    assert (result.verdict, result.labels_needed, reason in result.reason) == ("unclear", None, True)
    assert result.warnings and "--to-label" not in str(result)


@pytest.mark.parametrize(
    ("labels", "used"),
    [(lambda y: [y[y == 1][100:200], some(y, 40)], 40), (lambda y: pd.concat([y[y == 1][:100], y[y == 0][:3]]), 0)],
)
def test_a_set_that_was_chosen_by_class_is_left_out_and_the_others_count(labels, used):
    result = assess(target := loans(1), labels=labels(target.y))
    assert (result.verdict, result.labelled_rows, "chosen by their class" in result.reason) == ("unclear", used, True)
    assert holds(result.target_accuracy, accuracy(target))


def test_every_row_of_one_class_with_its_share_is_as_good_as_every_label():
    target = loans(1, shift=3)
    result = assess(target, labels=target.y[target.y == 1], target_shares={1: target.y.mean()})
    assert (result.verdict, result.target_accuracy.value) == ("harmful", pytest.approx(accuracy(target), abs=1e-3))


def test_labels_of_other_rows_get_a_warning():
    target = loans(1)
    result = assess(target, labels=target.y.sample(200, random_state=0).reset_index(drop=True))
    assert any("matched to its own row" in each for each in result.warnings)


def test_a_large_target_with_nearly_every_label_is_nearly_exact(monkeypatch):
    target = loans(1, 6000, shift=1)
    monkeypatch.setitem(BUDGETS, "fast", replace(BUDGETS["fast"], rows=1000))
    found = assess(target, labels=target.y[2:]).metrics["roc_auc"].target
    assert found.value == pytest.approx(metrics.roc_auc_score(target.y, target.p), abs=1e-3) and width(found) < 0.005


def with_foxes():
    """A target of which three rows in ten have a class that the source lacks, and its labels."""
    target = loans(1)
    target.loc[np.random.default_rng(5).random(len(target)) < 0.3, "y"] = 2
    return target, target.y.map({0: "0", 1: "1", 2: "new:fox"})


def test_a_class_that_the_source_lacks_counts_against_the_model():
    target, labels = with_foxes()
    result, said, has, own = assess(target, labels=labels), target.p > 0.5, target.y == 1, target[target.y < 2]
    expected = {
        "accuracy": accuracy(target),
        "precision": metrics.precision_score(has, said),
        "recall": metrics.recall_score(has, said),
        "specificity": metrics.recall_score(~has, ~said),
        "f1": metrics.f1_score(has, said),
        "roc_auc": metrics.roc_auc_score(has, target.p),
        "average_precision": metrics.average_precision_score(has, target.p),
        "log_loss": metrics.log_loss(own.y, own.p),
    }
    assert {name: result.metrics[name].target.value for name in expected} == pytest.approx(expected)
    assert (result.verdict, result.target_accuracy.kind) == ("harmful", "exact")
    assert result.target_majority_accuracy == pytest.approx(np.mean(target.y == loans(0).y.mode()[0]))
    assert "no class 'fox'" in result.warnings[0]


def test_a_few_labels_of_such_a_class_speak_for_the_rows_without_one():
    target, labels = with_foxes()
    result = assess(target, labels=some(labels, 100))
    assert result.verdict == "harmful" and holds(result.target_accuracy, accuracy(target))
    # The share of foxes in 100 labels alone has a standard error of 4.4 points.
    assert 0.12 < width(result.target_accuracy) < 0.2


def test_labels_do_not_hold_the_chosen_models_last_fit_against_it():
    errors = []
    for seed in range(6):
        X, y = make_classification(2400, n_features=10, n_informative=6, n_classes=3, class_sep=1.3, random_state=seed)
        result = sg.assess((X[:900], y[:900]), X[900:], labels=pd.Series(y[900:1200]), **FAST)
        errors.append(result.target_accuracy.value - np.mean(result.predictions == y[900:]))
    assert abs(np.mean(errors)) < 0.01


def test_a_list_of_only_such_rows_is_left_out():
    target, labels = with_foxes()
    result = assess(target, labels=[some(labels, 50), labels[target.y == 2]])
    assert (result.verdict, result.labelled_rows, "chosen by their class" in result.reason) == ("harmful", 50, True)
    assert holds(result.target_accuracy, accuracy(target))
