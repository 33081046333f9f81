"""Deployments: business tables, each cut by a date, a site or a kind of customer.

``deployments.json`` lists the cuts, which were chosen before any model was scored. A table is one family. Its ``drop``
holds the columns that leak the label, and ``text`` names its free text, if that is all there is to it.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import data_folder
from benchmarks.natural import cut_in_two
from benchmarks.suite import Halves, Sample, take

_SOURCE_ROWS, _TARGET_ROWS = 8000, 4000


@cache
def manifest() -> dict[str, dict[str, Any]]:
    """The entries by table."""
    return {entry["name"]: entry for entry in json.loads(Path(__file__).with_suffix(".json").read_text())}


@cache
def _table(name: str) -> pd.DataFrame:
    return pd.read_parquet(data_folder() / "deployments" / manifest()[name]["file"])


@dataclass(frozen=True)
class Deployment:
    """One cut of one table."""

    dataset: str
    number: int

    @property
    def name(self) -> str:
        return f"{self.dataset} {self.number}"

    @property
    def family(self) -> str:
        return self.dataset

    @property
    def kind(self) -> str:
        return manifest()[self.dataset]["kind"]

    @property
    def group(self) -> str:
        entry = manifest()[self.dataset]
        has_many = self.kind == "classification" and "above" not in entry
        return "many classes" if has_many and _table(self.dataset)[entry["label"]].nunique() > 2 else "deployments"

    def sides(self) -> list[Sample]:
        """Every row of the source and of the target, shuffled."""
        return cut_in_two(_table(self.dataset), manifest()[self.dataset], self.number, self.name)

    def halves(self) -> Halves:
        """A sample of each side, with the source halved."""
        source, target = self.sides()
        rows = np.arange(min(len(source[1]), _SOURCE_ROWS))
        return Halves(
            take(source, rows[::2]), take(source, rows[1::2]), take(target, np.arange(len(target[1]))[:_TARGET_ROWS])
        )


def deployments(kind: str = "classification") -> list[Deployment]:
    """Every shift of one task, but for those of text."""
    tables = {name: entry for name, entry in manifest().items() if entry["kind"] == kind and "text" not in entry}
    return [Deployment(name, number) for name, entry in tables.items() for number in range(len(entry["shifts"]))]
