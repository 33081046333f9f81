"""The plan of a version 2 sheet: what all its rows share, as compressed JSON. docs/audit.md gives the format."""

import base64
import json
import zlib
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from shiftgauge.core.lazy import cached_property
from shiftgauge.measures.audit.design import AuditDesign
from shiftgauge.measures.audit.numbers import RegressionAuditDesign
from shiftgauge.measures.audit.strata import Strata
from shiftgauge.metrics.counts import AveragedClasses
from shiftgauge.storage.sheet.key import checksum, damaged

_MOST_BYTES = 100_000_000
# The stored order of their fields.
_STRATA = ("answer", "rows", "weight", "right", "rate")
_AIM = ("metric", "metrics", "positive", "counted", "costs", "source", "tolerance")


@dataclass(frozen=True, eq=False)
class Plan:
    """How a sheet's rows were drawn, and what for. A longer sheet of the same audit has the same plan.

    Attributes:
        classes: the model's classes, as text.
        target: the target's fingerprint.
        seed: that of the strata's ``Urn``.
        weighted: whether rows differ in weight.
    """

    classes: tuple[str, ...]
    target: tuple[str, ...]
    target_rows: int
    seed: int
    weighted: bool
    strata: Strata
    aim: AuditDesign

    @cached_property
    def text(self) -> str:
        """The plan as letters and digits, less its classes, which the sheet shows."""
        aim = vars(self.aim) | {"counted": [1 * self.aim.counted.labelled, 1 * self.aim.counted.seen]}
        strata = [getattr(self.strata, each) for each in _STRATA]
        parts = [self.target, self.target_rows, self.seed, self.weighted, strata, *(aim[name] for name in _AIM)]
        return _packed(parts)

    @cached_property
    def checksum(self) -> str:
        """What its rows' keys know it by."""
        return checksum(self.text.encode())


@dataclass(frozen=True, eq=False)
class NumberPlan:
    """The same for a sheet whose labels are numbers, which has no classes."""

    target: tuple[str, ...]
    target_rows: int
    weighted: bool
    aim: RegressionAuditDesign
    classes: tuple[str, ...] = ()

    @cached_property
    def text(self) -> str:
        """The plan as letters and digits."""
        return _packed([self.target, self.target_rows, self.weighted, *astuple(self.aim)])

    @cached_property
    def checksum(self) -> str:
        """What its rows' keys know it by."""
        return checksum(self.text.encode())


def _packed(parts: list[Any]) -> str:
    content = json.dumps(parts, separators=(",", ":"), default=lambda array: array.tolist())
    return base64.b64encode(zlib.compress(content.encode(), 9), b"._").decode().rstrip("=")


def parse_plan(text: str, classes: tuple[str, ...], expected: str, where: str) -> Plan | NumberPlan:
    """The plan with this text, whose checksum a key has given."""
    if checksum(text.encode(errors="replace")) != expected:
        raise damaged(where)
    try:
        content = zlib.decompressobj().decompress(base64.b64decode(text + "==", b"._"), _MOST_BYTES)
        if not classes:
            target, rows, weighted, *parts = json.loads(content)
            return NumberPlan(tuple(target), rows, weighted, RegressionAuditDesign(*parts))
        target, rows, seed, weighted, strata, *parts = json.loads(content)
        aim = dict(zip(_AIM, parts, strict=True))
        aim["counted"], aim["metrics"] = AveragedClasses(*np.array(aim["counted"], bool)), tuple(aim["metrics"])
        aim["costs"] = None if aim["costs"] is None else np.array(aim["costs"], float)
        return Plan(
            classes,
            tuple(target),
            rows,
            seed,
            weighted,
            Strata(**dict(zip(_STRATA, map(np.array, strata), strict=True))),
            AuditDesign(**aim),
        )
    except (ValueError, TypeError, KeyError, zlib.error):
        raise damaged(where) from None
