"""Is the harmful column named first, when a larger harmless change stands beside it? And is none named without a shift?

python -m benchmarks.causes [--task regression] [--families tuned|untuned] [--seeds N] [--workers N]

The truth is the model's own loss on the target's labels, with each change made alone.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor

import shiftgauge as sg
from benchmarks.common import print_table, run_all
from benchmarks.natural import NaturalShift, manifest
from benchmarks.planted import populations
from benchmarks.suite import Halves, Sample, Task, domains, take
from benchmarks.users import LOGISTIC, RIDGE, TREES, fit_user_model, fit_user_regressor
from shiftgauge.core.seeds import generator
from shiftgauge.stats.two_sample import difference

_ROWS = 2000
# The least loss of a harmful change and the most of a harmless one: points of accuracy, or shares of the MAE.
_HARM = {"classification": (0.03, 0.01), "regression": (0.1, 0.02)}
Change = Callable[[Sample, str, np.random.Generator], Sample | None]


def _in_column(change: Callable[[pd.Series, np.random.Generator], Any], *, numbers: bool | None) -> Change:
    """``numbers`` says whether it is for measured columns, for the others, or for all."""

    def changed(sample: Sample, name: str, rng: np.random.Generator) -> Sample | None:
        X, y = sample
        if numbers is not None and numbers != _is_measured(X[name]):
            return None
        return X.assign(**{name: change(X[name].astype(float) if numbers else X[name], rng)}), y

    return changed


def _is_measured(column: pd.Series) -> bool:
    return column.dtype.kind in "fiu" and column.nunique() > 10


def _recoded(x: pd.Series, rng: np.random.Generator) -> pd.Series:
    first, second = [*x.value_counts().index, None, None][:2]
    return x if second is None else x.mask(x == first, second).mask(x == second, first)


def _tilted(kept: float) -> Change:
    """Another population: all the rows at one end of a column or with one of its values, and some of the others."""

    def changed(sample: Sample, name: str, rng: np.random.Generator) -> Sample | None:
        x = sample[0][name]
        if _is_measured(x):
            favoured = x.rank(pct=True, ascending=bool(rng.integers(2))) < 0.3
        else:
            favoured = x.isin(rng.permutation(x.value_counts().index[:3].to_numpy(copy=True))[:1])
        rows = np.flatnonzero(favoured.to_numpy(bool, na_value=False) | (rng.random(len(x)) < kept))
        return take(sample, rows) if len(rows) >= 150 else None

    return changed


HARMFUL = {
    "offset": _in_column(lambda x, rng: x + rng.choice([-1, 1]) * x.std(), numbers=True),
    "new unit": _in_column(lambda x, rng: x * rng.choice([0.6, 1.6]), numbers=True),
    "noise": _in_column(lambda x, rng: x + 1.5 * x.std() * rng.normal(size=len(x)), numbers=True),
    "stuck in 40% of rows": _in_column(lambda x, rng: x.mask(rng.random(len(x)) < 0.4, 0), numbers=True),
    "empty in 40% of rows": _in_column(lambda x, rng: x.mask(rng.random(len(x)) < 0.4), numbers=True),
    "shuffled": _in_column(lambda x, rng: x.iloc[rng.permutation(len(x))].array, numbers=None),
    "two values swapped": _in_column(_recoded, numbers=False),
    "harder rows": _tilted(0.3),
}
HARMLESS = {"offset": _in_column(lambda x, rng: x + 3 * x.std(), numbers=True), "other rows": _tilted(0.08)}


@dataclass(frozen=True)
class Population:
    """One table's rows, dealt into the model's training rows, a source and a target."""

    base: NaturalShift | Task
    task: str
    seed: int

    def halves(self) -> Halves:
        """Groups stay together."""
        base, group = self.base, None
        if isinstance(base, Task):
            X, y = domains(base.dataset)[base.source]
        else:
            (X, y), group = base.sides()[0], manifest(self.task)[base.dataset].get("group")
        units = np.arange(len(y)) if group is None else pd.factorize(X[group])[0]
        part = generator(self.seed, "causes", base.dataset).permutation(units.max() + 1)[units] % 3
        return Halves(*(take((X, y), np.flatnonzero(part == each)[:_ROWS]) for each in range(3)), group)

    def model(self, halves: Halves) -> Any:
        """Boosted trees for an even seed, and a linear model for an odd one."""
        if self.task == "regression":
            return fit_user_regressor((TREES, RIDGE)[self.seed % 2], halves)
        return fit_user_model((TREES, LOGISTIC)[self.seed % 2], halves)

    def assess(self, halves: Halves, model: Any, target: pd.DataFrame, *, given: bool = False) -> sg.Assessment:
        """From the model's predictions alone, unless it is ``given``."""
        (X, y), options = halves.source, {"task": self.task, "group": halves.group, "seed": self.seed, "quiet": True}
        if given:
            return sg.assess((X, y), target, model=model, **options)
        X, target = (each.assign(said=model.predict(each)) for each in (X, target))
        return sg.assess((X, y), target, prediction="said", **options)


def _drift(before: pd.Series, after: pd.Series) -> float:
    """The Kolmogorov-Smirnov distance, or the total variation."""
    if before.dtype.kind in "fiub":
        return difference("number", before.to_numpy(float), after.to_numpy(float)).effect
    codes = pd.factorize(pd.concat([before, after]))[0].astype(float) + 1
    return difference("category", codes[: len(before)], codes[len(before) :]).effect


