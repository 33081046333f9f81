"""A monitor's charts, as shapes in a box of 0 to 100 each way. Text stays in the page, legible at any width."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from markupsafe import Markup
from matplotlib.ticker import MaxNLocator

from shiftgauge.core.types import Array
from shiftgauge.report import history_words
from shiftgauge.results.history import History

# With these, a page's size is bounded. More windows than cells share one, which shows the worst of them.
MOST_WINDOWS = 1000
_MOST_CELLS = 200
_MOST_COLUMNS = 15
_MOST_DOTS = 120
# The series of a chart. A window whose labels are not all known has an estimate, and no realised value.
_FORECAST, _LOW, _HIGH, _REALISED, _ESTIMATE, _SOURCE, _LIMIT, _OTHER_LIMIT = range(8)


@dataclass(frozen=True)
class Chart:
    """One metric over time. Paths are SVG's, and heights are measured from the top."""

    band: Markup
    line: Markup
    realised: Markup
    partly: Markup
    dense: bool
    source: Markup
    limit: Markup
    ticks: list[tuple[float, str]]


def shown(result: History) -> range:
    """The positions of the windows that are drawn."""
    return range(len(result.windows))[-MOST_WINDOWS:]


def chart(result: History, name: str) -> Chart:
    """The forecast and its interval; what the labels show; and the source's value for each window's size."""
    is_main = name == result.metric
    rows = _series(result, name)
    low, high = np.nanmin(rows), np.nanmax(rows)
    margin = 0.06 * (high - low) or 0.01
    low, high = low - margin, high + margin

    def height(values: Array) -> Array:
        return 100 * (high - values) / (high - low)

    x = 100 * (np.arange(len(rows)) + 0.5) / len(rows)
    y = height(rows)
    # Each model has lines of its own, since two may run side by side.
    numbers = np.array([window.model_number for window in result.windows[-MOST_WINDOWS:]])
    models = [np.flatnonzero(numbers == number) for number in np.unique(numbers)]

    def level(series: int) -> str:
        paths = (_path((x[own, None] + [-x[0], x[0]]).ravel(), np.repeat(y[own, series], 2)) for own in models)
        return "".join(paths) if np.isfinite(y[:, series]).all() else ""

    band, line = [], []
    for run in (own[each] for own in models for each in _runs(np.isfinite(y[own, _FORECAST]))):
        # Each stretch reaches the edges of its windows, so that a lone window shows too.
        across = np.r_[x[run[0]] - x[0], x[run], x[run[-1]] + x[0]]
        own = y[np.r_[run[0], run, run[-1]]]
        line.append(_path(across, own[:, _FORECAST]))
        band.append(_path(np.r_[across, across[::-1]], np.r_[own[:, _LOW], own[::-1, _HIGH]]) + "Z")
    locator = MaxNLocator(8 if is_main else 5, steps=[1, 2, 5, 10])
    ticks = [each for each in locator.tick_values(low, high) if low <= each <= high]
    # A tick that misses 0 only by rounding is 0.
    rounded = [float(f"{tick:.10g}") if abs(tick) > 1e-9 * (high - low) else 0.0 for tick in ticks]
    texts = [f"{100 * each:zg}%" if result._metrics[name]._percent else _tick(each) for each in rounded]
    return Chart(
        band=Markup("".join(band)),
        line=Markup("".join(line)),
        realised=_dots(x, y[:, _REALISED]),
        partly=_dots(x, y[:, _ESTIMATE]),
        dense=len(rows) > _MOST_DOTS,
        source=Markup(level(_SOURCE)),
        limit=Markup(level(_LIMIT) + level(_OTHER_LIMIT)),
        ticks=list(zip(height(np.array(ticks)).tolist(), texts, strict=True)),
    )


def _series(result: History, name: str) -> Array:
    """A row for each window that is drawn, and a column for each series. NaN where there is no value."""
    windows = result.windows[-MOST_WINDOWS:]
    rows = np.full((len(windows), _OTHER_LIMIT + 1), np.nan)
    for row, window in zip(rows, windows, strict=True):
        model = result.models[window.model_number]
        row[_SOURCE] = source = model.source_metrics.get(name, result.source_metrics[name]).value
        if forecast := window.forecast.get(name):
            estimate = window.metrics[name]
            row[[_FORECAST, _LOW, _HIGH]] = forecast.value, forecast.low, forecast.high
            row[_SOURCE] = estimate.source.value
            if window.labelled_rows:
                row[_REALISED if estimate.target.kind == "exact" else _ESTIMATE] = estimate.target.value
        if name == result.metric:  # A tolerance counts from the source's value for the window's size.
            moved = row[_SOURCE] - source if result._guards[0].side is None else 0.0
            row[_LIMIT : _LIMIT + len(model._limits)] = np.add(model._limits, moved)
    return rows


