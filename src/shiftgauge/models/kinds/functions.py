"""A plain function of rows."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from shiftgauge.models.calling import Adapter
from shiftgauge.models.raw_outputs import RawOutput, to_raw_output
from shiftgauge.models.rows import Converter, Layout


def adapter(function: Any, layout: Layout) -> Adapter:
    """The adapter for a function. It first tries the rows in the container that the source came in."""
    names = getattr(function, "classes_", getattr(getattr(function, "__self__", None), "classes_", None))

    def call(choice: Converter, container: Converter, rows: Any) -> RawOutput:
        output = function(container(choice(rows.copy())))
        if _has_fresh_index(
            output, rows
        ):  # Its index may be the rows' own, sorted. In that order, both readings agree.
            output = function(container(choice(rows.sort_index()))).loc[rows.index]
        elif _is_reordered(output, rows):  # As when each group is scored apart.
            if not rows.index.is_unique:
                rows = rows.reset_index(drop=True)
                output = function(container(choice(rows)))
            output = output.loc[rows.index]
        raw_output = to_raw_output(output, rows.shape[0], len(layout.schema.classes))
        return replace(raw_output, names=raw_output.names or (None if names is None else list(names)))

    calls = [partial(call, choice, container) for choice in layout.choices() for container in layout.containers()]
    return Adapter(getattr(function, "__name__", type(function).__name__).replace("<lambda>", "the function"), calls)


def _has_fresh_index(output: Any, rows: Any) -> bool:
    """Whether predictions are indexed 0, 1, 2..., and the rows by those numbers in another order."""
    if not (isinstance(output, pd.Series | pd.DataFrame) and isinstance(rows, pd.DataFrame)):
        return False
    counted = pd.RangeIndex(len(rows))
    return output.index.equals(counted) and not rows.index.equals(counted) and set(rows.index) == set(counted)


def _is_reordered(output: Any, rows: Any) -> bool:
    """Whether predictions carry the rows' index in another order. An index of 0, 1, 2... may be one made anew."""
    if not (isinstance(output, pd.Series | pd.DataFrame) and isinstance(rows, pd.DataFrame)):
        return False
    own = output.index.equals(rows.index) or output.index.equals(pd.RangeIndex(len(rows)))
    return not own and len(output) == len(rows) and set(output.index) == set(rows.index)
