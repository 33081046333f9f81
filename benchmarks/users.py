"""The models that stand for a user's own: common choices at their libraries' defaults."""

from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from benchmarks.suite import Halves, take

TREES, LOGISTIC, WELL_TRAINED = "boosted trees", "logistic regression", "trees of many more rows"
RIDGE = "ridge"


def fit_user_model(kind: str, halves: Halves) -> Pipeline:
    """A pipeline from raw rows to classes, fitted to the half of the source that ``assess`` is not given."""
    rows = halves.plenty if kind == WELL_TRAINED else halves.training
    X, y = take(rows, np.flatnonzero(np.isin(rows[1], halves.source[1])))  # So that CBPE knows each of its classes.
    if kind != LOGISTIC:
        # Trees try a hundred columns each, which bounds their cost on long vectors.
        share = min(1.0, 100 / np.prod(X.shape[1:]))
        numbers, model = "passthrough", LGBMClassifier(colsample_bytree=share, n_jobs=1, verbose=-1, random_state=0)
    else:
        numbers = "passthrough" if sparse.issparse(X) else make_pipeline(SimpleImputer(), StandardScaler())
        model = LogisticRegression(max_iter=300)
    return fitted_pipeline(numbers, model, X, y, halves)


def fit_user_regressor(kind: str, halves: Halves, rows: Any = None) -> Pipeline:
    """The same for a number, fitted to that half or to other ``rows``."""
    X, y = rows or halves.training
    if kind == RIDGE:
        return fitted_pipeline(make_pipeline(SimpleImputer(), StandardScaler()), Ridge(), X, y, halves)
    return fitted_pipeline("passthrough", LGBMRegressor(n_jobs=1, verbose=-1, random_state=0), X, y, halves)


def fitted_pipeline(numbers: Any, model: Any, X: Any, y: np.ndarray, halves: Halves) -> Pipeline:
    """The model behind one-hot categories, and this step for the numbers."""
    if not isinstance(X, pd.DataFrame):
        return make_pipeline(FunctionTransformer(_flat), numbers, model).fit(X, y)
    features = X.drop(columns=halves.group or [])
    numeric = list(features.select_dtypes("number"))
    words = make_pipeline(FunctionTransformer(_as_words), OneHotEncoder(handle_unknown="ignore"))
    parts = (numbers, numeric), (words, [name for name in features if name not in numeric])
    return make_pipeline(make_column_transformer(*parts, sparse_threshold=0), model).fit(X, y)


def _flat(X: Any) -> Any:
    return X if sparse.issparse(X) else X.reshape(len(X), -1).astype(float)


def _as_words(frame: pd.DataFrame) -> np.ndarray:
    return frame.astype(object).fillna("").to_numpy(str)
