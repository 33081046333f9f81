"""What each change in the mix of rows costs: the metric on the belief's draws, as they are reweighted to undo it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.encode.features import column_values
from shiftgauge.data.encode.schema import Column
from shiftgauge.diagnosis.causes import sentences
from shiftgauge.diagnosis.causes.changes import CLASSES, MOST_CHANGES, Change, binned, find_changes
from shiftgauge.diagnosis.faults.find import Findings
from shiftgauge.diagnosis.parts import Part
from shiftgauge.diagnosis.sample import EvaluationSample
from shiftgauge.stats.faults.undoing import Undoing

_MOST_COLUMNS, _FEW_ROWS = 50, 5
_ROUNDS, _MOST_WEIGHT = 4, 20.0
# A share of the source that the target lacks is not worth a claim below this.
_SLIGHT_SHARE = 0.05
# A column sets the domains apart from this gap in its shares of rows.
_APART = 0.4


@dataclass(frozen=True, eq=False)
class Columns:
    """A change goes by its column's place in ``columns``, or is that of the ``CLASSES``.

    The rows have their named faults repaired, and a column that lost values is left out.
    """

    sample: EvaluationSample
    findings: Findings

    @cached_property
    def columns(self) -> list[Column]:
        """Of too many, those that moved and bear on the label. The features of a long vector are no causes."""
        comparison, reference = self.sample.subject.comparison, self.sample.subject.comparison.reference
        lost = {each.column.name for each in self.findings.named if each.repair is None}
        columns = [each for each in reference.columns if each.name not in lost]
        if not reference.is_table and len(columns) > _MOST_COLUMNS:
            return []
        use = [comparison.differences[c.name].effect * (0.1 + reference.relevance_of(c)) for c in columns]
        return [columns[j] for j in np.sort(np.argsort(np.negative(use), kind="stable")[:_MOST_COLUMNS])]

    @property
    def accounted_for(self) -> set[str]:
        """The columns that need no further cause."""
        broken = {column.name for each in self.findings.named for column in each.columns}
        if len(self.changes) < MOST_CHANGES:
            return broken | {column.name for column in self.columns}
        return broken | {self.columns[j].name for c in self.changes for j in (c.column, *c.followers) if j != CLASSES}

    @cached_property
    def changes(self) -> list[Change]:
        """The clearest first."""
        sample, subject = self.sample, self.sample.subject
        y = sample.source.y if subject.classes and subject.comparison.reference.is_table else None
        compared = subject.comparison.rows[subject.comparison.independent[1]]
        independent = np.append(np.ones(len(sample.source), bool), np.isin(sample.draws.positions, compared))
        sizes = len(sample.source), int(independent.sum()) - len(sample.source)
        if not self.columns or sizes[1] < _FEW_ROWS:
            return []
        return find_changes([each[independent] for each in self._binned], y, sizes)

    def parts(self) -> Iterator[Part]:
        """The changes are undone one after another, so their costs add up to that of all together."""
        sample, subject, draws = self.sample, self.sample.subject, self.sample.draws
        predictions = self.findings.repaired or draws.predictions
        goals: dict[int, tuple[Array, Array]] = {}
        before, by_class = sample.read_draws(draws, predictions), None
        for change in self.changes:
            j, followers = change.column, [self.columns[each].name for each in change.followers]
            if j == CLASSES:
                was, now = np.array([(each.source_share, each.target_share) for each in subject.classes]).T
                by_class = np.minimum(was / np.maximum(now, 1e-9), _MOST_WEIGHT)
            else:
                ours, theirs = sample.sides(bins := self._binned[j])
                goals[j] = theirs, np.bincount(ours, minlength=bins.max() + 1) / len(ours)
            start = np.ones(len(predictions)) if by_class is None else sample.by_label(by_class).mean(axis=0)
            after = sample.read_draws(draws, predictions, raked(start, goals), by_class)
            cost, before = sample.cost(before, after, shrunk=False), after
            if j == CLASSES:
                is_known = subject.shares is not None
                yield Part(
                    "class_shares",
                    sentences.of_shares(subject.classes, known=is_known),
                    *cost,
                    float(is_known),
                    followers,
                )
                continue
            # No weights can bring back the kinds of source row that the target lacks.
            theirs, wanted = goals[j]
            lacking = float(wanted[np.bincount(theirs, minlength=len(wanted)) < _FEW_ROWS].sum())
            claim = lacking if lacking > _SLIGHT_SHARE and (followers or j not in self._idle) else 0.0
            message = sentences.of_column(self.columns[j], *self._values[j], followers)
            yield Part("column", message, *cost, claim, [self.columns[j].name, *followers])

    def changed_inputs(self) -> Matrix | None:
        """Both domains' features as they came, if a column that the model may use has changed. Idle ones are blank."""
        is_broken = any(each.column not in self._unused for each in self.findings.named)
        if not is_broken and all(each.column in (CLASSES, *self._idle) for each in self.changes):
            return None
        X = self.sample.X.copy()
        for column in (*(self.columns[j] for j in self._idle), *self._unused):
            X[:, column.span] = 0
        return X

    @property
    def _unused(self) -> list[Column]:
        unused = {each.column for each in self.findings.faults if not each.relied_on}
        return [column for each in self.findings.named if each.column.name in unused for column in each.columns]

    @cached_property
    def _idle(self) -> set[int]:
        """The changes that set the domains apart, in columns that the model seems not to use."""
        differences = self.sample.subject.comparison.differences
        moved = [each.column for each in self.changes if each.column != CLASSES]
        apart = [j for j in moved if differences[self.columns[j].name].effect > _APART]
        return {j for j in apart if self.sample.is_idle(self.columns[j])}

    @cached_property
    def _values(self) -> list[tuple[Array, Array]]:
        repairable = [each for each in self.findings.named if each.repair is not None]
        target = Undoing(tuple(repairable)).repaired(self.sample.draws.rows.X)
        return [(column_values(column, self.sample.source.X), column_values(column, target)) for column in self.columns]

    @cached_property
    def _binned(self) -> list[Array]:
        pairs = zip(self.columns, self._values, strict=True)
        return [binned(*own, is_category=column.kind == "category") for column, own in pairs]


def raked(start: Array, goals: Mapping[int, tuple[Array, Array]]) -> Array:
    """A factor on each row's weight, under which every goal's bins have their wanted shares: iterative fitting."""
    factors = np.ones(len(start))
    for _ in range(_ROUNDS if len(goals) > 1 else 1):
        for bins, wanted in goals.values():
            found = np.bincount(bins, start * factors, len(wanted)) / (start @ factors)
            factors *= ((wanted + 1e-4) / (found + 1e-4))[bins]
            factors = np.clip(factors / factors.mean(), 1 / _MOST_WEIGHT**2, _MOST_WEIGHT)
    return factors
