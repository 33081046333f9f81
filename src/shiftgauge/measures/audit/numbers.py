"""An audit of predicted numbers. Rows are drawn without replacement, each with a chance in proportion to its weight."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats

from shiftgauge.core.estimate import Estimate
from shiftgauge.core.types import Array
from shiftgauge.measures.audit.betting import LEVEL, guaranteed
from shiftgauge.measures.audit.ratios import Ratio
from shiftgauge.measures.audit.strata import Draws, Strata
from shiftgauge.metrics.regression import ERROR_METRICS, Errors

_RESAMPLES, _FEWEST, _CHUNK_CELLS = 2000, 5, 2_000_000


@dataclass(frozen=True)
class RegressionAuditDesign:
    """What the audit is for, and what is known of the whole target.

    Attributes:
        source, unit: the metric's value on the source, and the MAE there.
        tails: the variance of the source's absolute errors, and of its squared ones, over the square of their mean.
        rows, weight: the target's rows that count, and their weight.
        believed: the mean over those of each of ``believed_errors``.
    """

    metric: str
    source: float
    unit: float
    tolerance: float
    tails: tuple[float, float]
    rows: int
    weight: float
    believed: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class NumberDraws:
    """The rows in the order of the draw: each one's weight, prediction, believed errors, and label or NaN."""

    weight: Array
    predicted: Array
    believed: Array
    y: Array


def believed_errors(lean: Array, deviation: Array) -> Array:
    """(3, rows): what goes with each row's absolute, squared and signed error, from the belief's mean and spread."""
    return np.array([np.hypot(lean, deviation), lean**2 + deviation**2, lean])


def number_estimates(aim: RegressionAuditDesign, draws: NumberDraws, bound: float | None) -> dict[str, Estimate]:
    """Every metric on the whole target. With a ``bound`` on the errors' size, all but R2 are guaranteed."""
    known = np.flatnonzero(np.isfinite(draws.y))
    weight, y, error = draws.weight[known], draws.y[known], (draws.predicted - draws.y)[known]
    if len(known) == aim.rows:
        moments = Errors(draws.predicted[known], weight).against(y)
        values = {name: float(metric.of(moments)[0]) for name, metric in ERROR_METRICS.items()}
        return {name: Estimate(value, value, value, LEVEL, "exact") for name, value in values.items()}
    shares, effective = _shares(weight / aim.weight)
    tails = {"mae": aim.tails[0], "rmse": aim.tails[1], "bias": None}
    losses, found = np.array([np.abs(error), error**2, error]), {}
    for name, loss, believed, mean in zip(("mae", "rmse", "bias"), losses, draws.believed, aim.believed, strict=True):
        slope = _slope(loss, believed[known])
        value = float(shares @ loss + slope * (mean - shares @ believed[known]))
        found[name] = _approximate(value, loss - slope * believed[known], effective, tails[name])
        if bound is not None:
            limits = {"mae": (0.0, bound), "rmse": (0.0, bound**2), "bias": (-bound, bound)}[name]
            low, high = _guaranteed(aim, draws, known, loss, limits, mean)
            found[name] = Estimate(float(np.clip(value, low, high)), low, high, LEVEL, "exact")
    spread = (y - shares @ y) ** 2 / max(1 - shares @ shares, 1e-9)
    unexplained = float(shares @ error**2 / (shares @ spread)) if np.ptp(y) else np.nan
    luck = (error**2 - unexplained * spread) / (shares @ spread or 1)
    left = _approximate(unexplained, luck, effective, aim.tails[1] / 2)
    square = found["rmse"]
    rmse = replace(square, value=square.value**0.5, low=square.low**0.5, high=square.high**0.5)
    r2 = replace(left, value=1 - left.value, low=1 - left.high, high=1 - left.low)
    return {"mae": found["mae"], "rmse": rmse, "r2": r2, "bias": found["bias"]}


def _shares(weight: Array) -> tuple[Array, float]:
    """Each draw's share in a mean of Des Raj's estimates, and how many independent draws they are worth.

    With equal weights that is the plain mean, and the correction for a finite population.
    """
    after = np.maximum(1 - np.cumsum(weight), 1e-12)
    precision = 1 / ((after + weight) * after)
    own = precision / precision.sum()
    return own * (after + weight) + weight * (1 - np.cumsum(own)), float(precision.sum())


def _slope(loss: Array, believed: Array) -> float:
    """How far the belief foretells the loss, from not at all to in full. Few labels cannot show it."""
    if len(loss) < 2 * _FEWEST or not np.ptp(believed):
        return 0.0
    return float(np.clip(np.cov(loss, believed)[0, 1] / believed.var(ddof=1), 0, 0.8))


def _approximate(value: float, luck: Array, effective: float, tails: float | None) -> Estimate:
    """The wider of Student's interval and the bootstrap-t, which leans the way that long tails do.

    Args:
        tails: for a size, its relative variance on the source. Few labels seldom hold the largest errors, so the upper
            end is at least that of a log-normal mean which varies as much.
    """
    least, count = 0.0 if tails is not None else -np.inf, len(luck)
    value = max(value, least)
    if count < _FEWEST or np.isnan(value) or not np.ptp(luck):
        return Estimate(value, least, np.inf, LEVEL, "approximate")
    rng, pivots, size = np.random.default_rng(0), [], int(np.clip(_CHUNK_CELLS // count, 1, _RESAMPLES))
    for _ in range(min(_RESAMPLES // size, 10)):
        again = rng.choice(luck, (size, count))
        pivots.append((again.mean(axis=1) - luck.mean()) / np.maximum(again.std(axis=1, ddof=1), luck.std() / 10))
    ends, plain = np.quantile(pivots, [(1 + LEVEL) / 2, (1 - LEVEL) / 2]), stats.t.ppf((1 + LEVEL) / 2, count - 1)
    arms = np.maximum(np.abs(ends) * np.sqrt(count), plain) * luck.std(ddof=1) / np.sqrt(effective)
    if tails is not None:
        variance = np.log1p(tails / effective)
        arms[1] = max(arms[1], value * np.expm1(variance / 2 + stats.norm.ppf((1 + LEVEL) / 2) * np.sqrt(variance)))
    return Estimate(value, float(max(value - arms[0], least)), float(value + arms[1]), LEVEL, "approximate")


@dataclass(frozen=True, eq=False)
class _BoundedMean(Ratio):
    """A mean of losses, as a ratio with a label for each of them and for both limits. ``guess`` sizes the bets."""

    guess: float = 0.0

    def negated(self) -> "_BoundedMean":
        other = super().negated()
        return _BoundedMean(other.adds, other.limits, -self.guess)

    def expected(self, strata: Strata) -> Array:
        return np.array([[self.guess], [1.0]])

    def variance(self, strata: Strata, values: Array) -> Array:
        least, most = self.limits
        return np.full((len(values), 1), (most - self.guess) * (self.guess - least) / 4 + ((most - least) / 20) ** 2)


def _guaranteed(
    aim: RegressionAuditDesign,
    draws: NumberDraws,
    known: Array,
    loss: Array,
    limits: tuple[float, float],
    believed: float,
) -> tuple[float, float]:
    adds, labels = np.append(loss, limits), np.full(len(draws.y), -1)
    labels[known] = np.arange(len(known))
    mean = _BoundedMean(np.array([adds, np.ones(len(adds))])[:, None], limits, float(np.clip(believed, *limits)))
    whole: Any = (np.array([each]) for each in (0, aim.rows, aim.weight, 0.0, 1.0))
    return guaranteed([mean], Draws(Strata(*whole), np.zeros(len(labels), int), draws.weight, labels))
