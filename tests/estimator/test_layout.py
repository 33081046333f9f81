"""Only a ``Task`` tells classes from numbers. The import contracts in pyproject.toml hold the other half of that."""

import re
from pathlib import Path

import shiftgauge

ROOT = Path(shiftgauge.__file__).parent
PACKAGES = "belief", "monitoring", "diagnosis", "stats", "workflows"
ASKS_THE_TASK = re.compile(
    r"\b(CLASSIFICATION|REGRESSION)\b"
    r"|[=!]= \"(classification|regression|number)\"(?<!column.kind == \"number\")"
    r"|y\.dtype\.kind"
    r"|(if|not) len\([\w.]*classes\)( else|:|$)",
    re.MULTILINE,
)
# Each of these may leave the list, and nothing joins it.
EXEMPT = {
    **dict.fromkeys(
        ["diagnosis/causes/outputs.py", "diagnosis/surrogate.py"],
        "the trees that copy a model copy a number or a class",
    ),
    "workflows/ranking/distances.py": "the refusal of S-disc says what the label is",
    **dict.fromkeys(["workflows/audit.py", "workflows/auditing/of_numbers.py"], "the sampling designs differ"),
    "workflows/assessment/given_evidence.py": "a cell is parsed as a class's name or as a number",
    "diagnosis/details.py": "the report has other plots for a number",
}


def test_the_estimating_code_never_asks_which_task_it_has():
    files = [path for package in PACKAGES for path in (ROOT / package).rglob("*.py")]
    asking = {path.relative_to(ROOT).as_posix() for path in files if ASKS_THE_TASK.search(path.read_text())}
    assert sorted(asking) == sorted(EXEMPT)
