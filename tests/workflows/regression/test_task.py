"""Which task is chosen, and which labels are refused."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV

import shiftgauge as sg
from tests.command import result, run
from tests.quantities import COLUMN, blind, readings
from tests.tables import FAST

SOURCE, TARGET = readings(0, 300), readings(1, 200)
XS = ["x", "z", "w"]
GRADED = SOURCE[XS].assign(y=SOURCE.y.clip(-2, 2).round().astype(int))
RIDGE = Ridge().fit(GRADED[XS], GRADED.y)


def test_a_continuous_label_is_a_number_and_accuracy_is_null(here):
    SOURCE.to_csv("s.csv", index=False), blind(TARGET).to_csv("t.csv", index=False)
    arguments = "assess", "s.csv", "--target", "t.csv", "--label", "y", "--prediction", "said", "--effort", "fast"
    found, shown = result(*arguments), run(*arguments)
    assert (found["task"], found["metric"], list(found["metrics"])) == (
        "regression",
        "mae",
        ["mae", "rmse", "r2", "bias", "label_mean"],
    )
    assert {value for name, value in found.items() if "accuracy" in name} == {None} and found["classes"] == []
    assert "MAE" in shown.out and "--task" in shown.err


@pytest.mark.parametrize(
    "options",
    [
        {"model": RIDGE},
        {"model": Ridge()},
        {"model": GridSearchCV(Ridge(), {"alpha": [1]}, cv=2)},
        {"model": lambda rows: RIDGE.predict(rows[XS])},
        {"task": "regression"},
        {"metric": "rmse"},
        {"target_mean": 0},
    ],
)
def test_whole_numbers_are_a_quantity_if_the_model_or_an_option_says_so(options):
    found = sg.assess(GRADED, TARGET[XS], label="y", **options, **FAST)
    assert found.task == "regression" and not any("class" in warning for warning in found.warnings)


def test_a_model_and_its_prediction_column_give_one_task_and_one_estimate():
    source, target = (each.assign(said=RIDGE.predict(each[XS])) for each in (GRADED, TARGET[XS]))
    by_model = sg.assess(GRADED, TARGET[XS], label="y", model=RIDGE, **FAST)
    assert sg.assess(source, target, **COLUMN).metrics == by_model.metrics


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.poisson(2, 300),
        lambda rng: rng.geometric(0.25, 300).clip(0, 14) * (rng.random(300) < 0.3),
        lambda rng: rng.integers(1, 11, 300) / 2,
    ],
)
def test_counts_and_half_stars_stay_classes_with_a_warning_that_the_flag_ends(draw):
    source = SOURCE[XS].assign(y=draw(np.random.default_rng(0)))
    auto, told = (sg.assess(source, TARGET[XS], label="y", task=task, **FAST) for task in ("auto", "classification"))
    assert auto.task == told.task == "classification"
    assert ["--task" in " ".join(each.warnings) for each in (auto, told)] == [True, False]


@pytest.mark.parametrize(
    ("cell", "message"),
    [("inf", "'inf' is not a finite number"), ("1e99", "finite"), ("sold", "'sold' is not a number")],
)
def test_a_label_that_is_no_finite_number_is_named_with_its_line(here, cell, message):
    SOURCE.assign(y=SOURCE.y.astype(object).mask(SOURCE.index == 7, cell)).to_csv("s.csv", index=False)
    with pytest.raises(sg.InputError, match=f"line 9.*{message}"):
        sg.assess("s.csv", blind(TARGET), **COLUMN)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"y": np.where(SOURCE.index == 3, np.inf, SOURCE.y)}, {}, "finite"),
        ({"y": 2.5}, {"task": "regression"}, "single value 2.5"),
        ({"y": 2.5}, {}, "single class or value"),
        ({"y": "a"}, {"task": "regression"}, "not a number"),
        ({"said": np.where(SOURCE.index == 3, np.inf, SOURCE.said)}, {}, "prediction 'inf'"),
        ({}, {"task": "classification"}, "--task regression"),
        ({}, {"task": "regresion"}, "Did you mean 'regression'"),
        ({}, {"positive": 1}, "--positive is for classification"),
        ({}, {"metric": "f1"}, "--metric f1 is for classification"),
        ({}, {"target_shares": {1: 0.5}}, "--target-share is for"),
        ({}, {"target_mean": float("nan")}, "mean is a number"),
        ({}, {"partner": "vat"}, "for classes"),
        ({}, {"prediction": None, "score": "said"}, "--score is for classes"),
        ({}, {"prediction": None, "model": LogisticRegression()}, "is a classifier"),
        ({}, {"prediction": None, "model": lambda rows: np.full(len(rows), np.nan)}, "finite number"),
        ({}, {"prediction": None, "model": lambda rows: np.ones((len(rows), 3))}, "3 values a row"),
        ({"y": SOURCE.y > 0}, {}, "--score, or .* --task regression"),
        ({}, {"labels": pd.Series(["3", "high"])}, "'high' is not a number"),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(changes, options, message):
    with pytest.raises(sg.InputError, match=message):
        sg.assess(SOURCE.assign(**changes), blind(TARGET), **COLUMN | options)


def test_decimal_commas_and_blank_labels_read_as_a_clean_file_does(here):
    source = SOURCE.round(2).assign(y=lambda frame: frame.y.mask(frame.index == 5))
    found = []
    for style in ({}, {"sep": ";", "decimal": ","}):
        source.to_csv("s.csv", index=False, **style), TARGET.round(2).to_csv("t.csv", index=False, **style)
        TARGET.round(2).assign(y=lambda frame: frame.y.mask(frame.index >= 30)).to_csv("t.csv", index=False, **style)
        found.append(sg.assess("s.csv", "t.csv", labels="t.csv", **COLUMN))
    assert found[0].metrics == found[1].metrics and (found[1].source_rows, found[1].labelled_rows) == (299, 30)
