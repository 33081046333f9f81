"""Fit the prior's constants for classes: to every family for the product, and without each one for the benchmarks.

python -m benchmarks.fit_constants [--workers N]

Drawing from the belief at each step of a fit would take days. So each case's metrics are worked out once, for each
hypothesis on a grid of slopes and shifts, and the constants only weigh the grid. That leaves out the estimate's
shrinkage on targets that overlap their source.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy import special
from scipy.optimize import minimize

from benchmarks import left_out
from benchmarks.cases import JUDGED, SCORES, AnyTask, Case, all_tasks, cases_of, quietly
from benchmarks.common import run_all
from benchmarks.planted import ANSWER_FAULTS, SURGE
from shiftgauge.belief.estimate import estimate
from shiftgauge.core.estimate import LEVEL
from shiftgauge.tasks.classification.design import Layout
from shiftgauge.tasks.classification.prior import ClassShift, hypothesis_weights, parameter_scales
from shiftgauge.tasks.constants import CLASS_PRIORS, REFIT_MEAN, ClassConstants
from shiftgauge.tasks.explanation import LOG_ODDS

NAMES = [field.name for field in fields(ClassConstants)]
# Every fit starts from these round values, so that none inherits anything from a family that it leaves out.
_START = {name: 0.0 if name.endswith("odds") else 0.2 if "spread" in name else 1.0 for name in NAMES}
_START |= {"onset": 10.0, "flattening": 0.1}
_METRIC_WEIGHTS = np.array([1.0, 0.5, 0.5])
# Errors of the estimate count in full. This much of the log-likelihood of the truth is added, to set the interval.
_LIKELIHOOD = 0.02
# ... and so is this much of the squared gap between the share of real shifts' intervals that hold and the aim.
_COVERAGE, _SOFTNESS = 5000.0, 0.01
# Intervals hold less often on a family that the fit has not seen, so it aims above their claim.
_AIM = 0.92
# Planted faults and random halves are of our making, so a family's count for less than its real shifts.
_MADE_UP = {"planted": 0.1, "controls": 0.3}
_SLOPES = np.array([-1.6, -1.2, -0.85, -0.55, -0.3, -0.13, 0, 0.13, 0.3, 0.55])
_SIZES = np.array([0.2, 0.45, 0.8, 1.3, 2, 3.2])
_SHIFTS = np.concatenate([-_SIZES[::-1], [0], _SIZES])
_GRID = len(_SLOPES) * len(_SHIFTS)


def grid_parameters(layout: Layout) -> np.ndarray:
    """(grid, parameters). With many classes a shift has a direction, which is drawn once and used both ways."""
    directions = np.random.default_rng(0).normal(size=(len(_SLOPES), len(_SIZES), len(layout.shifted)))
    half = _SIZES[:, None] * directions / np.sqrt(np.mean(directions**2, axis=2, keepdims=True))
    shifts = np.concatenate([-half[:, ::-1], 0 * half[:, :1], half], axis=1)
    thetas, slopes = np.zeros((_GRID, len(layout.kinds))), np.repeat(_SLOPES, len(_SHIFTS))[:, None]
    thetas[:, layout.kinds == "shift"] = shifts.reshape(_GRID, -1)
    thetas[:, layout.kinds == "slope"], thetas[:, layout.kinds == "refit"] = slopes, np.exp(slopes) * REFIT_MEAN
    return thetas


def grid_weights(shift: ClassShift, constants: ClassConstants) -> np.ndarray:
    """(cases, grid): the prior's mass around each point."""

    def cells(points: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
        edges = (points[1:] + points[:-1]) / 2
        return np.diff(special.ndtr((edges - centre[:, None]) / scale[:, None]), prepend=0, append=1)

    centre, slope, offset = parameter_scales(shift, constants)
    shares, tails = np.transpose([(share, tail) for share, tail, drift in CLASS_PRIORS if not drift])
    shifts = np.average([cells(_SHIFTS, 0 * centre, tail * offset) for tail in tails], axis=0, weights=shares)
    return (cells(_SLOPES, centre, slope)[:, :, None] * shifts[:, None]).reshape(-1, _GRID)


def _on_grid(case: Case) -> dict[str, Any]:
    """Each judged metric's error under each hypothesis at each point, and the noise that comes on top."""
    (model, belief), rng = case.prior(), np.random.default_rng(0)
    scorer, source, rows, first = model.scorer, model.scores, belief.sampled, belief.hypotheses[0]
    designs, values = belief.designs(rows, range(len(belief.hypotheses))), []
    for hypothesis, design in zip(belief.hypotheses, designs, strict=True):
        own = scorer(belief.predictions.take(rows), design.probabilities(grid_parameters(first.layout)))
        values.append(scorer.moved(own, source.expected, source.measured, float(hypothesis.is_stacked)))
    errors = np.reshape(values, (-1, 2, _GRID, len(case.truth))) - list(case.truth.values())
    posteriors = estimate(scorer, belief.sample(rng, 64), source, rng).values()
    noise = np.hypot([each.label_error for each in posteriors], source.error)
    return {
        "shift": vars(first.shift),
        "errors": dict(zip(case.truth, np.moveaxis(errors, -1, 0).round(4), strict=True)),
        "noise": dict(zip(case.truth, noise, strict=True)),
    }


def run_task(task: AnyTask) -> list[dict[str, Any]]:
    """A score column says what its fitted model says, unless the fault is in it."""
    fault = getattr(task, "fault", None)
    about = {"group": task.group, "family": task.family, "fault": fault}
    with quietly():
        return [_on_grid(case) | about for case in cases_of(task) if case.form != SCORES or fault in ANSWER_FAULTS]


class Fitting:
    """Cases as arrays, with explanations padded to one number."""

    def __init__(self, cases: Sequence[dict[str, Any]]) -> None:
        shifts = [case["shift"] for case in cases]
        most = max(len(each["lost"]) for each in shifts)

        def padded(values: Sequence[Sequence[float]], fill: float = 0.0) -> np.ndarray:
            return np.array([[*own, *[fill] * (most - len(own))] for own in values])

        support = {
            name: padded([s["support"].get(name, [0.0] * len(s["lost"])) for s in shifts], -50.0 * (name == LOG_ODDS))
            for name in set().union(*(each["support"] for each in shifts))
        }
        plain = {name: np.array([s[name] for s in shifts]) for name in shifts[0] if name not in ("support", "lost")}
        self.shift = ClassShift(support, padded([each["lost"] for each in shifts]), **plain)
        self.families = np.array([case["family"] for case in cases])
        real = np.array([case["group"] not in _MADE_UP for case in cases])
        self.kinds = np.array([real & (self.shift.is_table == table) for table in (1, 0)])
        # Each family counts once in each group. A surge is a kind of shift of its own, and no fault in a pipeline.
        cells = [(case["group"], case["family"], case["fault"] == SURGE) for case in cases]
        sizes = Counter(cells)
        weights = [_MADE_UP.get(cell[0], 1.0) / sizes[cell] for cell in cells]
        self.weights = np.outer(weights, _METRIC_WEIGHTS) * [[n in case["errors"] for n in JUDGED] for case in cases]
        # For each metric: each point's error, the density that it gives the truth, and its chance of a lower value.
        self.points = np.zeros((len(cases), 3, len(JUDGED), most, 2, _GRID), np.float32)
        for own, case in zip(self.points, cases, strict=True):
            for name, errors in case["errors"].items():
                error, noise = np.array(errors), max(case["noise"][name], 0.005)
                density = np.exp(-np.minimum((error / noise) ** 2 / 2, 30)) / noise
                own[:, JUDGED.index(name), : len(error)] = error, density, special.ndtr(-error / noise)

    def fit(self, without: str | None = None) -> dict[str, float]:
        """The constants that suit the cases of every family but one."""
        weights = self.weights * (self.families != without)[:, None]
        weights *= 100 / weights[:, 0].sum()
        start = np.array(list(_START.values()))
        scale = np.maximum(start, 0.2) * np.where(start == 0, 5, 1)

        def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self._loss(steps * scale, weights)
            pull = steps - start / scale
            return value + 0.002 * pull @ pull, gradient * scale + 0.004 * pull

        bounds = [(None if name.endswith("odds") else 1e-3, None) for name in NAMES]
        best = minimize(loss, start / scale, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-8})
        least = [-np.inf if low is None else 0.01 for low, _ in bounds]
        return dict(zip(NAMES, np.round(best.x * scale, 2).clip(least).tolist(), strict=True))

    def _loss(self, values: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss and its gradient: exact as far as the points' weights, and by differences from there."""
        parts = hypothesis_weights, grid_weights
        explanations, grid = (part(self.shift, ClassConstants(*values)) for part in parts)
        flat = self.points.reshape(len(weights), -1, _GRID)
        by_explanation = (flat @ grid.astype(np.float32)[:, :, None]).reshape(self.points.shape[:-1])
        error, density, rank = np.einsum("cpmeh,ceh->pcm", by_explanation, explanations)
        size, density = np.sqrt(error**2 + 1e-5), density + 1e-3
        # For tables and for vectors: a smooth share of intervals of accuracy that miss, less the share that may.
        outside, judged = special.expit((np.abs(rank[:, 0] - 0.5) - LEVEL / 2) / _SOFTNESS), self.kinds * weights[:, 0]
        judged /= np.maximum(judged.sum(axis=1, keepdims=True), 1e-9)
        excess = judged @ (outside - (1 - _AIM))
        missing = 2 * _COVERAGE * (excess @ judged) * outside * (1 - outside) * np.sign(rank[:, 0] - 0.5) / _SOFTNESS
        missing = np.outer(missing, np.equal(JUDGED, "accuracy"))
        slopes = np.stack([weights * error / size, -weights * _LIKELIHOOD / density, missing], axis=1)
        back = (slopes[..., None, None] * explanations[:, None, None]).reshape(len(weights), 1, -1).astype(np.float32)
        pulls = np.einsum("cpm,cpmeh->ceh", slopes, by_explanation), (back @ flat)[:, 0]
        gradient = [
            sum(
                np.vdot(pull, part(self.shift, ClassConstants(*(values + step))) - now) / 1e-5
                for part, pull, now in zip(parts, pulls, (explanations, grid), strict=True)
            )
            for step in 1e-5 * np.eye(len(values))
        ]
        value = np.sum(weights * (size - _LIKELIHOOD * np.log(density))) + _COVERAGE * excess @ excess
        return float(value), np.array(gradient)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1)
    workers, chosen = parser.parse_args().workers, all_tasks()
    by_task = run_all("grids", {task.name: partial(run_task, task) for task in chosen}, workers)
    fitting = Fitting([case for cases in by_task.values() for case in cases])
    families = sorted({task.family for task in chosen})
    shipped, *others = Parallel(workers)(delayed(fitting.fit)(family) for family in (None, *families))
    left_out.write("classification", shipped, dict(zip(families, others, strict=True)))


if __name__ == "__main__":
    main()
