"""A score means what the labelled source shows, in every command."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

import shiftgauge as sg
from tests.defaults.rows import FAST, SCORED, carry_on, labels, log, rows
from tests.storage.exported import opened, served

pytestmark = pytest.mark.usefixtures("here")


def fraud(seed, n=600):
    """The score is that of the class which sorts first."""
    frame = rows(n, seed, -0.6)
    return frame.assign(y=frame.y.map({"yes": "fraud", "no": "ok"}))


def confident(seed, scale=1):
    frame = rows(600, seed)
    return frame.assign(said=np.where(frame.p > 0.5, "yes", "no"), sure=scale * np.maximum(frame.p, 1 - frame.p))


def true_probability(frame):
    return 1 / (1 + np.exp(-2 * (frame["a"] + 0.7 * frame["b"])))


@pytest.mark.parametrize("threshold", [None, 0.2])
@pytest.mark.parametrize("given", [{"score": "p"}, {"model": true_probability, "drop": "p"}], ids=["column", "model"])
def test_a_lone_score_is_cut_as_its_own_classs(given, threshold):
    source, target = fraud(0), fraud(1)
    result = sg.assess(source, log(target), id="id", threshold=threshold, **given, **FAST)
    assert result.positive == "fraud"
    assert list(result.predictions) == list(np.where(target.p > (threshold or 0.5), "fraud", "ok"))
    assert result.metrics["roc_auc"].source.value == pytest.approx(
        metrics.roc_auc_score(source.y == "fraud", source.p), abs=1e-3
    )


def test_a_score_that_is_no_probability_is_read_by_its_order():
    source, target = (each.assign(p=600 + 100 * each.p) for each in (fraud(0), fraud(1)))
    result = sg.assess(source, log(target), **SCORED)
    assert result.positive == "fraud" and result.metrics["roc_auc"].source.value > 0.8


def test_a_weak_score_of_a_rare_class_is_known_by_its_size():
    source, rng = fraud(0), np.random.default_rng(0)
    source = source.assign(y=np.where(rng.random(600) < 0.03, "fraud", "ok"), p=rng.random(600) / 20)
    assert sg.assess(source, log(source), **SCORED).source_accuracy.value == pytest.approx(np.mean(source.y == "ok"))


def test_adapt_and_a_state_keep_the_reading():
    source, target = fraud(0), fraud(1)
    sg.adapt(source, log(target), out="model", **SCORED)
    assert np.mean(sg.load("model").predict(log(target)) == target.y) > 0.75
    sg.monitor(source, None, every=600, state="watch", **SCORED)
    window = carry_on(log(target), labels=labels(target)).windows[0]
    assert window.realised["recall"] == pytest.approx(np.mean(target.p[target.y == "fraud"] > 0.5))


@pytest.mark.parametrize("scale", [1, 100])
def test_a_confidence_gives_the_ranking_of_the_score_behind_it(scale):
    source, target = confident(0, scale), confident(1, scale)
    options = {"prediction": "said", "score": "sure", "drop": "p", "id": "id", **FAST}
    expected = metrics.roc_auc_score(target.y, target.p)
    result = sg.assess(source, log(target), labels=labels(target), **options)
    assert result.metrics["roc_auc"].target.value == pytest.approx(expected, abs=1e-4)
    sg.monitor(source, None, every=600, state="watch", **options)
    assert carry_on(log(target), labels=labels(target)).windows[0].realised["roc_auc"] == pytest.approx(expected, 1e-4)


def test_a_saved_and_an_exported_model_read_a_confidence_alike():
    target = log(confident(1)).eval("a = a + 1")
    model = sg.adapt(confident(0), target, prediction="said", score="sure", drop="p", id="id", out="model", **FAST)
    model.export("model.onnx")
    chances = served(opened(Path("model.onnx")), target)[1]
    assert np.allclose(chances, sg.load("model").predict_proba(target), atol=1e-4)
    assert metrics.roc_auc_score(confident(1).y, chances[:, 1]) > 0.8


def test_a_confidence_among_many_classes_invents_no_scores():
    def made(seed):
        frame = rows(600, seed)
        chances = np.exp(2 * frame[list("abc")].to_numpy())
        chances /= chances.sum(axis=1, keepdims=True)
        y = (np.random.default_rng(seed).random((600, 1)) > chances.cumsum(axis=1)).sum(axis=1)
        return frame.assign(y=y, said=chances.argmax(axis=1), p=chances.max(axis=1))

    result = sg.assess(made(0), log(made(1)), prediction="said", **SCORED)
    assert result.target_accuracy.value == pytest.approx(np.mean(made(1).y == made(1).said), abs=0.05)
    assert not {"roc_auc", "log_loss"} & result.metrics.keys()
    history = sg.monitor(made(0), log(made(1)), prediction="said", labels=labels(made(1)), every=600, **SCORED)
    assert history.windows[0].realised["accuracy"] == pytest.approx(np.mean(made(1).y == made(1).said))


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float16", "float64"])
@pytest.mark.parametrize("threshold", [0.3, 0.7, 0.5 - 1e-9])
def test_a_threshold_cuts_as_pandas_does(dtype, threshold):
    source, target = (each.assign(p=each.p.round(1).astype(dtype)) for each in (rows(200, 0), rows(200, 1)))
    flagged = np.where(target.p > threshold, "yes", "no")
    assert list(sg.assess(source, log(target), threshold=threshold, **SCORED).predictions) == list(flagged)
    history = sg.monitor(source, log(target), threshold=threshold, labels=labels(target), every=200, **SCORED)
    assert history.windows[0].realised["accuracy"] == pytest.approx(np.mean(flagged == target.y))


def test_a_metric_whose_direction_cannot_be_told_is_refused_until_it_is_stated():
    def calibration_gap(y, prob):
        return float(abs(np.mean(y == "yes") - np.mean(prob)))

    target = rows(1000, 1)
    target["y"] = np.where(target.p > 0.15, "yes", "no")
    assess = partial(sg.assess, rows(1000, 0), log(target), labels=labels(target), metric=calibration_gap, **SCORED)
    with pytest.raises(sg.InputError, match="calibration_gap.greater_is_better = True, or False"):
        assess()
    calibration_gap.greater_is_better = False
    assert assess().verdict == "harmful"


def test_so_is_one_of_numbers():
    def total_gap(y, predicted):
        return float(abs(y.sum() - predicted.sum()) / len(y))

    source = rows(300, 0).assign(y=lambda frame: frame.p + frame.c / 10)
    with pytest.raises(sg.InputError, match="greater_is_better"):
        sg.assess(source, log(source), prediction="p", metric=total_gap, **FAST)


@pytest.mark.parametrize("cut", [0.1, 0.3, 0.7, 0.9])
def test_a_confidence_is_known_wherever_the_model_cuts_its_score(cut):
    source = rows(300, 0, slope=1)
    logged = source.assign(said=np.where(source.p > cut, "yes", "no"), p=source.p.where(source.p > cut, 1 - source.p))
    result = sg.assess(logged, log(logged), prediction="said", **SCORED)
    assert result.metrics["log_loss"].source.value == pytest.approx(metrics.log_loss(source.y, source.p))


def test_a_confidence_that_is_a_margin_is_refused():
    source = confident(0).eval("sure = 2 * sure - 1")
    with pytest.raises(sg.InputError, match="not the probability of the predicted class"):
        sg.assess(source, log(source), prediction="said", score="sure", **FAST)


def test_a_functions_float32_score_is_cut_in_its_own_type():
    def mine(frame):
        return true_probability(frame).round(1).astype("float32")

    result = sg.assess(rows(200, 0), log(rows(200, 1)), model=mine, threshold=0.3, **FAST)
    assert list(result.predictions == "yes") == list(mine(rows(200, 1)) > 0.3)


def test_answers_in_another_coding_are_refused():
    source = rows(600, 0).assign(y=lambda frame: 1 * (frame.y == "yes"), said=lambda frame: np.sign(frame.p - 0.50001))
    for given in ({"prediction": "said"}, {"model": lambda frame: frame["said"].astype(int)}):
        with pytest.raises(sg.InputError, match="if it predicted '0.* for -1|if it predicted '-1.* for 0"):
            sg.assess(source, log(source), **given, **FAST)
