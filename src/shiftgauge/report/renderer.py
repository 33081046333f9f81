"""The renderer that results use. Text does not load Jinja or Matplotlib, which only a page needs."""

from shiftgauge.core.outputs import PathLike
from shiftgauge.results.base import Reportable, Result


class ReportRenderer:
    """The implementation of ``core.rendering.Renderer``."""

    def to_text(self, result: Result, *, verbose: bool = False) -> str:
        """The result as plain text."""
        from shiftgauge.report import terminal

        return terminal.to_text(result, verbose=verbose)

    def to_page(self, result: Reportable, path: PathLike | None) -> str:
        """The report as one self-contained page, also written to ``path`` if given."""
        from shiftgauge.report import page

        return page.to_page(result, path)

    def to_notebook(self, result: Reportable) -> str:
        """The report as HTML for a notebook's cell."""
        from shiftgauge.report import page

        return page.to_notebook(result)
