"""Saved models 6 and 7, and monitor states 3 and 4. The fixtures are never regenerated."""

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


def test_a_state_of_two_models_opens_with_its_record_and_goes_on(here):
    """It took the log's first 205 rows, and the labels of the first 190. The second model's windows are pooled."""
    shutil.copytree(HERE / "monitor_v4", "state")
    log, said = pd.read_csv("state/log.csv"), json.loads(Path("state/said.json").read_text())
    found = sg.monitor(state="state", quiet=True).to_dict()
    assert [{key: each[key] for key in said["incidents"][0]} for each in found["incidents"]] == said["incidents"]
    for window, stored in zip(found["windows"], said["windows"], strict=True):
        assert window["said"][: len(stored["said"])] == stored.pop("said")
        assert {key: window[key] for key in stored} == stored
    history = sg.monitor(target=log, labels=log[["id", "y"]], state="state", quiet=True)
    right = (log.output > np.where(log.index < 160, 0.5, 0.4)) == log.y
    assert [window.realised["accuracy"] for window in history.windows] == pytest.approx(
        right.groupby(log["at"]).mean().tolist()
    )
    assert history.windows[0].by[0].metric.value == pytest.approx(right[:80][log.shop[:80] == "south"].mean())
