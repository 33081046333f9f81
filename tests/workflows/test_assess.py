import json

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import shiftgauge as sg
from shiftgauge.stats.collapse import has_collapsed
from tests import shifts
from tests.data.frames import people

FAST = {"effort": "fast", "quiet": True}


def assess(X, y, target, truth=None, **options):
    return sg.assess((X, y), target, **FAST | options)


def figures(result):
    return {name: value for name, value in result.to_dict().items() if name not in ("notes", "warnings")}


def assert_close_to_truth(result, truth, within):
    accuracy = np.mean(result.predictions == truth)
    assert result.target_accuracy.low <= accuracy <= result.target_accuracy.high
    assert result.target_accuracy.value == pytest.approx(accuracy, abs=within)


def test_one_population_is_no_shift():
    *data, truth = shifts.same(600)
    result = assess(*data)
    assert result.verdict == "no_shift"
    assert result.phd_p_value > 0.05
    assert_close_to_truth(result, truth, 0.03)
    np.testing.assert_array_equal(result.model.predict(data[2]), result.predictions)


def test_a_drift_is_harmful():
    *data, truth = shifts.drift(shares=(0.4, 0.3, 0.3))
    result = assess(*data)
    assert (result.verdict, result.shift_p_value < 1e-6) == ("harmful", True)
    assert_close_to_truth(result, truth, 0.12)


@pytest.mark.parametrize("distance", [2, 50])
def test_a_shift_in_a_column_that_does_not_matter_is_harmless(distance):
    X, y, target, _ = shifts.same(1000)
    target[:, -1] += distance
    assert assess(X, y, target, model=RandomForestClassifier(30)).verdict == "harmless"


def test_the_chosen_model_is_unharmed_by_a_column_that_does_not_matter():
    assert assess(*shifts.moved_noise(1000)).verdict == "harmless"


def test_a_target_of_nearly_one_class_is_found_and_is_no_collapse():
    *data, truth = shifts.new_shares(1000, shares=(0.05, 0.95), gap=0.8)
    result = assess(*data, partner="vat")
    assert result.partner == "vat"
    assert result.classes[1].target_share > max(0.8, result.classes[1].predicted_share)
    assert result.classes[1].target_recall == pytest.approx(np.mean(result.predictions[truth == 1] == 1), abs=0.08)
    assert_close_to_truth(result, truth, 0.08)


def test_collapse_is_narrowing_that_the_unadapted_model_does_not_support():
    y = np.arange(200) % 2
    sure, one_class, mostly_one = np.eye(2)[y], np.eye(2)[0 * y], np.eye(2)[(np.arange(200) < 16).astype(int)]
    assert has_collapsed(one_class, sure, sure, y)
    assert not has_collapsed(one_class, mostly_one, sure, y)


def test_a_collapsed_partner_is_replaced_and_is_no_shift():
    with pytest.warns(sg.ShiftgaugeWarning, match="collapsed"):
        result = assess(*shifts.same(), partner=sg.methods.VAT(steps=30, weight_decay=1e9))
    assert result.partner in ("trees", "linear", "network")
    assert (result.verdict, result.phd.value < 0.15) == ("no_shift", True)


@pytest.mark.usefixtures("brief")
def test_the_targets_labels_and_a_second_run_change_nothing():
    source, target, truth = shifts.frames(*shifts.drift(150))
    versions = target, target, target.assign(y=truth), target.assign(y=np.arange(150) / 7)
    first, *others = (figures(sg.assess(source, each, label="y", **FAST)) for each in versions)
    assert all(other == first for other in others)
    json.dumps(first, allow_nan=False)


@pytest.mark.parametrize("classes", [[False, True], [-1, 1], [1, 2], ["a", "b"]])
@pytest.mark.usefixtures("brief")
def test_any_labels_give_the_same_figures_and_come_back(classes):
    X, y, target, _ = shifts.drift(80)
    plain, named = assess(X, y, target), assess(X, np.array(classes)[y], target)
    assert (named.target_accuracy, named.phd) == (plain.target_accuracy, plain.phd)
    assert named.predictions.tolist() == np.array(classes)[plain.predictions].tolist()


