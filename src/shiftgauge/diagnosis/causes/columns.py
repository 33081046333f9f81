"""What each change in the columns or the class shares costs, as it is played on the source's labelled rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from shiftgauge.core.errors import InputError
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.encode.features import column_values
from shiftgauge.data.encode.schema import Column
from shiftgauge.diagnosis.causes import replay, sentences
from shiftgauge.diagnosis.causes.changes import CLASSES, MOST_CHANGES, Binned, Change, find_changes
from shiftgauge.diagnosis.causes.sample import Cost, EvaluationSample
from shiftgauge.diagnosis.causes.split import Part
from shiftgauge.diagnosis.causes.surrogate import Surrogate
from shiftgauge.diagnosis.moved import swapped
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.column_faults import SEVERE, ColumnFault

_MOST_COLUMNS, _MOST_LABELS, _FEW_ROWS, _UNLIKELY, _MOST_CODES = 50, 1000, 5, 0.05, 10
# A column is cut off from the others if less than this is left of its link to them.
_LOOSE = 0.7
# A column sets the domains apart from this gap in its shares of rows. It is idle up to this share of the trees'
# gain, beyond that of noise.
_APART, _IDLE, _FITTED_ROWS = 0.4, 0.01, 1500
# With less of that gain, a column has only fitted noise, and the trees need not be asked.
_UNUSED = 1e-3
# Before the evidence, the log-odds of a measurement with no sign of one, with one, and with more.
_ODDS = -3.0, 0.5, 1.5


@dataclass(frozen=True, eq=False)
class Columns:
    """A change goes by its column's place in ``columns``, or is that of the ``CLASSES``."""

    sample: EvaluationSample

    @cached_property
    def columns(self) -> list[Column]:
        """Of too many, those that moved and bear on the label. The features of a long vector count only if broken."""
        comparison = self.sample.subject.comparison
        reference, columns = comparison.reference, comparison.reference.columns
        if not reference.is_table and len(columns) > _MOST_COLUMNS:
            columns = [each for each in columns if comparison.column_faults[each.name].severity >= SEVERE]
        use = [
            comparison.differences[c.name].effect * (0.1 + reference.ensemble.relevance[c.span].sum()) for c in columns
        ]
        return [columns[j] for j in np.sort(np.argsort(np.negative(use), kind="stable")[:_MOST_COLUMNS])]

    @property
    def accounted_for(self) -> set[str]:
        """The columns that need no further cause."""
        if len(self.changes) < MOST_CHANGES:
            return {column.name for column in self.columns}
        return {self.columns[j].name for each in self.changes for j in (each.column, *each.followers) if j != CLASSES}

    @cached_property
    def changes(self) -> list[Change]:
        """Known class shares replace those that the columns suggest."""
        sample, known = self.sample, self.sample.subject.shares
        y, sizes = sample.source.y, (len(sample.source), len(sample.target))
        tested = y.dtype.kind != "f" and sample.subject.comparison.reference.is_table
        found = find_changes(self._binned, y if tested else None, sizes) if self.columns else []
        return found if known is None else [replace(c, shares=known) if c.column == CLASSES else c for c in found]

    def parts(self) -> Iterator[Part]:
        """A column's cost is that of its two kinds of change, weighed by their chances."""
        subject = self.sample.subject
        for change in self.changes:
            j = change.column
            followers = [self.columns[each].name for each in change.followers]
            size, variance = self._as_population(change)
            if change.shares is not None:
                schema, is_known = subject.comparison.reference.schema, subject.shares is not None
                output = sentences.of_shares(schema, self.sample.source.y, change.shares, known=is_known)
                yield Part("class_shares", output, size, variance, float(is_known), followers)
                continue
            chance = self._measured[j]
            likeness = self._likeness(j)
            bins, wanted = self._goal(change)
            other, spread = self._as_measurement(j, likeness) if chance > _UNLIKELY else (size, variance)
            variance = chance * spread + (1 - chance) * variance + chance * (1 - chance) * (other - size) ** 2
            # A population of kinds that the source lacks may cost anything.
            beyond = float((1 - chance) * wanted[np.bincount(bins, minlength=len(wanted)) < _FEW_ROWS].sum())
            beyond *= beyond > _UNLIKELY and (bool(followers) or j not in self._idle)
            loose = abs(likeness) < _LOOSE and not self._is_rescaled(j)
            output = sentences.of_column(self.columns[j], *self._values[j], chance, followers, loose=loose)
            names = [self.columns[j].name, *followers]
            yield Part("column", output, size + chance * (other - size), variance, beyond, names)

    @cached_property
    def _idle(self) -> set[int]:
        """Columns that set the domains apart, and within each say hardly more of the model's predictions than noise.

        Trees that copy the model on both would take such a column for the cause of whatever differs between them.
        """
        sample, differences = self.sample, self.sample.subject.comparison.differences
        apart = [
            c.column
            for c in self.changes
            if c.column != CLASSES and differences[self.columns[c.column].name].effect > _APART
        ]
        for rows in sample.sides(np.arange(len(sample.predictions))):
            if apart:
                X = np.column_stack([sample.X[rows[:_FITTED_ROWS]], sample.rng.random((len(rows[:_FITTED_ROWS]), 3))])
                gains = Surrogate.of(X, sample.predictions.take(rows[:_FITTED_ROWS]), sample.seed).gains
                apart = [j for j in apart if gains[self.columns[j].span].sum() <= _IDLE + gains[-3:].max()]
        return set(apart)

    @cached_property
    def _used(self) -> Matrix:
        """Both domains' features, with the idle columns blank."""
        X = self.sample.X.copy() if self._idle else self.sample.X
        for j in self._idle:
            X[:, self.columns[j].span] = 0
        return X

    def changed_inputs(self) -> Matrix | None:
        """Those, if a column that the model may use has changed."""
        return self._used if any(each.column not in (CLASSES, *self._idle) for each in self.changes) else None

    @cached_property
    def _values(self) -> list[tuple[Array, Array]]:
        return [self.sample.sides(column_values(column, self.sample.X)) for column in self.columns]

    @cached_property
    def _binned(self) -> list[Binned]:
        y = self.sample.source.y
        level_by = y if y.dtype.kind == "f" else 1.0 * (y == y[0])
        pairs = zip(self.columns, self._values, strict=True)
        return [Binned.of(*own, level_by if column.kind == "category" else None) for column, own in pairs]

    @cached_property
    def _measured(self) -> dict[int, float]:
        """For each change, the chance that it is one of measurement, and not of the population.

        A column on which one population was cut in two has left its fellows behind, and is measured as it was. So
        is a date that has moved on.
        """
        signs = {each.column: self._signs(each.column) for each in self.changes if each.column != CLASSES}
        # Another population moves many columns, and leaves no sign in most.
        crowd = 2 * np.log(max(sum(not count for count in signs.values()), 1))
        found = {CLASSES: 0.0}
        for change in (each for each in self.changes if each.column != CLASSES):
            j = change.column
            odds = _ODDS[min(signs[j], 2)] - crowd + change.evidence + self._by_labels(j)
            passing = self.columns[j].kind == "date" and self._break(j).kind == "rescaled"
            found[j] = float(expit(odds) * (1 - self._break(j).cut) * (not passing))
        return found

    def _signs(self, j: int) -> int:
        """How many speak for a new measurement: a fault, new values, a kept shape, a lost link, a swap."""
        sign, ones = self._break(j), np.ones(len(self.sample.source))
        others = np.array([each.score for k, each in enumerate(self._binned) if k != j])
        loose = len(others) > 0 and replay.likeness(self._binned[j].score, others, ones, 1.0) < _LOOSE
        broken = sign.severity >= SEVERE and sign.kind != "rescaled"
        return sum([broken, replay.has_new_values(*self._values[j]), self._is_rescaled(j), loose, bool(self._swap(j))])

    def _swap(self, j: int) -> tuple[float, float] | None:
        is_code = self.columns[j].kind == "category" or len(np.unique(self._values[j][0])) <= _MOST_CODES
        return replay.swapped_values(*self._values[j]) if is_code else None

    def _break(self, j: int) -> ColumnFault:
        return self.sample.subject.comparison.column_faults[self.columns[j].name]

    def _is_rescaled(self, j: int) -> bool:
        return self.columns[j].kind != "category" and replay.keeps_its_shape(*self._values[j])

    def _by_labels(self, j: int) -> float:
        """Half the log-ratio by which the target's labels favour putting back a number that kept its shape."""
        column, subject = self.columns[j], self.sample.subject
        ours, theirs = (np.sort(x[~np.isnan(x)]) for x in self._values[j])
        if subject.labelled is None or not self._is_rescaled(j) or j in self._idle:
            return 0.0
        X, y, as_they_are = self._labelled
        back, values = X.copy(), column_values(column, X)
        ranks = np.searchsorted(theirs, values) + np.searchsorted(theirs, values, side="right")
        put = np.quantile(ours, ranks / (2 * len(theirs))) - column.origin
        back[:, column.span.start] = np.where(np.isnan(values), np.nan, put)
        output = [as_they_are, self._judged(back)]
        if y.dtype.kind == "f":
            return len(y) * float(-np.diff(np.log([np.abs(each[:, 0] - y).mean() + 1e-300 for each in output]))[0]) / 2
        return float(np.sum((output[1] - output[0])[np.arange(len(y)), y])) / 2

    @cached_property
    def _labelled(self) -> tuple[Matrix, Array, Array]:
        """Some labelled target rows, their labels, and what the reference's learners say of them."""
        subject = self.sample.subject
        rows, y = (each[:_MOST_LABELS] for each in subject.labelled or ())
        return (X := subject.comparison.whole.X[rows]), y, self._judged(X)

    def _judged(self, X: Matrix) -> Array:
        ensemble = self.sample.subject.comparison.reference.ensemble
        return ensemble.combined(ensemble.logits(X, np.zeros(X.shape[0], int)))

    @cached_property
    def _factors(self) -> dict[int, Array]:
        """On the source rows' weights: those of the changes that are probably of the population."""
        goals = {each.column: self._goal(each) for each in self.changes if self._measured[each.column] < 0.5}
        ones = np.ones(len(self.sample.source))
        shares = replay.raked(ones, {CLASSES: goals.pop(CLASSES)}) if CLASSES in goals else {}
        return shares | replay.raked(shares.get(CLASSES, ones), goals)

    def _without(self, j: int) -> Array:
        """The weights that make the source's rows the target's population, but for one change."""
        return np.prod([np.ones(len(self.sample.source)), *(own for k, own in self._factors.items() if k != j)], axis=0)

    def _goal(self, change: Change) -> tuple[Array, Array]:
        """The source rows' bins, and the target's share of each."""
        if change.shares is not None:
            return self.sample.source.y, change.shares
        ours, theirs = self.sample.sides(bins := self._binned[change.column].bins)
        return ours, np.bincount(theirs, minlength=bins.max() + 1) / len(theirs)

    def _as_population(self, change: Change) -> Cost:
        """The mean of its cost on the source as it is, and half of the way to the target's population."""
        sample = self.sample
        others = self._without(change.column)
        own = self._factors.get(change.column)
        own = replay.raked(others, {0: self._goal(change)})[0] if own is None else own
        after, before = (
            np.mean([sample.read(sample.on_source, w) for w in (f, f * np.sqrt(others))], axis=0) for f in (own, 1.0)
        )
        return sample.cost(after, before)

    def _likeness(self, j: int) -> float:
        """The correlation between a column's true values and the measured ones, if its measurement changed."""
        column, line = self.columns[j], self._break(j).line
        if line is not None and line[0] < 0:
            return -1.0
        likely = 1.0 if column.kind == "category" else replay.unblurred(*self._values[j])
        sound = np.array(
            [each.score for k, each in enumerate(self._binned) if k != j and self._measured.get(k, 0) < 0.5]
        )
        return replay.likeness(self._binned[j].score, sound, self._without(j), likely) if len(sound) else likely

    def _as_measurement(self, j: int, likeness: float) -> Cost:
        sample = self.sample
        column = self.columns[j]
        weights = self._without(j)
        (ours, theirs), ordered = self._values[j], column.kind != "category"
        if (swap := self._swap(j)) is not None:
            ours = np.select([ours == swap[0], ours == swap[1]], swap[::-1], ours)
            likeness = 1.0
            ordered = False
        rows = replay.donors((ours, theirs), weights, likeness, ordered=ordered, rng=sample.rng)
        before, after = self._predicted(column, rows)
        # Half of the way to the target's population: its weights in full would leave few rows that count.
        return sample.cost(sample.read(after, np.sqrt(weights)), sample.read(before, np.sqrt(weights)))

    def _predicted(self, column: Column, donors: Array) -> tuple[Predictions, Predictions]:
        """For the source's rows, as they are and with a column from these target rows.

        The model itself predicts, unless it would have to embed images or texts again, or cannot take such rows.
        """
        sample = self.sample
        respond = self.sample.subject.respond
        given = self.sample.target.take(donors)
        if respond is not None and not any(each.encoder for each in sample.subject.comparison.reference.schema.columns):
            try:
                return sample.on_source, respond(swapped(sample.source, given, column, reads_raw=True))
            except InputError:
                pass
        if self._surrogate.gains[column.span].sum() < _UNUSED:
            return sample.on_source, sample.on_source
        return self._surrogate_on_source, self._surrogate(swapped(sample.source, given, column, reads_raw=False).X)

    @cached_property
    def _surrogate(self) -> Surrogate:
        return Surrogate.of(self._used, self.sample.predictions, self.sample.seed)

    @cached_property
    def _surrogate_on_source(self) -> Predictions:
        return self._surrogate(self.sample.source.X)
