from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_regressor
from sklearn.metrics import r2_score

import shiftgauge as sg
from tests.command import run
from tests.quantities import features, readings, visits
from tests.tables import FAST

SOURCE = readings(0, 1000)
FIXTURES = Path(__file__).parents[2] / "storage"


def adapt(target, source=SOURCE, **options):
    return sg.adapt((features(source), source.y), features(target), task="regression", **options, **FAST)


def off(model, target, offset=0):
    """How far its predictions are from the labels' true means."""
    return np.abs(model.predict(features(target)) - target.said - offset).mean()


def held(model, target, level=0.9):
    low, high = model.predict_interval(features(target), level=level).T
    return ((low <= target.y) & (target.y <= high)).groupby(target.site).mean().tolist()


def test_without_a_shift_nothing_is_adapted_and_intervals_hold_in_each_kind_of_row():
    model = adapt(target := readings(1, 4000))
    assert not model.summary.adapted and off(model, target) < 0.25
    assert held(model, target) == pytest.approx([0.9, 0.9], abs=0.06)
    assert held(model, target, 0.5) == pytest.approx([0.5, 0.5], abs=0.08)
    assert is_regressor(model) and not hasattr(model, "predict_proba") and not hasattr(model, "classes_")
    assert model.score(features(target), target.y) == r2_score(target.y, model.predict(features(target)))


def test_a_few_labels_or_the_mean_correct_an_offset():
    target = readings(1, 2000, offset=4)
    by_labels = adapt(target, labelled_target=(features(target)[:25], target.y[:25]))
    assert off(by_labels, target, 4) < 1 and np.mean(held(by_labels, target)) > 0.8
    assert adapt(target, target_mean=target.y.mean()).predict(features(target)).mean() == pytest.approx(target.y.mean())


def test_many_labels_teach_a_new_rule():
    target = readings(1, 1500).assign(
        said=lambda f: f.said + 4 * (f.w.abs() > 0.7), y=lambda f: f.y + 4 * (f.w.abs() > 0.7)
    )
    assert off(adapt(target, labelled_target=(features(target)[:700], target.y[:700])), target[700:]) < 0.9


def test_a_column_in_a_new_unit_is_undone_unless_it_is_called_sound():
    target = readings(1).assign(z=lambda frame: 5 * frame.z + 3)
    plain, informed = adapt(target), adapt(target, labelled_target=(features(target)[:25], target.y[:25]))
    assert off(adapt(target, sound="z"), target) > 3 > 0.5 > max(off(plain, target), off(informed, target))
    assert np.mean(held(plain, target)) > 0.8 and "'z'" in plain.summary.reason


def test_a_line_is_followed_beyond_the_sources_range():
    target = readings(1, x=(1, 3), noise=0.2)
    assert off(adapt(target, readings(0, noise=0.2)), target) < 0.4


def test_counts_are_never_negative():
    target = visits(1, busy=0.1)
    model = adapt(target, visits(0))
    assert min(model.predict(features(target)).min(), model.predict_interval(features(target)).min()) >= 0


@pytest.mark.parametrize("method", ["coral", "dann"])
def test_aligning_methods_undo_a_sensors_offset(method):
    target = readings(1).assign(x=lambda frame: frame.x + 1)
    assert off(adapt(target, method=method), target) < 0.8 < off(adapt(target, method="source_only"), target)


def test_importance_weighting_fits_where_the_target_lies():
    from shiftgauge.methods.problem import Problem
    from shiftgauge.methods.regression.importance import importance_weights

    X = np.random.default_rng(0).normal(size=(2, 5000, 1)).astype(np.float32)
    weights = importance_weights(Problem(X[0], X[0, :, 0], 1, (1,), X[1] + 0.5))
    assert weights == pytest.approx(np.exp(0.5 * X[0, :, 0] - 0.125), rel=0.25)  # The ratio of the two densities.
    assert adapt(readings(1), method="importance_weighting").summary.method == "importance_weighting"


@pytest.mark.parametrize("options", [{"method": "hda"}, {"method": sg.methods.CORAL()}, {"fine_tune": True}])
def test_what_is_for_classes_is_refused(options):
    with pytest.raises(sg.InputError, match="for class"):
        adapt(readings(1), **options)


@pytest.mark.parametrize("method", ["auto", "dann"])
def test_a_saved_model_writes_the_same_predictions_and_intervals(here, method):
    target = readings(1, offset=1).assign(z=lambda frame: 2 * frame.z)
    model = adapt(
        target, method=method, labelled_target=(features(target)[:90], target.y[:90]), out="m", report="r.html"
    )
    (rows := features(target)).to_parquet("t.parquet")
    assert run("predict", "m", "t.parquet", "--out", "p.csv", "--level", 0.8).status == 0
    expected = np.column_stack([model.predict(rows), model.predict_interval(rows, level=0.8)])
    assert pd.read_csv("p.csv")[["prediction", "low", "high"]].to_numpy() == pytest.approx(expected)
    assert sg.load("m").predict(rows[7:8]) == pytest.approx(expected[7:8, 0], abs=1e-5)
    assert sg.load("m").summary.to_dict() == model.summary.to_dict()
    assert run("predict", "m", "t.parquet", "--out", "p.csv", "--level", 90).status == 2


def test_a_model_of_format_3_gives_the_answers_that_it_gave():
    """The fixture is never regenerated."""
    model, rows = sg.load(FIXTURES / "model_v3"), pd.read_csv(FIXTURES / "model_v3_answers.csv")
    found = np.column_stack([model.predict(rows), model.predict_interval(rows)])
    assert found == pytest.approx(rows[["prediction", "low", "high"]].to_numpy(), abs=1e-4)


def test_rank_prefers_the_near_source_and_names_the_odd_ones():
    def curved(seed, x):
        return readings(seed, 500, x=x).assign(y=lambda frame: frame.y + 4 * frame.x**2).drop(columns="said")

    near, target = curved(0, (0, 2)), curved(3, (0, 2))
    sources = {"far": curved(1, (-2, 0)), "near": near, "cents": near.assign(y=100 * near.y)}
    sources["shuffled"] = near.assign(y=near.y[::-1].to_numpy())
    found = sg.rank(sources, target.drop(columns="y"), label="y", **FAST)
    assert found.order[:2] == found.pool == ["near", "far"] and "MAE" in str(found) + found.to_html()
    assert {each.name: each.flags for each in found.sources[2:]} == {
        "cents": ("other_unit",),
        "shuffled": ("barely_beats_mean",),
    }
    assert found.sources[0].score.value == pytest.approx(found.sources[0].source_mae.value, rel=0.25)
    assert sg.rank(sources, target.drop(columns="y"), label="y", measure="wasserstein", **FAST).order[0] == "near"


def test_intervals_reach_the_zeros_of_counts():
    target = visits(1, 4000)
    low, high = adapt(target, visits(0)).predict_interval(features(target)).T
    assert 0.87 < np.mean((low <= target.y) & (target.y <= high)) < 0.97


def test_of_two_sources_in_different_units_both_are_flagged():
    source = SOURCE[:200].drop(columns="said")
    found = sg.rank({"a": source, "b": source.assign(y=100 * source.y)}, features(readings(1)), label="y", **FAST)
    assert [each.flags for each in found.sources] == [("other_unit",)] * 2
