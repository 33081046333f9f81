"""Three things that shiftgauge writes itself, timed beside the library's version.

python -m benchmarks.library_versions
"""

import subprocess
import sys
from collections.abc import Callable
from timeit import timeit
from unittest import mock

import numpy as np
from scipy import stats

from benchmarks.common import print_table
from shiftgauge.measures.audit import two_strata as audit_interval
from shiftgauge.stats.two_sample import number_difference

_FIRST_OPTIMISER = "import time, torch; start = time.perf_counter(); {}; print(time.perf_counter() - start)"


def _seconds(work: Callable[[], object]) -> float:
    return timeit(work, number=1)


def main() -> None:
    rng = np.random.default_rng(0)
    columns = [(rng.normal(size=5000), rng.normal(move, size=5000)) for move in np.linspace(0, 0.5, 100)]
    tests = number_difference, lambda source, target: stats.ks_2samp(source, target, method="asymp")
    rows = {"KS tests of 100 columns": [_seconds(lambda t=test: [t(*pair) for pair in columns]) for test in tests]}

    strata = audit_interval.Stratum(1500, 30, 20, 10), audit_interval.Stratum(1500, 20, 18, 2)
    ours = _seconds(lambda: audit_interval.audit_interval(*strata))
    with mock.patch.object(
        audit_interval._Urn, "pmf", lambda urn, x, k: stats.hypergeom.pmf(x, urn.size, k, urn.drawn)
    ):
        rows["An audit of 50 rows"] = [ours, _seconds(lambda: audit_interval.audit_interval(*strata))]

    starts = "import shiftgauge.training.optimiser", "torch.optim.AdamW([torch.zeros(1)])"
    rows["Loading the optimiser"] = [
        float(subprocess.check_output([sys.executable, "-c", _FIRST_OPTIMISER.format(start)])) for start in starts
    ]
    print_table(["Work", "Ours, s", "Library, s"], [[name, *(f"{s:.2f}" for s in row)] for name, row in rows.items()])


if __name__ == "__main__":
    main()
