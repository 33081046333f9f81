import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftgauge.core.estimate import Estimate, MetricEstimate
from shiftgauge.diagnosis.causes.changes import CLASSES, binned, find_changes
from shiftgauge.diagnosis.causes.columns import raked
from shiftgauge.diagnosis.causes.split import split
from shiftgauge.diagnosis.parts import Part
from shiftgauge.diagnosis.segments.search import best_rules

RNG = np.random.default_rng(0)
SIZES = st.floats(-0.5, 0.5)


def linked(seed, rows=2000):
    """Three columns that go together, one that is alone, and classes that move the first three."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=rows)
    return (rng.normal(size=(rows, 1)) + 2 * y[:, None]) * [1, 1, 1, 0] + rng.normal(size=(rows, 4)), y


def changes(target):
    source, y = linked(0)
    columns = [binned(a, b, is_category=False) for a, b in zip(source.T, target.T, strict=True)]
    return find_changes(columns, y, (len(y), len(target)))


def test_the_two_kinds_of_change_are_told_apart():
    X, y = linked(1, 4000)
    (chosen,), (shares,) = (
        changes(X[X[:, 1] + RNG.normal(size=4000) > 1]),
        changes(X[(y == 1) | (RNG.random(4000) < 0.25)]),
    )
    assert (chosen.column, set(chosen.followers), shares.column) == (1, {0, 2}, CLASSES)


@pytest.mark.parametrize("move", [0.7, 6])
def test_a_column_that_is_alone_takes_no_other_with_it(move):
    (found,) = changes(linked(1)[0] + np.array([0, 0, 0, move]))
    assert (found.column, found.followers) == (3, ())


def test_raking_meets_every_goal():
    first, second = RNG.integers(3, size=(2, 3000))
    goals = {0: (first, np.array([0.5, 0.3, 0.2])), 1: ((first + second) // 2, np.array([0.5, 0.4, 0.1]))}
    weights = raked(np.ones(3000), goals)
    for bins, wanted in goals.values():
        assert np.bincount(bins, weights) / weights.sum() == pytest.approx(wanted, abs=0.01)


@given(
    st.lists(st.tuples(SIZES, st.floats(0, 0.01), st.sampled_from([0, 0, 0.4, 1])), min_size=1, max_size=5),
    SIZES,
    st.booleans(),
)
def test_no_part_is_stretched_or_cancelled(parts, drop, labels):
    source, fall = (
        Estimate(0.8, 0.78, 0.82, 0.95, "approximate"),
        Estimate(drop, drop - 0.03, drop + 0.1, 0.9, "empirical"),
    )
    parts = [Part("column", "", *each, columns=[str(number)]) for number, each in enumerate(parts)]
    causes = split(parts, MetricEstimate(source, source, fall, "", True, True), 1.0, labels=labels, shares=False)
    assert all(cause.drop.low <= cause.drop.value <= cause.drop.high for cause in causes)
    for cause in causes:
        if cause.column is not None and not (part := parts[int(cause.column)]).claim:
            assert cause.drop.value == part.cost
        assert cause.kind != "unexplained" or cause.drop.value > 0
    if any(cause.kind in ("unexplained", "labelling_rule") for cause in causes):
        assert sum(cause.drop.value for cause in causes) == pytest.approx(drop)


def test_the_search_finds_a_planted_conjunction_and_then_the_next():
    meets = RNG.random((30, 4000)) < 0.4
    loss = 0.1 + 0.6 * (meets[3] & meets[17]) + 0.2 * meets[8]
    rules = best_rules(meets, loss, np.ones(4000), np.zeros(30, bool))
    assert [next(rules), next(rules)] == [(3, 17), (8,)]
