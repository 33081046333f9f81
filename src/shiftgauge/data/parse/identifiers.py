"""Identifiers of any type as 64-bit keys, equal in whatever format they were saved. Every command matches by these."""

import re
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import listed, text_of_bytes
from shiftgauge.data.parse.cells import Cells
from shiftgauge.data.parse.hashes import mixed

# The key of a row that has no identifier.
NO_ID = np.uint64(2**64 - 1)
_TEXT = "string[pyarrow]"
_WHOLE = r"^[0-9]{1,18}(?:\.0*)?$"
_BLANK = r"(?i)^(?:|nan|nat|null|none|<na>|\\n|#n/a)$"
_UUID = r"(?i)^(?:urn:uuid:|\{)?[0-9a-f]{8}-?[0-9a-f]{4}-?[0-9a-f]{4}-?[0-9a-f]{4}-?[0-9a-f]{12}\}?$"
_TIME = r"^\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z|[+-]\d\d(?::?\d\d)?)?)?$"
_EXPONENT = r"^-?[0-9](?:[.,][0-9]+)?[eE]\+[0-9]{1,2}$"
_PLAIN_UUID = r"^[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}$"
_PADDED_NUMBER = r"^0[0-9]+$|^-?[0-9]+\.0*$"
_UNUSUAL = "|".join(f"(?:{pattern})" for pattern in (_BLANK, _UUID, _TIME, _EXPONENT, _PADDED_NUMBER))
# A float holds every whole number under this, and a spreadsheet keeps so many digits.
_EXACT, _SPREADSHEET_DIGITS = 2**53, 15
# Of consecutive rows: in every tenth, numbers that count the rows would all end alike.
_SAMPLE = 1000


def id_keys(ids: pd.Series, where: str, *, literal: bool = False) -> Array:
    """A key for each identifier, or ``NO_ID``. Identifiers that have lost digits are refused.

    Padding does not count. 7, 7.0 and 007 are one number, and a UUID or a time is one in any of its notations.

    Args:
        literal: take UUIDs and times as they are printed, as the keys in a state of format 1 do.
    """
    ids = ids.astype(ids.cat.categories.dtype if not ids.hasnans else object) if ids.dtype == "category" else ids
    if ids.dtype.kind in "iu" and not ids.hasnans and ids.between(0, 10**18 - 1).all():
        _refuse_rounded(ids[ids >= 10**_SPREADSHEET_DIGITS].iloc[:_SAMPLE].astype(_TEXT), ids.name, where)
        return mixed(ids.to_numpy(np.uint64))
    texts, keys = _texts(ids, where), np.full(len(ids), NO_ID)
    # Most identifiers are whole numbers or need no change, and are spared all but one or two looks.
    whole = _matching(texts, _WHOLE)
    plain = np.zeros(len(ids), bool) if whole.all() else _matching(texts, _PLAIN_UUID)
    if len(rest := np.flatnonzero(~whole & ~plain)):
        plain[rest] = ~_matching(texts.iloc[rest], _UNUSUAL) & texts.iloc[rest].notna()
        rest = rest[~plain[rest]]
        others = _all_digits(texts.iloc[rest], ids.name, where)
        whole[rest] = _matching(others, _WHOLE)
        plain[rest] = ~whole[rest] & ~_matching(others, _BLANK) & others.notna()
        texts.iloc[rest] = others if literal else others.where(whole[rest], _one_notation(others))
    _refuse_rounded(texts.iloc[:_SAMPLE], ids.name, where)
    digits = texts[whole].str.replace(r"\.0*$", "", regex=True)
    keys[whole] = mixed(digits.astype("int64[pyarrow]").to_numpy(np.uint64))
    keys[plain] = mixed(texts[plain].to_numpy(object))
    return keys


def _all_digits(texts: pd.Series, name: Any, where: str) -> pd.Series:
    """Numbers with an exponent in full, unless they have lost digits."""
    texts, written = texts.copy(), _matching(texts, _EXPONENT)
    texts[written] = pd.array([_in_full(text, name, where) for text in texts[written]], _TEXT)
    return texts


