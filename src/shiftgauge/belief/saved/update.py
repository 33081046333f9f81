"""Voices after the evidence: each one's weight, slope and shifts, and worlds drawn about them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.constants import LABEL_POWER
from shiftgauge.belief.evidence.departures import Departures
from shiftgauge.belief.evidence.posterior import Likelihood, Normal, Rows
from shiftgauge.belief.evidence.sizes import sizes
from shiftgauge.belief.saved.voices import Voice
from shiftgauge.belief.worlds import within_shares
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.methods.scaling import subsample

_WORLDS, _ROWS_FOR_SHARES = 200, 1000


class Known(NamedTuple):
    """Labelled rows' classes and units, and the least and the most of each class, if any share is known."""

    y: Array
    units: Array
    shares: Array | None


@dataclass(frozen=True, eq=False)
class Update:
    """The unknowns are those that evidence fits in ``assess``. A saved voice takes its slope and its shifts.

    Attributes:
        logs: (voices, rows, classes): log-probabilities for a sample of the target, and then for the labelled rows,
            from fits that did not see their labels.
        predictions, regions: the baseline's answers on those rows, and ``regions_of`` them.
    """

    belief: Belief
    voices: Sequence[Voice]
    logs: Array
    predictions: Array
    regions: Array
    known: Known

    @property
    def _rows(self) -> int:
        return len(self.predictions) - len(self.known.y)

    @cached_property
    def _departures(self) -> list[Departures]:
        shares, seen = self.belief.comparison.reference.class_shares, self.belief.class_order
        order, reach = seen[np.argsort(-shares[seen], kind="stable")], np.ones(len(self.predictions))
        return [Departures.of(logs, 1.0, self.predictions, order, self.regions, reach) for logs in self.logs]

    @cached_property
    def _fits(self) -> list[list[Normal]]:
        """For each voice, its unknowns under each size of departure, whose prior weight is in the evidence."""
        y, units, shares = self.known
        unit, others, found = pd.factorize(units)[0], subsample(self.predictions[: self._rows], _ROWS_FOR_SHARES), []
        for each in self._departures:
            labelled = Rows(each.take(self._rows + np.arange(len(y))), 1 / np.bincount(unit)[unit])
            free = Rows(each.take(others), np.full(len(others), 1 / len(others)))
            likelihood, own = Likelihood(labelled, y, free, shares, self.belief.comparison.units[1]), list[Normal]()
            for size in sizes(self.belief):
                spreads = each.spreads(size.scales)
                fit = Normal(0 * spreads, np.diag(spreads**2), 0.0)
                if len(y) or shares is not None:
                    fit = likelihood.posterior(spreads, own[-1].mean if own else fit.mean)
                own.append(fit._replace(log_evidence=fit.log_evidence + np.log(size.weight)))
            found.append(own)
        return found

    @cached_property
    def _weights(self) -> Array:
        """(voices, sizes)."""
        evidence = np.array([[fit.log_evidence for fit in own] for own in self._fits])
        prior = np.log([each.weight + 1e-300 for each in self.voices])
        return softmax(prior + LABEL_POWER * logsumexp(evidence, axis=1))[:, None] * softmax(evidence, axis=1)

    def informed(self) -> list[Voice]:
        """The voices with their new weights, each moved to its expected unknowns and to any known shares."""
        found = []
        for number, (voice, fits) in enumerate(zip(self.voices, self._fits, strict=True)):
            mean = softmax([fit.log_evidence for fit in fits]) @ [fit.mean for fit in fits]
            blocks, shifts = self._departures[number].only_shifts().blocks, np.zeros(self.logs.shape[2])
            for block, value in zip(blocks, mean[self._departures[number].shifts()], strict=True):
                shifts[block.direction] += value * block.features[0, 0]
            slope = 1 + float(mean[0])
            if self.known.shares is not None:
                before = softmax(slope * self.logs[number, : self._rows] + shifts, axis=1).T + 1e-12
                after = within_shares(before[None].copy(), self.known.shares, np.ones(self._rows))[0]
                shifts += np.log(after / before).mean(axis=1)
            found.append(replace(voice.moved(slope, shifts), weight=float(self._weights[number].sum())))
        return found

    def labellings(self, rng: np.random.Generator) -> Iterator[Array]:
        """Equally likely labels for the sample of the target, a few at a time, as (labellings, classes, rows)."""
        counts = np.diff(np.round(np.cumsum(self._weights) * _WORLDS), prepend=0).reshape(self._weights.shape)
        order = self.belief.class_order
        for number, size in np.argwhere(counts).tolist():
            fit, departures = self._fits[number][size], self._departures[number].take(np.arange(self._rows))
            drawn = rng.multivariate_normal(fit.mean, fit.covariance, int(counts[number, size]), method="cholesky")
            for chunk in np.array_split(drawn, -(-len(drawn) // 10)):
                labels = softmax(departures.logits(chunk), axis=1)
                if self.known.shares is not None:
                    labels = within_shares(labels, self.known.shares, np.ones(self._rows))
                above = np.cumsum(labels[:, order], axis=1)[:, :-1]
                codes = np.sum(rng.random((len(chunk), 1, self._rows), np.float32) >= above, axis=1, keepdims=True)
                yield (codes == order.argsort()[:, None]).astype(np.float32)
