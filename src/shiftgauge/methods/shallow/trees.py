"""Gradient-boosted trees (LightGBM), the baseline to beat on tables.

    logits(x) = learning_rate * sum_t tree_t(x),  each tree fitted to the gradient of the cross-entropy so far

Nothing is tuned on the data: every setting follows from the numbers of rows, columns and classes.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from shiftgauge.core.libraries import lightgbm_threads
from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.base import Learner
from shiftgauge.methods.inputs import seed_of
from shiftgauge.methods.predictors import Forest, Predictor, absent_offset
from shiftgauge.methods.problem import Problem

# Threads cost more than they save on a smaller table.
_THREADED_CELLS = 500_000


def fit_forest(
    X: Matrix, y: Array, classes: int, weights: Array | None, trees: int, seed: int, **overrides: Any
) -> Forest:
    """LightGBM with about ``trees`` trees in all. Its settings follow from the data's shape, but for ``overrides``."""
    import lightgbm

    rows, columns = X.shape
    rounds = trees // 3 if classes <= 2 else int(np.clip(trees // classes, trees // 15, trees // 3))
    settings: dict[str, Any] = {
        **({"objective": "binary"} if classes == 2 else {"objective": "multiclass", "num_class": classes}),
        "learning_rate": min(0.3, (4 if rows < 1000 else 8) / max(rounds, 1)),
        "num_leaves": int(np.clip(math.sqrt(rows) / 3, 4, 31)),
        "min_data_in_leaf": int(np.clip(rows // (10 * classes), 2, 20)),
        "feature_fraction": min(0.8, (12 if sparse.issparse(X) else 3) / math.sqrt(columns)),
        "lambda_l2": 1.0,
        "max_bin": 63 if columns <= 100 else 15,
        "min_data_in_bin": 1 if rows < 100 else 3,
        "enable_bundle": False,
        "deterministic": True,
        "force_col_wise": True,
        "seed": seed,
        "verbosity": -1,
        **overrides,
    }
    with lightgbm_threads(1 if rows * columns < _THREADED_CELLS else 0) as threads:
        settings["num_threads"] = threads
        data = lightgbm.Dataset(X, np.ascontiguousarray(y), weight=weights, params=settings)
        return Forest(lightgbm.train(settings, data, max(rounds, 1)), number=classes == 1)


@dataclass(kw_only=True, eq=False, repr=False)
class Trees(Learner):
    """Boosted trees (LightGBM). A missing value is read as the column's mean.

    Args:
        trees: the budget of trees, shared between the classes.
        scaling: "source" is the unadapted model; "per_domain" standardises each domain by its own statistics.
        random_state: scikit-learn's name for ``seed``, which it overrides.

    Examples:
        >>> import numpy as np
        >>> from shiftgauge.methods import Trees
        >>> y = np.arange(100) % 2
        >>> X = np.random.default_rng(0).normal(size=(100, 2)) + 6 * y[:, None]
        >>> model = Trees(trees=30).fit(X, y)
        >>> model.score(X, y) > 0.9
        True
    """

    trees: int = 300
    scaling: str = "source"
    seed: int = 0
    random_state: Any = None

    _needs_target = False

    def _is_light(self, problem: Problem) -> bool:
        return problem.X.shape[0] * problem.X.shape[1] < _THREADED_CELLS

    def _solve(self, problem: Problem) -> tuple[Predictor, Predictor]:
        source, target = problem.scalers(self.scaling, narrow=False)
        X, y, weights = problem.labelled_rows(source, target)
        scorer = fit_forest(X, y, problem.classes, weights, self.trees, seed_of(self))
        offset = absent_offset(y, problem.classes)
        return Predictor(source, scorer, offset), Predictor(target, scorer, offset + problem.prior_offset(self.scaling))
