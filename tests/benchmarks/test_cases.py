"""The yardstick uses the inner steps of ``assess``, so it must give what the public call gives."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shiftgauge as sg
from benchmarks import cases, estimate, left_out
from benchmarks.deployments import deployments
from benchmarks.fit_constants import Fitting, run_task
from benchmarks.natural import NaturalShift, natural_shifts
from benchmarks.planted import Planted
from benchmarks.users import TREES, fit_user_model
from shiftgauge.tasks import constants

SHIFT = NaturalShift("carData/CES11", 0)


@pytest.fixture(autouse=True)
def own_results(tmp_path, monkeypatch):
    monkeypatch.setattr(estimate, "RESULTS", tmp_path)


def test_the_manifest_holds_every_shift():
    assert len(natural_shifts()) == 77
    assert (len(deployments()), len(deployments("regression"))) == (41, 13)


@pytest.mark.parametrize("task", [SHIFT, Planted(NaturalShift("Ecdat/Star", 0), "frozen")], ids=lambda task: task.name)
def test_each_form_of_a_model_gets_the_figures_of_assess(task):
    rows = pd.DataFrame(estimate.run_task(task)).query("model == @TREES").set_index("form")
    halves = task.halves()
    model, (X, y), (target, truth) = fit_user_model(TREES, halves), halves.source, halves.target
    rare = min(model.classes_, key=lambda name: np.sum(y == name))
    column = list(model.classes_).index(rare)
    outputs = {"score": lambda rows: model.predict_proba(rows)[:, column], "prediction": model.predict}
    with left_out.without(task.family):
        results = {cases.FITTED: sg.assess((X, y), target, model=model, positive=rare)}
        for form, (role, predict) in zip((cases.SCORES, cases.CLASSES), outputs.items(), strict=True):
            source, scored = (each.assign(output=predict(each)) for each in (X, target))
            results[form] = sg.assess((source, y), scored, positive=rare, **{role: "output"})
    for form, result in results.items():
        accuracy, row = result.target_accuracy, rows.loc[form]
        error = 100 * abs(accuracy.value - np.mean(result.predictions == truth))
        assert row["verdict"] == result.verdict
        assert row["f1 value"] / 100 == pytest.approx(result.metrics["f1"].target.value, abs=1e-4)
        assert row["accuracy ours"] == pytest.approx(error, abs=0.01)
        assert row["accuracy width"] == pytest.approx(100 * (accuracy.high - accuracy.low), abs=0.05)


def test_a_family_that_is_left_out_does_not_move_the_constants():
    found = run_task(SHIFT) + run_task(NaturalShift("mlmRev/guImmun", 0))
    spoilt = [c | {"truth": {n: t - 0.1 for n, t in c["truth"].items()}} if c["family"] == "ces" else c for c in found]
    assert Fitting(found).fit("ces") == Fitting(spoilt).fit("ces") != Fitting(spoilt).fit()


@pytest.mark.parametrize(("task", "name"), [("classification", "FITTED"), ("regression", "FITTED_FOR_NUMBERS")])
def test_every_family_has_constants_of_its_own(task, name):
    fitted = json.loads(Path(left_out.__file__).with_suffix(".json").read_text())[task]
    for family in {each.family for each in (*natural_shifts(task), *deployments(task))}:
        with left_out.without(family, task):
            assert vars(getattr(constants, name)) == fitted[family]
