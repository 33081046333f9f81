"""A metric's value and interval under a belief: for a whole target, a window, or a segment of either.

The metric is worked out on each drawn labelling, in which known labels count as themselves. The estimate is the mean of
those values, or for a number their median, and the interval runs from their 5th to their 95th percentile. Both take
three corrections. A difference on the same labellings takes none: see ``gains``.

1. If the draws are of a sample, the model's calibrated predictions carry them over to every row: a control variate.
2. What the belief misses on the n labelled target rows, D, is added with the weight

       w = max(n / (n + k), 1 - 4 Var(D) / D^2)

   where k is ``SourceScores.worth_in_labels``. The second term is positive beyond two standard errors. This is the
   correction of prediction-powered inference (Angelopoulos et al. 2023). It is left out if the labels' means are
   known, which say how the other rows differ from these.
3. The source's sampling error is added with the weight (1 - w) times the share of unlabelled rows. So is what the
   belief misses on the labelled source, as far as the belief rests on the model's outputs (``Draws.stacked_weight``).

Doubt about the parameters sets the interval alone. A departure to either side tends to make a metric worse, so its mean
over all of them would mark down the many targets that hardly depart. So the estimate is moved towards
what each component's most probable parameters give, as far as ``Task.share_at_modes`` says.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from shiftgauge.belief.draws import Draws
from shiftgauge.belief.source import SourceScores, standard_errors
from shiftgauge.core.estimate import LEVEL, Estimate, Kind, MetricEstimate
from shiftgauge.core.types import Array
from shiftgauge.metrics.metric import Metric
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import LabelledResiduals, Scorer
from shiftgauge.stats.bootstrap import bootstrap_weights
from shiftgauge.stats.folds import count_units

ENDS = (1 - LEVEL) / 2, (1 + LEVEL) / 2
# Labels that are further than so many standard errors from the belief count for more than their number. The belief
# has no parameter for a rule that changes in one segment alone, and that segment's own labels must then overrule it.
_SURPRISE = 2.0
_REPLICATES = 32
# Each labelling is repeated with so many values of a normal error, so that the interval's ends hardly depend on chance.
_REPEATS = 8


@dataclass(frozen=True, eq=False)
class MetricPosterior:
    """What is believed of one metric on the target.

    Attributes:
        values: equally likely values.
        label_error: the part of their spread that is the chance of the labels, given the parameters.
        parameter_error: the part that is the uncertainty of the parameters.
    """

    metric: Metric
    estimate: MetricEstimate
    values: Array
    label_error: float
    parameter_error: float

    def chance_of_drop(self, beyond: float) -> float:
        """The chance that the metric is worse than on the source by more than this."""
        return float(np.mean(self.metric.worse(self.values, self.estimate._unchanged) > beyond))


def estimate(
    scorer: Scorer, draws: Draws, source: SourceScores, rng: np.random.Generator, *, is_sample: bool = False
) -> dict[str, MetricPosterior]:
    """Each of the scorer's metrics by name. For a segment, pass ``draws.take(rows)``.

    Args:
        is_sample: whether the rows stand for more like them, of which nothing else is known.
    """
    source, unlabelled = source.only(scorer.names), draws.unlabelled_share
    error = np.zeros(len(scorer.metrics))
    if is_sample and draws.known.any():
        labels = draws.labels[0]
        error = standard_errors(scorer, draws.predictions, labels, draws.weights, draws.rows.units, rng, _REPLICATES)
        error *= np.sqrt(1 - unlabelled)
    if not unlabelled:
        value = _realised(scorer, draws)
        values = value + even_normals(_REPLICATES * _REPEATS, rng) * error
        return _summarised(
            scorer, source, draws, value, values, 0 * error, 0 * error, "approximate" if is_sample else "exact"
        )

    values = scorer(draws.predictions, draws.labels, draws.weights)
    value = scorer.centre(values)
    label_error, parameter_error = _split_variance(values)
    if draws.population is not None:
        value, values, label_error = _for_every_row(scorer, draws, source, value, values, label_error, parameter_error)

    values, weight = np.tile(values, (_REPEATS, 1)), np.zeros(len(value))
    if draws.drawn is not None and draws.known.any() and not draws.known.all() and not draws.has_known_means:
        value, values, weight = _with_labelled_rows(scorer, draws, source, value, values, rng)

    value = _at_modes(scorer, draws, value, 1 - weight)

    share = unlabelled * (1 - weight)
    value = scorer.moved(value, source.expected, source.measured, share * draws.stacked_weight)
    values = scorer.moved(values, source.expected, source.measured, share * draws.stacked_weight)
    by_chance = source.measured + even_normals(len(values), rng) * source.error
    values = scorer.moved(values, source.measured, by_chance, share)
    values += even_normals(len(values), rng) * error
    return _summarised(scorer, source, draws, value, values, label_error, parameter_error, "empirical")


def with_drop(
    metric: Metric, source: Estimate, target: Estimate, unit: float | None = None, size_effect: float = 0.0
) -> MetricEstimate:
    """Both values, and the gap from the source's to the target's and to the ends of its interval.

    Args:
        unit: the source's MAE, of which the tolerance of a signed metric is a share.
        size_effect: the part of the gap that the target's number of rows accounts for.
    """
    measured = source.value
    drop = float(metric.worse(target.value, measured + size_effect))
    least, greatest = map(float, metric.drop_range(target.low, target.high, measured + size_effect))
    in_points = metric.in_points and (not metric.custom or 0 <= measured <= 1)
    return MetricEstimate(
        source,
        target,
        Estimate(drop, least, greatest, target.level, target.kind),
        metric.title,
        in_points,
        in_points and not metric.is_loss and metric.percent,
        unit if metric.signed else None,
        size_effect,
        metric.ideal == "source",
    )


def _realised(scorer: Scorer, draws: Draws) -> Array:
    if draws.population is None:
        return _of_rows(scorer, draws.predictions, draws.y, draws.weights)
    predictions, weights, evidence = draws.population
    return _of_rows(scorer, predictions, evidence.y, weights)


def _of_rows(scorer: Scorer, predictions: Predictions, y: Array, weights: Array) -> Array:
    rows = np.flatnonzero(weights)
    return scorer(predictions.take(rows), y[None, rows], weights[rows])[0]


def _split_variance(values: Array) -> tuple[Array, Array]:
    """The spread that comes from the labels and from the parameters, as two labellings in a row share the latter.

    The far ends are concept drift's, which a standard deviation would make too much of.
    """
    if len(values) < 2:
        return np.zeros(values.shape[1]), np.zeros(values.shape[1])
    first, second = (
        np.clip(values, *np.quantile(values, [0.025, 0.975], axis=0)).reshape(-1, 2, values.shape[1]).swapaxes(0, 1)
    )
    together = np.mean((first - first.mean(axis=0)) * (second - second.mean(axis=0)), axis=0)
    return np.sqrt(np.mean((first - second) ** 2, axis=0) / 2), np.sqrt(np.maximum(together, 0))


def _at_modes(scorer: Scorer, draws: Draws, value: Array, by_belief: Array) -> Array:
    """``by_belief`` is the part of each value that the labelled rows have not corrected."""
    if draws.centre is None:
        return value
    share, *expected = draws.centre
    real = scorer.as_expected(draws.y)
    before, after = (scorer.under(draws.predictions, draws.with_known(e, real), draws.weights) for e in expected)
    return scorer.moved(value, before, after, share * by_belief)


def _for_every_row(
    scorer: Scorer,
    draws: Draws,
    source: SourceScores,
    value: Array,
    values: Array,
    label_error: Array,
    parameter_error: Array,
) -> tuple[Array, Array, Array]:
    """The first correction. The chance of the labels shrinks too, from that of the sample to that of every row."""
    assert draws.population is not None

    def calibrated(predictions: Predictions, y: Array, known: Array, weights: Array) -> Array:
        return scorer.under(
            predictions, np.where(known, scorer.as_expected(y), source.calibrator(predictions)), weights
        )

    predictions, weights, evidence = draws.population
    in_sample = calibrated(draws.predictions, draws.y, draws.known, draws.weights)
    in_whole = calibrated(predictions, evidence.y, evidence.labelled, weights)
    smaller = label_error * np.sqrt(np.count_nonzero(draws.weights) / np.count_nonzero(weights))
    kept = np.hypot(parameter_error, smaller) / np.maximum(np.hypot(parameter_error, label_error), 1e-300)
    values = _spread_scaled(scorer, values, value, kept)
    return scorer.moved(value, in_sample, in_whole), scorer.moved(values, in_sample, in_whole), smaller


def _with_labelled_rows(
    scorer: Scorer,
    draws: Draws,
    source: SourceScores,
    value: Array,
    values: Array,
    rng: np.random.Generator,
) -> tuple[Array, Array, Array]:
    """The second correction, and its weight in each metric. A label stands for the unlabelled rows of its stratum."""
    assert draws.drawn is not None
    rows = np.flatnonzero(draws.known & (draws.own_weights > 0))
    strata = draws.strata
    unlabelled = np.bincount(strata, draws.weights * ~draws.known)
    labelled = np.bincount(strata, draws.own_weights * draws.known)
    stands_for = draws.own_weights[rows] * unlabelled[strata[rows]] / labelled[strata[rows]]
    if not stands_for.any():
        return value, values, np.zeros(len(value))
    # The labels as they are, as a bootstrap has them, and as the belief would have drawn them.
    y, units = draws.y[rows], draws.rows.units[rows]
    by_chance = draws.drawn.labels[rng.integers(len(draws.drawn.labels), size=_REPLICATES)][:, rows]
    labels = np.vstack([np.tile(y, (1 + _REPLICATES, 1)), by_chance])
    weights = np.vstack(
        [stands_for, bootstrap_weights(units, _REPLICATES, rng, stands_for), np.tile(stands_for, (_REPLICATES, 1))]
    )
    residuals = LabelledResiduals(draws.predictions.take(rows), draws.drawn.expected[..., rows], labels, weights)
    expected = draws.expected(scorer)
    before = scorer.under(draws.predictions, expected, draws.weights)
    corrected = scorer.corrected(draws.predictions, expected, draws.weights, residuals)

    changes = np.column_stack([m.change(before[k], corrected[:, k]) for k, m in enumerate(scorer.metrics)])
    variance = np.maximum(changes[1 : 1 + _REPLICATES].var(axis=0), changes[1 + _REPLICATES :].var(axis=0))
    beyond_chance = 1 - _SURPRISE**2 * variance / np.maximum(changes[0] ** 2, variance + 1e-300)
    count = count_units(units)
    weight = np.maximum(count / (count + source.worth_in_labels), beyond_chance)
    weight[np.ptp(changes, axis=0) == 0] = 0  # The scorer has no correction for this metric.
    # The labels' own sampling error then stands for some of the draws' spread.
    values = _spread_scaled(scorer, values, value, np.sqrt(1 - weight**2 / 2))
    resampled = corrected[1 + rng.permutation(len(values)) % _REPLICATES]
    return scorer.moved(value, before, corrected[0], weight), scorer.moved(values, before, resampled, weight), weight


def _spread_scaled(scorer: Scorer, values: Array, centre: Array, factor: Array) -> Array:
    """The values, with their distances from the centre multiplied by the factor."""
    return scorer.moved(centre, centre, values, factor)


def even_normals(count: int, rng: np.random.Generator) -> Array:
    """(count, 1): evenly spread quantiles of the standard normal, in a random order."""
    return rng.permutation(ndtri((np.arange(count) + 0.5) / count))[:, None]


def _summarised(
    scorer: Scorer,
    source: SourceScores,
    draws: Draws,
    value: Array,
    values: Array,
    label_error: Array,
    parameter_error: Array,
    kind: Kind,
) -> dict[str, MetricPosterior]:
    found = {}
    for k, metric in enumerate(scorer.metrics):
        limits = draws.limits.get(metric.name, metric.limits) if kind == "empirical" else metric.limits
        own = np.clip(values[:, k], *limits)
        target = interval_of(float(np.clip(value[k], *limits)), own, "exact" if limits[0] == limits[1] else kind)
        both = with_drop(metric, source.interval(metric), target, source.unit)
        found[metric.name] = MetricPosterior(metric, both, own, float(label_error[k]), float(parameter_error[k]))
    return found


def interval_of(value: float, values: Array, kind: Kind) -> Estimate:
    """A value, with the interval of these equally likely ones."""
    low, high = np.quantile(values, ENDS).tolist()
    return Estimate(value, min(low, value), max(high, value), LEVEL, kind)
