"""How the target's classes may depart from an explanation: a multinomial logit model.

With an explanation's centred log-probabilities l(x), the source's centred log-prevalence c, and smooth functions b(x)
of where a row lies:

    logit_k(x) = c_k + exp(slope) (l_k(x) - c_k)          the labels are less predictable, or more
               + (reversal + local_slope . b(x)) l_k(x)   the same, and far enough to reverse the rule
               + shift_k + local_shift_k . b(x)           a class is commoner
               + agreement [k is the model's prediction]  the model is right more often, or less
               + refit r_k(x)                             for a learner of ours: see ``LogitDesign.refit``
               + extra . t_k(x)                           where models are compared: one of them is right more often
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import logit

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.stats.laplace import Bound, Expansion
from shiftgauge.stats.nystroem import COMPONENTS
from shiftgauge.stats.stacking import normalised
from shiftgauge.tasks.evidence import Evidence

# Beyond this many classes, only the commonest have shifts of their own.
_MOST_SHIFTS = 32
# A prevalence is taken to lie at least this far from 0 and 1, where its log-odds have no bound.
_EDGE = 1e-4
_STEEPEST = 3.0


@dataclass(frozen=True, eq=False)
class Layout:
    """Which parameter is which.

    Attributes:
        shifted: the classes that have a shift. Of two, one is enough.
        scale: what one unit of a shift adds, such that the log-odds of any two classes move by a unit.
        prevalence: the source's.
        extra: how many terms a design has been given.
    """

    shifted: Array
    scale: float
    prevalence: Array
    extra: int = 0

    @classmethod
    def of(cls, order: Array, prevalence: Array) -> "Layout":
        """For these classes, the commonest first."""
        return cls(order[:1], 1.0, prevalence) if len(order) == 2 else cls(order[:_MOST_SHIFTS], 0.5**0.5, prevalence)

    def contrasts(self, values: Array | float) -> Array:
        """From a value for each class, each shifted one's difference from the others, or if all are, from the mean."""
        values = values + np.zeros(len(self.prevalence))
        others = np.delete(values, self.shifted)
        return values[self.shifted] - (others if len(others) else values).mean()

    @cached_property
    def pivot(self) -> Array:
        """(classes, 1): c in the formula. Flatter odds tend to these, and so leave a rare class rare."""
        return _centred(np.log(self.prevalence + 1e-3)[None])

    @property
    def local_width(self) -> int:
        """How many of the smooth functions each class's shift has. All classes together have twice their number."""
        return min(2 * COMPONENTS // len(self.shifted), COMPONENTS)

    @cached_property
    def kinds(self) -> Array:
        """Each parameter's name in the formula."""
        shifts = len(self.shifted)
        counts = {"extra": self.extra, "slope": 1, "reversal": 1, "agreement": 1, "refit": 1, "shift": shifts}
        counts |= {"local_slope": COMPONENTS, "local_shift": shifts * self.local_width}
        return np.repeat(list(counts), list(counts.values()))

    def steepness(self, theta: Array) -> Array:
        """(..., 1): exp(slope)."""
        return np.exp(np.minimum(self.part(theta, "slope"), _STEEPEST))

    def factor(self, theta: Array) -> Array:
        """(..., 1): what the log-probabilities of every row are multiplied by."""
        return self.steepness(theta) + self.part(theta, "reversal")

    def part(self, theta: Array, kind: str) -> Array:
        """The parameters of one kind, along the last axis."""
        return theta[..., self.kinds == kind]


@dataclass(frozen=True, eq=False)
class LogitDesign:
    """The formula above for some rows. Arrays are (classes, rows).

    Attributes:
        predicted: the model's predicted class in each row.
        basis: gives b(x), which is worked out only if it is needed.
        refit: what a learner's fit to the whole source adds to its cross-fitted copies' log-probabilities. The
            explanations rest on those copies, so left alone they would take each such move for a mistake.
        extra: (terms, classes, rows): t(x).
    """

    layout: Layout
    base: Array
    predicted: Array
    basis: Callable[[], Array]
    refit: Array | None = None
    extra: Array | None = None

    @classmethod
    def of(
        cls, layout: Layout, logs: Array, predicted: Array, basis: Callable[[], Array], refit: Array | None = None
    ) -> "LogitDesign":
        """From (rows, classes) of log-probabilities."""
        return cls(layout, _centred(logs), predicted, basis, None if refit is None else _centred(refit))

    def take(self, rows: Array) -> "LogitDesign":
        refit, extra = (None if each is None else each[..., rows] for each in (self.refit, self.extra))
        basis = cache(lambda: self.basis()[:, rows])
        base, predicted = self.base[:, rows], self.predicted[rows]
        return replace(self, base=base, predicted=predicted, basis=basis, refit=refit, extra=extra)

    def with_terms(self, terms: Array) -> "LogitDesign":
        return replace(self, layout=replace(self.layout, extra=len(terms)), extra=terms)

    def supporting(self, evidence: Evidence) -> "LogitDesign":
        return self

    def logits(self, thetas: Array) -> Array:
        """(draws, classes, rows), from (draws, parameters)."""
        layout, thetas = self.layout, thetas.astype(np.float32)
        slopes = layout.factor(thetas)
        shifts = layout.part(thetas, "shift")[:, :, None]
        local_slope, local_shift = layout.part(thetas, "local_slope"), layout.part(thetas, "local_shift")
        if local_slope.any() or local_shift.any():
            slopes = slopes + local_slope @ self._basis
            by_class = local_shift.reshape(len(thetas), len(layout.shifted), -1)
            shifts = shifts + by_class @ self._basis[: layout.local_width]
        logits = slopes[:, None] * self.base
        logits += (1 - layout.steepness(thetas))[:, None] * layout.pivot
        logits[:, layout.shifted] += np.float32(layout.scale) * shifts
        logits += layout.part(thetas, "agreement")[:, None] * self._agreement
        if self.refit is not None:
            logits += layout.part(thetas, "refit")[:, None] * self.refit
        if self.extra is not None:
            logits += np.tensordot(layout.part(thetas, "extra"), self.extra, 1)
        return logits

    def probabilities(self, thetas: Array) -> Array:
        """(draws, classes, rows)."""
        values = self.logits(thetas)
        values -= values.max(axis=1, keepdims=True)
        np.exp(values, out=values)
        values /= values.sum(axis=1, keepdims=True)
        return values

    @cached_property
    def terms(self) -> Array:
        """(parameters, classes, rows): the derivative of the logits, where the slope is 0."""
        terms = self.logits(np.eye(len(self.layout.kinds))) - self.base
        terms[self.layout.kinds == "slope"] = self.base - self.layout.pivot
        return terms

    def log_likelihood(self, theta: Array, y: Array, weights: Array) -> Expansion:
        is_slope = self.layout.kinds == "slope"
        factor = np.exp(min(theta[is_slope].item(), _STEEPEST))
        linear = np.where(is_slope, factor - 1, theta).astype(np.float32)
        logs = normalised((self.base + np.tensordot(linear, self.terms, 1)).T).T
        p, rows = np.exp(logs), np.arange(len(y))
        scores = self.terms - np.einsum("dkn,kn->dn", self.terms, p)[:, None]
        scores[is_slope] *= factor
        gradient = scores[:, y, rows] @ weights
        if len(p) == 2:  # The same information, for half the work.
            scores, p = scores[:, :1] - scores[:, 1:], p.prod(axis=0)
        flat = (scores * np.sqrt(p * weights, dtype=np.float32)).reshape(len(theta), -1)
        return Expansion(float(logs[y, rows] @ weights), gradient, flat @ flat.T, int(is_slope.argmax()))

    def bounds(self, theta: Array, means: Array, weights: Array, units: int) -> Iterator[Bound]:
        """Each prevalence's log-odds are taken to be linear in the shifts.

        Flatter odds would also move a prevalence, but on real shifts a new prevalence says nothing of the slope.
        """
        layout = self.layout
        p = self.probabilities(theta[None])[0].astype(float)
        shares = np.clip(p @ weights, _EDGE, 1 - _EDGE)
        spread = shares * (1 - shares)
        jacobian = (np.diag(p @ weights) - (p * weights) @ p.T) / spread[:, None]
        # The sampling error of the rows' labels, and that of the sample which stands for the rows here.
        variance = ((p * (1 - p)) @ weights + _EDGE) / units + p.var(axis=1) * max(1 / len(weights) - 1 / units, 0)
        ends = logit(np.clip(means, 0.5 / (units + 1), 1 - 0.5 / (units + 1)))
        for code in layout.shifted.tolist():
            if np.ptp(means[:, code]) < 1:
                slope = np.zeros(len(theta))
                slope[layout.kinds == "shift"] = layout.scale * jacobian[code, layout.shifted]
                low, high = ends[:, code] - logit(shares[code]) + slope @ theta
                yield Bound(slope, low, high, variance[code] / spread[code] ** 2)

    @cached_property
    def _agreement(self) -> Array:
        return (self.predicted == np.arange(len(self.base))[:, None]).astype(np.float32)

    @cached_property
    def _basis(self) -> Array:
        """A handful of rows has fewer functions, and the rest are 0."""
        basis = self.basis()
        return np.pad(basis, ((0, COMPONENTS - len(basis)), (0, 0)))


def _centred(logs: Array) -> Array:
    return np.ascontiguousarray(logs.T - logs.mean(axis=1), np.float32)
