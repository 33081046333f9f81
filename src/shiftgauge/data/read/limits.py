"""How little and how much the intake takes."""

from shiftgauge.core.errors import InputError

MIN_ROWS = 10
MAX_ROWS = 50_000_000
MAX_TABLE_COLUMNS = 50_000
MAX_FEATURES = 5_000_000
MAX_DENSE_CELLS = 4_000_000_000
MAX_CLASSES = 2_000
MAX_UNPACKED_BYTES = 32 * 2**30


def at_most(where: str, count: int, limit: int, what: str, remedy: str) -> None:
    """Refuse a count above its limit."""
    if count > limit:
        raise InputError(f"{where} has {count:,} {what}; the limit is {limit:,}. {remedy}")


def check_table(where: str, rows: int, columns: int) -> None:
    """Refuse a table that is too long or too wide."""
    at_most(where, columns, MAX_TABLE_COLUMNS, "columns", "Pass wide data as an array, .npz or svmlight.")
    check_matrix(where, rows, columns, dense=True)


def check_matrix(where: str, rows: int, columns: int, *, dense: bool) -> None:
    """Refuse a feature matrix that is too large."""
    at_most(where, rows, MAX_ROWS, "rows", "Pass a random sample of them.")
    at_most(where, columns, MAX_FEATURES, "features", "Keep the most frequent ones.")
    if dense:
        at_most(where, rows * columns, MAX_DENSE_CELLS, "cells", "Pass a random sample of the rows.")


def check_unpacked(where: str, size: int) -> None:
    """Refuse an archive that unpacks to too much."""
    at_most(where, size, MAX_UNPACKED_BYTES, "bytes once unpacked", "Pass a random sample of the rows.")
