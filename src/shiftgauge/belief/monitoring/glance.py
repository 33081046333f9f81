"""What one window shows without any label."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.explanations.registry import explanations_of
from shiftgauge.belief.monitoring.baseline import Baseline
from shiftgauge.belief.monitoring.class_baseline import ClassBaseline
from shiftgauge.belief.monitoring.rows import WindowRows, places_of
from shiftgauge.belief.ranges import LEVEL
from shiftgauge.belief.worlds import within_shares
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain
from shiftgauge.data.encode.features import column_values
from shiftgauge.data.encode.units import find_units

_WORLDS = 64
_NORMAL = ndtri((np.arange(40) + 0.5) / 40)


@dataclass(frozen=True, eq=False)
class Glance:
    """The belief about a window, with an entry for each metric.

    Attributes:
        value, low, high: the estimate and its range.
        doubt: its standard deviation over the belief's worlds, without the luck of any sample.
        same_shares: the estimate if the classes have the shares that they had in the source.
        collapsed: a clause for each class whose recall has collapsed.
    """

    value: Array
    low: Array
    high: Array
    doubt: Array
    same_shares: Array
    collapsed: list[str]


def comparison_of(baseline: Baseline, rows: WindowRows) -> Comparison:
    """The window's sample beside the reference."""
    reference, X = baseline.reference, rows.sample
    assert X is not None
    first = np.arange(X.shape[0])
    cells = np.column_stack([column_values(c, X) for c in reference.columns]) if reference.is_table else X
    units = find_units(
        [cells.astype(np.float32)], [pd.Series(rows.units[first])] if rows.independent < len(rows.units) else [None]
    )[0]
    weights = None if rows.weights is None else rows.weights[first] + 1e-9 * rows.weights.mean()
    units += reference.source.units.max() + 1
    sample = Domain("window", reference.source.given, X, None, units, None, None, weights)
    return Comparison(reference, sample, sample, first, places_of(rows.units[first]))


def belief_about(baseline: ClassBaseline, rows: WindowRows, comparison: Comparison) -> Belief:
    """The belief about the window's sample."""
    predictions = baseline.plain(rows.predictions.take(comparison.rows))
    return Belief(comparison, explanations_of(comparison), baseline.on_source, predictions, known=baseline.testimony)


def glance(baseline: ClassBaseline, belief: Belief, rows: WindowRows) -> Glance:
    """The model's calibrated answers speak for every row, and the belief corrects them on the sample.

    The belief's unknowns were fitted to domains that lie well apart, and a window mostly overlaps its source. So they
    set the range in full, and move the estimate only as far as the two can be told apart.
    """
    reference, sample = baseline.reference, belief.comparison.target
    first, weights = np.arange(len(sample)), np.ones(len(sample)) if sample.weights is None else sample.weights
    mean = sum(
        np.tensordot(belief.weights[index].astype(np.float32), labels, 1)
        for index, labels in belief.worlds(first, belief.weights > 0)
    )
    views, shares = belief.views(belief.on_target, first), belief.weights.sum(axis=2)
    explained = sum(shares[index] * np.exp(view.T) for index, view in views.items())
    expected = explained + np.clip(belief.signs.separation, 0, 1) * (mean - explained)
    drawn = belief.drawn(views, _WORLDS, generator(reference.settings.seed, "glance"))
    labels = np.concatenate([np.array([expected, mean]), drawn], dtype=np.float32)
    if baseline.shares is not None:
        labels = within_shares(labels, baseline.shares, weights)
    shares = np.bincount(reference.source.y, reference.source.weights, len(labels[0]))
    kept = within_shares(labels[:1].copy(), np.tile(shares / shares.sum(), (2, 1)), weights)

    calibrated = baseline.calibrated(rows.predictions)
    means, predictions = np.concatenate([calibrated[None, :, first], kept, labels[:2]]), rows.predictions.take(first)
    plain, same_shares, believed, centre = baseline.figures(predictions, means, sample.weights)
    worlds = baseline.figures(predictions, labels[2:], sample.weights)
    everywhere = baseline.figures(rows.predictions, calibrated[None], rows.weights)[0]
    value = believed + everywhere - plain + belief.weights[:, 1].sum() * baseline.missed
    collapsed = baseline.collapsed(baseline.counts(belief.on_target, labels[2:], sample.weights))
    moves = worlds - worlds.mean(axis=0)
    noise = np.hypot(baseline.source_noise, baseline.spread_at(value) / np.sqrt(rows.independent))
    outcomes = (moves[:, None] + _NORMAL[:, None] * noise).reshape(-1, len(value))
    low, high = value + centre - believed + np.quantile(outcomes, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0)
    return Glance(
        value,
        np.minimum(low, value),
        np.maximum(high, value),
        moves.std(axis=0),
        same_shares + value - believed,
        collapsed,
    )
