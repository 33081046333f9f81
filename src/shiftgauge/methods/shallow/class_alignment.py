"""Class-by-class alignment: the drift and the target's class prevalences, estimated together.

The target is a mixture of Student t distributions, one a class, with the source's means mu_k and covariances Sigma_k:

    p_T(x) = sum_k pi_k t(x; mu_k + d + lambda_k (d_k - d), Sigma_k)

Expectation-maximisation fits each class's shift d_k, their mean d by class size, and the prevalences pi, which are
pulled halfway to uniform. lambda_k grows over the rounds and with the class's size. The method is this library's own.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.methods.base import Learner
from shiftgauge.methods.predictors import ABSENT, Clouds, Predictor
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.scaling import Scaler, subsample

_DIMENSIONS = 30
_MAX_TARGET_ROWS = 5000
# A class's covariance gives this weight to the pooled one,
_POOLED_WEIGHT = 0.5
# and adds this share of the rows' mean variance in every direction.
_VARIANCE_FLOOR = 0.01
# The Student t's degrees of freedom for each dimension.
_DEGREES_PER_DIMENSION = 3.0
# A class with this many target rows follows them half as far as a large one does.
_PRIOR_ROWS = 5
# Classes are not quite Student t, so the densities overstate the odds. Their logarithms are divided by this.
_TEMPERATURE = 4.0


@dataclass(kw_only=True, eq=False, repr=False)
class ClassAlignment(Learner):
    """A Student t for each class, with the shape that the class has in the source, moved to the target's rows.

    Expectation-maximisation fits one shift for all the classes, a smaller one for each, and their prevalences. A row
    moves only its own class, so a class that is rare or absent in the target does not drag the others to its place.

    Args:
        rounds: the number of expectation-maximisation steps.
        own: how far a class may leave the common shift to follow its own rows, from 0 to 1.

    Examples:
        >>> import numpy as np
        >>> from shiftgauge.methods import ClassAlignment
        >>> y = np.arange(100) % 2
        >>> X = np.random.default_rng(0).normal(size=(100, 2)) + 6 * y[:, None]
        >>> X_target = X + 10  # Both columns have drifted.
        >>> model = ClassAlignment().fit(X, y, X_target)
        >>> model.score(X_target, y) > 0.9
        True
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
        unlabelled = target(problem.target[subsample(problem.target, _MAX_TARGET_ROWS)]) @ axes
        labelled, labels = unlabelled[:0], np.zeros(0, int)
        if problem.labelled is not None:
            labelled = target(problem.labelled[0]) @ axes
            labels = problem.labelled[1]
        one_hot = np.eye(problem.classes)[labels]
        label_counts = one_hot.sum(axis=0)
        source_counts = np.bincount(problem.y, minlength=problem.classes)
        in_source = source_counts > 0
        seen = source_counts + label_counts > 0
        absent = np.where(seen, 0, 1e3 * ABSENT).astype(np.float32)
        means, whitening = _class_moments(rows, problem.y, problem.classes, problem.weights)

        def mixture(centres: Array, prevalences: Array) -> Clouds:
            levels = np.linalg.slogdet(whitening)[1] + np.log(np.where(seen, prevalences, 1))
            power = np.array((_DEGREES_PER_DIMENSION + 1) * rows.shape[1] / 2)
            whitened_centres = np.einsum("kd,kde->ke", centres, whitening)
            return Clouds(np.eye(rows.shape[1]), whitening, whitened_centres, levels, power)

        def predictor(scaler: Scaler, fitted: Clouds) -> Predictor:
            levels = fitted.levels / _TEMPERATURE
            power = np.array(fitted.power / _TEMPERATURE)
            return Predictor(scaler, replace(fitted, axes=axes, levels=levels, power=power), absent)

        uniform = seen / seen.sum()
        prevalences = uniform
        centres = means + unlabelled.mean(axis=0) - rows.mean(axis=0)
        for done in range(self.rounds):
            responsibilities = np.vstack([softmax(mixture(centres, prevalences)(unlabelled) + absent, axis=1), one_hot])
            sizes = responsibilities.sum(axis=0) + 1e-9
            shifts = responsibilities.T @ np.vstack([unlabelled, labelled]) / sizes[:, None] - means
            common_shift = np.average(shifts, axis=0, weights=np.where(in_source, sizes, 0.0) + 1e-12)
            own_weight = self.own * done / self.rounds * sizes / (sizes + _PRIOR_ROWS)
            # A label is a surer guide than a responsibility, and is all there is for a class that the source lacks.
            own_weight = np.where(in_source, 1 - (1 - own_weight) * _PRIOR_ROWS / (label_counts + _PRIOR_ROWS), 1)
            centres = means + common_shift + own_weight[:, None] * (shifts - common_shift)
            prevalences = (sizes / sizes.sum() + uniform) / 2
        source_prevalences = (source_counts + 1e-9) / source_counts.sum()
        return predictor(source, mixture(means, source_prevalences)), predictor(target, mixture(centres, prevalences))


def _class_moments(rows: Array, y: Array, classes: int, weights: Array | None) -> tuple[Array, Array]:
    """Each class's mean, and its whitening matrix divided by the root of the Student t's degrees of freedom."""
    weights = np.ones((len(y), 1)) if weights is None else weights[:, None]
    one_hot = np.eye(classes)[y] * weights
    counts = np.maximum(one_hot.sum(axis=0), 1e-9)
    width = rows.shape[1]
    means = one_hot.T @ rows / counts[:, None]
    within = (rows - means[y]) * np.sqrt(weights)
    by_class = np.array([within[y == k].T @ within[y == k] for k in range(classes)]) / counts[:, None, None]
    covariances = (1 - _POOLED_WEIGHT) * by_class + _POOLED_WEIGHT * within.T @ within / len(y)
    floor = _VARIANCE_FLOOR * rows.var(axis=0).mean() + 1e-6
    values, vectors = np.linalg.eigh(covariances + floor * np.eye(width))
    return means, vectors / np.sqrt(values * _DEGREES_PER_DIMENSION * width)[:, None]
