from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import sparse

from shiftgauge.diagnosis.details import find_details
from tests.workflows.hand_made import scored_rows, table

SOURCE = table(600, 0).assign(y=["a", "b"] * 300)


@pytest.mark.parametrize(
    ("predict", "reads_raw"),
    [
        (lambda rows: (rows.X[:, 1] > 0).astype(int), False),
        (lambda rows: (rows.raw["dose"].to_numpy() > 0) * 1, True),
    ],
)
def test_finds_the_planted_columns_and_the_one_that_the_model_uses(predict, reads_raw):
    target = table(500, 1).assign(
        dose=1.0, age=lambda t: t["age"] + 5, ward=lambda t: t["ward"].replace("east", "south")
    )
    movement = find_details(scored_rows(SOURCE, target, label="y", predict=predict, reads_raw=reads_raw)).movement
    dose, ward, age = movement.columns
    assert (dose.name, ward.name, age.name, movement.tested) == ("dose", "ward", "age", 4)
    assert dose.reliance == pytest.approx(0.5, abs=0.1)
    assert ward.reliance == age.reliance == 0
    assert dose.target == "median 1"


def test_nothing_moves_within_one_population():
    assert find_details(scored_rows(SOURCE, table(500, 1), label="y")).movement.moved == 0


def test_dates_and_missing_values_are_described():
    days = pd.to_timedelta(np.random.default_rng(0).integers(9, size=600), "D")
    source = SOURCE.assign(seen=pd.Timestamp("2020-01-01") + days)
    target = table(600, 1).assign(seen=pd.Timestamp("2021-01-01") + days, age=lambda t: t["age"].mask(t.index < 300))
    seen, age = find_details(scored_rows(source, target, label="y")).movement.columns
    assert (seen.source, seen.target, seen.reliance) == ("median 2020-01-05", "median 2021-01-05", None)
    assert age.target.endswith("50% missing")


def test_a_group_counts_once():
    def visits(seed):
        people = table(12, seed).assign(person=np.arange(12) + 100 * seed)
        return people.loc[people.index.repeat(50)].assign(dose=np.random.default_rng(seed).normal(size=600))

    source = visits(1).assign(y=["a", "b"] * 300)
    assert find_details(scored_rows(source, visits(2), label="y")).movement.moved > 0
    assert find_details(scored_rows(source, visits(2), label="y", group="person")).movement.moved == 0


@pytest.mark.parametrize("reads_raw", [False, True])
def test_a_planted_shift_among_very_many_sparse_columns(reads_raw):
    rng = np.random.default_rng(0)
    X = sparse.csr_matrix((np.ones(20_000), (rng.integers(800, size=20_000), rng.integers(100_000, size=20_000))))
    X = X.tolil()
    X[600:, 77_777] = 3
    X = X.tocsr()

    def predict(rows):
        return ((rows.raw if reads_raw else rows.X)[:, [77_777]].toarray()[:, 0] > 2) * 1

    evidence = scored_rows((X[:400], np.arange(400) % 2), X[400:], predict=predict, reads_raw=reads_raw)
    movement = find_details(evidence).movement
    assert [column.name for column in movement.columns] == ["77777"]
    assert movement.columns[0].reliance == pytest.approx(0.5, abs=0.1)
    assert movement.tested < movement.total


def test_disputes_are_counted_and_the_sharpest_of_each_kind_come_first():
    evidence = scored_rows(SOURCE, table(100, 1), label="y")
    second = np.full(100, 0.2, np.float32)
    second[[4, 5, 6, 7]] = 0.6, 0.9, 0.7, 0.5
    predicted = (np.arange(100) == 9) * 1
    found = find_details(replace(evidence, predicted=predicted, believe=lambda: np.column_stack([1 - second, second])))
    assert [(d.predicted, d.preferred, d.rows) for d in found.disputes] == [("a", "b", 3), ("b", "a", 1)]
    assert [example.position for example in found.examples] == [5, 9, 6, 4]
    assert dict(found.examples[0].cells) == table(100, 1).iloc[5].to_dict()
    assert found.disputed_share == found.map.disputed.mean() == 0.04


def test_the_map_parts_shifted_domains_even_on_one_column():
    rng = np.random.default_rng(0)
    points = find_details(scored_rows((rng.random((80, 1)), np.arange(80) % 2), rng.random((80, 1)) + 2)).map
    assert abs(points.source[:, 0].mean() - points.target[:, 0].mean()) > 3 * points.source[:, 0].std()


def test_pixel_rows_come_back_as_pictures():
    pixels = np.random.default_rng(0).integers(256, size=(120, 6, 8, 3), dtype=np.uint8)
    example = find_details(scored_rows((pixels[:60], np.arange(60) % 2), pixels[60:])).examples[0]
    assert isinstance(example.image, Image.Image)
    assert np.array_equal(example.image, pixels[60 + example.position])
