"""A folder of pages that needs no server: an index, and each model's report."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from shiftgauge.core.outputs import atomic
from shiftgauge.fleet import wording
from shiftgauge.fleet.status import Standing, Trend

_MARK = '<meta name="generator" content="shiftgauge run">'


class Sparkline(NamedTuple):
    """SVG paths in a box of 0 to 100 each way."""

    line: str
    harmful: str
    newest: str
    limits: str


def write_site(standings: Sequence[Standing], folder: Path, now: float) -> None:
    """In place of the folder."""
    loader = ChoiceLoader([PackageLoader("shiftgauge.fleet"), PackageLoader("shiftgauge.report")])
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.globals.update(wording=wording, sparkline=sparkline, now=now)
    pages = {"index.html": templates.get_template("index.html").render(standings=standings)}
    for each in standings:
        page = each.page or templates.get_template("page.html").render(title=each.model.name)
        pages[each.model.page] = page.replace(
            "<body>", "<body>\n" + templates.get_template("top.html").render(s=each), 1
        )
    with atomic(folder) as new:
        new.mkdir()
        for name, page in pages.items():
            (new / name).write_text(page.replace("<title>", f"{_MARK}\n<title>", 1), encoding="utf-8", errors="replace")


def is_page(path: Path) -> bool:
    """Whether a run wrote this file."""
    with path.open("rb") as file:
        return _MARK.encode() in file.read(1000)


def sparkline(trend: Trend) -> Sparkline:
    """The estimates, with a gap where a window has none."""
    known = [each for each in (*trend.values, *trend.limits) if each is not None]
    low, width = min(known), max(known) - min(known) or 1.0

    def height(value: float) -> str:
        return f"{90 - 80 * (value - low) / width:.1f}"

    points = [
        None if value is None else f"{100 * (t + 0.5) / len(trend.values):.1f} {height(value)}"
        for t, value in enumerate(trend.values)
    ]
    return Sparkline(
        line="".join(
            f"L{own}" if before else f"M{own}h0" for before, own in zip([None, *points], points, strict=False) if own
        ),
        harmful="".join(
            f"M{own}h0" for own, is_harmful in zip(points, trend.harmful, strict=True) if own and is_harmful
        ),
        newest="".join(f"M{own}h0" for own in list(filter(None, points))[-1:]),
        limits="".join(f"M0 {height(each)}H100" for each in trend.limits),
    )
