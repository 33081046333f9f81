"""Rows with a known rule, and several models of it written into columns."""

import numpy as np
import pandas as pd
from scipy.special import expit

import shiftgauge as sg

FAST = {"effort": "fast", "quiet": True}
SCORES = {"old": "p_old", "new": "p_new"}


def rows(seed, count=1200):
    """The old model knows only ``a``, and the new one both columns that matter."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(count, 3)), columns=["a", "b", "c"]).assign(id=np.arange(count))
    y = np.where(rng.random(count) < expit(2.5 * frame.a + 2 * frame.b), "yes", "no")
    return frame.assign(p_old=expit(1.7 * frame.a), p_new=expit(2.5 * frame.a + 2 * frame.b), y=y)


def quantities(seed, count=1000):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(count, 2)), columns=["a", "b"])
    return frame.assign(old=50 + 3 * frame.a, new=50 + 3 * frame.a + 2 * frame.b).eval(
        "y = new + @noise", local_dict={"noise": rng.normal(size=count)}
    )


def votes(accuracies, count=1500, classes=("cat", "dog", "fox"), seed=0):
    """Models that err independently of each other, and the labels."""
    rng = np.random.default_rng(seed)
    y = rng.integers(len(classes), size=count)
    wrong = {
        name: (rng.random(count) > each) * rng.integers(1, len(classes), count) for name, each in accuracies.items()
    }
    frame = pd.DataFrame({name: np.array(classes)[(y + each) % len(classes)] for name, each in wrong.items()})
    return frame, pd.Series(np.array(classes)[y])


def compare(target, source=None, **options):
    source = rows(0) if source is None else source
    return sg.compare(source, target.drop(columns="y"), **{"label": "y", "id": "id", "scores": SCORES} | FAST | options)


def filled(sheet, y):
    return sheet.assign(true_label=np.asarray(y)[sheet.index])


def accuracy_gain(target):
    return np.mean((target.p_new > 0.5) == (target.y == "yes")) - np.mean((target.p_old > 0.5) == (target.y == "yes"))
