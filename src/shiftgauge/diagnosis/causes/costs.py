"""What each change costs: it is played on the source's labelled rows, and the metric is read again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import expit

from shiftgauge.belief.verdict import SIGNIFICANCE
from shiftgauge.core.errors import InputError
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.domain import Domain, LabelledDomain
from shiftgauge.data.encode.features import column_values
from shiftgauge.data.encode.schema import Column
from shiftgauge.diagnosis.causes import replay, sentences
from shiftgauge.diagnosis.causes.changes import CLASSES, Binned, Change, find_changes
from shiftgauge.diagnosis.causes.mimic import Mimic
from shiftgauge.diagnosis.causes.split import Part
from shiftgauge.diagnosis.moved import sample, swapped
from shiftgauge.diagnosis.subject import Subject
from shiftgauge.measures.checks.breaks import SEVERE
from shiftgauge.measures.checks.columns import difference, moved
from shiftgauge.measures.performance.answers import Answers

_MOST_COLUMNS, _MOST_ROWS, _MOST_CELLS, _FEWEST_ROWS, _RESAMPLES = 50, 4000, 400_000, 20, 16
_MOST_LABELS = 1000
# No evidence makes the odds between a column's two kinds of change longer than e to this power.
_SUREST = 4.0
# Before the evidence, the log-odds of a measurement if the column has a fault or new values, and against it if not.
_ODDS = 1.5
# A replay is off by about this share of the cost that it finds.
_ROUGHNESS = 0.3
# Answers have changed on like rows if that costs so many standard errors.
_SURE = 4.0
Cost = tuple[float, float]


def find_parts(subject: Subject) -> list[Part]:
    """Each change that the rows and the model's outputs show, with its cost."""
    ours, theirs = subject.comparison.independent
    foreign = [Part("unfamiliar", sentences.FOREIGN, 0.0, 0.0, 1.0)] * subject.foreign
    if min(ours[subject.comparison.reference.held_rows].sum(), theirs.sum()) < _FEWEST_ROWS:
        return foreign
    stage = _Stage(subject)
    return [*stage.of_changes(), *stage.of_other_columns(), *stage.of_answers(), *foreign]


