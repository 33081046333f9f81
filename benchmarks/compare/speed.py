"""The time of ten models beside that of one ``assess``, given their score columns."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.datasets import make_classification

import shiftgauge as sg
from benchmarks.common import print_table

_RUNS = 3


def _seconds(call: Callable[[], Any]) -> float:
    times = []
    for _ in range(_RUNS):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def report(workers: int) -> None:
    """The median of three calls, on 30 columns."""
    rows, rng = [], np.random.default_rng(0)
    for size, metric in ((5000, "accuracy"), (5000, "roc_auc"), (200_000, "accuracy")):
        X, y = make_classification(2 * size, 30, n_informative=10, random_state=0)
        X[size:, :3] += 0.5
        line = X @ np.linalg.lstsq(X[:size], 6 * y[:size] - 3)[0]
        scores = pd.DataFrame({f"m{k}": expit(line + rng.normal(size=len(y)) * (0.5 + k / 10)) for k in range(10)})
        table, names = pd.DataFrame(X).add_prefix("x").join(scores), list(scores)
        sides, options = (
            (table[:size].assign(y=y[:size]), table[size:]),
            {"label": "y", "metric": metric, "quiet": True},
        )
        with warnings.catch_warnings(action="ignore"):
            one = _seconds(partial(sg.assess, *sides, score=names[0], drop=names[1:], **options))
            ten = partial(sg.compare, *sides, scores=names, **options)
            sheet = ten().rows_to_label(25)
            labelled = partial(ten, labels=sheet.assign(true_label=y[size:][sheet.index]))
            rows.append(
                [f"{size:,} a side, {metric}", *(f"{each:.1f}" for each in (one, _seconds(ten), _seconds(labelled)))]
            )
    print_table(
        ["Seconds, given score columns and 30 features", "One `assess`", "Ten models", "... with 25 labels"], rows
    )
