"""Label shift: p(y) has changed and p(x | y) has not, so p(y | x) is multiplied by the ratio of the prevalences."""

from shiftgauge.belief.comparison import Comparison
from shiftgauge.tasks.explanation import Explanation

NAME = "label shift"


def explain(comparison: Comparison) -> Explanation | None:
    """Its support is how far a new prevalence can be identified, and accounts for the move in the columns' means."""
    reference = comparison.reference
    if (found := reference.task.label_shift(reference, comparison.problem)) is None:
        return None
    ratio, fit = found
    support = {"label_shift_odds": 1.0, "label_shift_fit": fit}
    return Explanation(NAME, "only the class shares have changed", support, reference.ensemble, log_prior_ratio=ratio)