@dataclass(frozen=True, eq=False)
class _Stage:
    """A bounded sample of each domain, with one row from each unit."""

    subject: Subject

    @cached_property
    def rng(self) -> np.random.Generator:
        return generator(self.subject.comparison.reference.settings.seed, "causes")

    @cached_property
    def _rows(self) -> tuple[Array, Array]:
        comparison = self.subject.comparison
        (ours, theirs), schema = comparison.independent, comparison.reference.schema
        most = int(np.clip(_MOST_CELLS // max(schema.width, 10 * len(schema.classes)), 1000, _MOST_ROWS))
        source, target = np.flatnonzero(ours[comparison.reference.held_rows]), np.flatnonzero(theirs)
        return source[sample(len(source), most, self.rng)], target[sample(len(target), most, self.rng)]

    @cached_property
    def source(self) -> LabelledDomain:
        reference = self.subject.comparison.reference
        return reference.source.take(reference.held_rows[self._rows[0]])

    @cached_property
    def target(self) -> Domain:
        return self.subject.comparison.target.take(self._rows[1])

    @cached_property
    def answers(self) -> Answers:
        """On the source's rows, and then the target's."""
        return self.subject.on_source.take(self._rows[0]).followed_by(self.subject.on_target.take(self._rows[1]))

    @cached_property
    def X(self) -> Matrix:
        parts = [self.source.X, self.target.X]
        return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.concatenate(parts)

    @cached_property
    def columns(self) -> list[Column]:
        """Of too many, those that moved and bear on the label. The features of a long vector count only if broken."""
        comparison = self.subject.comparison
        reference, columns = comparison.reference, comparison.reference.columns
        if not reference.is_table and len(columns) > _MOST_COLUMNS:
            columns = [each for each in columns if comparison.breaks[each.name].severity >= SEVERE]
        use = [comparison.differences[c.name].effect * (0.1 + reference.relevance[c.span].sum()) for c in columns]
        return [columns[j] for j in np.sort(np.argsort(np.negative(use), kind="stable")[:_MOST_COLUMNS])]

    @cached_property
    def values(self) -> list[Array]:
        return [column_values(column, self.X) for column in self.columns]

    @cached_property
    def binned(self) -> list[Binned]:
        sizes, y = (len(self.source), len(self.target)), self.source.y
        level_by = y if y.dtype.kind == "f" else 1.0 * (y == y[0])
        pairs = zip(self.columns, self.values, strict=True)
        return [Binned.of(own, sizes, level_by if column.kind == "category" else None) for column, own in pairs]

    @cached_property
    def changes(self) -> list[Change]:
        y, known = self.source.y, self.subject.shares
        tested = y.dtype.kind != "f" and self.subject.comparison.reference.is_table
        found = find_changes(self.binned, y if tested else None, (len(y), len(self.target))) if self.columns else []
        return found if known is None else [replace(c, shares=known) if c.column == CLASSES else c for c in found]

    @cached_property
    def measured(self) -> dict[int, float]:
        """For each change, the chance that it is one of measurement, and not of the population."""
        return {each.column: 0.0 if each.column == CLASSES else self._measured(each) for each in self.changes}

    def _measured(self, change: Change) -> float:
        """A column on which one population was cut in two has left its fellows behind, and is measured as it was."""
        sign = self.subject.comparison.breaks[self.columns[change.column].name]
        broken = sign.severity >= SEVERE and sign.kind != "rescaled"
        prior = (
            _ODDS
            if broken or replay.has_new_values(*np.split(self.values[change.column], [len(self.source)]))
            else -_ODDS
        )
        evidence = np.clip(change.evidence, -_SUREST, _SUREST) + prior
        return float(expit(np.clip(evidence + self._by_labels(change.column), -_SUREST, _SUREST)) * (1 - sign.cut))

    def _by_labels(self, j: int) -> float:
        """How much likelier the target's labels are with a number put back to the source's scale, as a logarithm."""
        column, reference = self.columns[j], self.subject.comparison.reference
        ours, theirs = (np.sort(x[~np.isnan(x)]) for x in np.split(self.values[j], [len(self.source)]))
        if self.subject.labelled is None or column.kind == "category" or not len(ours) or len(set(theirs)) < 10:
            return 0.0
        (rows, y), committee = (each[:_MOST_LABELS] for each in self.subject.labelled), reference.committee
        X = self.subject.comparison.whole.X[rows]
        back, values = X.copy(), column_values(column, X)
        ranks = np.searchsorted(theirs, values) + np.searchsorted(theirs, values, side="right")
        put = np.quantile(ours, ranks / (2 * len(theirs))) - column.origin
        back[:, column.span.start] = np.where(np.isnan(values), np.nan, put)
        said = [committee.combined(committee.logits(each, np.zeros(len(y), int))) for each in (X, back)]
        if y.dtype.kind == "f":
            return len(y) * float(-np.diff(np.log([np.abs(each[:, 0] - y).mean() + 1e-300 for each in said]))[0]) / 2
        return float(np.sum((said[1] - said[0])[np.arange(len(y)), y])) / 2

    @cached_property
    def factors(self) -> dict[int, Array]:
        """On the source rows' weights: those of the changes that are probably of the population."""
        goals = {each.column: self._goal(each) for each in self.changes if self.measured[each.column] < 0.5}
        shares = replay.raked(ones := np.ones(len(self.source)), {k: v for k, v in goals.items() if k == CLASSES})
        return shares | replay.raked(shares.get(CLASSES, ones), {k: v for k, v in goals.items() if k != CLASSES})

    @cached_property
    def weights(self) -> Array:
        """What makes the source's rows the target's population."""
        return np.prod([np.ones(len(self.source)), *self.factors.values()], axis=0)

    def _goal(self, change: Change) -> tuple[Array, Array]:
        if change.shares is not None:
            return self.source.y, change.shares
        bins = self.binned[change.column].bins
        ours, theirs = np.split(bins, [len(self.source)])
        return ours, np.bincount(theirs, minlength=bins.max() + 1) / len(theirs)

    @cached_property
    def _times(self) -> Array:
        """Every row once, and then as a bootstrap has them."""
        times = np.vstack([np.ones(len(self.source)), self.rng.poisson(size=(_RESAMPLES, len(self.source)))])
        return times if self.source.weights is None else times * (self.source.weights + 1e-9)

    def _read(self, answers: Answers | None = None, weights: Array | float = 1.0) -> Array:
        ruler, own = self.subject.ruler, self.answers.take(np.arange(len(self.source))) if answers is None else answers
        return ruler.of(own, ruler.known(self.source.y), self._times * weights)

    @cached_property
    def _as_it_is(self) -> Array:
        return self._read()

    def _cost(self, after: Array, before: Array) -> Cost:
        """Its size and its variance."""
        drops = np.nan_to_num(self.subject.ruler.metric.worse(after, before))
        return float(drops[0]), float(drops[1:].var() + (_ROUGHNESS * drops[0]) ** 2)

    def of_changes(self) -> Iterator[Part]:
        """A column's cost is that of its two kinds of change, weighed by their chances."""
        for change in self.changes:
            j, followers = change.column, [self.columns[each].name for each in change.followers]
            size, variance = self._as_population(change)
            if change.shares is not None:
                said = sentences.of_shares(self.subject.comparison.reference.schema, self.source.y, change.shares)
                yield Part("class_shares", said, size, variance, float(self.subject.shares is not None), followers)
                continue
            chance, (bins, wanted) = self.measured[j], self._goal(change)
            likeness = self._likeness(j)
            other, spread = self._as_measurement(j, likeness) if chance > 0.05 else (size, variance)
            variance = chance * spread + (1 - chance) * variance + chance * (1 - chance) * (other - size) ** 2
            # Rows of kinds that the source lacks may cost anything.
            beyond = (1 - chance) * wanted[np.bincount(bins, minlength=len(wanted)) < 5].sum()
            column, values = self.columns[j], np.split(self.values[j], [len(self.source)])
            said = sentences.of_column(column, values[0], values[1], chance, likeness, followers)
            yield Part("column", said, size + chance * (other - size), variance, beyond, [column.name, *followers])

    def _as_population(self, change: Change) -> Cost:
        """The mean of its cost when it comes first and when it comes last."""
        others = self.weights / self.factors.get(change.column, 1.0)
        own = self.factors.get(change.column)
        if own is None:
            own = replay.raked(others, {0: self._goal(change)})[0]
        after = self._read(weights=own) + self._read(weights=others * own)
        return self._cost(after / 2, (self._as_it_is + self._read(weights=others)) / 2)

    def _likeness(self, j: int) -> float:
        sound = [each.score for k, each in enumerate(self.binned) if k != j and self.measured.get(k, 0) < 0.5]
        line = self.subject.comparison.breaks[self.columns[j].name].line
        if line is not None and line[0] < 0:
            return -1.0
        likely = (
            1.0
            if self.columns[j].kind == "category"
            else replay.unblurred(*np.split(self.values[j], [len(self.source)]))
        )
        if not sound:
            return likely
        return replay.likeness(self.binned[j].score, np.array(sound), len(self.source), self._others(j), likely)

    def _others(self, j: int) -> Array:
        return self.weights / self.factors.get(j, 1.0)

    def _as_measurement(self, j: int, likeness: float) -> Cost:
        column, (ours, theirs) = self.columns[j], np.split(self.values[j], [len(self.source)])
        weights = self._others(j)
        rows = replay.donors((ours, theirs), weights, likeness, ordered=column.kind != "category", rng=self.rng)
        for respond, raw in self._responders():
            try:
                before, after = respond(self.source), respond(swapped(self.source, self.target.take(rows), column, raw))
            except InputError:  # The model cannot take the altered rows.
                continue
            break
        # Half of the way to the target's population: its weights in full would leave few rows that count.
        return self._cost(self._read(after, np.sqrt(weights)), self._read(before, np.sqrt(weights)))

    def _responders(self) -> Iterator[tuple[Callable[[Domain], Answers], bool]]:
        """The model itself, unless it would have to embed pictures or texts again; and then the trees that copy it."""
        respond, schema, own = self.subject.respond, self.subject.comparison.reference.schema, self.source
        if respond is not None and not any(column.encoder for column in schema.columns):
            yield lambda rows: self.answers.take(np.arange(len(own))) if rows is own else respond(rows), True
        yield lambda rows: self._mimicked if rows is own else self.mimic(rows.X), False

    @cached_property
    def mimic(self) -> Mimic:
        return Mimic.of(self.X, self.answers, self.subject.comparison.reference.settings.seed)

    @cached_property
    def _mimicked(self) -> Answers:
        return self.mimic(self.source.X)

    def of_other_columns(self) -> Iterator[Part]:
        """Pictures, texts and vectors cannot be played on other rows. Each has a claim on what is left over."""
        comparison = self.subject.comparison
        reference, looked_at = comparison.reference, {column.name for column in self.columns}
        if self.subject.shift_p_value > SIGNIFICANCE / 2:
            return
        for column in reference.schema.columns:
            if column not in reference.columns:
                sides = (column_values(column, each.X[:1000]) for each in (self.source, self.target))
                alone = len(reference.schema.columns) == 1
                if alone or difference(column.kind, *sides).p_value < SIGNIFICANCE / len(reference.schema.columns):
                    yield Part("column", sentences.of_whole(column), 0.0, 0.0, 1.0, [column.name])
        names = list(comparison.differences)
        if rest := [names[j] for j in moved(list(comparison.differences.values())) if names[j] not in looked_at]:
            claim = 1.0 if not reference.is_table else len(rest) / len(names) / 2
            yield Part("column", sentences.of_many(rest), 0.0, 0.0, claim, rest)

    def of_answers(self) -> Iterator[Part]:
        """Each source row is given the answer of a like row: once of a target row, and once of another source row."""
        if not self.subject.written or self.subject.shift_p_value > SIGNIFICANCE / 2:
            return
        if not self.subject.comparison.reference.is_table:
            return
        rows, order = len(self.source), self.mimic.order(self.X)
        places = np.lexsort((self.rng.random(len(order)), order))
        rank, sides = places.argsort()[:rows], []
        for own in (np.flatnonzero(places < rows), np.flatnonzero(places >= rows)):
            step = np.where(self.rng.random(rows) < 0.5, np.searchsorted(own, rank) - 1, np.searchsorted(own, rank + 1))
            sides.append(own[step.clip(0, len(own) - 1)])
        near = np.abs(sides[1] - rank) < max(len(order) / 100, 10)
        before, after = (self.answers.take(places[each]) for each in (sides[0], np.where(near, sides[1], sides[0])))
        drops = np.nan_to_num(self.subject.ruler.metric.worse(self._read(after), self._read(before)))
        # Target rows that give their answer to many count once.
        noise = drops[1:].var() * max(np.mean(np.bincount(sides[1])[sides[1]]) / 2, 1)
        if abs(drops[0]) > _SURE * np.sqrt(noise):
            size = float(drops[0] / max(near.mean(), 0.5))
            yield Part("answers", sentences.ANSWERS, size, float(noise + (_ROUGHNESS * size) ** 2), 1.0)
