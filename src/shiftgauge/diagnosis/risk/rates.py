"""Rates within groups of rows, on both domains: ``estimate`` on the same labellings as every other metric."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from shiftgauge.belief.estimate import estimate, interval_of
from shiftgauge.belief.source import standard_errors
from shiftgauge.core.estimate import Estimate
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import weights_of
from shiftgauge.diagnosis.subject import Subject
from shiftgauge.metrics.by_group import Grouped, Rate, group_rates
from shiftgauge.tasks.labels import labelled

_REPLICATES = 24
# A group's source rows say what the belief misses there if they are at least so many.
_FEWEST_SOURCE_ROWS = 30


class GroupCodes(NamedTuple):
    """The group, counted from 0, or -1, of each of the reference's held-out rows and of each target row."""

    source: Array
    target: Array
    groups: int


@dataclass(frozen=True, eq=False)
class GroupRates:
    """Arrays have an entry for each group, last.

    Attributes:
        values: (draws, groups): equally likely values, for all groups together.
        realised: on the target rows that have a label, if any do.
    """

    on_source: Array
    estimates: Sequence[Estimate]
    values: Array
    realised: Array | None


def rates_in(subject: Subject, rate: Rate, codes: GroupCodes, y: Array) -> GroupRates:
    """``y`` has an entry for every target row. It gives the realised rates alone, and is no evidence here."""
    model, belief, draws = subject.model, subject.belief, subject.draws
    reference, rng = model.reference, generator(model.reference.settings.seed, "groups")
    scorer = replace(model.scorer, metrics=group_rates(rate, codes.groups))

    held, on_held = reference.source.take(reference.held_rows), Grouped.of(model.on_held, codes.source)
    weights = weights_of(held)
    measured = scorer(on_held, held.y[None], weights)[0]
    error = standard_errors(scorer, on_held, held.y, weights, held.units, rng, _REPLICATES)
    expected = scorer.under(on_held, model.expected_on_held, weights)
    is_seen = np.bincount(codes.source + 1, minlength=codes.groups + 1)[1:] >= _FEWEST_SOURCE_ROWS
    # ``estimate`` would move all groups by one error of the source's. Theirs are independent, and are added below.
    source = replace(
        model.scores,
        names=scorer.names,
        measured=measured,
        deviation=0 * error,
        expected=np.where(is_seen, expected, measured),
    )

    everywhere = Grouped.of(belief.predictions, codes.target)
    population = draws.population and draws.population._replace(predictions=everywhere)
    draws = replace(draws, predictions=everywhere.take(draws.positions), population=population)
    posteriors = list(estimate(scorer, draws, source, rng).values())
    values = np.column_stack([each.values for each in posteriors])
    error = draws.unlabelled_share * np.where(is_seen, error, 0.5 / np.sqrt(_FEWEST_SOURCE_ROWS))
    values = np.clip(values + error * rng.standard_normal(values.shape), 0, 1)

    known = labelled(y) & (belief.weights > 0)
    realised = scorer(everywhere.take(known), y[None, known], belief.weights[known])[0] if known.any() else None
    points = [each.estimate.target for each in posteriors]
    estimates = [interval_of(each.value, own, each.kind) for each, own in zip(points, values.T, strict=True)]
    return GroupRates(measured, estimates, values, realised)
