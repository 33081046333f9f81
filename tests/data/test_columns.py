import numpy as np
import pandas as pd
import pytest

from shiftgauge.core.errors import InputError
from shiftgauge.data.encode import tabular
from shiftgauge.data.encoders import frozen
from shiftgauge.data.notation.numbers import read_number
from shiftgauge.storage.records.schema import dump_schema, load_schema
from tests.data.frames import assert_same, people, read

SOURCE, TARGET = people(0), people(1)
RNG = np.random.default_rng(0)


def with_column(source, target, name="x", **options):
    study, log = read(SOURCE.assign(**{name: source}), TARGET.assign(**{name: target}), **options)
    return study, next((column for column in study.schema.columns if column.name == name), None), log


def test_columns_are_typed_and_clean_frames_stay_as_given():
    study, log = read(SOURCE, TARGET.set_index(TARGET.index + 5))
    kinds = [column.kind for column in study.schema.columns]
    assert kinds == ["number", "number", "number", "category", "date", "number"]
    pd.testing.assert_frame_equal(study.target.raw, TARGET.drop(columns="y").set_index(TARGET.index + 5))
    assert log.notes == log.warnings == []


def test_order_case_padding_and_extra_columns_do_not_matter():
    messy = TARGET.assign(extra=1, **{"home town": " " + TARGET["home town"].str.lower()})
    study, log = read(SOURCE, messy.iloc[:, ::-1].rename(columns=str.title))
    assert_same(study, read(SOURCE, TARGET)[0])
    pd.testing.assert_frame_equal(study.target.raw, messy.drop(columns=["y", "extra"]))
    assert any("'Extra'" in note for note in log.notes)


def test_a_missing_column_is_named_with_the_nearest_and_the_remedy():
    target = TARGET.rename(columns={"income": "incomes"})
    with pytest.raises(InputError, match="no column 'income'. Did you mean 'incomes'.*--drop"):
        read(SOURCE, target)
    assert "income" not in [column.name for column in read(SOURCE, target, drop="income")[0].schema.columns]


@pytest.mark.parametrize("dtype", ["float16", "Int64", "boolean", bool, str, object, "category", "uint8"])
def test_a_columns_storage_type_does_not_matter(dtype):
    flags = pd.Series(np.arange(40) % 2)
    assert_same(with_column(flags, flags.astype(dtype))[0], with_column(flags, flags)[0])


def test_float16_in_one_domain_rounds_the_other():
    values = RNG.normal(size=40)
    study, column, _ = with_column(values, values.astype(np.float16))
    np.testing.assert_array_equal(study.sources[0].X[:, column.span], study.target.X[:, column.span])


def test_yes_and_no_match_booleans():
    study, column, _ = with_column(["yes", "no"] * 20, [True, False] * 20)
    np.testing.assert_array_equal(study.sources[0].X[:, column.span], study.target.X[:, column.span])
    assert study.target.raw["x"].tolist() == [True, False] * 20


@pytest.mark.parametrize("source", [np.nan, RNG.normal(size=40)], ids=["both", "target"])
def test_an_empty_column_is_named(source):
    _, _, log = with_column(source, np.nan)
    assert len(log.warnings) == 1
    assert "empty" in log.warnings[0] and "'x'" in log.warnings[0]


@pytest.mark.parametrize("cell", ["n/a", "#DIV/0!", np.inf, "about 3"])
def test_one_bad_cell_is_missing_and_the_column_stays_numeric(cell):
    study, column, log = with_column(RNG.normal(size=40), [cell, *RNG.normal(size=39)])
    assert column.kind == "number"
    assert np.flatnonzero(np.isnan(study.target.X[:, column.span])).tolist() == [0]
    assert study.target.raw["x"][0] == cell
    assert "'x'" in log.warnings[0] and "row 1" in log.warnings[0]


def test_words_mixed_with_numbers_are_categories():
    _, column, _ = with_column([1, 2, "many", 2.0] * 10, ["1", "2", "Many", "1.0"] * 10)
    assert column.levels == ("1", "2", "many", "(other)", "(missing)")


@pytest.mark.parametrize("target", [["low", "high"] * 20, ["12%", "40%"] * 20])
def test_a_column_written_another_way_is_refused_and_not_a_shift(target):
    with pytest.raises(InputError, match="Column 'x'.*look like a shift"):
        with_column([12, 40] * 20, target)


def test_a_new_category_is_named_and_many_are_pooled():
    _, column, log = with_column(["a", "b"] * 20, ["a", "c"] * 20)
    assert column.levels[:3] == ("a", "b", "c")
    assert "'c' in 'x'" in log.warnings[0]
    frame = pd.DataFrame({"x": [f"k{i % 300}" for i in range(900)], "y": [0, 1] * 450})
    study, _ = read(frame, frame)
    assert study.schema.width == 66
    assert (study.target.X.sum(axis=1) == 1).all()


