"""Windows of a few rows, such as a daily series has, are judged together with their neighbours."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from shiftgauge.core.types import Array
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.monitoring.window import ByCells, WindowRows
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.monitor.rows import read_rows
from shiftgauge.storage.monitor.summaries import Pool, Summaries
from shiftgauge.workflows.monitoring.windows import FEWEST_ROWS


def pools_of(numbers: Sequence[int], summaries: Summaries) -> list[Pool]:
    """Small windows in a row are joined until they have enough rows, and any that are left over join the last pool.

    A window that is large enough stands alone, and small ones that are too few to make a pool are in none.
    """
    pools: list[Pool] = []
    waiting: Pool = ()
    rows, is_pooling = 0, False
    for number in [*numbers, None]:
        if number is None or summaries[number].rows >= FEWEST_ROWS:
            if is_pooling:
                pools[-1] += waiting
            pools += [] if number is None else [(number,)]
            waiting, rows, is_pooling = (), 0, False
            continue
        waiting, rows = (*waiting, number), rows + summaries[number].rows
        if rows >= FEWEST_ROWS:
            pools.append(waiting)
            waiting, rows, is_pooling = (), 0, True
    return pools


def read_pool(database: Database, pool: Pool, sample: int) -> WindowRows:
    """The rows of all its windows, each of which is small enough to have every row's features."""
    parts = [read_rows(database, number, sample) for number in pool]
    if len(parts) == 1:
        return parts[0]

    def joined(arrays: Sequence[Array | None]) -> Array | None:
        return None if any(each is None for each in arrays) else np.concatenate(arrays)  # type: ignore[arg-type]

    samples, units = [each.sample for each in parts], np.concatenate([each.units for each in parts])
    scores = joined([each.predictions.scores for each in parts])
    named = [name for name in parts[0].by if all(name in each.by for each in parts)]
    return WindowRows(
        predictions=Predictions(np.concatenate([each.predictions.values for each in parts]), scores),
        weights=joined([each.weights for each in parts]),
        units=units,
        y=np.concatenate([each.y for each in parts]),
        sample=sparse.vstack(samples, format="csr") if sparse.issparse(samples[0]) else joined(samples),
        by={name: ByCells(*map(np.concatenate, zip(*(p.by[name] for p in parts), strict=True))) for name in named},
        order=np.repeat(pool, [len(each.y) for each in parts]),
    )
