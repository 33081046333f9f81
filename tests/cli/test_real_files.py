import numpy as np
import pytest

from tests.command import result


def test_heart_disease(datasets):
    file = datasets / "heart_disease/heart_disease_uci.csv"
    fields = result("assess", file, "--domain", "dataset", "--target", "Switzerland", "--label", "num")
    assert (fields["target_rows"], fields["shift_p_value"] < 0.001) == (123, True)
    assert any("'id'" in note for note in fields["notes"])


def test_red_to_white_wine(datasets):
    red, white = (datasets / f"wine_quality/winequality-{colour}.csv" for colour in ("red", "white"))
    assert result("assess", red, "--target", white, "--label", "quality")["verdict"] in ("harmful", "unclear")


def test_mnist_to_mnistm_is_harmful(datasets):
    source, target = (datasets / f"digits/{name}_test.npz" for name in ("mnist", "mnistm"))
    fields = result("assess", source, "--target", target, "--effort", "fast")
    accuracy = np.mean(fields["predictions"] == np.load(target)["y"])
    assert fields["verdict"] == "harmful"
    assert accuracy < fields["source_accuracy"]["value"] - 0.2


@pytest.mark.usefixtures("brief")
def test_adults_two_files_are_one_population(datasets):
    source, target = (datasets / f"adult/adult.{part}" for part in ("data", "test"))
    assert result("assess", source, "--target", target, "--label", 14, "--effort", "fast")["verdict"] == "no_shift"