def plant(case: Population, halves: Halves, model: Any, kind: str) -> tuple[str, Sample, float] | None:
    """The harmful column, the target and the loss, for the first columns in a random order that bear the names out."""
    rng, (least, most) = generator(case.seed, kind, case.base.dataset), _HARM[case.task]
    names = rng.permutation([name for name in halves.target[0] if name != halves.group]).tolist()

    def error(rows: Sample) -> float:
        said = model.predict(rows[0])
        return float(np.abs(said - rows[1]).mean() if case.task == "regression" else np.mean(said != rows[1]))

    before = error(halves.target)
    unit = before if case.task == "regression" else 1

    def beside(rows: Sample, change: str, name: str) -> Sample | None:
        return HARMLESS[change](rows, name, generator(case.seed, change, name))

    @cache
    def is_harmless(change: str, name: str) -> bool:
        alone = beside(halves.target, change, name)
        return alone is not None and abs(error(alone) - before) < most * unit

    for name in names:
        if (hurt := HARMFUL[kind](halves.target, name, rng)) is None or (loss := error(hurt) - before) < least * unit:
            continue
        for change, other in product(rng.permutation(list(HARMLESS)).tolist(), names):
            if other == name or not is_harmless(change, other) or (both := beside(hurt, change, other)) is None:
                continue
            drifts = [_drift(halves.source[0][each], both[0][each]) for each in (name, other)]
            if drifts[1] > drifts[0] and abs(error(both) - before - loss) < most * unit:
                return name, both, loss
    return None


def _rivals(case: Population, halves: Halves, model: Any, target: pd.DataFrame) -> dict[str, str]:
    """The column that drifted most, and the one with the most drift times the gain of trees that copy the model."""
    X = halves.source[0].drop(columns=halves.group or [])
    drifts = pd.Series({name: _drift(X[name], target[name]) for name in X})
    codes = np.column_stack([X[n].astype(float) if X[n].dtype.kind in "fiub" else pd.factorize(X[n])[0] for n in X])
    copy = (LGBMRegressor if case.task == "regression" else LGBMClassifier)(
        importance_type="gain", n_jobs=1, verbose=-1
    )
    said = model.predict(halves.source[0])
    gains = copy.fit(codes, said).feature_importances_ if len(set(said)) > 1 else 1
    return {"Drift": drifts.idxmax(), "Drift times importance": (drifts * gains).idxmax()}


def run_planted(case: Population) -> list[dict[str, Any]]:
    """A row for each harmful change that this population can be given."""
    halves, rows = case.halves(), []
    with warnings.catch_warnings(action="ignore"):
        model = case.model(halves)
        for kind in HARMFUL:
            if (found := plant(case, halves, model, kind)) is None:
                continue
            name, (target, _), loss = found
            results = [case.assess(halves, model, target, given=given) for given in (False, True)]
            first = [result.causes[0].column if result.causes else None for result in results]
            named_first = next((cause.column for cause in results[0].causes if cause.kind != "unexplained"), None)
            named = {"From predictions": first[0], "... passing over `unexplained`": named_first}
            named["With the model"] = first[1]
            named |= _rivals(case, halves, model, target)
            own = next((cause.drop for cause in results[0].causes if cause.column == name), None)
            rows.append(
                {"kind": kind, "family": case.base.family}
                | {who: 100.0 * (column == name) for who, column in named.items()}
                | {"Coverage of its cost": None if own is None else 100.0 * (own.low <= loss <= own.high)}
                | {"Its cost over the true one": None if own is None else own.value / loss}
            )
    return rows


def run_steady(case: Population) -> bool:
    """Whether a cause is claimed between random parts of one population."""
    halves = case.halves()
    with warnings.catch_warnings(action="ignore"):
        return bool(case.assess(halves, case.model(halves), halves.target[0]).causes)


def bases(task: str, families: str | None) -> Iterator[tuple[NaturalShift | Task, bool]]:
    """A population of each family, and whether it is of the half, every other one by name, that tuned the method."""
    by_family = {entry["family"]: NaturalShift(name, 0, task) for name, entry in reversed(manifest(task).items())}
    every = populations() if task == "classification" else by_family.values()
    for number, base in enumerate(sorted(every, key=lambda base: base.family)):
        tuned = number % 2 == 0 and task == "classification"
        if families in (None, "tuned" if tuned else "untuned"):
            yield base, tuned


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", choices=list(_HARM), default="classification")
    parser.add_argument("--families", choices=["tuned", "untuned"])
    parser.add_argument("--seeds", type=int, default=4, help="for each population; three times as many have no shift")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    tuned = dict(bases(options.task, options.families))

    def run(function: Callable[[Population], Any], seeds: int) -> list[Any]:
        cases = [Population(base, options.task, seed) for base in tuned for seed in range(seeds)]
        jobs = {f"{case.base.dataset} {case.seed}": partial(function, case) for case in cases}
        return list(run_all(f"causes/{options.task}/{function.__name__}", jobs, options.workers).values())

    rows = pd.DataFrame([row for own in run(run_planted, options.seeds) for row in own])
    in_tuning = rows["family"].isin([base.family for base, used in tuned.items() if used])
    parts = [*rows.groupby("kind", sort=False), ("All", rows)]
    parts += [("... in the families that tuned the method", rows[in_tuning]), ("... in the others", rows[~in_tuning])]
    shares, size = list(rows.columns[2:-1]), rows.columns[-1]
    print_table(
        ["Harmful change", "Cases", *shares, size],
        [[name, len(own), *own[shares].mean(), f"{own[size].median():.2f}"] for name, own in parts if len(own)],
    )
    claimed = run(run_steady, 3 * options.seeds)
    print(f"With no shift, a cause is claimed in {sum(claimed)} of {len(claimed)} splits.")


if __name__ == "__main__":
    main()
