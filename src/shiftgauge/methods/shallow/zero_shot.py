"""Zero-shot classification (Radford et al. 2021): an image belongs to the class whose name it lies nearest to.

    logit_k(x) = (x . t_k) / (temperature * mean_S |x|),  with t_k the unit vector of class k's name

Only the temperature is fitted to the source's labels, so names that mean nothing give even probabilities.
"""

from dataclasses import dataclass

import numpy as np

from shiftgauge.methods.base import Learner
from shiftgauge.methods.calibration import fit_temperature
from shiftgauge.methods.predictors import Affine, Predictor
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.scaling import Scaler

# CLIP and SigLIP multiply a cosine by about this, and the temperature is sought around it.
_USUAL_SCALE = 100.0
_TEMPERATURES = 0.3, 1000.0


@dataclass(kw_only=True, eq=False, repr=False)
class ZeroShot(Learner):
    """The learner of a problem's ``names``."""

    _needs_target = False

    def _solve(self, problem: Problem) -> tuple[Predictor, Predictor]:
        assert problem.names is not None
        used = np.asarray(problem.names.any(axis=0))
        # At this gain a row has about unit length, so nothing is clipped, and other columns are left out.
        gain = used / (np.linalg.norm(problem.X[:, used], axis=1).mean() or 1.0)
        scaler = Scaler(np.zeros(len(used), bool), np.zeros(len(used), np.float32), gain.astype(np.float32))
        weight = _USUAL_SCALE * (problem.names - problem.names.mean(axis=0)).T
        weight /= fit_temperature(scaler(problem.X) @ weight, problem.y, *_TEMPERATURES)
        zeros = np.zeros(problem.classes, np.float32)
        predictor = Predictor(scaler, Affine(weight.astype(np.float32), zeros), zeros)
        return predictor, predictor