def changes(result: History) -> list[tuple[float, str]]:
    """Where each model but the first begins, and what it is called."""
    drawn = shown(result)
    return [
        (100 * (model.first_window - drawn.start) / len(drawn), history_words.model_title(result, number))
        for number, model in enumerate(result.models)
        if model.first_window is not None and model.first_window > drawn.start
    ]


def _dots(x: Array, y: Array) -> Markup:
    return Markup("".join(f"M{a:.2f} {b:.2f}h0" for a, b in zip(x, y, strict=True) if 0 <= b <= 100))


def spans(result: History) -> Iterator[tuple[float, float, str]]:
    """The left edge, the width and the kind of each incident."""
    drawn = shown(result)
    for each in result.incidents:
        if each.last_window >= drawn.start:
            first, end = max(each.first_window, drawn.start), each.last_window + 1
            yield 100 * (first - drawn.start) / len(drawn), 100 * (end - first) / len(drawn), each.kind


def dates(result: History) -> list[tuple[float, str]]:
    """Where a few windows begin, and what they are called."""
    drawn = shown(result)
    positions = np.unique(np.arange(4) * len(drawn) // 4).tolist()
    return [(100 * i / len(drawn), history_words.when(result, result.windows[drawn[i]].start)) for i in positions]


def volume(result: History) -> tuple[Markup, Markup, int]:
    """The outlines of the rows and of the labels in each window, and the most rows."""
    counts = np.array([(window.rows, window.labelled_rows) for window in result.windows[-MOST_WINDOWS:]])
    x = np.repeat(np.linspace(0, 100, len(counts) + 1), 2)
    rows, labels = (_path(x, np.r_[100, np.repeat(100 - 100 * c / (counts.max() or 1), 2), 100]) for c in counts.T)
    return Markup(rows), Markup(labels), int(counts.max())


def short(count: int) -> str:
    """A count that fits beside an axis."""
    if count >= 999_500:
        return f"{count / 1e6:.3g}M"
    return f"{count / 1e3:.3g}k" if count >= 10_000 else f"{count:,}"


def columns(result: History) -> tuple[list[tuple[str, list[tuple[float, float, str]]]], int]:
    """The columns that moved most, each with its stretches' left edge, width and shade; and how many moved at all."""
    windows = result.windows[-MOST_WINDOWS:]
    sizes = [window.moved | {fault.column: 2.0 for fault in window.faults} for window in windows]
    total: Counter[str] = Counter()
    for own in sizes:
        total.update(own)
    starts = np.unique(np.linspace(0, len(windows), _MOST_CELLS + 1).astype(int))
    found = []
    for name, _ in total.most_common(_MOST_COLUMNS):
        worst = np.maximum.reduceat([own.get(name, 0.0) for own in sizes], starts[:-1])
        shades = np.digitize(worst, [1e-9, 0.15, 0.3, 0.5, 1.5]).tolist()
        stretches = []
        for shade, cells in groupby(enumerate(shades), key=lambda cell: cell[1]):
            positions = [i for i, _ in cells]
            left, right = 100 * starts[[positions[0], positions[-1] + 1]] / len(windows)
            if shade > 0:
                stretches.append((left, right - left, f"shade{shade}"))
        found.append((name, stretches))
    return found, len(total)


def _tick(value: float) -> str:
    """A number that fits beside an axis."""
    for size, unit in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= max(size, 1e4):
            return f"{value / size:,.5g}{unit}"
    return f"{value:,.5g}"


def _runs(present: Array) -> list[Array]:
    positions = np.flatnonzero(present)
    return np.split(positions, np.flatnonzero(np.diff(positions) > 1) + 1) if len(positions) else []


def _path(x: Array, y: Array) -> str:
    return "M" + " ".join(f"{a:.2f} {b:.1f}" for a, b in zip(x, y, strict=True))
