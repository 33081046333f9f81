"""Fit the prior's constants for a number: to every family for the product, and without each one for the benchmarks.

python -m benchmarks.regression.constants

As in ``benchmarks.fit_constants``, the loss is the error plus a share of the interval score. It is taken of the MAE and
the bias. Each step draws labels for a sample of each case's rows, from fixed random numbers.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import minimize
from scipy.stats import norm, qmc

from benchmarks import left_out
from benchmarks.cases import compared, quietly, under_likeliest_faults
from benchmarks.deployments import Deployment, deployments
from benchmarks.natural import NaturalShift, natural_shifts
from benchmarks.users import RIDGE, TREES, fit_user_regressor
from shiftgauge.belief.estimate import ENDS
from shiftgauge.belief.inference import infer
from shiftgauge.belief.source import measure_source
from shiftgauge.tasks.constants import FITTED, NumberConstants
from shiftgauge.tasks.regression.design import LocationScaleDesign
from shiftgauge.tasks.regression.prior import NumberShift, priors
from shiftgauge.workflows.assessment.measuring import choose_metrics
from shiftgauge.workflows.assessment.outputs import from_model

SHIFTS, DEPLOYMENTS, MODELS = natural_shifts("regression"), deployments("regression"), (TREES, RIDGE)
EVERY_SHIFT = [*SHIFTS, *DEPLOYMENTS]
_START = NumberConstants(FITTED.measurement_drift_odds, 0.3, 0.5, 0.2, 0.0, 0.2)
# The loss sees no labels, and would nearly fix the slopes and the spread, which labels must be able to move. Their
# least scales are those under which the targets' labels are most likely.
_LEAST = {"measurement_drift_odds": None, "widening": None, "slope": 0.14, "width": 0.18}
_METRICS = "mae", "bias"
_INTERVAL_SHARE = 0.12
_ROWS, _DRAWS = 128, 32
_LEAST_WEIGHT = 0.003


@dataclass(frozen=True)
class _Sample:
    """Some of a case's rows under one explanation.

    Attributes:
        errors: one of the errors' shapes for each row.
        missed: what the sample lacks of the whole target's metrics where every parameter is 0, a factor and a sum.
    """

    design: LocationScaleDesign
    predicted: np.ndarray
    errors: np.ndarray
    missed: tuple[float, float] = 1.0, 0.0

    def metrics(self, thetas: np.ndarray) -> np.ndarray:
        """(draws, 2): the MAE and the bias."""
        centre, spread = self.design.moved(thetas)
        errors = self.predicted - np.maximum(centre + spread * self.errors, self.design.floor)
        return np.column_stack([np.abs(errors).mean(axis=1) * self.missed[0], errors.mean(axis=1) + self.missed[1]])


@dataclass(frozen=True)
class _Case:
    """One model on one shift.

    Attributes:
        normals: (draws, parameters + 1), evenly spread. The last is for the sampling error, whose size is ``noise``.
    """

    family: str
    shift: NumberShift
    samples: list[_Sample]
    share_at_modes: float
    normals: np.ndarray
    noise: np.ndarray
    source_mae: float
    truth: np.ndarray

    def estimate(self, constants: NumberConstants) -> np.ndarray:
        """(3, 2): each metric's estimate, and the ends of its interval."""
        weights, drawn, modes = [], [], []
        for sample, mixture in zip(self.samples, priors(self.shift, constants), strict=True):
            usual = [each for each in mixture if not each.concept_drift]
            if sum(each.weight for each in usual) > _LEAST_WEIGHT:
                thetas = [each.parameters.mean + self.normals[:, 1:] * np.diag(each.parameters.root) for each in usual]
                values = sample.metrics(np.vstack([usual[0].parameters.mean, *thetas]))
                weights += [each.weight for each in usual]
                modes += [values[0]] * len(usual)
                drawn.append(values[1:] + np.tile(self.normals[:, :1], (len(usual), 1)) * self.noise)
        mass = np.repeat(weights, _DRAWS) / _DRAWS / sum(weights)
        found = np.column_stack([_quantiles(each, mass, [0.5, *ENDS]) for each in np.vstack(drawn).T])
        found[0] += self.share_at_modes * (np.average(modes, axis=0, weights=weights) - found[0])
        return found

    def loss(self, constants: NumberConstants) -> float:
        value, low, high = self.estimate(constants) - self.truth
        score = high - low + (np.maximum(low, 0) - np.minimum(high, 0)) / ENDS[0]
        # As a share of the truth, the score would favour intervals that miss whenever the error is large.
        return np.mean(np.hypot(value / self.truth[0], 0.02) + _INTERVAL_SHARE * score / self.source_mae)


