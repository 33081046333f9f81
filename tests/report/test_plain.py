import json
from decimal import Decimal

import numpy as np
import pytest

from tests.report import examples


@pytest.mark.parametrize("build", [examples.assessment, examples.ranking, examples.adaptation, examples.audit])
def test_survives_strict_json_without_private_fields(build):
    plain = build().to_dict()
    assert json.loads(json.dumps(plain, allow_nan=False)) == plain
    assert not any(name.startswith("_") for name in plain)


def test_numpy_values_and_unknown_numbers():
    plain = examples.assessment(domain_auc=np.float32("nan"), tolerance=np.inf, source_rows=np.int8(3)).to_dict()
    assert (plain["domain_auc"], plain["tolerance"], type(plain["source_rows"])) == (None, None, int)
    assert plain["model"] == "boosted trees"
    assert plain["target_accuracy"].keys() == {"value", "low", "high", "level", "kind"}


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (np.array([True, False]), [True, False]),
        (np.array([3, 4]), [3, 4]),
        (np.array([Decimal("1.5")], dtype=object), ["1.5"]),
        (np.array(["2024-01-02"], dtype="datetime64[ns]"), ["2024-01-02T00:00:00.000000000"]),
    ],
)
def test_predictions_of_any_type(labels, expected):
    assert json.dumps(examples.assessment(predictions=labels).to_dict()["predictions"]) == json.dumps(expected)
