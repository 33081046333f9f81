"""From the learners' predictions for a row to its label's distribution, as held-out source rows bear that out.

    centre = line . predictions + carried * beyond
    spread = sqrt((w0 * (size / w4) ** w1) ** 2 + (w2 * disagreement) ** 2 + (w3 * residual) ** 2)

Here ``size`` is what a learner predicts of the error's size, and ``residual`` what the user's model adds to the centre.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.scaling import Scaler, subsample
from shiftgauge.tasks.regression.design import DEGREES_OF_FREEDOM, LocationScaleDesign
from shiftgauge.tasks.regression.ensemble import SPREAD

# A learner's prediction for rows, by its name.
Predict = Callable[[str, Matrix], Array]
_BANDS, _ROWS_A_BAND, _ATOMS, _FITTED_ROWS = 5, 150, 1024, 5000


@dataclass(frozen=True, eq=False)
class BasePredictions:
    """What the learners predict for some rows.

    Attributes:
        members: (learners, rows): each one's number.
        log_spread: the spread's learner.
        beyond: how far the linear one has gone on past the edges of the source's columns.
        local: (columns, rows): the scaled values of those that bear most on the label.
        imputation_error: where values were lost, the mean size of what they would have added to the centre.
    """

    members: Array
    log_spread: Array
    beyond: Array
    local: Array
    imputation_error: Array | None = None

    def __getitem__(self, rows: Array) -> "BasePredictions":
        return BasePredictions(*(None if each is None else each[..., rows] for each in vars(self).values()))  # type: ignore[arg-type]

    @property
    def disagreement(self) -> Array:
        """The first learner's prediction less the last one's, within the source's edges. A lone learner has none."""
        return self.members[0] - self.members[-1] + (self.beyond if len(self.members) > 1 else 0)


@dataclass(frozen=True, eq=False)
class FeatureExtractor:
    """Makes ``BasePredictions`` of rows.

    Attributes:
        names: the learners of the centre.
        edges: (2, features): the least and the most that the source has; None for sparse rows.
        scaler, columns: give ``BasePredictions.local``.
    """

    names: Sequence[str]
    edges: Array | None
    scaler: Scaler
    columns: Array

    def __call__(self, predict: Predict, X: Matrix, members: Array | None = None) -> BasePredictions:
        """``members`` may be known already."""
        members = np.array([predict(name, X) for name in self.names]) if members is None else members
        beyond, local = np.zeros(X.shape[0]), self.scaler(X)[:, self.columns]
        if self.edges is not None and "linear" in self.names:
            beyond = members[list(self.names).index("linear")] - predict("linear", np.clip(X, *self.edges))
        local = local.toarray() if sparse.issparse(local) else local
        return BasePredictions(members, predict(SPREAD, X), beyond, local.T)


@dataclass(frozen=True, eq=False)
class LocationScale:
    """The formula above, with the shape of the source's errors at each level of the centre.

    Every field is an array, and saved models hold them, so their meaning must not change.

    Attributes:
        line: the learners' weights in the centre, and its intercept.
        widths: w0 to w4.
        floor: 0 if no label is negative, and otherwise minus infinity.
        power: above a floor, the spread goes with the centre to this power.
        mean_spread, lowest: the source's mean spread, and its lowest label.
        levels: the centres at which one band ends and the next begins.
        shapes: (bands, atoms): equally likely errors, in spreads.
        student: (2, bands): the location and the scale of the Student t that fits those best.
        carried: the share of a line's run past the source's edges that the centre follows, beyond its own weight.
        anchor: the target's mean centre, the centres' standard deviation, and the mean of each local column.
    """

    line: Array
    widths: Array
    floor: Array
    power: Array
    mean_spread: Array
    lowest: Array
    levels: Array
    shapes: Array
    student: Array
    carried: Array
    anchor: Array

    @classmethod
    def of(cls, base: BasePredictions, line: Array, y: Array, residual: Array, linear: int | None) -> "LocationScale":
        """From held-out source rows.

        Args:
            residual: what a model's own outputs add to their centres.
            linear: which of the learners is a line.
        """
        floor = 0.0 if y.min() >= 0 else -np.inf
        centre = np.maximum(line[:-1] @ base.members + line[-1] + residual, floor)
        widths = _fit_widths(base, residual, np.abs(y - centre), 1e-9 * (y.std() or 1.0))
        spread = _spread(widths, base, residual)
        levels, shapes = error_shapes(centre, (y - centre) / spread, _BANDS)
        power = carried = 0.0
        if floor == 0 and np.ptp(centre) > 0:
            level = np.log(centre + spread.mean() / 10)
            power = np.clip(np.cov(level, np.log(spread))[0, 1] / (level.var() + 1e-3), 0, 1)
        if linear is not None:  # A line goes on as far as it fitted within the edges.
            missed = np.var(y - base.members[linear]) + 1e-300
            carried = max(min(np.var(y - centre) / missed, 1) * (1 - missed / (y.var() + 1e-300)) - line[linear], 0)
        fitted = cls(
            line=line,
            widths=widths,
            floor=np.array(floor),
            power=np.array(power, float),
            mean_spread=np.array(spread.mean()),
            lowest=np.array(y.min(), float),
            levels=levels,
            shapes=shapes,
            student=_fit_student(shapes),
            carried=np.array(carried, float),
            anchor=np.empty(0),
        )
        return fitted.anchored(base)

    def anchored(self, base: BasePredictions) -> "LocationScale":
        """The same model with its terms centred on these rows."""
        centre = self.line[:-1] @ base.members + self.line[-1]
        deviation = max(centre.std(), self.mean_spread / 2)
        return replace(self, anchor=np.r_[centre.mean(), deviation, base.local.mean(axis=1)])

    def design(
        self, base: BasePredictions, residual: Array | float = 0.0, doubted: Array | float = 0.0
    ) -> LocationScaleDesign:
        """The rows' distributions. ``doubted`` is what a model's outputs would add if they were believed in full."""
        within = np.maximum(self.line[:-1] @ base.members + self.line[-1] + residual, self.floor)
        spread = _spread(self.widths, base, residual)
        slope = (within - self.anchor[0]) * self.mean_spread / self.anchor[1]
        local = spread * (base.local - self.anchor[2:, None]) / np.sqrt(max(len(base.local), 1))
        return LocationScaleDesign(
            centre=np.maximum(within + self.carried * base.beyond, self.floor),
            spread=spread,
            terms=np.vstack([spread, slope, base.beyond, base.disagreement, np.zeros_like(spread) + doubted, local]),
            band=np.searchsorted(self.levels, within),
            shapes=self.shapes,
            student=self.student,
            floor=float(self.floor),
            power=float(self.power),
            pad=float(self.mean_spread) / 10,
            lowest=float(self.lowest),
        )


