"""An audit of a regression model. Rows are drawn without replacement, with probability in proportion to weight.

Each mean loss (absolute, squared or signed error) has a regression estimator, whose control variate c is the loss
that the belief expects of a row. The weights a_i combine Des Raj's estimates, and b is a fitted slope:

    estimate = sum_i a_i loss_i + b (mean of c over the target - sum_i a_i c_i)

The interval is the wider of Student's and the bootstrap-t. Given a bound on the errors, it is instead the confidence
sequence of ``betting.py`` (Waudby-Smith and Ramdas 2024). R2 is a ratio, and is linearised by the delta method.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from shiftgauge.core.estimate import Estimate
from shiftgauge.core.types import Array
from shiftgauge.measures.audit.betting import LEVEL, betting_interval
from shiftgauge.measures.audit.ratios import Ratio
from shiftgauge.measures.audit.strata import Draws, Strata
from shiftgauge.metrics.regression import ERROR_METRICS, Residuals

AUDITED = "mae", "rmse", "r2", "bias"
_RESAMPLES = 2000
_CHUNK_CELLS = 2_000_000
_MAX_CHUNKS = 10
# With fewer labels than this, an approximate interval is unbounded. A control variate needs twice as many.
_MIN_LABELS = 5
_MAX_SLOPE = 0.8


@dataclass(frozen=True)
class RegressionAuditDesign:
    """The metric that a regression audit gives its verdict on, and what is known of the whole target without labels.

    Attributes:
        source, unit: the metric's value on the source, and the MAE there. Without a source there is no verdict.
        tails: the squared coefficient of variation of the source's absolute errors, and of its squared ones.
        rows, weight: the number of target rows with a positive weight, and their total weight.
        believed: the mean over those rows of each control variate of ``believed_errors``.
    """

    metric: str
    source: float | None
    unit: float | None
    tolerance: float
    tails: tuple[float, float]
    rows: int
    weight: float
    believed: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class NumberDraws:
    """The rows in the order of the draw: each one's weight, prediction, control variates, and label or NaN."""

    weight: Array
    predicted: Array
    believed: Array
    y: Array


def believed_errors(bias: Array, std: Array) -> Array:
    """(3, rows): control variates for each row's absolute, squared and signed error.

    Args:
        bias, std: the mean and the standard deviation of each row's error under the belief.
    """
    return np.array([np.hypot(bias, std), bias**2 + std**2, bias])


def number_estimates(design: RegressionAuditDesign, draws: NumberDraws, bound: float | None) -> dict[str, Estimate]:
    """Every metric on the whole target. With a ``bound`` on the errors' size, all but R2 are guaranteed."""
    labelled = np.flatnonzero(np.isfinite(draws.y))
    weight, y, predicted = draws.weight[labelled], draws.y[labelled], draws.predicted[labelled]
    if len(labelled) == design.rows:
        residuals = Residuals(predicted, y[None], weight[None])
        values = {name: float(ERROR_METRICS[name].of(residuals)[0]) for name in AUDITED}
        return {name: Estimate(value, value, value, LEVEL, "exact") for name, value in values.items()}

    error = predicted - y
    shares, effective_size = _des_raj_weights(weight / design.weight)
    losses = {"mae": np.abs(error), "mse": error**2, "bias": error}
    relative_variances = {"mae": design.tails[0], "mse": design.tails[1], "bias": None}
    means = {}
    for (name, loss), controls, control_mean in zip(losses.items(), draws.believed, design.believed, strict=True):
        control = controls[labelled]
        slope = _control_slope(loss, control)
        value = float(shares @ loss + slope * (control_mean - shares @ control))
        means[name] = _approximate_interval(value, loss - slope * control, effective_size, relative_variances[name])
        if bound is not None:
            limits = {"mae": (0.0, bound), "mse": (0.0, bound**2), "bias": (-bound, bound)}[name]
            low, high = _bounded_mean_interval(design, draws, labelled, loss, limits, control_mean)
            means[name] = Estimate(float(np.clip(value, low, high)), low, high, LEVEL, "exact")
    mse = means["mse"]
    rmse = replace(mse, value=mse.value**0.5, low=mse.low**0.5, high=mse.high**0.5)
    r2 = _r2(y, error, shares, effective_size, design.tails[1] / 2)
    return {"mae": means["mae"], "rmse": rmse, "r2": r2, "bias": means["bias"]}


def _r2(y: Array, error: Array, shares: Array, effective_size: float, relative_variance: float) -> Estimate:
    """1 - MSE / variance of the labels, with an interval from each row's influence on that ratio."""
    squared_deviation = (y - shares @ y) ** 2 / max(1 - shares @ shares, 1e-9)
    variance = shares @ squared_deviation
    ratio = float(shares @ error**2 / variance) if np.ptp(y) else np.nan
    influence = (error**2 - ratio * squared_deviation) / (variance or 1)
    unexplained = _approximate_interval(ratio, influence, effective_size, relative_variance)
    return replace(unexplained, value=1 - unexplained.value, low=1 - unexplained.high, high=1 - unexplained.low)


