"""Discrepancy measures, bounds and accuracy estimators: arrays in, numbers out."""

from shiftgauge.measures import bounds
from shiftgauge.measures.accuracy import atc, cot, difference_of_confidences, seed_disagreement
from shiftgauge.measures.accuracy_bound import dis2
from shiftgauge.measures.bounds import Bound
from shiftgauge.measures.closed_forms import discrepancy, l1
from shiftgauge.measures.paired import phd
from shiftgauge.measures.suprema import d_h, rademacher, s_disc
from shiftgauge.measures.transport import wasserstein

__all__ = [
    "Bound",
    "atc",
    "bounds",
    "cot",
    "d_h",
    "difference_of_confidences",
    "dis2",
    "discrepancy",
    "l1",
    "phd",
    "rademacher",
    "s_disc",
    "seed_disagreement",
    "wasserstein",
]
