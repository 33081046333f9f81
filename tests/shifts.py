"""Generated domains, one for each kind of shift. Each gives X, y, the target's X and its hidden y."""

import numpy as np
import pandas as pd
from scipy.linalg import hadamard


def blobs(rng, n, shares=(0.5, 0.5), width=6, gap=1.2):
    """Gaussian classes whose means lie equally far apart. The last column is noise."""
    y = rng.choice(len(shares), n, p=shares)
    means = gap * hadamard(8)[: len(shares), np.arange(width) % 7 + 1] * 0.8
    means[:, -1] = 0
    return (means[y] + rng.normal(size=(n, width))).astype(np.float32), y


def same(n=400, seed=0, **options):
    rng = np.random.default_rng(seed)
    return *blobs(rng, n, **options), *blobs(rng, n, **options)


def drift(n=400, seed=0, **options):
    """Every column is moved and stretched, as by a sensor that has aged."""
    X, y, target, truth = same(n, seed, **options)
    return X, y, 1.5 * target + 3 * np.resize([1, 1, -1, 1, -1], X.shape[1]).astype(np.float32), truth


def new_shares(n=400, seed=0, shares=(0.1, 0.9), gap=0.6):
    rng = np.random.default_rng(seed)
    return *blobs(rng, n, (0.7, 0.3), gap=gap), *blobs(rng, n, shares, gap=gap)


def moved_noise(n=400, seed=0):
    """Only the column that has nothing to do with the label moves."""
    X, y, target, truth = same(n, seed)
    target[:, -1] += 2
    return X, y, target, truth


def stray(rows):
    """A pair, a target and its labels. Class 2 is new: it has class 0's first column, and class 1's others."""
    rng, centres = np.random.default_rng(0), np.array([[0, 0, 0], [12, 4, 4], [0, 5, 5]])
    y, truth = rng.integers(2, size=900), rng.integers(3, size=rows)
    return (rng.normal(size=(900, 3)) + centres[y], y), rng.normal(size=(rows, 3)) + centres[truth], truth


def frames(X, y, target, truth, classes=("no", "yes", "maybe")):
    """The same as two tables, the label in "y", and the hidden labels."""
    names, classes = [f"x{i}" for i in range(X.shape[1])], np.asarray(classes)
    return pd.DataFrame(X, columns=names).assign(y=classes[y]), pd.DataFrame(target, columns=names), classes[truth]
