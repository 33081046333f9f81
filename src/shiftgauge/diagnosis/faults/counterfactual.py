"""What the model would predict with some faults undone, or on source rows that are broken in the same way.

A fitted model is asked. Otherwise trees stand in, which learn its outputs on both domains from the mended rows and from
the broken columns as they came. So they show too if the model never saw a fault that the log has.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain
from shiftgauge.data.encode.features import column_values
from shiftgauge.data.encode.repairs import mended
from shiftgauge.data.encode.schema import Column
from shiftgauge.data.repairing import repaired
from shiftgauge.diagnosis.faults.cells import Respelled, as_written, with_cells
from shiftgauge.diagnosis.sample import EvaluationSample
from shiftgauge.diagnosis.surrogate import Surrogate
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.faults.base import ColumnFault


@dataclass(frozen=True, eq=False)
class Counterfactuals:
    """For some faults.

    Attributes:
        asks: whether the model itself is asked.
    """

    sample: EvaluationSample
    faults: Sequence[ColumnFault]
    asks: bool

    @classmethod
    def of(cls, sample: EvaluationSample, faults: Sequence[ColumnFault]) -> "Counterfactuals":
        """The model is not asked if it would have to embed images or texts again, or cannot take altered rows."""
        schema = sample.subject.comparison.reference.schema
        found = cls(sample, faults, sample.subject.respond is not None and not any(c.encoder for c in schema.columns))
        try:
            if found.asks:
                for some in (faults, faults[:1]):
                    found.on_target(some)
                    found.on_source(some)
        except InputError:
            return cls(sample, faults, False)
        return found

    def on_target(self, undone: Collection[ColumnFault]) -> Predictions:
        """For the sample's drawn rows. Lost values are undone by filling in the source's typical one."""
        key = "target", frozenset(undone)
        if key not in self._known:
            self._known[key] = self._on_target([each for each in self.faults if each in undone])
        return self._known[key]

    def on_source(self, struck: Collection[ColumnFault]) -> Predictions:
        """For the sample's source rows with these faults. Lost values are those of broken target rows."""
        key = "source", frozenset(struck)
        if key not in self._known:
            self._known[key] = self._on_source([each for each in self.faults if each in struck])
        return self._known[key]

    def typical_row(self, column: Column) -> Domain:
        """A source row that has the column's median, or its commonest category."""
        values = column_values(column, self.sample.source.X)
        known = np.flatnonzero(~np.isnan(values))
        if not len(known):
            row = 0
        elif column.kind == "category":
            row = int(np.argmax(values == pd.Series(values).mode()[0]))
        else:
            row = known[np.argsort(values[known], kind="stable")[len(known) // 2]]
        return self.sample.source.take(np.array([row]))

    def _on_target(self, undone: Sequence[ColumnFault]) -> Predictions:
        subject, draws = self.sample.subject, self.sample.draws
        if self.asks and not undone:
            return draws.predictions
        rows = draws.rows
        for fault in (each for each in undone if each.repair is None):
            filled = fault.lost(rows.X) >= 0.5
            rows = self._given(
                rows, fault.column, filled, self.typical_row(fault.column).take(np.zeros(filled.sum(), int))
            )
        if not self.asks:
            return self._surrogate(self._of_target(rows, undone))
        assert subject.respond is not None
        schema = subject.comparison.reference.schema
        repairs = [repair for each in undone if (repair := as_written(each, subject.comparison))]
        return subject.respond(
            replace(rows, X=mended(rows.X, schema.columns, repairs), raw=repaired(rows.raw, schema, repairs, {}))
        )

    def _on_source(self, struck: Sequence[ColumnFault]) -> Predictions:
        sample = self.sample
        if self.asks and not struck:
            return sample.on_source
        rows: Domain = sample.source
        for fault in (each for each in struck if each.repair is None):
            rng = generator(sample.seed, "struck", fault.column.name)
            chosen = rng.random(len(rows)) < fault.strikes(sample.source.X)
            lost = fault.lost(sample.target.X) + 1e-12
            donors = sample.target.take(rng.choice(len(lost), chosen.sum(), p=lost / lost.sum()))
            rows = self._given(rows, fault.column, chosen, donors)
        if not self.asks:
            return self._surrogate(self._features(rows, self._as_broken(rows, struck), struck))
        assert sample.subject.respond is not None
        comparison, schema = sample.subject.comparison, sample.subject.comparison.reference.schema
        breaks = [repair.inverse() for each in struck if (repair := as_written(each, comparison))]
        if breaks:
            rows = replace(rows, X=mended(rows.X, schema.columns, breaks), raw=repaired(rows.raw, schema, breaks, {}))
        return sample.subject.respond(rows)

    def _as_broken(self, rows: Domain, struck: Sequence[ColumnFault]) -> Domain:
        breaks = [each.repair.inverse() for each in struck if each.repair]
        return replace(rows, X=mended(rows.X, self.sample.subject.comparison.reference.columns, breaks))

    def _given(self, rows: Domain, column: Column, chosen: Array, donors: Domain) -> Domain:
        X = rows.X.copy()
        X[chosen, column.span] = donors.X[:, column.span]
        return replace(with_cells(rows, column, chosen, donors) if self.asks else rows, X=X)

    def _of_target(self, rows: Domain, undone: Collection[ColumnFault]) -> Array:
        repairs = [each.repair for each in self.faults if each.repair]
        sound = replace(rows, X=mended(rows.X, self.sample.subject.comparison.reference.columns, repairs))
        return self._features(sound, rows, [each for each in self.faults if each not in undone])

    def _features(self, sound: Domain, broken: Domain, struck: Collection[ColumnFault]) -> Array:
        """Each column that has a repair as the model saw it, which is broken if ``struck``; and then the sound rows.

        Where both would split alike, trees take the first: so the model is held to have seen the fault.
        """
        seen = []
        for fault in (each for each in self.faults if each.repair is not None):
            if isinstance(fault, Respelled):
                seen.append(fault.marks(broken)[:, None] if fault in struck else np.zeros((len(sound), 1)))
            elif not all(map(self.sample.is_idle, fault.columns)):
                seen += [(broken if fault in struck else sound).X[:, column.span] for column in fault.columns]
        return np.hstack([*seen, sound.X], dtype=np.float32)

    @cached_property
    def _surrogate(self) -> Surrogate:
        sample = self.sample
        X = np.vstack([self._features(sample.source, sample.source, ()), self._of_target(sample.target, ())])
        return Surrogate.of(X, sample.predictions, sample.seed)

    @cached_property
    def _known(self) -> dict[tuple[str, frozenset[ColumnFault]], Predictions]:
        return {}
