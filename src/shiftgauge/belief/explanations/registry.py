"""Every explanation. A new one is a file with a function ``explain``, and an entry in ``EXPLANATIONS``.

The keys of its ``support`` are ``LOG_ODDS``, or fields of ``ClassConstants`` that are then fitted. ``adapt`` saves its
transform and its prevalence. If it brings learners of its own, ``adapt`` gives its weight to the self-trained ones.
"""

from collections.abc import Callable

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.explanations import covariate_shift, label_shift, measurement_drift, self_training
from shiftgauge.tasks.explanation import Explanation

EXPLANATIONS: list[Callable[[Comparison], Explanation | None]] = [
    covariate_shift.explain,
    label_shift.explain,
    measurement_drift.explain,
    self_training.explain,
]


def explanations_of(comparison: Comparison) -> list[Explanation]:
    """Those that apply to this kind of data. The first is covariate shift."""
    return [found for explain in EXPLANATIONS if (found := explain(comparison)) is not None]
