import numpy as np
import pytest
from torch import nn

import shiftgauge as sg
from shiftgauge.methods.registry import METHODS
from tests import shifts

FAST = {"effort": "fast", "quiet": True}
THREE = {"shares": (0.4, 0.3, 0.3)}


def gain(X, y, target, truth, **options):
    model, baseline = (
        sg.adapt((X, y), target, **options, **FAST),
        sg.adapt((X, y), target, method="source_only", **FAST),
    )
    return np.mean(model.predict(target) == truth) - np.mean(baseline.predict(target) == truth), model.summary


@pytest.mark.parametrize(
    "data",
    [shifts.drift(**THREE), shifts.drift(width=80, gap=0.4, **THREE), shifts.new_shares(1000)],
    ids=["table", "wide", "shares"],
)
def test_auto_gains_where_there_is_something_to_gain(data):
    gained, summary = gain(*data)
    assert summary.adapted
    assert gained > 0.1
    assert sum(candidate.weight for candidate in summary.candidates) == pytest.approx(1)
    assert {"trees", "linear"} < {candidate.name for candidate in summary.candidates}


@pytest.mark.parametrize("data", [shifts.same(), shifts.moved_noise()], ids=["same", "noise"])
def test_auto_keeps_the_unadapted_model_and_says_so(data):
    gained, summary = gain(*data)
    assert (gained, summary.adapted, summary.method) == (0, False, "source_only")
    assert "Adapting does not help" in summary.reason


@pytest.mark.parametrize("cut", [False, True])
def test_a_population_that_moved_or_was_cut_under_one_rule_is_not_aligned(cut):
    rows = np.random.default_rng(0).normal(size=(1200, 5))
    rows[600:, 0] += 1.5
    rows = rows[np.argsort(rows[:, 0])] if cut else rows
    y = rows[:, 0] + rows[:, 1] > 0.5
    assert gain(rows[:600], y[:600], rows[600:], y[600:])[0] > -0.01


@pytest.mark.parametrize("method", [*METHODS, "auto"])
@pytest.mark.usefixtures("brief")
def test_each_method_saves_loads_and_answers_a_row_alike_alone(method, tmp_path):
    source, target, _ = shifts.frames(*shifts.drift(60, **THREE))
    model = sg.adapt(source, target, label="y", method=method, out=tmp_path / "model", **FAST)
    loaded, answers = sg.load(tmp_path / "model"), model.predict_proba(target)
    np.testing.assert_allclose(loaded.predict_proba(target), answers, atol=1e-6)
    np.testing.assert_allclose(loaded.predict_proba(target.iloc[7]), answers[7:8], atol=1e-5)
    assert loaded.classes_.tolist() == ["maybe", "no", "yes"]
    assert loaded.summary.to_dict() == model.summary.to_dict()


def test_labelled_target_rows_undo_a_flipped_rule():
    X, y, target, truth = shifts.same()
    gained, summary = gain(X, y, target[60:], 1 - truth[60:], labelled_target=(target[:60], 1 - truth[:60]))
    assert (gained > 0.7, summary.labelled_target_rows) == (True, 60)


def test_a_filled_sheet_gives_labels_and_a_saved_model_can_be_assessed(tmp_path):
    source, target, truth = shifts.frames(*shifts.drift(**THREE))
    sheet = sg.assess(source[:200], target, label="y", **FAST).rows_to_label(30)
    sheet["true_label"] = truth[sheet.index]
    with pytest.raises(sg.InputError, match="Pass it as --labels"):
        sg.adapt(source[:200], target, label="y", labelled_target=sheet, **FAST)
    model = sg.adapt(source[:200], target, label="y", labels=sheet, out=tmp_path / "model", **FAST)
    assert model.summary.labelled_target_rows == 30
    result = sg.assess(source[200:], target, label="y", model=tmp_path / "model", **FAST)
    np.testing.assert_array_equal(result.predictions, model.predict(target))
    assert result.target_accuracy.low < np.mean(result.predictions == truth) < result.target_accuracy.high


def test_several_sources_with_hda_and_its_report():
    X, y, target, truth = shifts.drift(**THREE)
    sources = {"a": (X[:300], y[:300]), "b": (X[300:], y[300:])}
    model = sg.adapt(sources, target, method=sg.methods.HDA(heuristics=5), quiet=True, effort="fast")
    assert np.mean(model.predict(target) == truth) > 0.8
    assert model.summary.history["HDA"]["cosine"][0] < -0.99
    assert "<svg" in model.summary.to_html() or "<img" in model.summary.to_html()


@pytest.mark.usefixtures("brief")
def test_a_users_module_is_passed_again_on_loading(tmp_path):
    X, y, target, _ = shifts.drift(60)
    model = sg.adapt((X, y), target, method="dann", network=nn.Linear(6, 9), out=tmp_path / "model", **FAST)
    with pytest.raises(sg.InputError, match="network=module"):
        sg.load(tmp_path / "model")
    with pytest.raises(sg.InputError, match="do not fit"):
        sg.load(tmp_path / "model", network=nn.Linear(6, 4))
    np.testing.assert_allclose(
        sg.load(tmp_path / "model", network=nn.Linear(6, 9)).predict_proba(target), model.predict_proba(target)
    )


@pytest.mark.usefixtures("brief")
def test_a_model_trained_on_any_device_loads_on_the_cpu(device, tmp_path):
    X, y, target, _ = shifts.drift(60)
    model = sg.adapt((X, y), target, method="hda", device=device, out=tmp_path / "model", **FAST)
    loaded = sg.load(tmp_path / "model", device="cpu")
    np.testing.assert_allclose(loaded.predict_proba(target), model.predict_proba(target), atol=1e-4)
