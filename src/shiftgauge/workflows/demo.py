"""The demos: a fault that is simulated, and the truth at the end."""

import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.datasets import load_digits

from shiftgauge.core.estimate import Estimate
from shiftgauge.core.outputs import PathLike
from shiftgauge.core.seeds import generator
from shiftgauge.results.base import Reportable
from shiftgauge.workflows.assess import assess
from shiftgauge.workflows.monitor import monitor

_DIGITS = (
    "The data is real: the 1,797 handwritten digits that ship with scikit-learn. The shift is simulated: half of them "
    "pass through a worn scanner, each of whose pixels has its own wrong gain. Their labels are hidden until the end."
)
_ORDERS = (
    "The data is simulated: a year of orders, and a model's score that each will be returned. Outcomes come three "
    "weeks late. For five weeks from 14 April a broken feed sets every discount to 0. Through the autumn, more "
    "orders are returned or kept for reasons that no column shows. The newest outcomes are hidden until the end."
)


@dataclass(frozen=True)
class Demo:
    """What the data is, a result, and the accuracy that it estimated and could not see."""

    story: str
    result: Reportable
    estimate: Estimate
    true_accuracy: float

    @property
    def opening(self) -> str:
        """The story, as a paragraph."""
        return textwrap.fill(self.story, 100)

    @property
    def ending(self) -> str:
        """The truth beside the estimate."""
        return (
            f"Now the hidden labels. Estimated accuracy: {self.estimate.value:.1%} ({self.estimate.low:.1%} to "
            f"{self.estimate.high:.1%}). True accuracy: {self.true_accuracy:.1%}."
        )


def run_demo(*, report: PathLike | None, quiet: bool) -> Demo:
    """Assess a model of half the digits on the other half, as a worn scanner would deliver it."""
    X, y = load_digits(return_X_y=True, as_frame=True)
    rng = generator(0, "demo")
    worn = rng.permutation(len(y)) < len(y) // 2
    source = {"the good scanner": (X[~worn], y[~worn])}
    target = X[worn] * rng.uniform(0, 2, X.shape[1])
    assessment = assess(source, target, report=report, quiet=quiet)
    return Demo(
        _DIGITS, assessment, assessment.metrics["accuracy"].target, float(np.mean(assessment.predictions == y[worn]))
    )


def run_monitor_demo(*, report: PathLike | None, quiet: bool) -> Demo:
    """Watch a score through a year of weeks: a broken column that the inputs show, and a decay that only labels do."""
    rng = generator(0, "monitor demo")
    week = np.sort(rng.uniform(-8, 52, 48_000))
    price, discount, sizes, days = rng.normal(size=(4, len(week)))
    days += np.sin(week.clip(0) / 52 * np.pi) ** 4  # Deliveries are slower in summer, which does no harm.
    odds = 1.2 * price + 1.5 * sizes + 0.3 * days - 0.6
    returned = rng.random(len(week)) < expit(odds + 1.8 * discount)
    returned ^= rng.random(len(week)) < 0.015 * (week.clip(max=44) - 35)
    discount = np.where((week >= 14) & (week < 19), 0, np.round(20 + 6 * discount, 1))
    orders = pd.DataFrame({"price": np.round(40 * np.exp(price / 2), 2), "discount": discount, "size gap": sizes})
    orders = orders.assign(
        **{"delivery days": np.round(4 + days, 1), "score": expit(odds + 0.3 * (discount - 20))},
        returned=np.where(returned, "yes", "no"),
        at=pd.Timestamp("2025-01-06") + pd.to_timedelta(7 * week, "D"),
    )
    log = orders[week >= 0]
    history = monitor(
        {"last winter": orders[week < 0]},
        log.drop(columns="returned"),
        label="returned",
        score="score",
        time="at",
        every="1w",
        until="2026-01-05",
        labels=log["returned"][week[week >= 0] < 49],
        label_delay=3,
        name="orders",
        report=report,
        quiet=quiet,
    )
    right = (orders["score"] > 0.5) == returned
    return Demo(_ORDERS, history, history.windows[-1].metrics["accuracy"].target, float(right[week >= 51].mean()))
