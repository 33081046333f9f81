"""The files that each release wrote, which lie in ``released`` beside the real datasets."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

import shiftgauge as sg


@pytest.fixture(params=["6cfc2a7", "8b54756"])
def release(request, datasets):
    folder = datasets.parent / "released" / request.param
    if not folder.is_dir():
        pytest.skip("needs the folder released beside SHIFTGAUGE_DATA")
    return folder


def test_its_models_give_their_answers(release, datasets):
    hearts = pd.read_csv(datasets / "heart_disease/heart_disease_uci.csv").query("dataset == 'Hungary'")
    for answers in sorted(release.glob("*.npy")):
        model, expected = sg.load(answers.with_suffix("")), np.load(answers)
        rows = load_digits().data[600:900] * 0.7 + 2 if answers.stem == "hda" else hearts
        if model.task == "regression":
            found = np.column_stack([model.predict(rows), model.predict_interval(rows)])
        else:
            found = model.predict_proba(rows)
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


def test_its_sheet_gives_its_interval(release):
    expected = json.loads((release / "audit.json").read_text())
    assert sg.audit(release / "sheet.csv").to_dict()["accuracy"] == pytest.approx(expected)


def test_its_state_opens_and_takes_labels(release, here):
    if not (release / "state").exists():
        pytest.skip("this release had no monitor")
    shutil.copytree(release / "state", "state", copy_function=shutil.copyfile)
    (here / "state").chmod(0o755)
    history = sg.monitor(state="state", quiet=True)
    assert history.target_rows == 600 and sum(window.labelled_rows for window in history.windows) == 400
    given = pd.DataFrame({"id": range(1400, 1600), "y": history.positive})
    assert sum(w.labelled_rows for w in sg.monitor(state="state", labels=given, quiet=True).windows) == 600
