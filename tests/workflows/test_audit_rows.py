from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from shiftgauge.core.errors import InputError
from shiftgauge.workflows.audit import audit
from tests.workflows.hand_made import audited, rows_to_label, scored_rows, table


def test_shows_the_raw_rows_by_position_with_an_empty_label():
    target = table(300, 1).set_axis(np.arange(300)[::-1] * 7)
    rows = rows_to_label(audited(target=target)[0], 50)
    assert list(rows.columns) == [
        "true_label",
        *target.columns,
        "audit_marks",
        "audit_classes",
        "audit_plan",
        "audit_key",
    ]
    assert len(set(rows.index)) == 50
    assert rows["true_label"].isna().all()
    assert rows[target.columns].to_numpy().tolist() == target.iloc[rows.index].to_numpy().tolist()


def test_the_seed_fixes_the_rows_and_a_larger_budget_only_adds():
    evidence, _ = audited()
    rows = rows_to_label(evidence, 50)
    assert rows.equals(rows_to_label(evidence, 50))
    assert set(rows.index) < set(rows_to_label(evidence, 80).index)
    assert set(rows.index) != set(rows_to_label(replace(evidence, seed=1), 50).index)


@pytest.mark.parametrize("budget", [1, 0, -3, 2.5, "50", True])
def test_bad_budgets(budget):
    with pytest.raises(InputError, match="2 or more"):
        rows_to_label(audited()[0], budget)


def test_clashing_names_and_formulas_in_the_data(tmp_path):
    def odd(rows, seed):
        frame = table(rows, seed).set_axis(["True Label", "audit_key", "target_row", "=name"], axis=1)
        return frame.assign(text=np.resize(["=1+1", " @cmd", "-5", "+a\nb"], rows))

    evidence = scored_rows(odd(120, 0).assign(y=[0, 1] * 60), odd(40, 1), label="y")
    rows = rows_to_label(evidence, 40, tmp_path / "sheet.csv")
    saved = pd.read_csv(tmp_path / "sheet.csv", dtype=str).sort_values("target_row", key=lambda rows: rows.astype(int))
    assert list(saved.columns[2:6]) == [
        "True Label (data)",
        "audit_key (data)",
        "target_row (data)",
        "'=name",
    ]
    assert list(saved["text"][:4]) == ["'=1+1", "'@cmd", "-5", "'+a b"]
    assert audit(rows.assign(true_label=evidence.predicted[rows.index])).accuracy.value == 1


@pytest.mark.parametrize(
    ("make", "columns"),
    [
        (lambda rng: rng.random((60, 3)), ["0", "1", "2"]),
        (lambda rng: rng.random((60, 900)), ["largest features"]),
        (lambda rng: sparse.csr_matrix(rng.random((60, 20_000)) > 0.999, dtype=float), ["largest features"]),
        (lambda rng: rng.integers(255, size=(60, 8, 8)), []),
    ],
)
def test_arrays_give_a_narrow_sheet(make, columns):
    rng = np.random.default_rng(0)
    rows = rows_to_label(scored_rows((make(rng), np.arange(60) % 2), make(rng)), 10)
    assert [name for name in rows.columns[1:] if not name.startswith("audit_")] == columns
    assert len(rows.to_csv()) < 6000