def _quantiles(values: np.ndarray, mass: np.ndarray, levels: Sequence[float]) -> np.ndarray:
    order = np.argsort(values)
    return np.interp(levels, np.cumsum(mass[order]) - mass[order] / 2, values[order])


def cases_of(task: NaturalShift | Deployment) -> list[_Case]:
    """One for each model."""
    halves, rng, found = task.halves(), np.random.default_rng(0), []
    with quietly():
        comparison = compared(halves.source, halves.target[0], halves.group, task="regression")
        reference, y = comparison.reference, halves.target[1].astype(float)
        for kind in MODELS:
            outputs = from_model(comparison, fit_user_regressor(kind, halves))
            scorer = choose_metrics(reference, outputs, None, None, None).scorer.only(*_METRICS)
            measured = outputs.measured_rows, outputs.measured
            model = measure_source(reference, scorer, outputs.on_source, measured, one_model=True)
            belief, source, samples = infer(comparison, model.stacker, outputs.for_belief), model.scores, []
            numbers = under_likeliest_faults(belief)
            shift, predictions = belief.hypotheses[numbers[0]].shift, belief.predictions.take(belief.sampled)
            zero = np.zeros((16, shift.parameters))
            for design in belief.designs(belief.sampled, numbers):
                whole = scorer(predictions, design.draw(zero, rng)).mean(axis=0)
                whole = scorer.moved(whole, source.expected, source.measured)
                rows = rng.permutation(len(predictions))[:_ROWS]
                atoms = rng.permutation(len(rows)) * design.shapes.shape[1] // len(rows)
                parts = design.take(rows), predictions.values[rows], design.shapes[design.band[rows], atoms]
                own = _Sample(*parts).metrics(zero[:1])[0]
                samples.append(_Sample(*parts, (whole[0] / own[0], whole[1] - own[1])))
            normals = norm.ppf(qmc.LatinHypercube(shift.parameters + 1, scramble=False, seed=0).random(_DRAWS))
            share, truth = reference.task.share_at_modes(shift.separation), scorer(outputs.everywhere, y[None])[0]
            noise = np.sqrt(2) * source.error
            found.append(_Case(task.family, shift, samples, share, normals, noise, source.measured[0], truth))
    return found


def fit(cases: Sequence[_Case], without: str | None) -> dict[str, float]:
    """The constants that every family but this one prefers. Each family counts once."""
    cases = [case for case in cases if case.family != without]
    sizes, start = Counter(case.family for case in cases), np.array(list(asdict(_START).values()))

    def loss(values: np.ndarray) -> float:
        total = sum(case.loss(NumberConstants(*values)) / sizes[case.family] for case in cases)
        # No shift here is a drifting sensor, so this is what holds those odds near to what classes gave.
        return total / len(sizes) + 0.01 * np.sum((values - start) ** 2)

    names = list(asdict(_START))
    bounds = [(_LEAST.get(name, 0), None) for name in names]
    best = minimize(loss, start, method="L-BFGS-B", bounds=bounds, options={"eps": 0.005, "maxfun": 150}, tol=1e-5)
    return dict(zip(names, best.x.round(2).tolist(), strict=True))


def main(workers: int = 2) -> None:
    cases = [case for own in Parallel(workers)(delayed(cases_of)(task) for task in EVERY_SHIFT) for case in own]
    families = sorted({case.family for case in cases})
    shipped, *others = Parallel(workers)(delayed(fit)(cases, family) for family in (None, *families))
    left_out.write("regression", shipped, dict(zip(families, others, strict=True)))


if __name__ == "__main__":
    main()
