"""The quick scripts of examples/ run, and show what they say they do."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"
pytestmark = pytest.mark.usefixtures("here")


def run(name):
    return SimpleNamespace(**runpy.run_path(str(EXAMPLES / name)))


def test_the_tables_fault_is_found_and_repaired():
    example = run("table.py")
    assert [(each.column, each.kind) for each in example.result.faults] == [("mean radius", "rescaled")]
    assert example.repaired_accuracy > example.true_accuracy + 0.3


def test_the_regression_is_estimated_and_improved():
    example = run("regression.py")
    assert example.without_labels.value == pytest.approx(example.true_mae, rel=0.2)
    assert example.with_labels.low < example.true_mae < example.with_labels.high
    assert example.adapted_mae < 0.8 * example.true_mae


def test_the_comparison_is_settled():
    example = run("compare.py")
    guaranteed = example.result.guaranteed["new"]
    assert example.result.settled
    assert 0 < guaranteed.low < example.true_gain < guaranteed.high


def test_the_text_model_is_found_harmed():
    example = run("text.py")
    assert example.result.verdict == "harmful"
    assert example.result.metrics["accuracy"].target.value == pytest.approx(example.true_accuracy, abs=0.05)


def test_phd_tells_identical_domains_where_the_h_divergence_does_not():
    example = run("papers/phd.py")
    assert example.phd["identical"] < 0.1 < 0.5 < min(example.phd["unrelated"], example.d_h["identical"])


def test_hda_beats_no_adaptation():
    accuracy = run("papers/hda.py").accuracy
    assert accuracy["HDA"] > accuracy["Source only"] + 0.1
