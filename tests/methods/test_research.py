"""What researchers ask of an estimator besides its predictions."""

import numpy as np
import pytest
import torch
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from torch import nn
from torch.utils.data import TensorDataset

import shiftgauge as sg
from tests import shifts


def rows_of(kind):
    rng = np.random.default_rng(0)
    y = np.arange(90) % 3
    shape = {"table": (5,), "wide": (300,), "sparse": (300,), "images": (1, 8, 8)}[kind]
    X = rng.exponential(size=(90, *shape)) + rng.exponential(size=(3, *shape))[y]
    form = (lambda rows: sparse.csr_matrix(rows * (rows > 2))) if kind == "sparse" else np.asarray
    return form(X), y, form(1.3 * X + 0.2)


@pytest.mark.parametrize(
    ("kind", "method"), [("table", "TriTraining"), ("wide", "HDA"), ("sparse", "DANN"), ("images", "HDA")]
)
def test_the_fitted_module_gives_the_estimators_logits_and_features(kind, method):
    X, y, target = rows_of(kind)
    fitted = getattr(sg.methods, method)(steps=20).fit(X, y, target)
    rows = torch.tensor(target.toarray() if kind == "sparse" else target, requires_grad=True)
    module = fitted.module_
    np.testing.assert_allclose(module(rows).detach(), fitted.decision_function(target), atol=1e-3)
    np.testing.assert_allclose(module[:3](rows).detach(), fitted.transform(target), atol=1e-3)
    np.testing.assert_allclose(softmax(fitted.decision_function(target), 1), fitted.predict_proba(target), atol=1e-6)
    module(rows).sum().backward()
    assert rows.grad.isfinite().all() and rows.grad.any()


def test_the_body_is_a_trained_copy_of_the_users_module():
    X, y, target = rows_of("table")
    own = nn.Sequential(nn.Linear(5, 4), nn.Tanh())
    body = sg.methods.DANN(network=own, steps=20).fit(X, y, target).module_.body
    assert body.state_dict().keys() == own.state_dict().keys() and not torch.equal(body[0].weight, own[0].weight)


def test_hda_classifies_by_f_less_h_and_shows_the_prevalences_that_it_used():
    X, y, target, truth = shifts.new_shares(1000)
    hda = sg.methods.HDA(steps=60).fit(X, y, target)
    F, G, H = hda.decompose(target)
    assert np.abs(H).mean() > 1e-3
    np.testing.assert_allclose(G, F - H, atol=1e-6)
    np.testing.assert_allclose(expit(G[:, 1] - G[:, 0]), hda.predict_proba(target)[:, 1], atol=1e-4)
    assert hda.prevalences_[1] == pytest.approx(truth.mean(), abs=0.08)
    assert sg.methods.HDA(steps=5, reweight=False).fit(X, y, target).prevalences_[1] == pytest.approx(y.mean())


def test_source_rows_are_transformed_by_the_sources_statistics():
    X, y, _ = rows_of("table")
    dann = sg.methods.DANN(steps=10)
    of_source = dann.fit_transform(X, y, X + 5)
    assert np.abs(of_source - dann.transform(X + 5)).mean() < np.abs(of_source - dann.transform(X)).mean() / 3


@pytest.mark.parametrize("name", ["TriTraining", "Trees"])
def test_random_state_is_the_seed(name):
    X, y, target = rows_of("wide")
    made = getattr(sg.methods, name)(**{"steps": 20} if name == "TriTraining" else {})
    a, b, c = (
        clone(made).set_params(**each).fit(X, y, target).predict_proba(target)
        for each in ({"seed": 3}, {"random_state": 3}, {"random_state": 4})
    )
    assert np.array_equal(a, b) and not np.array_equal(a, c)


def test_weights_give_scikit_learns_weighted_logistic_regression():
    X, y, _, _ = shifts.same(200)
    weights = np.random.default_rng(0).exponential(size=200) * (1 + 3 * y)
    ours = sg.methods.Linear(scaling="none").fit(X, y, sample_weight=7 * weights)
    theirs = LogisticRegression(tol=3e-4).fit(X, y, weights / weights.mean())
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=0.01)


