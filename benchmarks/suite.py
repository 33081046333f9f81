"""The one suite of tasks behind the adaptation, estimation and ranking figures.

Splits and preprocessing are fixed here and nowhere else. A domain is cut to ``MOST_ROWS`` rows. A fifth of each
target is set aside unseen; the rest are the rows adapted to.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import loadmat
from sklearn.datasets import load_svmlight_file

from benchmarks.common import data_folder
from shiftgauge.core.seeds import generator

MOST_ROWS = 5000
Sample = tuple[Any, np.ndarray]
Domains = dict[str, Sample]
ADULT_COLUMNS = [
    *("age", "workclass", "fnlwgt", "education", "education_years", "marital", "occupation", "relationship"),
    *("race", "sex", "gain", "loss", "hours", "country", "income"),
]


@dataclass(frozen=True, eq=False)
class Halves:
    """A source in two halves, one to train the user's model and one to assess it with, and the target.

    Attributes:
        group: a column whose rows belong together, and which is no feature.
        plenty: many more training rows, where the table has them: a model of those is better than any of the source.
    """

    training: Sample
    source: Sample
    target: Sample
    group: str | None = None
    plenty: Sample | None = None


def take(sample: Sample, rows: np.ndarray) -> Sample:
    """These rows of a sample."""
    X, y = sample
    return (X.iloc[rows].reset_index(drop=True) if isinstance(X, pd.DataFrame) else X[rows]), y[rows]


def _split(frame: pd.DataFrame, y: Any, domain: Any) -> Domains:
    y, domain = np.asarray(y).astype(int), np.asarray(domain).astype(str)
    return {name: take((frame, y), np.flatnonzero(domain == name)) for name in np.unique(domain)}


def surf() -> Domains:
    domains = {}
    for name in ("amazon", "Caltech10", "dslr", "webcam"):
        file = loadmat(data_folder() / f"office_caltech10/surf/{name}_SURF_L10.mat")
        domains[name] = (file["fts"] / file["fts"].sum(axis=1, keepdims=True), file["labels"].ravel() - 1)
    return domains


def inception() -> Domains:
    folder = data_folder() / "office_caltech10/inception_resnet_v2"
    files = {name: np.load(folder / f"{name}.npz") for name in ("amazon", "caltech", "dslr", "webcam")}
    return {name: (file["X"].astype(np.float32), file["y"]) for name, file in files.items()}


def amazon() -> Domains:
    domains = {}
    for name in ("books", "dvd", "electronics", "kitchen"):
        path = data_folder() / f"amazon_reviews/svmlight/{name}_train.svmlight"
        X, y = load_svmlight_file(str(path), n_features=5000, zero_based=True)
        domains[name] = (X.log1p(), (y > 0).astype(int))
    return domains


def gas(batches: tuple[int, ...] = (1, 2, 6, 8)) -> Domains:
    domains = {}
    for batch in batches:
        lines = (data_folder() / f"gas_sensor_drift/batch{batch}.dat").read_text().splitlines()
        X = np.array([[float(pair.split(":")[1]) for pair in line.split()[1:]] for line in lines])
        domains[f"batch{batch}"] = (X, np.array([int(line[0]) - 1 for line in lines]))
    return domains


def digits(side: int = 16) -> Domains:
    """Grey, resized bilinearly. MNIST starts at row 14,000, so that it shares no digit with MNIST-M."""
    from PIL import Image

    domains = {}
    for name, first in (("mnist", 14000), ("usps", 0), ("mnistm", 0)):
        file = np.load(data_folder() / f"digits/{name}_train.npz")
        X, y = (file[key][first : first + 2 * MOST_ROWS] for key in "Xy")
        pictures = [Image.fromarray(x).convert("L").resize((side, side), Image.Resampling.BILINEAR) for x in X]
        domains[name] = (np.stack(pictures), y)
    return domains


def heart() -> Domains:
    frame = pd.read_csv(data_folder() / "heart_disease/heart_disease_uci.csv")
    frame["chol"] = frame["chol"].replace(0, np.nan)  # Zero stands for "not measured".
    return _split(frame.drop(columns=["id", "dataset", "num"]), frame["num"] > 0, frame["dataset"])


def wine() -> Domains:
    paths = {name: data_folder() / f"wine_quality/winequality-{name}.csv" for name in ("red", "white")}
    frame = pd.concat({name: pd.read_csv(path, sep=";") for name, path in paths.items()})
    return _split(frame.drop(columns="quality"), frame["quality"] >= 6, frame.index.get_level_values(0))


def _bank() -> pd.DataFrame:
    return pd.read_csv(data_folder() / "bank_marketing/bank-additional-full.csv", sep=";").drop(columns="duration")


def bank() -> Domains:
    frame = _bank()
    return _split(frame.drop(columns="y"), frame["y"] == "yes", np.repeat([2008, 2009, 2010], [27690, 11440, 2058]))


def _adult_by(columns: list[str], domain: Callable[[pd.DataFrame], Any]) -> Domains:
    path = data_folder() / "adult/adult.data"
    frame = pd.read_csv(path, names=ADULT_COLUMNS, skipinitialspace=True, na_values="?")
    return _split(frame.drop(columns=["income", *columns]), frame["income"] == ">50K", domain(frame))


def adult() -> Domains:
    return _adult_by(["sex"], lambda frame: frame["sex"])


def adult_by_degree() -> Domains:
    return _adult_by([], lambda frame: np.where(frame["education_years"] >= 13, "degree", "no degree"))


def adult_by_age() -> Domains:
    return _adult_by([], lambda frame: np.where(frame["age"] < 35, "under 35", "35 and over"))


def adult_by_race() -> Domains:
    return _adult_by(["race"], lambda frame: np.where(frame["race"] == "White", "white", "other"))


def bank_by_contact() -> Domains:
    frame = _bank()
    return _split(frame.drop(columns=["y", "contact"]), frame["y"] == "yes", frame["contact"])


def wine_by_alcohol() -> Domains:
    X, y = wine()["white"]
    return _split(X, y, np.where(X["alcohol"] > X["alcohol"].median(), "strong", "light"))


def later_gas() -> Domains:
    return gas((3, 5, 9))


def all_gas() -> Domains:
    return gas((1, 2, 3, 4, 5, 6, 8, 9))


def adult_by_marriage() -> Domains:
    return _adult_by([], lambda frame: np.where(frame["marital"].str.startswith("Married"), "married", "single"))


def adult_by_employer() -> Domains:
    return _adult_by(["workclass"], lambda frame: np.where(frame["workclass"] == "Private", "private", "other"))


def bank_by_age() -> Domains:
    frame = _bank()
    return _split(frame.drop(columns="y"), frame["y"] == "yes", np.where(frame["age"] < 58, "under 58", "older"))


def wine_by_sugar() -> Domains:
    X, y = wine()["white"]
    return _split(X, y, np.where(X["residual sugar"] > 4, "sweet", "dry"))


def adult_by_hours() -> Domains:
    return _adult_by([], lambda frame: np.where(frame["hours"] > 40, "long", "short"))


def wine_by_acid() -> Domains:
    X, y = wine()["red"]
    return _split(X, y, np.where(X["volatile acidity"] > 0.52, "sharp", "soft"))


def _patients() -> Sample:
    X, y = zip(*heart().values(), strict=True)
    return pd.concat(X, ignore_index=True), np.concatenate(y)


def heart_by_sex() -> Domains:
    X, y = _patients()
    return _split(X.drop(columns="sex"), y, X["sex"])


def heart_by_age() -> Domains:
    X, y = _patients()
    return _split(X, y, np.where(X["age"] < 55, "under 55", "older"))


def decaf() -> Domains:
    files = {name: loadmat(data_folder() / f"office_caltech10/decaf6/{name}_decaf.mat") for name in ("dslr", "webcam")}
    return {name: (file["feas"], file["labels"].ravel() - 1) for name, file in files.items()}


_LOADERS = {
    "features": (surf, inception, amazon, gas, digits),
    "tables": (heart, wine, bank, adult),
    "more splits": (
        *(adult_by_degree, adult_by_age, adult_by_race, bank_by_contact, bank_by_age),
        *(wine_by_alcohol, wine_by_sugar, later_gas),
    ),
    "fresh cuts": (
        *(adult_by_marriage, adult_by_employer, adult_by_hours),
        *(heart_by_sex, heart_by_age, wine_by_acid, decaf),
    ),
    "other gas pairs": (all_gas,),
}
GROUPS = {group: [loader.__name__ for loader in loaders] for group, loaders in _LOADERS.items()}


@cache
def domains(dataset: str) -> Domains:
    """A dataset's domains, each shuffled once."""
    loaded = {loader.__name__: loader for loaders in _LOADERS.values() for loader in loaders}[dataset]()
    return {name: take(s, generator(0, dataset, name).permutation(len(s[1]))) for name, s in loaded.items()}


