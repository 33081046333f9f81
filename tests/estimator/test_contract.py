"""What the belief promises, whatever the task."""

from dataclasses import replace

import numpy as np
import pytest

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.estimate import estimate
from shiftgauge.belief.gains import estimate_change
from shiftgauge.belief.inference import infer
from shiftgauge.belief.reference import fit_reference
from shiftgauge.belief.source import measure_source
from shiftgauge.data.intake import read_study
from shiftgauge.methods.effort import Settings
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.workflows.assessment.measuring import choose_metrics
from shiftgauge.workflows.assessment.outputs import outputs_of
from tests.estimator.problems import TASKS, problem


class Steps:
    """One problem, taken through the steps of ``assess`` as far as the prior."""

    def __init__(self, task):
        self.problem = own = problem(task, "covariate")
        columns = {name: value for name, value in own.options.items() if name not in ("effort", "quiet")}
        study = read_study(own.source, own.unlabelled, **columns)
        reference = fit_reference(study.schema, study.sources, Settings("fast", 0, "cpu"))
        comparison = Comparison.of(reference, study.target)
        positive = reference.task.positive_class(None, None, study.schema, reference.whole, None)
        outputs = outputs_of(comparison, None, study.prediction_column, study.score_columns, positive, None)
        scorer = choose_metrics(reference, outputs, None, positive, None).scorer
        measured = outputs.measured_rows, outputs.measured
        self.model = measure_source(reference, scorer, outputs.on_source, measured, one_model=True)
        self.prior = infer(comparison, self.model.stacker, outputs.for_belief)
        self.y = own.target.y.to_numpy()

    def given(self, count):
        return self.prior.update(self.prior.evidence.with_labels(np.arange(count), self.y[:count]))

    def estimated(self, belief):
        rng = np.random.default_rng(0)
        return estimate(self.model.scorer, belief.sample(rng), self.model.scores, rng)


@pytest.fixture(scope="module", params=TASKS)
def steps(request):
    return Steps(request.param)


@pytest.mark.parametrize("labels", [0, 40])
def test_the_weights_are_a_distribution(steps, labels):
    weights = steps.given(labels).explanation_weights
    assert sum(weights.values()) == pytest.approx(1) and min(weights.values()) >= 0
    assert "covariate shift" in weights


def test_no_evidence_changes_nothing(steps):
    first, second = (steps.estimated(each)[steps.problem.metric] for each in (steps.prior, steps.given(0)))
    assert first.estimate == second.estimate


def test_new_evidence_takes_the_place_of_the_old(steps):
    once = steps.given(40)
    assert steps.given(200).update(once.evidence).explanation_weights == pytest.approx(once.explanation_weights)


def test_every_draw_keeps_the_known_labels_and_varies_the_others(steps):
    draws = steps.given(40).sample(np.random.default_rng(0))
    known = draws.positions < 40
    assert (draws.labels[:, known] == steps.y[draws.positions[known]]).all()
    assert np.mean(np.ptp(draws.labels[:, ~known], axis=0) > 0) > 0.9


def test_labels_narrow_the_interval_until_it_is_the_truth(steps):
    found = [steps.estimated(steps.given(count))[steps.problem.metric].estimate.target for count in (0, 200, 600, 800)]
    widths = [each.high - each.low for each in found]
    assert widths == sorted(widths, reverse=True) and widths[-1] == 0
    assert (found[-1].value, found[-1].kind) == (pytest.approx(steps.problem.truth), "exact")


@pytest.mark.parametrize("labels", [0, 3, 40])
def test_every_metric_lies_in_its_interval_and_that_within_its_limits(steps, labels):
    for each in steps.estimated(steps.given(labels)).values():
        target, (least, most) = each.estimate.target, each.metric.limits
        assert least <= target.low <= target.value <= target.high <= most


def test_a_known_mean_is_that_of_the_draws(steps):
    mean = steps.y.mean() + 0.05
    means = [1 - mean, mean] if steps.problem.task == "classification" else [mean]
    belief = steps.prior.update(replace(steps.prior.evidence, means=np.array([means, means])))
    assert belief.sample(np.random.default_rng(0)).labels.mean() == pytest.approx(mean, abs=0.02)


def test_a_gain_is_nothing_for_the_same_predictions_and_a_loss_for_shuffled_ones(steps):
    draws, scorer = steps.prior.sample(np.random.default_rng(0)), steps.model.scorer.only(steps.problem.metric)
    own = draws.predictions
    same, shuffled = (
        estimate_change(scorer, draws.labels, own, each).gain for each in (own, Predictions(own.values[::-1]))
    )
    assert (same.low, same.high) == (0, 0) and shuffled.high < 0
