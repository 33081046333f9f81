"""Pipeline faults planted in real tables. Source and target are one population until the fault strikes the target."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.metrics import mutual_info_score

from benchmarks.natural import NaturalShift, manifest
from benchmarks.suite import Halves, Task, take
from shiftgauge.core.seeds import generator

COLUMN_FAULTS: dict[str, Callable[[pd.Series], pd.Series]] = {
    "zeroed": lambda x: 0.0 * x.fillna(0),
    "frozen": lambda x: 0.0 * x.fillna(0) + x.dropna().iloc[0],
    "emptied": lambda x: np.nan * x,
    "negated": lambda x: -x,
    "offset": lambda x: x + 1.5 * x.std(),
    "larger unit": lambda x: x / 1000,
    "smaller unit": lambda x: x * 2.54,
}
ANSWER_FAULTS = ("answers shuffled", "answers constant")
SURGE = "rare class surging"
FAULTS = (*COLUMN_FAULTS, *ANSWER_FAULTS, SURGE)
_SUITE = (Task("adult", "Male", "Male"), Task("wine", "white", "white"), Task("bank", "2009", "2009"))


@dataclass(frozen=True)
class Planted:
    """One fault in the source population of another task, or with ``fault=None`` none."""

    base: NaturalShift | Task
    fault: str | None
    seed: int = 0

    @property
    def dataset(self) -> str:
        return self.base.dataset

    @property
    def name(self) -> str:
        return f"{self.dataset} {self.fault or f'halved {self.seed}'}"

    @property
    def group(self) -> str:
        return "planted" if self.fault else "random halves"

    @property
    def family(self) -> str:
        return self.base.family

    def halves(self) -> Halves:
        """The base task's held-out source rows, dealt by group into a source and a target."""
        base, rng = self.base.halves(), generator(self.seed, "planted", self.dataset)
        X, y = base.source
        units = np.arange(len(y)) if base.group is None else pd.factorize(X[base.group])[0]
        side = rng.permutation(units.max() + 1)[units] % 2
        source, (X, y) = (take(base.source, np.flatnonzero(side == half)) for half in (0, 1))
        if self.fault in COLUMN_FAULTS:
            column = most_telling(*base.training, base.group)
            X = X.assign(**{column: COLUMN_FAULTS[self.fault](X[column].astype(float))})
        elif self.fault == SURGE:
            counts = pd.Series(y).value_counts()
            rare = y == counts.index[counts >= min(30, counts.iloc[1])][-1]
            X, y = take((X, y), np.flatnonzero(rare | (rng.random(len(y)) < rare.sum() / (~rare).sum() / 2)))
        return replace(base, source=source, target=(X, y))

    def corrupt(self, rows: np.ndarray) -> np.ndarray:
        """For a fault in the model's outputs: the row whose outputs each target row is given."""
        return generator(0, self.name).permutation(rows) if self.fault == "answers shuffled" else 0 * rows


def most_telling(X: pd.DataFrame, y: np.ndarray, group: str | None) -> str:
    """The numeric column whose deciles say most about the label."""
    numbers = X.drop(columns=group or []).select_dtypes("number")
    deciles = (numbers.rank(method="min", pct=True) * 10).fillna(-1).astype(int)
    return max(numbers, key=lambda name: mutual_info_score(y, deciles[name]))


def populations() -> list[NaturalShift | Task]:
    """One source population from each family of natural shifts, and three from the suite."""
    by_family = {entry["family"]: NaturalShift(table, 0) for table, entry in reversed(manifest().items())}
    return [*by_family.values(), *_SUITE]


def planted() -> list[Planted]:
    """Every fault in every population. Those in a column need a numeric one."""
    tasks = []
    for base in populations():
        halves = base.halves()
        numeric = halves.source[0].drop(columns=halves.group or []).select_dtypes("number").shape[1] > 0
        tasks += [Planted(base, fault) for fault in FAULTS if numeric or fault not in COLUMN_FAULTS]
    return tasks
