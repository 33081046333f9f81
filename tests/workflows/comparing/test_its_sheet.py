from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shiftgauge as sg
from tests.contests import FAST, accuracy_gain, compare, filled, rows

TARGET = rows(1)
FORMAT_3 = Path(__file__).parents[2] / "storage"


@pytest.fixture(scope="module")
def before():
    return compare(TARGET)


@pytest.fixture(scope="module")
def sheet(before):
    return filled(before.rows_to_label(80), TARGET.y)


def test_it_has_only_disputed_rows_and_hides_the_models(before, sheet):
    assert ((TARGET.p_old > 0.5) != (TARGET.p_new > 0.5))[sheet.index].all() and sheet.index.is_unique
    assert [name for name in sheet if not name.startswith("audit_")] == ["true_label", "a", "b", "c", "id"]
    assert before.rows_to_label(10).index.tolist() == sheet.index[:10].tolist()


def test_its_labels_give_a_guarantee_from_a_frame_or_a_shuffled_file(before, sheet, tmp_path):
    after = compare(TARGET, labels=sheet)
    sure = after.guaranteed["new"]
    assert (after.verdict, after.settled, after.drawn_rows, sure.kind) == ("better", True, 80, "exact")
    assert 0 < sure.low <= after.gains["new"].low < accuracy_gain(TARGET) < after.gains["new"].high <= sure.high
    sheet.sample(frac=1, random_state=0).to_csv(tmp_path / "sheet.csv", sep=";")
    assert compare(TARGET, labels=tmp_path / "sheet.csv").guaranteed == after.guaranteed


def test_the_guarantee_rests_on_the_draw_and_not_on_the_belief(before, sheet):
    sure = before._with_labels(sheet).guaranteed["new"]
    assert compare(TARGET, rows(5, 300), labels=sheet, seed=3).guaranteed["new"] == sure
    turned = compare(TARGET, labels=sheet, baseline="new").guaranteed["old"]
    assert (turned.low, turned.high) == pytest.approx((-sure.high, -sure.low))


def test_a_later_sheet_goes_on_with_the_same_draw_until_the_gain_is_exact(before, sheet):
    first = before._with_labels(sheet[:20])
    more = first.rows_to_label(60)
    assert more.index.tolist() == sheet.index.tolist() and more.true_label.notna().sum() == 20
    both = compare(TARGET, labels=[sheet[:20], filled(more, TARGET.y)])
    assert both.guaranteed == before._with_labels(sheet).guaranteed
    whole = before._with_labels(filled(both.rows_to_label(5000), TARGET.y))
    assert whole.labelled_rows == round(before.phd["new"] * len(TARGET))
    for found in (whole.gains["new"], whole.guaranteed["new"]):
        assert (found.low, found.high, found.kind) == (pytest.approx(accuracy_gain(TARGET)),) * 2 + ("exact",)


def test_blank_rows_at_the_end_cost_nothing_and_a_deleted_row_ends_the_guarantee(before, sheet):
    short = before._with_labels(filled(before.rows_to_label(30), TARGET.y)).guaranteed
    assert before._with_labels(sheet.assign(true_label=sheet.true_label[:30])).guaranteed == short
    with pytest.warns(sg.ShiftgaugeWarning) as warned:
        cut = before._with_labels(sheet.drop(index=sheet.index[30]))
    assert cut.guaranteed == short and (cut.drawn_rows, cut.labelled_rows) == (30, 79)
    assert any("Draw 31 was deleted" in str(each.message) for each in warned)


def test_a_sheet_that_lost_its_own_columns_is_named(sheet):
    with pytest.raises(sg.InputError, match="without its audit_ columns"):
        compare(TARGET, id=None, labels=sheet[["true_label"]].reset_index())


def test_other_labels_or_other_outputs_give_no_guarantee(before, sheet):
    assert before._with_labels(TARGET.y[sheet.index]).guaranteed["new"] is None
    refitted = TARGET.assign(p_new=TARGET.p_new.mask(TARGET.index.isin(sheet.index), 1.0 * (TARGET.y == "yes")))
    with pytest.warns(sg.ShiftgaugeWarning, match="give no guarantee"):
        found = compare(refitted, labels=sheet)
    assert (found.guaranteed["new"], found.labelled_rows) == (None, 80)
    with pytest.raises(sg.InputError, match="another target"):
        compare(rows(2), labels=sheet)


def test_no_command_takes_it_for_a_sample_of_the_target(sheet):
    options = {"label": "y", "id": "id", "score": "p_old", "labels": sheet, **FAST}
    for command in (sg.assess, sg.adapt):
        with pytest.raises(sg.InputError, match="drawn by compare"):
            command(rows(0), TARGET.drop(columns="y"), **options)
    with pytest.raises(sg.InputError, match="drawn by compare"):
        sg.audit(sheet)


def test_a_sheet_of_format_3_opens_and_goes_on():
    """The fixtures are never regenerated. The first 30 of the sheet's 40 rows are labelled."""
    target, stored = pd.read_csv(FORMAT_3 / "sheet_v3_target.csv"), pd.read_csv(FORMAT_3 / "sheet_v3.csv")
    found = sg.compare(None, target, label="y", predictions=["a", "b", "c"], labels=FORMAT_3 / "sheet_v3.csv", **FAST)
    assert (found.labelled_rows, found.drawn_rows) == (30, 30)
    for name in "bc":
        truth = np.mean(target[name] == target.y) - np.mean(target.a == target.y)
        assert found.bounds[name][0] <= found.guaranteed[name].low < truth < found.guaranteed[name].high
    assert found.rows_to_label(10).index.tolist() == stored.target_row.tolist()
