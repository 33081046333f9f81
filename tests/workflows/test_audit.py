import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import shiftgauge as sg
from shiftgauge.core.errors import InputError
from shiftgauge.workflows.audit import audit
from tests.tables import FAST, with_site
from tests.workflows.hand_made import audited, rows_to_label


def filled(budget=50, **options):
    evidence, truth = audited(**options)
    rows = rows_to_label(evidence, budget)
    rows["true_label"] = truth[rows.index].astype(object)
    return rows


@pytest.fixture(scope="module")
def sheet():
    return filled()


def relabelled(sheet, *labels):
    return sheet.assign(true_label=[*labels, *sheet["true_label"][len(labels) :]])


def test_estimates_the_accuracy(sheet):
    result = audit(sheet)
    once = audit(sheet, one_look=True).accuracy
    assert once.low < 0.75 < once.high < once.low + 0.3
    assert result.accuracy.low < 0.75 < result.accuracy.high < result.accuracy.low + 1.5 * (once.high - once.low)
    assert (result.accuracy.kind, result.accuracy.level) == ("exact", 0.95)
    assert (result.target_rows, result.drawn_rows, result.labelled_rows) == (300, 50, 50)
    assert not result.warnings


def test_unbiased_and_covering_when_the_beliefs_are_backwards():
    evidence, truth = audited(("a", "b"), rows=60)
    truth = evidence.schema.classes[evidence.belief.argmin(axis=1)]
    accuracy = np.mean(evidence.schema.classes[evidence.predicted] == truth)
    sheets = (rows_to_label(replace(evidence, seed=seed), 15) for seed in range(60))
    found = [audit(rows.assign(true_label=truth[rows.index])).accuracy for rows in sheets]
    assert np.mean([e.low <= accuracy <= e.high for e in found]) >= 0.9
    assert np.mean([e.value for e in found]) == pytest.approx(accuracy, abs=0.025)


def test_a_budget_beyond_the_target_is_a_census():
    result = audit(filled(1000, rows=40))
    assert (result.accuracy.low, result.accuracy.value, result.accuracy.high) == (0.75, 0.75, 0.75)
    assert "accuracy itself" in str(result)


@pytest.mark.parametrize("index", [True, False])
def test_survives_shuffling_and_pandas(sheet, index):
    text = sheet.sample(frac=1, random_state=0).iloc[:, ::-1].to_csv(index=index)
    assert audit(pd.read_csv(io.StringIO(text))).accuracy == audit(sheet).accuracy


@pytest.mark.parametrize(
    ("name", "save", "options"),
    [
        ("a.csv", lambda s, p: s.to_csv(p, sep=";", decimal=",", lineterminator="\r\n"), {}),
        ("a.txt", lambda s, p: s.to_csv(p, sep="\t", encoding="utf-16"), {"encoding": "utf-16"}),
        ("a.csv", lambda s, p: s.to_csv(p, encoding="cp1252"), {"encoding": "cp1252"}),
        ("a.csv", lambda s, p: s.to_csv(p, sep="^"), {"separator": "^"}),
        ("a.xlsx", lambda s, p: s.to_excel(p, startrow=2), {}),
    ],
)
def test_survives_a_spreadsheet(name, save, options, tmp_path):
    sheet = filled(classes=("café", 'a;b,"c"', "z"))
    save(sheet, tmp_path / name)
    assert audit(tmp_path / name, **options).accuracy == audit(sheet).accuracy


@pytest.mark.parametrize(
    ("classes", "typed"),
    [
        ((False, True), ("FALSE", "true")),
        ((-1, 1), ("-1.0", "1,0")),
        (("007", "010"), (7, 10.0)),
        (("Cat", "Dog"), (" cat ", "DOG.")),
        (("+", "=x"), ("'+", "'=x")),
        (("1-2", "10-19", "3-9"), ("02-Jan", "Oct-19", pd.Timestamp("2026-03-09"))),
        (("2024-01-15", "2024-02-15"), ("1/15/2024", "15.02.24")),
    ],
)
def test_labels_as_spreadsheets_rewrite_them(classes, typed):
    sheet = filled(20, classes=classes)
    rewritten = sheet.assign(true_label=sheet["true_label"].map(dict(zip(classes, typed, strict=True))))
    assert audit(rewritten).accuracy == audit(sheet).accuracy


def test_blank_and_deleted_rows_widen_alike(sheet):
    whole = audit(sheet).accuracy
    blank, deleted = audit(relabelled(sheet, None, "", " ", np.nan, "?")), audit(sheet[5:])
    assert blank.accuracy == deleted.accuracy
    assert blank.accuracy.low <= whole.low
    assert blank.accuracy.high >= whole.high
    assert blank.accuracy.high - blank.accuracy.low > whole.high - whole.low + 0.05
    assert (blank.blank_rows, deleted.missing_rows, deleted.labelled_rows) == (5, 5, 45)
    assert "5 of the 50" in deleted.warnings[0]


