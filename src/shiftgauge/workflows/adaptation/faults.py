"""Warning of columns that look broken, which a model should not be adapted to."""

from shiftgauge.belief.comparison import Comparison
from shiftgauge.core import notes
from shiftgauge.data.notation.words import listed
from shiftgauge.diagnosis.faults import find_faults
from shiftgauge.measures.performance.answers import Answers


def warn_of_faults(comparison: Comparison, on_source: Answers, effect: str) -> None:
    """``effect`` says what the saved model does with them."""
    faults = find_faults(comparison, on_source, None, False)
    if broken := [fault.column for fault in faults if fault.relied_on and fault.kind != "leak"]:
        notes.warn(
            f"Some columns look broken, or else hold new kinds of row: {listed(broken)}. The model {effect}. "
            "Mend them, or pass a few labelled rows, which would show which it is."
        )
