"""Retraining when the monitor advises it, beside retraining in every window, on the tables of benchmarks/timed.py.

The logs have no bugs here, and 20 windows by count. Labels are three windows late. Retraining in every window takes all
the labelled rows so far. A model that is retrained on advice gives up a fifth of its newest rows for a new source.
A gain is the mean over the windows against never retraining, in tolerances: 5 points, or 20% of the MAE.
"""

import tempfile
import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks.common import print_table, run_all
from benchmarks.suite import Halves
from benchmarks.timed import LEFT_OUT, TOLERANCES, TUNING, Replay, deployed_on, loss
from benchmarks.users import TREES, fit_user_model, fit_user_regressor

_HELD_OUT = 5


class _Stream:
    """Rows go by their position in the table."""

    def __init__(self, name: str) -> None:
        replay, deployed = Replay(name, False, 0), deployed_on(name)
        (self._X, self._y), self.metric, self.late = deployed.rows, deployed.metric, replay.late
        self.every, window = replay.windows()
        self.training, self.source = np.split(np.arange(2 * (len(self._y) // 5)), 2)
        self.windows = [2 * len(self.source) + np.flatnonzero(window == t) for t in range(window[-1] + 1)]

    def fitted(self, rows: np.ndarray) -> Any:
        sample = self._X.iloc[rows], self._y[rows]
        return (fit_user_regressor if self.metric == "mae" else fit_user_model)(TREES, Halves(sample, sample, sample))

    def scored(self, model: Any, rows: np.ndarray) -> pd.DataFrame:
        X = self._X.iloc[rows]
        found = X.assign(prediction=model.predict(X), y=self._y[rows], id=rows)
        return found.assign(score=model.predict_proba(X)[:, 1]) if self.metric == "roc_auc" else found

    def loss(self, model: Any, rows: np.ndarray) -> float:
        return loss(self.metric, self.scored(model, rows))

    def labels(self, rows: np.ndarray, source: np.ndarray) -> pd.DataFrame:
        """A class that the source lacks is marked as new."""
        found = pd.DataFrame({"id": rows, "y": self._y[rows]})
        if self.metric == "mae" or (known := found.y.isin(self._y[source])).all():
            return found
        return found.assign(y=found.y.where(known, "new:" + found.y.astype(str)))

    def every_window(self) -> list[float]:
        models = [self.fitted(self.training)] * (self.late + 1)
        for newest in self.windows[: -self.late - 1]:
            models.append(self.fitted(np.arange(newest[-1] + 1)))
        return [self.loss(*pair) for pair in zip(models, self.windows, strict=True)]

    def when_advised(self) -> tuple[list[float], list[float]]:
        """Each window's loss, and the gain that each retraining was said to bring. Each model has a new state."""
        training, source, start, losses, promised = self.training, self.source, 0, [], []
        while start < len(self.windows):
            model, advice = self.fitted(training), None
            options = {"label": "y", "id": "id", "every": self.every, "metric": self.metric, "prediction": "prediction"}
            options |= {"score": "score"} if self.metric == "roc_auc" else {}
            options |= {"task": "regression" if self.metric == "mae" else "classification", "quiet": True}
            with tempfile.TemporaryDirectory() as state:
                sg.monitor(self.scored(model, source), state=state, **options)
                for t in range(start, len(self.windows)):
                    rows, due = self.scored(model, self.windows[t]), self.windows[t - self.late]
                    losses.append(loss(self.metric, rows))
                    labels = self.labels(due, source) if t - self.late >= start else None
                    advice = sg.monitor(
                        target=rows.drop(columns="y"), labels=labels, state=state, quiet=True
                    ).retraining
                    if advice is not None and advice.advice == "retrain":
                        break
            if t + 1 < len(self.windows):
                new = [self.windows[start + each] for each in advice.windows]
                old = [training, source] if advice.with_old_rows else []
                source = np.concatenate(new)[-len(self.source) :: _HELD_OUT]
                training = np.setdiff1d(np.concatenate([*old, *new]), source)
                promised.append(advice.gain.value)
            start = t + 1
        return losses, promised


def _of_table(name: str) -> dict[str, float]:
    with warnings.catch_warnings(action="ignore"):
        stream = _Stream(name)
        first = stream.fitted(stream.training)
        never = np.array([stream.loss(first, each) for each in stream.windows])
        unit = TOLERANCES[stream.metric] * (stream.loss(first, stream.source) if stream.metric == "mae" else 1)
        every, (advised, promised) = stream.every_window(), stream.when_advised()
    gains = {name: np.nanmean(never - own) / unit for name, own in (("every", every), ("advised", advised))}
    return gains | {"every fits": len(never) - stream.late - 1, "advised fits": len(promised)}


def report(workers: int) -> None:
    """The rule was chosen on the tuning tables."""
    found = run_all("compare/retraining", {name: partial(_of_table, name) for name in (*LEFT_OUT, *TUNING)}, workers)
    tables = pd.DataFrame(found).T
    sums = {"All of those": tables.loc[LEFT_OUT].sum(), "The nine tables that tuned it": tables.loc[TUNING].sum()}
    frame = pd.concat([tables.loc[LEFT_OUT], pd.DataFrame(sums).T])
    rows = [
        [name, f"{own['every']:.2f}", f"{own['advised']:.2f}", int(own["every fits"]), int(own["advised fits"])]
        for name, own in frame.iterrows()
    ]
    print_table(["Table", "Gain, every window", "... when advised", "Fits, every window", "... when advised"], rows)
