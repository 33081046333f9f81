"""The views that results share. Fields without a leading underscore are public, and are the JSON's fields."""

from pathlib import Path
from typing import Any

from shiftgauge.core.outputs import PathLike
from shiftgauge.core.rendering import renderer
from shiftgauge.results.plain import to_plain


class Result:
    """The views that every result has."""

    def to_dict(self) -> dict[str, Any]:
        """The public fields as plain data: what ``--json`` prints.

        Example:
            >>> import numpy as np
            >>> import shiftgauge as sg
            >>> X = np.random.default_rng(0).normal(size=(400, 2))
            >>> y = np.where(X[:, 0] > 0, "yes", "no")
            >>> result = sg.assess((X[:200], y[:200]), X[200:], effort="fast", quiet=True)
            >>> result.to_dict()["target_rows"]
            200
        """
        return to_plain(self)

    def __str__(self) -> str:
        return renderer().to_text(self)


class Reportable(Result):
    """A result that has an HTML report."""

    _inputs: tuple[Path, ...]

    def to_html(self, path: PathLike | None = None) -> str:
        """The report as one self-contained page, also written to ``path`` if given.

        Example:
            >>> import numpy as np
            >>> import shiftgauge as sg
            >>> X = np.random.default_rng(0).normal(size=(400, 2))
            >>> y = np.where(X[:, 0] > 0, "yes", "no")
            >>> result = sg.assess((X[:200], y[:200]), X[200:], effort="fast", quiet=True)
            >>> page = result.to_html("report.html")
            >>> page.lower().startswith("<!doctype html>")
            True
        """
        return renderer().to_page(self, path)

    def _repr_html_(self) -> str:
        return renderer().to_notebook(self)
