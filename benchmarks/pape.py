"""Probabilistic adaptive performance estimation (PAPE; Białek et al. 2024, arXiv:2401.08348), from its description.

The source's rows are weighted by a domain classifier's odds, the model's scores are calibrated under those weights, and
the metric is its expectation on the target. The classifier is LightGBM, as there. The calibration is isotonic, as in
CBPE, so that the two differ in the weights alone.
"""

from functools import lru_cache

import numpy as np
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.isotonic import IsotonicRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from shiftgauge.belief.comparison import Comparison

# Bounds a weight where the classifier is sure.
_LEAST_CHANCE = 0.01


@lru_cache(maxsize=1)
def density_ratio(comparison: Comparison) -> np.ndarray:
    """For each source row, the out-of-fold odds that it is a target row."""
    parts = comparison.reference.whole.X, comparison.whole.X
    X = sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.concatenate(parts)
    is_target = np.arange(X.shape[0]) >= parts[0].shape[0]
    classifier = LGBMClassifier(
        colsample_bytree=min(1.0, 50 / X.shape[1]), max_bin=63, n_jobs=1, verbose=-1, random_state=0
    )
    folds = StratifiedKFold(2, shuffle=True, random_state=0)
    chance = cross_val_predict(classifier, X, is_target, cv=folds, method="predict_proba")[~is_target, 1]
    chance = chance.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
    return chance / (1 - chance)


def pape(source: np.ndarray, y: np.ndarray, weights: np.ndarray, target: np.ndarray) -> float:
    """Accuracy, from (rows, classes) of probabilities. Each class is calibrated against the rest."""
    fits = (IsotonicRegression(out_of_bounds="clip").fit(own, y == k, weights) for k, own in enumerate(source.T))
    calibrated = np.column_stack([fit.predict(own) for fit, own in zip(fits, target.T, strict=True)]) + 1e-9
    return float(np.mean(calibrated[np.arange(len(target)), target.argmax(axis=1)] / calibrated.sum(axis=1)))
