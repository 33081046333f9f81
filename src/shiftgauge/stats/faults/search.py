"""The search for the columns that are broken, and for each one's likeliest fault and its chance.

A broken column spoils the contexts of those that go with it. So suspects are judged again without each other, those
that stand are set aside, and the rest of the columns are searched once more without them.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain
from shiftgauge.data.encode.features import column_values
from shiftgauge.data.encode.schema import Column
from shiftgauge.stats.faults import detached, segment, slide, swapped
from shiftgauge.stats.faults.base import Candidates, ColumnFault
from shiftgauge.stats.faults.cells import Bins, Cells
from shiftgauge.stats.faults.context import Contexts, Scores, leading_axis
from shiftgauge.stats.faults.evidence import LEVEL_PRIOR, ColumnEvidence
from shiftgauge.stats.faults.registry import IN_A_SEGMENT, KINDS, SWAPPED
from shiftgauge.stats.folds import count_units

# How many broken columns a table is expected to have, before it is seen.
_EXPECTED_FAULTS = 0.05
# A column with lower log-odds than this is no suspect.
_SUSPECT = -3.0
# With a greater misfit than this, no repair is offered even for a column that the user calls broken.
_MISFIT = 9.0
# A swap takes two columns out of every context, and so needs higher ones.
_LIKELY_SWAP = -1.0
_ROUNDS, _MOST_PAIRS = 4, 3
_CONTEXT_BINS, _ROWS_A_CONTEXT_BIN = 4, 60
# Two columns whose log-odds differ by less than this, each without the other, cannot be told apart.
_TIE = 3.0
# Columns go together, so what each says of the population's level counts with this power.
_TEMPERING = 0.8
# A column has changed if its log-likelihood under the source's own shares is this far below the best.
_CHANGED = 1.0
# A slide with a lower chance than this counts as none.
_SLIGHT = 0.005
# A column has left the source's range if this share of its values lie outside that.
_BEYOND = 0.25
# No figure of a ``Gain`` is greater.
MOST_GAIN = 10.0

# The columns of each fault, and any rival.
Found = dict[tuple[int, ...], str | None]


class Gain(NamedTuple):
    """What is added to the log-odds that one column has other values by a fault, was detached, or has any fault."""

    values: float
    detached: float
    any_fault: float = 0.0


_NO_GAIN = Gain(0.0, 0.0)


class Word(NamedTuple):
    """What is known of some columns beside their rows, by name. The user says which are broken, and which sound.

    Attributes:
        where_changed: whether a column that is ``broken`` may also be as it was, as in some windows of a log.
        unusual: in a log, the columns that have moved more than is usual between its windows, each with what that adds
            to the log-odds of a fault. No other column is then suspected, unless it is ``broken``.
    """

    broken: tuple[str, ...] = ()
    sound: tuple[str, ...] = ()
    where_changed: bool = False
    unusual: Mapping[str, Gain] | None = None

    def may_be_broken(self, name: str) -> bool:
        """Whether a fault is to be sought in this column."""
        return name not in self.sound and (self.unusual is None or name in self.unusual or name in self.broken)


NO_WORD = Word()


class Suspect(NamedTuple):
    """A fault, the log-odds that its column is broken, and any other column that could be the broken one instead."""

    fault: ColumnFault
    log_odds: float
    rival: str | None = None

    @property
    def chance(self) -> float:
        """That its column is broken."""
        return float(expit(self.log_odds))


@dataclass(frozen=True, eq=False)
class Search:
    """Columns go by their place in ``bins``.

    Attributes:
        units: how many independent rows each domain has.
        relevance: how much each column bears on the label.
        gained: for some columns by name, what is added to the log-odds of a fault.
    """

    bins: Sequence[Bins]
    contexts: Contexts
    units: tuple[int, int]
    relevance: Array
    gained: Mapping[str, Gain] = field(default_factory=dict)
    _by_level: dict[int, Array] = field(default_factory=dict)
    _evidence: dict[tuple[int, frozenset[int]], ColumnEvidence] = field(default_factory=dict)
    _segments: dict[int, segment.StruckSegment | None] = field(default_factory=dict)

    @classmethod
    def of(cls, columns: Sequence[Column], relevance: Array, source: Domain, target: Domain, half: Array) -> "Search":
        """``half`` marks one half of the source's rows and then of the target's."""
        units = count_units(source.units), count_units(target.units)
        bins = [Bins.of(c, column_values(c, source.X), column_values(c, target.X), min(units)) for c in columns]
        features = [Scores.of(each.column, each.source)(np.append(each.source, each.target)) for each in bins]
        return cls(bins, Contexts.of(features, half, len(source)), units, relevance)

    def suspects(self, word: Word) -> list[Suspect]:
        """The likeliest first."""
        names = [each.column.name for each in self.bins]
        broken = {names.index(name) for name in word.broken if name in names}
        broken = {j for j in broken if not word.where_changed or self._has_changed(j)}
        broken |= {j for j, name in enumerate(names) if word.may_be_broken(name) and self._has_leapt(j)}
        found: Found = {}
        aside: set[int] = set()
        for _ in range(_ROUNDS + len(broken)):
            self._learn_levels(aside)
            others = [j for j in range(len(names)) if j not in aside and word.may_be_broken(names[j])]
            if not (new := dict.fromkeys(self._swaps(others, aside, broken)) or self._single(others, aside, broken)):
                break
            found |= new
            aside |= {j for columns in new for j in columns}
        suspects = self._finally(found, broken)
        if len(standing := {each: found[each] for each in suspects}) < len(found):
            suspects = self._finally(standing, broken)
        return sorted(suspects.values(), key=lambda each: -each.log_odds)

    def unseen(self, j: int, aside: Collection[int]) -> list[Suspect]:
        """One column's faults that leave its values much as they were, with their slight odds."""
        evidence = self._evidence_of(j, aside)
        ratios = evidence.log_ratios(self._levels(j)) + self._log_prior_odds
        pairs = zip(evidence.faults, ratios.tolist(), strict=True)
        found = [Suspect(fault, log_odds) for fault, log_odds in pairs if fault.keeps_values]
        alike = [pair for pair in self._alike if j in pair and not set(pair) & set(aside)][:_MOST_PAIRS]
        swaps = [self._as_swap(*pair, aside)[0] for pair in alike]
        return found + sorted(swaps, key=lambda each: -each.log_odds)[:1]

    @cached_property
    def _alike(self) -> list[tuple[int, int]]:
        return swapped.likely_pairs(self.bins, self.units)

    @property
    def _log_prior_odds(self) -> float:
        return float(np.log(_EXPECTED_FAULTS / len(self.bins)))

    def _gained(self, j: int, without: Collection[int]) -> Array:
        """For each of a column's faults.

        A new population can come abruptly too. Within the source's range it looks like a new zero or unit, or like a
        code that was filled in, so those gain nothing. Nor does a lost link where other columns are broken, as they may
        be why.
        """
        bins, faults = self.bins[j], self._evidence_of(j, without).faults
        gain = self.gained.get(bins.column.name, _NO_GAIN)
        is_filled = [each.is_marked and (each.kind == "emptied" or not bins.is_code) for each in faults]
        is_moved = [each.kind == "rescaled" and bins.share_beyond > _BEYOND for each in faults]
        is_detached = [each.kind == "detached" and set(without) <= {j} for each in faults]
        by_values = np.logical_or(is_filled, is_moved) * gain.values
        return np.asarray(by_values + np.multiply(is_detached, gain.detached) + gain.any_fault)

    def _has_leapt(self, j: int) -> bool:
        """Whether most of a measured column's values have left the source's range, as abruptly as can be."""
        bins = self.bins[j]
        is_abrupt = self.gained.get(bins.column.name, _NO_GAIN).values >= MOST_GAIN
        return is_abrupt and not bins.is_code and bins.share_beyond > 2 * _BEYOND

    def _finally(self, found: Found, broken: set[int]) -> dict[tuple[int, ...], Suspect]:
        """Each one without the others, if it is still a suspect then."""
        aside, suspects = {j for columns in found for j in columns}, {}
        self._learn_levels(aside)
        for columns, rival in found.items():
            j, *partner = columns
            fault, log_odds, _ = self._as_swap(j, partner[0], aside)[0] if partner else self._judged(j, aside)
            if not partner and (slides := self._slides(j, aside, fault)) > _SLIGHT:
                log_odds = float(logit(expit(log_odds) * (1 - slides)))
            if j in broken and not partner and fault.repair and self._evidence_of(j, aside).misfit > _MISFIT:
                fault = detached.Garbled(fault.column, 1.0)
            if rival is not None:
                log_odds = min(log_odds, 0.0)
            suspects[columns] = Suspect(fault, np.inf if broken & set(columns) else log_odds, rival)
        return {columns: each for columns, each in suspects.items() if each.log_odds > _SUSPECT}

    def _learn_levels(self, without: Collection[int]) -> None:
        for j in range(len(self.bins)):
            self._by_level[j] = self._evidence_of(j, without).either(self._log_prior_odds)

    def _levels(self, *columns: int) -> Array:
        """The log weights of the population's levels, from the other columns."""
        others = sum(own for j, own in self._by_level.items() if j not in columns)
        return np.asarray(np.log(LEVEL_PRIOR) + _TEMPERING * others)

    def _cells(self, j: int, without: Collection[int], struck: segment.StruckSegment | None = None) -> Cells:
        """A column beside the context that the other columns give it, but for those ``without``."""
        bins, predicted = self.bins[j], self.contexts.predicted(j, without)
        context = predicted @ leading_axis(predicted[: len(bins.source)])
        width = min(max(min(self.units) // _ROWS_A_CONTEXT_BIN, 2), _CONTEXT_BINS)
        edges = np.sort(context)[np.arange(1, width) * len(context) // width]
        of_source, of_target = np.split(np.searchsorted(edges, context), [len(bins.source)])
        if struck is not None:
            of_source[struck.in_source] = width
            of_target[struck.in_target] = width
        return Cells(bins, of_source, of_target, width + (struck is not None), predicted, self.units)

    def _evidence_of(self, j: int, without: Collection[int]) -> ColumnEvidence:
        """Of every kind of fault in one column."""
        key = j, frozenset(without) - {j}
        if key not in self._evidence:
            if j not in self._segments:
                self._segments[j] = segment.find_segment(self.bins[j], [*self.bins[:j], *self.bins[j + 1 :]])
            struck = self._segments[j]
            cells = self._cells(j, without, struck)
            in_segment = [] if struck is None else [_weighted(segment.candidates(cells, struck), IN_A_SEGMENT)]
            self._evidence[key] = ColumnEvidence.of(cells, _kinds(cells) + in_segment)
        return self._evidence[key]

    def _judged(self, j: int, without: Collection[int], levels: Array | None = None) -> Suspect:
        """A column's likeliest fault, by default at the levels that the other columns show."""
        evidence = self._evidence_of(j, without)
        ratios = evidence.log_ratios(self._levels(j) if levels is None else levels) + self._gained(j, without)
        best, log_odds = int(ratios.argmax()), float(np.logaddexp.reduce(ratios)) + self._log_prior_odds
        return Suspect(evidence.faults[best], log_odds)

    def _slides(self, j: int, without: Collection[int], fault: ColumnFault) -> float:
        """The chance that a slide, and not this fault, has moved the column."""
        evidence = self._evidence_of(j, without)
        likelihood = float(evidence.best[evidence.faults.index(fault)])
        return slide.chance_instead(self._cells(j, without, self._segments[j]), fault, likelihood)

    def _has_changed(self, j: int) -> bool:
        evidence = self._evidence_of(j, ())
        return bool(evidence.either(0.0).max() - evidence.unchanged > _CHANGED)

    def _single(self, columns: list[int], aside: set[int], broken: set[int]) -> Found:
        """The columns to set aside next, each with any rival."""
        if known := [j for j in columns if j in broken]:
            return {(j,): None for j in known}
        odds = {j: self._judged(j, aside).log_odds for j in columns}
        # A fault makes the population look new through the contexts that it spoils, so the levels' prior is tried too.
        doubted = [j for j in columns if max(odds[j], self._judged(j, aside, np.log(LEVEL_PRIOR)).log_odds) > _SUSPECT]
        # Two faults can spoil each other's contexts so that neither fits.
        misfits = [j for j in columns if self._evidence_of(j, aside).but_for_misfit + self._log_prior_odds > 0]
        if not (doubted := doubted or (misfits if len(misfits) > 1 else [])):
            return {}
        self._learn_levels(aside | set(doubted))
        alone = {j: self._judged(j, aside | set(doubted)).log_odds for j in doubted}
        if standing := [j for j in doubted if alone[j] > 0]:
            return {(j,): None for j in standing}
        suspects = sorted(
            (j for j in doubted if max(odds[j], alone[j]) > _SUSPECT), key=lambda j: -max(odds[j], alone[j])
        )
        if len(suspects) < 2:
            return {(j,): None for j in suspects}
        # The odds that only j is broken, against only k, are the ratio of each one's odds without the other.
        j, k = suspects[:2]
        own, other = self._judged(j, aside | {k}).log_odds, self._judged(k, aside | {j}).log_odds
        if odds[k] < 0 or own > 0 or abs(own - other) > _TIE:
            return {(j if odds[k] < 0 or own > other else k,): None}
        j, k = sorted((j, k), key=lambda each: -self.relevance[each])
        return {(j,): self.bins[k].column.name}

    def _swaps(self, columns: list[int], aside: set[int], broken: set[int]) -> list[tuple[int, ...]]:
        """The pairs that are likelier to be swapped than to be broken each in a way of its own."""
        columns = [j for j in columns if j in broken or self._has_changed(j)]
        found: list[tuple[int, ...]] = []
        for first, second in swapped.likely_pairs([self.bins[j] for j in columns], self.units)[:_MOST_PAIRS]:
            j, k = columns[first], columns[second]
            if not any({j, k} & set(pair) for pair in found):
                suspect, lead = self._as_swap(j, k, aside)
                if lead > 0 and (suspect.log_odds > _LIKELY_SWAP or broken & {j, k}):
                    found.append((j, k))
        return found

    def _as_swap(self, j: int, k: int, aside: Collection[int]) -> tuple[Suspect, float]:
        """The swap, and its log-odds against a fault in either column or in both."""
        levels, without = self._levels(j, k), {j, k, *aside}
        log_odds = self._log_prior_odds + np.log(2 * SWAPPED / (len(self.bins) - 1))
        log_odds += sum(self.gained.get(self.bins[each].column.name, _NO_GAIN).any_fault for each in (j, k))
        singles = []
        for own, other in ((j, k), (k, j)):
            cells = self._cells(own, without)
            kinds = [swapped.candidates(cells, self.bins[other]), *_kinds(cells)]
            log_odds += ColumnEvidence.of(cells, kinds).log_ratios(levels)[0]
            # Once swapped back, its values must go with its context.
            cells = replace(cells, bins=swapped.undone(self.bins[own], self.bins[other], min(self.units)))
            log_odds -= np.logaddexp.reduce(
                [0, *ColumnEvidence.of(cells, [detached.candidates(cells)]).log_ratios(levels)]
            )
            singles.append(self._judged(own, without).log_odds)
        j, k = sorted((j, k), key=lambda each: -self.relevance[each])
        suspect = Suspect(swapped.Swapped(self.bins[j].column, self.bins[k].column), float(log_odds))
        return suspect, float(log_odds - np.logaddexp.reduce([*singles, sum(singles)]))


def _kinds(cells: Cells) -> list[Candidates]:
    return [_weighted(own, chance) for candidates, chance in KINDS.items() if (own := candidates(cells))]


def _weighted(kind: Candidates, chance: float) -> Candidates:
    return kind._replace(prior=kind.prior * chance)
