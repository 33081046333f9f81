import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shiftgauge as sg
from tests.command import result, run
from tests.quantities import COLUMN, blind, holds, readings, truth

SOURCE, TARGET = readings(0, 400), readings(1, 300, offset=2).round({"y": 2})
FIXTURES = Path(__file__).parents[2] / "storage"


@pytest.fixture(scope="module")
def assessed():
    return sg.assess(SOURCE, blind(TARGET), **COLUMN)


def filled(assessed, budget=80):
    return assessed.rows_to_label(budget).assign(true_label=TARGET.y)


def test_ranges_are_approximate_unless_the_errors_are_bounded(assessed):
    rough, sure = (sg.audit(filled(assessed), max_error=bound) for bound in (None, 12))
    assert [each.kind for each in rough.metrics.values()] == ["approximate"] * 4 and rough.accuracy is None
    assert [each.kind for each in sure.metrics.values()] == ["exact", "exact", "approximate", "exact"]
    assert all(holds(each.metrics[name], value) for each in (rough, sure) for name, value in truth(TARGET).items())
    assert rough.verdict == sure.verdict == "harmful" and "--max-error" in str(rough)
    with pytest.raises(sg.InputError, match="--max-error 1 rules out"):
        sg.audit(filled(assessed), max_error=1)


def test_every_label_gives_the_metrics_themselves_and_one_gives_no_verdict(assessed):
    found = sg.audit(filled(assessed, 300)).metrics
    assert {name: each.low for name, each in found.items()} == pytest.approx(truth(TARGET))
    one = sg.audit(assessed.rows_to_label(20).assign(true_label=[1.0] + [None] * 19))
    assert one.verdict == "unclear" and one.to_dict()["metrics"]["mae"]["high"] is None and str(one)


def test_a_sheet_with_decimal_commas_in_any_order_reads_the_same(assessed, here):
    filled(assessed).sample(frac=1, random_state=0).to_csv("sheet.csv", sep=";", decimal=",")
    assert result("audit", "sheet.csv") == sg.audit(filled(assessed)).to_dict()


def test_a_comma_that_could_be_either_asks_for_the_mark(assessed):
    sheet = assessed.rows_to_label(5).drop(columns=["x", "z", "w"]).assign(true_label="1,250")
    with pytest.raises(sg.InputError, match="--decimal"):
        sg.audit(sheet)
    assert sg.audit(sheet, decimal=",").metrics["mae"].value < 10


def test_words_and_a_column_sorted_alone_are_refused(assessed):
    sheet = filled(assessed, 20)
    with pytest.raises(sg.InputError, match="'about 3' is not a number"):
        sg.audit(sheet.assign(true_label="about 3"))
    with pytest.raises(sg.InputError, match="sorted without the others"):
        sg.audit(sheet.assign(true_label=np.sort(sheet.true_label)))


def test_a_sheet_is_evidence_and_the_next_one_continues_it(assessed, here):
    first = filled(assessed, 30)
    again = sg.assess(SOURCE, blind(TARGET), labels=first, to_label="next.csv", budget=10, **COLUMN)
    following = pd.read_csv("next.csv", index_col=0)
    assert again.labelled_rows == 30 and following.true_label[:30].tolist() == first.true_label.tolist()
    assert sg.audit(following.assign(true_label=TARGET.y)).metrics == sg.audit(filled(assessed, 40)).metrics


def test_numbers_can_be_typed_at_the_terminal(assessed, here, monkeypatch):
    assessed.rows_to_label(4, path="sheet.csv")
    monkeypatch.setattr("sys.stdin", io.StringIO("-1,5\nmany\n2\n"))
    assert "no number" in run("audit", "sheet.csv", "--interactive").err
    assert pd.read_csv("sheet.csv").true_label[:2].tolist() == [-1.5, 2]


def test_a_stored_sheet_of_numbers_gives_what_it_gave():
    """The fixture is never regenerated. Its 40 labels are of the target above."""
    found, rows = sg.audit(FIXTURES / "sheet_v2_numbers.csv"), pd.read_csv(FIXTURES / "sheet_v2_numbers.csv")
    assert (found.labelled_rows, found.target_rows, found.verdict) == (40, 300, "harmful")
    assert found.metrics["bias"].value == pytest.approx((3 * rows.x + rows.z - rows.true_label).mean(), abs=0.1)


def test_a_skipped_row_forbids_harmless():
    good = readings(1, 300, noise=0.1)
    sheet = sg.assess(SOURCE, blind(good), **COLUMN).rows_to_label(60).assign(true_label=good.y)
    assert sg.audit(sheet).verdict == "harmless" and sg.audit(sheet.drop(sheet.index[3])).verdict == "unclear"
