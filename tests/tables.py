"""Small tables with a known rule, and a way to put a model to them without fitting anything else."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from shiftgauge.core.notes import collect
from shiftgauge.data.intake import read_study
from shiftgauge.storage.model.model import opened
from shiftgauge.workflows.assessment.given_model import consulted

FAST = {"effort": "fast", "quiet": True}
FEATURES = ["x0", "x1", "x2", "x3"]


def table(seed, rows=200):
    """Four standard normal columns, and y = 1 where x0 + x1 > 0."""
    frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 4)), columns=FEATURES)
    return frame.assign(y=(frame.x0 + frame.x1 > 0).astype(int))


def with_site(seed, rows=200, sites=("north", "south")):
    """The same with a category, on which the label depends."""
    frame = table(seed, rows).assign(site=np.resize(sites, rows))
    return frame.assign(y=(frame.x0 + np.where(frame.site == sites[0], 1, -1) > 0).astype(int))


def three_classes(seed, names=("a", "b", "c")):
    frame = table(seed)
    return frame.assign(y=np.array(names)[np.digitize(frame.x0, [-0.5, 0.5])])


def arrays(seed):
    frame = table(seed)
    return frame[FEATURES].to_numpy(np.float32), frame.y.to_numpy()


def reviews(seed, rows=60):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 2, rows)
    filler = ["kettle", "lamp", "came", "today", "box", "blue", "my", "the", "was", "for", "home", "gift"]
    return [" ".join([*rng.choice(filler, 7), ["awful", "great"][each]]) for each in y], y


def X_of(frame):
    return frame.drop(columns="y")


class Asked(NamedTuple):
    predictions: list
    scores: np.ndarray | None
    probabilities: bool
    classes: list
    said: str


def ask(model, source, target, transform=None, **options):
    """What assess would take the model to say of the target."""
    options = options if isinstance(source, tuple) or "label" in options else {"label": "y", **options}
    with collect() as log:
        _, asked = consulted(read_study(source, target, **options), opened(model, "cpu"), transform, "classification")
    answers, said = asked.on_target, " ".join(log.notes + log.warnings)
    labels = asked.classes[answers.values].tolist()
    return Asked(labels, answers.scores, answers.probabilities, asked.classes.tolist(), said)


def scored_rows(count, seed, shift=0.0, slope=2.0):
    """One labelling rule for all, of which ``p`` is the true probability. ``shift`` moves the column ``a``."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(count, 4)), columns=list("abcd"))
    frame["a"] += shift
    frame["p"] = 1 / (1 + np.exp(-slope * (frame.a + 0.7 * frame.b)))
    return frame.assign(y=(rng.random(count) < frame.p).astype(int))


def accuracy_of_score(frame):
    return float(np.mean((frame.p > 0.5) == frame.y))