@pytest.mark.parametrize("name", ["HDA", "SourceOnly", "Trees", "CORAL", "SelfTraining", "ClassAlignment"])
def test_weights_decide_between_rows_that_contradict_each_other(name):
    X, y, target, truth = shifts.same(200)
    made = getattr(sg.methods, name)()
    made.set_params(**{"steps": 60} if "steps" in made.get_params() else {})
    both, labels = np.vstack([X, X]), np.r_[y, 1 - y]
    assert made.fit(both, labels, target, sample_weight=np.repeat([20, 1], 200)).score(target, truth) > 0.85
    assert made.fit(both, labels, target, sample_weight=np.repeat([1, 20], 200)).score(target, truth) < 0.15


def test_datasets_give_what_their_arrays_do():
    X, y, target = (torch.tensor(each) for each in rows_of("images"))
    from_arrays = sg.methods.DANN(steps=10).fit(X, y, target)
    hidden = TensorDataset(target, torch.zeros(90))
    from_datasets = sg.methods.DANN(steps=10).fit(TensorDataset(X, y), X_target=hidden)
    np.testing.assert_array_equal(from_datasets.predict_proba(hidden), from_arrays.predict_proba(target))
    assert from_datasets.score(TensorDataset(target, y)) == from_arrays.score(target, y)


def sentences(seed, topic, longest):
    """The word 1 or 2 gives the class away, among words of a topic."""
    rng, y = np.random.default_rng(seed), np.arange(80) % 2
    ids = [rng.permutation([1 + each, *rng.integers(topic, topic + 10, rng.integers(2, longest))]) for each in y]
    return ids, y


def padded(ids, length):
    mask = np.arange(length) < np.array([[len(each)] for each in ids])
    return {"input_ids": np.array([np.pad(each, (0, length - len(each))) for each in ids]), "attention_mask": mask}


@pytest.mark.parametrize("kind", ["embedding", "transformer"])
def test_a_text_network_is_adapted_on_token_ids_of_any_length(kind):
    torch.manual_seed(0)
    if kind == "embedding":
        network, rate = nn.Embedding(30, 16, padding_idx=0), 0.03
    else:
        transformers = pytest.importorskip("transformers")
        sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
        network, rate = transformers.BertModel(transformers.BertConfig(vocab_size=30, **sizes)), 0.1
    (source, y), (target, truth) = sentences(0, 5, 5), sentences(1, 5, 7)
    hda = sg.methods.HDA(network=network, steps=150, learning_rate=rate)
    hda.fit(padded(source, 5) | {"labels": y}, X_target={"input_ids": target})
    assert hda.score({"input_ids": target}, truth) > 0.9
    np.testing.assert_allclose(hda.predict_proba(padded(target, 12)), hda.predict_proba({"input_ids": target}))
    assert hda.predict({"input_ids": target[0].tolist()}).tolist() == hda.predict({"input_ids": target})[:1].tolist()
    with pytest.raises(sg.InputError, match="token ids cannot"):
        sg.methods.VAT(network=network).fit({"input_ids": source}, y, {"input_ids": target})


def test_a_network_that_embeds_one_column_still_gets_the_others_as_numbers():
    class Mixed(nn.Module):
        def __init__(self):
            super().__init__()
            self.table = nn.Embedding(2, 1)

        def forward(self, x):
            return torch.cat([self.table(x[:, 0].long()), x[:, 1:]], 1)

    X = np.column_stack([np.arange(60) % 2, np.linspace(-0.9, 0.9, 60)])
    fitted = sg.methods.SourceOnly(network=Mixed(), scaling="none", steps=2).fit(X, X[:, 1] > 0)
    np.testing.assert_allclose(fitted.transform(X)[:, 1], X[:, 1], atol=1e-6)


def test_d_h_trains_a_users_module_until_its_loss_stops_falling():
    # The domains are the black and the white squares of a board, so the divergence is 1.
    X = np.random.default_rng(0).uniform(0, 4, size=(1600, 2))
    black = np.floor(X).sum(axis=1) % 2 == 0
    torch.manual_seed(0)
    module = nn.Sequential(nn.Linear(2, 32), nn.Tanh(), nn.Linear(32, 16), nn.Tanh())
    assert sg.measures.d_h(X[black], X[~black], hypotheses=sg.methods.SourceOnly(network=module)) < 0.5
    assert sg.measures.d_h(X[black], X[~black], hypotheses=module) > 0.8
