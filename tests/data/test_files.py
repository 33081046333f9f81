import gzip
import json
import pickle
import zipfile
from csv import field_size_limit

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from shiftgauge.core.errors import InputError
from shiftgauge.data.read import limits
from tests.data.frames import assert_same, people, read

SOURCE, TARGET = people(0), people(1)


def csv(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def lines(frame, change):
    return "\n".join(change(csv(frame).splitlines())) + "\n"


def written(folder, text, name="data.csv", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


RESAVED = {
    "clean": csv,
    "semicolons and decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: csv(f, decimal=","),
    "tabs": lambda f: csv(f, sep="\t"),
    "pipes": lambda f: csv(f, sep="|"),
    "all quoted": lambda f: csv(f, quoting=1),
    "byte-order mark and CRLF": lambda f: "\ufeff" + csv(f).replace("\n", "\r\n"),
    "padded": lambda f: csv(f).replace(",", " , "),
    "title": lambda f: "Customers, by town\n\n" + csv(f),
    "padded title": lambda f: "Customers,,,,,,\n,,,,,,\n" + csv(f),
    "blank rows": lambda f: lines(f, lambda rows: [*rows[:5], "", ",,,,,,", *rows[5:], ""]),
    "trailing separators": lambda f: csv(f).replace("\n", ",\n"),
    "padded by a spreadsheet of semicolons": lambda f: csv(f).replace("\n", ";;\n"),
    "the same, with a feature last": lambda f: csv(f[["y", *f.columns[:-1]]]).replace("\n", ";\n"),
    "index column": lambda f: f.to_csv(),
    "other names": lambda f: csv(f.rename(columns=lambda name: name.upper().replace(" ", "_"))),
    "other case": lambda f: csv(f.assign(**{"home town": f["home town"].str.upper()})),
    "decomposed accents": lambda f: csv(f.assign(**{"home town": f["home town"].str.normalize("NFD")})),
    "day first": lambda f: csv(f, date_format="%d.%m.%Y"),
    "month first": lambda f: csv(f, date_format="%m/%d/%y"),
    "month names": lambda f: csv(f, date_format="%d %b %Y"),
    "compact dates": lambda f: csv(f, date_format="%Y%m%d"),
    "serial dates": lambda f: csv(f.assign(joined=(f.joined - pd.Timestamp("1899-12-30")).dt.days)),
    "money": lambda f: csv(f.assign(income=f.income.map("${:,.2f}".format))),
    "ones and zeros": lambda f: csv(f.astype({"member": int})),
}


@pytest.mark.parametrize("form", RESAVED)
def test_a_resaved_file_gives_the_clean_result_on_either_side(tmp_path, form):
    clean, _ = read(SOURCE, TARGET)
    assert_same(read(written(tmp_path, RESAVED[form](SOURCE)), TARGET)[0], clean)
    assert_same(read(SOURCE, written(tmp_path, RESAVED[form](TARGET)))[0], clean)


WRITERS = {
    "a.parquet": lambda f, path: f.set_index(f.index[::-1] * 2).to_parquet(path),
    "a.feather": lambda f, path: f.to_feather(path),
    "a.xlsx": lambda f, path: f.to_excel(path, index=False, startrow=2, startcol=1),
    "a.jsonl": lambda f, path: f.to_json(path, orient="records", lines=True, date_format="iso"),
    "a.json": lambda f, path: f.to_json(path, orient="records", date_format="iso", indent=1),
    "a.csv.gz": lambda f, path: f.to_csv(path, index=False),
    "a.tsv.xz": lambda f, path: f.to_csv(path, index=False, sep="\t"),
    "a.csv.zip": lambda f, path: f.to_csv(path, index=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_study(tmp_path, name):
    WRITERS[name](SOURCE, tmp_path / name)
    assert_same(read(tmp_path / name, TARGET)[0], read(SOURCE, TARGET)[0])


@pytest.mark.parametrize("convert", [pa.Table.from_pandas, pl.from_pandas, lambda f: pl.from_pandas(f).lazy()])
def test_frames_of_other_libraries(convert):
    assert_same(read(convert(SOURCE), convert(TARGET))[0], read(SOURCE, TARGET)[0])


@pytest.mark.parametrize("label", [6, -1, "6"])
def test_files_without_a_header_go_by_position(tmp_path, label):
    source = written(tmp_path, csv(SOURCE, header=False), "train.data")
    stray = "|1x3 Cross validator\n" + csv(TARGET, header=False).replace(",", ", ").replace("\n", ".\n")
    for text in (stray, csv(TARGET.drop(columns="y"), header=False), csv(TARGET)):
        assert_same(read(source, written(tmp_path, text), label=label)[0], read(SOURCE, TARGET)[0])


def test_a_header_of_numbers_is_found_in_a_target_without_labels(tmp_path):
    spectra = pd.DataFrame(np.random.default_rng(0).random((20, 3)), columns=["400", "402", "404"])
    source = written(tmp_path, csv(spectra.assign(y=[0, 1] * 10)), "source.csv")
    assert len(read(source, written(tmp_path, csv(spectra)))[0].target) == 20


def test_columns_lined_up_with_spaces(tmp_path):
    columns = ["age", "score", "y"]
    path = written(tmp_path, SOURCE[columns].to_string(index=False), "a.txt")
    assert_same(read(path, TARGET[columns])[0], read(SOURCE[columns], TARGET[columns])[0])


@pytest.mark.parametrize("labels", ["", "1", "y", "a;b;c|d", "1,5", "13/01/2020", "Total"])
@pytest.mark.parametrize("header", [True, False])
def test_a_target_files_labels_change_nothing(tmp_path, labels, header):
    source = written(tmp_path, csv(SOURCE, header=header), "source.csv")
    label = "y" if header else -1
    clean, said = read(source, written(tmp_path, csv(TARGET.drop(columns="y"), header=header)), label=label)
    study, log = read(source, written(tmp_path, csv(TARGET.assign(y=labels), header=header)), label=label)
    assert_same(study, clean)
    assert log == said


@pytest.mark.parametrize(
    ("cells", "message", "options", "value"),
    [
        (["1,250", "2,500"], "--decimal", {"decimal": ","}, 1.25),
        (["1,250", "2,500"], "--decimal", {"decimal": "."}, 1250),
        (["1.250", "2.500"], "--decimal", {"decimal": ","}, 1250),
    ],
)
def test_an_ambiguous_number_asks_for_the_decimal_mark(tmp_path, cells, message, options, value):
    source = pd.DataFrame({"x": [1200, 2600] * 10, "y": [0, 1] * 10})
    target = written(tmp_path, csv(pd.DataFrame({"x": cells * 10})))
    with pytest.raises(InputError, match=message):
        read(source, target)
    assert read(source, target, **options)[0].target.X[0, 0] == value


def test_an_ambiguous_date_asks_which_comes_first(tmp_path):
    target = TARGET.assign(joined=pd.Timestamp("2024-02-01"))
    path = written(tmp_path, csv(target, date_format="%d/%m/%Y"))
    with pytest.raises(InputError, match=r"'joined'.*01/02/2024.*--dayfirst or --monthfirst"):
        read(SOURCE, path)
    assert_same(read(SOURCE, path, dayfirst=True)[0], read(SOURCE, target)[0])


def test_another_encoding_is_asked_for_and_not_guessed(tmp_path):
    path = written(tmp_path, csv(TARGET), encoding="cp1252")
    with pytest.raises(InputError, match="--encoding"):
        read(SOURCE, path)
    assert_same(read(SOURCE, path, encoding="cp1252")[0], read(SOURCE, TARGET)[0])


def test_the_sheet_with_the_data_is_found_or_asked_for(tmp_path):
    path = tmp_path / "book.xlsx"
    for other in (pd.DataFrame({"notes": ["none"]}), TARGET):
        with pd.ExcelWriter(path) as book:
            other.to_excel(book, sheet_name="Other", index=False)
            SOURCE.to_excel(book, sheet_name="Data", index=False)
        if other is not TARGET:
            assert_same(read(path, TARGET)[0], read(SOURCE, TARGET)[0])
    with pytest.raises(InputError, match="'Other', 'Data'. Choose one with --sheet"):
        read(path, TARGET)
    assert_same(read(path, TARGET, sheet="data")[0], read(SOURCE, TARGET)[0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (csv(TARGET[:0]), "0 rows; the minimum is 10"),
        (csv(TARGET) + "Total,1,2,,,,\n", "line 42: this looks like a row of totals"),
        (csv(TARGET) + "1,2,3,4,5,6,7,8\n", "line 42: 8 cells where the table has 7"),
        (csv(TARGET) + '1,2,3,"Oslo\n', "line 42: a quote is not closed"),
        (csv(TARGET) * 2, "line 42: the header comes again"),
        (lines(TARGET, lambda rows: [rows[0], "years,EUR,,,,,", *rows[1:]]), "line 2: this looks like units"),
        (lines(TARGET, lambda rows: [rows[0], "years,EUR,1,,,,", *rows[1:]]), "line 2: this looks like units"),
        (csv(TARGET).replace("score", "age"), "more than one column named 'age'"),
        ("<reviews>\n<review>Fine</review>\n", "XML"),
    ],
    ids=range(10),
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(SOURCE, written(tmp_path, text))


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "npz", "npy", "mat", "csv.gz", "zip", "jsonl", "svmlight"])
@pytest.mark.parametrize("content", [b"", b"not that format", gzip.compress(b"a,b\n" * 99, mtime=0)[:-12]])
def test_a_damaged_file_is_named(tmp_path, suffix, content):
    (tmp_path / f"bad.{suffix}").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.{suffix}"):
        read(SOURCE, tmp_path / f"bad.{suffix}")


def test_a_wrong_path_gets_the_nearest_name(tmp_path):
    written(tmp_path, csv(TARGET), "target.csv")
    with pytest.raises(InputError, match="Did you mean 'target.csv'"):
        read(SOURCE, tmp_path / "traget.csv")


def test_pickles_are_refused(tmp_path):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps([1]))
    np.savez(tmp_path / "a.npz", X=np.array([{}] * 20), y=np.arange(20) % 2)
    for name in ("a.pkl", "a.npz"):
        with pytest.raises(InputError, match="never loaded"):
            read(tmp_path / name, TARGET)


def test_limits_are_refused_with_the_limit(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", csv(SOURCE))
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(InputError, match="once unpacked; the limit is 100"):
        read(tmp_path / "a.zip", TARGET)
    monkeypatch.setattr(limits, "MAX_ROWS", 30)
    with pytest.raises(InputError, match="40 rows; the limit is 30"):
        read(written(tmp_path, csv(SOURCE)), TARGET)


def test_sources_are_named_by_file(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
    paths = [written(tmp_path / folder, csv(SOURCE), "train.csv") for folder in "ab"]
    assert [source.name for source in read(paths, TARGET)[0].sources] == ["a/train", "b/train"]
    assert read(paths[0], TARGET)[0].sources[0].name == "train"


def test_arff(tmp_path):
    head = (
        "% People.\n" * 30
        + "@RELATION people\n\n"
        + "".join(f"@ATTRIBUTE '{name}' string\n" for name in SOURCE)
        + "@DATA\n"
    )
    body = csv(SOURCE, header=False, quotechar="'", quoting=2).replace(f"{SOURCE.age[0]},", "?, ", 1)
    path = written(tmp_path, head + body + "% The end.\n", "people.arff")
    assert_same(read(path, TARGET)[0], read(SOURCE.assign(age=SOURCE.age.mask(SOURCE.index == 0)), TARGET)[0])
    with pytest.raises(InputError, match="sparse ARFF"):
        read(written(tmp_path, head + "{0 1, 6 good}\n", "sparse.arff"), TARGET)


@pytest.mark.parametrize("options", [{"sep": "\t"}, {"sep": " ", "quoting": 2}, {"sep": ";", "decimal": ","}], ids=str)
def test_a_header_that_leaves_out_the_row_names(tmp_path, options):
    path = written(tmp_path, SOURCE.set_axis(SOURCE.index + 1).to_csv(index_label=False, **options), "r.txt")
    assert_same(read(path, TARGET)[0], read(SOURCE, TARGET)[0])


def test_a_cell_too_many_among_commas_may_be_a_decimal_comma(tmp_path):
    with pytest.raises(InputError, match="line 2: 8 cells .* row names"):
        read(written(tmp_path, SOURCE.to_csv(index_label=False)), TARGET)


def test_a_long_cell_is_read_and_the_csv_modules_limit_is_left(tmp_path):
    limit, source = field_size_limit(), SOURCE.assign(remark=["word, " * 40_000] + ["fine"] * 39)
    assert_same(read(written(tmp_path, csv(source)), TARGET, drop="remark")[0], read(SOURCE, TARGET)[0])
    assert field_size_limit() == limit


def test_padding_and_quotes_in_every_piece_of_a_long_file(tmp_path, monkeypatch):
    monkeypatch.setattr("shiftgauge.data.read.formats.grid._CELLS_AT_ONCE", 30)
    words = ["a"] * 25 + ["b ", " c", "d, e", "f\ng", "h, i"] * 3
    written = [*words[:25], *["b ", " c", '"d, e"', '"f\ng"', '  "h, i"'] * 3]
    (tmp_path / "a.csv").write_text("x,word,y\n" + "".join(f"{i / 7},{w},{i % 2}\n" for i, w in enumerate(written)))
    assert read(tmp_path / "a.csv", tmp_path / "a.csv")[0].target.raw["word"].tolist() == words


def test_the_empty_lines_of_a_lone_column_are_warned_of(tmp_path):
    pl.DataFrame({"age": [None if i == 3 else 20 + i * i for i in range(20)]}).write_csv(tmp_path / "a.csv")
    study, log = read(SOURCE[["age", "y"]], tmp_path / "a.csv")
    assert len(study.target) == 19 and "empty lines are skipped" in log.warnings[0]


def test_json_by_columns_is_refused_by_name(tmp_path):
    TARGET.to_json(tmp_path / "a.json", date_format="iso")
    with pytest.raises(InputError, match='orient="records"'):
        read(SOURCE, tmp_path / "a.json")


def test_long_identifiers_that_the_first_json_row_lacks_stay_whole(tmp_path):
    rows = [{"age": 20 + i % 7} | ({"key": 2**60 + i} if i else {}) for i in range(20)]
    (tmp_path / "a.json").write_text(json.dumps(rows))
    target = read(SOURCE[["age", "y"]].assign(key=range(40)), tmp_path / "a.json", id="key")[0].target
    assert target.raw["key"].tolist()[1:] == [row["key"] for row in rows[1:]]
