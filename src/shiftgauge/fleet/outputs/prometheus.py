"""Gauges of each model's newest window, as a file for node_exporter's textfile collector.

Such a file's samples can have no times, and a series is never labelled by window, since Prometheus would keep each.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from prometheus_client import CollectorRegistry, Gauge, write_to_textfile

from shiftgauge.fleet.status import Standing

_VERDICTS, _KINDS = ("no_shift", "harmless", "unclear", "harmful"), ("harmful", "fault", "rows", "labels")
_FIGURES = {
    "source": "A metric on the source.",
    "estimate": "A metric in the newest window that has a verdict, given every label so far.",
    "low": "The lower end of that estimate's 90% interval.",
    "high": "The upper end of that estimate's 90% interval.",
    "drop": "How much worse that estimate is than the source's value.",
    "realised": "A metric on the labelled rows of the newest window that has any.",
}
# Each gauge's labels besides the model, and its help.
_GAUGES: dict[str, tuple[tuple[str, ...], str]] = {
    "model_up": ((), "1 if the last run brought the model up to date. If 0, its other gauges are from an earlier run."),
    "last_success_timestamp_seconds": ((), "When a run last brought it up to date."),
    "messages_waiting": ((), "Messages that have yet to reach some channel."),
    "verdict": (("verdict",), "1 for the verdict of the newest window that has one, and 0 for the others."),
    "open_incidents": (("kind",), "Incidents that have not ended."),
    "newest_row_timestamp_seconds": ((), "The newest row's time, or without times when new rows were last read."),
    "window_end_timestamp_seconds": ((), "The end of the newest window that has a verdict."),
    "window_rows": ((), "The rows of that window."),
    "window_labelled_rows": ((), "Those that have a label."),
    "leading_metric": (("metric",), "1 for the metric that leads the verdict."),
    **{f"metric_{name}": (("metric",), text) for name, text in _FIGURES.items()},
    "fault": (("column", "kind"), "1 for each broken column of that window."),
    "score_psi": ((), "The population stability index of the model's output in that window."),
    "column_psi": (("column",), "That of each of the 50 columns where it is highest."),
}
_MOST_COLUMNS = 50


def write_metrics(standings: Sequence[Standing], path: Path, now: float) -> None:
    """In place of the file. A figure that is not known has no sample."""
    registry = CollectorRegistry()
    Gauge("shiftgauge_run_timestamp_seconds", "When the last run ended.", registry=registry).set(now)
    gauges = {
        name: Gauge(f"shiftgauge_{name}", text, ("model", *labels), registry=registry)
        for name, (labels, text) in _GAUGES.items()
    }
    for standing in standings:
        for name, labels, value in _samples(standing):
            if value is not None:
                gauges[name].labels(standing.model.name, *labels).set(value)
    write_to_textfile(str(path), registry)


def _samples(standing: Standing) -> Iterator[tuple[str, tuple[str, ...], float | None]]:
    yield "model_up", (), float(standing.failure is None)
    yield "last_success_timestamp_seconds", (), standing.succeeded_at
    yield "messages_waiting", (), standing.waiting
    if (status := standing.status) is None:
        return
    yield from (("verdict", (each,), float(each == status.verdict)) for each in _VERDICTS)
    yield from (
        ("open_incidents", (kind,), sum(each.kind == kind for each in status.open_incidents)) for kind in _KINDS
    )
    yield "newest_row_timestamp_seconds", (), status.newest_row
    yield "window_end_timestamp_seconds", (), status.window_end
    yield "window_rows", (), status.rows
    yield "window_labelled_rows", (), status.labelled_rows
    yield "leading_metric", (status.metric,), 1
    for metric, figures in status.metrics.items():
        yield from ((f"metric_{name}", (metric,), getattr(figures, name)) for name in _FIGURES)
    yield from (("fault", each, 1) for each in status.faults.items())
    yield "score_psi", (), status.score_psi
    yield from (("column_psi", (column,), value) for column, value in list(status.psi.items())[:_MOST_COLUMNS])
