"""Saved models 6 and 7, and monitor state 3. The fixtures are never regenerated."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

import shiftgauge as sg

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["model_v6", "model_v6_number"])
def test_a_model_with_a_transform_predicts_as_it_did(name):
    model, rows = sg.load(HERE / name), pd.read_csv(HERE / f"{name}_answers.csv")
    assert any("transform" in key for key in load_file(HERE / name / "arrays.safetensors"))
    if model.task == "regression":
        assert model.predict(rows) == pytest.approx(rows.answer.to_numpy(), abs=1e-4)
        assert model.predict_interval(rows)[:, 1] == pytest.approx(rows.high.to_numpy(), abs=1e-4)
    else:
        assert model.predict_proba(rows)[:, 1] == pytest.approx(rows.answer.to_numpy(), abs=1e-4)


def test_a_model_with_every_kind_of_repair_predicts_as_it_did():
    model, rows = sg.load(HERE / "model_v7"), pd.read_csv(HERE / "model_v7_answers.csv")
    assert {type(each).__name__ for each in model.summary.repairs} == {"Rescale", "Swap", "Recode"}
    assert model.predict_proba(rows)[:, 1] == pytest.approx(rows.answer.to_numpy(), abs=1e-4)


def test_a_state_opens_as_it_was_and_goes_on(here):
    """It took the log's first 120 rows, and the labels of the first 20."""
    shutil.copytree(HERE / "monitor_v3", "state")
    log, estimates = pd.read_csv("state/log.csv"), json.loads(Path("state/said.json").read_text())
    stored, forecast = np.split(sg.monitor(state="state", quiet=True).to_frame()["estimate"].to_numpy(), 2)
    assert stored == pytest.approx(estimates[: len(stored)])
    assert forecast == pytest.approx(estimates[len(stored) :], abs=0.01)  # Every run works it out afresh.
    history = sg.monitor(target=log, labels=log[["id", "y"]], state="state", quiet=True)
    right = ((log.output > 0.5) == log.y).groupby(log.index // 60).mean()
    assert [window.realised["accuracy"] for window in history.windows] == pytest.approx(right.tolist())
