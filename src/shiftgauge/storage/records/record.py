"""A table from stored keys to a class's attributes, which turns an instance into data and back."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache
from typing import Any, Generic, TypeVar, cast

import msgspec
import numpy as np

from shiftgauge.core.types import Array

T = TypeVar("T")
Arrays = dict[str, Array]
# An int stays an int, so that a value that is read and written again has the same text.
Number = int | float


@dataclass(frozen=True)
class Codec:
    """The functions that turn an attribute into its stored form and back. Neither is called with None."""

    dump: Callable[[Any], Any]
    load: Callable[[Any], Any]


@dataclass(frozen=True)
class Field:
    """An attribute that is checked or converted.

    Attributes:
        form: a ``Codec``, a nested ``Record``, or a type such as ``tuple[str, ...]`` that the stored value must fit.
    """

    attribute: str
    form: Any = Any

    def dump(self, owner: object) -> Any:
        """The stored form of this attribute of ``owner``."""
        value = getattr(owner, self.attribute)
        if value is not None and isinstance(self.form, Codec | Record):
            return self.form.dump(value)
        return list(value) if isinstance(value, tuple) else value

    def load(self, stored: Any) -> Any:
        """The attribute's value, from its stored form."""
        if isinstance(self.form, Codec | Record):
            return None if stored is None else self.form.load(stored)
        return msgspec.convert(stored, self.form)


@dataclass(frozen=True, eq=False)
class Record(Generic[T]):
    """How instances of one class are stored: as a JSON object, a JSON list, or named arrays.

    Loading raises ``KeyError`` for an absent key that is not optional, and ``ValueError`` for a value of the wrong
    type. Keys that the table lacks are ignored, so several records can share one object.

    Attributes:
        keys: in stored order, each key's attribute. A bare name is stored and loaded as it is.
        optional: keys that may be absent. The attribute then has its default, or None if it has no default.
        omit_default: optional keys that are not written while the attribute has its default.
        not_stored: attributes that are deliberately left out, or that the caller stores in another way.

    Example:
        >>> from dataclasses import dataclass
        >>> @dataclass
        ... class Interval:
        ...     ends: tuple[float, float]
        ...     level: float = 0.9
        >>> record = Record(Interval, {"range": Field("ends", tuple[float, float]), "p": "level"}, optional=["p"])
        >>> record.dump(Interval((0.25, 0.5)))
        {'range': [0.25, 0.5], 'p': 0.9}
        >>> record.load({"range": [0, 1]})
        Interval(ends=(0.0, 1.0), level=0.9)
    """

    cls: type[T]
    keys: Mapping[str, str | Field]
    _: KW_ONLY
    optional: Collection[str] = ()
    omit_default: Collection[str] = ()
    not_stored: Collection[str] = ()

    @property
    def fields(self) -> dict[str, Field]:
        """The table, with each bare name as a ``Field``."""
        return {key: Field(entry) if isinstance(entry, str) else entry for key, entry in self.keys.items()}

    def dump(self, value: T) -> dict[str, Any]:
        """The stored keys and their values, in the table's order."""
        return {
            key: field.dump(value)
            for key, field in self.fields.items()
            if key not in self.omit_default or getattr(value, field.attribute) != self._default(field)
        }

    def load(self, saved: Mapping[str, Any], /, **given: Any) -> T:
        """The instance that ``dump`` described. An attribute in ``given`` is taken from there, and not read."""
        return self.cls(**self.read(saved, skip=given), **given)

    def read(self, saved: Mapping[str, Any], skip: Collection[str] = ()) -> dict[str, Any]:
        """The stored values by attribute name, for a caller that needs them before it can build the instance."""
        values = {}
        for key, field in self.fields.items():
            if field.attribute in skip:
                continue
            if key in saved:
                try:
                    values[field.attribute] = field.load(saved[key])
                except msgspec.ValidationError as error:
                    raise ValueError(key) from error
            elif key not in self.optional and key not in self.omit_default:
                raise KeyError(key)
            elif self._default(field) is inspect.Parameter.empty:
                values[field.attribute] = None
        return values

    def dump_list(self, value: T) -> list[Any]:
        """The values alone, in the table's order."""
        return [field.dump(value) for field in self.fields.values()]

    def load_list(self, saved: Sequence[Any], /, **given: Any) -> T:
        """The instance that ``dump_list`` described. Optional values may be absent from the end."""
        if len(saved) > len(self.keys):
            raise ValueError(f"{len(saved)} values for {len(self.keys)} keys")
        return self.load(dict(zip(self.keys, saved, strict=False)), **given)

    def dump_arrays(self, value: T, prefix: str = "") -> Arrays:
        """The attributes that are not None, each named ``prefix/key``, or ``key`` without a prefix."""
        arrays = {key: array for key, array in self.dump(value).items() if array is not None}
        return prefixed(prefix, arrays) if prefix else arrays

    def load_arrays(self, arrays: Arrays, prefix: str = "", /, **given: Any) -> T:
        """The instance that ``dump_arrays`` described. The key of an array that can be None must be optional."""
        return self.load(under(prefix, arrays) if prefix else arrays, **given)

    def _default(self, field: Field) -> Any:
        return _parameters(cast(type, self.cls))[field.attribute].default


@cache
def _parameters(cls: type) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(cls).parameters


def as_list(record: Record[Any]) -> Codec:
    """The form of a nested record that is stored as a list."""
    return Codec(record.dump_list, record.load_list)


def tuple_of(item: Record[Any] | Codec) -> Codec:
    """The form of a tuple of nested records."""
    return Codec(lambda values: [item.dump(each) for each in values], lambda saved: tuple(map(item.load, saved)))


def json_array(dtype: type | None = None) -> Codec:
    """The form of an array that is stored as nested lists. Without ``dtype``, the stored values decide the type."""
    return Codec(lambda array: np.asarray(array).tolist(), lambda saved: np.array(saved, dtype))


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays, each renamed ``prefix/name``."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays named ``prefix/...``, by the rest of their names."""
    start = f"{prefix}/"
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}
