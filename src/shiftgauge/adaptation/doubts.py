"""A fault that is in doubt is not undone. If a line would undo it, the candidates are weighed under that too."""

from shiftgauge.belief.broken import NAME
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.explanations.registry import explanations_of
from shiftgauge.diagnosis.faults.fault import SURE
from shiftgauge.methods.transform import ColumnTransform
from shiftgauge.stats.faults.lines import Line
from shiftgauge.tasks.explanation import LOG_ODDS, Explanation

# The most log-odds of one that labels have kept from being undone.
_MOST_ODDS = 0.0


def explanations_with_doubts(comparison: Comparison) -> list[Explanation]:
    """The belief's explanations, and one more for the likeliest such fault."""
    found, reference = explanations_of(comparison), comparison.reference
    for suspect in comparison.suspects:
        if isinstance(line := suspect.fault, Line) and suspect.chance >= 1 - SURE:
            transform, column = ColumnTransform.identity(reference.schema.width), line.column
            transform.gain[column.span] = 1 / line.factor
            transform.offset[column.span] = (column.origin - line.offset) / line.factor - column.origin
            clause, odds = f"{column.name!r} {line.describe()}", min(suspect.log_odds, _MOST_ODDS)
            return [*found, Explanation(NAME, clause, {LOG_ODDS: odds}, reference.ensemble, transform)]
    return found
