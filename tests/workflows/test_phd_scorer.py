import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat
from sklearn import config_context
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, ShuffleSplit

import shiftgauge as sg
from tests import shifts


@pytest.mark.parametrize("routing", [False, True])
def test_the_score_is_near_each_candidates_true_error_and_picks_the_best(routing):
    X, y, target, truth = shifts.drift()
    scorer = sg.phd_scorer((X, y), target, effort="fast", quiet=True)
    for candidate in (
        sg.methods.Linear().fit(X, y),
        sg.methods.Standardise().fit(X, y, target),
        DummyClassifier().fit(X, y),
    ):
        assert scorer(candidate) == pytest.approx(candidate.score(target, truth) - 1, abs=0.1)
    grid, once = {"scaling": ["source", "per_domain"]}, ShuffleSplit(1, random_state=0)
    with config_context(enable_metadata_routing=routing):
        search = GridSearchCV(sg.methods.Linear(), grid, scoring=scorer, cv=once).fit(X, y, X_target=target[1:])
    assert search.best_params_ == {"scaling": "per_domain"}
    with pytest.raises(sg.InputError, match="source's classes"):
        scorer(LogisticRegression().fit(X, y + 10))


def test_for_a_number_the_score_is_near_each_candidates_true_mae():
    rng = np.random.default_rng(0)
    X, target = rng.normal(size=(600, 3)), rng.normal(size=(600, 3))
    y, truth = (rows @ [3, -2, 0] + rng.normal(size=600) for rows in (X, target))
    scorer = sg.phd_scorer((X, y), target, effort="fast", quiet=True)
    for candidate in (Ridge().fit(X, y), Ridge(600).fit(X, y), DummyRegressor().fit(X, y)):
        assert -scorer(candidate) == pytest.approx(np.abs(candidate.predict(target) - truth).mean(), rel=0.1)


def test_it_and_skadas_scorers_serve_one_search_over_a_skada_pipeline():
    skada = pytest.importorskip("skada")
    from skada.metrics import ImportanceWeightedScorer
    from skada.model_selection import SourceTargetShuffleSplit

    X, y, target, _ = shifts.drift()
    both, masked, domain = np.vstack([X, target]), np.r_[y, [-1] * len(target)], np.repeat([1, -2], len(y))
    scoring = {"phd": sg.phd_scorer((X, y), target, effort="fast", quiet=True), "weighted": ImportanceWeightedScorer()}
    pipeline, grid = skada.make_da_pipeline(sg.methods.Linear()), {"linear__scaling": ["source", "per_domain"]}
    once = SourceTargetShuffleSplit(1, random_state=0)
    search = GridSearchCV(pipeline, grid, scoring=scoring, refit="phd", cv=once, error_score="raise")
    assert search.fit(both, masked, sample_domain=domain).best_params_ == {"linear__scaling": "per_domain"}
    assert np.isfinite(search.cv_results_["mean_test_weighted"]).all()


def test_the_papers_example_prints_a_row_and_draws_its_figure(here, monkeypatch, capsys):
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    for name in ("a", "b"):
        savemat(f"{name}_SURF_L10.mat", {"fts": rng.poisson(2 + 9 * np.eye(2, 6)[y]), "labels": y[:, None] + 1})
    monkeypatch.setattr(sys, "argv", ["", "."])
    monkeypatch.setenv("MPLBACKEND", "agg")
    runpy.run_path(str(Path(__file__).parents[2] / "examples/papers/hda_on_surf.py"))
    assert [float(line.split(": ")[1]) > 90 for line in capsys.readouterr().out.splitlines()] == [True] * 4
    assert Path("tsne.png").stat().st_size > 10_000
