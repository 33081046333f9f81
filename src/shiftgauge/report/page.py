"""Results as one self-contained HTML page, without scripts or network resources."""

import html
import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from shiftgauge.core.outputs import PathLike, atomic
from shiftgauge.diagnosis.details import example_rows, find_details, pictured, side_by_side
from shiftgauge.diagnosis.faults.pictures import picture_of
from shiftgauge.diagnosis.vocabulary import telling_words
from shiftgauge.report import (
    adaptation_words,
    charts,
    comparison_words,
    diagnosis_words,
    guard_words,
    history_words,
    ranking_words,
    risk_words,
    timeline,
    unsourced_words,
    words,
)
from shiftgauge.results.adaptation import Adaptation
from shiftgauge.results.assessment import Assessment
from shiftgauge.results.base import Reportable
from shiftgauge.results.comparison import ModelComparison
from shiftgauge.results.history import History
from shiftgauge.results.ranking import Ranking
from shiftgauge.storage.outputs import check_file_output

# With every list in the templates cut short too, these bound the page's size.
_LONGEST_TEXT, _LONGEST_NAME, _LONGEST_CODE = 700, 80, 4000


def to_page(result: Reportable, path: PathLike | None = None) -> str:
    """The report, also written to ``path`` if given."""
    if path is not None:
        check_file_output(path, result._inputs)
    page = _render(result)
    if path is not None:
        with atomic(path) as new:
            new.write_text(page, encoding="utf-8")
    return page


def to_notebook(result: Reportable) -> str:
    """The report in a frame, so that its styles and the notebook's stay apart."""
    return (
        f'<iframe title="shiftgauge report" sandbox="" srcdoc="{html.escape(_render(result))}" '
        'style="width: 100%; height: 760px; border: 0; resize: vertical"></iframe>'
    )


def _render(result: Reportable) -> str:
    templates = Environment(
        loader=PackageLoader("shiftgauge.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_bounded,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(words=words, charts=charts, history_words=history_words, timeline=timeline)
    templates.globals.update(diagnosis_words=diagnosis_words, example_rows=example_rows, picture_of=picture_of)
    templates.globals.update(adaptation_words=adaptation_words, ranking_words=ranking_words, guard_words=guard_words)
    templates.globals.update(comparison_words=comparison_words, unsourced_words=unsourced_words, risk_words=risk_words)
    templates.globals.update(side_by_side=side_by_side, telling_words=telling_words, pictured=pictured)
    templates.filters.update(percent=words.percent, name=_name, position=_position, flags=_flags, whole=_whole)
    if isinstance(result, Ranking):
        return templates.get_template("ranking.html").render(r=result)
    if isinstance(result, History):
        return templates.get_template("history.html").render(r=result)
    if isinstance(result, ModelComparison):
        return templates.get_template("comparison.html").render(r=result)
    if isinstance(result, Assessment) and not result.source_rows:
        return templates.get_template("unsourced.html").render(r=result)
    assert isinstance(result, Assessment | Adaptation)
    template = templates.get_template("assessment.html" if isinstance(result, Assessment) else "adaptation.html")
    return template.render(r=result, e=find_details(result._rows) if result._rows else None)


def _bounded(value: Any) -> str:
    return value if isinstance(value, Markup) else words.printable(value, _LONGEST_TEXT)


def _name(value: Any) -> str:
    return words.printable(value, _LONGEST_NAME)


def _whole(text: str) -> Markup:
    """A line of code, which would be wrong if it were cut short."""
    return Markup(html.escape(text if len(text) <= _LONGEST_CODE else "Too long to show: the JSON result has it."))


def _flags(text: str) -> Markup:
    """Text with each command-line flag set as code. Flags and dates stay on one line."""
    text = re.sub(r"--[a-z][a-z-]*", r'<code class="flag">\g<0></code>', html.escape(_bounded(text)))
    return Markup(re.sub(r"\d{4}-\d\d-\d\d", r'<span class="flag">\g<0></span>', text))


def _position(share: float) -> str:
    """A share as a CSS length."""
    return f"{min(share, 1):.1%}" if share > 0 else "0%"
