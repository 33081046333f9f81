"""Customers with a known rule, and a model of it that can be called or written into a column."""

import numpy as np
import pandas as pd
from scipy.special import expit

import shiftgauge as sg
from tests.tables import FAST


def customers(seed, rows=1500, prepaid=0.2):
    """Spend and visits tell who leaves, and go together. Among prepaid customers the label is a coin's toss."""
    rng = np.random.default_rng(seed)
    spend, visits, age = rng.normal(size=(3, rows))
    frame = pd.DataFrame({"spend": 50 + 10 * spend, "visits": 0.7 * spend + 0.7 * visits, "age": 40 + 8 * age})
    frame["plan"] = np.where(rng.random(rows) < prepaid, "prepaid", rng.choice(["monthly", "yearly"], rows))
    frame["tenure"] = np.where(frame.plan == "prepaid", 3, 8) + rng.integers(0, 12, rows)
    return frame.assign(y=rng.random(rows) < np.where(frame.plan == "prepaid", 0.5, expit(2 * logits(frame))))


def logits(rows):
    return 0.25 * (rows.spend.fillna(0) - 50) + 0.5 * rows.visits


def model(rows):
    return (logits(rows) > 0).to_numpy()


def accuracy(rows):
    return np.mean(model(rows) == rows.y)


def scored(rows):
    return rows.assign(said=model(rows))


def assess(target, source=None, **options):
    """From a prediction column. A target that has one already keeps it."""
    target = (target if "said" in target else scored(target)).drop(columns="y")
    return sg.assess(
        scored(customers(0) if source is None else source), target, label="y", prediction="said", **FAST | options
    )


def total(result):
    return sum(cause.drop.value for cause in result.causes)