def _texts(ids: pd.Series, where: str) -> pd.Series:
    if ids.dtype.kind == "f":
        stored = getattr(ids.dtype, "numpy_dtype", ids.dtype)
        if (inexact := ids.abs() >= 2.0 ** (np.finfo(stored).nmant + 1)).any():
            raise _lost_digits(ids[inexact.fillna(False)].iloc[0], ids.name, where)
        ids = ids.astype("Float64")
    if ids.dtype == object and pd.api.types.infer_dtype(ids) != "string":
        cells = Cells(ids)
        texts = [text_of_bytes(value) if isinstance(value, bytes) else str(value) for value in cells.values[:-1]]
        ids = pd.Series(cells.spread([*texts, None], object))
    return ids.reset_index(drop=True).astype(_TEXT).str.strip()


def _matching(texts: pd.Series, pattern: str) -> Array:
    found = pc.match_substring_regex(pa.array(texts), pattern).fill_null(False)
    return np.array(found.to_numpy(zero_copy_only=False), bool)


def _one_notation(texts: pd.Series) -> pd.Series:
    texts, uuids, times = texts.copy(), _matching(texts, _UUID), _matching(texts, _TIME)
    if uuids.any():
        cells = pc.utf8_trim(pc.replace_substring(pc.ascii_lower(pa.array(texts[uuids])), "urn:uuid:", ""), "{}")
        cells = pc.replace_substring(cells, "-", "")
        for place in (20, 16, 12, 8):
            cells = pc.binary_replace_slice(cells, place, place, "-")
        texts[uuids] = pd.array(cells, _TEXT)
    if times.any():
        timestamps = pd.to_datetime(texts[times], format="ISO8601", errors="coerce", utc=True).dt.tz_localize(None)
        # Always nine decimals, whatever unit the other rows gave the column.
        seconds = timestamps.dt.floor("s")
        fraction = ((timestamps - seconds) // pd.Timedelta(1, "ns")).astype("Int64").astype(_TEXT).str.zfill(9)
        whole = pd.Series(np.datetime_as_string(seconds.to_numpy(), "s"), timestamps.index, _TEXT)
        texts[times] = (whole + "." + fraction).fillna(texts[times])
    numbers = _matching(texts, _PADDED_NUMBER)
    if numbers.any():  # Those that are negative, or too long for 64 bits.
        texts[numbers] = texts[numbers].str.replace(r"^0+|\.0*$", "", regex=True)
    return texts


def _in_full(text: str, name: Any, where: str) -> str:
    """A number with an exponent, in full. R writes 100000 as 1e+05, but a spreadsheet's 1.23457E+11 has lost digits."""
    mantissa, _, exponent = text.lower().partition("e")
    digits = len(re.sub(r"\D", "", mantissa))
    value = Decimal(text.replace(",", "."))
    complete = digits > int(exponent) or (digits <= 4 and int(exponent) < 11)
    if not complete or abs(value) >= _EXACT:
        raise _lost_digits(text, name, where)
    return f"{value:f}"


def _refuse_rounded(texts: pd.Series, name: Any, where: str) -> None:
    """Refuse long identifiers that were rounded by a float, or by a spreadsheet, which ends them in zeros."""
    long = texts[(texts.str.len() > _SPREADSHEET_DIGITS).to_numpy(bool, na_value=False)]
    for text in long[_matching(long, r"^[0-9]{16,}\.0$")]:
        if Decimal(text) >= _EXACT:
            raise _lost_digits(text, name, where)
    long = long[_matching(long, r"^[1-9][0-9]{15,}$")]
    # Times in fine units end in zeros too, but not from just the sixteenth digit on.
    cut = len(long) >= 10 and _matching(long, r"^[0-9]{15}0+$").all()
    if cut and not _matching(long, r"^[0-9]{14}0+$").all():
        raise _lost_digits(long.iloc[0], name, where)


def _lost_digits(cell: Any, name: Any, where: str) -> InputError:
    return InputError(
        f"{where}: the identifiers in {str(name)!r}, such as {listed([cell])}, have lost digits, as long numbers do in "
        "a spreadsheet or a column of floats. Export them again, as text or whole numbers."
    )
