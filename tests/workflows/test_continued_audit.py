import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import shiftgauge as sg
from tests.command import run
from tests.workflows.test_evidence import assess, holds, loans, width

COST = {0: {0: 0, 1: 1}, 1: {0: 5, 1: 0}}
TARGET = loans(1, shift=5)


@pytest.fixture(scope="module")
def assessed():
    return assess(TARGET, metric="f1", cost=COST)


def filled(rows, count=None, target=TARGET):
    return rows.assign(true_label=target.y[rows.index[:count]])


def test_every_metric_has_a_range_and_says_whether_it_is_guaranteed(assessed):
    result, said = sg.audit(filled(assessed.rows_to_label(200))), TARGET.p > 0.5
    truths = {name: getattr(metrics, f"{name}_score")(TARGET.y, said) for name in ("precision", "recall", "f1")}
    truths |= {
        "cost": np.mean(5 * (TARGET.y & ~said) + (said & ~TARGET.y)),
        "roc_auc": metrics.roc_auc_score(TARGET.y, TARGET.p),
    }
    assert all(holds(result.metrics[name], value) for name, value in truths.items())
    approximate = {name for name, found in result.metrics.items() if found.kind == "approximate"}
    assert approximate == {"roc_auc", "average_precision", "log_loss", "brier"}
    audited = [
        name
        for name in assessed.metrics
        if name not in ("calibration_error", "observed_expected", "label_rate", "gini", "ks", "lift")
    ]
    assert (list(result.metrics), result.metric, result.positive) == (audited, "f1", "1")
    assert result.verdict == "harmful" and result.accuracy == result.metrics["accuracy"]


def test_the_sheet_shows_neither_score_nor_answer(assessed):
    rows = assessed.rows_to_label(100)
    assert "p" not in rows and rows["audit_plan"].nunique() == 1
    answers = assessed.predictions[rows.index]
    for digit in zip(*rows["audit_key"].str.split(":").str[5], strict=True):
        assert pd.crosstab(np.array(digit), answers).max(axis=1).sum() < 90
    assert rows["audit_key"].is_monotonic_increasing and np.count_nonzero(np.diff(answers)) > 10


def test_labelling_from_the_top_is_a_shorter_audit_and_whole_rows_may_be_sorted(assessed):
    long, short = filled(assessed.rows_to_label(200), 40), filled(assessed.rows_to_label(40))
    found = sg.audit(long.sort_values("true_label"))
    assert (found.metrics, found.warnings, found.blank_rows) == (sg.audit(short).metrics, (), 160)


def test_a_sheet_is_continued_with_its_labels_in_place(assessed):
    first = filled(assessed.rows_to_label(20))
    more = assess(TARGET, metric="f1", cost=COST, labels=first).rows_to_label(30)
    assert more.index[:20].equals(first.index)
    assert more["true_label"].tolist() == [*first["true_label"].astype(str), *[None] * 30]
    assert sg.audit(more).metrics == sg.audit(first).metrics
    assert width(sg.audit(filled(more)).metrics["f1"]) < width(sg.audit(first).metrics["f1"])


def test_weights_count_and_a_deleted_weight_ends_the_audit():
    source, target = (loans(seed, 300).assign(w=np.arange(300) % 3 * 0.7) for seed in (0, 1))
    rows = sg.assess(source, target, label="y", score="p", weight="w", effort="fast").rows_to_label(300)
    expected = metrics.accuracy_score(target.y, target.p > 0.5, sample_weight=target.w)
    found = sg.audit(rows := filled(rows, target=target)).accuracy
    assert (len(rows), found.low, found.high) == (200, pytest.approx(expected), pytest.approx(expected))
    cut = sg.audit(rows.drop(rows.index[30]))
    assert cut.accuracy == sg.audit(filled(rows, 30, target)).accuracy and "169 later labels" in cut.warnings[0]
    with pytest.raises(sg.InputError, match="drawn for accuracy, without weights"):
        sg.audit(rows, one_look=True)