@dataclass(frozen=True)
class Task:
    """A source and a target of one dataset. If they are one domain, it is halved: a no-shift control."""

    dataset: str
    source: str
    target: str

    @property
    def name(self) -> str:
        return f"{self.dataset}: {self.source} to {self.target}"

    @property
    def group(self) -> str:
        if self.source == self.target:
            return "controls"
        return next(group for group, datasets in GROUPS.items() if self.dataset in datasets)

    @property
    def family(self) -> str:
        """The data that the task's rows come from, however it is split or encoded."""
        name = self.dataset.removeprefix("later_").removeprefix("all_").partition("_by_")[0]
        return "office" if name in ("surf", "inception", "decaf") else name

    def load(self) -> tuple[Sample, Sample, Sample]:
        """The source, the target rows to adapt to, and the unseen target rows."""
        source, target = (domains(self.dataset)[name] for name in (self.source, self.target))
        source_rows, target_rows = np.arange(len(source[1])), np.arange(len(target[1]))
        if self.source == self.target:
            source_rows, target_rows = source_rows[::2], target_rows[1::2]
        target_rows = target_rows[:MOST_ROWS]
        seen = len(target_rows) * 4 // 5
        return (
            take(source, source_rows[:MOST_ROWS]),
            take(target, target_rows[:seen]),
            take(target, target_rows[seen:]),
        )

    def halves(self) -> Halves:
        """The source halved, and the target rows to adapt to."""
        source, target, _ = self.load()
        return Halves(*(take(source, np.arange(half, len(source[1]), 2)) for half in (0, 1)), target)


def tasks(datasets: list[str] | None = None) -> list[Task]:
    """Every ordered pair of each dataset's domains, and a control on the largest domain of each main one."""
    found = []
    for dataset in datasets or [name for names in GROUPS.values() for name in names]:
        pairs = list(permutations(domains(dataset), 2))
        if dataset == "all_gas":
            pairs = [pair for pair in pairs if not any(set(pair) <= set(domains(d)) for d in ("gas", "later_gas"))]
        found += [Task(dataset, *pair) for pair in pairs]
        if dataset in GROUPS["features"] + GROUPS["tables"]:
            largest = max(domains(dataset), key=lambda name: len(domains(dataset)[name][1]))
            found.append(Task(dataset, largest, largest))
    return found
