"""The report's images, as data URLs. Captions are in the page, so no user's text is drawn."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from shiftgauge.core.types import Array
from shiftgauge.diagnosis.details import DomainMap, Predicted
from shiftgauge.diagnosis.faults.pictures import Histogram

_SOURCE, _TARGET, _INK, _MUTED, _RULE = "#3b76af", "#d9822b", "#1d2733", "#5b6775", "#c9d0d8"
_PANELS = {"Source": _SOURCE, "Target": _TARGET, "Repaired target": "#3d8b5f"}


class Curve(NamedTuple):
    """One chart of a training history: the series to draw, each with its name in the legend."""

    title: str
    caption: str
    series: Mapping[str, str]


_CURVES = (
    Curve("Loss", "The whole training objective.", {"loss": ""}),
    Curve("PHD", "How often the paired models disagree on target rows.", {"phd": ""}),
    Curve("Cosine of G and H", "Starts near -1, where the two are opposed.", {"cosine": ""}),
    Curve("Size of H", "Should shrink as training goes on.", {"heuristic_loss": ""}),
    Curve(
        "Kurtosis",
        "How far each output is from Gaussian. Logged, not optimised.",
        {"kurtosis_g": "G", "kurtosis_h": "H", "kurtosis_f": "F"},
    ),
    Curve(
        "Domain accuracy",
        "How well each output tells the domains apart. For G, 0.5 is the aim.",
        {"domain_accuracy_g": "G", "domain_accuracy_h": "H"},
    ),
)


def curves(history: Mapping[str, Sequence[float]]) -> list[tuple[Curve, Markup]]:
    """A chart for each quantity that one method recorded."""
    drawn = []
    for curve in _CURVES:
        if names := [name for name in curve.series if len(history.get(name, ()))]:
            figure, axes = _canvas(3.0, 1.9)
            for name, colour, line in zip(names, (_INK, _TARGET, _SOURCE), ("-", "--", ":"), strict=False):
                marker = "o" if len(history[name]) < 10 else ""
                style: dict[str, Any] = {"color": colour, "ls": line, "lw": 1.4, "marker": marker, "ms": 3}
                axes.plot(history["step"], history[name], label=curve.series[name], **style)
            if len(names) > 1:
                axes.legend(frameon=False, fontsize=8, labelcolor=_INK, ncols=3, columnspacing=1)
            axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
            axes.set_xlabel("step", color=_MUTED, fontsize=8)
            drawn.append((curve, _rasterised(figure)))
    return drawn


def domain_map(points: DomainMap) -> Markup:
    """Both domains' rows on two axes, the disputed target rows as crosses."""
    figure, axes = _canvas(5.6, 3.5)
    for rows, colour, marker, edge in (
        (points.source, _SOURCE, "o", 0),
        (points.target[~points.disputed], _TARGET, "s", 0),
        (points.target[points.disputed], _INK, "x", 0.8),
    ):
        axes.scatter(rows[:, 0], rows[:, 1], s=16, color=colour, alpha=0.6, marker=marker, lw=edge)
    axes.set_axis_off()
    return _rasterised(figure)


def predicted_values(found: Predicted) -> Markup:
    """The share of each domain's predictions in each bin, and the outline of the source's labels."""
    figure, axes = _canvas(5.6, 2.6)
    for shares, colour in ((found.source, _SOURCE), (found.target, _TARGET)):
        axes.stairs(100 * shares, found.edges, color=colour, fill=True, alpha=0.25)
        axes.stairs(100 * shares, found.edges, color=colour, lw=1.4)
    axes.stairs(100 * found.labels, found.edges, color=_INK, lw=1, ls=":")
    axes.xaxis.set_major_locator(MaxNLocator(6))
    axes.xaxis.set_major_formatter("{x:,.10g}")
    axes.set_ylabel("% of rows", color=_MUTED, fontsize=8)
    return _rasterised(figure)


def fault_histograms(histograms: Sequence[Histogram]) -> Markup:
    """A number in the source, in the target and once it is repaired, side by side."""
    figure = Figure(figsize=(2.5 * len(histograms), 1.9), dpi=200, layout="constrained", facecolor="white")
    top = 100 * max(each.shares.max() for each in histograms) * 1.05 or 1
    for place, (each, (title, colour)) in enumerate(zip(histograms, _PANELS.items(), strict=False), 1):
        axes = _plain(figure.add_subplot(1, len(histograms), place, facecolor="white"))
        axes.stairs(100 * each.shares, each.edges, color=colour, fill=True, alpha=0.85)
        if place > 1 and np.array_equal(each.edges, histograms[0].edges):
            axes.stairs(100 * histograms[0].shares, each.edges, color=_INK, lw=0.7)
        axes.set_title(
            title + (f", {each.missing:.0%} missing" if each.missing >= 0.005 else ""), color=_INK, fontsize=9
        )
        axes.set_ylim(0, top)
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.xaxis.set_major_formatter("{x:,.6g}")
        axes.set_ylabel("% of rows" if place == 1 else "", color=_MUTED, fontsize=8)
    return _rasterised(figure)


def fault_links(links: Sequence[Array]) -> Markup:
    """How a column goes with the others, in the source and in the target."""
    figure, axes = _canvas(5.0, 2.2)
    for means, (title, colour), marker in zip(links, _PANELS.items(), "os", strict=False):
        axes.plot(np.arange(1, len(means) + 1), means, color=colour, marker=marker, lw=1.6, ms=4, label=title)
    axes.legend(frameon=False, fontsize=8, labelcolor=_INK)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("rows in fifths, by what the other columns predict for it", color=_MUTED, fontsize=8)
    axes.set_ylabel("its mean, standardised", color=_MUTED, fontsize=8)
    return _rasterised(figure)


def thumbnail(image: Image.Image) -> Markup:
    """A small copy of an image, without its metadata."""
    return _data_url(Image.frombytes(image.mode, image.size, image.tobytes()))


def _canvas(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), dpi=200, layout="constrained", facecolor="white")
    return figure, _plain(figure.add_subplot(facecolor="white"))


def _plain(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(_RULE)
    axes.tick_params(color=_RULE, labelcolor=_MUTED, labelsize=8)
    return axes


def _rasterised(figure: Figure) -> Markup:
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = Image.frombytes("RGBA", canvas.get_width_height(), bytes(canvas.buffer_rgba())).convert("RGB")
    return _data_url(pixels.quantize(64, Image.Quantize.MAXCOVERAGE))


def _data_url(image: Image.Image) -> Markup:
    file = io.BytesIO()
    image.save(file, "png")
    return Markup("data:image/png;base64," + base64.b64encode(file.getvalue()).decode())
