"""Label shift: p(y) has changed and p(x | y) has not, so p(y | x) is multiplied by the ratio of the prevalences."""

from shiftgauge.belief.comparison import Comparison
from shiftgauge.tasks.explanation import Explanation

NAME = "label shift"


def explain(comparison: Comparison) -> Explanation | None:
    """Its support is how far a new prevalence accounts for the whole move in the columns' means."""
    reference = comparison.reference
    ratio = reference.task.label_shift(reference, comparison.problem)
    if ratio is None:
        return None
    support = {"label_shift_odds": 1.0, "label_shift_fit": comparison.problem.shares.accounted}
    return Explanation(NAME, "only the class shares have changed", support, reference.ensemble, log_prior_ratio=ratio)
