from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from shiftgauge.core.errors import InputError, ShiftgaugeWarning
from shiftgauge.data.parse.labels.classes import class_codes
from shiftgauge.storage.sheet.sheet import check_sheet_path, is_sheet, read_sheet
from shiftgauge.workflows.adaptation import labelling
from tests.workflows.hand_made import audited, rows_to_label, scored_rows, table

VERSION_1 = Path(__file__).parent / "sheet_v1.csv"


def filled_rows(given, target, schema):
    sheet = read_sheet(given)
    sheet.check_target(target, schema)
    positions, names = sheet.filled()
    return positions, schema.classes[class_codes(schema.classes, names)]


def test_a_version_1_sheet_still_opens():
    sheet = read_sheet(VERSION_1)
    assert (sheet.design.classes, sum(sheet.design.sizes)) == (("cat", "dog", "horse"), 300)
    assert [key.row for key in sheet.keys] == pd.read_csv(VERSION_1)["target_row"].tolist()
    assert [key.predicted == label for key, label in zip(sheet.keys, sheet.labels, strict=True)] == [
        key.row % 4 > 0 for key in sheet.keys
    ]
    evidence, truth = audited()
    positions, labels = filled_rows(VERSION_1, evidence.target, evidence.schema)
    assert labels.tolist() == truth[positions].tolist()


def test_only_a_blank_sheet_is_overwritten(tmp_path):
    evidence, path = audited()[0], tmp_path / "sheet.csv"
    rows_to_label(evidence, 10, path)
    rows = rows_to_label(evidence, 12, path)
    assert len(pd.read_csv(path)) == 12
    rows.loc[rows.index[-1], "true_label"] = "?"
    for frame, message in [(rows, "filled in"), (table(5, 0), "not a blank audit sheet")]:
        frame.to_csv(path)
        before = path.read_bytes()
        with pytest.raises(InputError, match=message):
            rows_to_label(evidence, 10, path)
        assert path.read_bytes() == before
    with pytest.raises(InputError, match=r"end in \.csv"):
        check_sheet_path(tmp_path / "sheet.xlsx")


def test_is_sheet(tmp_path):
    table(5, 0).to_csv(tmp_path / "data.csv")
    assert is_sheet(VERSION_1)
    assert is_sheet(pd.read_csv(VERSION_1))
    others = [
        tmp_path / "data.csv",
        tmp_path / "absent.csv",
        tmp_path,
        table(5, 0),
        (np.eye(2), [0, 1]),
        None,
    ]
    assert not any(map(is_sheet, others))


def test_filled_rows_are_matched_to_the_same_target_in_another_format(tmp_path):
    evidence, _ = audited((1, 2))
    rows = rows_to_label(evidence, 5).assign(true_label=["1.0", None, 2, "new:3", "new:4"])
    table(300, 1).iloc[:, ::-1].to_csv(tmp_path / "target.csv", index=False, sep=";")
    source = table(90, 0).drop(columns="age").assign(y=[3, 2, 1] * 30)
    with pytest.warns(ShiftgaugeWarning, match="skips 1 row"):
        study, *_ = labelling.read(source, tmp_path / "target.csv", rows, None, {"label": "y"}, {})
    positions, labels = study.labelled_target.raw.index, study.schema.classes[study.labelled_target.y]
    assert (positions.tolist(), labels.tolist()) == (rows.index[[0, 2, 3, 4]].tolist(), [1, 2, 3, 4])


@pytest.mark.parametrize("other", [table(300, 2), table(300, 1)[::-1], table(300, 1)[:299]])
def test_filled_rows_refuses_another_target(other):
    evidence, _ = audited(target=other)
    with pytest.raises(InputError, match="another target"):
        filled_rows(VERSION_1, evidence.target, evidence.schema)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, lambda X: X.reshape(-1, 4, 4)])
def test_arrays_are_recognised_too(form):
    X = np.random.default_rng(0).poisson(0.5, (120, 16)).astype(float)
    evidence = scored_rows((form(X[:60]), np.arange(60) % 2), form(X[60:]))
    rows = rows_to_label(evidence, 8).assign(true_label=1)
    assert filled_rows(rows, evidence.target, evidence.schema)[0].tolist() == rows.index.tolist()
    with pytest.raises(InputError, match="another target"):
        filled_rows(rows, evidence.source, evidence.schema)


def test_many_long_classes_fit_in_spreadsheet_cells():
    evidence, _ = audited()
    classes = np.array([f"{'class ' * 10}{i}" for i in range(1500)])
    rows = rows_to_label(replace(evidence, schema=replace(evidence.schema, classes=classes)), 4)
    assert max(len(str(cell)) for cell in rows.iloc[0]) < 32_767
    assert read_sheet(rows.assign(true_label=classes[-1])).labels.tolist() == [1499] * 4
