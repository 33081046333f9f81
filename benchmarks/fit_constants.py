"""Fit the prior's constants for classes: to every family for the product, and without each one for the benchmarks.

python -m benchmarks.fit_constants [--workers N]

The loss is the estimate's absolute error plus a share of the interval score (Gneiting and Raftery 2007): the interval's
width, and twenty times any miss. Drawing from the belief at each step would take days. So each case's metrics are
worked out once, for each hypothesis on a grid of slopes and shifts, and the constants only weigh the grid. With over
two classes the grid's shifts have random directions, so those cases do not see the prior's mean of the shifts.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
import torch
from joblib import Parallel, delayed
from scipy import special
from scipy.optimize import minimize

from benchmarks import left_out
from benchmarks.cases import (
    CLASSES,
    FITTED,
    JUDGED,
    SCORES,
    AnyTask,
    Case,
    all_tasks,
    cases_of,
    quietly,
    under_likeliest_faults,
)
from benchmarks.common import run_all
from benchmarks.planted import SURGE
from shiftgauge.belief.estimate import ENDS, estimate
from shiftgauge.tasks.classification.design import Layout
from shiftgauge.tasks.classification.prior import LEAST_SPREAD, ClassShift, hypothesis_weights, parameter_scales
from shiftgauge.tasks.constants import CLASS_PRIORS, REFIT_MEAN, ClassConstants
from shiftgauge.tasks.explanation import LOG_ODDS

NAMES = [field.name for field in fields(ClassConstants)]
# Every fit starts from these round values, so that none inherits anything from a family that it leaves out.
_START = dict.fromkeys(NAMES, 0.3) | {"label_shift_odds": -5.0, "measurement_drift_odds": -4.0}
_START |= {"label_shift_fit": 5.0, "nearness": 5.0, "distrust": 3.0, "onset": 15.0, "shift_spread_by_change": 1.0}
# No explanation may have over a twentieth of the weight before the target supports it. Labels must be able to move the
# slope even where the fit would have it fixed.
_BOUNDS = dict.fromkeys(NAMES, (0.0, np.inf)) | {"slope_spread": (0.1, np.inf)}
_BOUNDS |= dict.fromkeys(("label_shift_odds", "measurement_drift_odds"), (-np.inf, -3.0)) | {"onset": (1.0, np.inf)}
_METRIC_WEIGHTS = {"accuracy": 1.0, "f1": 0.25, "roc_auc": 0.25}
_INTERVAL_SHARE = 0.12
# A miss counts up to so much, and more as the target leaves the source's rows. No input shows a new labelling rule, and
# an interval that was wide enough for those would be of no use.
_LARGEST_MISS, _LARGEST_MISS_BY_DISTANCE = 0.1, 0.3
# Planted faults and random halves are of our making, so a family's count for less than its real shifts.
_MADE_UP = {"planted": 0.1, "controls": 0.3}
_SLOPES = np.array([-1.6, -1.2, -0.85, -0.55, -0.3, -0.13, 0, 0.13, 0.3, 0.55])
_SIZES = np.array([0.2, 0.45, 0.8, 1.3, 2, 3.2])
_SHIFTS = np.concatenate([-_SIZES[::-1], [0], _SIZES])
_GRID = len(_SLOPES) * len(_SHIFTS)
# A metric's distribution is kept as a histogram with these centres.
_BINS = np.linspace(-0.1, 1.1, 256)
_SCORED_CELLS = 3000
# A mode is spread over so many of the grid's steps, so that the loss changes smoothly as it moves.
_SMOOTHING = 0.5


def grid_parameters(layout: Layout) -> np.ndarray:
    """(grid, parameters). With many classes a shift has a direction, which is drawn once and used both ways."""
    directions = np.random.default_rng(0).normal(size=(len(_SLOPES), len(_SIZES), len(layout.shifted)))
    directions = np.abs(directions) if len(layout.shifted) == 1 else directions
    half = _SIZES[:, None] * directions / np.sqrt(np.mean(directions**2, axis=2, keepdims=True))
    shifts = np.concatenate([-half[:, ::-1], 0 * half[:, :1], half], axis=1)
    thetas, slopes = np.zeros((_GRID, len(layout.kinds))), np.repeat(_SLOPES, len(_SHIFTS))[:, None]
    thetas[:, layout.kinds == "shift"] = shifts.reshape(_GRID, -1)
    thetas[:, layout.kinds == "slope"], thetas[:, layout.kinds == "refit"] = slopes, np.exp(slopes) * REFIT_MEAN
    return thetas


def grid_weights(
    shift: ClassShift, constants: ClassConstants, moved: np.ndarray, excess: np.ndarray, *, at_modes: bool = False
) -> np.ndarray:
    """(cases, grid): the prior's mass around each point, given the shifted class's move and excess prevalence."""

    def cells(points: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
        edges = (points[1:] + points[:-1]) / 2
        scale = _SMOOTHING * np.diff(points).min() if at_modes else LEAST_SPREAD + scale[:, None]
        return np.diff(special.ndtr((edges - centre[:, None]) / scale), prepend=0, append=1)

    scales = parameter_scales(shift, constants)
    shares, sizes = np.transpose([(share, size) for share, size, drift in CLASS_PRIORS if not drift])
    slopes = [cells(_SLOPES, scales.slope_mean, size * scales.slope) for size in sizes]
    centres = [scales.carry * np.tanh(moved) - size * scales.lean * excess for size in sizes]
    shifts = [cells(_SHIFTS, centre, size * scales.shift) for centre, size in zip(centres, sizes, strict=True)]
    weighted = np.stack(slopes, axis=2) * shares / shares.sum()
    return (weighted @ np.stack(shifts, axis=1)).reshape(-1, _GRID)


def _on_grid(case: Case) -> dict[str, Any]:
    """Each judged metric under each hypothesis at each point, and the noise that comes on top.

    The grid is scored on a sample, and then moved by what the sample misses at its centre.
    """
    (model, belief), rng = case.prior(), np.random.default_rng(0)
    numbers = under_likeliest_faults(belief)
    scorer, source, rows, first = model.scorer, model.scores, belief.sampled, belief.hypotheses[numbers[0]]
    layout, predictions, values = first.layout, belief.predictions.take(rows), []
    thetas, is_two = grid_parameters(layout), len(layout.prevalence) == 2
    centre = int(np.flatnonzero(_SLOPES == 0)[0]) * len(_SHIFTS) + len(_SIZES)
    some = rng.permutation(len(rows))[: max(_SCORED_CELLS // len(layout.prevalence), 300)]
    for number, design in zip(numbers, belief.designs(rows, numbers), strict=True):
        own = scorer(predictions.take(some), design.take(some).probabilities(thetas))
        own += scorer(predictions, design.probabilities(thetas[centre, None])) - own[centre]
        values.append(scorer.moved(own, source.expected, source.measured, float(belief.hypotheses[number].is_stacked)))
    posteriors = estimate(scorer, belief.sample(rng, 32), source, rng).values()
    noise = np.hypot([each.label_error for each in posteriors], source.error)
    return {
        "shift": vars(first.shift),
        "contrasts": [is_two * layout.contrasts(each)[0] for each in (first.moved, layout.prevalence)],
        "values": dict(zip(case.truth, np.moveaxis(values, -1, 0).round(4), strict=True)),
        "truth": case.truth,
        "noise": dict(zip(case.truth, noise, strict=True)),
    }


def run_task(task: AnyTask) -> list[dict[str, Any]]:
    """A score column says what its fitted model says, so it counts only where there is none."""
    about = {"group": task.group, "family": task.family, "fault": getattr(task, "fault", None)}
    with quietly():
        cases = [case for case in cases_of(task) if case.form != CLASSES]
        form = FITTED if any(case.form == FITTED for case in cases) else SCORES
        return [_on_grid(case) | about for case in cases if case.form == form]


class Fitting:
    """Cases as arrays, with explanations padded to one number. An item is one metric of one case."""

    def __init__(self, cases: Sequence[dict[str, Any]]) -> None:
        shifts = [case["shift"] for case in cases]
        most = max(len(each["lost"]) for each in shifts)

        def padded(values: Sequence[Any], fill: float = 0.0) -> np.ndarray:
            return np.array([[*own, *[fill] * (most - len(own))] for own in values] if np.ndim(values[0]) else values)

        support = {
            name: padded([s["support"].get(name, [0.0] * len(s["lost"])) for s in shifts], -50.0 * (name == LOG_ODDS))
            for name in set().union(*(each["support"] for each in shifts))
        }
        self.shift = ClassShift(support, **{n: padded([s[n] for s in shifts]) for n in shifts[0] if n != "support"})
        self.contrasts = np.transpose([case["contrasts"] for case in cases])
        items = [(number, case, name) for number, case in enumerate(cases) for name in JUDGED if name in case["truth"]]
        self.case = torch.tensor([number for number, _, _ in items])
        self.families = np.array([case["family"] for _, case, _ in items])
        # A family's real shifts count once, and so do those of its third-party models. A surge is a kind of shift of
        # its own, and no fault in a pipeline.
        kinds = [
            case["group"] if case["group"] in _MADE_UP else case["group"].startswith("pretrained") for case in cases
        ]
        cells = [(kind, case["family"], case["fault"] == SURGE) for kind, case in zip(kinds, cases, strict=True)]
        sizes = Counter(cells)
        self.weights = np.array(
            [_METRIC_WEIGHTS[m] * _MADE_UP.get(cells[n][0], 1) / sizes[cells[n]] for n, _, m in items]
        )
        values = np.zeros((len(items), 2 * most, _GRID), np.float32)
        for own, (_, case, name) in zip(values, items, strict=True):
            own[: len(case["values"][name])] = np.clip(case["values"][name], 0, 1)
        self.values = torch.tensor(values)
        self.truth, noise = (
            torch.tensor([float(case[k][name]) for _, case, name in items]) for k in ("truth", "noise")
        )
        step = _BINS[1] - _BINS[0]
        self.bins = ((self.values.flatten(1) - _BINS[0]) / step).round().long()
        # The Fourier transform of each item's normal noise.
        self.kernel = torch.exp(
            -2 * (np.pi * torch.fft.rfftfreq(len(_BINS)) * (noise / step).clamp(min=0.7)[:, None]) ** 2
        )
        largest = _LARGEST_MISS + _LARGEST_MISS_BY_DISTANCE * np.maximum(self.shift.distance, 0)
        self.largest_miss = torch.tensor(largest, dtype=torch.float32)[self.case]

    def fit(self, without: str | None = None) -> dict[str, float]:
        """The constants that suit the cases of every family but one."""
        weights = self.weights * (self.families != without)
        weights = torch.tensor(100 * weights / weights.sum(), dtype=torch.float32)
        start = np.array([_START[name] for name in NAMES])
        scale = np.maximum(np.abs(start), 0.3)

        def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self._loss(steps * scale, weights)
            pull = steps - start / scale
            return value + 0.005 * pull @ pull, gradient * scale + 0.01 * pull

        bounds = np.array([_BOUNDS[name] for name in NAMES]) / scale[:, None]
        options = {"ftol": 1e-6, "maxfun": 60}
        best = minimize(loss, start / scale, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        return dict(zip(NAMES, np.round(best.x * scale, 2).tolist(), strict=True))

    def _prior(self, values: np.ndarray) -> list[np.ndarray]:
        constants = ClassConstants(*values)
        hypotheses = hypothesis_weights(self.shift, constants)
        grids = (grid_weights(self.shift, constants, *self.contrasts, at_modes=each) for each in (False, True))
        return [hypotheses.reshape(len(hypotheses), -1), *grids]

    def _loss(self, values: np.ndarray, weights: torch.Tensor) -> tuple[float, np.ndarray]:
        """The loss and its gradient: exact as far as the prior's weights, and by differences from there."""
        prior = self._prior(values)
        tensors = [torch.tensor(each, dtype=torch.float32, requires_grad=True) for each in prior]
        value, low, high = self.estimates(*tensors)
        miss = _smooth_abs(low - self.truth) + _smooth_abs(self.truth - high) - _smooth_abs(high - low)
        miss = self.largest_miss * torch.tanh(miss / 2 / self.largest_miss)
        loss = weights @ (_smooth_abs(value - self.truth) + _INTERVAL_SHARE * (high - low + miss / ENDS[0]))
        pulls = [each.numpy() for each in torch.autograd.grad(loss, tensors)]
        gradient = [
            sum(
                np.vdot(pull, new - old)
                for pull, new, old in zip(pulls, self._prior(values + step), prior, strict=True)
            )
            for step in 1e-5 * np.eye(len(values))
        ]
        return loss.item(), np.array(gradient) / 1e-5

    def estimates(self, hypotheses: torch.Tensor, grid: torch.Tensor, modes: torch.Tensor) -> list[torch.Tensor]:
        """Each item's estimate, and the ends of its interval."""
        hypotheses, grid = hypotheses[self.case], grid[self.case]
        mass = (hypotheses[:, :, None] * grid[:, None]).flatten(1)
        histogram = torch.zeros(len(mass), len(_BINS)).scatter_add(1, self.bins, mass)
        cumulative = torch.fft.irfft(torch.fft.rfft(histogram) * self.kernel).cumsum(dim=1)
        found = [((self.values @ modes[self.case, :, None])[..., 0] * hypotheses).sum(dim=1)]
        for level in ENDS:
            place = (cumulative < level).sum(dim=1, keepdim=True).clamp(1, len(_BINS) - 1)
            before, after = cumulative.gather(1, place - 1), cumulative.gather(1, place)
            within = ((level - before) / (after - before).clamp(min=1e-5)).clamp(0, 1)
            found.append(_BINS[0] + (_BINS[1] - _BINS[0]) * (place - 0.5 + within)[:, 0])
        return found


def _smooth_abs(values: torch.Tensor) -> torch.Tensor:
    return torch.sqrt(values**2 + 1e-5)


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
