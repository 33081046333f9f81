"""Every explanation. A new one is an entry here, and its odds among the constants."""

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.explanations import clusters, drift, faults, population, shares
from shiftgauge.belief.explanations.explanation import Explanation

_ALL = (population.explain, shares.explain, drift.explain, faults.explain, clusters.explain)


def explanations_of(comparison: Comparison) -> list[Explanation]:
    """Those that apply to this kind of data. The first is that nothing changed but the rows."""
    return [found for explain in _ALL if (found := explain(comparison)) is not None]