def test_both_stored_formats_give_the_figures_that_they_gave():
    folder = Path(__file__).parent.parent / "storage"
    first = pd.read_csv(folder / "sheet_v1.csv")
    for sheet, expected in ((first, (0.75, 136 / 300, 277 / 300)), (first[2:], (0.7, 91 / 300, 277 / 300))):
        found = sg.audit(sheet)
        assert (found.accuracy.value, found.accuracy.low, found.accuracy.high) == pytest.approx(expected)
        assert (found.metrics, found.verdict) == ({"accuracy": found.accuracy}, None)
    second = sg.audit(folder / "sheet_v2.csv")
    assert (second.metric, second.verdict, second.labelled_rows, second.blank_rows) == ("f1", "unclear", 24, 6)
    stored = {
        "accuracy": (0.7176, 0.512, 0.9783),
        "f1": (0.7751, 0.554, 0.9782),
        "cost": (1.4118, 0.295, 2.465),
        "roc_auc": (0.9783,),
    }
    for name, expected in stored.items():
        found = second.metrics[name]
        assert (found.value, found.low, found.high)[: len(expected)] == pytest.approx(expected, abs=1e-4)


def typing(monkeypatch, *lines):
    monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))


def test_interactive_saves_each_answer_and_goes_on_until_the_verdict_is_settled(assessed, tmp_path, monkeypatch):
    rows = assessed.rows_to_label(300, path=(path := tmp_path / "sheet.csv"))
    answers, before = TARGET.y[rows.index].tolist(), pd.read_csv(path, dtype=str)
    typing(monkeypatch, answers[0], "7x", answers[1], "", answers[3])
    done = run("audit", path, "--interactive")
    assert (done.status, "That is no class" in done.err, "UNCLEAR" in done.out) == (0, True, True)
    assert pd.read_csv(path)["true_label"][:5].fillna(-1).tolist() == [*answers[:2], -1, answers[3], -1]

    typing(monkeypatch, answers[2], *answers[4:])
    done = run("audit", path, "--interactive")
    after = pd.read_csv(path, dtype=str)
    count = after["true_label"].count()
    assert "settled" in done.err and "HARMFUL" in done.out
    assert [sg.audit(filled(rows, n)).verdict for n in (count - 1, count)] == ["unclear", "harmful"]
    assert after.drop(columns="true_label").equals(before.drop(columns="true_label"))


def test_interactive_refuses_a_file_that_it_could_not_save_as_it_is(assessed, tmp_path, monkeypatch):
    rows = assessed.rows_to_label(10)
    rows.to_excel(tmp_path / "sheet.xlsx")
    rows.to_csv(tmp_path / "sheet.csv", sep=";")
    typing(monkeypatch, 1)
    assert ".csv or .tsv" in run("audit", tmp_path / "sheet.xlsx", "--interactive").err
    assert "needs its --separator" in run("audit", tmp_path / "sheet.csv", "--interactive").err
    assert run("audit", tmp_path / "sheet.csv", "--interactive", "--separator", ";").status == 0
    assert pd.read_csv(tmp_path / "sheet.csv", sep=";")["true_label"].count() == 1


def test_a_metric_that_the_labels_cannot_give_has_no_clear_verdict():
    assert sg.audit(filled(assess(TARGET, metric="roc_auc").rows_to_label(50), 1)).verdict == "unclear"
    none = loans(1, 100).assign(y=0)
    result = sg.audit(filled(assess(none, metric="recall").rows_to_label(100), target=none))
    assert (result.verdict, "mean nothing" in result.warnings[0]) == ("unclear", True)


def test_no_label_is_lost_in_silence(assessed, tmp_path):
    first = filled(assessed.rows_to_label(20))
    with pytest.warns(sg.ShiftgaugeWarning, match="starts another audit"):
        assess(TARGET, metric="f1", labels=first, seed=3).rows_to_label(20)
    assert "skips 1 row" in assess(TARGET, labels=first[1:]).warnings[0]
    assessed.rows_to_label(20).assign(mine=1).to_csv(tmp_path / "sheet.csv")
    with pytest.raises(sg.InputError, match="has added 'mine'"):
        assessed.rows_to_label(20, path=tmp_path / "sheet.csv")
