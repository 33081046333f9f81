"""Databases' predicts, folders of Parquet parts, and the column types that come with them."""

import adbc_driver_sqlite.dbapi
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import shiftgauge as sg
from shiftgauge.core.errors import InputError
from shiftgauge.data.encode.stream import encode_all
from shiftgauge.data.read.formats.parquet import read_arrow_file
from shiftgauge.storage.records.schema import dump_schema, load_schema
from tests.data.frames import assert_same, people, read
from tests.tables import FAST, FEATURES, X_of, table

SOURCE, TARGET = people(0), people(1)


@pytest.fixture
def duck():
    with duckdb.connect() as database:
        for name, frame in {"source": SOURCE, "target": TARGET}.items():
            database.register(name, pa.Table.from_pandas(frame))
        yield database


def test_a_duckdb_query_is_a_source(duck):
    clean = read(SOURCE, TARGET)[0]
    query = "select * replace (income::decimal(10, 2) as income, joined::date as joined) from "
    assert_same(read(duck.sql(query + "source"), duck.sql(query + "target"))[0], clean)
    assert_same(read(duck.execute(query + "source"), TARGET)[0], clean)
    assert len(read([duck.sql("from source"), duck.sql("from target")], TARGET)[0].sources) == 2


def test_a_databases_intervals_and_arrays(duck):
    query = "select to_days(age::int) + interval 1 hour as wait, [score, age, 1]::float[3] as vector, y from source"
    X = read(duck.sql(query), duck.sql(query))[0].target.X
    np.testing.assert_allclose(
        X, np.column_stack([SOURCE.age * 86_400 + 3600, SOURCE.score, SOURCE.age, [1] * 40]), 1e-6
    )


def test_an_adbc_cursor_is_a_source_once():
    source = SOURCE[["age", "score", "y"]]
    with adbc_driver_sqlite.dbapi.connect() as database, database.cursor() as cursor:
        cursor.adbc_ingest("source", pa.Table.from_pandas(source))
        cursor.execute("select * from source")
        assert_same(read(cursor, TARGET)[0], read(source, TARGET)[0])
        with pytest.raises(InputError, match="only once"):
            read(cursor, TARGET)


def once(frame):
    return pa.Table.from_pandas(frame).to_reader(16)


def test_a_stream_that_gives_its_rows_once_serves_calls_that_read_twice():
    study = read(SOURCE, TARGET)[0]
    written = TARGET.assign(joined=TARGET.joined.dt.strftime("%d/%m/%Y"))  # Which is first takes a second look.
    np.testing.assert_array_equal(encode_all(study.schema, once(written)), study.target.X)
    sheet = sg.assess(table(0), table(1), label="y", **FAST).rows_to_label(10)
    sheet["true_label"] = table(1).y
    model = sg.adapt(once(table(0)), once(table(1)), label="y", labels=sheet, method="coral", **FAST)
    assert model.summary.labelled_target_rows == 10


@pytest.mark.parametrize("name", ["parts", "parts.parquet"])
def test_a_folder_of_parquet_parts_is_one_table_in_the_parts_order(tmp_path, name):
    (folder := tmp_path / name).mkdir()
    target = TARGET.assign(score=TARGET.score.mask(TARGET.index < 2))
    for number in range(20):
        part = target[2 * number : 2 * number + 2]
        (part.assign(score=None) if number == 0 else part).to_parquet(folder / f"part.{number}.parquet")
    (folder / "_SUCCESS").touch()
    (folder / ".part.20.parquet").write_text("unfinished")
    study = read(SOURCE, folder)[0]
    assert_same(study, read(SOURCE, target)[0])
    np.testing.assert_array_equal(encode_all(study.schema, folder), study.target.X)


def test_partition_folders_are_a_column(tmp_path):
    SOURCE.to_parquet(tmp_path / "parts", partition_cols=["y", "home town", "member"])
    ordered = SOURCE.sort_values(["y", "home town", "member"], kind="stable")
    study = read(tmp_path / "parts", TARGET)[0]
    assert (
        study.sources[0].raw[["age", "home town", "member"]].values.tolist()
        == ordered[["age", "home town", "member"]].values.tolist()
    )
    assert study.schema.classes[study.sources[0].y].tolist() == ordered.y.tolist()


