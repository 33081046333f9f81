"""Other people, same rule: a row means what it meant in the source."""

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.explanations.explanation import Explanation


def explain(comparison: Comparison) -> Explanation:
    """The source's learners on the rows as they are. The other explanations' odds are against this one."""
    reference = comparison.reference
    return Explanation(
        "other rows, same rule", {}, reference.ensemble, comparison.as_they_are, offset=reference.reweighting
    )
