"""A few labels of a class that the model's scores have all but ruled out."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import f1_score, roc_auc_score

import shiftgauge as sg


def rows(count, offset, rng):
    x = rng.normal(size=count)
    return pd.DataFrame({"x": x, "score": expit(2 * x + offset), "y": (rng.random(count) < expit(2 * x)).astype(int)})


@pytest.mark.filterwarnings("ignore::shiftgauge.ShiftgaugeWarning")
@pytest.mark.parametrize("offset", [-4, -7])
def test_partly_labelled_windows_stay_near_the_truth(offset):
    rng = np.random.default_rng(0)
    source, log = rows(2000, 0, rng), rows(4000, offset, rng).assign(id=np.arange(4000))
    options = {"label": "y", "score": "score", "id": "id", "every": 500, "effort": "fast", "quiet": True}
    history = sg.monitor(source, log.drop(columns="y"), labels=log[["id", "y"]][::10], **options)
    estimates = history.to_frame().query("window >= 2").groupby("metric")["estimate"].mean()
    assert estimates["roc_auc"] == pytest.approx(roc_auc_score(log.y, log.score), abs=0.08)
    assert estimates["f1"] == pytest.approx(f1_score(log.y, log.score > 0.5), abs=0.04)
