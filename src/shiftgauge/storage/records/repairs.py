"""The stored keys of a repair, in a saved model and in a monitor's window."""

from typing import Any

from shiftgauge.data.encode.repairs import Blank, Recode, Rescale, Swap
from shiftgauge.storage.records.record import Codec, Field, Record

_PRINTED = ["pandas", "sql"]
RULES: dict[str, Record[Any]] = {
    "rescale": Record(
        Rescale, {"column": "column", "factor": "factor", "offset": "offset", "step": "step"}, not_stored=_PRINTED
    ),
    "swap": Record(Swap, {"column": "column", "other": "other"}, not_stored=_PRINTED),
    "recode": Record(
        Recode, {"column": "column", "pairs": Field("pairs", tuple[tuple[Any, Any], ...])}, not_stored=_PRINTED
    ),
    "blank": Record(Blank, {"column": "column", "values": Field("values", tuple[float, ...])}),
}


def _dump(rule: object) -> dict[str, Any]:
    name, record = next(each for each in RULES.items() if isinstance(rule, each[1].cls))
    return {"rule": name, **record.dump(rule)}


RULE = Codec(_dump, lambda saved: RULES[saved["rule"]].load(saved))