def test_deleting_the_mistakes_or_a_stratum_hides_nothing(sheet):
    assert audit(sheet[sheet.index % 4 > 0]).accuracy.low <= audit(sheet).accuracy.low
    half = audit(sheet[audited()[0].predicted[sheet.index] == 1]).accuracy
    assert half.low < 0.75 < half.high
    assert half.high - half.low > 0.4


def test_misspelt_labels_are_named(sheet):
    with pytest.raises(InputError, match=r"'hrose' \(row 1\), 'dgo' \(row 2\)\. Did you mean 'horse'"):
        audit(relabelled(sheet, "hrose", "dgo"))
    with pytest.raises(InputError, match=r"'l' \(row 1\)"):
        audit(relabelled(filled(classes=(0, 1)), "l"))
    with pytest.raises(InputError, match="The classes are 'cat', 'dog', 'horse'"):
        audit(sheet.assign(true_label=1))


def test_a_class_that_the_source_never_had():
    sheet = filled(40, rows=40)[::-1]  # Its first row is one that the model gets right.
    declared, undeclared = audit(relabelled(sheet, "New: fish")), audit(relabelled(sheet, "fish"))
    assert (declared.accuracy.low, declared.accuracy.high, declared.warnings) == (0.725, 0.725, ())
    assert (undeclared.accuracy.low, undeclared.accuracy.value, undeclared.accuracy.high) == (
        0.725,
        0.725,
        0.75,
    )
    assert "'new:fish'" in undeclared.warnings[0]


def test_repeated_rows_count_once_and_must_agree(sheet):
    result = audit(pd.concat([sheet[:2].assign(true_label=None), sheet, sheet[:3]]))
    assert result.accuracy == audit(sheet).accuracy
    assert "repeats 5 rows" in result.warnings[0]
    with pytest.raises(InputError, match="different labels"):
        audit(pd.concat([sheet, sheet[:1].assign(true_label="new:fox")]))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda s: s.assign(true_label=None), "no labels yet"),
        (lambda s: s[:0], "no labels yet|no rows"),
        (lambda s: s.assign(true_label="?"), "has only '\\?'"),
        (lambda s: s.drop(columns="audit_key"), "no column 'audit_key'"),
        (lambda s: s.assign(audit_key=s["audit_key"].str.replace(":50:", ":49:")), "has been edited"),
        (lambda s: s.assign(audit_classes=s["audit_classes"].str.replace("cat", "cow")), "has been edited"),
        (lambda s: s.assign(audit_classes=None), "has been edited"),
        (lambda s: s.assign(audit_key=s["audit_key"].str.replace("v2:", "v4:")), "newer shiftgauge"),
        (lambda s: s.assign(audit_plan=s["audit_plan"].str.upper()), "has been edited"),
        (lambda s: s.drop(columns="audit_plan"), "no column 'audit_plan'"),
        (lambda s: s.assign(true_label=np.sort(s["true_label"])), "'true_label' was sorted without the others"),
        (lambda s: s.assign(true_label=[*np.sort(s["true_label"][:30])[::-1], *[None] * 20]), "was sorted without"),
        (lambda s: s.assign(audit_key=[None, *s["audit_key"][1:]]), "row 1 has a label and no audit_key"),
        (lambda s: s.assign(audit_key=s["audit_key"].to_numpy()[::-1]).reset_index(), "sort whole rows"),
        (lambda s: pd.concat([s, filled(seed=1)]), "row 51 is from another sheet"),
    ],
)
def test_refusals(sheet, spoil, message):
    with pytest.raises(InputError, match=message):
        audit(spoil(sheet))


@pytest.mark.parametrize("column", ["x0", "site"])
@pytest.mark.parametrize("deleted", [0, 10])
def test_a_data_column_that_was_sorted_alone_is_noticed_and_one_that_was_rounded_is_not(column, deleted, tmp_path):
    sg.assess(with_site(0), with_site(1), label="y", to_label=tmp_path / "sheet.csv", **FAST)
    sheet = pd.read_csv(tmp_path / "sheet.csv").assign(true_label=1)
    harmless = sheet.assign(x0=sheet.x0.round(1), x1=sheet.x1.round(6), site=sheet.site.str[0]).sort_values(column)
    assert sg.audit(harmless[deleted:]).accuracy == sg.audit(sheet.loc[harmless.index[deleted:]]).accuracy
    with pytest.raises(sg.InputError, match=f"'{column}' holds another row's value"):
        sg.audit(sheet.assign(**{column: np.sort(sheet[column])})[deleted:])
