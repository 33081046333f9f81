"""Giving another table's columns the names that the source has for them."""

from collections.abc import Sequence
from dataclasses import replace

from shiftgauge.core.errors import InputError, did_you_mean
from shiftgauge.core.notes import note
from shiftgauge.data.notation.words import counted, listed
from shiftgauge.data.read.formats.grid import is_unnamed
from shiftgauge.data.read.table import Table, match_names


def aligned(table: Table, header: Sequence[str], label: str | None, features: Sequence[str]) -> Table:
    """The table under the header's names, where it has them; its other columns keep their own.

    If either side has no names, columns go by position: all the header's, all but the label, or ``features``.
    """
    others = [name for name in header if name != label]
    pairs = match_names(others if label is None else [*others, label], table.columns) if table.named else {}
    if not table.named or (pairs.keys() <= {label} and all(name.isdigit() for name in others)):
        present = [name for name in table.columns if name not in pairs.values()]
        layouts = [others, features] if pairs else [header, others, features]
        layout = next((names for names in layouts if len(names) == len(present)), None)
        if layout is None:
            widths = " or ".join(map(str, sorted({len(names) for names in layouts})))
            raise InputError(
                f"{table.where} has {counted(len(present), 'column')}, not {widths}, and there are no names "
                "to match them by. Give both a header, or the same columns in the same order."
            )
        if table.named or not all(name.isdigit() for name in others):
            note(f"{table.where} was matched to the source by position, as only one of them has a header.")
        pairs |= zip(layout, present, strict=True)
    names = {theirs: ours for ours, theirs in pairs.items()}
    columns, padded = ({names.get(name, name): s for name, s in each.items()} for each in (table.columns, table.padded))
    return replace(table, columns=columns, padded=padded, named=True)


def without_padding(table: Table) -> Table:
    """The table less the empty, nameless columns that spreadsheets leave at its sides."""
    if not (table.untyped and table.named):
        return table
    return table.without(*(name for name, s in table.columns.items() if is_unnamed(name) and s.isna().all()))


def missing_columns(table: Table, missing: Sequence[str], header: Sequence[str], remedy: str) -> InputError:
    """The refusal of a table that lacks columns."""
    known = set(header)
    spare = [name for name in table.columns if name not in known]
    hint = did_you_mean(missing[0], spare)
    if not hint and len(spare) == len(table.columns):
        hint = f" Its columns are {listed(spare)}; check --separator and --header."
    noun = "column" if len(missing) == 1 else "columns"
    return InputError(f"{table.where} has no {noun} {listed(missing)}.{hint} {remedy}")
