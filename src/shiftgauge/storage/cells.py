"""Users' text in a file that a spreadsheet will open."""

import re
from typing import Any

import pandas as pd

LONGEST_CELL = 30_000  # Spreadsheets cut a cell at 32,767 characters.


def inert(cell: Any) -> Any:
    """A value as one line of text that a spreadsheet will not run as a formula."""
    if cell is None or pd.isna(cell) is True:
        return None
    text = re.sub(r"[\x00-\x1f]", " ", str(cell)).strip()[:LONGEST_CELL]
    formula = text.startswith(("=", "+", "-", "@")) and not re.fullmatch(r"[+-][0-9.]+", text)
    return f"'{text}" if formula else text
