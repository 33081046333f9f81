"""Class-by-class alignment: the drift and the target's class shares, estimated together."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.methods.base import Learner
from shiftgauge.methods.predictors import ABSENT, Clouds, Predictor
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.scaling import subsample

_DIMENSIONS, _MOST_ROWS = 30, 5000
# A class's covariance is this much the classes' common one, plus this share of the rows' variance in every direction.
_POOLED, _FLOOR = 0.5, 0.01
# The Student t's degrees of freedom for each dimension.
_TAIL = 3.0
# A class with this many target rows follows them half as far as a large one does.
_FEW = 5
# Classes are not quite such clouds, so the densities overstate the odds. Their logarithms are divided by this.
_HEAT = 4.0


@dataclass(kw_only=True, eq=False, repr=False)
class ClassAlignment(Learner):
    """Each class is a heavy-tailed cloud of the shape that it has in the source, moved to where the target's rows are.

    Expectation-maximisation fits one move for all the classes, a smaller one for each, and their shares. A row pulls
    only on its own class, so a class that is rare or absent in the target does not drag the others to its place.

    Args:
        rounds: how many steps that takes.
        own: how far a class may leave the common move to follow its own rows, from 0 to 1.
    """

    rounds: int = 30
    own: float = 0.3

    def _solve(self, problem: Problem) -> tuple[Predictor, Predictor]:
        if self.rounds < 1 or not 0 <= self.own <= 1:
            raise InputError(f"rounds must be 1 or more and own from 0 to 1, not {self.rounds} and {self.own}.")
        source, target = problem.scalers("per_domain", narrow=False)
        assert source is not None and target is not None and problem.target is not None
        axes = problem.axes[:, : max(_DIMENSIONS, problem.classes)] if problem.wide else np.eye(problem.X.shape[1])
        axes = axes[:, axes.any(axis=0)] if axes.any() else axes
        rows = source(problem.X) @ axes
        free = target(problem.target[subsample(problem.target, _MOST_ROWS)]) @ axes
        given, labels = (free[:0], np.zeros(0, int))
        if problem.labelled is not None:
            given, labels = target(problem.labelled[0]) @ axes, problem.labelled[1]
        means, roots = _shapes(rows, problem.y, problem.classes)
        counts, known = np.bincount(problem.y, minlength=problem.classes), np.eye(problem.classes)[labels]
        seen = counts + known.sum(axis=0) > 0

        def clouds(centres: Array, shares: Array) -> Clouds:
            levels = np.linalg.slogdet(roots)[1] + np.log(np.where(seen, shares, 1))
            power = np.array((_TAIL + 1) * rows.shape[1] / 2)
            return Clouds(np.eye(rows.shape[1]), roots, np.einsum("kd,kde->ke", centres, roots), levels, power)

        absent = np.where(seen, 0, 1e3 * ABSENT).astype(np.float32)
        centres, shares = means + free.mean(axis=0) - rows.mean(axis=0), seen / seen.sum()
        for done in range(self.rounds):
            members = np.vstack([softmax(clouds(centres, shares)(free) + absent, axis=1), known])
            sizes = members.sum(axis=0) + 1e-9
            moves = members.T @ np.vstack([free, given]) / sizes[:, None] - means
            common = np.average(moves, axis=0, weights=sizes * (counts > 0) + 1e-12)
            # A label is a surer guide than a guess, and is all there is for a class that the source lacks.
            own = self.own * done / self.rounds * sizes / (sizes + _FEW)
            own = np.where(counts > 0, 1 - (1 - own) * _FEW / (known.sum(axis=0) + _FEW), 1)
            centres = means + common + own[:, None] * (moves - common)
            shares = (sizes / sizes.sum() + seen / seen.sum()) / 2
        sides = (source, clouds(means, (counts + 1e-9) / counts.sum())), (target, clouds(centres, shares))
        for_source, for_target = (
            Predictor(
                scaler, replace(own, axes=axes, levels=own.levels / _HEAT, power=np.array(own.power / _HEAT)), absent
            )
            for scaler, own in sides
        )
        return for_source, for_target


def _shapes(rows: Array, y: Array, classes: int) -> tuple[Array, Array]:
    """Each class's mean, and the matrix that takes a step from it to its length in that class's Student t."""
    members = np.eye(classes)[y]
    counts, width = np.maximum(members.sum(axis=0), 1), rows.shape[1]
    means = members.T @ rows / counts[:, None]
    within = rows - means[y]
    own = np.array([within[y == k].T @ within[y == k] for k in range(classes)]) / counts[:, None, None]
    covariances = (1 - _POOLED) * own + _POOLED * within.T @ within / len(y)
    values, vectors = np.linalg.eigh(covariances + (_FLOOR * rows.var(axis=0).mean() + 1e-6) * np.eye(width))
    return means, vectors / np.sqrt(values * _TAIL * width)[:, None]
