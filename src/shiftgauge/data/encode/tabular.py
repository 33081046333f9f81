"""Typing and encoding the columns of a study's tables."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.notes import note, warn
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.encode.features import Unread, has_offset, reading_of, write_features
from shiftgauge.data.encode.schema import ABSENT, OTHER, Column, Schema
from shiftgauge.data.encode.units import row_hashes
from shiftgauge.data.encoders.frozen import GivenEncoder, choose_encoder
from shiftgauge.data.notation.words import counted, listed, tidy
from shiftgauge.data.parse.cells import category_key
from shiftgauge.data.parse.kinds import MAX_LEVELS, Part, is_id_name, kind_of, pooled_tally
from shiftgauge.data.parse.literals import find_literals, name_of_missing
from shiftgauge.data.parse.raw import raw_columns
from shiftgauge.data.parse.roles import Loaded
from shiftgauge.data.parse.spelling import Spelling
from shiftgauge.data.parse.vectors import vector_shape
from shiftgauge.data.read.limits import check_matrix
from shiftgauge.data.read.matching import missing_columns
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.data.read.table import Table

_NOTES = {
    "id": "Left out as row identifiers: {}. To keep one, pass --type COLUMN=number or COLUMN=category.",
    "extra": "Ignored columns that the first source does not have: {}.",
    "half": "Rounded to float16 in every domain, as one domain is stored: {}.",
    "text": "Read as free text: {}.",
    "rare": f"Kept the {MAX_LEVELS} most frequent categories, and pooled the rest, in {{}}.",
    "respelled": "Matched categories that differ only in spelling in {}. A model of your own gets them as written.",
}
_WARNINGS = {
    "empty": "Left out columns that are wholly empty: {}.",
    "one-sided": "Columns wholly empty in one domain and not in another, which counts as a shift: {}. "
    "To leave one out, pass --drop.",
}


@dataclass(frozen=True, eq=False)
class Encoded:
    """A study's tables after encoding. Each list has an entry for each table.

    Attributes:
        X, raw: the features, and the rows as the user gave them.
        signatures: a matrix whose rows are equal only for duplicate rows.
        dayfirst: whether the table writes the day before the month.
    """

    schema: Schema
    X: list[Matrix]
    raw: list[Any]
    signatures: list[Matrix]
    dayfirst: list[bool | None]


def encode_tables(
    loaded: Loaded,
    classes: Array,
    encoder: GivenEncoder,
    device: str,
    reading: ReadOptions,
    *,
    for_learners: bool = True,
) -> Encoded:
    """Type each column across the domains, then encode it in each.

    Args:
        for_learners: if False, texts and images get no features, no column is needed, and no two rows are duplicates.
    """
    roles, tables = loaded.roles, loaded.tables
    apart = (*roles.apart, *roles.drop)
    names = [name for name in tables[0].columns if name not in apart]
    spellings = [_spelling(table, names, reading) for table in tables]
    forced = {
        tables[0].require(name, "--type"): kind
        for name, kind in (reading.get("types") or {}).items()
        if name not in (roles.label or "y", roles.domain)
    }
    reported: dict[str, list[str]] = defaultdict(list)
    reported["extra"] = list(
        dict.fromkeys(n for t in tables[1:] for n in t.columns if n not in tables[0].columns and n not in apart)
    )
    typed: list[tuple[Column, list[Part]]] = []
    raw: dict[str, list[pd.Series]] = {}
    lacking: dict[int, list[str]] = defaultdict(list)
    for name in tables[0].columns:
        parts = [Part(t, name, s) for t, s in zip(tables, spellings, strict=True) if name in t.columns]
        kind = "apart" if name in apart else forced.get(name) or kind_of(parts)
        literals = find_literals(kind, parts)
        if literals and forced.get(name) != "number":
            kind = "category"
            parts = [replace(part, literals=literals) for part in parts]
        if len(parts) == len(tables) and (name not in roles.outputs or name in roles.compared):
            raw[name] = raw_columns(kind, parts)
        if kind in ("apart", "id", "empty"):
            if name != roles.domain:
                reported[kind].append(name)
        elif len(parts) < len(tables):
            lacking[next(i for i, t in enumerate(tables) if name not in t.columns)].append(name)
        else:
            start = typed[-1][0].span.stop if typed else 0
            if kind in ("text", "image") and not for_learners:
                typed.append((Column(name, "text" if kind == "text" else "image", slice(start, start)), parts))
            else:
                typed.append((_column(name, kind, parts, start, encoder, reported), parts))
    for i, missing in lacking.items():
        raise missing_columns(
            tables[i], missing, loaded.header, f"Add or rename it, or leave it out with --drop {missing[0]!r}."
        )
    if not typed and for_learners:
        ids = f" To keep {listed(reported['id'])}, pass --type COLUMN=number or =text." if reported["id"] else ""
        raise InputError(f"{tables[0].where} has no feature columns besides its label.{ids}")

    schema = Schema(
        classes,
        roles.label,
        tuple(column for column, _ in typed),
        header=loaded.header,
        identifier=roles.id or next(iter(reported["id"]), next(filter(is_id_name, reported["apart"]), None)),
    )
    X = _features(typed, schema.width, tables, device)
    reported["one-sided"] = [name for name in reported["one-sided"] if name not in loaded.unread]
    _report(reported, typed, loaded.sources, forced)
    decimal_marks = set().union(*(spelling.used["decimal"] for spelling in spellings))
    decimal = decimal_marks.pop() if len(decimal_marks) == 1 else reading.get("decimal")
    schema = replace(schema, decimal=decimal, dayfirst=reading.get("dayfirst"), time_format=reading.get("time_format"))
    first = tables[0].columns
    frames = [
        pd.DataFrame({first[name].name: columns[i] for name, columns in raw.items()}, copy=False)
        if raw
        else pd.DataFrame(index=range(len(tables[i])))
        for i in range(len(tables))
    ]
    for frame, table in zip(frames, tables, strict=True):
        frame.index = frame.index if table.index is None else table.index
    signatures = _signatures(typed, X) if for_learners else [np.arange(len(x), dtype=np.float32)[:, None] for x in X]
    return Encoded(schema, X, frames, signatures, [spelling.dayfirst for spelling in spellings])


def _spelling(table: Table, names: Sequence[str], reading: ReadOptions) -> Spelling:
    features = replace(table, columns={name: table.columns[name] for name in names if name in table.columns})
    return Spelling(lambda: [features], reading.get("decimal"), reading.get("dayfirst"), reading.get("time_format"))


def _column(
    name: str, kind: Any, parts: list[Part], start: int, encoder: GivenEncoder, reported: dict[str, list[str]]
) -> Column:
    column = Column(name, kind, slice(start, start + 1))
    if len({part.looks == "empty" for part in parts}) > 1:
        reported["one-sided"].append(name)
    if kind == "category":
        counts = pooled_tally(parts)
        kept = sorted(counts, key=lambda key: (-counts[key], key))[:MAX_LEVELS]
        written: dict[str, str] = {}
        for part in parts:
            for i in np.argsort(-part.cells.counts, kind="stable"):
                key, text = part.cells.keys[i], part.cells.texts[i].strip()
                if key and written.setdefault(key, text) != text and name not in reported["respelled"]:
                    reported["respelled"].append(name)
        if len(counts) > MAX_LEVELS:
            reported["rare"].append(name)
        levels = (*(tidy(written[key]) for key in kept), OTHER, name_of_missing(parts) or ABSENT)
        span = slice(start, start + len(levels))
        lone = tuple(i for i, key in enumerate(kept) if counts[key] == 1)
        return replace(column, span=span, levels=levels, literals=parts[0].literals, lone=lone)
    if kind == "block":
        shape = next(filter(None, (vector_shape(part.cells.series) for part in parts)))
        return replace(column, span=slice(start, start + int(np.prod(shape))))
    if kind in ("text", "image"):
        chosen = choose_encoder(encoder, kind)
        reported[kind].append(name)
        return replace(column, span=slice(start, start + chosen.width), encoder=chosen)
    values = [reading_of(column, part).values for part in parts]
    low, high = (float(f.reduce([float(f.reduce(v)) for v in values])) for f in (np.fmin, np.fmax))
    if np.isnan(low):
        if any(part.looks != "empty" for part in parts):
            raise InputError(f"No cell of the column {name!r} is a {kind}. Pass another --type, or --drop it.")
        return column
    sizes = {_float_size(part.cells.series) for part in parts}
    if 2 in sizes and len(sizes) > 1:
        reported["half"].append(name)
    offset = kind == "date" or (sizes == {8} and has_offset(low, high))
    return replace(column, origin=float(np.floor(low)) if offset else 0.0, half=2 in sizes)


def _float_size(series: pd.Series) -> int:
    dtype = getattr(series.dtype, "numpy_dtype", series.dtype)
    return int(dtype.itemsize) if isinstance(dtype, np.dtype) and dtype.kind == "f" else 8


def _features(typed: list[tuple[Column, list[Part]]], width: int, tables: list[Table], device: str) -> list[Array]:
    unread = Unread()
    matrices = []
    for i, table in enumerate(tables):
        check_matrix(table.where, len(table), width, dense=True)
        matrices.append(np.zeros((len(table), width), np.float32))
        for column, parts in typed:
            write_features(column, parts[i], matrices[i], device)
            unread.add(column, parts[i])
    unread.report()
    return matrices


def _report(
    reported: dict[str, list[str]], typed: list[tuple[Column, list[Part]]], sources: int, forced: dict[str, str]
) -> None:
    """Give the notes and warnings for the columns listed by topic in ``reported``, and warn of unseen categories."""
    reported["id"] = [name for name in reported["id"] if name not in forced]
    for emit, messages in ((note, _NOTES), (warn, _WARNINGS)):
        for topic, message in messages.items():
            if reported[topic]:
                emit(message.format(listed(reported[topic])))
    unseen = []
    for column, parts in typed:
        if column.kind == "category" and len(parts) > sources:
            cells, known = parts[sources].cells, pooled_tally(parts[:sources])
            names = {category_key(level, column.literals): level for level in column.levels}
            names = dict(zip(cells.keys, map(tidy, cells.texts), strict=True)) | names
            if new := [names[key] for key, _ in cells.value_counts.most_common() if key not in known]:
                unseen.append(f"{listed(new, 3)} in {column.name!r}")
    if unseen:
        more = f"; and more in {counted(len(unseen) - 4, 'other column')}" if len(unseen) > 4 else ""
        warn(f"The target has categories that no source has: {'; '.join(unseen[:4])}{more}.")


def _signatures(typed: list[tuple[Column, list[Part]]], X: list[Array]) -> list[Array]:
    """One number for each cell: rare categories stay apart, and texts and images go by their content."""
    if len(typed) == X[0].shape[1]:
        return X
    signatures = [np.empty((len(x), len(typed)), np.float32) for x in X]
    for j, (column, parts) in enumerate(typed):
        codes: dict[str, int] = {}
        for x, out, part in zip(X, signatures, parts, strict=True):
            if column.kind == "image":
                out[:, j] = [codes.setdefault(image.digest, len(codes)) for image in part.cells.series]
            elif column.kind in ("category", "text"):
                out[:, j] = part.cells.spread([codes.setdefault(k, len(codes)) for k in part.cells.keys])
            elif column.kind == "block":
                out[:, j] = [codes.setdefault(key, len(codes)) for key in row_hashes(x[:, column.span]).tolist()]
            else:
                out[:, j] = x[:, column.span.start]
    # A text, an image or a vector is as unlikely to come twice by chance as many plain cells are.
    rich = [j for j, (column, _) in enumerate(typed) if column.kind in ("text", "image", "block")]
    return [np.hstack([m, m[:, rich * 2]]) for m in signatures] if rich else signatures
