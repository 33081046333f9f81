"""A saved model's repairs, as ``mend_features`` makes them."""

from collections.abc import Sequence

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.data.encode.repairs import Blank, Recode, Rescale, Rules, Swap, in_terms_of
from shiftgauge.data.encode.schema import Column, Schema
from shiftgauge.storage.model.export.graph import Tensor, joined


def mended(X: Tensor, schema: Schema, rules: Rules) -> Tensor:
    """The features with these rules applied."""
    if not rules:
        return X
    columns = {column.name: column for column in schema.columns}
    blocks = {name: X.take(list(range(schema.width))[column.span]) for name, column in columns.items()}
    for rule in rules:
        column = columns[str(rule.column)]
        own = blocks[column.name]
        match rule:
            case Rescale():
                values = (_values(column, own) - rule.offset) / rule.factor
                blocks[column.name] = _features(
                    column, (values / rule.step).op("Round") * rule.step if rule.step else values
                )
            case Swap():
                other = columns[str(rule.other)]
                blocks |= {
                    column.name: _taken(column, other, blocks[other.name]),
                    other.name: _taken(other, column, own),
                }
            case Recode():
                blocks[column.name] = _recoded(column, own, *rule.in_features(column))
            case Blank():
                blocks[column.name] = (
                    _holds(column, own, rule.values).where(np.nan, own) if rule.values else own * np.nan
                )
    return joined(list(blocks.values()))


def _values(column: Column, block: Tensor) -> Tensor:
    return block.astype(float) + column.origin


def _features(column: Column, values: Tensor) -> Tensor:
    return (values - column.origin).astype(np.float32)


def _holds(column: Column, block: Tensor, values: Sequence[float]) -> Tensor:
    """(rows, 1): whether each row has one of the values."""
    if column.kind == "category":
        flags = block.take([int(code) for code in values])
    else:
        flags = _values(column, block).op("Equal", np.array(values, float), dtype=bool).astype(np.float32)
    return flags.op("ReduceMax", [1]) > 0


def _as_levels(column: Column, block: Tensor, codes: Array) -> Tensor:
    """One-hot features of this column, from a block each of whose levels stands for one of its ``codes``."""
    return block @ np.eye(len(column.levels), dtype=np.float32)[np.nan_to_num(codes, nan=-1).astype(int)]


def _taken(column: Column, other: Column, block: Tensor) -> Tensor:
    if column.kind != "category":
        return _features(column, _values(other, block))
    return _as_levels(column, block, in_terms_of(column, other, np.append(np.arange(len(other.levels) - 1), np.nan)))


def _recoded(column: Column, block: Tensor, found: Array, meant: Array) -> Tensor:
    if column.kind == "category":
        codes = np.arange(len(column.levels), dtype=float)
        codes[found.astype(int)] = meant
        return _as_levels(column, block, codes)
    before = after = _values(column, block).astype(np.float32)
    for old, new in zip(found, meant, strict=True):
        after = before.op("Equal", old, dtype=bool).where(new, after)
    return _features(column, after.astype(float))
