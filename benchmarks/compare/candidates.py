"""Six models of each shift, as a team might weigh them: common choices near their libraries' defaults."""

import warnings
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.deployments import Deployment, deployments
from benchmarks.natural import NaturalShift, natural_shifts
from benchmarks.suite import Halves, take
from benchmarks.users import fitted_pipeline

Shift = Deployment | NaturalShift
_BOOSTED = {"n_jobs": 1, "verbose": -1, "random_state": 0}
_FOREST = {"n_estimators": 60, "min_samples_leaf": 3, "max_features": "sqrt", "random_state": 0}
_TREE = {"max_depth": 6, "min_samples_leaf": 20, "random_state": 0}
FEWER_ROWS = "trees of a third"


def shifts(task: str) -> list[Shift]:
    """The natural shifts and the deployments."""
    return [*natural_shifts(task), *deployments(task)]


def _estimators(task: str) -> dict[str, Any]:
    names = "boosted trees", "linear", "forest", "neighbours", "one tree", FEWER_ROWS
    if task == "regression":
        kinds = LGBMRegressor, Ridge(), RandomForestRegressor, KNeighborsRegressor, DecisionTreeRegressor
    else:
        line = LogisticRegression(max_iter=300)
        kinds = LGBMClassifier, line, RandomForestClassifier, KNeighborsClassifier, DecisionTreeClassifier
    boosted, line, forest, neighbours, tree = kinds
    made = boosted(**_BOOSTED), line, forest(**_FOREST), neighbours(15), tree(**_TREE), boosted(**_BOOSTED)
    return dict(zip(names, made, strict=True))


def fit_candidates(halves: Halves, task: str) -> dict[str, Pipeline]:
    """Each is fitted to the half of the source that ``compare`` is not given."""
    rows = halves.training
    if task != "regression":
        rows = take(rows, np.flatnonzero(np.isin(rows[1], halves.source[1])))
    found = {}
    for name, estimator in _estimators(task).items():
        kept = np.arange(len(rows[1]))
        if name == FEWER_ROWS:  # With a row of every class.
            firsts = np.unique(rows[1], return_index=True)[1] if task != "regression" else kept[:1]
            kept = np.union1d(kept[::3], firsts)
        numbers = make_pipeline(SimpleImputer(), StandardScaler())
        with warnings.catch_warnings(action="ignore"):
            found[name] = fitted_pipeline(numbers, estimator, *take(rows, kept), halves)
    return found
