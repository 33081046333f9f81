"""Faults of a feed, planted in the target of a natural shift or a deployment, or in more rows of its source."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.deployments import Deployment, deployments
from benchmarks.natural import NaturalShift, natural_shifts
from benchmarks.suite import Halves, take
from benchmarks.users import LOGISTIC, RIDGE, TREES, fit_user_model, fit_user_regressor
from shiftgauge.core.seeds import generator

# A fault is costly beyond this: in accuracy, or as a share of the MAE.
COSTLY = 0.05
_ROWS, _TRIED_COLUMNS = 3000, 4
# The last two are no customary factors.
_FACTORS = 100, 0.01, 1000, 2.54, 1 / 2.54, 0.45359237, 1.609344, 60, 1 / 60, 12, 1.73, 0.57
Rng = np.random.Generator
# The broken columns' new cells, or None if the column cannot break in this way.
Breaker = Callable[[pd.DataFrame, str, Rng], dict[str, Any] | None]


def _is_measured(column: pd.Series) -> bool:
    return column.dtype.kind in "fiu" and column.nunique() > 10


def _of_numbers(change: Callable[[pd.Series, Rng], Any]) -> Breaker:
    return lambda X, name, rng: {name: change(X[name].astype(float), rng)} if _is_measured(X[name]) else None


def _of_words(change: Callable[[pd.Series], pd.Series]) -> Breaker:
    return lambda X, name, rng: None if X[name].dtype.kind in "fiubM" else {name: change(X[name].astype("string"))}


def _offset(x: pd.Series, rng: Rng) -> pd.Series:
    """Half a standard deviation to two, in two digits, and whole if the column is."""
    size = float(f"{rng.uniform(0.5, 2) * x.std():.2g}")
    return x + rng.choice([-1, 1]) * (max(round(size), 1) if (x.dropna() % 1 == 0).all() else size)


def _some(x: pd.Series, rng: Rng) -> np.ndarray:
    return rng.random(len(x)) < rng.choice([0.3, 0.5, 0.8, 1.0])


def _frozen(X: pd.DataFrame, name: str, rng: Rng) -> dict[str, Any]:
    return {name: X[name].mask(_some(X[name], rng), X[name].dropna().iloc[0])}


def _in_one_segment(X: pd.DataFrame, name: str, rng: Rng) -> dict[str, Any] | None:
    shares = {other: X[other].value_counts() / len(X) for other in X if other != name and X[other].nunique() <= 20}
    segments = [(other, level) for other, own in shares.items() for level in own.index[own.between(0.2, 0.7)]]
    if not segments or not _is_measured(X[name]):
        return None
    other, level = segments[rng.integers(len(segments))]
    return {name: X[name].astype(float).mask((X[other] == level).to_numpy(bool, na_value=False), 0)}


def _swapped(X: pd.DataFrame, name: str, rng: Rng) -> dict[str, Any] | None:
    others = [other for other in X if other != name and _is_measured(X[other])]
    if not others or not _is_measured(X[name]):
        return None
    other = others[rng.integers(len(others))]
    return {name: X[other], other: X[name]}


def _exchanged(X: pd.DataFrame, name: str, rng: Rng) -> dict[str, Any] | None:
    x = X[name]
    if _is_measured(x) or x.nunique() < 2:
        return None
    first, second = x.value_counts().index[:2]
    return {name: x.mask(x.isin([first]), second).mask(x.isin([second]), first)}


def _renamed(x: pd.Series) -> pd.Series:
    """Codes that say nothing of the old names."""
    return x.map({level: f"code {number}" for number, level in enumerate(x.dropna().unique())})


def _detached(X: pd.DataFrame, name: str, rng: Rng) -> dict[str, Any]:
    return {name: X[name].iloc[rng.permutation(len(X))].array}


# By title: how a column breaks, and the kind that it should be called.
FAULTS: dict[str, tuple[Breaker, str]] = {
    "An offset": (_of_numbers(_offset), "rescaled"),
    "A new unit": (_of_numbers(lambda x, rng: x * rng.choice(_FACTORS)), "rescaled"),
    "A new sign": (_of_numbers(lambda x, rng: -x), "rescaled"),
    "Two columns swapped": (_swapped, "swapped"),
    "Categories renamed": (_of_words(_renamed), "recoded"),
    "Categories recased": (_of_words(lambda x: x.str.swapcase()), "recoded"),
    "Two categories exchanged": (_exchanged, "recoded"),
    "A default": (_of_numbers(lambda x, rng: x.mask(_some(x, rng), rng.choice([0, -1, x.mean()]))), "frozen"),
    "A default in one segment": (_in_one_segment, "frozen"),
    "A frozen value": (_frozen, "frozen"),
    "Emptied": (_of_numbers(lambda x, rng: x.mask(_some(x, rng))), "emptied"),
    "Detached": (_detached, "detached"),
}
REPAIRABLE = list(FAULTS)[:7]
TWO_AT_ONCE = "Two at once"


class Broken(NamedTuple):
    """A target with faults, the kind of each broken column, and what they cost the model."""

    title: str
    rows: pd.DataFrame
    kinds: dict[str, str]
    cost: float


@dataclass(frozen=True)
class Feed:
    """One shift's source, and a target that is the shift's own or, unless it is ``shifted``, more of the source."""

    base: NaturalShift | Deployment
    shifted: bool
    seed: int = 0

    @property
    def name(self) -> str:
        return f"{self.base.name} {'shifted' if self.shifted else 'steady'} {self.seed}"

    @property
    def is_tuning(self) -> bool:
        """Whether its family is of the half, every other one by name, that the detector was tuned on."""
        families = sorted({each.family for task in ("classification", "regression") for each in shifts(task)})
        return families.index(self.base.family) % 2 == 0

    def halves(self) -> Halves:
        """Groups stay together."""
        halves = self.base.halves()
        if self.shifted:
            return halves
        X, y = self.base.sides()[0]
        units = np.arange(len(y)) if halves.group is None else pd.factorize(X[halves.group])[0]
        part = generator(self.seed, self.name).permutation(units.max() + 1)[units] % 3
        return Halves(*(take((X, y), np.flatnonzero(part == each)[:_ROWS]) for each in range(3)), halves.group)

    def model(self, halves: Halves) -> Any:
        """Boosted trees and a linear model take turns."""
        turn = (self.base.number + self.seed) % 2
        if self.base.kind == "regression":
            return fit_user_regressor((TREES, RIDGE)[turn], halves)
        return fit_user_model((TREES, LOGISTIC)[turn], halves)

    def error(self, model: Any, rows: pd.DataFrame, y: np.ndarray) -> float:
        """The share of mistakes, or the MAE."""
        said = model.predict(rows)
        return float(np.abs(said - y).mean() if self.base.kind == "regression" else np.mean(said != y))

    def unit(self, model: Any, halves: Halves) -> float:
        """What an error is a share of."""
        return self.error(model, *halves.target) if self.base.kind == "regression" else 1.0

    def broken(self, halves: Halves, model: Any) -> Iterator[Broken]:
        """Each fault, in a column that the model relies on: of a few, the first where it is costly, or the last."""
        (X, y), rng = halves.target, generator(self.seed, "faults", self.name)
        X, unit, before = X.reset_index(drop=True), self.unit(model, halves), self.error(model, X, y)
        features = X.drop(columns=halves.group or [])

        def cost(changed: dict[str, Any]) -> float:
            return (self.error(model, X.assign(**changed), y) - before) / unit

        names = [name for name in features if X[name].nunique() > 1]
        names.sort(key=lambda name: -cost(_detached(X, name, rng)))
        planted = []
        for title, (breaker, kind) in FAULTS.items():
            options = [changed for name in names if (changed := breaker(features, name, rng))][:_TRIED_COLUMNS]
            options = [options[place] for place in rng.permutation(len(options))]
            if options:
                changed = next((each for each in options if cost(each) > COSTLY), options[-1])
                planted.append((changed, dict.fromkeys(changed, kind)))
                yield Broken(title, X.assign(**changed), planted[-1][1], cost(changed))
        planted = [each for each in planted if cost(each[0]) > COSTLY / 2]
        pairs = [(a, b) for a in planted for b in planted if not a[0].keys() & b[0].keys()]
        if pairs:
            (first, first_kinds), (second, second_kinds) = pairs[rng.integers(len(pairs))]
            yield Broken(TWO_AT_ONCE, X.assign(**first, **second), first_kinds | second_kinds, cost(first | second))


def shifts(task: str) -> list[NaturalShift | Deployment]:
    """The natural shifts and the deployments of one task."""
    return [*natural_shifts(task), *deployments(task)]
