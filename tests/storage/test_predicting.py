"""A saved model on new rows, and in other people's code."""

import copy
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier, cross_val_score
from sklearn.pipeline import make_pipeline

import shiftgauge as sg
from tests.tables import X_of, with_site

ROWS = with_site(2)


def test_a_row_of_empty_cells_gets_an_answer_and_an_empty_line_does_not(trained, tmp_path):
    rows = X_of(ROWS)[:50].copy()
    rows.loc[[0, 10, 49]] = None
    (tmp_path / "new.csv").write_text(rows.to_csv(index=False).replace("\n", "\n\n", 20))
    with pytest.warns(sg.ShiftgaugeWarning, match="3 rows in which every cell is empty"):
        np.testing.assert_allclose(trained.predict_proba(tmp_path / "new.csv"), trained.predict_proba(rows))


def test_a_row_of_units_gets_no_answer(trained, tmp_path):
    (tmp_path / "new.csv").write_text(X_of(ROWS).to_csv(index=False).replace("\n", "\nkg,cm,s,1,\n", 1))
    with pytest.raises(sg.InputError, match="line 2: this looks like units"):
        trained.predict(tmp_path / "new.csv")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"site": ["N", "S"] * 100}, "'site', which has categories that it never saw"),
        ({"site": None}, "'site', which is wholly empty"),
        ({"x0": np.nan}, "'x0'"),
    ],
)
def test_a_column_that_cannot_be_used_is_named(trained, change, message):
    with pytest.warns(sg.ShiftgaugeWarning, match=message):
        trained.predict(ROWS.assign(**change))


def test_a_few_gaps_and_new_categories_pass_in_silence(trained):
    with warnings.catch_warnings(action="error"):
        assert len(trained.predict(ROWS.assign(site=["north", "south", None, "west"] * 50))) == 200
        assert len(trained.predict(ROWS[:1].assign(x0=np.nan))) == 1


def test_a_loaded_model_is_a_fitted_scikit_learn_classifier(trained, tmp_path):
    copy.deepcopy(trained).save(tmp_path / "model")
    model, X, y = sg.load(tmp_path / "model"), X_of(ROWS), ROWS.y
    chance, accuracy = model.predict_proba(X)[:, 1], np.mean(model.predict(X) == y)
    assert is_classifier(model) and model.feature_names_in_.tolist() == list(X) and model.n_features_in_ == 5
    assert get_scorer("roc_auc")(model, X, y) == roc_auc_score(y, chance) > 0.9
    assert cross_val_score(model, X, y, cv=2).mean() == pytest.approx(accuracy)
    for wrapper in (
        clone(model),
        make_pipeline(model),
        FrozenEstimator(model),
        VotingClassifier([("a", model)]).fit(X, y),
    ):
        assert wrapper.score(X, y) == accuracy
    assert FixedThresholdClassifier(model, threshold=0.9).fit(X, y).predict(X).tolist() == (chance >= 0.9).tolist()
    assert CalibratedClassifierCV(FrozenEstimator(model)).fit(X, y).score(X, y) > 0.9
    importance = pd.Series(permutation_importance(model, X, y, n_repeats=2, random_state=0).importances_mean, X.columns)
    assert set(importance.nlargest(2).index) == {"x0", "site"}
    low, _, high = partial_dependence(model, X, ["x0"], grid_resolution=3)["average"][0]
    assert low < 0.1 < 0.9 < high
