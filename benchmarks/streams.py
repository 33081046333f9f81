"""Streams for the monitor: two real ones, and generated ones in which something changes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.common import data_folder

# Each real stream's rows a window: a week, and a year.
REAL = {"electricity": 336, "weather": 365}
# At full strength, each of the first four costs ten points of accuracy.
SEEN, UNSEEN = ("harder rows", "frozen column", "shuffled scores"), ("flipped labels",)
CHANGES = (*SEEN, *UNSEEN, "new base rate")
_WEIGHTS = np.array([2.0, 1.6, 1.2, 0.8, 0.0])


class Stream(NamedTuple):
    """A source with the columns ``y`` and ``score``, a log with ``id`` and ``score``, and the log's labels."""

    source: pd.DataFrame
    log: pd.DataFrame
    labels: pd.DataFrame
    every: int


def real(name: str, model: Any = None, start: int = 0) -> Stream:
    """A model, by default LightGBM, fitted to the first tenth. The second is the source, and the rest the log."""
    from lightgbm import LGBMClassifier

    table = pd.read_csv(data_folder() / "streams" / f"{name}.csv")
    tenth, X, y = len(table) // 10, table.iloc[start:, :-1], table.iloc[start:, -1]
    model = (LGBMClassifier(verbose=-1, n_jobs=1) if model is None else model).fit(X[:tenth], y[:tenth])
    table = X.assign(score=model.predict_proba(X)[:, 1], y=y)
    log = table[2 * tenth :]
    return _stream(table[tenth : 2 * tenth], log[: len(log) // REAL[name] * REAL[name]], REAL[name])


def generated(
    seed: int, change: str, strength: np.ndarray, every: int = 500, source_rows: int = 3000, bias: float = -0.5
) -> Stream:
    """A window for each entry of ``strength``, which is 0 where it is like the source.

    The model is 84% accurate. A ``bias`` of -5.5 makes the positive class one row in twenty.
    """
    rng = np.random.default_rng(seed)
    s = np.append(np.zeros(source_rows), np.repeat(strength, every))
    at = {name: s * (name == change) for name in CHANGES}
    X = rng.normal(size=(len(s), len(_WEIGHTS)))
    X[:, :4] *= 1 - 0.53 * at["harder rows"][:, None]
    logits = X @ _WEIGHTS + bias + 0.5 * X[:, 0] * X[:, 1] + 2 * at["new base rate"]
    y = (rng.random(len(s)) < expit(logits)) ^ (rng.random(len(s)) < 0.15 * at["flipped labels"])
    X[:, 0] = np.where(rng.random(len(s)) < at["frozen column"], 0.0, X[:, 0])
    score = expit(X @ _WEIGHTS + bias)
    score = np.where(rng.random(len(s)) < 0.3 * at["shuffled scores"], rng.permutation(score), score)
    table = pd.DataFrame(X, columns=list("abcde")).assign(score=score, y=y.astype(int))
    return _stream(table[:source_rows], table[source_rows:], every)


def _stream(source: pd.DataFrame, log: pd.DataFrame, every: int) -> Stream:
    log = log.reset_index(drop=True).assign(id=np.arange(len(log)))
    return Stream(source, log.drop(columns="y"), log[["id", "y"]], every)
