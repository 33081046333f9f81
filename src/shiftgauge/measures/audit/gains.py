"""Which rows to label in a comparison of models, and the guaranteed interval on a gain that their labels give.

Rows are drawn one at a time without replacement, in proportion to their weight times a rate that the models' outputs
alone set. Each total of ``gain_forms`` gets the confidence sequence of ``betting``. The totals of one gain, and the
gains of all the models, share the 5% equally. So every interval holds at once, at every number of labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from shiftgauge.core.estimate import Estimate
from shiftgauge.core.types import Array
from shiftgauge.measures.audit.betting import LEVEL, Estimates, least_kept, rejected
from shiftgauge.measures.audit.gain_forms import GainForm, Total, gain_forms
from shiftgauge.metrics.predictions import Predictions

MOST_CONTENDERS = 24
# The shares of the draws that go to where the contenders differ from each other, where they differ from the first
# model, and where any model does. A gain that depends on a prevalence also has a share spread over all the rows.
_SHARES, _FOR_PREVALENCE = (0.8, 0.15, 0.05), 0.2


@dataclass(frozen=True, eq=False)
class ComparisonDesign:
    """What sets the rates, beside the models' outputs.

    Attributes:
        metric, classes: a metric that has ``gain_forms``, and their classes.
        models: their names, the first first.
        focus: how much each counts as a contender for the best.
        check: the ``rates_check`` of the rates, by which other outputs are noticed.
    """

    metric: str
    classes: tuple[int, ...]
    models: tuple[str, ...]
    focus: tuple[float, ...]
    check: float = 0.0

    def rates(self, models: Sequence[Predictions], shares: Array) -> Array:
        """Each row's, with a mean of 1 under the ``shares``; or all 0, if no label can tell the models apart."""

        def forms(a: int, b: int) -> list[GainForm]:
            return gain_forms(self.metric, models[a], models[b], shares, self.classes)

        def span(a: int, b: int) -> Array:
            return np.sum([each.totals[0].high - each.totals[0].low for each in forms(a, b)], axis=0)

        size, disputed, from_first, widest = np.zeros((4, len(shares)))
        for a, b in combinations(np.flatnonzero(self.focus).tolist(), 2):
            own = span(a, b)
            size += self.focus[a] * self.focus[b] * own
            disputed += self.focus[a] * self.focus[b] * (own > 0)
        for other in range(1, len(models)):
            own = span(0, other)
            from_first += self.focus[other] * own
            widest = np.maximum(widest, own)
        parts = size * disputed, from_first, widest
        rates = _normalised(np.dot(_SHARES, [_normalised(each, shares) for each in parts]), shares)
        if rates.any() and len(forms(0, 1)[0].totals) > 1:
            return (1 - _FOR_PREVALENCE) * rates + _FOR_PREVALENCE
        return rates


def _normalised(rates: Array, shares: Array) -> Array:
    return rates / (shares @ rates) if shares @ rates > 0 else 0 * rates


def rates_check(rates: Array, shares: Array) -> float:
    """One number that nearly any other rates would change, and a machine's rounding hardly does."""
    return float(np.sum(shares * rates * np.cos(np.arange(len(rates)))))


def draw_order(rates: Array, shares: Array, seed: int) -> Array:
    """The positions of the rows that can be drawn, in the order of the draw."""
    mass = rates * shares
    waits = np.random.default_rng(seed).exponential(size=len(mass))
    rows = np.flatnonzero(mass > 0)
    return rows[np.argsort(waits[rows] / mass[rows], kind="stable")]


class Drawn(NamedTuple):
    """The start of a draw.

    Attributes:
        rates, shares: of every target row.
        rows: the positions of those that were drawn, in order.
        y, known: their labels, and which of them they have.
    """

    rates: Array
    shares: Array
    rows: Array
    y: Array
    known: Array


def certain_gain(forms: Sequence[GainForm], shares: Array, rows: Array, y: Array) -> tuple[float, float]:
    """The least and the most that the gain can be, given only that these rows have these labels."""

    def ends(total: Total) -> tuple[float, float]:
        return _least(total, shares, rows, y), -_least(total.negated(), shares, rows, y)

    low, high = np.mean([each.extremes([ends(total) for total in each.totals]) for each in forms], axis=0)
    return float(low) + 0.0, float(high) + 0.0


def guaranteed_gain(forms: Sequence[GainForm], drawn: Drawn, gains: int = 1) -> Estimate:
    """A gain with its interval, as one of so many ``gains`` whose intervals all hold at once."""
    alpha = (1 - LEVEL) / 2 / gains / sum(len(each.totals) for each in forms)
    ends, values = [], []
    for form in forms:
        bounds = [(_lower_bound(t, drawn, alpha), -_lower_bound(t.negated(), drawn, alpha)) for t in form.totals]
        bounds = [(min(each), max(each)) for each in bounds]
        ends.append(form.extremes(bounds))
        means = [float(np.clip(_mean(total, drawn), *own)) for total, own in zip(form.totals, bounds, strict=True)]
        values.append(form.extremes([(each, each) for each in means])[0])
    low, high = (np.mean(ends, axis=0) + 0.0).tolist()
    return Estimate(float(np.clip(np.mean(values), low, high)), low, high, LEVEL, "exact")


def _least(total: Total, shares: Array, rows: Array, y: Array) -> float:
    return float(shares @ total.low + shares[rows] @ np.nan_to_num(total.at(rows, y) - total.low[rows]))


def _mean(total: Total, drawn: Drawn) -> float:
    """Each labelled row stands for itself, and for the rows without a label in proportion to one over its rate."""
    rows = drawn.rows[drawn.known]
    residual, rates = np.nan_to_num(total.at(rows, drawn.y[drawn.known]) - total.expected[rows]), drawn.rates[rows]
    left = 1 - drawn.shares[rows] @ rates
    others = left * np.mean(residual / rates) if len(rows) else 0.0
    return float(drawn.shares @ total.expected + drawn.shares[rows] @ residual + others)


def _lower_bound(total: Total, drawn: Drawn, alpha: float) -> float:
    """A row that is skipped, or that cannot be drawn, is taken at its worst, which can only lower a wealth."""
    rates, shares, rows, y, known = drawn
    certain = _least(total, shares, rows[known], y[known])
    most = -_least(total.negated(), shares, rows[known], y[known])
    open_rows = (rates * shares > 0) & (total.high > total.low)
    if np.isin(np.flatnonzero(open_rows), rows).all():
        return certain
    observed = total.low[rows].copy()
    observed[known] = np.fmax(total.at(rows[known], y[known]), observed[known])
    expected = np.where(rates > 0, total.expected, total.low)
    estimates = Estimates.of(
        np.array([shares @ expected, 1.0]),
        np.array([observed - expected[rows], np.zeros(len(rows))]),
        shares[rows],
        rates[rows],
    )
    shortfall = np.max((expected - total.low)[open_rows] / rates[open_rows])
    std = np.sqrt(shares[open_rows] @ (total.variance[open_rows] / rates[open_rows]))
    return least_kept((certain, most), certain, partial(rejected, estimates, shortfall, std, alpha))
