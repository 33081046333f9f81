"""The bounds of Lee et al. 2019, term by term, under the paper's numbers.

R_S and R_T are mean losses between two hypotheses on the source and on the target; h_S* and h_T* are the
best in the class for each domain. Excess risk is R_T(h, f_T) - R_T(h_T*, f_T), with f_T the true labelling.
A term is a number or an ``Estimate``: ``phd`` measures any R between two known hypotheses, and ``rademacher``
a complexity. A term that needs target labels or a true minimiser is None unless you supply it.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, SupportsFloat

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.measures.samples import require_count, require_probability

__all__ = [
    "Bound",
    "inequality_2",
    "inequality_3",
    "lemma_1",
    "margin_loss",
    "theorem_1",
    "theorem_2",
    "theorem_3",
    "theorem_4",
    "theorem_7",
]

_EXCESS = "excess target risk"


@dataclass(frozen=True)
class Bound:
    """``quantity`` is at most the sum of ``terms``, with probability ``level``.

    Attributes:
        terms: each term's value by name, None where it is unknown.
        ceiling: what the quantity cannot exceed in any case, which is the largest possible loss.

    Examples:
        >>> from shiftgauge.measures import Bound
        >>> print(Bound("excess target risk", {"phd": 0.125, "infeasible": None}))
        excess target risk <= 0.1250 + unknown
            0.1250  phd
           unknown  infeasible
    """

    quantity: str
    terms: Mapping[str, float | None]
    level: float = 1.0
    ceiling: float = 1.0

    @property
    def unknown(self) -> tuple[str, ...]:
        """The names of the terms without a value."""
        return tuple(name for name, value in self.terms.items() if value is None)

    @property
    def known(self) -> float:
        """The sum of the terms that have a value. It is not itself a bound while any term is unknown."""
        return math.fsum(value for value in self.terms.values() if value is not None)

    @property
    def value(self) -> float | None:
        """The bound, or None while any term is unknown."""
        return None if self.unknown else self.known

    @property
    def vacuous(self) -> bool:
        """Whether the known terms alone reach the ceiling, so that the bound says nothing."""
        return self.known >= self.ceiling

    def __str__(self) -> str:
        total = f"{self.known:.4f}" + (" + unknown" if self.unknown else "")
        lines = [f"{self.quantity} <= {total}" + (f", with probability {self.level:g}" if self.level < 1 else "")]
        for name, value in self.terms.items():
            lines.append(f"  {'unknown' if value is None else format(value, '.4f'):>8}  {name}")
        if self.vacuous:
            lines.append(f"Vacuous: the {self.quantity} cannot exceed {self.ceiling:g} in any case.")
        return "\n".join(lines)


def inequality_2(
    *,
    source_risk: SupportsFloat,
    s_disc: SupportsFloat,
    infeasible: SupportsFloat | None = None,
    max_loss: float = 1.0,
) -> Bound:
    """Excess risk <= R_S(h, h_S*) + S-disc + R_T(h_S*, h_T*) (Kuroki et al. 2019).

    The last term is ``infeasible``. ``max_loss`` is the loss's largest value; pass infinity if it has none.

    Examples:
        >>> from shiftgauge.measures import bounds
        >>> bounds.inequality_2(source_risk=0.125, s_disc=0.25, infeasible=0.0).value
        0.375
    """
    return _bound(_EXCESS, {"source_risk": source_risk, "s_disc": s_disc, "infeasible": infeasible}, max_loss=max_loss)


def inequality_3(
    *,
    source_risk: SupportsFloat,
    discrepancy: SupportsFloat,
    infeasible: SupportsFloat | None = None,
    max_loss: float = 1.0,
) -> Bound:
    """Excess risk <= R_S(h, h_S*) + disc + R_T(h_S*, h_T*) (Mansour et al. 2009); see ``inequality_2``.

    Examples:
        >>> from shiftgauge.measures import bounds
        >>> bounds.inequality_3(source_risk=0.125, discrepancy=0.9).vacuous
        True
    """
    terms = {"source_risk": source_risk, "discrepancy": discrepancy, "infeasible": infeasible}
    return _bound(_EXCESS, terms, max_loss=max_loss)


def theorem_1(
    *, risk: SupportsFloat, phd: SupportsFloat, infeasible: SupportsFloat | None = None, max_loss: float = 1.0
) -> Bound:
    """Excess risk <= R_T(h, h1) + PHD(h1, h2) + R_T(h2, h_T*), if the loss obeys the triangle inequality.

    The terms are ``risk``, which is 0 when h is h1, ``phd`` and ``infeasible``.

    Examples:
        >>> from shiftgauge.measures import bounds
        >>> bound = bounds.theorem_1(risk=0.0, phd=0.25)
        >>> bound.value, bound.known, bound.unknown
        (None, 0.25, ('infeasible',))
    """
    return _bound(_EXCESS, {"risk": risk, "phd": phd, "infeasible": infeasible}, max_loss=max_loss)


def theorem_2(
    *,
    complexity: SupportsFloat,
    n: int,
    delta: float = 0.05,
    estimation_1: SupportsFloat | None = None,
    estimation_2: SupportsFloat | None = None,
) -> Bound:
    """How far a fitted pair's PHD on ``n`` rows lies from the true minimisers' PHD. Two classes, 0-1 loss.

    At most 3 Rad(H) + 3 sqrt(ln(12 / delta) / 2n) + R_T(h1, h1*) + R_T(h2, h2*). Rad(H) is ``complexity``;
    the last two terms, which need the true minimisers, are ``estimation_1`` and ``estimation_2``.

    Examples:
        >>> from shiftgauge.measures import bounds
        >>> round(bounds.theorem_2(complexity=0.02, n=10_000).known, 2)
        0.11
    """
    terms = {
        "complexity": 3 * _term("complexity", complexity),
        "sampling": 3 * _deviation(12, n, delta),
        "estimation_1": estimation_1,
        "estimation_2": estimation_2,
    }
    return _bound("error of the measured PHD", terms, delta)


def theorem_3(
    *,
    phd: SupportsFloat,
    complexity: SupportsFloat,
    pair_complexity: SupportsFloat,
    n: int,
    delta: float = 0.05,
    risk: SupportsFloat | None = None,
    infeasible: SupportsFloat | None = None,
    estimation_1: SupportsFloat | None = None,
    estimation_2: SupportsFloat | None = None,
) -> Bound:
    """The excess risk of any h in H', when the pair is learned from the class H. Two classes, 0-1 loss.

    At most R_T(h, h1*) + PHD(h1, h2) + R_T(h2*, h_T*) + Rad(H') + 3 Rad(H) + 4 sqrt(ln(7 / delta) / 2n)
    + R_T(h1, h1*) + R_T(h2, h2*). Rad(H') is ``complexity`` and Rad(H) is ``pair_complexity``. The first
    term, ``risk``, is measured against a true minimiser, so here it too is unknown unless supplied.

    Examples:
        >>> from shiftgauge.measures import bounds
        >>> bounds.theorem_3(phd=0.1, complexity=0.02, pair_complexity=0.02, n=10_000).unknown
        ('risk', 'infeasible', 'estimation_1', 'estimation_2')
    """
    terms = {
        "risk": risk,
        "phd": phd,
        "infeasible": infeasible,
        "complexity": complexity,
        "pair_complexity": 3 * _term("pair_complexity", pair_complexity),
        "sampling": 4 * _deviation(7, n, delta),
        "estimation_1": estimation_1,
        "estimation_2": estimation_2,
    }
    return _bound(_EXCESS, terms, delta)


def theorem_4(
    *,
    risk: SupportsFloat,
    phd: SupportsFloat,
    complexity: SupportsFloat,
    n: int,
    delta: float = 0.05,
    infeasible: SupportsFloat | None = None,
) -> Bound:
    """Theorem 1 from ``n`` target rows, for any h in H and a pair fixed in advance. Two classes, 0-1 loss.

    Excess risk <= R_T(h, h1) + PHD(h1, h2) + R_T(h2, h_T*) + 2 Rad(H) + 2 sqrt(ln(2 / delta) / 2n).

    Examples:
        >>> from shiftgauge.measures import bounds
        >>> round(bounds.theorem_4(risk=0.0, phd=0.1, complexity=0.02, n=10_000, infeasible=0.0).value, 2)
        0.17
    """
    finite = {"complexity": 2 * _term("complexity", complexity), "sampling": 2 * _deviation(2, n, delta)}
    return _bound(_EXCESS, {"risk": risk, "phd": phd, "infeasible": infeasible, **finite}, delta)


def theorem_7(
    *,
    margin_risk: SupportsFloat,
    phd: SupportsFloat,
    complexity: SupportsFloat,
    classes: int,
    margin: float,
    n: int,
    delta: float = 0.05,
    infeasible: SupportsFloat | None = None,
) -> Bound:
    """Theorem 4 for k ``classes``, with ``margin_risk`` from ``margin_loss`` at the same ``margin``, rho.

    Excess risk <= margin risk + PHD(h1, h2) + R_T(h2, h_T*) + (4k / rho) Rad + 2 sqrt(ln(2 / delta) / 2n).
    Rad, ``complexity``, is that of the real-valued class scores, and not of their signs as in ``rademacher``.

    Examples:
        >>> from shiftgauge.measures import bounds
        >>> bound = bounds.theorem_7(margin_risk=0.05, phd=0.1, complexity=0.01, classes=3, margin=1.0, n=10_000)
        >>> round(bound.terms["complexity"], 2)
        0.12
    """
    require_count("classes", classes, 2)
    _require_positive("margin", margin)
    finite = {
        "complexity": 4 * classes / margin * _term("complexity", complexity),
        "sampling": 2 * _deviation(2, n, delta),
    }
    return _bound(_EXCESS, {"margin_risk": margin_risk, "phd": phd, "infeasible": infeasible, **finite}, delta)


def lemma_1(*, n: int, delta: float = 0.05, max_loss: float = 1.0, two_sided: bool = True) -> Bound:
    """How far a fixed pair's PHD on ``n`` unseen rows lies from its true PHD: M sqrt(ln(2 / delta) / 2n).

    M is ``max_loss``. One-sided, it bounds how far the true value lies above, and ln(1 / delta) replaces the
    logarithm.

    Examples:
        >>> from shiftgauge.measures import bounds
        >>> round(bounds.lemma_1(n=1000).value, 3)
        0.043
    """
    _require_positive("max_loss", max_loss)
    quantity = "error of the measured PHD" if two_sided else "shortfall of the measured PHD"
    return _bound(quantity, {"sampling": max_loss * _deviation(2 if two_sided else 1, n, delta)}, delta, max_loss)


def margin_loss(scores: Any, labels: Any, *, margin: float) -> float:
    """The share of rows on which h's score for h1's class leads all others by no more than ``margin``.

    ``scores`` are h's, one column a class, and ``labels`` are h1's predictions as column numbers.

    Examples:
        >>> from shiftgauge.measures import bounds
        >>> bounds.margin_loss([[3.0, 0.0], [0.5, 0.0]], [0, 0], margin=1.0)
        0.5
    """
    _require_positive("margin", margin)
    scores, labels = np.asarray(scores, dtype=float), np.asarray(labels)
    if scores.ndim != 2 or scores.size == 0 or labels.shape != scores.shape[:1] or np.isnan(scores).any():
        raise InputError("Pass scores with one column a class and no missing values, and one label for each row.")
    if not np.isin(labels, np.arange(scores.shape[1])).all():
        raise InputError(f"labels must be column numbers of scores, 0 to {scores.shape[1] - 1}.")
    is_label = labels[:, None] == np.arange(scores.shape[1])
    best_other = np.where(is_label, -np.inf, scores).max(axis=1)
    return float(np.mean(scores[is_label] - best_other <= margin))


def _bound(quantity: str, terms: Mapping[str, Any], delta: float = 0.0, max_loss: float = 1.0) -> Bound:
    _require_positive("max_loss", max_loss)
    values = {name: None if value is None else _term(name, value) for name, value in terms.items()}
    return Bound(quantity, values, 1 - delta, max_loss)


def _term(name: str, value: Any) -> float:
    if not (isinstance(value, SupportsFloat) and float(value) >= 0):
        raise InputError(f"{name} must be a number, 0 or more, not {value!r}.")
    return float(value)


def _deviation(events: int, n: int, delta: float) -> float:
    """Hoeffding's deviation for a mean of ``n`` values in [0, 1], with ``delta`` shared among ``events``."""
    require_count("n", n)
    require_probability("delta", delta)
    return math.sqrt(math.log(events / delta) / (2 * n))


def _require_positive(name: str, value: float) -> None:
    if not value > 0:
        raise InputError(f"{name} must be positive, not {value!r}.")
