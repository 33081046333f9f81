"""A new explanation or metric is one definition and one registration, and then every command has it."""

import numpy as np
import pytest
from sklearn import metrics

import shiftgauge as sg
from shiftgauge.belief.explanations import registry
from shiftgauge.methods.transform import ColumnTransform
from shiftgauge.metrics.classification import METRICS
from shiftgauge.metrics.counts import ratio
from shiftgauge.metrics.metric import Metric
from shiftgauge.metrics.regression import ERROR_METRICS
from shiftgauge.tasks.explanation import LOG_ODDS, Explanation
from tests.estimator.problems import TASKS, Problem, problem


def explain(comparison):
    """The first column has changed its sign. Its values are symmetric, so no other explanation can tell."""
    transform = ColumnTransform.identity(comparison.reference.schema.width)
    transform.gain[0] = -1
    return Explanation("new sign", "a has a new sign", {LOG_ODDS: 12.0}, comparison.reference.ensemble, transform)


def with_new_sign(task):
    own = problem(task, "covariate")
    target = own.target.assign(a=-own.target.a)
    output = 2 * target.a + 1.2 * target.b
    return Problem(
        task, own.source, target.assign(output=output if task == "regression" else 1 / (1 + np.exp(-output)))
    )


@pytest.mark.parametrize("task", TASKS)
def test_an_explanation(task, monkeypatch, tmp_path):
    own = with_new_sign(task)
    blind = sg.assess(own.source, own.unlabelled, **own.options).metrics[own.metric].target
    monkeypatch.setattr(registry, "EXPLANATIONS", [*registry.EXPLANATIONS, explain])

    assessed = sg.assess(own.source, own.unlabelled, **own.options)
    (window,) = sg.monitor(own.source, own.unlabelled, every=len(own.target), **own.options).windows
    for found in (assessed, window):
        assert own.gap(found.metrics[own.metric].target.value, own.truth) < own.gap(blind.value, own.truth) / 3

    source, target = own.source.drop(columns="output"), own.unlabelled.drop(columns="output")
    options = {"label": "y", "task": task, "effort": "fast", "quiet": True}
    sg.adapt(source, target, labels=own.labels(10), out=tmp_path / "model", **options)
    saved = sg.load(tmp_path / "model")
    assert "new sign" in max(saved.summary.candidates, key=lambda each: each.weight).name
    assert own.gap(own.realised(saved.predict(target)), problem(task, "covariate").truth) < 8


def jaccard(counts):
    return counts.over_classes(
        ratio(counts.hits, counts.support + counts.predicted - counts.hits), counts.averaged.seen
    )


NEW = {
    "classification": (METRICS, Metric("jaccard", "Jaccard", jaccard), metrics.jaccard_score),
    "regression": (
        ERROR_METRICS,
        Metric("mse", "MSE", lambda r: r.squared, is_loss=True, in_points=False, limits=(0.0, np.inf)),
        metrics.mean_squared_error,
    ),
}


@pytest.mark.parametrize("task", TASKS)
def test_a_metric(task, monkeypatch):
    own, (table, metric, peer) = problem(task, "frozen"), NEW[task]
    monkeypatch.setitem(table, metric.name, metric)
    options = own.options | {"metric": metric.name, "labels": own.labels(100)}

    assessed = sg.assess(own.source, own.unlabelled, **options)
    truth = peer(own.target.y, assessed.predictions)
    (window,) = sg.monitor(own.source, own.unlabelled, every=len(own.target), **options).windows
    for found in (assessed, window):
        assert found.metrics[metric.name].target.value == pytest.approx(truth, rel=0.1)
        assert found.verdict == "harmful"
    assert metric.title in str(assessed)

    own = problem(task, "offset")
    model = sg.adapt(own.source, own.unlabelled, **options | {"labels": own.labels(100)})
    before = own.target.output > 0.5 if task == "classification" else own.target.output
    gain = metric.worse(*(peer(own.target.y, each) for each in (before, model.predict(own.unlabelled))))
    assert model.summary.metric == metric.name and model.summary.gain.value == pytest.approx(gain, rel=0.25)
