"""Measures that are a supremum over a class of binary hypotheses. R is the rate of disagreement between two of them.

    d_H         sup_h |P_T(h = 1) - P_S(h = 1)|                             (Ben-David et al. 2007)
    S-disc      sup_h |R_T(h, h_S) - R_S(h, h_S)|, with h_S fitted to S     (Kuroki et al. 2019)
    Rademacher  E sup_h mean_i sigma_i h(x_i), with random signs sigma      (Lee et al. 2019, Definition 2)

Training finds a good hypothesis, not surely the best, so each value is a lower estimate of its supremum.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.core.seeds import derive, generator
from shiftgauge.core.types import Array, Matrix
from shiftgauge.measures.hypotheses import BinaryProblem, Hypothesis, fit_hypotheses
from shiftgauge.measures.samples import Samples, as_rows, require_count


def d_h(
    X_source: Any,
    X_target: Any,
    *,
    hypotheses: Any = "linear",
    held_out: bool = True,
    device: str = "auto",
    seed: int = 0,
) -> float:
    """The H-divergence, sup_h |P_T(h = 1) - P_S(h = 1)|, from 0 to 1.

    It is that of Ben-David et al. 2007, on the scale of Lee et al. 2019, section 2.2.

    Args:
        hypotheses: the class searched: "linear", a network's name such as "mlp", your own torch module, which is
            trained until its loss stops falling, or a ``methods.SourceOnly`` that carries a network with its training
            settings and device.
        held_out: search on each half of the rows and score on the other. Scored on the rows that it was
            fitted to, a network that can memorise them gives nearly 1 on identical domains.

    Examples:
        >>> from shiftgauge.measures import d_h
        >>> d_h([0, 1, 2, 3], [10, 11, 12, 13])  # A threshold separates the domains.
        1.0
        >>> d_h([0, 1, 2, 3], [2, 3, 4, 5], held_out=False)
        0.5
    """
    comparison = Comparison(Samples.of(X_source, X_target, missing=True), None, seed)
    return largest_gaps([comparison], hypotheses, held_out, device)[0]


def s_disc(
    X_source: Any,
    y_source: Any,
    X_target: Any,
    *,
    hypotheses: Any = "linear",
    held_out: bool = True,
    device: str = "auto",
    seed: int = 0,
) -> float:
    """Source-guided discrepancy, sup_h |R_T(h, h_S) - R_S(h, h_S)|, from 0 to 1 (Kuroki et al. 2019).

    R is the rate of disagreement, and h_S is the member of the class fitted to the source, which must have
    two classes. The options are those of ``d_h``; held out, h_S too sees only the half that is searched.

    Examples:
        >>> from shiftgauge.measures import s_disc
        >>> X, y = [0, 1, 8, 9], [0, 0, 1, 1]
        >>> s_disc(X, y, X, held_out=False)
        0.0
        >>> s_disc(X, y, [2, 3, 3, 4], held_out=False)  # The source leaves these rows' class open.
        1.0
    """
    samples = Samples.of(X_source, X_target, missing=True)
    y = np.asarray(y_source).ravel()
    if len(y) != samples.source.shape[0]:
        raise InputError(f"X_source has {samples.source.shape[0]} rows and y_source {len(y)}: they must match.")
    classes = set(y.tolist())
    if any(label is None or label != label for label in classes):
        raise InputError("y_source has missing labels. Drop their rows.")
    if len(classes) != 2:
        raise InputError(f"S-disc is defined for two classes, and y_source has {len(classes)}. Use phd or d_h.")
    return largest_gaps([Comparison(samples, y != y[0], seed)], hypotheses, held_out, device)[0]


def rademacher(X: Any, *, hypotheses: Any = "linear", draws: int = 10, device: str = "auto", seed: int = 0) -> float:
    """Empirical Rademacher complexity, E sup_h mean_i sigma_i h(x_i), with h and sigma in {-1, +1}.

    Definition 2 of Lee et al. 2019, on the given rows: how well the class fits random signs, averaged over
    ``draws`` of them. ``hypotheses`` is as for ``d_h``. Train a network as long as the one it stands for.

    Examples:
        >>> import numpy as np
        >>> from shiftgauge.measures import rademacher
        >>> rademacher([0, 1])  # A threshold fits any signs on two rows,
        1.0
        >>> rademacher(np.arange(1000)) < 0.1  # and hardly any on a thousand.
        True
    """
    require_count("draws", draws)
    X, shape = as_rows(X, "X", missing=True)
    signs = generator(seed, "signs").random((draws, X.shape[0])) < 0.5
    group = np.zeros(X.shape[0], int)
    problems = [BinaryProblem(X, labels, group, shape, derive(seed, draw)) for draw, labels in enumerate(signs)]
    fitted = np.array([h(X) for h in fit_hypotheses(problems, hypotheses, device)])
    return float(2 * np.mean(fitted == signs) - 1)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Two samples, with the source's labels as booleans for S-disc, or None for d_H."""

    samples: Samples
    labels: Array | None
    seed: int


