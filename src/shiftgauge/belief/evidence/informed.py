"""A belief after the evidence: its explanations weighed again, and worlds drawn from what each has become."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from shiftgauge.belief.belief import Belief, Views
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.evidence.departures import Departures
from shiftgauge.belief.evidence.facts import Evidence
from shiftgauge.belief.evidence.posterior import Likelihood, Normal, Rows
from shiftgauge.belief.evidence.sampled import Sampled
from shiftgauge.belief.evidence.sizes import sizes
from shiftgauge.belief.worlds import explanation_weights, unknown_scales, within_shares
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain
from shiftgauge.methods.scaling import subsample
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.folds import count_units

WORLDS, _WORLDS_BEFORE = 256, 64
_LIGHTEST = 1e-4
# Labels that are this much less likely than usual, as a logarithm, do not yet count against a world.
_SLACK = 1.0
_MOST_ROWS, _MOST_CELLS, _CHUNK_CELLS, _FITTED_CELLS = 30_000, 400_000, 500_000, 4000


class Account(NamedTuple):
    """An explanation, heard or not, under one size of departure from it."""

    view: tuple[int, int]
    changed: bool
    log_weight: float
    unknowns: Normal


@dataclass(frozen=True, eq=False)
class Informed(Sampled):
    """What the target's labels probably are, given a belief and the evidence.

    Attributes:
        copies: if cross-fitted copies of the model are the explanations' learners, their probabilities by row and fold.
    """

    belief: Belief
    evidence: Evidence
    everywhere: Predictions
    copies: Callable[[Domain, Array], Array] | None = None

    @property
    def comparison(self) -> Comparison:
        return self.belief.comparison

    @property
    def _sizes(self) -> tuple[int, int]:
        return int(np.clip(_MOST_CELLS // len(self.belief.class_order), 1000, _MOST_ROWS)), _FITTED_CELLS

    @cached_property
    def every_label(self) -> Array:
        """Each target row's label, or -1."""
        y = np.full(len(self.everywhere), -1)
        y[self.evidence.positions] = self.evidence.y
        return y

    @property
    def possible_classes(self) -> Array:
        """Which classes some target row may have."""
        known, shares = self.every_label >= 0, self.evidence.shares
        seen = np.bincount(self.every_label[known], self.every_weight[known], len(self.belief.class_order)) > 0
        return seen | (not self.is_complete and (shares is None or shares[1] > 0))

    @property
    def doubt(self) -> float:
        """How far the figures still rest on the source: 1 without labels, and 0 with all of them."""
        source = self.belief.comparison.units[0]
        return self.unlabelled_share * source / (source + len(self.evidence.y))

    @cached_property
    def y(self) -> Array:
        """Their labels, or -1."""
        return self.every_label[self.positions]

    @cached_property
    def accounts(self) -> list[Account]:
        """Each of them, with its unknowns fitted to the evidence."""
        belief, found = self.belief, []
        prior = explanation_weights(belief.signs, belief.constants)
        every_size = list(sizes(belief))
        for view, departures in self._departures.items():
            likelihood, start = self._likelihood(departures), None
            for weight, changed, scales in every_size:
                spreads = departures.spreads(scales)
                unknowns = likelihood.posterior(spreads, 0 * spreads if start is None else start)
                found.append(Account(view, changed, np.log(prior[view] * weight) + unknowns.log_evidence, unknowns))
                start = unknowns.mean
        return found

    @cached_property
    def account_weights(self) -> Array:
        """The weight of each account."""
        return softmax([each.log_weight for each in self.accounts])

    @property
    def changed_rule(self) -> float:
        """The weight of a labelling rule that departs further than any explanation allows."""
        return 0.0 if self.is_complete else float(self.account_weights @ [each.changed for each in self.accounts])

    @property
    def explanation_weights(self) -> dict[str, float]:
        """Each explanation's weight by name, and that of a changed rule, the heaviest first."""
        if self.is_complete:
            return {}
        found: Counter[str] = Counter()
        for account, weight in zip(self.accounts, self.account_weights.tolist(), strict=True):
            name = self.belief.explanations[account.view[0]].name
            found["a changed labelling rule" if account.changed else name] += weight
        return dict(found.most_common())

    def centres(self) -> Iterator[tuple[Array, Array]]:
        """The likeliest world of each account that counts: their weights, and labels as (worlds, classes, rows)."""
        for view, own in self._counting.items():
            weights = np.array([2 * pairs / WORLDS for _, pairs in own])
            for chunk, labels in self._labels(view, np.array([unknowns.mean for unknowns, _ in own]), None):
                yield weights[chunk], labels

    @cached_property
    def expected(self) -> Array:
        """(classes, rows): their weighted mean."""
        parts = [np.tensordot(weights, labels, 1) for weights, labels in self.centres()]
        return np.array(parts, np.float32).sum(axis=0)

    def worlds(self) -> Iterator[tuple[tuple[int, int], Array]]:
        """Equally likely worlds about those, a few at a time: their view, and their labels.

        Twice as many are drawn, and those that the labels speak against far more than usual are kept less often.
        """
        rng, drawn, overlooked, views = generator(self.seed, "evidence", "worlds"), [], [], []
        for number, (view, own) in enumerate(self._counting.items()):
            likelihood = self._likelihood(self._departures[view])
            for (mean, covariance, _), pairs in own:
                luck = rng.normal(size=(2 * pairs, len(mean))) @ np.linalg.cholesky(covariance).T
                drawn.append(mean + (steps := np.concatenate([luck, -luck])))
                overlooked.append(likelihood.overlooked(mean, steps))
                views += [number] * len(steps)
        unknowns, excess = np.concatenate(drawn), np.concatenate(overlooked)
        chances = np.cumsum(np.exp(-np.maximum(excess - max(np.median(excess), 0) - _SLACK, 0)))
        kept = np.searchsorted(chances, (np.arange(WORLDS) + 0.25) * chances[-1] / WORLDS)
        for number, view in enumerate(self._counting):
            places = np.flatnonzero(np.take(views, kept) == number)
            yield from ((view, labels) for _, labels in self._labels(view, unknowns[kept[places]], places))

    @cached_property
    def _counting(self) -> dict[tuple[int, int], list[tuple[Normal, int]]]:
        """By view, the unknowns of each account that gets any pairs of worlds, and how many."""
        found = defaultdict(list)
        pairs = np.diff(np.round(np.cumsum(self.account_weights) * WORLDS / 2), prepend=0).astype(int)
        for account, count in zip(self.accounts, pairs.tolist(), strict=True):
            if count:
                found[account.view].append((account.unknowns, count))
        return found

    def _labels(self, view: tuple[int, int], unknowns: Array, places: Array | None) -> Iterator[tuple[slice, Array]]:
        """Rows that no label speaks for keep the belief's own spread, from its worlds at ``places``."""
        departures, known = self._departures[view], np.flatnonzero(self.y >= 0)
        step = max(1, _CHUNK_CELLS // departures.base.size)
        for start in range(0, len(unknowns), step):
            labels = softmax(departures.logits(unknowns[(chunk := slice(start, start + step))]), axis=1)
            if places is not None and (silent := self.selection.silent).any():
                labels += silent.astype(np.float32) * (self._before[places[chunk] % _WORLDS_BEFORE] - labels)
            if self.evidence.shares is not None:
                labels = within_shares(labels, self.bounds_of_others, self.every_weight[self.positions] * (self.y < 0))
            labels[:, :, known] = self.y[known] == np.arange(labels.shape[1])[:, None]
            yield chunk, labels

    @cached_property
    def _views(self) -> Views:
        return self.belief.views(self.predictions, self.positions)

    @cached_property
    def _before(self) -> Array:
        return self.belief.drawn(self._views, _WORLDS_BEFORE, generator(self.seed, "evidence", "before"))

    @cached_property
    def _departures(self) -> dict[tuple[int, int], Departures]:
        belief = self.belief
        prior, views = explanation_weights(belief.signs, belief.constants), self._views
        shares, seen = belief.comparison.reference.class_shares, belief.class_order
        order = seen[np.argsort(-shares[seen], kind="stable")]
        slope = float(np.exp(unknown_scales(belief.signs, belief.constants)[0]))
        shared = self.predictions.codes, order, self._regions, self.selection.reach, self._news()
        return {key: Departures.of(view, slope, *shared) for key, view in views.items() if prior[key] >= _LIGHTEST}

    def _news(self) -> Array | None:
        """How far the model's fit to the whole source has moved from its copies, in log-probabilities.

        The explanations rest on those copies, so left alone they would take each such move for a mistake.
        """
        if self.copies is None or self.predictions.scores is None:
            return None
        copies = self.copies(self.rows, self.belief.comparison.fold_of_every_row[self.positions])
        return np.log((self.predictions.scores + 1e-4) / (copies + 1e-4))

    @cached_property
    def bounds_of_others(self) -> Array:
        """The known shares, as those of the rows without a label."""
        shares = self.evidence.shares
        assert shares is not None
        unknown, *known = np.bincount(self.every_label + 1, self.every_weight, shares.shape[1] + 1)
        return np.clip((shares * self.every_weight.sum() - known) / unknown, 0, 1)

    def _likelihood(self, departures: Departures) -> Likelihood:
        most = max(500, _FITTED_CELLS // len(departures.base))
        labelled, others = np.flatnonzero(self.y >= 0), np.flatnonzero((self.y < 0) & ~self._is_foreign[self.positions])
        count = count_units(self.rows.units[others])
        labelled, others = labelled[subsample(labelled, most)], others[subsample(others, most // 2)]
        weights = self.every_weight[self.positions[others]]
        # The labels of one unit count as one.
        unit = pd.factorize(self.rows.units[labelled])[0]
        return Likelihood(
            Rows(departures.take(labelled), 1 / np.bincount(unit)[unit]),
            self.y[labelled],
            Rows(departures.take(others), weights / weights.sum()),
            None if self.evidence.shares is None else self.bounds_of_others,
            count,
        )
