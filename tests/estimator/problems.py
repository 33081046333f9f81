"""Generated problems of both tasks, with one interface, so that a test can run over every task and shift."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

TASKS = ("classification", "regression")
SHIFTS = ("none", "covariate", "offset", "frozen")


@dataclass(frozen=True)
class Problem:
    """A source, a target that still has its labels, and a model's outputs in the column "output" of both."""

    task: str
    source: pd.DataFrame
    target: pd.DataFrame

    @property
    def metric(self):
        return "accuracy" if self.task == "classification" else "mae"

    @property
    def unlabelled(self):
        return self.target.drop(columns="y")

    @property
    def options(self):
        output = "score" if self.task == "classification" else "prediction"
        return {"label": "y", output: "output", "task": self.task, "effort": "fast", "quiet": True}

    @property
    def truth(self):
        return self.realised(self.target.output > 0.5 if self.task == "classification" else self.target.output)

    @property
    def on_source(self):
        return Problem(self.task, self.source, self.source).truth

    def realised(self, predictions):
        """The metric of these predictions on the target."""
        if self.task == "classification":
            return float(np.mean(predictions == self.target.y))
        return float(np.abs(predictions - self.target.y).mean())

    def labels(self, count):
        """A random sample of them, or None."""
        return self.target.y.sample(count, random_state=0) if count else None

    def gap(self, first, second):
        """How far apart two values of the metric are: in points, or in percent of an error."""
        return 100 * abs(first - second) / (1 if self.task == "classification" else second)


def problem(task, shift, seed=0, source_rows=1500, target_rows=800):
    rng = np.random.default_rng(seed)
    return Problem(task, _rows(rng, task, "none", source_rows), _rows(rng, task, shift, target_rows))


def _rows(rng, task, shift, count):
    """The label follows the true columns. The model sees them as they were recorded."""
    rows = pd.DataFrame(rng.normal(size=(count, 4)), columns=list("abcd"))
    if shift == "covariate":
        rows[["a", "b"]] *= 0.6
        rows["c"] += 0.7
    signal = 2 * rows.a + 1.2 * rows.b
    if task == "classification":
        y = (rng.random(count) < expit(signal)).astype(int)
    else:
        y = signal + np.exp(rows.c / 3) * rng.normal(size=count)
    if shift == "offset":
        rows["a"] += 4
    if shift == "frozen":
        rows["a"] = 0.0
    output = 2 * rows.a + 1.2 * rows.b
    return rows.assign(output=expit(output) if task == "classification" else output, y=y)
