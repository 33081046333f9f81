"""The demo: real handwritten digits, a simulated fault in the scanner, and the truth at the end."""

import textwrap
from dataclasses import dataclass

import numpy as np
from sklearn.datasets import load_digits

from shiftgauge.core.outputs import PathLike
from shiftgauge.core.seeds import generator
from shiftgauge.results.assessment import Assessment
from shiftgauge.workflows.assess import assess


@dataclass(frozen=True)
class Demo:
    """An assessment, and the accuracy that it could not see."""

    assessment: Assessment
    true_accuracy: float

    @property
    def opening(self) -> str:
        """What the data is."""
        return textwrap.fill(
            "The data is real: the 1,797 handwritten digits that ship with scikit-learn. The shift is simulated: "
            "half of them pass through a worn scanner, each of whose pixels has its own wrong gain. "
            "Their labels are hidden until the end.",
            100,
        )

    @property
    def ending(self) -> str:
        """The truth beside the estimate."""
        estimate = self.assessment.target_accuracy
        return (
            f"Now the hidden labels. Estimated accuracy: {estimate.value:.1%} ({estimate.low:.1%} to "
            f"{estimate.high:.1%}). True accuracy: {self.true_accuracy:.1%}."
        )


def run_demo(*, report: PathLike | None, quiet: bool) -> Demo:
    """Assess a model of half the digits on the other half, as a worn scanner would deliver it."""
    (X, y), rng = load_digits(return_X_y=True, as_frame=True), generator(0, "demo")
    worn = rng.permutation(len(y)) < len(y) // 2
    source, target = {"the good scanner": (X[~worn], y[~worn])}, X[worn] * rng.uniform(0, 2, X.shape[1])
    assessment = assess(source, target, report=report, quiet=quiet)
    return Demo(assessment, float(np.mean(assessment.predictions == y[worn])))
