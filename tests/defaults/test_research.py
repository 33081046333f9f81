"""The research interface."""

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

import shiftgauge as sg


def blobs():
    rng = np.random.default_rng(0)
    y = np.arange(150) % 3
    return (np.eye(3, 5)[y] * 3 + rng.normal(size=(150, 5))).astype("float32"), y


def test_phd_of_a_model_and_its_torch_copy_is_zero_with_labels_from_one():
    X, y = blobs()
    model = LogisticRegression().fit(X, y + 1)
    copy = torch.nn.Linear(5, 3)
    copy.weight.data, copy.bias.data = torch.tensor(model.coef_).float(), torch.tensor(model.intercept_).float()
    copy.classes_ = list(model.classes_)
    assert sg.measures.phd(copy, model, X).value == 0


def test_phd_refuses_the_argument_order_of_s_disc():
    X, y = blobs()
    with pytest.raises(sg.InputError):
        sg.measures.phd(X, y, X[:100] + 1)


def test_score_leaves_out_the_masked_target_rows_of_skadas_convention():
    X, y = blobs()
    both, masked, domain = np.vstack([X, X + 0.3]), np.r_[y, np.full(150, -1)], np.repeat([1, -2], 150)
    hda = sg.methods.HDA(steps=60).fit(both, masked, sample_domain=domain)
    assert hda.score(both, masked, sample_domain=domain) > 0.8


def test_phd_refuses_scores_whose_columns_cannot_be_the_labels():
    X, y = blobs()
    scores = LogisticRegression().fit(X, y).predict_proba(X)
    for arguments in ((scores, y + 1), (X, scores), (X, y, X + 1)):
        with pytest.raises(sg.InputError):
            sg.measures.phd(*arguments)
    assert sg.measures.phd(scores, y).value == pytest.approx(np.mean(scores.argmax(axis=1) != y))


@pytest.mark.parametrize(("names", "mask"), [([0, 1, 2], -1), (["a", "b", "c"], "?"), ([-1, 0, 1], -1)])
def test_score_is_that_of_the_rows_with_labels(names, mask):
    X, codes = blobs()
    y, domain = np.array(names)[codes], np.repeat([1, -2], 150)
    both, masked = np.vstack([X, X + 0.3]), np.append(y, [mask] * 150)
    model = sg.methods.CORAL().fit(both, masked, sample_domain=domain)
    right = model.predict(both, sample_domain=domain)[:150] == y
    assert model.score(both, masked, sample_domain=domain) == pytest.approx(right.mean())
    with pytest.raises(sg.InputError, match="masked"):
        model.score(both[150:], masked[150:], sample_domain=domain[150:])
