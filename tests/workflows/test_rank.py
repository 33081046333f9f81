import numpy as np
import pytest

import shiftgauge as sg
from tests import shifts

FAST = {"effort": "fast", "quiet": True}


@pytest.fixture(scope="module")
def ranking():
    """Two good sources, one that has drifted, and three traps."""
    rng = np.random.default_rng(0)
    names = ["random labels", "two classes", "swapped", "drifted", "good", "also good"]
    sources = {name: shifts.blobs(rng, 300, (0.2,) * 5, width=8, gap=1.8) for name in names}
    X, y = sources["random labels"]
    sources["random labels"] = X, np.where(rng.random(300) < 0.9, rng.integers(0, 5, 300), y)
    X, y = sources["two classes"]
    sources["two classes"] = X[y < 2], y[y < 2]
    X, y = sources["swapped"]
    sources["swapped"] = X, np.array([1, 0, 2, 3, 4])[y]
    X, y = sources["drifted"]
    sources["drifted"] = X + np.resize([4, -4, 3], 8), y
    return sg.rank(sources, shifts.blobs(rng, 400, (0.2,) * 5, width=8, gap=1.8)[0], **FAST)


def test_good_sources_come_first_and_tie_and_only_the_traps_are_left_out_of_the_pool(ranking):
    assert set(ranking.order[:2]) == {"good", "also good"}
    assert ranking.pool == ranking.order[:3]
    assert ranking.order[2] == "drifted"
    assert [source.near_tie for source in ranking.sources] == [True, True, False, False, False, False]


def test_traps_are_flagged(ranking):
    flags = {source.name: set(source.flags) - {"collapsed"} for source in ranking.sources}
    assert flags["random labels"] == {"barely_beats_majority"}
    assert flags["two classes"] == {"missing_classes"}
    assert flags["swapped"] == {"swapped_classes"}
    assert flags["good"] == flags["drifted"] == set()


def test_its_views_name_the_best(ranking):
    assert ranking.to_dict()["order"] == ranking.order
    assert f"Best source for target: {ranking.order[0]}" in str(ranking)
    assert "near tie" in ranking.to_html()


@pytest.mark.parametrize("measure", ["phd", "d_h", "s_disc", "wasserstein", "discrepancy", "l1"])
def test_each_measure_prefers_the_near_source(measure):
    X, y, target, _ = shifts.same(width=3)
    far = X + 2.5 * (X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)) / 2
    result = sg.rank({"far": (far[:250], y[:250]), "near": (X[250:], y[250:])}, target, measure=measure, **FAST)
    assert result.order == ["near", "far"]
    assert all(source.score.low <= source.score.value <= source.score.high for source in result.sources)


def test_a_source_of_one_class_goes_last():
    X, y, target, _ = shifts.same(120)
    result = sg.rank({"one": (X[:60][y[:60] == 0], y[:60][y[:60] == 0]), "both": (X[60:], y[60:])}, target, **FAST)
    assert (result.order, result.pool) == (["both", "one"], ["both"])


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("count", [1, 3])
def test_sources_like_the_target_score_their_noise(task, count):
    """One label in five is flipped, or has normal noise whose mean size is a fifth."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 3))
    y = (X[:, 0] > 0) ^ (rng.random(4000) < 0.2)
    y = y if task == "classification" else X[:, 0] + 0.2 * np.sqrt(np.pi / 2) * rng.normal(size=4000)
    sources = {f"part {k}": (X[k:3000:3], y[k:3000:3]) for k in range(count)}
    found = sg.rank(sources, X[3000:], task=task, **FAST)
    assert [each.score.value for each in found.sources] == pytest.approx([0.21] * count, abs=0.04)
    assert found.pool == found.order and all(each.near_tie for each in found.sources)


def test_models_that_make_no_error_score_about_none():
    X = np.random.default_rng(0).normal(size=(900, 2)) + 20 * (y := np.arange(900) % 2)[:, None]
    found = sg.rank({"a": (X[:300], y[:300]), "b": (X[300:600], y[300:600])}, X[600:], **FAST)
    assert all(0 <= each.score.low <= each.score.value <= each.score.high < 0.05 for each in found.sources)


def test_a_source_whose_numbers_are_offset_is_outvoted():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    y = X[:, 0] + 0.2 * np.sqrt(np.pi / 2) * rng.normal(size=2000)
    sources = {f"plus {offset}": (X[k:1500:3], y[k:1500:3] + offset) for k, offset in enumerate([3, 0, 0.0])}
    scores = {each.name: each.score.value for each in sg.rank(sources, X[1500:], **FAST).sources}
    assert scores == pytest.approx({"plus 0": 0.2, "plus 0.0": 0.2, "plus 3": 3}, rel=0.25)


def _rare_class(rng, rows, move=0.0):
    X = rng.normal(size=(rows, 6)) + move * (np.arange(6) > 3)
    return X, X[:, 0] + X[:, 1] + rng.logistic(size=rows) > 1.5


@pytest.mark.parametrize("seed", range(4))
def test_a_tiny_source_like_the_target_does_not_outweigh_large_ones(seed):
    rng = np.random.default_rng(seed)
    sources = {"tiny": _rare_class(rng, 25), "up": _rare_class(rng, 1000, 1), "down": _rare_class(rng, 1000, -1)}
    X, y = _rare_class(rng, 1000)
    found = sg.rank(sources, X, **FAST)
    assert found.order[-1] == "tiny"
    assert found.sources[0].score.value == pytest.approx(np.mean((X[:, 0] + X[:, 1] > 1.5) != y), abs=0.05)


def test_a_swap_is_seen_where_models_recall_under_half_of_the_rarer_class():
    rng = np.random.default_rng(0)
    sources = {name: _rare_class(rng, 1500) for name in ("a", "b", "swapped")}
    sources["swapped"] = sources["swapped"][0], ~sources["swapped"][1]
    found = sg.rank(sources, _rare_class(rng, 500)[0], **FAST)
    assert [each.name for each in found.sources if "swapped_classes" in each.flags] == ["swapped"]


def test_the_metric_decides_which_source_is_best():
    """One source has the target's rare class in its true share, and the other in half of its rows."""
    rng = np.random.default_rng(0)

    def rows(count, share):
        y = rng.random(count) < share
        return rng.normal(size=(count, 2)) + 1.1 * y[:, None], y

    sources, (X, y) = {"rare": rows(1500, 0.1), "even": rows(1500, 0.5)}, rows(1500, 0.1)
    assert sg.rank(sources, X, **FAST).order == ["rare", "even"]
    found = sg.rank(sources, X, metric="recall", **FAST)
    assert (found.order, found.metric) == (["even", "rare"], "recall") and "Recall, estimated gap to 1" in str(found)
    assert found.sources[0].score.value == pytest.approx(np.mean(X[y].sum(axis=1) < 1.1), abs=0.08)
    with pytest.raises(sg.InputError, match="takes no metric"):
        sg.rank(sources, X, metric="f1", measure="d_h", **FAST)
