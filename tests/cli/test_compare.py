import io

import pandas as pd
import pytest

from tests.command import result, run
from tests.contests import accuracy_gain, rows, votes

TARGET = rows(1)
BASE = "compare", "source.csv", "--target", "target.csv", "--label", "y", "--id", "id", "--effort", "fast"
PAIR = "--score", "old=p_old", "--score", "new=p_new"


@pytest.fixture(autouse=True)
def files(here):
    rows(0).to_csv("source.csv", index=False)
    TARGET.drop(columns="y").to_csv("target.csv", index=False)


def test_the_gate_passes_only_a_better_model():
    assert run(*BASE, *PAIR, "--fail-unless-better").status == 0
    done = run(*BASE, *PAIR[2:], *PAIR[:2], "--fail-unless-better")
    assert done.status == 1 and done.out.startswith("WORSE: 'old' probably loses to 'new'")
    assert run(*BASE, *PAIR[2:], *PAIR[:2]).status == 0


def test_the_first_model_is_the_first_typed_whatever_its_form():
    for name in ("source.csv", "target.csv"):
        pd.read_csv(name).assign(rule=lambda own: (own.b > 0).map({True: "yes", False: "no"})).to_csv(name, index=False)
    found = result(*BASE, "--prediction=rule", *PAIR, "--threshold", "old=0.4")
    assert (found["baseline"], found["best"]) == ("rule", "new")
    assert found["phd"]["old"] == pytest.approx(((TARGET.p_old > 0.4) != (TARGET.b > 0)).mean())


class Labeller(io.StringIO):
    """Answers for the sheet's first row without a label, so many times."""

    def __init__(self, count):
        self.left = count

    def readline(self):
        sheet, self.left = pd.read_csv("sheet.csv"), self.left - 1
        return "" if self.left < 0 else TARGET.y[sheet.target_row[sheet.true_label.isna()].iloc[0]] + "\n"


def test_interactive_labelling_can_be_resumed_and_stops_once_it_is_settled(monkeypatch):
    command = *BASE, *PAIR, "--interactive", "--to-label", "sheet.csv", "--report", "report.html"
    for count, labelled in ((0, 0), (3, 3)):
        monkeypatch.setattr("sys.stdin", Labeller(count))
        early = result(*command)
        assert (early["drawn_rows"], early["settled"]) == (labelled, False)
    monkeypatch.setattr("sys.stdin", Labeller(500))
    found = result(*command)
    assert found["settled"] and 3 < found["drawn_rows"] == pd.read_csv("sheet.csv").true_label.count() < 80
    assert 0 < found["guaranteed"]["new"]["low"] < accuracy_gain(TARGET) < found["guaranteed"]["new"]["high"]
    assert result(*BASE, *PAIR, "--labels", "sheet.csv")["guaranteed"] == found["guaranteed"]
    other = run(*BASE, "--score", "old=p_old", "--score", "third=p_new", "--interactive", "--to-label", "sheet.csv")
    assert other.status == 2 and "other models" in other.err
    assert "someone has filled in" in run(*BASE, *PAIR, "--to-label", "sheet.csv").err


def test_both_commands_run_without_a_source():
    table, y = votes({"a": 0.6, "b": 0.9})
    table.assign(id=table.index).to_csv("answers.csv", index=False)
    y.rename("truth").rename_axis("id")[:300].to_csv("labels.csv")
    options = "--target", "answers.csv", "--id", "id", "--labels", "labels.csv"
    assert result("compare", *options, "--prediction", "a", "--prediction", "b")["verdict"] == "better"
    done = run("assess", *options, "--prediction", "a", "--metric", "accuracy>=0.8", "--fail-if-harmful")
    assert done.status == 1 and "under the floor of 80.0%" in done.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (PAIR[:2], "two models or more"),
        ((*PAIR, "--interactive"), "--to-label"),
        ((*PAIR, "--threshold", "high"), "--threshold takes"),
        ((*PAIR, "--score", "=p_new"), "NAME=COL"),
        (("--prediction", "a=b", "--prediction", "a=c"), "twice"),
    ],
)
def test_bad_flags_are_named(arguments, message):
    done = run(*BASE, *arguments)
    assert done.status == 2 and message in done.err
