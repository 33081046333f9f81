"""The odds that one column is broken, against a new population.

A sound column is the source's, reweighted. A broken one is the source's with a fault, and reweighted too. A new
population can also imitate some faults, as when prices rise. How far the population differs is a *level* that all
columns share, and that is learnt from the others: where they fit as they are, one that does not is suspect.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from shiftgauge.core.types import Array
from shiftgauge.stats.faults.base import Candidates, ColumnFault
from shiftgauge.stats.faults.cells import Cells
from shiftgauge.stats.faults.likelihood import SCREENING, STATES, log_likelihoods

# The candidates of each kind that are worked out in full, for each screening state.
_KEPT = 2
# Each level's typical roughness, and its probability.
_TYPICAL, LEVEL_PRIOR = np.array([(0.0, 0.4), (0.01, 0.2), (0.04, 0.25), (0.15, 0.15)]).T
# A state's three scales are about these multiples of that, and their probability falls with this power of the ratio.
_MULTIPLES, _TAILS, _SLIGHT = np.array([1.0, 3.0, 2.0]), 1.2, 0.02
# The chance that a column moves by itself in a population that is otherwise the same.
_ALONE = 0.03
# A fault that leaves a rougher misfit than this explains nothing.
_MOST_ROUGH = 0.2


def _state_priors() -> Array:
    """(levels, states)."""
    ratios = (STATES + _SLIGHT * _MULTIPLES) / ((_TYPICAL[:, None, None] + _SLIGHT) * _MULTIPLES)
    priors = softmax(-_TAILS * np.abs(np.log(ratios)).sum(axis=-1), axis=-1)
    # A column that moves by itself is as rough as at the next level, with any tilt of its own and none by its context.
    alone = np.exp(-_TAILS * np.abs(np.log(ratios[1, :, 0]))) * (STATES[:, 1] > 0) * (STATES[:, 2] == 0)
    priors[0] = (1 - _ALONE) * ~STATES.any(axis=1) + _ALONE * alone / alone.sum()
    return np.asarray(priors)


@dataclass(frozen=True, eq=False)
class ColumnEvidence:
    """The log-likelihood of one column's counts at each level.

    Attributes:
        unchanged: under the source's own shares.
        sound: (levels,).
        broken: (faults, levels), with each fault's log prior added.
        best: each fault's log-likelihood in the state that suits it most.
        but_for_misfit: the best fault's log prior plus its log-likelihood ratio, were it allowed any misfit.
        misfit: by how much the log-likelihood would then rise, or rise under a sound column.
    """

    unchanged: float
    sound: Array
    faults: Sequence[ColumnFault]
    broken: Array
    best: Array
    but_for_misfit: float
    misfit: float

    @classmethod
    def of(cls, cells: Cells, kinds: Sequence[Candidates]) -> "ColumnEvidence":
        """With the most promising candidates of each of these kinds."""
        kinds = [_promising(cells, each) for each in kinds]
        found = log_likelihoods(cells, np.concatenate([cells.expected[None], *(each.expected for each in kinds)]))
        prior = np.concatenate([each.prior for each in kinds])
        imitated = np.concatenate([np.outer(each.imitated, each.by_level) for each in kinds])
        imitated[:, -1] += np.concatenate([each.if_far * each.prior for each in kinds])
        with np.errstate(divide="ignore"):
            states = np.log(_state_priors())

            def by_level(likelihoods: Array, allowed: Array) -> Array:
                return np.asarray(np.logaddexp.reduce(likelihoods[..., None, allowed] + states[:, allowed], axis=-1))

            reweighted = by_level(found, STATES[:, 0] >= 0)
            sound = np.logaddexp.reduce([reweighted[0], *(reweighted[1:] + np.log(imitated))])
            but_for_misfit = float(np.max(reweighted[1:, -1] + np.log(prior)) - reweighted[0, -1])
            broken = by_level(found[1:], STATES[:, 0] <= _MOST_ROUGH) + np.log(prior)[:, None]
        faults = [fault for each in kinds for fault in each.faults]
        misfit = float(reweighted[0, -1] + max(but_for_misfit, 0) - broken[:, -1].max())
        return cls(float(found[0, 0]), sound, faults, broken, found[1:].max(axis=1), but_for_misfit, misfit)

    def either(self, log_odds: float) -> Array:
        """(levels,): the log-likelihood, if the column is broken with these prior odds."""
        return np.asarray(np.logaddexp.reduce([self.sound, *(self.broken + log_odds)]))

    def log_ratios(self, levels: Array) -> Array:
        """Each fault's log prior plus its log-likelihood ratio against a sound column, at these log weights."""
        return np.asarray(np.logaddexp.reduce(self.broken + levels, axis=1) - np.logaddexp.reduce(self.sound + levels))


def _promising(cells: Cells, kind: Candidates) -> Candidates:
    if len(kind.faults) <= _KEPT * len(SCREENING):
        return kind
    scores = log_likelihoods(cells, kind.expected, SCREENING) + np.log(kind.prior + 1e-300)[:, None]
    kept = np.unique(np.argsort(-scores, axis=0, kind="stable")[:_KEPT])
    faults = [kind.faults[each] for each in kept]
    return kind._replace(
        faults=faults, prior=kind.prior[kept], imitated=kind.imitated[kept], expected=kind.expected[kept]
    )
