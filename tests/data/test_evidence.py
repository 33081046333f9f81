import numpy as np
import pandas as pd
import pytest

from shiftgauge.core.errors import InputError
from shiftgauge.core.notes import collect
from shiftgauge.data.intake import read_study
from shiftgauge.data.parse.labels.shares import asked_shares, share_bounds
from shiftgauge.workflows.assessment.given_evidence import read_evidence
from tests.tables import three_classes

NAMES = ("cat", "dog", "horse")
SOURCE = three_classes(0, NAMES)
FULL = three_classes(1, NAMES).assign(key=np.arange(200) * 3 + 7).set_axis([f"r{i}" for i in range(200)])
TARGET, ROWS = FULL.drop(columns="y"), [3, 8, 20, 150]
FEW = FULL.iloc[ROWS[::-1]][["key", "y"]]


def read(labels, target=TARGET, shares=None, **options):
    """The labels by position, and all that was said."""
    with collect() as log:
        study = read_study(SOURCE, target, label="y", **options)
        _, known = read_evidence(labels, asked_shares(shares), study, target, {})
    return known, " ".join(log.notes + log.warnings)


@pytest.mark.parametrize(
    "labels",
    [
        FEW.y,
        FEW.y.to_dict(),
        FEW.y.str.upper().astype("category"),
        FEW.y.reindex(FULL.index),
        FEW.y.reindex(FULL.index).tolist(),
        FEW.set_index("key").y,
        FEW,
        dict(zip(FEW.key, FEW.y, strict=True)),
        TARGET.assign(y=FEW.y),
        FEW.set_axis(["KEY ", "outcome"], axis=1),
        FEW.assign(key=FEW.key.astype(float), note="seen"),
        pd.concat([FEW, FEW[:1]]),
        [FEW[:3], FEW.y[1:]],
    ],
)
def test_every_form_of_labels_finds_the_same_rows(labels):
    assert read(labels, id="key")[0] == {row: FULL.y.iloc[row] for row in ROWS}


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.csv", lambda path: FEW.to_csv(path, index=False, sep=";", encoding="utf-8-sig")),
        ("a.csv", lambda path: FEW.assign(key=FEW.key.map("{:05}".format)).to_csv(path)),
        ("a.xlsx", lambda path: FEW.to_excel(path, index=False, startrow=2)),
        ("a.parquet", FEW.to_parquet),
        ("a.jsonl", lambda path: FEW.to_json(path, orient="records", lines=True)),
    ],
)
def test_files_of_labels(name, save, tmp_path):
    save(tmp_path / name)
    TARGET.to_csv(tmp_path / "target.csv", index=False)
    assert read(tmp_path / name, tmp_path / "target.csv", id="key")[0] == read(FEW.y)[0]


def test_a_label_column_in_the_target_is_read_only_when_passed(tmp_path):
    TARGET.assign(y=FEW.y).to_csv(path := tmp_path / "target.csv", index=False)
    known, said = read(None, path)
    assert (known, "pass the target again as --labels" in said) == ({}, True)
    known, said = read(str(path), path)
    assert known == read(FEW.y)[0]
    assert "196 blank labels" in said and "was not read" not in said


def test_identifiers_that_differ_only_in_case_stay_apart():
    target = TARGET.assign(key=["aB", "Ab", *map(str, range(198))])
    assert read(pd.DataFrame({"key": ["Ab"], "y": ["cat"]}), target, id="key")[0] == {1: "cat"}


def test_unknown_rows_and_classes_are_named():
    more = pd.DataFrame({"key": [8, 7], "y": ["cat", "new:fox"]})
    known, said = read(pd.concat([FEW, more]), id="key")
    assert (len(known), known[0]) == (5, "new:fox")
    assert "Left out 1 label for rows that the target does not have, such as '8'" in said
    assert "no class 'fox'" in said


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (FEW, {}, "Name a column of both with --id"),
        (FEW.drop(columns="key"), {"id": "key"}, "no column 'key' for --id"),
        (FEW.rename(columns={"y": "a"}).assign(b=1), {"id": "key"}, "no column 'y'"),
        (FEW.assign(key=FEW.key + 1), {"id": "key"}, "names no row of the target"),
        (FEW.y.reset_index(drop=True), {}, "names no row of the target"),
        (FEW.assign(y=["cat", "dog", "hrose", "cat"]), {"id": "key"}, r"'hrose' \(row 3\)\. Did you mean 'horse'"),
        (FEW.assign(y=1), {"id": "key"}, "The classes are 'cat', 'dog', 'horse'"),
        (FEW.assign(y=None), {"id": "key"}, "no label that is not blank"),
        (pd.DataFrame({"key": [7, 7], "y": ["cat", "dog"]}), {"id": "key"}, r"'cat' \(row 1\) and 'dog' \(row 2\)"),
        ([FEW.y, FEW.y.map({"cat": "dog", "dog": "horse", "horse": "cat"})], {}, "disagree on target row 3"),
        (FEW, {"id": "key", "target": TARGET.assign(key=16)}, "more than one row with key '16'"),
        (FEW.y, {"target": pd.concat([TARGET, TARGET])}, "index repeats"),
        ({3: "cat"}, {"id": "key", "target": TARGET.reset_index(drop=True).assign(key=range(199, -1, -1))}, "fit both"),
        (np.array(["cat"] * 50), {}, "50 rows, and the target 200"),
        (FULL.y, {"shares": {"cat": 0.9}}, "which --target-share rules out"),
    ],
)
def test_bad_labels(labels, options, message):
    with pytest.raises(InputError, match=message):
        read(labels, **options)


@pytest.mark.parametrize(
    ("shares", "low", "high"),
    [
        ({"Cat ": 0.2}, [0.2, 0, 0], [0.2, 1, 1]),
        ({"cat": 0.2, "dog": (0.1, 0.3)}, [0.2, 0.1, 0.5], [0.2, 0.3, 0.7]),
        (pd.Series(0.33, NAMES), [1 / 3] * 3, [1 / 3] * 3),
    ],
)
def test_shares_become_bounds(shares, low, high):
    assert share_bounds(asked_shares(shares), np.array(NAMES)) == pytest.approx(np.array([low, high]))


@pytest.mark.parametrize(
    ("shares", "message"),
    [
        (0.3, "maps classes to shares"),
        ({"cat": 30}, "from 0 to 1"),
        ({"cat": np.nan}, "from 0 to 1"),
        ({"cat": (0.4, 0.2)}, "lower end first"),
        ({"cat": 0.7, "dog": 0.5}, "at least 1.2"),
        (dict.fromkeys(NAMES, 0.2), "at most 0.6"),
        ({"hrose": 0.2}, "Did you mean 'horse'"),
        ({"cat": 0.2, "CAT": 0.2}, "one class twice"),
    ],
)
def test_bad_shares(shares, message):
    with pytest.raises(InputError, match=message):
        read(None, shares=shares)
