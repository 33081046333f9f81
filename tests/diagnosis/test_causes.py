import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from shiftgauge.core.estimate import Estimate, MetricEstimate
from shiftgauge.diagnosis.causes import replay
from shiftgauge.diagnosis.causes.changes import CLASSES, Binned, find_changes
from shiftgauge.diagnosis.causes.split import Part, split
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
    return find_changes(
        [Binned.of(a, b, None) for a, b in zip(source.T, target.T, strict=True)], y, (len(y), len(target))
    )


def test_the_three_kinds_of_change_are_told_apart():
    X, y = linked(1, 4000)
    (chosen,), (measured,) = changes(X[X[:, 1] + RNG.normal(size=4000) > 1]), changes(X + np.array([0, 1, 0, 0]))
    assert (chosen.column, set(chosen.followers), measured.column, measured.followers) == (1, {0, 2}, 1, ())
    assert chosen.evidence < -4 < 4 < measured.evidence
    (shares,) = changes(X[(y == 1) | (RNG.random(4000) < 0.25)])
    assert shares.column == CLASSES
    assert shares.shares == pytest.approx([0.2, 0.8], abs=0.05)


def test_a_column_that_is_alone_could_be_either():
    (found,) = changes(linked(1)[0] + np.array([0, 0, 0, 0.7]))
    assert found.column == 3
    assert abs(found.evidence) < 2


def test_raking_meets_every_goal():
    first, second = RNG.integers(3, size=(2, 3000))
    goals = {0: (first, np.array([0.6, 0.3, 0.1])), 1: ((first + second) // 2, np.array([0.5, 0.4, 0.1]))}
    weights = np.prod(list(replay.raked(np.ones(3000), goals).values()), axis=0)
    for bins, wanted in goals.values():
        assert np.bincount(bins, weights) / weights.sum() == pytest.approx(wanted, abs=0.01)


def test_donors_replay_a_new_unit_and_a_stuck_value():
    source, target = RNG.normal(size=(2, 4000))
    target = np.where(RNG.random(4000) < 0.3, 0, 2 * target + 1)
    given = target[replay.donors((source, target), np.ones(4000), 1.0, ordered=True, rng=RNG)]
    stuck = given == 0
    assert stuck.mean() == pytest.approx(0.3, abs=0.03)
    assert stats.ks_2samp(source[stuck], source[~stuck]).pvalue > 0.01
    assert np.abs(given - 2 * source - 1)[~stuck].mean() < 0.15


def test_two_codes_that_changed_places_are_told_from_another_mix():
    source, swapped, mixed = (
        RNG.choice(3, 2000, p=p) * 1.0 for p in ([0.6, 0.1, 0.3], [0.3, 0.1, 0.6], [0.4, 0.35, 0.25])
    )
    assert set(replay.swapped_values(source, swapped)) == {0, 2}
    assert replay.swapped_values(source, mixed) is None


@given(
    st.lists(st.tuples(SIZES, st.floats(0, 0.01), st.sampled_from([0, 0, 0.4, 1])), min_size=1, max_size=5),
    SIZES,
    st.booleans(),
)
def test_the_parts_add_up_and_lie_in_their_ranges(parts, drop, labels):
    source, fall = (
        Estimate(0.8, 0.78, 0.82, 0.95, "approximate"),
        Estimate(drop, drop - 0.03, drop + 0.1, 0.9, "empirical"),
    )
    parts = [Part("column", "", *each, columns=[str(number)]) for number, each in enumerate(parts)]
    causes = split(parts, MetricEstimate(source, source, fall, "", True, True), 1.0, labels=labels, shares=False)
    assert sum(cause.drop.value for cause in causes) == pytest.approx(drop) if causes else drop < 0.07
    assert all(cause.drop.low <= cause.drop.value <= cause.drop.high for cause in causes)
    for cause in causes:
        if cause.column is not None and not (part := parts[int(cause.column)]).claim:
            assert np.sign(cause.drop.value) == np.sign(part.cost)


def test_the_search_finds_a_planted_conjunction_and_then_the_next():
    meets = RNG.random((30, 4000)) < 0.4
    loss = 0.1 + 0.6 * (meets[3] & meets[17]) + 0.2 * meets[8]
    rules = best_rules(meets, loss, np.ones(4000), np.zeros(30, bool))
    assert [next(rules), next(rules)] == [(3, 17), (8,)]