@pytest.mark.usefixtures("brief")
def test_a_fitted_model_its_column_and_a_torch_copy_agree():
    X, y, target, truth = shifts.drift()
    model = LogisticRegression().fit(*shifts.same(seed=1)[:2])
    module = torch.nn.Linear(6, 1)
    module.load_state_dict({"weight": torch.tensor(model.coef_), "bias": torch.tensor(model.intercept_)})
    source, rows, _ = shifts.frames(X, y, target, truth, classes=(0, 1))
    with_column = source.assign(p=model.predict_proba(X)[:, 1]), rows.assign(p=model.predict_proba(target)[:, 1])
    fitted = assess(X, y, target, model=model)
    assert fitted.model is model
    assert (fitted.source_accuracy.value, fitted.source_accuracy.kind) == (model.score(X, y), "exact")
    for other in (assess(X, y, target, model=module), sg.assess(*with_column, label="y", score="p", **FAST)):
        np.testing.assert_array_equal(other.predictions, fitted.predictions)
        assert other.target_accuracy.value == pytest.approx(fitted.target_accuracy.value, abs=0.02)


@pytest.mark.usefixtures("brief")
def test_phd_is_the_pairs_disagreement():
    X, y, target, _ = shifts.drift()
    model, partner = (LogisticRegression().fit(*shifts.same(20, seed)[:2]) for seed in (1, 2))
    result = assess(X, y, target, model=model, partner=partner)
    assert result.phd == sg.measures.phd(model, partner, target)
    assert result.source_phd == sg.measures.phd(model, partner, X)


@pytest.mark.parametrize("fitted", [True, False])
@pytest.mark.usefixtures("brief")
def test_a_pipeline_gets_the_raw_columns(fitted):
    columns = make_column_transformer((OneHotEncoder(), ["home town"]), (StandardScaler(), ["age", "score"]))
    model, seen = make_pipeline(columns, LogisticRegression()), people(3, 90)
    source, target = people(0, 90), people(1, 60).drop(columns="y")
    result = sg.assess(source, target, label="y", model=model.fit(seen, seen["y"]) if fitted else model, **FAST)
    np.testing.assert_array_equal(result.model.predict(target), result.predictions)
    assert hasattr(model, "classes_") == fitted


@pytest.mark.usefixtures("brief")
def test_a_bare_estimator_on_words_and_dates():
    target = people(1, 60).drop(columns="y")
    result = sg.assess(people(0, 90), target, label="y", model=LogisticRegression(), partner="pnu", **FAST)
    np.testing.assert_array_equal(result.model.predict(target), result.predictions)


@pytest.mark.usefixtures("brief")
def test_a_model_that_has_seen_the_source_is_warned_of():
    X, y, target, _ = shifts.same(gap=0.4)
    with pytest.warns(sg.ShiftgaugeWarning, match="looks inflated"):
        assess(X, y, target, model=RandomForestClassifier(30, random_state=0).fit(X, y))


@pytest.mark.parametrize("by", ["copies", "group"])
@pytest.mark.usefixtures("brief")
def test_rows_that_belong_together_give_no_optimistic_figure_or_false_shift(by):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 8))).add_prefix("x").assign(y=rng.integers(0, 2, 400))
    table = table.assign(patient=[f"p{n}" for n in range(400)]).loc[np.repeat(np.arange(400), 4)]
    if by == "group":
        table.iloc[:, :8] += rng.normal(0, 0.01, (1600, 8))
    options = {"group": "patient"} if by == "group" else {"drop": "patient"}
    result = sg.assess(table[:800], table[800:], label="y", model=RandomForestClassifier(20), **options, **FAST)
    assert result.source_accuracy.value < 0.6
    assert result.verdict == "no_shift"


@pytest.mark.usefixtures("brief")
def test_very_wide_sparse_rows_and_lopsided_domains():
    rng = np.random.default_rng(0)
    y = np.arange(350) % 2
    columns = np.column_stack([rng.integers(0, 5, 350) + 5 * y, rng.integers(10, 100_000, (350, 9))])
    X = sparse.csr_matrix((np.ones(3500), columns.ravel(), np.arange(0, 3501, 10)), shape=(350, 100_000))
    assert assess(X[:300], y[:300], X[300:], model=LogisticRegression()).source_accuracy.value > 0.8
    result = assess(*shifts.same(50)[:2], shifts.same(50_000, seed=1)[2])
    assert (len(result.predictions), result.verdict) == (50_000, "unclear")
    assert any("random 5,000 of the 50,000" in note for note in result.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tolerance": 5}, "0.05 for five points"),
        ({"effort": "fats"}, "Did you mean 'fast'"),
        ({"partner": "pnu"}, "two classes"),
        ({"model": object()}, "scikit-learn estimator"),
        ({"model": torch.nn.Linear(2, 3)}, r"of shape \(6,\).*cannot be multiplied"),
        ({"model": LogisticRegression(), "prediction": "p"}, "not both"),
        ({"device": "tpu"}, "Unknown device"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(sg.InputError, match=message):
        assess(*shifts.same(40, shares=(0.4, 0.3, 0.3)), **options)
