import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LogisticRegression

from shiftgauge.core.errors import InputError
from shiftgauge.measures import phd

triples = st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=1, max_size=30).map(np.transpose)


def test_zero_one_is_the_share_of_disagreements_with_an_exact_interval():
    estimate = phd(list("aaaabbbbcc"), pd.Series(list("aaabbbbbca")), level=0.9)
    interval = stats.binomtest(2, 10).proportion_ci(0.9)
    assert (estimate.value, estimate.kind) == (0.2, "exact")
    assert (estimate.low, estimate.high) == pytest.approx(interval)


def test_absolute_loss_has_students_interval():
    a, b = np.random.default_rng(0).normal(size=(2, 50))
    estimate, interval = (
        phd(a, b[:, None], loss="absolute"),
        stats.ttest_1samp(abs(a - b), 0).confidence_interval(),
    )
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx((abs(a - b).mean(), *interval))
    assert estimate.kind == "approximate"


def test_a_users_loss_sees_the_raw_predictions():
    p, q = np.array([[0.9, 0.1], [0.5, 0.5]]), np.array([[0.6, 0.4], [0.4, 0.6]])
    assert phd(p, q, loss=lambda a, b: abs(a - b).sum(axis=1) / 2).value == pytest.approx(0.2)


def test_estimators_functions_modules_and_scores_are_the_same_hypothesis():
    X = np.random.default_rng(0).normal(size=(200, 2))
    model = LogisticRegression().fit(X, X[:, 0] > 0)
    module = torch.nn.Sequential(torch.nn.Dropout(0.9), torch.nn.Linear(2, 2))
    module[1].weight.data = torch.tensor(np.vstack([[0, 0], model.coef_]), dtype=torch.float32)
    module[1].bias.data = torch.tensor([0, *model.intercept_], dtype=torch.float32)
    other = X[:, 1] > 0
    forms = [model, model.predict, model.predict_proba, module, model.predict(X)]
    assert {phd(h, other, X).value for h in forms} == {np.mean(model.predict(X) != other)}
    assert module[0].training


@pytest.mark.parametrize("loss", ["zero_one", "absolute"])
@given(triples)
def test_phd_is_a_pseudometric(loss, hypotheses):
    a, b, c = hypotheses
    assert phd(a, a, loss=loss).value == 0
    assert phd(a, b, loss=loss) == phd(b, a, loss=loss)
    assert phd(a, c, loss=loss).value <= phd(a, b, loss=loss).value + phd(b, c, loss=loss).value + 1e-12


@pytest.mark.parametrize(
    ("h1", "options", "message"),
    [
        (np.sign, {}, "pass the target rows"),
        ([0, 1, 1], {}, "same rows"),
        ([], {}, "one prediction a row"),
        ([0.2, 0.9], {}, "fractions"),
        ([np.nan, 1], {}, "missing"),
        (["0", "1"], {}, "one coding"),
        (["a", "b"], {"loss": "absolute"}, "numbers"),
        ([0, 1], {"loss": "absolut"}, "Did you mean 'absolute'"),
        ([0, 1], {"loss": lambda a, b: 0.5}, "for each of the 2 rows"),
        ([0, 0], {"loss": np.subtract}, "0 or more"),
        ([0, 1], {"level": 95}, "between 0 and 1"),
    ],
)
def test_bad_input_is_named(h1, options, message):
    with pytest.raises(InputError, match=message):
        phd(h1, [0, 1], **options)


def test_importing_the_measures_loads_neither_torch_nor_pot():
    code = "import sys, shiftgauge.measures; print(*{'torch', 'ot'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""
