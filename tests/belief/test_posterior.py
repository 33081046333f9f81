from functools import partial

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logsumexp

from shiftgauge.belief.components import given_means
from shiftgauge.belief.estimate import MetricPosterior, with_drop
from shiftgauge.belief.sample_size import CHANCE, labels_needed
from shiftgauge.core.estimate import Estimate
from shiftgauge.metrics.classification import METRICS
from shiftgauge.stats.laplace import Gaussian, laplace, truncated_normal
from shiftgauge.stats.nystroem import COMPONENTS
from shiftgauge.tasks.classification.design import Layout, LogitDesign

RNG = np.random.default_rng(0)
ODDS = RNG.normal(0, 2, 900)
Y = (RNG.random(900) < expit(0.7 * ODDS - 0.8)).astype(int)


def design(logs, prevalence=None):
    basis = np.random.default_rng(1).normal(size=(COMPONENTS, len(logs))).astype(np.float32) / COMPONENTS**0.5
    layout = Layout.of(
        np.arange(logs.shape[1])[::-1], np.ones(logs.shape[1]) / logs.shape[1] if prevalence is None else prevalence
    )
    return LogitDesign.of(layout, logs, logs.argmax(axis=1), lambda: basis, logs[::-1])


def posterior(labels, means=None):
    """The slope's and the shift's means and deviations, and the log evidence."""
    every = design(np.column_stack([0 * ODDS, ODDS]))
    kinds = every.layout.kinds
    deviations = np.select([kinds == "slope", kinds == "shift"], [0.4, 0.8], 1e-4)
    prior, both = Gaussian.independent(0 * deviations, deviations), np.isin(kinds, ["slope", "shift"])
    if means is None:
        likelihood = partial(every.take(np.arange(labels)).log_likelihood, y=Y[:labels], weights=np.ones(labels))
        found, log_evidence = laplace(likelihood, prior)
    else:
        found, log_evidence = given_means(prior, every.take(np.arange(400, 900)), means, np.full(500, 1 / 500), 500)
    return found.mean[both], np.linalg.norm(found.root, axis=1)[both], log_evidence


def brute_force(slopes, shifts, logs):
    weights = np.exp(logs - logsumexp(logs))
    means = np.array([np.sum(weights * each) for each in (slopes, shifts)])
    return means, np.sqrt([np.sum(weights * each**2) for each in (slopes, shifts)] - means**2), logsumexp(logs)


@pytest.mark.parametrize("labels", [10, 60, 400])
def test_labels_give_the_posterior_that_a_grid_gives(labels):
    slopes, shifts = np.meshgrid(np.arange(-2, 2, 0.02), np.arange(-4, 4, 0.04))
    logs = stats.norm.logpdf(slopes, 0, 0.4) + stats.norm.logpdf(shifts, 0, 0.8) + np.log(0.02 * 0.04)
    for odds, y in zip(ODDS[:labels], Y[:labels], strict=True):
        logs -= np.logaddexp(0, (1 - 2 * y) * (np.exp(slopes) * odds + shifts))
    (means, deviations, evidence), found = brute_force(slopes, shifts, logs), posterior(labels)
    assert np.abs(found[0] - means) / deviations == pytest.approx(0, abs=0.25)
    assert found[1] == pytest.approx(deviations, rel=0.08)
    assert found[2] == pytest.approx(evidence, abs=0.05)


@pytest.mark.parametrize("labels", [100, 500])
def test_labels_that_the_odds_do_not_predict_rule_out_steep_odds_as_on_a_grid(labels):
    own, y = design(np.column_stack([0 * ODDS, ODDS])).take(np.arange(labels)), Y[::-1][:labels]
    kinds = own.layout.kinds
    deviations = np.select([kinds == "slope", kinds == "shift"], [4, 0.8], 1e-4)
    likelihood = partial(own.log_likelihood, y=y, weights=np.ones(labels))
    found = laplace(likelihood, Gaussian.independent(0 * deviations, deviations))[0]
    steepest = np.exp(found.mean + 1.645 * np.linalg.norm(found.root, axis=1))[kinds == "slope"].item()

    slopes, shifts = np.meshgrid(np.arange(-16, 2, 0.05), np.arange(-2, 2, 0.04))
    logs = stats.norm.logpdf(slopes, 0, 4) + stats.norm.logpdf(shifts, 0, 0.8)
    for odds, label in zip(ODDS[:labels], y, strict=True):
        logs -= np.logaddexp(0, (1 - 2 * label) * (np.exp(slopes) * odds + shifts))
    below = np.cumsum(np.exp(logs - logsumexp(logs)).sum(axis=0))
    least, most = np.exp(slopes[0, np.searchsorted(below, [0.9, 0.999])])
    assert least < steepest < most