def largest_gaps(comparisons: Sequence[Comparison], hypotheses: Any, held_out: bool, device: str) -> list[float]:
    """sup_h R_T(h, reference) - R_S(h, reference) for each comparison, all trained together.

    The reference is h_S where there are labels, and otherwise the constant 1. Every class here holds each
    member's negation, which negates the gap, so one search covers both signs of the absolute value.
    """
    folds = [fold for comparison in comparisons for fold in _folds(comparison, held_out)]
    references = _reference_hypotheses([training for training, _ in folds], hypotheses, device)
    problems = [
        _disagreement_problem(training, reference) for (training, _), reference in zip(folds, references, strict=True)
    ]
    fitted = fit_hypotheses(problems, hypotheses, device)
    gaps = []
    for (_, evaluation), reference, h in zip(folds, references, fitted, strict=True):
        on_target = np.mean(h(evaluation.target) != reference(evaluation.target))
        on_source = np.mean(h(evaluation.source) != reference(evaluation.source))
        gaps.append(on_target - on_source)
    return np.maximum(np.reshape(gaps, (len(comparisons), -1)).mean(axis=1), 0.0).tolist()


def _folds(whole: Comparison, held_out: bool) -> list[tuple[Comparison, Samples]]:
    """Pairs of a comparison to train on and the rows to evaluate on. Held out, each half evaluates the other."""
    if not held_out:
        return [(whole, whole.samples)]
    first, second = (
        Comparison(
            whole.samples.take(source, target),
            None if whole.labels is None else whole.labels[source],
            derive(whole.seed, "half", half),
        )
        for half, (source, target) in enumerate(whole.samples.halves(whole.seed))
    )
    return [(first, second.samples), (second, first.samples)]


def _reference_hypotheses(comparisons: Sequence[Comparison], hypotheses: Any, device: str) -> list[Hypothesis]:
    """For each comparison, h_S fitted to its source, or the constant 1 if it has no labels."""
    problems = [
        BinaryProblem(
            c.samples.source,
            c.labels,
            np.zeros(len(c.labels), int),
            c.samples.shape,
            derive(c.seed, "source"),
        )
        for c in comparisons
        if c.labels is not None
    ]
    fitted = iter(fit_hypotheses(problems, hypotheses, device))
    return [Hypothesis(_ones, 0.0, False) if c.labels is None else next(fitted) for c in comparisons]


def _ones(X: Matrix) -> Array:
    return np.ones(X.shape[0])


def _disagreement_problem(comparison: Comparison, reference: Hypothesis) -> BinaryProblem:
    """The problem of agreeing with ``reference`` on the source and disagreeing with it on the target."""
    samples = comparison.samples
    X = samples.pooled()
    in_target = np.arange(X.shape[0]) >= samples.source.shape[0]
    return BinaryProblem(X, reference(X) != in_target, in_target.astype(int), samples.shape, comparison.seed)
