"""Notes and warnings as a saved model keeps them: without the cells, identifiers and file names that they quote."""

import re
from typing import Any

from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.notation.words import listed

_LEFT_OUT = "..."
_MOST_FEATURES = 10_000
# Messages quote the user's text as ``repr`` does. An apostrophe follows a letter, and a quote does not.
_QUOTED = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*(?:'|$)|"(?:[^"\\]|\\.)*(?:"|$))""")
# What is not quoted: the text of an error in the user's model, and lists of images.
_UNQUOTED = re.compile(
    r"(?<=fails on the rows as they are \().*(?=\), so it was given)"
    r"|(?:(?<=scores are not used: )|(?<=as unreadable: )|(?<=in no class folder: )).*",
    re.DOTALL,
)


def without_cells(summary: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """The summary, whose messages quote only what the schema holds anyway: columns, classes and categories."""
    names = [*schema.header, *schema.classes.tolist(), *(level for c in schema.columns for level in c.levels)]
    if schema.form != "table":
        names += range(min(schema.width, _MOST_FEATURES))
    known = {listed([name]) for name in names}

    def cleaned(message: str) -> str:
        message = _UNQUOTED.sub(_LEFT_OUT, message)
        return _QUOTED.sub(lambda quoted: quoted[0] if quoted[0] in known else _LEFT_OUT, message)

    return summary | {kind: list(map(cleaned, summary[kind])) for kind in ("notes", "warnings")}
