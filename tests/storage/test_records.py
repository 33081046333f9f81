"""The tables that keep stored keys apart from Python's names."""

import inspect
import json
import math
import pkgutil
from dataclasses import dataclass, field
from importlib import import_module

import numpy as np
import pytest

from shiftgauge import storage
from shiftgauge.storage.model.base_model import BaseModel
from shiftgauge.storage.records.model import base_model_record
from shiftgauge.storage.records.predictors import architecture_record
from shiftgauge.storage.records.record import Field, Number, Record, as_list, json_array, tuple_of
from shiftgauge.training.networks import Architecture


def every_record():
    found = {"base_model": base_model_record(BaseModel), "architecture": architecture_record(Architecture)}
    for module in pkgutil.walk_packages(storage.__path__, "shiftgauge.storage."):
        if ".export" in module.name:  # It needs an extra, and defines no record.
            continue
        for name, value in vars(import_module(module.name)).items():
            if isinstance(value, Record) and value not in found.values():
                found[f"{value.cls.__name__} {name}"] = value
    return found


RECORDS = every_record()


@pytest.mark.parametrize("record", RECORDS.values(), ids=RECORDS)
def test_every_attribute_is_stored_or_deliberately_left_out(record):
    stored = [each.attribute for each in record.fields.values()]
    assert sorted([*stored, *record.not_stored]) == sorted(inspect.signature(record.cls).parameters)
    assert {*record.optional, *record.omit_default} <= set(record.keys)


@dataclass
class Point:
    position: tuple
    weight: float = 1.0


@dataclass
class Path:
    points: tuple
    start: Point | None
    mask: np.ndarray | None = None
    tags: list = field(default_factory=list)


POINT = Record(Point, {"at": Field("position", tuple[Number, ...]), "w": "weight"}, omit_default=["w"])
PATH = Record(
    Path,
    {
        "points": Field("points", tuple_of(POINT)),
        "from": Field("start", as_list(POINT)),
        "mask": Field("mask", json_array(bool)),
        "tags": "tags",
    },
    optional=["from", "tags"],
)


def test_nested_records_go_through_json_in_the_tables_order():
    path = Path((Point((1, 2.0)), Point((math.nan,), 0.0)), Point((3,)), np.array([True]))
    text = json.dumps(PATH.dump(path))
    assert text == (
        '{"points": [{"at": [1, 2.0]}, {"at": [NaN], "w": 0.0}], "from": [[3], 1.0], "mask": [true], "tags": []}'
    )
    loaded = PATH.load(json.loads(text))
    assert loaded.start == path.start and loaded.mask.dtype == bool
    assert json.dumps(PATH.dump(loaded)) == text


def test_an_absent_optional_key_gives_the_default_or_none():
    assert PATH.load({"points": [], "mask": None}) == Path((), None, None, [])
    assert POINT.load_list([[1]]) == Point((1,), 1.0)


def test_a_given_attribute_is_not_read():
    assert POINT.load({"at": "damaged"}, position=(1,)) == Point((1,))


def test_damage_is_named_by_its_key():
    with pytest.raises(KeyError, match="mask"):
        PATH.load({"points": []})
    with pytest.raises(ValueError, match=r"^at$"):
        PATH.load({"points": [{"at": ["one"]}], "mask": None})
    with pytest.raises(ValueError, match="3 values for 2 keys"):
        POINT.load_list([[1], 1.0, 1.0])


def test_arrays_that_are_none_are_left_out():
    record = Record(Path, {"p": "points", "s": "start"}, optional=["s"], not_stored=["mask", "tags"])
    points = np.arange(3)
    arrays = record.dump_arrays(Path(points, None), "a/b")
    assert list(arrays) == ["a/b/p"]
    loaded = record.load_arrays(arrays | {"a/bc/s": points}, "a/b")
    assert loaded.points is points and loaded.start is None
