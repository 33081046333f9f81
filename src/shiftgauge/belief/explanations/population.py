"""Other people, same rule: a row means what it meant in the source."""

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.explanations.explanation import Explanation


def explain(comparison: Comparison) -> Explanation:
    """The source's learners on the rows as they are. The other explanations' odds are against this one."""
    return Explanation("other rows, same rule", {}, comparison.reference.committee, comparison.as_they_are)
