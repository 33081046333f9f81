"""A history's incidents and diagnoses as flat tables, with the same columns and types whatever is known."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pandas as pd

from shiftgauge.core.estimate import Estimate
from shiftgauge.results.windows import Incident, Window

Row = tuple[Any, ...]
_TEXT, _NUMBER, _COUNT = "string", "float64", "Int64"


def _ends(estimate: Estimate | None) -> Row:
    return (None,) * 3 if estimate is None else (estimate.value, estimate.low, estimate.high)


def _faults(window: Window, metric: str) -> Iterator[Row]:
    for each in window.faults:
        repair = (each.repair.pandas, each.repair.sql) if each.repair else (None, None)
        yield each.column, each.kind, each.relied_on, each.chance, *_ends(each.cost), *repair, each.message


def _causes(window: Window, metric: str) -> Iterator[Row]:
    for each in window.causes:
        yield metric, each.kind, each.column, "; ".join(each.columns) or None, *_ends(each.drop), each.message


def _groups(window: Window, metric: str) -> Iterator[Row]:
    for each in (*window.by, *window.segments):
        figures = each.share, each.source_share, each.source_metric, *_ends(each.metric), each.realised
        yield metric, each.kind, each.rule, *figures


def _bands(window: Window, metric: str) -> Iterator[Row]:
    for each in window.risk.bands if window.risk else ():
        shares = each.above, each.up_to, each.share, each.source_share
        yield *shares, each.mean_score, each.source_rate, *_ends(each.rate), each.realised


def _gaps(window: Window, metric: str) -> Iterator[Row]:
    for each in window.risk.gaps if window.risk else ():
        yield each.column, each.name, each.lowest, each.highest, each.source, *_ends(each.estimate), each.realised


def _psi(window: Window, metric: str) -> Iterator[Row]:
    if window.risk:
        yield None, window.risk.score_psi
        yield from window.risk.psi.items()


def _typed(kind: str, names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), kind)


_FIGURES = _typed(_NUMBER, "source estimate low high realised")
# Each table's rows of one window, and its columns.
_OF_WINDOWS: dict[str, tuple[Callable[[Window, str], Iterator[Row]], dict[str, str]]] = {
    "faults": (
        _faults,
        _typed(_TEXT, "feature kind")
        | {"relied_on": "boolean"}
        | _typed(_NUMBER, "chance cost low high")
        | _typed(_TEXT, "repair_pandas repair_sql message"),
    ),
    "causes": (
        _causes,
        _typed(_TEXT, "metric kind feature features") | _typed(_NUMBER, "drop low high") | {"message": _TEXT},
    ),
    "groups": (_groups, _typed(_TEXT, "metric kind rule") | _typed(_NUMBER, "share source_share") | _FIGURES),
    "bands": (_bands, _typed(_NUMBER, "above up_to share source_share mean_score") | _FIGURES),
    "gaps": (_gaps, _typed(_TEXT, "feature name lowest highest") | _FIGURES),
    "psi": (_psi, {"feature": _TEXT, "psi": _NUMBER}),
}
_OF_INCIDENTS = (
    {"id": _COUNT}
    | _typed(_TEXT, "kind status")
    | _typed(_COUNT, "first_window alert_window last_window model_number")
    | _typed(_TEXT, "features message")
    | {"raised_at": "datetime64[ms, UTC]"}
)
TABLES = ("incidents", *_OF_WINDOWS)


def incident_table(incidents: Sequence[tuple[Incident, str]], windows: Sequence[Window]) -> pd.DataFrame:
    """A row for each incident, which comes with its status."""
    rows = [
        (
            *(each.id, each.kind, status, each.first_window, each.alert_window, each.last_window),
            *(each.model_number, "; ".join(each.columns) or None, each.message, each.raised_at),
        )
        for each, status in incidents
    ]
    return _frame(rows, _OF_INCIDENTS, [each for each, _ in incidents], windows)


def window_table(name: str, windows: Sequence[Window], metric: str) -> pd.DataFrame:
    """Any other of the ``TABLES``. ``metric`` is the leading one."""
    rows_of, columns = _OF_WINDOWS[name]
    rows = [(t, *row) for t, window in enumerate(windows) for row in rows_of(window, metric)]
    return _frame(rows, {"window": _COUNT} | columns, [windows[row[0]] for row in rows], windows)


def _frame(
    rows: Sequence[Row], columns: dict[str, str], spans: Sequence[Incident | Window], windows: Sequence[Window]
) -> pd.DataFrame:
    """With each row's start and end, in the type that the windows have."""
    frame = pd.DataFrame(rows, columns=list(columns), dtype=object).astype(columns)
    edge = pd.Series([each.start for each in windows[:1]] or [0]).convert_dtypes().dtype
    for place, side in enumerate(("start", "end"), 1):
        frame.insert(place, side, pd.Series([getattr(each, side) for each in spans], dtype=edge))
    return frame
