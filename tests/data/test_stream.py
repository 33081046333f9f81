import json

import numpy as np
import pandas as pd
import pytest

from shiftgauge.core.errors import InputError
from shiftgauge.data.encode.stream import encode_all, stream
from shiftgauge.data.read.formats import grid
from shiftgauge.storage.records.schema import dump_schema, load_schema
from tests.data.frames import people, read

SOURCE, TARGET = people(0).assign(id=range(40)), people(1).assign(id=range(40, 80))
STUDY, _ = read(SOURCE, TARGET)

# Saved models hold this form, so it must stay readable.
SAVED = """{"version": 1, "classes": ["no", "yes"], "label": "y", "image_shape": null, "form": "table",
"pixel_max": 1.0, "index_base": 0, "header": ["n", "c", "d", "y"], "identifier": null, "decimal": ",",
"dayfirst": true, "columns": [{"name": "n", "kind": "number", "width": 1},
{"name": "c", "kind": "category", "width": 3, "levels": ["Red", "(other)", "(missing)"]},
{"name": "d", "kind": "date", "width": 1, "origin": 19723.0}]}"""


def test_a_saved_schema_encodes_new_rows():
    schema = load_schema(json.loads(SAVED))
    rows = pd.DataFrame({"d": ["02/01/2024", None, "2024-01-04"], "C": ["red", "new", None], "n": "1,250"})
    np.testing.assert_array_equal(
        encode_all(schema, rows), [[1.25, 1, 0, 0, 1], [1.25, 0, 1, 0, np.nan], [1.25, 0, 0, 1, 3]]
    )
    assert dump_schema(schema) == json.loads(SAVED) | {
        "version": 3,
        "window_shape": None,
        "kept": None,
        "time_format": None,
    }


@pytest.mark.parametrize("key", json.loads(SAVED))
def test_a_damaged_schema_is_refused(key):
    for damaged in (
        json.loads(SAVED) | {key: [[None]]},
        {k: v for k, v in json.loads(SAVED).items() if k != key},
    ):
        with pytest.raises(InputError, match="damaged"):
            load_schema(damaged)


def test_a_row_encodes_the_same_alone():
    for row in (TARGET.iloc[[3]], TARGET.iloc[3], TARGET.iloc[3].to_dict(), [TARGET.iloc[3].tolist()]):
        np.testing.assert_array_equal(encode_all(STUDY.schema, row), STUDY.target.X[3:4])
    assert encode_all(STUDY.schema, TARGET[:0]).shape == (0, STUDY.schema.width)


def test_new_rows_need_every_column_in_its_type():
    with pytest.raises(InputError, match="no column 'age'"):
        encode_all(STUDY.schema, TARGET.drop(columns="age"))
    with pytest.raises(InputError, match="'age'.*needs numbers"):
        encode_all(STUDY.schema, TARGET.assign(age="old"))


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.jsonl"])
def test_a_file_streams_as_the_study_read_it(tmp_path, name):
    path = tmp_path / name
    {
        "a.csv": lambda: TARGET.to_csv(path, sep=";", decimal=",", date_format="%d/%m/%Y"),
        "a.parquet": lambda: TARGET.to_parquet(path),
        "a.jsonl": lambda: TARGET.to_json(path, orient="records", lines=True, date_format="iso"),
    }[name]()
    chunks = list(stream(STUDY.schema, path, chunk_rows=16))
    assert [len(chunk.X) for chunk in chunks] == [16, 16, 8]
    np.testing.assert_array_equal(np.vstack([chunk.X for chunk in chunks]), STUDY.target.X)
    assert [int(value) for chunk in chunks for value in chunk.ids] == list(range(40, 80))


def test_an_early_chunk_is_settled_by_a_late_row(tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "_CELLS_AT_ONCE", 40)
    target = TARGET.assign(joined=pd.to_datetime(["2024-02-01"] * 39 + ["2024-02-25"]))
    target.to_csv(tmp_path / "a.csv", index=False, date_format="%d/%m/%Y")
    np.testing.assert_array_equal(encode_all(STUDY.schema, tmp_path / "a.csv"), encode_all(STUDY.schema, target))