@pytest.mark.parametrize(("low", "high"), [(0.28, 0.32), (0.2, 0.4), (0.6, 1.0), (0.01, 0.99)])
def test_a_range_of_shares_gives_the_posterior_that_a_grid_gives(low, high):
    shifts = np.arange(-5, 5, 0.005)
    p = expit(ODDS[400:] + shifts[:, None])
    share = stats.norm(p.mean(axis=1), np.sqrt(np.sum(p * (1 - p), axis=1)) / 500)
    logs = stats.norm.logpdf(shifts, 0, 0.8) + np.log(0.005 * (share.cdf(high) - share.cdf(low)) + 1e-300)
    means, deviations, evidence = brute_force(0 * shifts, shifts, logs)
    found = posterior(0, np.array([[1 - high, low], [1 - low, high]]))
    assert (found[0][1], found[1][1]) == pytest.approx((means[1], deviations[1]), abs=0.04)
    assert found[2] == pytest.approx(evidence, abs=0.1)


@pytest.mark.parametrize(("low", "high"), [(-1, 0.5), (2, 9), (-40, -12), (-30, 30), (3, 3.01)])
def test_truncated_normal_moments_are_scipys(low, high):
    mean, variance, log_mass = truncated_normal(low, high, 1e-6)
    truth = stats.truncnorm(low, high)
    assert (mean, variance) == pytest.approx((truth.mean(), truth.var()), abs=0.02)
    assert log_mass == pytest.approx(stats.norm.logpdf(mean) - truth.logpdf(mean), abs=0.02)


@pytest.mark.parametrize("classes", [2, 5, 40])
def test_the_gradient_is_that_of_the_probabilities_that_labels_are_drawn_from(classes):
    rng = np.random.default_rng(0)
    own = design(rng.normal(size=(50, classes)), rng.dirichlet(np.ones(classes)))
    y, weights = rng.integers(classes, size=50), rng.random(50)
    at, steps = rng.normal(0, 0.2, len(own.layout.kinds)), 0.01 * np.eye(len(own.layout.kinds))

    def values(thetas):
        return np.log(own.probabilities(thetas)[:, y, np.arange(50)]) @ weights

    found = own.log_likelihood(at, y, weights)
    assert found.value == pytest.approx(values(at[None])[0], rel=1e-4)
    assert found.gradient == pytest.approx((values(at + steps) - values(at - steps)) / 0.02, abs=0.01)


@pytest.mark.parametrize("is_loss", [False, True])
def test_labels_needed_is_the_first_count_that_settles_a_normal_belief(is_loss):
    """With a normal prior the posterior is normal too, and the chance of each verdict has a closed form."""
    drop, spread, rows, per_label = 0.03, 0.08, 100_000, 0.4
    metric, source = METRICS["brier" if is_loss else "accuracy"], Estimate(0.8, 0.8, 0.8, 0.95, "exact")
    values = stats.norm(0.8 + drop * (1 if is_loss else -1), spread).ppf((np.arange(4000) + 0.5) / 4000)
    found = MetricPosterior(metric, with_drop(metric, source, source), values, per_label / np.sqrt(rows), spread)

    def chance(count):
        after = (spread**-2 + count / per_label**2) ** -0.5
        mean = stats.norm(drop, np.sqrt(spread**2 - after**2))
        return mean.cdf(0.05 - 1.282 * after) + mean.sf(max(0.05, 1.645 * after))

    expected = next(count for count in (10, 15, 25, 40, 60, 100, 150, 250) if chance(count) >= CHANCE)
    assert labels_needed(found, 0.05, rows) == expected