def error_shapes(level: Array, errors: Array, most_bands: int) -> tuple[Array, Array]:
    """The edges of some bands of the level, and (bands, atoms) of equally likely errors in each."""
    bands = int(np.clip(len(errors) // _ROWS_A_BAND, 1, most_bands))
    edges = np.unique(np.quantile(level, np.arange(1, bands) / bands, method="lower"))
    edges = edges[edges < level.max()]
    band, shapes = np.searchsorted(edges, level), []
    for each in range(len(edges) + 1):
        own = np.sort(errors[band == each])
        shapes.append(own[((np.arange(_ATOMS) + 0.5) / _ATOMS * len(own)).astype(int)])
    return edges.astype(float), np.array(shapes, float)


def _spread(widths: Array, base: BasePredictions, residual: Array | float) -> Array:
    own = widths[0] * np.exp(widths[1] * (base.log_spread - np.log(widths[4])))
    own = own if base.imputation_error is None else np.hypot(own, base.imputation_error)
    return np.sqrt(own**2 + (widths[2] * base.disagreement) ** 2 + (widths[3] * residual) ** 2)


def _fit_widths(base: BasePredictions, residual: Array, sizes: Array, least: float) -> Array:
    """By a Laplace likelihood, under which the spread is the mean size of an error whatever its shape."""
    rows = subsample(sizes, _FITTED_ROWS)
    usual = max(sizes.mean(), least)
    unit = np.exp(base.log_spread.mean())
    base = base[rows]
    residual = residual[rows]
    sizes = np.maximum(sizes[rows], usual / 20)
    start = np.array([0.0, 1.0, 0.1, 0.1])

    def widths(values: Array) -> Array:
        return np.r_[usual * np.exp(values[0]), values[1:], unit]

    def loss(values: Array) -> float:
        spread = _spread(widths(values), base, residual)
        return float(np.mean(np.log(spread / usual) + sizes / spread) + 5 * np.sum((values - start) ** 2) / len(sizes))

    return widths(minimize(loss, start, method="L-BFGS-B", bounds=[(-3, 3), (0, 1.5), (0, 1), (0, 1)], tol=1e-6).x)


def _fit_student(shapes: Array) -> Array:
    """By expectation-maximisation, with a least scale that keeps a band of like labels from being certain."""
    location, scale = np.zeros((len(shapes), 1)), np.ones((len(shapes), 1))
    for _ in range(30):
        weights = (DEGREES_OF_FREEDOM + 1) / (DEGREES_OF_FREEDOM + ((shapes - location) / scale) ** 2)
        location = np.average(shapes, 1, weights, keepdims=True)
        scale = np.maximum(np.sqrt(np.mean(weights * (shapes - location) ** 2, axis=1, keepdims=True)), 0.3)
    return np.hstack([location, scale]).T
