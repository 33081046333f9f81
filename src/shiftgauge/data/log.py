"""A log of any length, read a piece at a time with a schema that is settled."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.task import REGRESSION
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.domain import Domain, Given
from shiftgauge.data.encode.arrays import array_features, full_width
from shiftgauge.data.encode.features import Unread, cells_of, reading_of
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.encode.stream import as_array, encode, matched, refuse_words, spelling_of
from shiftgauge.data.encode.units import row_hashes
from shiftgauge.data.encode.unread import warn_of_absent
from shiftgauge.data.notation.words import BLANKS, spelling_key
from shiftgauge.data.parse.hashes import category_hashes, mixed
from shiftgauge.data.parse.identifiers import NO_ID, id_keys
from shiftgauge.data.parse.kinds import Part
from shiftgauge.data.parse.labels.classes import class_codes
from shiftgauge.data.parse.labels.placeholders import SENTINELS
from shiftgauge.data.parse.outputs import as_stored, lacks_prediction, numbers_in, require_columns
from shiftgauge.data.parse.raw import raw_columns
from shiftgauge.data.parse.roles import Roles
from shiftgauge.data.parse.spelling import Spelling
from shiftgauge.data.parse.timestamps import Timestamps, read_timestamps
from shiftgauge.data.parse.vectors import flat_vectors
from shiftgauge.data.read.inputs import held, is_path, pieces_if_any
from shiftgauge.data.read.locations import Location
from shiftgauge.data.read.matching import without_padding
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.data.read.parts import has_row_order
from shiftgauge.data.read.strays import without_blank_rows
from shiftgauge.data.read.table import BadLines, EmptyInput, Expected, Table, from_frame

_PIECE_ROWS = 100_000
_PIECE_CELLS = 10_000_000
# A file with no more cells than this is kept in memory between passes.
_REMEMBERED_CELLS = 4_000_000


def held_log(given: Any) -> Any:
    """A log in a form that can be read more than once. A folder is listed once, so each pass has the same files."""
    try:
        return Location.of(given) if is_path(given) else held(given)
    except EmptyInput:
        return Table("The log")


class Log:
    """Rows that can be gone through more than once. A label column among them is dropped here.

    Attributes:
        has_labels: whether the pieces so far had such a column.
        is_lenient: whether a column may be absent, or have words for its numbers, as no model is to read it.
        unread: the cells of number and date columns that hold no number or date.
        bad_lines: the lines that were skipped.
        literal_ids: as ``literal`` in ``id_keys``.
        only: if it is set, the mask of the rows that are read. The others need not fit the schema.
    """

    def __init__(
        self, given: Any, schema: Schema, roles: Roles, options: ReadOptions, device: str, *, literal_ids: bool
    ) -> None:
        self.schema, self.roles, self.device = schema, roles, device
        self.literal_ids = literal_ids
        self.unread = Unread()
        self.has_labels = False
        self.is_lenient = bool(roles.outputs)
        self._absent = set[str]()
        self.bad_lines = BadLines(skipped=True)
        self._options = options
        self.only: Array | None = None
        self._given = held_log(given)
        self._small: list[Table] | None = None
        self.spelling = spelling_of(schema, self._without_ids, options)

    def __iter__(self) -> Iterator["Piece"]:
        return (Piece(self, table) for table in self._small or self._tables())

    @property
    def index(self) -> pd.Index | None:
        """The log's index, if it was given as a frame."""
        rows = self._given[0] if isinstance(self._given, tuple) else self._given
        return rows.index if isinstance(rows, pd.DataFrame | pd.Series | Table) else None

    @property
    def has_parts(self) -> bool:
        """Whether it is a folder of files, or a pattern."""
        return is_path(self._given) and self._given.contents.kind == "parts"

    @property
    def has_row_order(self) -> bool:
        """Whether a row that stands later was written later."""
        return not is_path(self._given) or has_row_order(self._given)

    def _take_as_empty(self, table: Table, name: str) -> None:
        if name not in self._absent:
            self._absent.add(name)
            warn_of_absent(table, name, self.schema.header)

    def _without_ids(self) -> Iterator[Table]:
        return (piece.table.without(piece.table.find(self.roles.id, position=False)) for piece in self)

    def unmatched_tables(self) -> Iterator[Table]:
        """Every row, in pieces that have not been held against the schema."""
        schema, given = self.schema, self._given
        expected = Expected(schema.header, schema.label, False, tuple(map(str, self.roles.apart)), self.bad_lines)
        read = (
            [given]
            if isinstance(given, Table)
            else pieces_if_any(given, "The log", expected, self._options, self._piece_rows)
        )
        for whole in read:
            self.has_labels |= schema.label is not None and whole.find(schema.label, position=False) is not None
            # Padding is only told from an empty column of the source's by its name.
            whole = without_blank_rows(whole if set(whole.columns) <= set(schema.header) else without_padding(whole))
            if len(whole):
                yield whole

    @property
    def _piece_rows(self) -> int:
        return max(100, min(_PIECE_ROWS, _PIECE_CELLS // (1 if self.schema.form == "sparse" else self.schema.width)))

    def _tables(self) -> Iterator[Table]:
        schema, given, rows = self.schema, self._given, self._piece_rows
        seen = set[str]()
        kept = []
        cells = 0
        passed = 0
        for whole in self.unmatched_tables():
            if self.only is not None:
                own, passed = self.only[passed : passed + len(whole)], passed + len(whole)
                if not len(whole := whole.take(np.flatnonzero(own))):
                    continue
            whole = matched(schema, whole, seen, self._take_as_empty if self.is_lenient else None)
            for start in range(0, len(whole), rows):
                table = whole if len(whole) <= rows else whole.take(slice(start, start + rows))
                cells += len(table) * (len(table.columns) or schema.width)
                if cells <= _REMEMBERED_CELLS:
                    kept.append(table)
                yield table
        if is_path(given) and cells <= _REMEMBERED_CELLS:
            self._small = kept


@dataclass(frozen=True, eq=False)
class Piece:
    """Consecutive rows of a log. Each of their aspects is read when it is asked for."""

    log: Log
    table: Table

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: Array) -> "Piece":
        """The piece cut down to the rows marked in the boolean mask ``rows``."""
        return self if rows.all() else replace(self, table=self.table.take(np.flatnonzero(rows)))

    @cached_property
    def ids(self) -> pd.Series:
        """The identifiers as they are written."""
        return self.table.columns[self.table.require(self.log.roles.id, "--id")]

    @cached_property
    def keys(self) -> Array:
        """A hash of each row's identifier."""
        return id_keys(self.ids, self.table.where, literal=self.log.literal_ids)

    def timestamps(self, zone: str | None, *, settled: bool, dayfirst: bool | None = None) -> Timestamps:
        """Each row's timestamp. ``dayfirst`` forces the order of day and month."""
        part = self.part(self.table.require(self.log.roles.time, "--time"))
        if dayfirst is not None:
            part = replace(part, spelling=Spelling(lambda: [self.table], None, dayfirst))
        return read_timestamps(part, zone, settled=settled)

    def missing_values(self, *, probabilities: bool) -> dict[str, Array]:
        """For each column that every row must fill, but for the time, the rows that have nothing usable in it.

        Args:
            probabilities: whether the scores should be probabilities. A few that are not count as missing values;
                many are a fault to report.
        """
        roles, schema = self.log.roles, self.log.schema
        found = {}
        if roles.id is not None:
            found[self.table.require(roles.id, "--id")] = self.keys == NO_ID
        if roles.version is not None:
            cells = self.part(name := self.table.require(roles.version, "--version")).cells
            found[name] = cells.spread([spelling_key(text) in BLANKS for text in cells.texts], bool)
        if self.predictions is not None and schema.task == REGRESSION:
            found[roles.prediction] = np.isnan(self.predictions)
        elif self.predictions is not None:
            found[roles.prediction] = lacks_prediction(self.table.columns[roles.prediction], schema.classes)
        if self.scores is not None:
            outside = (np.abs(self.scores - 0.5) > 0.501) & probabilities
            few = outside.any(axis=1).sum() <= max(len(self) / 20, 1)
            unusable = np.isnan(self.scores) | (outside & (few | np.isin(self.scores, SENTINELS)))
            found |= zip(roles.scores, unusable.T, strict=True)
        if self.weights is not None:
            found[roles.weight] = ~(self.weights >= 0)
        return found

    @cached_property
    def groups(self) -> Array | None:
        """A hash of each row's group, 0 where it has none."""
        group = self.log.roles.group
        return None if group is None else category_hashes(self.part(self.table.require(group, "--group")).cells)

    @cached_property
    def predictions(self) -> Array | None:
        """The prediction column's numbers, or its class codes: -1 for a class that the source does not have."""
        log, name = self.log, self.log.roles.prediction
        if name is None:
            return None
        if log.schema.task == REGRESSION:
            return numbers_in(self.table, [name], "--prediction", log.schema.header, log.spelling)[:, 0]
        require_columns(self.table, [name], "--prediction", log.schema.header)
        return class_codes(log.schema.classes, self.table.columns[name])

    @cached_property
    def scores(self) -> Array | None:
        """The score columns, in the classes' order."""
        log, names = self.log, self.log.roles.scores
        if not names:
            return None
        return as_stored(numbers_in(self.table, names, "--score", log.schema.header, log.spelling), self.table, names)

    @cached_property
    def weights(self) -> Array | None:
        """How much each row counts."""
        log, name = self.log, self.log.roles.weight
        return (
            None if name is None else numbers_in(self.table, [name], "--weight", log.schema.header, log.spelling)[:, 0]
        )

    @cached_property
    def X(self) -> Matrix:
        """The rows' encoded features."""
        log = self.log
        if log.schema.form == "table":
            return encode(log.schema, self.table, log.spelling, Unread(), log.device, lenient=log.is_lenient)
        return array_features(log.schema, self._array)

    def row_hashes(self, *, outputs: bool = True) -> Array:
        """A hash of each row's features and, with ``outputs``, its outputs and weight. None is embedded."""
        numbers, hashes = self._cells
        others = [each for each in (self.predictions, self.scores, self.weights) if each is not None and outputs]
        if others or numbers:
            hashes = [*hashes, row_hashes(np.vstack([each.T for each in (*others, *numbers)], dtype=np.float32).T)]
        return mixed(*hashes, *([] if self.log.schema.form == "table" else [row_hashes(self.X)]))

    @cached_property
    def _cells(self) -> tuple[list[Array], list[Array]]:
        """The columns of numbers, and a hash of each other one. Every cell is read, and so checked."""
        schema = self.log.schema
        numbers, hashes = [], []
        for column in schema.columns if schema.form == "table" else ():
            part = self.part(column.name)
            self.log.unread.add(column, part)
            if not self.log.is_lenient:
                refuse_words(column, part)
            if column.kind in ("number", "date"):
                numbers.append(reading_of(column, part).values - column.origin)
            elif column.kind == "block":
                numbers.append(flat_vectors(self.table, column.name, column.span.stop - column.span.start))
            elif column.kind == "image" and part.looks == "image":
                hashes.append(mixed(np.array([image.digest for image in part.cells.series], object)))
            else:
                hashes.append(category_hashes(cells_of(column, part)))
        return numbers, hashes

    def domain(self, source: Domain, *, encoded: bool) -> Domain:
        """The rows for a model to predict on: raw ones in the types of the source's, and features if ``encoded``."""
        table, schema = self.table, self.log.schema
        X = self.X if encoded or schema.form != "table" else np.empty((len(table), 0), np.float32)
        raw = source.raw if source.raw is None else self._raw(source.raw)
        given = Given(table.container, table.untyped, source.given.apart, table.partitions, self.log.spelling.dayfirst)
        return Domain(table.where, given, X, raw, np.arange(len(table)), None, None, None)

    def _raw(self, like: Any) -> Any:
        if not isinstance(like, pd.DataFrame):
            return full_width(self.log.schema, self._array)
        source_table = from_frame(like, "The source")
        kinds = {column.name: column.kind for column in self.log.schema.columns}
        return pd.DataFrame(
            {
                column.name: raw_columns(kinds.get(name, "apart"), [Part(source_table, name, self.log.spelling), own])[
                    1
                ]
                for name, column in source_table.columns.items()
                if name in self.table.columns and (own := self.part(name))
            },
            copy=False,
        )

    @cached_property
    def _array(self) -> Table:
        apart = (self.table.find(name, position=False) for name in self.log.roles.apart)
        return as_array(self.table.without(*apart), self.log.schema)

    def part(self, name: str) -> Part:
        """One column, to be read in the log's spelling."""
        return Part(self.table, name, self.log.spelling)