def _des_raj_weights(weight: Array) -> tuple[Array, float]:
    """Each draw's weight in a precision-weighted mean of Des Raj's estimates, and the effective sample size.

    With equal weights that is the plain mean, and the correction for a finite population.
    """
    remaining = np.maximum(1 - np.cumsum(weight), 1e-12)
    precision = 1 / ((remaining + weight) * remaining)
    mixing = precision / precision.sum()
    return mixing * (remaining + weight) + weight * (1 - np.cumsum(mixing)), float(precision.sum())


def _control_slope(loss: Array, control: Array) -> float:
    """The regression slope of the loss on its control variate, clipped. It is 0 with too few labels to fit one."""
    if len(loss) < 2 * _MIN_LABELS or not np.ptp(control):
        return 0.0
    return float(np.clip(np.cov(loss, control)[0, 1] / control.var(ddof=1), 0, _MAX_SLOPE))


def _approximate_interval(
    value: float, influence: Array, effective_size: float, relative_variance: float | None
) -> Estimate:
    """On each side of ``value``, the wider of Student's interval and the bootstrap-t, which follows a skew.

    Args:
        influence: each labelled row's term in the estimate, whose spread gives the sampling error.
        relative_variance: for a loss that cannot be negative, its squared coefficient of variation on the source. Few
            labels seldom hold the largest errors, so the upper end is at least that of a log-normal mean which varies
            as much.
    """
    floor = -np.inf if relative_variance is None else 0.0
    value = max(value, floor)
    count = len(influence)
    if count < _MIN_LABELS or np.isnan(value) or not np.ptp(influence):
        return Estimate(value, floor, np.inf, LEVEL, "approximate")
    rng = np.random.default_rng(0)
    size = int(np.clip(_CHUNK_CELLS // count, 1, _RESAMPLES))
    min_std = influence.std() / 10  # A resample of equal values must not give an infinite pivot.
    pivots = []
    for _ in range(min(_RESAMPLES // size, _MAX_CHUNKS)):
        resamples = rng.choice(influence, (size, count))
        pivots.append((resamples.mean(axis=1) - influence.mean()) / np.maximum(resamples.std(axis=1, ddof=1), min_std))
    bootstrap_t = np.abs(np.quantile(pivots, [(1 + LEVEL) / 2, (1 - LEVEL) / 2])) * np.sqrt(count)
    student_t = stats.t.ppf((1 + LEVEL) / 2, count - 1)
    below, above = np.maximum(bootstrap_t, student_t) * influence.std(ddof=1) / np.sqrt(effective_size)
    if relative_variance is not None:
        log_variance = np.log1p(relative_variance / effective_size)
        z = stats.norm.ppf((1 + LEVEL) / 2)
        above = max(above, value * np.expm1(log_variance / 2 + z * np.sqrt(log_variance)))
    return Estimate(value, float(max(value - below, floor)), float(value + above), LEVEL, "approximate")


@dataclass(frozen=True, eq=False)
class _BoundedMean(Ratio):
    """A mean of losses as a ratio, with one "label" for each observed loss and for both limits.

    ``expected_mean`` is the belief's, and sizes the bets.
    """

    expected_mean: float = 0.0

    def negated(self) -> "_BoundedMean":
        other = super().negated()
        return _BoundedMean(other.contributions, other.limits, -self.expected_mean)

    def expected(self, strata: Strata) -> Array:
        return np.array([[self.expected_mean], [1.0]])

    def variance(self, strata: Strata, values: Array) -> Array:
        low, high = self.limits
        # A quarter of the largest variance that a bounded loss with this mean can have, plus a floor.
        largest = (high - self.expected_mean) * (self.expected_mean - low)
        return np.full((len(values), 1), largest / 4 + ((high - low) / 20) ** 2)


def _bounded_mean_interval(
    design: RegressionAuditDesign,
    draws: NumberDraws,
    labelled: Array,
    loss: Array,
    limits: tuple[float, float],
    expected_loss: float,
) -> tuple[float, float]:
    """The betting interval for a mean loss within ``limits``, with the whole target as one stratum."""
    numerators = np.append(loss, limits)
    contributions = np.array([numerators, np.ones(len(numerators))])[:, None]
    mean = _BoundedMean(contributions, limits, expected_mean=float(np.clip(expected_loss, *limits)))
    labels = np.full(len(draws.y), -1)
    labels[labelled] = np.arange(len(labelled))
    one_stratum = Strata(np.zeros(1, int), np.array([design.rows]), np.array([design.weight]), np.zeros(1), np.ones(1))
    return betting_interval([mean], Draws(one_stratum, np.zeros(len(labels), int), draws.weight, labels))
