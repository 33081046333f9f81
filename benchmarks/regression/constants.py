"""Fitting the constants of the belief about a number, by how likely they make the targets' real labels.

python -m benchmarks.regression.constants
"""

import warnings
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import minimize
from scipy.special import logsumexp

from benchmarks import left_out
from benchmarks.common import run_all
from benchmarks.deployments import Deployment, deployments
from benchmarks.natural import NaturalShift, natural_shifts
from benchmarks.users import RIDGE, TREES, fit_user_regressor
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.inference import hypotheses_about
from shiftgauge.belief.reference import fit_reference
from shiftgauge.data.intake import read_study
from shiftgauge.methods.effort import Settings
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.laplace import Gaussian, laplace
from shiftgauge.tasks.constants import FITTED, NumberConstants
from shiftgauge.tasks.regression.prior import NumberShift, priors

SHIFTS, DEPLOYMENTS, MODELS = natural_shifts("regression"), deployments("regression"), (TREES, RIDGE)
EVERY_SHIFT = [*SHIFTS, *DEPLOYMENTS]
# A target's labels count as so many, since no explanation is right in every detail.
_LABELS = 100
_START = NumberConstants(FITTED.measurement_drift_odds, 0.0, 0.5, 0.2, 0.0, 0.2)


def _summaries(shift: NaturalShift | Deployment) -> list[dict[str, Any]]:
    """For each model: what the prior depends on, and each explanation's log-likelihood to second order at its peak."""
    warnings.simplefilter("ignore")
    halves, found = shift.halves(), []
    study, y = read_study(halves.source, halves.target[0], group=halves.group, task="regression"), halves.target[1]
    reference = fit_reference(study.schema, study.sources, Settings("standard", 0, "cpu"))
    comparison, weights = Comparison.of(reference, study.target), np.full(len(y), _LABELS / len(y))
    for kind in MODELS:
        model, peaks = fit_user_regressor(kind, halves), []
        on_source, on_target = (Predictions(model.predict(X)) for X, _ in (halves.source, halves.target))
        explained, hypotheses = hypotheses_about(
            comparison, reference.task.fit_stacker(reference, on_source), on_target
        )
        statistics = hypotheses[0].shift
        wide = Gaussian.independent(np.zeros(statistics.parameters), np.ones(statistics.parameters))
        for each in hypotheses:
            design = each.design(explained[each.explanation])
            log_likelihood = partial(design.log_likelihood, y=y.astype(float), weights=weights)
            peak = laplace(log_likelihood, wide, None)[0].mean
            peaks.append([peak, *log_likelihood(peak)])
        found.append({"shift": vars(statistics), "peaks": peaks})
    return found


def _log_evidence(shift: NumberShift, peaks: Sequence[Sequence[np.ndarray]], values: NumberConstants) -> float:
    pairs = [(own, prior) for own, mixture in zip(peaks, priors(shift, values), strict=True) for prior in mixture]
    peak, value, gradient, information = (np.array([own[k] for own, _ in pairs]) for k in range(4))
    gap = np.array([prior.parameters.mean for _, prior in pairs]) - peak
    sizes, weights = np.array([np.diag(p.parameters.root) for _, p in pairs]), [p.weight for _, p in pairs]
    pull = np.einsum("pij,pj->pi", information, gap)
    precision = sizes[:, :, None] * information * sizes[:, None] + np.eye(shift.parameters)
    slope = sizes * (gradient - pull)
    gain = (
        np.sum(slope * np.linalg.solve(precision, slope[..., None])[..., 0], axis=1) - np.linalg.slogdet(precision)[1]
    )
    return float(logsumexp(value + np.sum((gradient - pull / 2) * gap, axis=1) + gain / 2, b=weights))


def fit(kept: dict[str, list[dict[str, Any]]], without: str | None) -> dict[str, float]:
    """The constants that every family but this one prefers. Each family counts once."""
    cases = [
        (
            NumberShift(**case["shift"] | {"support": {n: np.array(v) for n, v in case["shift"]["support"].items()}}),
            [[np.array(part) for part in peak] for peak in case["peaks"]],
            1 / sum(other.family == shift.family for other in EVERY_SHIFT) / len(MODELS),
        )
        for shift in EVERY_SHIFT
        if shift.family != without
        for case in kept[shift.name]
    ]

    def loss(values: np.ndarray) -> float:
        # No natural shift here is a drifting sensor, so those odds are held towards what classes gave.
        pull = (values[0] - FITTED.measurement_drift_odds) ** 2 / 8
        return pull - sum(w * _log_evidence(shift, peaks, NumberConstants(*values)) for shift, peaks, w in cases)

    names = list(asdict(_START))
    bounds = [(None if name in ("measurement_drift_odds", "widening") else 0, None) for name in names]
    best = minimize(
        loss, list(asdict(_START).values()), method="L-BFGS-B", bounds=bounds, options={"eps": 1e-5}, tol=1e-7
    )
    return dict(zip(names, best.x.round(2).tolist(), strict=True))


def main(workers: int = 2) -> None:
    kept = run_all("regression_peaks", {shift.name: partial(_summaries, shift) for shift in EVERY_SHIFT}, workers)
    families = sorted({shift.family for shift in EVERY_SHIFT})
    shipped, *others = Parallel(workers)(delayed(fit)(kept, family) for family in (None, *families))
    left_out.write("regression", shipped, dict(zip(families, others, strict=True)))


if __name__ == "__main__":
    main()
