"""Fit the belief's constants to the yardstick's cases, and write them to src/shiftgauge/belief/constants.py.

python -m benchmarks.fit_constants [--workers N]
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, ndtr

from benchmarks.cases import JUDGED, SCORES, Case, all_tasks, collect
from benchmarks.common import run_all
from benchmarks.planted import SURGE
from shiftgauge.belief import constants
from shiftgauge.belief.constants import Constants
from shiftgauge.belief.ranges import LEVEL
from shiftgauge.belief.worlds import UNKNOWNS, Signs, explanation_weights, unknown_weights

NAMES = [field.name for field in fields(Constants)]
# Every fit starts from these round values, so that none inherits anything from a family that it leaves out.
_START = {name: 0.0 if name.endswith("odds") else 0.2 if "spread" in name else 1.0 for name in NAMES}
_START |= {"onset": 10.0, "flattening": 0.1}
_METRIC_WEIGHTS = np.array([1.0, 0.5, 0.5])
# Errors of the estimate count in full. This much of the log-likelihood of the truth is added, to set the range.
_LIKELIHOOD = 0.02
# ... and so is this much of the squared gap between the share of real shifts' ranges that hold and the aim.
_COVERAGE, _SOFTNESS = 5000.0, 0.01
# Ranges hold less often on a family that the fit has not seen, so it aims above their claim.
_AIM = 0.92
# Planted faults and random halves are of our making, so a family's count for less than its real shifts.
_MADE_UP = {"planted": 0.1, "controls": 0.3}


class Fitting:
    """Cases as arrays, with explanations padded to one number."""

    def __init__(self, cases: Sequence[Case]) -> None:
        # A score column says what its fitted model says.
        cases = [case for case in cases if case["form"] != SCORES or "answers" in (case["fault"] or "")]
        most = max(len(case["signs"]["lost"]) for case in cases)

        def padded(values: Sequence[Sequence[float]], fill: float = 0.0) -> np.ndarray:
            return np.array([[*own, *[fill] * (most - len(own))] for own in values])

        signs = [case["signs"] for case in cases]
        support = {
            name: padded([s["support"].get(name, [0.0] * len(s["lost"])) for s in signs], -50.0 * (name == "severity"))
            for name in {"severity"}.union(*(each["support"] for each in signs))
        }
        plain = {name: np.array([s[name] for s in signs]) for name in signs[0] if name not in ("support", "lost")}
        self.signs = Signs(support, padded([each["lost"] for each in signs]), **plain)
        self.families = np.array([case["family"] for case in cases])
        real = np.array([case["group"] not in _MADE_UP for case in cases])
        self.kinds = np.array([real & (self.signs.table == table) for table in (1, 0)])
        # Each family counts once in each group. A surge is a kind of shift of its own, and no fault in a pipeline.
        cells = [(case["group"], case["family"], case["fault"] == SURGE) for case in cases]
        sizes = Counter(cells)
        weights = [_MADE_UP.get(cell[0], 1.0) / sizes[cell] for cell in cells]
        self.weights = np.outer(weights, _METRIC_WEIGHTS) * [[n in case["truth"] for n in JUDGED] for case in cases]
        # For each metric: each world's error, the density that it gives the truth, and its chance of a lower value.
        self.worlds = np.zeros((len(cases), 3, len(JUDGED), most, 2, UNKNOWNS), np.float32)
        for own, case in zip(self.worlds, cases, strict=True):
            for name, truth in case["truth"].items():
                error, noise = case["worlds"][name] - truth, max(case["outlooks"][name][2], 0.005)
                density = np.exp(-np.minimum((error / noise) ** 2 / 2, 30)) / noise
                own[:, JUDGED.index(name), : len(error)] = error, density, ndtr(-error / noise)

    def fit(self, without: str | None = None) -> Constants:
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
        return Constants(*np.round(best.x * scale, 2).clip(np.array([b[0] or -99 for b in bounds]) * 10).tolist())

    def _loss(self, values: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss and its gradient: exact as far as the worlds' weights, and by differences from there."""
        parts = explanation_weights, unknown_weights
        explanations, unknowns = (part(self.signs, Constants(*values)) for part in parts)
        flat = self.worlds.reshape(len(weights), -1, UNKNOWNS)
        by_explanation = (flat @ unknowns.astype(np.float32)[:, :, None]).reshape(self.worlds.shape[:-1])
        error, density, rank = np.einsum("cpmeh,ceh->pcm", by_explanation, explanations)
        size, density = np.sqrt(error**2 + 1e-5), density + 1e-3
        # For tables and for vectors: a smooth share of ranges of accuracy that miss, less the share that may.
        outside, judged = expit((np.abs(rank[:, 0] - 0.5) - LEVEL / 2) / _SOFTNESS), self.kinds * weights[:, 0]
        judged /= np.maximum(judged.sum(axis=1, keepdims=True), 1e-9)
        excess = judged @ (outside - (1 - _AIM))
        missing = 2 * _COVERAGE * (excess @ judged) * outside * (1 - outside) * np.sign(rank[:, 0] - 0.5) / _SOFTNESS
        missing = np.outer(missing, np.equal(JUDGED, "accuracy"))
        slopes = np.stack([weights * error / size, -weights * _LIKELIHOOD / density, missing], axis=1)
        back = (slopes[..., None, None] * explanations[:, None, None]).reshape(len(weights), 1, -1).astype(np.float32)
        pulls = np.einsum("cpm,cpmeh->ceh", slopes, by_explanation), (back @ flat)[:, 0]
        gradient = [
            sum(
                np.vdot(pull, part(self.signs, Constants(*(values + step))) - now) / 1e-5
                for part, pull, now in zip(parts, pulls, (explanations, unknowns), strict=True)
            )
            for step in 1e-5 * np.eye(len(values))
        ]
        return float(np.sum(weights * (size - _LIKELIHOOD * np.log(density))) + _COVERAGE * excess @ excess), np.array(
            gradient
        )


def left_out(families: Iterable[str], workers: int = 1, effort: str = "standard") -> dict[str, Constants]:
    """For each family, the constants that were fitted without it."""
    fitting = Fitting(collect(all_tasks(), workers, effort))
    kept = run_all(f"constants/{effort}", {family: partial(_values, fitting, family) for family in families}, workers)
    return {family: Constants(**values) for family, values in kept.items()}


def _values(fitting: Fitting, without: str) -> dict[str, float]:
    return asdict(fitting.fit(without))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1)
    fitted = Fitting(collect(all_tasks(), parser.parse_args().workers)).fit()
    block = (
        "FITTED = Constants(\n" + "".join(f"    {name}={value},\n" for name, value in asdict(fitted).items()) + ")\n"
    )
    file = Path(constants.__file__)
    file.write_text(re.sub(r"FITTED = .*", block, file.read_text(), flags=re.DOTALL))
    print(block)


if __name__ == "__main__":
    main()
