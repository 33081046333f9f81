"""Each kind of fault is named, priced and, where it can be, undone. The truth is the model's own loss on the labels."""

import numpy as np
import pandas as pd
import pytest

import shiftgauge as sg
from tests import quantities
from tests.faults.orders import LOST, REPAIRABLE, SCORED, accuracy, assess, logged, model, orders
from tests.tables import FAST

pytestmark = pytest.mark.filterwarnings("ignore::shiftgauge.ShiftgaugeWarning")
CLEAN = orders(1)


def named(result):
    return {fault.column: fault.kind for fault in result.faults}


@pytest.mark.parametrize("name", [*REPAIRABLE, *LOST])
@pytest.mark.parametrize("form", ["score", "model"])
def test_a_fault_is_named_with_its_cost(name, form):
    change, column, kind = (REPAIRABLE | LOST)[name]
    target, options = change(CLEAN), {"label": "late", "model": model, "threshold": 0.5, **FAST}
    result = assess(target) if form == "score" else sg.assess(orders(0), target.drop(columns="late"), **options)
    (fault,), loss = result.faults, accuracy(CLEAN) - accuracy(target)
    assert (fault.column, fault.kind, fault.relied_on) == (column, kind, True)
    assert fault.cost.low <= loss <= fault.cost.high
    assert fault.cost.value == pytest.approx(loss, abs=0.04)
    assert result.target_accuracy.value == pytest.approx(accuracy(target), abs=0.035)
    assert result.chance_harmful > 0.9 or loss < 0.1
    assert (result.causes[0].column, result.causes[0].drop.value) == (
        column,
        pytest.approx(fault.cost.value, abs=0.005),
    )
    assert all(cause.drop.value > 0 for cause in result.causes if cause.kind == "unexplained")
    if name in REPAIRABLE:
        pd.testing.assert_frame_equal(result.repair(target), CLEAN, check_dtype=False)
    else:
        assert fault.repair is None and "cannot be undone. Filling in " in fault.message
        pd.testing.assert_frame_equal(result.repair(target), target)


def test_what_filling_in_would_regain_is_what_it_does():
    target = LOST["default"][0](CLEAN)
    message, median = assess(target).faults[0].message, orders(0).backlog.median()
    gain = accuracy(target.assign(backlog=target.backlog.replace(0, median))) - accuracy(target)
    assert f"a typical value, {median:.0f}, would regain" in message
    assert float(message.split("regain ")[1].split()[0]) == pytest.approx(100 * gain, abs=2.5)


def test_a_default_in_one_segment_names_the_segment():
    assert "is frozen at 40 wherever 'shop' is 'north'" in assess(LOST["one shop"][0](CLEAN)).faults[0].message


def test_two_faults_on_top_of_a_new_population_share_their_cost():
    clean = orders(1, far=0.5)
    target = REPAIRABLE["exchanged"][0](clean.assign(backlog=clean.backlog * 60))
    result = assess(target)
    assert named(result) == {"backlog": "rescaled", "carrier": "recoded"}
    low, high = np.sum([(fault.cost.low, fault.cost.high) for fault in result.faults], axis=0)
    assert low <= accuracy(clean) - accuracy(target) <= high and all(fault.relied_on for fault in result.faults)
    pd.testing.assert_frame_equal(result.repair(target), clean)


@pytest.mark.parametrize("far", [0, 0.5, -1])
def test_a_population_has_none(far):
    assert not any(assess(orders(seed, 1000, far)).faults for seed in range(2, 5))


@pytest.mark.parametrize("factor", [24, 1 / 60, 2.54])
def test_a_factor_is_read_from_the_values_spacing_although_the_population_has_grown(factor):
    clean = orders(1, far=0.7)
    target = clean.assign(backlog=clean.backlog * factor)
    assert assess(target).repair(target).backlog.to_numpy() == pytest.approx(clean.backlog)


def test_more_of_one_category_is_a_population():
    rows = orders(1, 4000)
    assert not assess(rows[(rows.shop == "north") | (rows.index % 5 == 0)]).faults


def test_a_flag_that_was_nearly_constant_is_not_frozen():
    source = logged(orders(0)).assign(flag=(np.random.default_rng(5).random(2000) < 0.02).astype(int))
    assert not sg.assess(source, logged(CLEAN).drop(columns="late").assign(flag=0), **SCORED).faults


def test_a_fault_that_costs_nothing_is_named_and_the_model_kept():
    result = assess(CLEAN.assign(note=CLEAN.note * 1000))
    (fault,) = result.faults
    assert (fault.column, fault.relied_on, result.verdict) == ("note", False, "harmless")
    assert abs(fault.cost.value) < 0.005


@pytest.mark.parametrize("name", ["offset", "recased", "emptied"])
def test_a_fault_that_only_the_log_has_costs_nothing(name):
    result = assess((REPAIRABLE | LOST)[name][0](logged(CLEAN)))
    assert result.target_accuracy.value == pytest.approx(accuracy(CLEAN), abs=0.04)
    assert result.verdict != "harmful" and all(abs(fault.cost.value) < 0.02 for fault in result.faults)


