"""Every kind of model of a number, and images and text."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import shiftgauge as sg
from shiftgauge.data.intake import read_study
from shiftgauge.workflows.assessment.given_model import consulted
from tests.quantities import readings
from tests.tables import FAST, reviews

XS = ["x", "z", "w"]
SOURCE, TARGET = readings(0, 200)[[*XS, "y"]].round({"y": 0}), readings(1, 50)[XS]


def booster():
    model = lightgbm.train({"verbosity": -1}, lightgbm.Dataset(SOURCE[XS], SOURCE.y), 5)
    return model, model.predict(TARGET)


def xgboost():
    import xgboost

    model = xgboost.train({}, xgboost.DMatrix(SOURCE[XS], SOURCE.y), 5)
    return model, model.predict(xgboost.DMatrix(TARGET))


def catboost():
    import catboost

    model = catboost.CatBoostRegressor(5, verbose=0, allow_writing_files=False).fit(SOURCE[XS], SOURCE.y)
    return model, model.predict(TARGET)


def module():
    import torch

    model = torch.nn.Linear(3, 1)
    return model, model(torch.tensor(TARGET.to_numpy(np.float32))).detach().numpy()[:, 0]


def onnx():
    import onnxruntime
    from skl2onnx import to_onnx

    model = Ridge().fit(X := SOURCE[XS].to_numpy(np.float32), SOURCE.y)
    graph = to_onnx(model, X[:1], target_opset=17)
    return onnxruntime.InferenceSession(graph.SerializeToString()), model.predict(TARGET.to_numpy())


def saved():
    model = sg.adapt(SOURCE, TARGET, label="y", task="regression", **FAST)
    return model, model.predict(TARGET)


@pytest.mark.parametrize("make", [booster, xgboost, catboost, module, onnx, saved])
def test_a_model_of_numbers_makes_whole_labels_a_number_and_is_read_as_it_answers(make):
    model, expected = make()
    study, asked = consulted(read_study(SOURCE, TARGET, label="y"), model, None, "auto")
    assert study.sources[0].y.tolist() == SOURCE.y.tolist() and study.schema.task == "regression"
    assert asked.on_target.values == pytest.approx(expected, abs=1e-5)


def test_text_predicts_a_number():
    (texts, good), (new, truly) = reviews(0, 150), reviews(1)
    source = pd.DataFrame({"text": texts, "y": 3 * good + np.random.default_rng(0).normal(size=150) / 5})
    model = sg.adapt(source, target := pd.DataFrame({"text": new}), label="y", types={"text": "text"}, **FAST)
    assert np.abs(model.predict(target) - 3 * truly).mean() < 0.5


def test_pictures_take_their_labels_from_the_folders_table(picture_encoder, here):
    names = [path.relative_to(here / "day").as_posix() for path in sorted((here / "day").rglob("*.png"))]
    table = pd.DataFrame({"file_name": names, "warmth": [9 * ("red" in n) + i / 99 for i, n in enumerate(names)]})
    table[:0:-1].to_csv("day/metadata.csv", index=False, sep=";", decimal=",")
    study = read_study("day", "night", label="warmth", encoder=picture_encoder)
    assert study.sources[0].y == pytest.approx(table.warmth[1:])
    model = sg.adapt("day", "night", label="warmth", encoder=picture_encoder, **FAST)
    assert np.abs(model.predict("night") - np.repeat([0, 9], 10)).mean() < 2
    assert read_study("day", "night", encoder=picture_encoder).schema.classes.tolist() == ["blue", "red"]
    pd.concat([table, table[:1]]).to_csv("day/metadata.csv", index=False)
    with pytest.raises(sg.InputError, match="twice"):
        read_study("day", "night", label="warmth", encoder=picture_encoder)
