import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logsumexp

from shiftgauge.belief.evidence.departures import Departures, Scales, regions_of
from shiftgauge.belief.evidence.posterior import Likelihood, Rows, _truncated
from shiftgauge.belief.ranges import Outlook
from shiftgauge.belief.settling import CHANCE, labels_needed
from shiftgauge.metrics.classification import METRICS

RNG = np.random.default_rng(0)
ODDS = RNG.normal(0, 2, 900)
Y = (RNG.random(900) < expit(0.7 * ODDS - 0.8)).astype(int)
SCALES = Scales(slope=0.4, answer=1e-4, shift=0.8, local_slope=1e-4, local_shift=1e-4)


def departures(view, reach=1.0):
    regions = regions_of(np.random.default_rng(1).normal(size=(len(view), 3)))
    return Departures.of(
        view, 1.0, view.argmax(axis=1), np.arange(view.shape[1])[::-1], regions, np.full(len(view), reach)
    )


def posterior(labels, bounds=None, scales=SCALES):
    """The slope's and the shift's means and deviations, and the log evidence."""
    every = departures(np.column_stack([0 * ODDS, ODDS]))
    labelled, others = Rows(every.take(np.arange(labels)), np.ones(labels)), every.take(np.arange(400, 900))
    likelihood = Likelihood(labelled, Y[:labels], Rows(others, np.full(500, 1 / 500)), bounds, 500)
    spreads = every.spreads(scales)
    found, both = likelihood.posterior(spreads, 0 * spreads), [0, every.shifts().argmax()]
    return found.mean[both], np.sqrt(np.diag(found.covariance))[both], found.log_evidence


def brute_force(slopes, shifts, logs):
    weights = np.exp(logs - logsumexp(logs))
    means = np.array([np.sum(weights * each) for each in (slopes, shifts)])
    return means, np.sqrt([np.sum(weights * each**2) for each in (slopes, shifts)] - means**2), logsumexp(logs)


@pytest.mark.parametrize("labels", [10, 60, 400])
def test_labels_give_the_posterior_that_a_grid_gives(labels):
    slopes, shifts = np.meshgrid(np.arange(-2, 2, 0.02), np.arange(-4, 4, 0.04))
    logs = stats.norm.logpdf(slopes, 0, 0.4) + stats.norm.logpdf(shifts, 0, 0.8) + np.log(0.02 * 0.04)
    for odds, y in zip(ODDS[:labels], Y[:labels], strict=True):
        logs -= np.logaddexp(0, (1 - 2 * y) * ((1 + slopes) * odds + shifts))
    (means, deviations, evidence), found = brute_force(slopes, shifts, logs), posterior(labels)
    assert np.abs(found[0] - means) / deviations == pytest.approx(0, abs=0.25)
    assert found[1] == pytest.approx(deviations, rel=0.08)
    assert found[2] == pytest.approx(evidence, abs=0.05)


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
    mean, variance, log_mass = _truncated(low, high, 1e-6)
    truth = stats.truncnorm(low, high)
    assert (mean, variance) == pytest.approx((truth.mean(), truth.var()), abs=0.02)
    assert log_mass == pytest.approx(stats.norm.logpdf(mean) - truth.logpdf(mean), abs=0.02)


@pytest.mark.parametrize("classes", [2, 5, 40])
def test_the_fast_logits_are_the_sum_of_the_terms_and_reach_keeps_each_rows_prior(classes):
    view = np.random.default_rng(0).normal(size=(50, classes))
    variances = []
    for own in (departures(view), departures(view, reach=0.2)):
        spreads, terms = own.spreads(Scales(1, 2, 3, 4, 5)), own.terms()
        unknowns = np.random.default_rng(0).normal(size=(3, len(spreads)))
        assert own.logits(unknowns) == pytest.approx(own.base + np.tensordot(unknowns, terms, 1), abs=1e-4)
        variances.append(np.tensordot(spreads**2, terms**2, 1))
    assert variances[0] == pytest.approx(variances[1], rel=1e-4)


@pytest.mark.parametrize("is_loss", [False, True])
def test_labels_needed_is_the_first_count_that_settles_a_normal_belief(is_loss):
    """With a normal prior the posterior is normal too, and the chance of each verdict has a closed form."""
    drop, spread, rows, per_label = 0.03, 0.08, 100_000, 0.4
    worlds = np.array([0.8 + drop * (1 if is_loss else -1)])
    outlook = Outlook(np.array(0.8), worlds, np.array(0.0), np.array(spread), per_label / np.sqrt(rows))

    def chance(count):
        after = (spread**-2 + count / per_label**2) ** -0.5
        mean = stats.norm(drop, np.sqrt(spread**2 - after**2))
        return mean.cdf(0.05 - 1.645 * after) + mean.sf(max(0.05, 1.645 * after))

    expected = next(count for count in (10, 15, 25, 40, 60, 100, 150, 250) if chance(count) >= CHANCE)
    assert labels_needed(outlook, np.ones(1), METRICS["brier" if is_loss else "accuracy"], 0.05, rows) == expected
