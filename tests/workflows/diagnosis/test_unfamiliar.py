import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score

import shiftgauge as sg
from tests import quantities, shifts
from tests.shifts import stray
from tests.tables import FAST

pytestmark = pytest.mark.filterwarnings("ignore::shiftgauge.ShiftgaugeWarning")


def test_a_digit_that_the_source_lacks():
    X, y = load_digits(return_X_y=True)
    known, (target, truth) = np.flatnonzero(y[::2] != 4) * 2, (X[1::2], y[1::2])
    rows = np.r_[np.flatnonzero(truth == 4), np.flatnonzero(truth != 4)[: 2 * np.sum(truth == 4)]]
    result, new = sg.assess((X[known], y[known]), target[rows], **FAST), truth[rows] == 4
    review = result.review()
    assert result.unfamiliar_share == pytest.approx(1 / 3, abs=0.1)
    assert new[result.unfamiliar_rows].mean() > 0.9
    assert np.array_equal(np.flatnonzero(review.unfamiliar), result.unfamiliar_rows)
    assert np.array_equal(review.unfamiliarity > 0.5, review.unfamiliar)
    assert roc_auc_score(new, review.unfamiliarity) > 0.95
    assert result.verdict in ("unclear", "harmful")
    assert result.target_accuracy.low < np.mean(result.predictions == truth[rows]) + 0.05
    assert "resemble no class" in " ".join(str(result).split())
    assert "Unfamiliar rows" in result.to_html()


@pytest.mark.parametrize("shift", [shifts.same, shifts.new_shares, shifts.moved_noise, shifts.drift])
def test_none_where_the_classes_are_known(shift):
    X, y, target, _ = shift(600)
    assert sg.assess((X, y), target, **FAST).unfamiliar_share < 0.05


def test_they_withhold_a_verdict_until_labels_clear_them():
    source, target, _ = stray(900)
    result = sg.assess(source, target, **FAST)
    assert result.verdict == "unclear"
    assert "resemble no class" in result.reason
    assert result.target_accuracy.low < 0.7
    labels = pd.Series(result.predictions).sample(2 * result.labels_needed, random_state=0)
    assert sg.assess(source, target, labels=labels, **FAST).verdict == "harmless"


def test_rows_beyond_the_sample_are_judged_too():
    source, target, truth = stray(8000)
    rows = sg.assess(source, target, **FAST).unfamiliar_rows
    assert np.mean(np.isin(np.arange(8000), rows) == (truth == 2)) > 0.98


def test_a_number():
    source, target = quantities.readings(0), quantities.readings(1)
    target.loc[:199, ["x", "z"]] += [4, -12]
    result = sg.assess(source, target.drop(columns="y"), **quantities.COLUMN)
    assert np.mean(np.isin(np.arange(800), result.unfamiliar_rows) == (np.arange(800) < 200)) > 0.95
    assert "resemble no row" in result.reason