def test_a_new_spelling_is_no_fault_of_a_model_that_we_chose():
    target = REPAIRABLE["recased"][0](CLEAN).drop(columns="late")
    assert not sg.assess(orders(0), target, label="late", **FAST).faults


@pytest.mark.parametrize("name", ["swap", "default", "detached"])
@pytest.mark.parametrize("count", [300, 2000])
def test_labels_are_not_taken_for_a_new_rule(name, count):
    change, column, _ = (REPAIRABLE | LOST)[name]
    result = assess(change(CLEAN), labels=CLEAN.late[:count])
    assert result.causes[0].column == column
    assert "labelling_rule" not in [cause.kind for cause in result.causes]


def test_labels_show_a_stale_join_of_a_column_that_goes_with_no_other():
    source, clean = (logged(rows).drop(columns="weight") for rows in (orders(0), CLEAN))
    target = logged(clean.assign(backlog=clean.backlog.to_numpy()[::-1])).drop(columns="late")
    assert not sg.assess(source, target, **SCORED).faults
    result = sg.assess(source, target, labels=clean.late, **SCORED)
    assert (named(result), result.causes[0].column) == ({"backlog": "detached"}, "backlog")


def test_a_new_rule_beside_a_fault_is_named_too():
    late = CLEAN.late ^ (np.random.default_rng(3).random(2000) < 0.3)
    result = assess(CLEAN.assign(note=CLEAN.note * 100), labels=late)
    assert (named(result), result.causes[0].kind) == ({"note": "rescaled"}, "labelling_rule")


@pytest.mark.parametrize("change", [lambda x: 100 * x, lambda x: 0 * x])
def test_a_number(change):
    clean = quantities.readings(1, 1500)
    target = clean.assign(x=change(clean.x)).assign(said=lambda rows: 3 * rows.x + rows.z)
    result = sg.assess(quantities.readings(0, 1500), quantities.blind(target), **quantities.COLUMN)
    before, after = (quantities.truth(rows)["mae"] for rows in (clean, target))
    assert result.faults[0].column == "x"
    assert result.metrics["mae"].target.value == pytest.approx(after, rel=0.08)
    assert result.faults[0].cost.value == pytest.approx(after - before, rel=0.2)


def test_an_array_is_repaired_as_one():
    source, clean = (rows[["backlog", "weight", "note"]].to_numpy() for rows in (orders(0), CLEAN))
    result = sg.assess((source, orders(0).late), clean * [1, 1000, 1], **FAST)
    assert result.faults[0].repair.pandas == "df[1] = df[1] / 1000.0"
    assert result.repair(clean * [1, 1000, 1]) == pytest.approx(clean)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda rows: rows.drop(columns="backlog"), "is missing from the target"),
        (
            lambda rows: rows.assign(backlog=np.where(rows.backlog > 9, "long", "short")),
            "has words in place of numbers",
        ),
    ],
)
def test_a_column_that_cannot_be_read_is_a_fault_where_the_outputs_are_given(change, said):
    target = change(logged(CLEAN.assign(backlog=0)))
    result = assess(target.assign(backlog=change(CLEAN).backlog) if "backlog" in target else target)
    assert (named(result), said in result.faults[0].message) == ({"backlog": "emptied"}, True)
    assert result.target_accuracy.value == pytest.approx(accuracy(CLEAN.assign(backlog=0)), abs=0.04)
    history = sg.monitor(logged(orders(0)), target.drop(columns="late"), every=1000, **SCORED)
    assert [named(window) for window in history.windows] == [{"backlog": "emptied"}] * 2
    with pytest.raises(sg.InputError, match="backlog"):
        sg.assess(orders(0), change(CLEAN), label="late", **FAST)


@pytest.mark.parametrize("word", [{}, {"broken": "carrier"}])
def test_a_new_case_is_found_beside_a_new_unit(word):
    target = REPAIRABLE["recased"][0](CLEAN.assign(backlog=CLEAN.backlog * 60))
    pd.testing.assert_frame_equal(assess(target, **word).repair(target), CLEAN)


@pytest.mark.parametrize("factor", [60, 1e-3])
def test_a_new_unit_in_some_rows_is_named_and_not_repaired(factor):
    target = CLEAN.assign(backlog=CLEAN.backlog * np.where(CLEAN.shop == "north", 1, factor))
    (fault,) = assess(target).faults
    assert (fault.kind, fault.repair, "in about 65% of the target's rows" in fault.message) == ("rescaled", None, True)
    assert fault.cost.low <= accuracy(CLEAN) - accuracy(target) <= fault.cost.high


def test_no_repair_is_forced_on_a_column_that_no_kind_fits():
    result = assess(CLEAN.assign(backlog=1000 / CLEAN.backlog.clip(1)), broken="backlog")
    assert (result.faults[0].column, result.faults[0].repair) == ("backlog", None)


def test_a_number_that_is_counted_back_from_a_round_one():
    target = CLEAN.assign(backlog=2000 - CLEAN.backlog)
    assert assess(target).faults[0].repair.pandas == "df['backlog'] = 2000 - df['backlog']"
