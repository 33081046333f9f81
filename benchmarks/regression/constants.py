"""Fitting the constants of the belief about a number, by how likely they make the targets' real labels.

python -m benchmarks.regression.constants
"""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from benchmarks.common import run_all
from benchmarks.natural import NaturalShift, natural_shifts
from benchmarks.users import RIDGE, TREES, fit_user_regressor
from shiftgauge.belief import constants
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.constants import FITTED, NumberConstants
from shiftgauge.belief.numbers import belief as number_belief
from shiftgauge.belief.numbers.posterior import Likelihood
from shiftgauge.belief.numbers.priors import Signs, priors
from shiftgauge.belief.tasks import reference_of
from shiftgauge.data.intake import read_study
from shiftgauge.methods.effort import Settings
from shiftgauge.metrics.predictions import Predictions

SHIFTS, MODELS = natural_shifts("regression"), (TREES, RIDGE)
# A target's labels count as so many, since no explanation is right in every detail.
_LABELS = 100
_START = NumberConstants(FITTED.drift_odds, 0.0, 0.5, 0.2, 0.0, 0.2)


def _summaries(shift: NaturalShift) -> list[dict[str, Any]]:
    """For each model: the signs, and each explanation's log-likelihood to second order about its peak."""
    warnings.simplefilter("ignore")
    halves, found = shift.halves(), []
    study, y = read_study(halves.source, halves.target[0], group=halves.group, task="regression"), halves.target[1]
    comparison = Comparison.of(reference_of(study.schema, study.sources, Settings("standard", 0, "cpu")), study.target)
    for kind in MODELS:
        model, peaks = fit_user_regressor(kind, halves), []
        answers = (Predictions(model.predict(X)) for X, _ in (halves.source, halves.target))
        belief = number_belief.NumberBelief.of(comparison, *answers)
        for number in range(len(belief.explanations)):
            likelihood = Likelihood(belief.compared(number), y.astype(float), np.full(len(y), _LABELS / len(y)))
            peak = likelihood.posterior(np.zeros(belief.signs.unknowns), np.ones(belief.signs.unknowns)).mean
            peaks.append([peak, *likelihood.local(peak)])
        found.append({"signs": vars(belief.signs), "peaks": peaks})
    return found


def _log_evidence(signs: Signs, peaks: Sequence[Sequence[np.ndarray]], values: NumberConstants) -> float:
    own = priors(signs, values)
    peak, value, gradient, information = (np.array([peaks[p.explanation][k] for p in own]) for k in range(4))
    gap, sizes = np.array([p.centre for p in own]) - peak, np.array([p.sizes for p in own])
    pull = np.einsum("pij,pj->pi", information, gap)
    precision = sizes[:, :, None] * information * sizes[:, None] + np.eye(signs.unknowns)
    slope = sizes * (gradient - pull)
    gain = (
        np.sum(slope * np.linalg.solve(precision, slope[..., None])[..., 0], axis=1) - np.linalg.slogdet(precision)[1]
    )
    return float(logsumexp(value + np.sum((gradient - pull / 2) * gap, axis=1) + gain / 2, b=[p.weight for p in own]))


def fit(without: str | None, workers: int = 1) -> dict[str, float]:
    """The constants that every family but this one prefers. Each family counts once."""
    kept = run_all("regression_peaks", {shift.name: partial(_summaries, shift) for shift in SHIFTS}, workers)
    cases = [
        (
            Signs(**case["signs"] | {"support": {name: np.array(v) for name, v in case["signs"]["support"].items()}}),
            [[np.array(part) for part in peak] for peak in case["peaks"]],
            1 / sum(other.family == shift.family for other in SHIFTS) / len(MODELS),
        )
        for shift in SHIFTS
        if shift.family != without
        for case in kept[shift.name]
    ]

    def loss(values: np.ndarray) -> float:
        # No natural shift here is a drifting sensor, so those odds are held towards what classes gave.
        pull = (values[0] - FITTED.drift_odds) ** 2 / 8
        return pull - sum(w * _log_evidence(signs, peaks, NumberConstants(*values)) for signs, peaks, w in cases)

    names = list(asdict(_START))
    bounds = [(None if name in ("drift_odds", "widening") else 0, None) for name in names]
    best = minimize(
        loss, list(asdict(_START).values()), method="L-BFGS-B", bounds=bounds, options={"eps": 1e-5}, tol=1e-7
    )
    return dict(zip(names, best.x.round(2).tolist(), strict=True))


def left_out(workers: int) -> dict[str, dict[str, float]]:
    """For each family, the constants that were fitted without it."""
    run_all("regression_peaks", {shift.name: partial(_summaries, shift) for shift in SHIFTS}, workers)
    return run_all("regression_constants", {shift.family: partial(fit, shift.family) for shift in SHIFTS}, workers)


@contextmanager
def using(values: dict[str, float]) -> Iterator[None]:
    """Inside this, the product runs on these constants, and keeps its warnings to itself."""
    own = replace(constants.FITTED_FOR_NUMBERS, **values)
    with mock.patch.object(number_belief, "FITTED_FOR_NUMBERS", own), warnings.catch_warnings(action="ignore"):
        yield


if __name__ == "__main__":
    lines = "".join(f"    {name}={value},\n" for name, value in fit(None, workers=2).items())
    block, file = f"FITTED_FOR_NUMBERS = NumberConstants(\n{lines})", Path(constants.__file__)
    file.write_text(re.sub(r"FITTED_FOR_NUMBERS = .*?\n\)", block, file.read_text(), flags=re.DOTALL))
    print(block)
