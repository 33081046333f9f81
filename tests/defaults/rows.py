"""Rows of one labelling rule, with its true probability as the score."""

import numpy as np
import pandas as pd

import shiftgauge as sg

FAST = {"label": "y", "effort": "fast", "quiet": True}
SCORED = {"score": "p", "id": "id", **FAST}
DAILY = {"time": "t", "every": "1d", "state": "watch", **SCORED}


def rows(n, seed, shift=0.0, slope=2.0, start=0):
    """One labelling rule for all, and `p` is its true probability. `shift` moves the column `a`."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd"))
    frame["a"] += shift
    frame["p"] = 1 / (1 + np.exp(-slope * (frame.a + 0.7 * frame.b)))
    frame["y"] = np.where(rng.random(n) < frame.p, "yes", "no")
    frame.insert(0, "id", np.arange(start, start + n))
    return frame.round(4)


def day(number, n=100):
    return rows(n, 100 + number, start=number * 10_000).assign(t=pd.Timestamp("2025-03-01") + pd.Timedelta(days=number))


def log(frame):
    return frame.drop(columns="y")


def labels(frame):
    return frame[["id", "y"]]


def accuracy(frame):
    return float(((frame.p > 0.5) == (frame.y == "yes")).mean())


def carry_on(target=None, **options):
    return sg.monitor(None, target, state="watch", quiet=True, **options)


def total(history):
    return sum(window.rows for window in history.windows)