@pytest.mark.parametrize(
    ("name", "source", "target"),
    [
        ("x", np.arange(40), np.arange(40, 80)),
        ("x", np.arange(40), np.arange(40)),
        ("x", *RNG.permutation(80).reshape(2, 40)),
        ("patientId", *RNG.choice(10**6, (2, 40))),
        ("x", [f"a{i}" for i in range(40)], [f"b{i}" for i in range(40)]),
    ],
)
def test_row_identifiers_are_left_out_but_stay_in_raw(name, source, target):
    study, column, log = with_column(source, target, name)
    assert column is None and name in study.target.raw
    assert repr(name) in log.notes[0]
    assert with_column(source, target, name, types={name: "category"})[1].kind == "category"


@pytest.mark.parametrize("name", ["price", "acid"])
def test_measurements_that_are_all_distinct_are_kept(name):
    assert with_column(*np.sort(RNG.choice(10**6, (2, 40), replace=False)), name)[1].kind == "number"


def test_large_offsets_keep_their_precision():
    seconds = 1_700_000_000 + RNG.integers(0, 30, 40)
    study, column, _ = with_column(seconds, seconds)
    assert (study.target.X[:, column.span.start].astype(float) + column.origin).tolist() == seconds.tolist()


def test_free_text_is_embedded(monkeypatch):
    encoder = frozen.Encoder("lengths", "1", 2, "text")
    monkeypatch.setattr(tabular, "choose_encoder", lambda name, kind: encoder)
    monkeypatch.setattr(frozen.Encoder, "embed", lambda _, items, device: np.array([[len(i), 1] for i in items]))
    texts = [f"a review of the item number {i}" for i in range(39)]
    study, column, _ = with_column([*texts, None], [None, *texts])
    assert (column.kind, column.encoder) == ("text", encoder)
    assert study.target.X[:2, column.span].tolist() == [[0, 1], [len(texts[0]), 1]]
    assert load_schema(dump_schema(study.schema)) == study.schema


@pytest.mark.parametrize(
    ("text", "value"),
    {
        "1,5": 1.5,
        "1.234,5": 1234.5,
        "1,234,567": 1234567,
        "1 234,5": 1234.5,
        "1'234.5": 1234.5,
        "(12.5)": -12.5,
        "12-": -12,
        "\N{MINUS SIGN}3": -3,
        "-$4": -4,
        "4 €": 4,
        "50%": 0.5,
        "1,5E+03": 1500,
        "1:30 PM": 48600,
        "1.2.3": None,
        "12-15": None,
        "12 kg": None,
    }.items(),
)
def test_numbers_as_people_write_them(text, value):
    assert read_number(text, lambda _: pytest.fail("not ambiguous")) == value


def test_options_are_checked():
    with pytest.raises(TypeError, match="Did you mean 'separator'"):
        read(SOURCE, TARGET, seperator=";")
    for options, message in [
        ({"types": {"age": "numbr"}}, "Did you mean 'number'"),
        ({"types": {"agee": "number"}}, "Did you mean 'age'"),
        ({"types": {"home town": "number"}}, "No cell of the column 'home town' is a number"),
        ({"drop": ["scor"]}, "Did you mean 'score'"),
        ({"encoding": "klingon"}, "--encoding"),
        ({"label": None}, "--label"),
        ({"group": "y"}, "both name"),
    ]:
        with pytest.raises(InputError, match=message):
            read(SOURCE, TARGET, **options)


@pytest.mark.parametrize("form", ["%a %b %d %Y %H:%M:%S GMT+0800", "%Y/%m/%d %I:%M %p GMT+8", "%F %T UTC+08:00"])
def test_an_offset_after_gmt_lies_east(form):
    local = (TARGET.joined + pd.Timedelta(hours=8)).dt.strftime(form)
    assert_same(read(SOURCE, TARGET.assign(joined=local))[0], read(SOURCE, TARGET)[0])


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_unix_time_in_any_unit(unit):
    counted = (TARGET.joined - pd.Timestamp(0)) // pd.Timedelta(1, unit)
    assert_same(read(SOURCE, TARGET.assign(joined=counted))[0], read(SOURCE, TARGET)[0])


def test_yearly_periods_match_the_years_that_a_file_holds():
    source, target = (each.assign(joined=each.joined.dt.to_period("Y")) for each in (SOURCE, TARGET))
    assert_same(read(source, target.assign(joined=target.joined.dt.year))[0], read(source, target)[0])
