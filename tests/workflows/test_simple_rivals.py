"""Targets on which the simple answer is right, so that an explanation or a learner of ours must not overrule it."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier

import shiftgauge as sg
from tests.tables import FAST, accuracy_of_score, scored_rows

SCORED = {"label": "y", "score": "p", **FAST}


def blind(frame):
    return frame.drop(columns="y")


def third_party(seed, shares_the_cue=False):
    """A model that is right about 88 times in 100 in both domains, beside a weak embedding whose topic changes."""
    rng = np.random.default_rng(seed)
    sentiment = rng.normal(size=100)
    sentiment /= np.linalg.norm(sentiment)

    def domain(rows):
        y = rng.integers(2, size=rows)
        topic, subtopics = rng.normal(size=100) * 0.6, rng.normal(size=(6, 100)) * 0.4
        X = rng.normal(size=(rows, 100)) + topic + subtopics[rng.integers(6, size=rows)]
        X += np.outer(2 * y - 1, sentiment) * 0.9
        noise = rng.normal(size=rows)
        logit = 2.4 * (1.2 * (2 * y - 1) + noise)
        if shares_the_cue:  # It knows all that the embedding shows, and more.
            logit = 2 * (0.9 * (X - X.mean(0)) @ sentiment + 0.6 * (0.6 * (2 * y - 1) + noise))
        return pd.DataFrame({"embedding": list(X), "p": expit(logit), "y": y})

    return domain(200), domain(300)


def test_a_strong_third_party_model_is_neither_marked_down_for_a_new_topic_nor_called_inflated():
    pairs = [third_party(seed) for seed in range(3)]
    results = [sg.assess(source, blind(target), **SCORED) for source, target in pairs]
    errors = [each.target_accuracy.value - accuracy_of_score(t) for each, (_, t) in zip(results, pairs, strict=True)]
    assert abs(np.mean(errors)) < 0.05
    assert not any("inflated" in warning for each in results for warning in each.warnings)


def test_such_a_model_is_still_overruled_if_its_outputs_are_on_the_wrong_rows():
    source, target = scored_rows(2000, 0), scored_rows(2000, 1, shift=0.5)
    source["p"], target["p"] = (expit(4 * (2 * each.y - 1) + 3 * each.d) for each in (source, target))
    target["p"] = np.random.default_rng(0).permutation(target.p)
    result = sg.assess(source, blind(target), **SCORED)
    assert result.chance_harmful > 0.6 and result.accuracy_drop.value > 0.2


def test_adapt_does_not_overrule_it_with_weaker_learners():
    gains = []
    for source, target in (third_party(seed, shares_the_cue=True) for seed in range(4)):
        model = sg.adapt(source, blind(target), label="y", score="p", quiet=True)
        gains.append(np.mean(model.predict(blind(target)) == target.y) - accuracy_of_score(target))
    assert np.mean(gains) > -0.005


def test_a_model_that_was_trained_on_the_source_is_called_inflated_and_overruled():
    source, target = (scored_rows(2000, seed, shift=seed / 2, slope=1).drop(columns="p") for seed in (0, 1))
    model = RandomForestClassifier(30, min_samples_leaf=2, random_state=0).fit(blind(source), source.y)
    result = sg.assess(source, blind(target), label="y", model=model, **FAST)
    assert any("inflated" in warning for warning in result.warnings)
    assert result.target_accuracy.value == pytest.approx(np.mean(result.predictions == target.y), abs=0.08)


def test_a_class_that_the_model_knows_and_the_source_lacks_is_not_counted_wrong():
    rng = np.random.default_rng(0)
    centres, style = rng.normal(size=(5, 80)) * 0.8, rng.normal(size=80) * 0.5

    def rows(classes, count, shift):
        y = np.arange(count) % classes
        return centres[y] + shift + rng.normal(size=(count, 80)), np.array(list("abcde"))[y]

    source, (X, truth), taught = rows(4, 160, 0), rows(5, 200, style), rows(5, 35, style)
    model = sg.adapt(source, X, labelled_target=taught, quiet=True)
    accuracy, result = np.mean(model.predict(X) == truth), sg.assess(source, X, model=model, quiet=True)
    assert accuracy > 0.95 and result.verdict != "harmful"
    assert result.target_accuracy.high >= accuracy - 0.02 and result.target_accuracy.value > accuracy - 0.1


def test_a_category_that_the_target_lacks_is_not_read_as_set_in_every_row():
    def made(seed, share, offset):
        rng = np.random.default_rng(seed)
        frame, rare = pd.DataFrame(rng.normal(size=(3000, 6)), columns=list("abcdef")), np.arange(3000) < share * 3000
        p = expit(np.where(rare, -6, 6) * (frame.a.abs() - 0.7))
        frame["y"], frame["p"] = np.where(rng.random(3000) < p, "yes", "no"), p
        frame[list("cdef")] += offset
        return frame.assign(kind=np.where(rare, "rare", rng.choice(["u", "v", "w"], 3000)))

    few, none = (sg.assess(made(0, 0.05, 0), blind(made(1, share, 1)), **SCORED) for share in (0.004, 0))
    assert none.target_accuracy.value == pytest.approx(few.target_accuracy.value, abs=0.03)


def test_a_lone_smooth_column_that_moves_is_unclear_with_the_figure_under_each_explanation():
    source, target = scored_rows(2000, 0), scored_rows(2000, 1, shift=3)
    result = sg.assess(source, blind(target), **SCORED)
    under = {each.name: each.metric.value for each in result.scenarios}
    as_an_offset = np.mean((target.p > 0.5) == scored_rows(2000, 1).y)
    assert result.verdict == "unclear" and 0.1 < result.chance_harmful < 0.9
    assert under["covariate shift"] == pytest.approx(accuracy_of_score(target), abs=0.05)
    assert under["broken columns"] == pytest.approx(as_an_offset, abs=0.15)
    assert all(each in result.reason for each in ("'a' is too high by 3", "% if 'a' is broken", "% if it is sound"))


def test_adapt_does_not_undo_such_a_move():
    source, target = scored_rows(2000, 0).drop(columns="p"), scored_rows(2000, 1, shift=2)
    model = sg.adapt(source, target.drop(columns=["y", "p"]), label="y", **FAST)
    assert np.mean(model.predict(target) == target.y) > accuracy_of_score(target) - 0.05


def test_a_steady_model_of_a_rare_class_with_weak_signal_stays_near_its_accuracy():
    def patients(seed, shift):
        frame = scored_rows(4000, seed, shift)
        p = expit(-3.5 + 0.3 * frame.a)
        return frame.assign(p=p, y=(np.random.default_rng(seed + 9).random(4000) < p).astype(int))

    result = sg.assess(patients(0, 0), blind(target := patients(1, 0.6)), **SCORED)
    assert result.target_accuracy.value == pytest.approx(accuracy_of_score(target), abs=0.025)
    assert result.target_accuracy.low > 0.85


def test_a_table_whose_columns_all_move_is_adapted_without_saving_any_row(tmp_path):
    rng = np.random.default_rng(0)
    y = np.arange(1200) % 3
    X = rng.choice([-0.25, 0.25], size=(3, 60))[y] + rng.normal(size=(1200, 60))
    model = sg.adapt((X[:600], y[:600]), X[600:] + rng.normal(size=60), out=tmp_path / "model", **FAST)
    assert any(each.name == "self_training" and each.weight > 0 for each in model.summary.candidates)
    assert all(b"landmarks" not in path.read_bytes() for path in (tmp_path / "model").rglob("*") if path.is_file())
