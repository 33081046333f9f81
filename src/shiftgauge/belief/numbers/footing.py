"""From what learners say of a row to its label's distribution, as held-out source rows bear that out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from shiftgauge.belief.numbers.reference import SPREAD
from shiftgauge.belief.numbers.view import TAIL, View
from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.scaling import Scaler, subsample

# A learner's answer for rows, by its name.
Ask = Callable[[str, Matrix], Array]
_BANDS, _ROWS_A_BAND, _ATOMS, _FITTED_ROWS = 5, 150, 1024, 5000


class Said(NamedTuple):
    """What the learners say of some rows.

    Attributes:
        members: (learners, rows): each one's number.
        log_spread: the spread's learner.
        beyond: how far the linear one has gone on past the edges of the source's columns.
        local: (columns, rows): the scaled values of those that bear most on the label.
    """

    members: Array
    log_spread: Array
    beyond: Array
    local: Array


@dataclass(frozen=True, eq=False)
class Questions:
    """What is asked of the learners.

    Attributes:
        names: the learners of the centre.
        edges: (2, features): the least and the most that the source has; None for sparse rows.
        scaler, columns: give ``Said.local``.
    """

    names: Sequence[str]
    edges: Array | None
    scaler: Scaler
    columns: Array

    def __call__(self, ask: Ask, X: Matrix, members: Array | None = None) -> Said:
        """``members`` may be known already."""
        members = np.array([ask(name, X) for name in self.names]) if members is None else members
        beyond, local = np.zeros(X.shape[0]), self.scaler(X)[:, self.columns]
        if self.edges is not None and "linear" in self.names:
            beyond = members[list(self.names).index("linear")] - ask("linear", np.clip(X, *self.edges))
        return Said(members, ask(SPREAD, X), beyond, (local.toarray() if sparse.issparse(local) else local).T)


@dataclass(frozen=True, eq=False)
class Footing:
    """A label is a centre, plus a spread times a draw from the shape that the source's errors have at that level.

    Every field is an array, and saved models hold them, so their meaning must not change.

    Attributes:
        line: the learners' weights in the centre, and its intercept.
        widths: the spread is the root of (w0 * (size / w4) ** w1) ** 2 + (w2 * dissent) ** 2 + (w3 * news) ** 2.
        floor: 0 if no label is negative, and otherwise minus infinity.
        power: above a floor, the spread goes with the centre to this power.
        usual, lowest: the source's mean spread, and its lowest label.
        levels: the centres at which one band ends and the next begins.
        shapes: (bands, atoms): equally likely errors, in spreads.
        fit: (2, bands): the location and the scale of the Student t that fits those best.
        carried: the share of a line's run past the source's edges that the centre follows, beyond its own weight.
        anchor: the target's mean centre, the centres' standard deviation, and the mean of each local column.
    """

    line: Array
    widths: Array
    floor: Array
    power: Array
    usual: Array
    lowest: Array
    levels: Array
    shapes: Array
    fit: Array
    carried: Array
    anchor: Array

    @classmethod
    def of(cls, said: Said, line: Array, y: Array, news: Array, linear: int | None) -> "Footing":
        """From held-out source rows.

        Args:
            news: what a model's own outputs add to their centres.
            linear: which of the learners is a line.
        """
        floor = 0.0 if y.min() >= 0 else -np.inf
        centre = np.maximum(line[:-1] @ said.members + line[-1] + news, floor)
        widths = _fit_widths(said, news, np.abs(y - centre), 1e-9 * (y.std() or 1.0))
        spread, bands = _spread(widths, said, news), int(np.clip(len(y) // _ROWS_A_BAND, 1, _BANDS))
        levels = np.unique(np.quantile(centre, np.arange(1, bands) / bands, method="lower"))
        levels = levels[levels < centre.max()]
        band, shapes = np.searchsorted(levels, centre), []
        for own in (band == each for each in range(len(levels) + 1)):
            errors = np.sort(((y - centre) / spread)[own])
            shapes.append(errors[((np.arange(_ATOMS) + 0.5) / _ATOMS * len(errors)).astype(int)])
        power, carried, pad = 0.0, 0.0, spread.mean() / 10
        if floor == 0 and np.ptp(centre) > 0:
            level = np.log(centre + pad)
            power = float(np.clip(np.cov(level, np.log(spread))[0, 1] / (level.var() + 1e-3), 0, 1))
        if linear is not None:  # A line goes on as far as it fitted within the edges.
            missed = np.var(y - said.members[linear]) + 1e-300
            carried = max(min(np.var(y - centre) / missed, 1) * (1 - missed / (y.var() + 1e-300)) - line[linear], 0)
        atoms = np.array(shapes)
        parts = line, widths, floor, power, spread.mean(), y.min(), levels, atoms, _fit_tails(atoms), carried, 0.0
        return cls(*(np.asarray(part, float) for part in parts)).anchored(said)

    def anchored(self, said: Said) -> "Footing":
        """The same with its terms centred on these rows."""
        centre = self.line[:-1] @ said.members + self.line[-1]
        return replace(self, anchor=np.r_[centre.mean(), max(centre.std(), self.usual / 2), said.local.mean(axis=1)])

    def view(self, said: Said, news: Array | float = 0.0, doubted: Array | float = 0.0) -> View:
        """The rows' distributions. ``doubted`` is what a model's outputs would add if they were believed in full."""
        within = np.maximum(self.line[:-1] @ said.members + self.line[-1] + news, self.floor)
        spread, centre = _spread(self.widths, said, news), within + self.carried * said.beyond
        slope = (within - self.anchor[0]) * self.usual / self.anchor[1]
        dissent = said.members[0] - said.members[-1] + said.beyond * (len(said.members) > 1)
        local = spread * (said.local - self.anchor[2:, None]) / np.sqrt(max(len(said.local), 1))
        terms = np.vstack([spread, slope, said.beyond, dissent, doubted + 0 * spread, local])
        band = np.searchsorted(self.levels, within)
        limits = float(self.floor), float(self.power), float(self.usual) / 10, float(self.lowest)
        return View(np.maximum(centre, self.floor), spread, terms, band, self.shapes, self.fit, *limits)


def _spread(widths: Array, said: Said, news: Array | float) -> Array:
    dissent = said.members[0] - said.members[-1] + said.beyond * (len(said.members) > 1)
    own = widths[0] * np.exp(widths[1] * (said.log_spread - np.log(widths[4])))
    return np.sqrt(own**2 + (widths[2] * dissent) ** 2 + (widths[3] * news) ** 2)


def _fit_widths(said: Said, news: Array, sizes: Array, least: float) -> Array:
    """By a Laplace likelihood, under which the spread is the mean size of an error whatever its shape."""
    rows, usual, unit = subsample(sizes, _FITTED_ROWS), max(sizes.mean(), least), np.exp(said.log_spread.mean())
    said, news, sizes = Said(*(part[..., rows] for part in said)), news[rows], np.maximum(sizes[rows], usual / 20)
    start = np.array([0.0, 1.0, 0.1, 0.1])

    def widths(values: Array) -> Array:
        return np.r_[usual * np.exp(values[0]), values[1:], unit]

    def loss(values: Array) -> float:
        spread = _spread(widths(values), said, news)
        return float(np.mean(np.log(spread / usual) + sizes / spread) + 5 * np.sum((values - start) ** 2) / len(sizes))

    return widths(minimize(loss, start, method="L-BFGS-B", bounds=[(-3, 3), (0, 1.5), (0, 1), (0, 1)], tol=1e-6).x)


def _fit_tails(shapes: Array) -> Array:
    """By expectation-maximisation. The least scale keeps a band of labels that are all alike from being certain."""
    place, scale = np.zeros((len(shapes), 1)), np.ones((len(shapes), 1))
    for _ in range(30):
        weights = (TAIL + 1) / (TAIL + ((shapes - place) / scale) ** 2)
        place = np.average(shapes, 1, weights, keepdims=True)
        scale = np.maximum(np.sqrt(np.mean(weights * (shapes - place) ** 2, axis=1, keepdims=True)), 0.3)
    return np.hstack([place, scale]).T