SAVED = {
    "frame": lambda frame, path: frame,
    "parquet": lambda frame, path: frame.to_parquet(path.with_suffix(".parquet")) or path.with_suffix(".parquet"),
    "csv": lambda frame, path: frame.to_csv(path.with_suffix(".csv"), index=False) or path.with_suffix(".csv"),
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("frequency", ["D", "W", "M", "Q"])
def test_periods_are_the_dates_on_which_they_start(tmp_path, form, frequency):
    source, target = (each.assign(joined=each.joined.dt.to_period(frequency)) for each in (SOURCE, TARGET))
    clean = read(*(each.assign(joined=each.joined.dt.start_time) for each in (source, target)))[0]
    study = read(source, SAVED[form](target, tmp_path / "t"))[0]
    assert_same(study, clean)
    assert study.target.raw.joined.tolist() == target.joined.tolist()


@pytest.mark.parametrize(
    "write",
    [lambda d: d, lambda d: d.map(pd.Timedelta.isoformat), lambda d: [str(each.to_pytimedelta()) for each in d]],
    ids=["pandas", "ISO", "Python"],
)
@pytest.mark.parametrize("unit", [1000, 86_400])
def test_durations_are_seconds(tmp_path, write, unit):
    seconds = (np.arange(40) * 37 % 211 - 20) * unit
    target = TARGET.assign(wait=write(pd.Series(pd.to_timedelta(seconds, "s"))))
    study = read(SOURCE.assign(wait=pd.to_timedelta(seconds, "s")), SAVED["csv"](target, tmp_path / "t"))[0]
    assert study.target.X[:, -1].tolist() == study.sources[0].X[:, -1].tolist() == seconds.tolist()


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("cell", [np.array, list])
def test_a_column_of_embeddings_is_its_numbers(tmp_path, form, cell):
    plain = [table(seed).round(4) for seed in range(2)]
    packed = [
        pd.DataFrame({"vector": [cell(row) for row in X_of(each).to_numpy().tolist()], "y": each.y}) for each in plain
    ]
    packed[0].loc[3, "vector"] = None
    plain[0].loc[3, FEATURES] = np.nan
    study = read(*(SAVED[form](each, tmp_path / str(i)) for i, each in enumerate(packed)))[0]
    assert_same(study, read(*plain)[0])
    np.testing.assert_array_equal(encode_all(load_schema(dump_schema(study.schema)), packed[1]), study.target.X)


def test_an_embedding_of_another_length_is_named():
    source = SOURCE.assign(vector=[np.ones(4)] * 40)
    with pytest.raises(InputError, match="row 40: the column 'vector' holds 3 numbers, where .* 4"):
        read(source, TARGET.assign(vector=[np.ones(4)] * 39 + [np.ones(3)]))


def test_every_part_of_a_folder_is_read_once(tmp_path):
    folder, elsewhere = tmp_path / "parts", tmp_path / "elsewhere"
    for each in (folder / "a", elsewhere):
        each.mkdir(parents=True)
    for number, path in enumerate([folder / "a/0.parquet", folder / "a/1.parq", folder / "a/2_0", elsewhere / "3.pq"]):
        TARGET[10 * number : 10 * number + 10].to_parquet(path, index=False)
    for name, linked in {"b": elsewhere, "latest": folder / "a", "a/up": folder}.items():
        (folder / name).symlink_to(linked)
    (folder / "README").write_text("Not a part.")
    assert_same(read(SOURCE, folder)[0], read(SOURCE, TARGET)[0])


def test_parts_that_differ_are_named(tmp_path):
    TARGET[:20].to_parquet(tmp_path / "0.parquet")
    TARGET[20:].drop(columns="age").to_parquet(tmp_path / "1.parquet")
    assert "1.parquet has no 'age'" in read(SOURCE, tmp_path)[1].warnings[0]
    TARGET[20:].astype({"age": str}).to_parquet(tmp_path / "1.parquet")
    with pytest.raises(InputError, match="1.parquet has other types"):
        read(SOURCE, tmp_path)


def test_a_type_that_pandas_lacks_is_refused(duck):
    with pytest.raises(InputError, match="Cast it to text"):
        read(SOURCE, duck.sql("select *, union_value(n := 2) u from target"))


@pytest.mark.parametrize("name", ["key", "prediction"])
@pytest.mark.parametrize("first", [12, 2**60 + 1])
@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_identifiers_beside_a_gap_come_out_as_they_went_in(tmp_path, name, first, suffix):
    ids = pd.array([None if row == 5 else first + row for row in range(200)], "Int64")
    source, target = (table(seed).assign(**{name: ids}) for seed in range(2))
    model, path = sg.adapt(source, target, label="y", id=name, method="source_only", **FAST), tmp_path / f"t.{suffix}"
    rows = pl.from_pandas(target)
    (rows.write_parquet if suffix == "parquet" else rows.write_ndjson)(path)
    model.predict_to_file(path, tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False).iloc[:, 0]
    assert written.tolist() == ["" if each is pd.NA else str(each) for each in ids]


@pytest.mark.parametrize("kind", ["parquet", "feather"])
@pytest.mark.parametrize("rows", [700, 80_000])
def test_the_pieces_of_a_file_are_no_longer_than_asked_and_hold_every_row(tmp_path, kind, rows):
    number = np.arange(150_001)
    frame = pd.DataFrame({"number": number, "word": pd.Categorical.from_codes(number % 3 - 1, ["a", "b"])})
    getattr(frame, f"to_{kind}")(tmp_path / "rows")
    pieces = list(read_arrow_file(tmp_path / "rows", "rows", kind, rows))
    assert max(map(len, pieces)) <= rows
    pd.testing.assert_frame_equal(pd.concat([pd.DataFrame(each.columns) for each in pieces], ignore_index=True), frame)
